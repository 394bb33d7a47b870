"""`serve`."""

from collections.abc import Mapping
from dataclasses import field

from plugin_loom.base.errors import Problem, some, without_notes
from plugin_loom.base.values import frozen
from plugin_loom.clients.client import SKILL_KINDS
from plugin_loom.components.component import Component
from plugin_loom.components.shared_files import own_files
from plugin_loom.kinds.rule import RULE, is_always_on, text_of_rule
from plugin_loom.kinds.rule_keys import ON_REQUEST, PATHS
from plugin_loom.kinds.user_only import USER_ONLY
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_locked
from plugin_loom.pipeline.session import start


@frozen
class ServedSkill:
    name: str
    description: str
    files: Mapping[str, bytes]
    """The skill's files, by their POSIX path within it."""
    is_restricted: bool = False
    """Whether its author has said that only the user may call it."""


@frozen
class Served:
    skills: tuple[ServedSkill, ...]
    warnings: tuple[Problem, ...]
    instructions: str = ""
    """The rules that are always on, and a line for each other one."""
    rules: Mapping[str, str] = field(default_factory=dict)
    """The text of each rule, by its name."""


def skills_to_serve(request: Request) -> Served:
    """Read all that `serve` offers now, so that the project is free for other commands while the server runs."""
    with start(request) as session:
        desired = resolve_locked(session)
        contents = desired.resolution.at(session.folder)
        skills = [_read(component) for kind in SKILL_KINDS for component in contents.of(kind)]
        skills.sort(key=lambda skill: skill.name)
        rules = contents.of(RULE)
        return Served(
            tuple(skills),
            (*session.warnings, *without_notes(desired.problems)),
            instructions="\n".join(map(_in_the_prompt, rules)),
            rules={rule.name: text_of_rule(rule) for rule in rules},
        )


def _in_the_prompt(rule: Component) -> str:
    if is_always_on(rule):
        return text_of_rule(rule)
    if ON_REQUEST in rule.config:
        return f"Call read_rule for `{rule.name}` when this applies: {rule.config[ON_REQUEST]}\n"
    patterns = some(rule.config[PATHS], len(rule.config[PATHS]))
    return f"Call read_rule for `{rule.name}` before you work on a file that matches {patterns}.\n"


def _read(component: Component) -> ServedSkill:
    files = {path: file.read() for path, file in sorted(own_files(component.files).items())}
    return ServedSkill(component.name, component.description, files, bool(component.config.get(USER_ONLY)))
