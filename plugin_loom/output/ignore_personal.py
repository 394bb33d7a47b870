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
    """Return what the marked blocks list: the team's output where git sees the `.gitignore`, and else our own."""
    listed = {path: output for path, output in mine.items() if not _rules_are_shared(files, parent(path))}
    return listed | {path: output for path, output in team.items() if _rules_are_shared(files, parent(path))}


def out_of_sight(mine: Placed, listed: Placed) -> dict[str, Output]:
    """Return this checkout's output, with a `.gitignore` of its own in each folder that no block lists.

    A single file cannot hide itself in that way, so it is left out unless a block lists it.
    """
    hidden = {}
    for path, output in mine.items():
        if path in listed:
            hidden[path] = output
        elif WHOLE not in output.files:
            hidden[path] = replace(output, files=Tree({**output.files, IGNORE: File.of(b"*\n")}))
    return hidden
