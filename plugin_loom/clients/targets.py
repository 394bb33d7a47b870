"""Where each client wants its skills."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from plugin_loom.base.errors import NOWHERE, Place
from plugin_loom.base.paths import join
from plugin_loom.base.text import newline_of
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.model import Loadout, Resolution, Skill
from plugin_loom.project.config import Config, TargetChoice

FLAT_SKILLS, FLAT_FILES = ".loom/skills", ".loom/skill-files"


@dataclass(frozen=True)
class Target:
    folder: str
    holds: Literal["added", "all", "not in agents"] = "added"
    """A client that reads the folders above its own needs only what the scope adds."""
    flat: bool = False


TARGETS = {
    "agents": Target(".agents/skills"),
    "claude": Target(".claude/skills"),
    "gemini": Target(".gemini/skills", "not in agents"),
    "loom": Target(FLAT_SKILLS, "all", flat=True),
}


@dataclass(frozen=True)
class Output:
    """A folder or file that is generated as a whole."""

    path: str
    files: Tree
    key: str | None = None
    scope: str = "."
    target: str | None = None
    """The target's folder within a scope, or None in the package."""
    at: Place = NOWHERE


def target_of(choice: TargetChoice) -> Target:
    return TARGETS[choice.name] if choice.name else Target(str(choice.path))


def target_outputs(config: Config, resolution: Resolution) -> Iterator[Output]:
    for choice in config.targets:
        target = target_of(choice)
        for loadout in resolution.loadouts.values():
            for skill in _held(target, loadout, config.has_target("agents")):
                for path, files in _layout(target, skill):
                    yield Output(join(loadout.scope, path), files, skill.key, loadout.scope, target.folder, choice.at)


def flatten(name: str, tree: Tree) -> File:
    """A skill as one file. Its other files lie apart, as the client would put every `.md` in its prompt."""

    def read() -> bytes:
        text = tree[SKILL_FILE].read().decode()
        note = f"\n\nThe other files of this skill are in `{FLAT_FILES}/{name}/`. Its relative paths lead from there.\n"
        return (text.rstrip("\r\n") + note.replace("\n", newline_of(text)) if len(tree) > 1 else text).encode()

    return File.lazy(read)


def other_files(skill: Skill) -> Tree:
    return {path: file for path, file in skill.files.items() if path != SKILL_FILE}


def _held(target: Target, loadout: Loadout, has_agents: bool) -> list[Skill]:
    if target.holds == "added":
        return list(loadout.added)
    in_agents = {skill.name for skill in loadout.added} if target.holds != "all" and has_agents else set()
    return [skill for skill in loadout.skills if skill.name not in in_agents]


def _layout(target: Target, skill: Skill) -> Iterator[tuple[str, Tree]]:
    if not target.flat:
        yield f"{target.folder}/{skill.name}", skill.files
    elif skill.flat:
        yield f"{target.folder}/{skill.name}.md", {"": skill.flat}
        if files := other_files(skill):
            yield f"{FLAT_FILES}/{skill.name}", files
