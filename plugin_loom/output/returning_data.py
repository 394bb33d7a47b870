"""Runtime data that was set aside with its folder, as on a switch of branches, and that returns with it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.disk import scan, skipping
from plugin_loom.base.filenames import RESCUED
from plugin_loom.base.paths import is_safe, lineage, parent, real
from plugin_loom.base.trees import Tree
from plugin_loom.output.state import SetAside
from plugin_loom.output.step import Step


class ReturningData:
    """Moves runtime data from a rescued folder back to its generated folder, when that is generated again."""

    def __init__(self, root: Path, set_aside: Mapping[str, SetAside]) -> None:
        self._root = root
        self._waiting = {path: found for path, found in set_aside.items() if self._still_there(found)}

    def waits_for(self, path: str) -> bool:
        return path in self._waiting

    def brought_by(self, step: Step) -> Step:
        """Have a step bring back the data of its path. It replaces nothing that the folder has."""
        if step.path not in self._waiting:
            return step
        waiting = self._waiting[step.path]
        taken = {place for name in (*step.before, *step.after, *step.data) for place in lineage(name)}
        files = {*step.after, *step.data}
        names = [name for name in self._still_there(waiting) if name not in taken and files.isdisjoint(lineage(name))]
        return replace(step, returning=tuple(names), returning_from=waiting.folder)

    def tidying(self, steps: Sequence[Step]) -> Iterator[Step]:
        """Remove each folder that is left with nothing but the generated files that it came with."""
        for step in steps:
            if step.returning_from:
                rest = scan(self._root / step.returning_from, skipping(step.returning))
                if rest.digest() == self._waiting[step.path].generated:
                    yield Step(step.returning_from, rest, Tree(), "local")

    def after(self, steps: Sequence[Step]) -> dict[str, SetAside]:
        """Return the data that will still be set aside once the steps are made."""
        waiting = dict(self._waiting)
        for step in steps:
            if step.after:
                waiting.pop(step.path, None)
            elif step.rescue and step.data:
                generated = step.before.digest() if step.cause == "data" else ""
                waiting[step.path] = SetAside(step.rescue, step.data, generated)
        return waiting

    def _still_there(self, found: SetAside) -> list[str]:
        if parent(found.folder) != RESCUED:
            return []
        paths = {name: f"{found.folder}/{name}" for name in found.data}
        there = [name for name, path in paths.items() if is_safe(path) and os.path.lexists(self._root / path)]
        return [name for name in there if real(self._root, parent(paths[name])) == parent(paths[name])]
