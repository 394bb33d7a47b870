"""Keeping links and personal choices out of git's sight, without changing a file that it sees."""

from collections.abc import Mapping
from dataclasses import replace

from plugin_loom.base.paths import parent
from plugin_loom.base.trees import WHOLE, File, Tree
from plugin_loom.clients.client import Output
from plugin_loom.output.blocks import IGNORE
from plugin_loom.project.repository import RepositoryFiles

Placed = Mapping[str, Output]


def _rules_are_shared(files: RepositoryFiles, folder: str) -> bool:
    """Return whether git sees a folder's `.gitignore`. One that holds only our block ignores itself."""
    return f"{folder}/{IGNORE}" in files.present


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
