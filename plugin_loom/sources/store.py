"""One repository's objects in the cache.

A store holds packs and nothing else: no remote, so reading never goes to the network, and no refs, as a pack arrives
whole or not at all. Readers therefore need no lock.
"""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from plugin_loom.base.disk import discard
from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.git import Git, Running, make_repository
from plugin_loom.base.locking import locked
from plugin_loom.base.trees import MIB, GitObject, sha256
from plugin_loom.content.names import slug
from plugin_loom.sources.strays import strays, tidy
from plugin_loom.sources.transport import INCOMING, REFUSED, Transport

_FILTER = "--filter=blob:none"
_HISTORY = ("+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
# A depth makes a server of static files refuse. Given only the filter, git would call itself there without end.
_WHOLE_HISTORY = ((_HISTORY, "--depth=2147483647", _FILTER), (_HISTORY,))
_MAX_LISTING = 128 * MIB
_MAX_KEPT = 16 * MIB
_MOST_READERS = 24
"""Each reader takes four file descriptors, of the 256 that macOS gives a process."""
_MOST_ASKED = 96
"""This many ids fit in a pipe of 4 kB, so asking never waits for a git that waits for us to read."""

_T = TypeVar("_T")


class Allowance:
    """What the stores of one command share: memory for files, and a number of gits that stay open to read them."""

    def __init__(self) -> None:
        self._memory = _MAX_KEPT
        self._reading: list[Store] = []
        self._guard = threading.Lock()

    def take_memory(self, size: int) -> bool:
        """Return True if a file may stay in memory, which spares a round trip to git each time that it is read."""
        with self._guard:
            fits = size <= self._memory
            if fits:
                self._memory -= size
            return fits

    def note_reader(self, store: "Store") -> None:
        """Count a store's new reader, and end the oldest ones if there are too many."""
        with self._guard:
            self._reading.append(store)
            for old in self._reading[:-_MOST_READERS]:
                if old.close_if_idle():
                    self._reading.remove(old)


class Store:
    def __init__(self, git: Git, folder: Path, url: str, label: str, *, offline: bool, allowance: Allowance) -> None:
        tidy(folder)
        self.transport = Transport(git, url, label, folder, offline=offline)
        self._git = git
        self.folder = folder
        self._label = label
        self._offline = offline
        self._guard = threading.RLock()
        self._closing = ExitStack()
        self._reader: Running | None = None
        self._allowance = allowance
        self._kept: dict[str, bytes] = {}
        self._promised: dict[str, set[str]] = {}
        """The blobs that callers count on, by commit: what a rebuild must bring back."""

    def borrow(self, other: Path) -> None:
        """Copy the packs that another store of the repository has and this one lacks. The other is only read."""
        packs = self.folder / "objects/pack"
        indexes = [index for index in other.glob("objects/pack/pack-*.idx") if not (packs / index.name).exists()]
        if not indexes:
            return
        unusable = set(strays(other))
        with self._writing():
            draft = self.folder / f"{INCOMING}borrowed"
            for index in indexes:
                # Git takes a pack to be there once its index is.
                pair = (index.with_suffix(".pack"), index)
                if pair[0].is_file() and unusable.isdisjoint({*pair, *index.parents}):
                    for file in pair:
                        shutil.copyfile(file, draft)
                        draft.replace(packs / file.name)

    def tree(self, commit: str, tip: str | None = None) -> dict[str, GitObject]:
        """Return every path in a commit, and fetch it if need be. `tip` is the object that the remote advertises."""
        with self._guard:
            entries = self._list(commit)
            if entries is not None:
                return entries
            with self._writing() as waited:
                if waited:
                    entries = self._list(commit)
                if entries is None:
                    self._fetch_commit(commit, tip)
                    entries = self._list(commit)
                if entries is None and self._sizes([commit], "commit"):
                    self._empty()
                    self._fetch_commit(commit, tip)
                    entries = self._list(commit)
            if entries is None:
                hint = "if upstream rewrote its history, pin it anew with `plugin-loom update`"
                raise failure("unknown-ref", f"source `{self._label}` has no commit {commit[:12]}", hint=hint)
            return entries

    def expand(self, short: str) -> str | None:
        """Return the commit that an abbreviation stands for.

        No server looks one up, so this takes the whole history.
        """
        with self._guard, self._writing():
            self._first_accepted(*_WHOLE_HISTORY)
            done = self._git.run(self.folder, ["rev-parse", "--verify", "--quiet", f"{short}^{{commit}}"])
            return done.stdout.decode().strip() or None

    def history(self, commit: str, paths: Collection[str] = ()) -> list[str]:
        """Return a commit and its ancestors, newest first, or only those that changed one of the pathspecs."""
        arguments = ["rev-list", commit, "--", *paths]
        with self._guard:
            done = self._git.run(self.folder, arguments)
            if done.status:
                with self._writing():
                    self._first_accepted(([commit], *_WHOLE_HISTORY[0][1:]), *_WHOLE_HISTORY)
                done = self._git.run(self.folder, arguments)
        if done.status:
            raise failure("fetch-failed", f"source `{self._label}` does not give the history of {commit[:12]}")
        return done.stdout.decode().split()

    def ensure(self, commit: str, blobs: Collection[str]) -> dict[str, int]:
        """Fetch the blobs that are missing in one batch, and give the size of each."""

        def complete() -> dict[str, int] | None:
            found = self._sizes(blobs)
            return found if len(found) == len(blobs) else None

        with self._guard:
            self._promised.setdefault(commit, set()).update(blobs)
            sizes = self._sizes(blobs)
            if len(sizes) < len(blobs):
                with self._writing() as waited:
                    if waited:
                        sizes = self._sizes(blobs)
                    self._fetch_blobs(commit, blobs, sizes)
                    sizes = complete() or self._mended(complete) or {}
                if not sizes:
                    raise failure("fetch-failed", f"source `{self._label}` lacks some files of commit {commit[:12]}")
            self._keep(sizes)
            return sizes

    def read(self, blob: str) -> bytes:
        if blob in self._kept:
            return self._kept[blob]
        with self._guard:
            data = self._read([blob]).get(blob)
            if data is None:
                with self._writing():
                    data = self._mended(lambda: self._read([blob]).get(blob))
            if data is None:
                hint = "delete the cache and try again"
                raise failure("cache-damaged", f"the cache of `{self._label}` cannot be read", hint=hint)
            return data

    def close(self) -> None:
        self._closing.close()
        self._reader = None

    def close_if_idle(self) -> bool:
        """End the reader, unless another thread is using this store. The next read starts a new one."""
        if not self._guard.acquire(blocking=False):
            return False
        try:
            self.close()
        finally:
            self._guard.release()
        return True

    def _list(self, commit: str) -> dict[str, GitObject] | None:
        if not any((self.folder / "objects").glob("*/*")):
            return None
        with self._git.stream(self.folder, ["ls-tree", "-r", "-t", "-z", f"{commit}^{{commit}}"]) as running:
            listing = running.stdout.read(_MAX_LISTING + 1)
            if len(listing) > _MAX_LISTING:
                raise failure("limit", f"source `{self._label}` has a file listing of over {_MAX_LISTING // MIB} MiB")
            if running.process.wait():
                self._git.raise_if_stopped()
                return None
        rows = (row.partition("\t") for row in listing.decode(errors="surrogateescape").split("\0")[:-1])
        return {path: GitObject(about[:6], about[-40:]) for about, _, path in rows}

    def _sizes(self, objects: Collection[str], kind: str = "blob") -> dict[str, int]:
        if not objects:
            return {}
        done = self._git.run(self.folder, ["cat-file", "--batch-check", "--buffer"], "\n".join(objects).encode())
        return {name: int(size) for name, size in re.findall(rf"^(\w{{40}}) {kind} (\d+)$", done.stdout.decode(), re.M)}

    def _keep(self, sizes: Mapping[str, int]) -> None:
        """Read the smallest blobs ahead, as far as there is room. A damaged one is left for `read` to mend."""
        smallest_first = sorted(sizes.keys() - self._kept, key=sizes.__getitem__)
        blobs = [blob for blob in smallest_first if self._allowance.take_memory(sizes[blob])]
        for start in range(0, len(blobs), _MOST_ASKED):
            self._kept |= self._read(blobs[start : start + _MOST_ASKED])
        # On Windows, no other command could delete or mend a pack that the reader holds open.
        self.close()

    def _read(self, blobs: Sequence[str]) -> dict[str, bytes]:
        """Read blobs in one round trip, up to the first that is missing or damaged."""
        if self._reader is None:
            self._allowance.note_reader(self)
            self._reader = self._closing.enter_context(self._git.stream(self.folder, ["cat-file", "--batch"]))
        found = {}
        with suppress(OSError, ValueError):
            self._reader.stdin.write("".join(f"{blob}\n" for blob in blobs).encode())
            self._reader.stdin.flush()
            for blob in blobs:
                found[blob] = _next_blob(self._reader.stdout, blob)
        if len(found) < len(blobs):
            self._git.raise_if_stopped()
            self.close()
        return found

    def _fetch_commit(self, commit: str, tip: str | None) -> None:
        wanted = [tip or commit]
        self._first_accepted((wanted, "--depth=1", _FILTER), (wanted, "--depth=1"), *_WHOLE_HISTORY)

    def _fetch_blobs(self, commit: str, blobs: Collection[str], have: Collection[str]) -> None:
        missing = sorted(blob for blob in blobs if blob not in have)
        if not missing:
            return
        whole = (([commit], "--depth=1"), (_HISTORY,))
        # Loose objects come only from a server of static files, which must not be given the filter alone.
        if any(self.folder.glob("objects/??")):
            self._first_accepted(*whole)
        else:
            self._first_accepted((missing, _FILTER), *whole)

    def _first_accepted(self, *requests: tuple[Collection[str], *tuple[str, ...]]) -> None:
        """Try each request in turn, until the server accepts one.

        The smallest comes first. Old and plain servers refuse filters, depth, or objects that are not a tip.
        """
        for number, (wanted, *options) in enumerate(requests, 1):
            try:
                return self.transport.fetch(list(wanted), *options)
            except PluginLoomError as failed:
                if failed.code != REFUSED or number == len(requests):
                    raise
        return None

    def _mended(self, attempt: Callable[[], _T | None]) -> _T | None:
        """Fetch the promised objects again, and return the first result of `attempt` that is not None.

        The store is emptied only if fetching alone does not help, as other processes read it too.
        """
        for prepare in (self.close, self._empty):
            prepare()
            for commit, blobs in self._promised.items():
                self._fetch_blobs(commit, blobs, self._sizes(blobs))
                if not self._sizes([commit], "commit"):
                    self._fetch_commit(commit, None)
            result = attempt()
            if result is not None:
                return result
        return None

    def _empty(self) -> None:
        if self._offline:
            raise failure(
                "offline", f"source `{self._label}` is damaged in the cache", hint="run it once without `--offline`"
            )
        self.close()
        discard(self.folder / "objects")
        make_repository(self.folder)

    @contextmanager
    def _writing(self) -> Iterator[bool]:
        """Lock the store, so that one process fetches at a time.

        Yield whether another process did, and so may have brought what we want.
        """
        waited = False

        def wait() -> None:
            nonlocal waited
            waited = True
            self._git.raise_if_stopped()
            self._git.observer.waiting(f"another process to fetch `{self._label}`")

        make_repository(self.folder)
        with locked(self.folder, self._git.observer, wait):
            for leftover in self.folder.glob(f"{INCOMING}*"):
                # The git of a killed command may still be writing there.
                with suppress(OSError):
                    discard(leftover)
            yield waited


def _next_blob(answer: IO[bytes], blob: str) -> bytes:
    """Read a blob from the output of `cat-file --batch`. Raise `ValueError` unless it has the hash that it should."""
    header = re.fullmatch(rb"\w{40} (blob (\d+))\n", answer.readline())
    if not header:
        raise ValueError(f"git does not have {blob}")
    data = answer.read(int(header[2]))
    answer.read(1)
    hasher = hashlib.sha1(header[1] + b"\0", usedforsecurity=False)
    hasher.update(data)
    if hasher.hexdigest() != blob:
        raise ValueError(f"{blob} is damaged")
    return data


def store_name(url: str) -> str:
    return f"{slug(url[-40:])}-{sha256(os.fsencode(url))[:16]}"
