"""Relative POSIX paths: joining them, comparing them, and telling which are safe."""

import itertools
import os
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from posixpath import dirname

from plugin_loom.base.mounts import MountedRoot
from plugin_loom.base.regex import regex

_BACKUP = regex(r"(^|/)#[^/]*#(/|\Z)|(~|\.sw[nop]|\.bak)\Z")
_LITTER = regex(rf"(^|/)(\.DS_Store|Thumbs\.db|desktop\.ini|__pycache__|\._[^/]*|\.#[^/]*)(/|\Z)|{_BACKUP.pattern}")
# Also the spellings that NTFS and HFS+ take for `.git`.
_DOT_GIT = regex(r"(^|/)(\.git|git~1)[. ]*(:|/|\Z)", re.IGNORECASE)
_UNPORTABLE = regex("[\\\\\0\ud800-\udfff]|(^|/)[A-Za-z]:")
_IGNORED_BY_HFS = regex("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def is_backup(path: str) -> bool:
    """Return True for an editor's backup, which is litter that may hold someone's work."""
    return bool(_BACKUP.search(path))


def is_safe(path: str) -> bool:
    """Return whether a relative path stays below its folder, and out of `.git`, on every operating system."""
    if _UNPORTABLE.search(path):
        return False
    if not all(part.rstrip(". ") for part in path.split("/")):
        return False
    return not _DOT_GIT.search(_IGNORED_BY_HFS.sub("", path))


def composed(path: str) -> str:
    """Compose the letters of a name that macOS has decomposed, as git does."""
    return unicodedata.normalize("NFC", path)


def join(*parts: str) -> str:
    """Join POSIX paths, where both `.` and the empty path mean the top."""
    return "/".join([part for part in parts if part not in ("", ".")])


def lineage(path: str) -> list[str]:
    """Return the path and the folders above it, from the top. `a/b` gives `.`, `a`, `a/b`."""
    parts = [] if path in ("", ".") else path.split("/")
    return [".", *itertools.accumulate(parts, "{}/{}".format)]


def folders_of(files: Iterable[str]) -> set[str]:
    """Return every folder that holds one of the files, at any depth."""
    parents = {file.rpartition("/")[0] for file in files}
    return {folder for path in parents for folder in lineage(path)}


def parent(path: str) -> str:
    return dirname(path) or "."


def relative(path: str, folder: str) -> str:
    """Return the way from a folder to a path. Both are given from the same top, so the working folder has no say."""
    return posixpath.relpath(f"/{path}", f"/{folder}")


def is_within(path: str, folder: str) -> bool:
    return folder in ("", ".") or path == folder or path.startswith(f"{folder}/")


def are_nested(one: str, other: str) -> bool:
    """Return True if two paths are the same, or if either lies within the other."""
    return is_within(one, other) or is_within(other, one)


def is_within_any(path: str, folders: Collection[str]) -> bool:
    return any(folder in folders for folder in lineage(path))


def real(root: Path, path: str) -> str | None:
    """Follow the links in a path from the root. Return None if the path leads outside the root."""
    if isinstance(root, MountedRoot):
        return root.path_to(Path(os.path.realpath(root / path)))
    try:
        return Path(os.path.realpath(os.path.join(root, path))).relative_to(root).as_posix()
    except ValueError:
        return None


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """Yield names to try until one is free: `a.md`, `a-2.md`, `a-3.md` and so on."""
    yield stem + suffix
    for number in itertools.count(2):
        yield f"{stem}-{number}{suffix}"


def ends_with(path: str, tail: str) -> bool:
    """Return whether the last steps of a path are those of `tail`."""
    return f"/{path}".endswith(f"/{tail}")


def without_tail(path: str, tail: str) -> str:
    """Return the folder from which `tail` leads to the path: `api/.claude/skills` without `.claude/skills` is `api`."""
    return path.removesuffix(tail).rstrip("/") or "."


def clean_path(text: str) -> str | None:
    """Return a relative path as people type it (`./a/`, `a\\b`), or None if it leaves its folder."""
    path = posixpath.normpath(text.replace("\\", "/"))
    if path == "." or is_safe(path):
        return path
    return None
