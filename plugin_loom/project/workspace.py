"""The project's files as a command sees them: the disk, beneath edits that are still in memory."""

import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from plugin_loom.base.disk import observe
from plugin_loom.base.errors import Place, failure
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import folders_of, is_litter, join, real
from plugin_loom.base.text import decode, encode_like
from plugin_loom.base.trees import MIB, File
from plugin_loom.project.line_ends import ATTRIBUTES, LineEnds
from plugin_loom.project.repository import FileQuery, RepositoryFiles, has_modes, ignored, indexed, list_files


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.edits: dict[str, File] = {}
        self.emptied: set[str] = set()
        """Edited files that have nothing left to say. They are removed, not written."""
        self._listed: RepositoryFiles | None = None
        self.seen: dict[str, str] = {}
        """How each path looked when it was first read: all that the command's result depends on."""
        self.ignores: dict[str, bool] = {}
        """Whether git ignored each path that it was asked about."""

    @cached_property
    def has_modes(self) -> bool:
        return has_modes(self.root)

    @property
    def not_checked_out(self) -> frozenset[str]:
        """The files that a sparse checkout leaves out, once the project's files are listed."""
        return self._listed.not_checked_out if self._listed else frozenset()

    def list_files(self, query: FileQuery) -> RepositoryFiles:
        """Ask git for the files that match a query. A command can read the project often, so the answer is kept."""
        if self._listed is None or self._listed.query != query:
            self._listed = self._ask_git(query)
        return self._listed

    def watch(self, path: str) -> bool:
        """Record how a path looks, as the command's result depends on it. Return whether anything is there."""
        if path not in self.seen:
            self.seen[path] = observe(self.root / path)
        return bool(self.seen[path])

    def ignored(self, paths: Sequence[str]) -> list[str]:
        """Return the paths that git ignores, and record the answers for the stamp."""
        hidden = ignored(self.root, paths)
        self.ignores |= dict.fromkeys(paths, False) | dict.fromkeys(hidden, True)
        return hidden

    def line_ends(self, paths: Collection[str]) -> LineEnds:
        self.watch_attributes(paths)
        return LineEnds(self.root, paths)

    def watch_attributes(self, paths: Collection[str]) -> None:
        for folder in folders_of(paths):
            self.watch(join(folder, ATTRIBUTES))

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

    def read_tracked(self, path: str, limit: int = 5 * MIB) -> bytes | None:
        """Read a file, even if a sparse checkout leaves it out."""
        data = self.read(path, limit)
        if data is None and path in self.not_checked_out:
            return indexed(self.root, path)
        return data

    def text(self, path: str, limit: int = 5 * MIB) -> str | None:
        data = self.read(path, limit)
        return None if data is None else decode(data, path)

    def write(self, path: str, data: bytes, *, executable: bool = False) -> None:
        self.watch(path)
        self.edits[path] = File.of(data, executable)

    def write_text(self, path: str, text: str) -> None:
        self.write(path, encode_like(self.read(path, sys.maxsize), text))

    def children(self, folder: str) -> list[str]:
        self.watch(folder)
        where = self.root / folder
        if not where.is_dir():
            return []
        return sorted(name for name in os.listdir(where) if not is_litter(name))

    def _ask_git(self, query: FileQuery) -> RepositoryFiles:
        return list_files(self.root, query)

    def _edit_of(self, path: str) -> File | None:
        if path in self.edits:
            return self.edits[path]
        # Two agent files can be one, through a link.
        for other, file in self.edits.items():
            if real(self.root, other) == real(self.root, path):
                return file
        return None
