"""Keeping links and personal choices out of git's sight, without changing a file that it sees."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from plugin_loom.base.errors import Place, Problem, error
from plugin_loom.base.paths import basename, parent
from plugin_loom.base.trees import WHOLE, File, Tree
from plugin_loom.clients.client import Output
from plugin_loom.output.blocks import IGNORE
from plugin_loom.output.resolved import Resolved
from plugin_loom.project.layout import HOME, PERSONAL
from plugin_loom.project.repository import RepositoryFiles
from plugin_loom.project.workspace import Workspace

Placed = Mapping[str, Output]


def _rules_are_shared(files: RepositoryFiles, folder: str) -> bool:
    """Whether git sees a folder's `.gitignore`. One that holds only our block ignores itself."""
    return f"{folder}/{IGNORE}" in files.present


def personal_rule(resolved: Resolved) -> list[str]:
    """What the block of `.plugin-loom/.gitignore` lists for personal.yaml."""
    project = resolved.project
    may_be_added = resolved.has_personal_file and not _rules_are_shared(project.files, HOME)
    return [basename(PERSONAL)] if project.config.version.always_ignores_personal or may_be_added else []


def visibility_problems(workspace: Workspace, resolved: Resolved) -> Iterator[Problem]:
    if resolved.team and not personal_rule(resolved) and not workspace.ignored([PERSONAL]):
        message = f"git would see {PERSONAL}, and a personal choice may not change `{HOME}/{IGNORE}`"
        hint = "add the line `**/.plugin-loom/personal.yaml` to `.git/info/exclude`, or set `version: 2`"
        yield error("personal-refused", message, Place(f"{HOME}/{IGNORE}"), hint)


def listed_in_blocks(files: RepositoryFiles, mine: Placed, team: Placed) -> dict[str, Output]:
    """A `.gitignore` that git sees lists what the team has."""
    listed = {path: output for path, output in mine.items() if not _rules_are_shared(files, parent(path))}
    return listed | {path: output for path, output in team.items() if _rules_are_shared(files, parent(path))}


def out_of_sight(mine: Placed, listed: Placed) -> dict[str, Output]:
    """A folder that no block lists hides itself. A single file cannot, so it is not written."""
    hidden = {}
    for path, output in mine.items():
        if path in listed:
            hidden[path] = output
        elif WHOLE not in output.files:
            hidden[path] = replace(output, files=Tree({**output.files, IGNORE: File.of(b"*\n")}))
    return hidden
