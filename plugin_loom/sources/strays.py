"""Finding and removing what is damaged or foreign in a store, before git reads it."""

import hashlib
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from plugin_loom.base.disk import discard
from plugin_loom.base.git import make_repository
from plugin_loom.base.paths import is_litter
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import MIB
from plugin_loom.sources.transport import INCOMING

_OUR_FOLDERS = regex(r"\.|refs|objects(/pack|/[0-9a-f]{2})?")
_OUR_FILES = regex(r"HEAD|config|objects/(pack/pack-\w+\.(pack|idx)|[0-9a-f]{2}/\w{38})")
_MAX_CHECKED = 32 * MIB
"""The largest pack that is checked when a store is opened. Damage to a larger one shows when an object is read."""


def tidy(store: Path) -> None:
    """Make a store safe for git to read."""
    for path in strays(store):
        discard(path)
    make_repository(store)


def strays(store: Path) -> Iterator[Path]:
    """Return what is damaged, or is not ours.

    A cache can arrive with a clone, holding links and files that steer git.
    """
    pending = [store]
    while pending:
        path = pending.pop()
        name = path.relative_to(store).as_posix()
        with suppress(FileNotFoundError):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode) and _OUR_FOLDERS.fullmatch(name):
                pending += path.iterdir()
            elif not (stat.S_ISREG(status.st_mode) and _OUR_FILES.fullmatch(name)):
                if not name.startswith(INCOMING) and not is_litter(name):
                    yield path
            elif path.suffix and status.st_size <= _MAX_CHECKED and not _is_whole(path.read_bytes()):
                yield from (path.with_suffix(".idx"), path.with_suffix(".pack"))


def _is_whole(data: bytes) -> bool:
    """Return True if a pack or its index is undamaged. Each ends with the hash of the rest."""
    return hashlib.sha1(memoryview(data)[:-20], usedforsecurity=False).digest() == data[-20:]
