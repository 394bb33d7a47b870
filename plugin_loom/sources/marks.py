"""Where the cache is, and the marks in it that spare this machine work which it has done before.

A mark's name depends on when this machine made the cache, which no commit or archive can set, so a mark that arrives
from elsewhere vouches for nothing. This is on the path of a `check` that has passed before.
"""

import os
from contextlib import suppress
from pathlib import Path

from plugin_loom.base.filenames import CACHE
from plugin_loom.base.paths import real
from plugin_loom.base.trees import sha256
from plugin_loom.base.version import fingerprint

ELSEWHERE = "PLUGIN_LOOM_CACHE_DIR"
STORES = f"{CACHE}/git"


def cache_folder(root: Path) -> Path | None:
    """Return the folder of the cache, or None if a link leads it out of place."""
    elsewhere = os.environ.get(ELSEWHERE)
    if elsewhere:
        return Path(elsewhere).expanduser().absolute() / "git"
    return root / STORES if real(root, STORES) == STORES else None


def mark(cache: Path | None, kind: str, subject: bytes) -> Path | None:
    """Return the path of a mark, or None while there is no cache."""
    if cache is None or not (cache / ".gitignore").is_file():
        return None
    made = (cache / ".gitignore").lstat()
    seal = f"{made.st_ino} {made.st_ctime_ns}\n"
    return cache / f"{kind}-{sha256(seal.encode() + subject)[:32]}"


class Validated:
    """Which texts fit their schema. Loading the validator takes longer than all the rest of reading them."""

    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._new: set[tuple[str, bytes]] = set()

    def has(self, schema: str, data: bytes) -> bool:
        file = self._mark(schema, data)
        return file is not None and file.exists()

    def add(self, schema: str, data: bytes) -> None:
        self._new.add((schema, data))

    def save(self) -> None:
        for schema, data in self._new:
            file = self._mark(schema, data)
            # A mark only saves time, so a cache that is read-only, or has it already, is no failure.
            with suppress(OSError):
                if file:
                    file.touch(exist_ok=False)

    def _mark(self, schema: str, data: bytes) -> Path | None:
        return mark(self._cache, "valid", f"{fingerprint()} {schema}\n".encode() + data)
