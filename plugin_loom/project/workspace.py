"""The project's files as a command sees them: the disk, beneath edits that are still in memory."""

import os
from collections.abc import Sequence
from pathlib import Path

from plugin_loom.base.disk import observe
from plugin_loom.base.errors import Place, failure
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import is_litter, real
from plugin_loom.base.text import decode
from plugin_loom.base.trees import MIB, File
from plugin_loom.project.repository import has_modes, ignored, indexed


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.edits: dict[str, File] = {}
        self.emptied: set[str] = set()
        """Edited files that have nothing left to say. They are removed, not written."""
        self.not_checked_out: frozenset[str] = frozenset()
        """By a sparse checkout, once the project is read."""
        self.seen: dict[str, str] = {}
        """How each path looked when it was first read: all that the command's result depends on."""
        self.ignores: dict[str, bool] = {}
        """And whether git ignored each path that it was asked about."""

    @cached_property
    def has_modes(self) -> bool:
        return has_modes(self.root)

    def watch(self, path: str) -> bool:
        """Whether anything is there."""
        if path not in self.seen:
            self.seen[path] = observe(self.root / path)
        return bool(self.seen[path])

    def ignored(self, paths: Sequence[str]) -> list[str]:
        hidden = ignored(self.root, paths)
        self.ignores |= dict.fromkeys(paths, False) | dict.fromkeys(hidden, True)
        return hidden

    def read(self, path: str, limit: int = 5 * MIB) -> bytes | None:
        edit = self._edit_of(path)
        if edit:
            self.watch(path)
            return edit.read()
        where = self.root / path
        exists = where.exists()
        if exists and not where.is_file():
            raise failure("not-a-file", f"`{path}` is not a file", Place(path))
        if exists and where.stat().st_size > limit:
            raise failure("limit", f"`{path}` is over the limit of {limit // MIB} MiB", Place(path))
        self.watch(path)
        return where.read_bytes() if exists else None

    def read_tracked(self, path: str) -> bytes | None:
        """Also where a sparse checkout leaves it out."""
        data = self.read(path)
        if data is None and path in self.not_checked_out:
            return indexed(self.root, path)
        return data

    def text(self, path: str, limit: int = 5 * MIB) -> str | None:
        data = self.read(path, limit)
        return None if data is None else decode(data, path)

    def write(self, path: str, data: bytes, *, executable: bool = False) -> None:
        self.watch(path)
        self.edits[path] = File.of(data, executable)

    def children(self, folder: str) -> list[str]:
        self.watch(folder)
        where = self.root / folder
        if not where.is_dir():
            return []
        return sorted(name for name in os.listdir(where) if not is_litter(name))

    def _edit_of(self, path: str) -> File | None:
        if path in self.edits:
            return self.edits[path]
        # Two agent files can be one, through a link.
        for other, file in self.edits.items():
            if real(self.root, other) == real(self.root, path):
                return file
        return None
