"""Files as values, and their hashes."""

import hashlib
import os
from collections.abc import Callable, Container, Iterable
from dataclasses import field
from typing import NamedTuple

from plugin_loom.base.paths import is_litter
from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen

MIB = 1024 * 1024
WHOLE = ""
"""The only path in the tree of a single file, as opposed to a folder."""

_EXECUTABLE = "+x"
_HASH = regex(r"[0-9a-f]{64}(\+x)?")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_hash(digest: str, *, executable: bool) -> str:
    return digest + _EXECUTABLE if executable else digest


def without_mode(found: str) -> str:
    return found.removesuffix(_EXECUTABLE)


def is_file_hash(found: str) -> bool:
    """Return True for the hash of a plain file. A link or a special file has a description in place of a hash."""
    return bool(_HASH.fullmatch(found))


class GitObject(NamedTuple):
    mode: str
    id: str


@frozen
class File:
    """A file known by its SHA-256. The bytes are read on demand, so a project's files are never all in memory."""

    digest: str
    executable: bool
    read: Callable[[], bytes] = field(compare=False, repr=False)
    is_readable: bool = field(default=True, compare=False)
    """This is False for a file of which only a lock has the hash."""

    @staticmethod
    def of(data: bytes, executable: bool = False) -> "File":
        return File(sha256(data), executable, lambda: data)

    @staticmethod
    def lazy(read: Callable[[], bytes], executable: bool = False) -> "File":
        return File(sha256(read()), executable, read)

    @staticmethod
    def known_as(found: str, read: Callable[[], bytes]) -> "File":
        """Make a file from a value of `Hashes`, without reading it."""
        return File(without_mode(found), found.endswith(_EXECUTABLE), read)


class Hashes(dict[str, str]):
    """What can be kept of a tree without its bytes: SHA-256 by path, with `+x` after those of executables."""

    def digest(self) -> str:
        rows = (f"{path}\0{self[path]}\0" for path in sorted(self))
        return sha256(os.fsencode("".join(rows)))

    def without_litter(self) -> "Hashes":
        return Hashes({path: found for path, found in self.items() if not is_litter(path)})

    def without_modes(self) -> "Hashes":
        return Hashes({path: without_mode(found) for path, found in self.items()})

    def matches(self, expected: "Hashes", *, modes: bool) -> bool:
        """Return whether this holds the expected files and otherwise only litter."""
        return self == expected or self.essence(expected, modes=modes) == expected.essence(expected, modes=modes)

    def essence(self, shipped: Container[str], *, modes: bool) -> "Hashes":
        """Return what counts in a comparison: no litter but what is shipped, and modes only where they are kept."""
        kept = Hashes({path: found for path, found in self.items() if path in shipped or not is_litter(path)})
        return kept if modes else kept.without_modes()


class Tree(dict[str, File]):
    """Files that can be read, by POSIX path."""

    @staticmethod
    def single(data: bytes) -> "Tree":
        return Tree({WHOLE: File.of(data)})

    def hashes(self) -> Hashes:
        return Hashes({path: file_hash(file.digest, executable=file.executable) for path, file in self.items()})

    def with_text(self, path: str, text: str) -> "Tree":
        """Return a copy in which one of the files has another text."""
        return Tree({**self, path: File.of(text.encode(), self[path].executable)})

    def only(self, paths: Iterable[str]) -> "Tree":
        return Tree({path: self[path] for path in paths if path in self})


def changed_paths(old: Tree, new: Tree) -> list[str]:
    return sorted(path for path in {*old, *new} if old.get(path) != new.get(path))
