"""The project's files as a command sees them: the disk, beneath edits that are still in memory."""

import os
import stat
import unicodedata
from functools import cached_property, partial
from pathlib import Path

from plugin_loom.base.disk import observe
from plugin_loom.base.errors import Place, Problem, failure, some, warning
from plugin_loom.base.paths import is_litter, is_within, join, lineage, real
from plugin_loom.base.text import decode, is_text, to_lf
from plugin_loom.base.trees import MIB, File, Tree
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.components.validate import check_count, check_sizes
from plugin_loom.project.repository import Survey, has_modes


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.edits: dict[str, File] = {}
        self.seen: dict[str, str] = {}
        """How each path looked when it was first read: all that the command's result depends on."""

    @cached_property
    def has_modes(self) -> bool:
        return has_modes(self.root)

    def watch(self, path: str) -> bool:
        """Whether anything is there."""
        if path not in self.seen:
            self.seen[path] = observe(self.root / path)
        return bool(self.seen[path])

    def read(self, path: str, limit: int = 5 * MIB) -> bytes | None:
        # Two agent files can be one, through a link.
        edited = (other for other in self.edits if real(self.root, other) == real(self.root, path))
        if twin := path if path in self.edits else next(edited, None):
            self.watch(path)
            return self.edits[twin].read()
        where = self.root / path
        if where.exists() and not where.is_file():
            raise failure("not-a-file", f"`{path}` is not a file", Place(path))
        if where.exists() and where.stat().st_size > limit:
            raise failure("limit", f"`{path}` is over the limit of {limit // MIB} MiB", Place(path))
        self.watch(path)
        return where.read_bytes() if where.exists() else None

    def text(self, path: str, limit: int = 5 * MIB) -> str | None:
        data = self.read(path, limit)
        return None if data is None else decode(data, path)

    def write(self, path: str, data: bytes, executable: bool = False) -> None:
        self.watch(path)
        self.edits[path] = File.of(data, executable)

    def children(self, folder: str) -> list[str]:
        self.watch(folder)
        where = self.root / folder
        return sorted(name for name in os.listdir(where) if not is_litter(name)) if where.is_dir() else []

    def tree(self, folder: str, survey: Survey, problems: list[Problem]) -> Tree:
        """A local skill or an overlay, as it reads in every clone and on every operating system."""
        found: dict[str, os.stat_result] = {}
        left_out: list[str] = []
        # A clone would not have what git ignores. If that is the whole folder, `read_project` warns instead.
        listed = {_nfc(path) for path in survey.present} if join(folder, SKILL_FILE) in survey.present else None
        visible = listed and {step for path in listed if is_within(path, _nfc(folder)) for step in lineage(path)}
        pending = [(folder, visible, frozenset[str | None]())]
        visited = 0
        while pending:
            path, visible, above = pending.pop()
            check_count((visited := visited + 1) // 2)
            where, leads_to = self.root / path, real(self.root, path)
            if visible and _nfc(path) not in visible:
                left_out += [path] if where.is_file() or any(map(_is_content, where.rglob("*"))) else []
            elif leads_to is None or leads_to in above or (where.is_symlink() and not where.exists()):
                raise failure("bad-link", f"has a link that leaves the project, dangles or loops: `{path}`")
            elif where.is_dir():
                within = None if where.is_symlink() else visible
                pending += [(f"{path}/{name}", within, above | {leads_to}) for name in self.children(path)]
            elif where.is_file() and path != folder:
                found[path.removeprefix(f"{folder}/")] = where.stat()
            else:
                self.watch(path)
        check_sizes({name: status.st_size for name, status in found.items()})
        files = {}
        for name, status in found.items():
            path = f"{folder}/{name}"
            self.watch(path)
            executable = bool(status.st_mode & stat.S_IXUSR) if self.has_modes else path in survey.executable
            files[name] = File.lazy(partial(_read_with_lf, self.root / path), executable)
        for path, file in self.edits.items():
            if not path.startswith(f"{folder}/") or is_litter(path):
                continue
            if visible and _nfc(path) not in visible:
                left_out.append(path)
            else:
                files[path.removeprefix(f"{folder}/")] = File.of(_with_lf(file.read()), file.executable)
        if left_out:
            message = f"`{folder}` is read without what git ignores: {some(sorted(left_out), 3)}"
            problems.append(warning("ignored-file", message, Place(folder), "a clone would not have it"))
        return files


def _is_content(path: Path) -> bool:
    return path.is_file() and not is_litter(path.as_posix())


def _nfc(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def _read_with_lf(path: Path) -> bytes:
    return _with_lf(path.read_bytes())


def _with_lf(data: bytes) -> bytes:
    return to_lf(data) if is_text(data) else data
