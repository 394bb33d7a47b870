"""Reads a patch of the tool `apply_patch` as the calls of Write and Edit that would make the same changes."""

from __future__ import annotations

import os
import re

from .values import InputError, Json

_HEADER = r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)"


class _Change:
    """What a patch does to one file."""

    def __init__(self, action: str, path: str) -> None:
        self.action = action
        self.path = path
        self.moved_to = ""
        self.hunks: list[list[str]] = [[]]


def calls_in_patch(patch: str, folder: str) -> list[tuple[str, Json]]:
    """Return a tool's name and its input for each file. Relative paths lead from `folder`."""
    calls: list[tuple[str, Json]] = []
    for change in _changes(patch, folder):
        if change.action == "Add File":
            content = "".join(f"{line[1:]}\n" for hunk in change.hunks for line in hunk)
            calls.append(("Write", {"file_path": change.path, "content": content}))
        elif change.action == "Delete File":
            # Claude Code has no tool that deletes. To a guard, the file is both overwritten and edited.
            calls.append(("Write", {"file_path": change.path, "content": ""}))
            calls.append(("Edit", _edit(change.path, [])))
        else:
            calls += [("Edit", _edit(change.path, hunk)) for hunk in _hunks(change)]
        if change.moved_to:
            content = "\n".join(_side(hunk, "+") for hunk in _hunks(change))
            calls.append(("Write", {"file_path": change.moved_to, "content": content}))
    if not calls:
        raise InputError("its patch names no file")
    return calls


def _changes(patch: str, folder: str) -> list[_Change]:
    changes: list[_Change] = []
    for line in patch.replace("\r\n", "\n").rstrip().split("\n"):
        # Codex also accepts an indented header, so a line of context that looks like one counts as one.
        header = re.fullmatch(_HEADER, line.strip())
        path = os.path.normpath(os.path.join(folder, header[2].strip())) if header else ""
        if header and header[1] != "Move to":
            changes.append(_Change(header[1], path))
        elif not changes:
            continue
        elif header:
            changes[-1].moved_to = path
        elif line.startswith("@@"):
            changes[-1].hunks.append([])
        elif not line.startswith("***"):
            changes[-1].hunks[-1].append(line)
    return changes


def _hunks(change: _Change) -> list[list[str]]:
    return [hunk for hunk in change.hunks if hunk] or [[]]


def _edit(path: str, hunk: list[str]) -> Json:
    return {"file_path": path, "old_string": _side(hunk, "-"), "new_string": _side(hunk, "+"), "replace_all": False}


def _side(hunk: list[str], sign: str) -> str:
    return "\n".join(line[1:] for line in hunk if line[:1] in (sign, " ", ""))
