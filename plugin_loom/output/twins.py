"""What people wrote by hand that a client would take for something generated, or that one of the two would hide.

`target_folders.py` finds the hand-written skills.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from posixpath import basename, splitext

from plugin_loom.base import jsonedit, tomledit
from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import Place, Problem, error, expecting, warning
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.paths import are_nested, ends_with, is_within_any, join, lineage, parent
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import text_of
from plugin_loom.clients.client import SKILL_KINDS, Output
from plugin_loom.components.component import Key
from plugin_loom.content import frontmatter
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.target_folders import clash
from plugin_loom.project.workspace import Workspace

_CLAUDE_SKILLS = ".claude/skills"
_CLAUDE_COMMANDS = ".claude/commands"
_MERGED_WITH = {".opencode/opencode.json": ("opencode.json", "opencode.jsonc", ".opencode/opencode.jsonc")}
"""The files that a client lays together with the one that holds our servers."""
_SERVERS = ("mcp",)
_SKILLS = ("permission", "skill")
_CODEX_CONFIG = ".codex/config.toml"
_INSTRUCTIONS = "developer_instructions"


def twins(
    workspace: Workspace, desired: DesiredOutput, wanted: Mapping[str, Output], ours: Collection[str]
) -> Iterator[Problem]:
    yield from _subagents(workspace, desired, wanted, ours)
    yield from _commands(workspace, desired, wanted, ours)
    yield from _servers(workspace, desired)
    yield from _instructions(workspace, desired)
    yield from _answers_for_all_skills(workspace, desired)


def _subagents(
    workspace: Workspace, desired: DesiredOutput, wanted: Mapping[str, Output], ours: Collection[str]
) -> Iterator[Problem]:
    """Report each hand-written subagent that declares the name of a generated one."""
    by_target = defaultdict(list)
    for output in wanted.values():
        if output.key and output.key.kind is SUBAGENT and output.target:
            by_target[output.target].append(output)
    for target, outputs in by_target.items():
        for scope in _folders_near(desired, {output.scope for output in outputs}):
            for path in _files_below(workspace, join(scope, target)):
                if path in wanted or path in ours:
                    continue
                name = _declared_name(workspace, path)
                rivals = [output for output in outputs if output.key and output.key.name == name]
                beside = [output for output in rivals if output.scope == scope]
                near = [output for output in rivals if are_nested(output.scope, scope)]
                if beside:
                    yield clash(path, beside[0], desired.project.config)
                elif near:
                    yield _shadowed(path, near[0].key, parent(near[0].path))


def _commands(
    workspace: Workspace, desired: DesiredOutput, wanted: Mapping[str, Output], ours: Collection[str]
) -> Iterator[Problem]:
    """Warn of each file in `.claude/commands` that has the name of a generated skill or command."""
    by_name = defaultdict(list)
    for output in wanted.values():
        if output.key and output.key.kind in SKILL_KINDS and output.target == _CLAUDE_SKILLS:
            by_name[output.key.name].append(output)
    for scope in _folders_near(desired, {output.scope for outputs in by_name.values() for output in outputs}):
        for path in _files_below(workspace, join(scope, _CLAUDE_COMMANDS)):
            name, ending = splitext(basename(path))
            near = [output for output in by_name.get(name, ()) if are_nested(output.scope, scope)]
            if near and path not in ours and ending == ".md" and ends_with(parent(path), _CLAUDE_COMMANDS):
                yield _shadowed(path, near[0].key, parent(near[0].path))


def _servers(workspace: Workspace, desired: DesiredOutput) -> Iterator[Problem]:
    """Warn of each server in opencode's other config files that has the name of one of ours."""
    for own, others in _MERGED_WITH.items():
        for path, file in desired.delivery.files.items():
            if not ends_with(path, own):
                continue
            keys = {entry.name: file.keys[name] for name, entry in file.entries.items() if entry.container == _SERVERS}
            for other in (join(folder, name) for folder in lineage(file.scope) for name in others):
                for name in sorted(keys.keys() & _server_names(workspace, other)):
                    yield _shadowed(other, keys[name], path)


def _instructions(workspace: Workspace, desired: DesiredOutput) -> Iterator[Problem]:
    """Warn of instructions for Codex in a folder that is no scope. Codex reads only the nearest, and so no rule."""
    if not desired.project.config.has_target("codex"):
        return
    nested = desired.project.files.subfolders_with(CONFIG)
    for path in desired.project.files.named(basename(_CODEX_CONFIG)):
        if is_within_any(path, nested):
            continue
        folder = parent(parent(path))
        rules = desired.resolution.at(folder).of(RULE)
        is_outside_scopes = ends_with(path, _CODEX_CONFIG) and folder not in desired.resolution.scopes
        if rules and is_outside_scopes and _has_instructions(workspace, path):
            message = f"the `{_INSTRUCTIONS}` in `{path}` hide the project's rules from Codex there"
            hint = f"make that text a rule: {spelled('new', '--rule', 'local', '--path', folder)}"
            yield warning("name-shadowed", message, Place(path), hint).about(rules[0].key)


def _has_instructions(workspace: Workspace, path: str) -> bool:
    # The client itself reports a file that it cannot read.
    with expecting("limit", "not-a-file"), suppress(BadSyntax):
        return _INSTRUCTIONS in tomledit.read(text_of(workspace.read(path) or b""))
    return False


def _answers_for_all_skills(workspace: Workspace, desired: DesiredOutput) -> Iterator[Problem]:
    """Refuse an opencode file that has one answer for all skills, where a nearer file is to hide a skill.

    opencode drops that answer if a nearer file has rules for some skills, which would lift the team's limit.
    """
    for own, others in _MERGED_WITH.items():
        files = {path: file for path, file in desired.delivery.files.items() if ends_with(path, own)}
        hiding = [file for file in files.values() if any(one.container == _SKILLS for one in file.entries.values())]
        above = {join(folder, name) for file in hiding for folder in lineage(file.scope) for name in (own, *others)}
        for path in sorted(above - {join(file.scope, own) for file in hiding}):
            permission = _json_in(workspace, path).get(_SKILLS[0])
            answer = permission.get(_SKILLS[1]) if isinstance(permission, dict) else None
            if answer in ("ask", "deny"):
                message = f"`{path}` has one answer for all skills, which the rule that hides a command would replace"
                hint = f'write it as `"skill": {{"*": "{answer}"}}`, which means the same'
                yield error("client-file-invalid", message, Place(path), hint)


def _shadowed(path: str, key: Key | None, place: str) -> Problem:
    message = f"the hand-written `{path}` has the name of `{key}` in `{place}`"
    return warning("name-shadowed", message, Place(path), "the client takes them for one; rename one").about(key)


def _folders_near(desired: DesiredOutput, scopes: Collection[str]) -> list[str]:
    """Return the scopes, the folders above them, and those below them in which agents are known to start."""
    above = {folder for scope in scopes for folder in lineage(scope)}
    known = {*desired.project.agent_folders, *desired.project.scopes}
    return sorted(above | {folder for folder in known if any(step in scopes for step in lineage(folder))})


def _files_below(workspace: Workspace, folder: str) -> Iterator[str]:
    for name in workspace.children(folder):
        path = join(folder, name)
        if not (workspace.root / path).is_dir():
            yield path
        elif not (workspace.root / path).is_symlink():
            yield from _files_below(workspace, path)


def _declared_name(workspace: Workspace, path: str) -> object:
    # A file that no client can read declares no name.
    with expecting("skill-frontmatter", "limit", "not-a-file"), suppress(BadSyntax):
        if path.endswith(".toml"):
            return tomledit.read(text_of(workspace.read(path) or b"")).get("name")
        if path.endswith(".md"):
            return frontmatter.read(text_of(workspace.read(path) or b"")).field("name") or splitext(basename(path))[0]
    return None


def _server_names(workspace: Workspace, path: str) -> set[str]:
    servers = _json_in(workspace, path).get(_SERVERS[0])
    return set(servers) if isinstance(servers, dict) else set()


def _json_in(workspace: Workspace, path: str) -> Mapping[str, object]:
    # The client itself reports a file that it cannot read.
    with expecting("limit", "not-a-file"), suppress(BadSyntax):
        return jsonedit.read(text_of(workspace.read(path) or b""))
    return {}
