"""Remembering which texts fit their schema. Loading the validator takes longer than all the rest of reading them.

A mark is an empty file in the cache. Its name depends on when this machine made the cache, which no commit or archive
can set, so a mark that arrives from elsewhere vouches for nothing.
"""

from contextlib import suppress
from pathlib import Path

from plugin_loom.base.trees import sha256
from plugin_loom.base.version import fingerprint


class Validated:
    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._new: set[tuple[str, bytes]] = set()

    def has(self, schema: str, data: bytes) -> bool:
        mark = self._mark(schema, data)
        return mark is not None and mark.exists()

    def add(self, schema: str, data: bytes) -> None:
        self._new.add((schema, data))

    def save(self) -> None:
        for schema, data in self._new:
            mark = self._mark(schema, data)
            # A mark only saves time, so a cache that is read-only, or has it already, is no failure.
            with suppress(OSError):
                if mark:
                    mark.touch(exist_ok=False)

    def _mark(self, schema: str, data: bytes) -> Path | None:
        """None while there is no cache."""
        if self._cache is None or not (self._cache / ".gitignore").is_file():
            return None
        made = (self._cache / ".gitignore").lstat()
        context = f"{made.st_ino} {made.st_ctime_ns} {fingerprint()} {schema}\n"
        return self._cache / f"valid-{sha256(context.encode() + data)[:32]}"
