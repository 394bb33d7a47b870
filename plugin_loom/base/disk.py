"""Reading what is on disk as hashes or as a tree, and removing it."""

import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from plugin_loom.base.trees import File, Hashes, Tree, file_hash

_JUNCTION = 0xA0000003
_UNLIMITED = "\\\\?\\"

Skip = Callable[[str, bool], bool]
"""A function that gets each path within a folder, and whether it is a folder, and returns True to skip it."""


def scan(path: str | Path, skip: Skip | None = None) -> Hashes:
    """Return the hashes of what is on disk, empty if nothing is. Links are noted, not followed."""
    return Hashes({name: _hash(where, _mode(status)) for name, where, status in _entries(path, skip)})


def scan_status(path: str | Path, skip: Skip | None = None, before: float = float("inf")) -> Hashes:
    """Scan as `scan` does, but give each file's status in place of its hash.

    The status is empty for a file that changed at the time `before` or later. Unlike the time of modification, the time
    of a status change cannot be set back.
    """
    found = Hashes()
    for name, _, status in _entries(path, skip):
        described = f"{status.st_ino} {status.st_mode} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        found[name] = described if status.st_ctime_ns < before else ""
    return found


def on_disk(path: Path, skip: Skip | None = None) -> Tree:
    """Read what is on disk, for showing it: anything but a regular file reads as its description."""
    tree = Tree()
    for name, where, status in _entries(path, skip):
        mode = _mode(status)
        if stat.S_ISREG(mode):
            tree[name] = File.lazy(Path(where).read_bytes, bool(mode & stat.S_IXUSR))
        else:
            tree[name] = File.of(os.fsencode(_hash(where, mode)))
    return tree


def observe(path: str | Path) -> str:
    """Return how an input looks, through any links: a file's hash, a hash of the names in a folder, or empty."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return ""
    if stat.S_ISDIR(mode):
        names = Hashes(dict.fromkeys(os.listdir(path), ""))
        return names.without_litter().digest()
    return _hash(os.fspath(path), mode)


def skipping(names: Iterable[str]) -> Skip:
    skipped = set(names)
    return lambda name, _is_folder: name in skipped


def is_link(path: Path) -> bool:
    try:
        return stat.S_ISLNK(_mode(os.lstat(path)))
    except (OSError, ValueError):
        return False


def unlimited(path: Path) -> Path:
    """Return an absolute path in the spelling that frees it from Windows' limit of 260 characters."""
    if not path.drive or path.drive.startswith(_UNLIMITED):
        return path
    if path.drive.startswith("\\\\"):
        return type(path)(f"{_UNLIMITED}UNC{str(path)[1:]}")
    return type(path)(f"{_UNLIMITED}{path}")


def _mode(status: os.stat_result) -> int:
    """Return the mode bits of a file. A junction, which Windows reports as a folder, is a link."""
    if getattr(status, "st_reparse_tag", 0) == _JUNCTION:
        return stat.S_IFLNK
    return status.st_mode


def _entries(path: str | Path, skip: Skip | None) -> Iterator[tuple[str, str, os.stat_result]]:
    pending = [("", os.fspath(path))]
    while pending:
        name, where = pending.pop()
        try:
            status = os.lstat(where)
        except (FileNotFoundError, NotADirectoryError):
            continue
        is_folder = stat.S_ISDIR(_mode(status))
        if name and skip and skip(name, is_folder):
            continue
        if not is_folder:
            yield name, where, status
            continue
        prefix = f"{name}/" if name else ""
        pending += [(prefix + child, where + os.sep + child) for child in os.listdir(where)]


def _hash(where: str, mode: int) -> str:
    if stat.S_ISLNK(mode):
        return f"link to {os.readlink(where)}"
    if not stat.S_ISREG(mode):
        return "special file"
    hasher = hashlib.sha256()
    with open(where, "rb", buffering=0) as stream:
        while chunk := stream.read(1 << 16):
            hasher.update(chunk)
    return file_hash(hasher.hexdigest(), executable=bool(mode & stat.S_IXUSR))


def discard(path: str | Path) -> None:
    """Remove whatever is at a path without following links, even if it is read-only, as git's own files are."""
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        if stat.S_ISDIR(_mode(status)):
            _discard_folder(path, status.st_mode)
            return
        if sys.platform == "win32" and stat.S_ISREG(status.st_mode):
            os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


def _discard_folder(path: str | Path, mode: int) -> None:
    if mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(path, stat.S_IRWXU)
    for name in os.listdir(path):
        discard(os.path.join(path, name))
    os.rmdir(path)
