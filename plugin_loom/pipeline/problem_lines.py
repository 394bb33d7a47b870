"""A command that fails writes nothing, so its problems must point at the files as they are on disk."""

import re
from dataclasses import replace
from difflib import SequenceMatcher

from plugin_loom.base.errors import Problem
from plugin_loom.project.workspace import Workspace


def as_on_disk(workspace: Workspace, problem: Problem) -> Problem:
    """Change a problem's line numbers from those of the edited text in memory to those of the file on disk."""
    for path in workspace.edits:
        if problem.file == path or any(f"{path}:" in detail for detail in problem.details):
            problem = _Lines(workspace, path).place(problem)
    return problem


class _Lines:
    def __init__(self, workspace: Workspace, path: str) -> None:
        self._path = path
        file = workspace.root / path
        self._exists = file.is_file()
        old = file.read_bytes().split(b"\n") if self._exists else []
        new = workspace.edits[path].read().split(b"\n")
        self._before: dict[int, int] = {}
        """The number on disk of each line that is there already."""
        for tag, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
            if tag == "equal" or old_end - old_start == end - start:
                self._before |= {start + step + 1: old_start + step + 1 for step in range(end - start)}

    def place(self, problem: Problem) -> Problem:
        mention = re.compile(rf"(?<!\S){re.escape(self._path)}:(\d+)")
        problem = replace(problem, details=tuple(mention.sub(self._mention, line) for line in problem.details))
        if problem.file != self._path or (self._exists and problem.line is None):
            return problem
        line = self._before.get(problem.line or 0)
        return replace(problem, file=self._path if line else None, line=line)

    def _mention(self, found: re.Match[str]) -> str:
        line = self._before.get(int(found[1]))
        return f"{self._path}:{line}" if line else "a line that this command would add"
