"""One repository's objects in the cache.

A store holds packs and nothing else: no remote, so reading never goes to the network, and no refs, as a pack arrives
whole or not at all. Readers therefore need no lock. Messages here are completed by `errors.about`.
"""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from plugin_loom.errors import PluginLoomError, failure
from plugin_loom.files import MIB
from plugin_loom.git import Git, Running, make_repository
from plugin_loom.locking import locked
from plugin_loom.sources.transport import INCOMING, REFUSED, Transport

_FILTER = "--filter=blob:none"
_HISTORY = ("+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
_MAX_LISTING = 128 * MIB


class Entry(NamedTuple):
    mode: str
    id: str


class Store:
    def __init__(self, git: Git, folder: Path, url: str, label: str, offline: bool) -> None:
        make_repository(folder)
        self.transport = Transport(git, url, label, folder, offline)
        self._git, self._folder, self._label, self._offline = git, folder, label, offline
        self._guard = threading.RLock()
        self._closing = ExitStack()
        self._reader: Running | None = None
        self._promised: dict[str, set[str]] = {}
        """The blobs that callers count on, by commit: what a rebuild must bring back."""

    def tree(self, commit: str, tip: str | None = None) -> dict[str, Entry]:
        """Every path in a commit. `tip` is the object that the remote advertises for it, if any."""
        with self._guard:
            if (entries := self._list(commit)) is not None:
                return entries
            with self._writing() as waited:
                if waited and (entries := self._list(commit)) is not None:
                    return entries
                for _ in range(2):
                    self._fetch_commit(commit, tip)
                    if (entries := self._list(commit)) is not None:
                        return entries
                    if not self._sizes([commit]):
                        break
                    self._rebuild()
            hint = "if upstream rewrote its history, pin it anew with `plugin-loom update`"
            raise failure("unknown-ref", f"has no commit {commit[:12]}", hint=hint)

    def expand(self, short: str) -> str | None:
        """The commit that an abbreviation stands for. No server looks one up, so this takes the whole history."""

        def look() -> str | None:
            done = self._git.run(self._folder, ["rev-parse", "--verify", "--quiet", f"{short}^{{commit}}"])
            return done.stdout.decode().strip() or None

        with self._guard, self._writing():
            if not self._offline or not look():
                self._first_accepted((_HISTORY, _FILTER), (_HISTORY,))
            return look()

    def ensure(self, commit: str, blobs: Collection[str]) -> dict[str, int]:
        """Fetch the blobs that are missing in one batch, and give the size of each."""
        with self._guard:
            self._promised.setdefault(commit, set()).update(blobs)
            sizes = self._sizes(blobs)
            if len(sizes) < len(blobs):
                with self._writing() as waited:
                    sizes = self._fetch_blobs(commit, blobs, self._sizes(blobs) if waited else sizes)
                    if len(sizes) < len(blobs):
                        self._rebuild()
                        sizes = self._sizes(blobs)
            if len(sizes) < len(blobs):
                raise failure("fetch-failed", f"lacks some files of commit {commit[:12]}")
            return sizes

    def read(self, blob: str) -> bytes:
        with self._guard:
            if (data := self._read(blob)) is None:
                with self._writing():
                    self._rebuild()
                if (data := self._read(blob)) is None:
                    hint = "delete the cache and try again"
                    raise failure("cache-damaged", f"the cache of `{self._label}` cannot be read", hint=hint)
            return data

    def close(self) -> None:
        self._closing.close()
        self._reader = None

    def _list(self, commit: str) -> dict[str, Entry] | None:
        if not any((self._folder / "objects").glob("*/*")):
            return None
        with self._git.start(self._folder, ["ls-tree", "-r", "-t", "-z", f"{commit}^{{commit}}"]) as running:
            listing = running.stdout.read(_MAX_LISTING + 1)
            if len(listing) > _MAX_LISTING:
                raise failure("limit", f"has a file listing of over {_MAX_LISTING // MIB} MiB")
            if running.process.wait():
                return None
        rows = (row.partition("\t") for row in listing.decode(errors="surrogateescape").split("\0")[:-1])
        return {path: Entry(about[:6], about[-40:]) for about, _, path in rows}

    def _sizes(self, objects: Collection[str]) -> dict[str, int]:
        if not objects:
            return {}
        done = self._git.run(self._folder, ["cat-file", "--batch-check", "--buffer"], "\n".join(objects).encode())
        return {name: int(size) for name, size in re.findall(r"^(\w{40}) \w+ (\d+)$", done.stdout.decode(), re.M)}

    def _read(self, blob: str) -> bytes | None:
        if self._reader is None:
            self._reader = self._closing.enter_context(self._git.start(self._folder, ["cat-file", "--batch"]))
        with suppress(OSError, ValueError):
            self._reader.stdin.write(f"{blob}\n".encode())
            self._reader.stdin.flush()
            _, _, size = self._reader.stdout.readline().split()
            data = self._reader.stdout.read(int(size))
            self._reader.stdout.read(1)
            hasher = hashlib.sha1(b"blob %b\0" % size, usedforsecurity=False)
            hasher.update(data)
            if hasher.hexdigest() == blob:
                return data
        self._git.raise_if_stopped()
        return None

    def _fetch_commit(self, commit: str, tip: str | None) -> None:
        wanted = [tip or commit]
        self._first_accepted((wanted, "--depth=1", _FILTER), (wanted, "--depth=1"), (_HISTORY, _FILTER), (_HISTORY,))

    def _fetch_blobs(self, commit: str, blobs: Collection[str], have: dict[str, int]) -> dict[str, int]:
        if missing := sorted(blob for blob in blobs if blob not in have):
            self._first_accepted((missing, _FILTER), ([commit], "--depth=1"), (_HISTORY,))
        return self._sizes(blobs)

    def _first_accepted(self, *requests: tuple[Collection[str], *tuple[str, ...]]) -> None:
        """Ask for little first. Old and plain servers refuse filters, depth, or objects that are not a tip."""
        for number, (wanted, *options) in enumerate(requests, 1):
            try:
                return self.transport.fetch(list(wanted), *options)
            except PluginLoomError as failed:
                if failed.code != REFUSED or number == len(requests):
                    raise
        return None

    def _rebuild(self) -> None:
        if self._offline:
            raise failure("offline", "is damaged in the cache", hint="run it once without `--offline`")
        self.close()
        shutil.rmtree(self._folder / "objects")
        make_repository(self._folder)
        for commit, blobs in self._promised.items():
            self._fetch_commit(commit, None)
            self._fetch_blobs(commit, blobs, self._sizes(blobs))

    @contextmanager
    def _writing(self) -> Iterator[bool]:
        """One process fetches at a time. Yields whether another one did, and so may have brought what we want."""
        waited = False

        def wait() -> None:
            nonlocal waited
            waited = True
            self._git.raise_if_stopped()
            self._git.observer.waiting(f"another process to fetch `{self._label}`")

        with locked(self._folder, wait):
            for name in os.listdir(self._folder):
                if name.startswith(INCOMING):
                    shutil.rmtree(self._folder / name, ignore_errors=True)
            yield waited
