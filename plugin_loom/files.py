"""Files as values, their hashes, and the rules for paths and line ends."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from plugin_loom.errors import Place, failure

CONFIG = "plugin-loom.yaml"
LOCK = "plugin-loom.lock"
EXPORT_RECORD = "plugin-loom.export.json"
AGENT_FILE = "AGENTS.md"
SKILL_FILE = "SKILL.md"
HOME = ".plugin-loom"
LOCAL_SKILLS = f"{HOME}/local-skills"
OVERRIDES = f"{HOME}/overrides"
PACKAGE = f"{HOME}/effective"
RESCUED = f"{HOME}/rescued"
CONFLICTS = f"{HOME}/conflicts"
STAGING = f"{HOME}/staging"
CACHE = f"{HOME}/cache"
STATE = f"{HOME}/state.json"
STAMP = f"{HOME}/stamp.json"
UNTRACKED = (CACHE, CONFLICTS, PACKAGE, RESCUED, STAGING, STAMP, STATE)

MIB = 1024 * 1024

_LITTER = re.compile(
    r"(^|/)(\.DS_Store|Thumbs\.db|desktop\.ini|__pycache__|\._[^/]*|\.#[^/]*|#[^/]*#)(/|\Z)|(~|\.sw[nop]|\.bak)\Z"
)
# Also the spellings that NTFS and HFS+ take for `.git`.
_DOT_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_IGNORED_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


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


def matches(found: Hashes, expected: Hashes, modes: bool = True) -> bool:
    """Whether a folder holds the expected files and otherwise only litter."""
    if found == expected:
        return True
    width = None if modes else 64
    return all(found.get(path, "")[:width] == value[:width] for path, value in expected.items()) and all(
        path in expected or is_litter(path) for path in found
    )


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def without_litter(found: Hashes) -> dict[str, str]:
    return {path: value for path, value in found.items() if not is_litter(path)}


def is_safe(path: str) -> bool:
    """Whether a relative path stays below its folder, and out of `.git`, on every operating system."""
    return not re.search("[\\\\\0\ud800-\udfff]|(^|/)[A-Za-z]:", path) and all(
        part.rstrip(". ") and not _DOT_GIT.fullmatch(_IGNORED_BY_HFS.sub("", part)) for part in path.split("/")
    )


def join(*parts: str) -> str:
    """Join POSIX paths, where both `.` and the empty path mean the top."""
    return "/".join(part for part in parts if part not in ("", "."))


def lineage(path: str) -> list[str]:
    """`a/b` gives `.`, `a`, `a/b`."""
    parts = [] if path in ("", ".") else path.split("/")
    return [".", *("/".join(parts[: end + 1]) for end in range(len(parts)))]


def parent(path: str) -> str:
    return path.rpartition("/")[0] or "."


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def is_within(path: str, folder: str) -> bool:
    return folder in ("", ".") or path == folder or path.startswith(f"{folder}/")


def is_within_any(path: str, folders: Collection[str]) -> bool:
    return any(folder in folders for folder in lineage(path))


def real(root: Path, path: str) -> str | None:
    """Where a path from the root leads once links are followed, or None if that is outside the root."""
    try:
        return Path(os.path.realpath(os.path.join(root, path))).relative_to(root).as_posix()
    except ValueError:
        return None


def is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in data


def to_lf(data: bytes) -> bytes:
    return re.sub(rb"(?<!\r)\r+\n", b"\n", data) if b"\r\n" in data else data


def newline_of(text: str) -> str:
    """The line end that most of a text uses."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def lines_of(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only a line feed ends one, as in git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def decode(data: bytes, file: str | None = None) -> str:
    """UTF-8 text, with its BOM if it has one. Without `file`, the message is for `errors.about` to complete."""
    try:
        return data.decode()
    except UnicodeDecodeError as bad:
        line = data.count(b"\n", 0, bad.start) + 1
        message = f"`{file}` is not UTF-8 text" if file else f"is not UTF-8 text (line {line})"
        raise failure("not-utf8", message, Place(file, line), "save it as UTF-8") from None
