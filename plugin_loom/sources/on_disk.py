"""Snapshots of files on disk: a folder of the project, or a linked working copy.

They hold what a commit of that folder would, so they hash alike on every system: nothing that git ignores, text with
settled line ends, and the executable bit from git's index where the file system has none.
"""

import os
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from posixpath import basename

from plugin_loom.base import schema
from plugin_loom.base.errors import failure
from plugin_loom.base.filenames import HOME
from plugin_loom.base.paths import composed, is_backup, is_litter, is_within, join, lineage, parent, real
from plugin_loom.base.trees import File, GitObject, Hashes, Tree, sha256
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.snapshot import EXECUTABLE, FOLDER, LINK, SUBMODULE, Snapshot
from plugin_loom.content.validate import refuse_twins
from plugin_loom.discovery.servers import OWN_FILE
from plugin_loom.model import Pin
from plugin_loom.project.conflicts import refuse_conflict
from plugin_loom.project.line_ends import LineEnds
from plugin_loom.project.personal import LINK_HINT
from plugin_loom.project.repository import has_modes, working_files
from plugin_loom.project.source import Source
from plugin_loom.project.workspace import Workspace

_PLAIN = "100644"


class _Files:
    """Reads a folder's files for a snapshot. A blob's id is its path, so only the files that are used get read."""

    def __init__(self, folder: Path, shown_as: str, staged: Mapping[str, File]) -> None:
        self._folder = folder
        self.staged = staged
        """The files that the running command is about to write there."""
        self._shown_as = shown_as
        self.listed = working_files(folder) if folder.is_dir() else {}
        """Each file that git tracks or would track, with its mode in the index."""
        self._line_ends = LineEnds(folder, self.listed)

    def ensure(self, commit: str, blobs: Collection[str]) -> dict[str, int]:
        return {blob: self._size(blob) for blob in blobs}

    def _size(self, blob: str) -> int:
        return len(self.raw(blob)) if blob in self.staged else os.lstat(self._folder / blob).st_size

    def read(self, blob: str) -> bytes:
        data = self.raw(blob)
        refuse_conflict(join(self._shown_as, blob), data)
        return data

    def raw(self, blob: str) -> bytes:
        path = self._folder / blob
        if blob in self.staged:
            return self._line_ends.settled(blob, self.staged[blob].read())
        if path.is_symlink():
            return os.fsencode(Path(os.readlink(path)).as_posix())
        return self._line_ends.settled(blob, path.read_bytes())


def project_folder(workspace: Workspace, source: str, pin: Pin, staged: Collection[tuple[str, File]] = ()) -> Snapshot:
    """Make a snapshot of the pin's subfolder, which leads from the project root, with the `staged` files in it."""
    folder = pin.subfolder
    where = real(workspace.root, folder)
    if where is None:
        raise failure(
            "unsafe-path", f"the folder of source `{source}` leaves the project through a link", hint=LINK_HINT
        )
    if not (workspace.watch(folder) and (workspace.root / where).is_dir()) and not staged:
        hint = "`folder` leads from the project root"
        raise failure("folder-missing", f"the folder of source `{source}` is not there: `{folder}`", hint=hint)
    files = _Files(workspace.root / where, folder, {path.removeprefix(f"{folder}/"): file for path, file in staged})
    entries = _entries(workspace.root / where, files, partial(_watch, workspace, folder))
    workspace.watch_attributes([join(folder, path) for path in files.listed])
    above = {step: GitObject(FOLDER, step) for step in lineage(folder)[1:]}
    return Snapshot(source, pin, above | {join(folder, path): found for path, found in entries.items()}, files)


def working_copy(folder: Path, source: str, pin: Pin) -> Snapshot:
    """Make a snapshot of a linked working copy. `folder` stands for the top of the source's repository."""
    files = _Files(folder, folder.as_posix(), {})
    return Snapshot(source, pin, _entries(folder, files), files)


def _watch(workspace: Workspace, folder: str, path: str) -> None:
    for step in lineage(path)[1:]:
        workspace.watch(join(folder, step))


def _entries(folder: Path, files: _Files, watch: Callable[[str], None] = lambda _: None) -> dict[str, GitObject]:
    modes = bool(files.listed) and has_modes(folder)
    entries: dict[str, GitObject] = {}
    found = dict.fromkeys(files.staged, "") | files.listed
    refuse_twins(found, f"`{folder.name}`")
    for path, indexed in sorted(found.items()):
        is_tracked_backup = bool(indexed) and is_backup(path)
        if (is_litter(path) and not is_tracked_backup) or f"/{HOME}/" in f"/{path}":
            continue
        mode = _mode(folder / path, indexed, modes=modes)
        if path in files.staged:
            mode = EXECUTABLE if files.staged[path].executable else _PLAIN
        if mode:
            watch(path)
            entries |= {composed(step): GitObject(FOLDER, step) for step in lineage(parent(path))[1:]}
            entries[composed(path)] = GitObject(mode, path)
    return entries | _ids_of_namesakes(entries, files)


def _mode(path: Path, indexed: str, *, modes: bool) -> str | None:
    """Return a path's mode as git would record it, or None if the path is deleted or is no file."""
    if not os.path.lexists(path):
        return None
    found = path.lstat().st_mode
    if stat.S_ISDIR(found):
        return SUBMODULE if (path / ".git").exists() or indexed == SUBMODULE else None
    # Where there are no links, git checks one out as a file that holds its target.
    if stat.S_ISLNK(found) or (indexed == LINK and not modes):
        return LINK
    if not stat.S_ISREG(found):
        return None
    is_executable = found & stat.S_IXUSR if modes else indexed == EXECUTABLE
    return EXECUTABLE if is_executable else _PLAIN


def _ids_of_namesakes(entries: dict[str, GitObject], files: _Files) -> dict[str, GitObject]:
    """Return new entries for the skills that share a folder name, with ids that come from their content.

    Git's ids do so too, and discovery counts two skills with one id as one.
    """
    skills = [parent(path) for path in entries if basename(path) == SKILL_FILE]
    names = Counter(map(basename, skills))
    ids = {}
    for skill in skills:
        if names[basename(skill)] > 1:
            inside = [path for path in entries if is_within(path, skill)]
            blobs = [path for path in inside if entries[path].mode not in (FOLDER, SUBMODULE)]
            content = Hashes({path.removeprefix(skill): sha256(files.raw(entries[path].id)) for path in blobs})
            ids[skill] = GitObject(FOLDER, content.digest())
    return ids


class _MemoryBlobs:
    def __init__(self, contents: Iterable[bytes]) -> None:
        self._contents = {sha256(data): data for data in contents}

    def ensure(self, commit: str, blobs: Collection[str]) -> dict[str, int]:
        return {blob: len(self._contents[blob]) for blob in blobs}

    def read(self, blob: str) -> bytes:
        return self._contents[blob]


def in_memory(files: Tree) -> Snapshot:
    """Make a snapshot of files that belong to no source."""
    entries = {step: GitObject(FOLDER, step) for path in files for step in lineage(parent(path))[1:]}
    entries |= {path: GitObject(_PLAIN, sha256(file.read())) for path, file in files.items()}
    return Snapshot("", Pin("", None, ""), entries, _MemoryBlobs(file.read() for file in files.values()))


def declared_servers(source: Source, pin: Pin) -> Snapshot:
    """Make a snapshot for a source that only declares servers.

    The servers are put into a file, so that they are found and read like those of any other source.
    """
    data = schema.dump_json({"mcpServers": {key.name: entry.values for key, entry in source.servers.items()}})
    return Snapshot(source.id, pin, {OWN_FILE: GitObject(_PLAIN, sha256(data))}, _MemoryBlobs([data]))
