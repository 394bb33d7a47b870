"""A stamp records what a command found on disk, so that a later command can tell that nothing has changed.

Pinned commits never change, so a command's result follows from the files that it read and the output that it found. An
idle `sync` imports this module.
"""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from posixpath import basename
from typing import Any, NamedTuple

from plugin_loom.base.disk import is_link, observe, scan, scan_status
from plugin_loom.base.errors import expecting
from plugin_loom.base.filenames import STAGING, STAMP
from plugin_loom.base.own_files import dump, load_own
from plugin_loom.base.paths import is_backup, is_within_any, lineage, real
from plugin_loom.base.trees import Hashes, sha256
from plugin_loom.base.version import fingerprint
from plugin_loom.output.runtime_data import RuntimeRules
from plugin_loom.project.locate import path_in_repository
from plugin_loom.project.repository import FileQuery, RepositoryFiles, has_modes, ignored, list_files

_MISSHAPEN = (AttributeError, KeyError, TypeError, ValueError)
"""The exceptions that a stamp of the wrong shape can raise."""


class Watched(NamedTuple):
    """A generated path, as it has to stay."""

    runtime: RuntimeRules
    files: Hashes
    known_until: int = 0
    """If none of the files has changed since this time, their status can stand for their bytes. 0 is no time."""


class Stamp(NamedTuple):
    seen: Mapping[str, str]
    """How each input looked when the command read it."""
    ignores: Mapping[str, bool]
    files: RepositoryFiles
    folders: Collection[str]
    """The folders whose real path matters, because a new link would send the output elsewhere."""
    outputs: Mapping[str, Watched]
    modes: bool
    is_exact: bool = False
    """Whether the stamp also covers which files git tracks. That matters to `check`, but not to `sync`."""

    def render(self, root: Path, result: object) -> bytes:
        stamp = {
            "version": fingerprint(),
            "seen": self.seen,
            "links": _links(root, self.seen),
            "ignores": self.ignores,
            "root": path_in_repository(root),
            "query": self.files.query,
            "files": _signature(self.files, self.outputs, modes=self.modes, is_exact=self.is_exact),
            "folders": {folder: _place(root, folder) for folder in self.folders},
            "outputs": {path: self._row(root / path, watched) for path, watched in self.outputs.items()},
            "modes": self.modes,
            "exact": self.is_exact,
            "result": result,
        }
        return dump({**stamp, "checksum": _checksum(stamp)})

    def _row(self, where: Path, watched: Watched) -> "_Row":
        runtime = watched.runtime
        contents = watched.files.essence(runtime.shipped, modes=self.modes).digest()
        status = None
        # A file system that has no modes has no time of status change either.
        if watched.known_until and self.modes:
            found = runtime.find(where, partial(scan_status, before=watched.known_until)).files
            status = Hashes({name: found.get(name, "") for name in watched.files}).digest()
        return _Row(sorted(runtime.shipped), list(runtime.rules), contents, status)


class _Row(NamedTuple):
    """`Watched`, as a stamp stores it."""

    shipped: list[str]
    rules: list[str]
    contents: str
    status: str | None

    def holds(self, where: Path, *, modes: bool) -> bool:
        runtime = RuntimeRules(set(self.shipped), self.rules)
        for scanner, digest in ((scan_status, self.status), (scan, self.contents)):
            if digest:
                found = runtime.find(where, scanner)
                if found.files.essence(runtime.shipped, modes=modes).digest() == digest:
                    return True
        return False


def recall(root: Path, file: Path) -> Any:
    """Return the result that a stamp has, or None unless the project is still as the stamp says."""
    stamp = load_own(file)
    if not isinstance(stamp, dict) or stamp.get("version") != fingerprint():
        return None
    # No lock is held here, so another command may be moving what is being read.
    with suppress(OSError, *_MISSHAPEN), expecting("git-failed"):
        if stamp.get("checksum") == _checksum(stamp) and _holds(root, stamp):
            return stamp["result"]
    return None


def _holds(root: Path, stamp: dict[str, Any]) -> bool:
    if os.path.lexists(root / STAGING):
        return False
    return _inputs_hold(root, stamp) and _outputs_hold(root, stamp) and _repository_holds(root, stamp)


def _inputs_hold(root: Path, stamp: dict[str, Any]) -> bool:
    if any(observe(root / path) != was for path, was in stamp["seen"].items()):
        return False
    if any(_place(root, path) != was for path, was in stamp["folders"].items()):
        return False
    return bool(_links(root, stamp["seen"]) == stamp["links"])


def _outputs_hold(root: Path, stamp: dict[str, Any]) -> bool:
    return all(_Row(*row).holds(root / path, modes=stamp["modes"]) for path, row in stamp["outputs"].items())


def _repository_holds(root: Path, stamp: dict[str, Any]) -> bool:
    if path_in_repository(root) != stamp["root"]:
        return False
    files = list_files(root, FileQuery(*stamp["query"]))
    # A stamp that came with a clone vouches for nothing.
    if STAMP in files.tracked:
        return False
    if _signature(files, stamp["outputs"], modes=stamp["modes"], is_exact=stamp["exact"]) != stamp["files"]:
        return False
    if has_modes(root) != stamp["modes"]:
        return False
    hidden = {path for path, is_ignored in stamp["ignores"].items() if is_ignored}
    return not stamp["ignores"] or set(ignored(root, stamp["ignores"])) == hidden


def _place(root: Path, folder: str) -> str | None:
    """Return where a write to a folder would land, or None if a file is in the way."""
    is_blocked = any(os.path.isfile(root / step) for step in lineage(folder))
    return None if is_blocked else real(root, folder)


def _links(root: Path, paths: Collection[str]) -> dict[str, str | None]:
    """Return where each input that is a link leads. Reading through a link does not show that."""
    return {path: real(root, path) for path in paths if is_link(root / path)}


def _checksum(stamp: Mapping[str, object]) -> str:
    return sha256(dump({**stamp, "checksum": None}))


def _signature(files: RepositoryFiles, written: Collection[str], *, modes: bool, is_exact: bool) -> str:
    """Hash git's list of files. Unless it `is_exact`, the hash leaves out what a sync itself writes."""
    if is_exact:
        listed = (files.present, files.tracked, files.not_checked_out, files.executable, files.ignored_agent_files)
        return sha256(dump([files.in_git, *map(sorted, listed)]))
    paths = sorted(path for path in files.present | files.not_checked_out if not is_within_any(path, written))
    # A sync makes these after it has listed the files. They are among what it has seen.
    paths = [path for path in paths if basename(path) not in (".gitignore", ".gitattributes")]
    executable = frozenset() if modes else files.executable
    rows = [(path, path in files.not_checked_out, path in executable) for path in paths]
    tracked_backups = [path for path in paths if path in files.tracked and is_backup(path)]
    return sha256(dump([rows, tracked_backups, sorted(files.ignored_agent_files)]))
