"""Files as values, and their hashes."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from plugin_loom.base.paths import is_litter

MIB = 1024 * 1024


@dataclass(frozen=True)
class File:
    """A file known by its SHA-256. The bytes are read on demand, so a project's files are never all in memory."""

    digest: str
    executable: bool
    read: Callable[[], bytes] = field(compare=False, repr=False)

    @staticmethod
    def of(data: bytes, executable: bool = False) -> "File":
        return File(sha256(data), executable, lambda: data)

    @staticmethod
    def lazy(read: Callable[[], bytes], executable: bool = False) -> "File":
        return File(sha256(read()), executable, read)


Tree = Mapping[str, File]
"""Files by POSIX path. A single file, as opposed to a folder, is the tree whose only path is the empty one."""

Hashes = Mapping[str, str]
"""A tree's SHA-256 by path, with `+x` after those of executables."""


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def single(data: bytes) -> Tree:
    return {"": File.of(data)}


def hashes(tree: Tree) -> dict[str, str]:
    return {path: file.digest + "+x" * file.executable for path, file in tree.items()}


def digest(found: Hashes) -> str:
    return sha256(os.fsencode("".join(f"{path}\0{found[path]}\0" for path in sorted(found))))


def matches(found: Hashes, expected: Hashes, modes: bool = True) -> bool:
    """Whether a folder holds the expected files and otherwise only litter."""
    if found == expected:
        return True
    width = None if modes else 64
    return all(found.get(path, "")[:width] == value[:width] for path, value in expected.items()) and all(
        path in expected or is_litter(path) for path in found
    )


def without_litter(found: Hashes) -> dict[str, str]:
    return {path: value for path, value in found.items() if not is_litter(path)}
