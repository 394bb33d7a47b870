"""Reading what is on disk as hashes or as a tree, and removing it."""

import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from plugin_loom.base.paths import is_litter
from plugin_loom.base.trees import File, digest


def scan(path: str | Path) -> dict[str, str]:
    """The hashes of what is on disk, empty if nothing is. Links are noted, not followed."""
    return {name: _hash(where, mode) for name, where, mode in _entries(path)}


def on_disk(path: Path) -> dict[str, File]:
    """What is on disk, for showing it: anything but a regular file reads as its description."""
    return {
        name: File.lazy(Path(where).read_bytes, bool(mode & stat.S_IXUSR))
        if stat.S_ISREG(mode)
        else File.of(os.fsencode(_hash(where, mode)))
        for name, where, mode in _entries(path)
    }


def observe(path: str | Path) -> str:
    """How an input looks, through any links: a file's hash, a hash of the names in a folder, or empty."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return ""
    if stat.S_ISDIR(mode):
        return digest({name: "" for name in os.listdir(path) if not is_litter(name)})
    return _hash(os.fspath(path), mode)


def _entries(path: str | Path) -> Iterator[tuple[str, str, int]]:
    pending = [("", os.fspath(path))]
    while pending:
        name, where = pending.pop()
        try:
            mode = os.lstat(where).st_mode
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISDIR(mode):
            pending += [(f"{name}/{child}" if name else child, f"{where}/{child}") for child in os.listdir(where)]
        else:
            yield name, where, mode


def _hash(where: str, mode: int) -> str:
    if stat.S_ISLNK(mode):
        return f"link to {os.readlink(where)}"
    if not stat.S_ISREG(mode):
        return "special file"
    hasher = hashlib.sha256()
    with open(where, "rb", buffering=0) as stream:
        while chunk := stream.read(1 << 16):
            hasher.update(chunk)
    return hasher.hexdigest() + ("+x" if mode & stat.S_IXUSR else "")


def discard(path: str | Path) -> None:
    """Remove whatever is at a path without following links, even if it is read-only, as git's own files are."""
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        is_folder = stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0)
        if is_folder and ~status.st_mode & stat.S_IRWXU:
            os.chmod(path, stat.S_IRWXU)
        elif sys.platform == "win32" and stat.S_ISREG(status.st_mode):
            os.chmod(path, stat.S_IWRITE)
        for name in os.listdir(path) if is_folder else ():
            discard(os.path.join(path, name))
        (os.rmdir if is_folder else os.unlink)(path)
