"""Telling whose an entry in a client's config file is. docs/architecture.md has these rules as a table."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from plugin_loom.base.errors import expecting
from plugin_loom.base.filenames import AGENT_FILE, LOCK
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import real
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import text_of
from plugin_loom.clients.entries import INHERITED
from plugin_loom.clients.known import client_file_at
from plugin_loom.lock.stored import read_lock
from plugin_loom.output.client_file_text import ClientFileText, HeldEntry
from plugin_loom.output.ownership import OwnershipRecords
from plugin_loom.project import repository
from plugin_loom.project.workspace import Workspace

Owner = Literal["ours", "edited", "theirs"]
"""An `edited` entry is ours, but holds something that we did not write."""
Recorded = Mapping[str, Mapping[str, str]]
"""The hash of each entry, by the path of its file."""


class EntryRecords:
    """What the lock, the local state and git's history say about the entries in all of the project's client files."""

    def __init__(self, workspace: Workspace, records: OwnershipRecords, *, in_git: bool) -> None:
        self.root = workspace.root
        self.locks: list[Recorded] = [lock.entries for lock in records.stored.sides]
        self.state = records.state
        self._in_git = in_git
        self._committed: dict[tuple[str, str], set[tuple[str, str]] | None] = {}
        self._last_commits: dict[str, str] = {}

    @cached_property
    def paths(self) -> set[str]:
        return {path for recorded in (*self.locks, self.state.entries) for path in recorded}

    @cached_property
    def vanished(self) -> list[str]:
        """The recorded files that are not there, perhaps because their folder has moved."""
        return sorted(path for path in self.paths if not os.path.lexists(self.root / path))

    def committed(self, commit: str, path: str) -> set[tuple[str, str]] | None:
        """Return the id and the hash of each entry of a file in a commit, or None if the commit lacks the file."""
        if (commit, path) not in self._committed:
            data = repository.committed(self.root, commit, real(self.root, path) or path) if self._in_git else None
            self._committed[commit, path] = None if data is None else _entries_of(path, data)
        return self._committed[commit, path]

    def last_commit_with(self, path: str) -> str:
        if path not in self._last_commits:
            self._last_commits[path] = repository.last_commit_with(self.root, path) if self._in_git else "HEAD"
        return self._last_commits[path]

    def has_new_agent_file(self, path: str, *, since: str) -> bool:
        """Return True if the folder that a client's file is for has an agent file which a commit lacks."""
        file = client_file_at(path)
        agent_file = path.removesuffix(file.path if file else "") + AGENT_FILE
        if not self._in_git or agent_file == AGENT_FILE or not os.path.lexists(self.root / agent_file):
            return False
        return repository.committed(self.root, since, agent_file) is None

    @cached_property
    def locked_at_head(self) -> list[Recorded]:
        return self._locked_at("HEAD")

    def earlier_locks(self, digests: Collection[str]) -> list[Recorded]:
        """Return the committed locks, of any branch, that may name one of the hashes."""
        commits = []
        # A partial clone that is offline cannot read its history, and then no more is known to be ours.
        with expecting("git-failed"):
            commits = repository.commits_locking(self.root, digests) if digests and self._in_git else []
        return [recorded for commit in commits for recorded in self._locked_at(commit)]

    def _locked_at(self, commit: str) -> list[Recorded]:
        # A lock that was committed damaged names no entry.
        with expecting("lock-invalid", "lock-version", "not-utf8"):
            return [lock.entries for lock in read_lock(repository.committed(self.root, commit, LOCK)).sides]
        return []


def _entries_of(path: str, data: bytes) -> set[tuple[str, str]]:
    with suppress(BadSyntax):
        return {(held.entry.id, held.digest) for held in ClientFileText(path, text_of(data)).entries}
    return set()


class EntryOwnership:
    """Judges the entries of one file. `paths` all lead to that file, and `wanted` are the ids that it is to hold."""

    def __init__(self, records: EntryRecords, paths: Sequence[str], wanted: Collection[str]) -> None:
        self._records = records
        self._paths = paths
        self._wanted = wanted
        files = [client_file_at(path) for path in paths]
        self._relatives = [path for path in records.paths if client_file_at(path) in files]
        """The same client's file in every scope."""
        self._locked = {entry for entry, _ in _pairs(records.locks, paths)}
        self._remembered = set(_pairs([records.state.entries], paths))
        self._locked_anywhere = set(_pairs(records.locks, self._relatives))
        self._known = self._locked_anywhere | set(_pairs([records.state.entries], self._relatives))
        self._known_ids = {entry for entry, _ in self._known}
        layout = records.state.found.get(paths[0])
        self._adopted = layout.adopted if layout else ()

    @property
    def has_records(self) -> bool:
        return bool(self._locked or self._remembered)

    def owners(self, entries: Sequence[HeldEntry], *, in_conflict: bool) -> list[tuple[HeldEntry, Owner]]:
        """Judge each entry. Git's history is asked only where the lock and the state leave a doubt."""
        judged = [(held, self._by_records(held)) for held in entries]
        doubtful = [held for held, owner in judged if self._is_in_doubt(held, owner, in_conflict=in_conflict)]
        once_locked = set(_pairs(self._records.earlier_locks({held.digest for held in doubtful}), self._paths))
        ours = [held for held in doubtful if (held.entry.id, held.digest) in once_locked]
        return [(held, "ours" if held in ours else owner) for held, owner in judged]

    def _is_in_doubt(self, held: HeldEntry, owner: Owner, *, in_conflict: bool) -> bool:
        """Return True if an entry may be what we wrote under an earlier lock."""
        if owner == "edited" and (in_conflict or held.entry.id not in self._locked):
            return True
        if owner == "ours" or held.entry.is_plain or not held.entry.container:
            return False
        return self._records.state.is_lost and self._records.committed("HEAD", self._paths[0]) is None

    def _by_records(self, held: HeldEntry) -> Owner:
        entry = held.entry
        if entry.in_text:
            return "ours" if entry.name == INHERITED or (entry.id, held.digest) in self._known else "edited"
        if entry.id not in self._known_ids and not entry.is_our_hook:
            return "theirs"
        pair = entry.id, held.digest
        if entry.id in self._adopted and entry.is_plain:
            return "theirs"
        if entry.id in self._locked or entry.is_our_hook:
            return "ours" if pair in self._known else "edited"
        if entry.id in self._adopted:
            return "theirs"
        if entry.id in self._wanted and pair in self._locked_anywhere and not entry.is_plain:
            return "ours"
        if pair in self._remembered:
            return "theirs" if self._is_committed_by_hand(pair) else "ours"
        return self._if_moved_here(pair)

    def _is_committed_by_hand(self, pair: tuple[str, str]) -> bool:
        """Return True if `HEAD` has an entry that the lock of `HEAD` does not name.

        The local state outlives a switch of branches, so it may remember an entry that someone wrote by hand here.
        """
        if pair not in (self._records.committed("HEAD", self._paths[0]) or ()):
            return False
        return pair not in set(_pairs(self._records.locked_at_head, self._paths))

    def _if_moved_here(self, pair: tuple[str, str]) -> Owner:
        """Judge an entry that may have moved here with its folder, from a recorded file that has vanished.

        If this file had the entry while the other file still existed, a person wrote it, and it only looks like ours.
        """
        records = self._records
        for old in filter(self._relatives.__contains__, records.vanished):
            recorded = set(_pairs([*records.locks, records.state.entries], [old]))
            if pair[0] not in dict(recorded):
                continue
            commit = records.last_commit_with(old)
            if pair in recorded and pair not in (records.committed(commit, self._paths[0]) or ()):
                return "ours"
            if records.has_new_agent_file(self._paths[0], since=commit):
                return "edited"
        return "theirs"


def _pairs(records: Sequence[Recorded], paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    for recorded in records:
        for path in paths:
            yield from recorded.get(path, {}).items()
