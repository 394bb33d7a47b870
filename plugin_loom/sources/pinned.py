"""A source at a commit: the pinned one, or any other that a command has to look at."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from plugin_loom.base.errors import PluginLoomError, Problem, expecting, located, warning
from plugin_loom.base.once import cached_property
from plugin_loom.base.trees import Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.content.snapshot import UNLISTABLE, Snapshot
from plugin_loom.lock.format import Lock
from plugin_loom.lock.stored import StoredLock
from plugin_loom.model import Pin
from plugin_loom.project.policy import POLICY_SOURCE, PolicyRule
from plugin_loom.project.remote import check_repo
from plugin_loom.project.source import Source
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.cache import Cache, is_commit
from plugin_loom.sources.expansion import MemberFinder, expanded, members_in_lock
from plugin_loom.sources.on_disk import declared_servers, project_folder, working_copy
from plugin_loom.sources.refs import HEADS, Revision

GONE = ("offline", "unknown-ref", "unknown-path", "fetch-failed", "fetch-refused", "fetch-credentials", POLICY_SOURCE)
"""The codes of the errors for a commit that cannot be had: upstream rewrote its history, moved, or is out of reach."""


@frozen
class PinnedSource:
    cache: Cache
    source: Source
    pin: Pin
    aliases: Mapping[Key, str]
    on_disk: Callable[[], Snapshot] | None = None
    """A function that reads a folder of the project or a linked working copy, which stands in for a commit."""
    workspace: Workspace | None = None
    """The project that holds the source, if it is a folder."""

    @cached_property
    def snapshot(self) -> Snapshot:
        """The source's files. Asking for this fetches the commit's trees, but none of its files."""
        if self.on_disk:
            with located(self.source.at):
                return self.on_disk()
        if not self.pin.repo:
            return declared_servers(self.source, self.pin)
        with located(self.source.at):
            return self.cache.snapshot(self.source.remote, self.pin)

    def is_available(self) -> bool:
        # A `repo` that comes from a lock has not been checked, as the config's has.
        if check_repo(self.pin.repo):
            return False
        with expecting(*GONE):
            return bool(self.snapshot)
        return False

    def find(self, key: Key) -> str:
        if key not in self._locations:
            self._locations[key] = key.kind.find(self.snapshot, key.name, self.aliases.get(key))
        return self._locations[key]

    def look_for(self, key: Key) -> str | None:
        """Return a component's location, or None if its name means nothing here, or more than one thing."""
        with expecting(key.kind.unknown, key.kind.ambiguous):
            return self.find(key)
        return None

    def upstream(self, key: Key) -> Tree:
        return key.kind.upstream(self.snapshot, self.find(key))

    def prefetch(self, locations: Mapping[Key, str], paths: Iterable[str] = ()) -> None:
        """Fetch the files of several components, and any others, in one request."""
        objects = list(filter(None, map(self.snapshot.file, paths)))
        for key, location in locations.items():
            # A component whose files cannot be listed says so when it is read.
            with expecting(*UNLISTABLE):
                objects += key.kind.objects(self.snapshot, location).values()
        with located(self.source.at):
            self.snapshot.fetch(objects)

    def server_keys_of(self, key: Key) -> Mapping[str, Any]:
        entry = self.source.servers.get(key)
        return entry.values if entry else {}

    @cached_property
    def _locations(self) -> dict[Key, str]:
        return {}


class Pins:
    """Decides the commit that each source is at during one command."""

    def __init__(self, cache: Cache, stored: StoredLock, workspace: Workspace, warnings: list[Problem]) -> None:
        self.cache = cache
        self.stored = stored
        self.moved: dict[str, str] = {}
        """The new commit of each source whose pin the command moves."""
        self.links: dict[str, Path] = {}
        """The working copy that stands in for each of these sources."""
        self._shadowing: set[tuple[str, str | None]] = set()
        """The repo and ref of each tag that this command took although a branch has its name."""
        self._workspace = workspace
        self._project_folder = lru_cache(None)(partial(project_folder, workspace))
        self._working_copy = lru_cache(None)(working_copy)
        self._warnings = warnings
        """These warnings are about the choice of a commit, and so hold only for the command that makes it."""

    def of(self, source: Source) -> PinnedSource:
        return self.at(source, self._commit(source))

    def linked(self, links: Mapping[str, Path]) -> "Pins":
        pins = Pins(self.cache, self.stored, self._workspace, self._warnings)
        pins.links.update(links)
        return pins

    def at(self, source: Source, commit: str) -> PinnedSource:
        """Return a source at a commit, with its groups expanded as they are at that commit."""
        aliases = {key: alias.target for key, alias in source.aliases.items()}
        pin = replace(source.pin(commit), shadows_branch=self._shadows_branch(source))
        on_disk = None
        if source.id in self.links:
            pin = replace(pin, ref="its working copy")
            on_disk = partial(self._working_copy, self.links[source.id], source.id, pin)
        elif source.folder:
            edits = self._workspace.edits.items()
            staged = frozenset((path, file) for path, file in edits if path.startswith(f"{source.folder}/"))
            on_disk = partial(self._project_folder, source.id, pin, staged)
        pinned = PinnedSource(self.cache, source, pin, aliases, on_disk, self._workspace if source.folder else None)
        if not source.groups:
            return pinned
        finder = MemberFinder(source, lambda: pinned.snapshot)
        result = expanded(source, finder.members_of)
        result = replace(result, problems=(*result.problems, *finder.notes))
        if any(problem.code == "offline" for problem in result.problems):
            result = expanded(source, partial(members_in_lock, self.stored.lock, source))
        return self.at(result, commit)

    def revision(self, source: Source) -> Revision:
        """Find out where a source's ref points now. A pin on a branch stays on it when a tag takes the same name."""
        found = self.cache.revision(source.remote, source.ref)
        if not found.shadows_branch or self._shadows_branch(source):
            return found
        pinned = self.stored.commits(source)
        if not pinned:
            self._shadowing.add((source.repo, source.ref))
            return found
        branch = self.cache.revision(source.remote, f"{HEADS}{source.ref}")
        if branch.commit in pinned or self.cache.default_branch(source.remote) == source.ref:
            return branch
        if found.commit not in pinned and pinned[0] in self.cache.history(source.remote, branch.commit):
            return branch
        return found

    def _shadows_branch(self, source: Source) -> bool:
        locked = {(pin.repo, pin.ref) for side in self.stored.sides for pin in side.pins.values() if pin.shadows_branch}
        return (source.repo, source.ref) in locked | self._shadowing

    def _commit(self, source: Source) -> str:
        """Return the commit that a source is at.

        That is the first of: the one that a base holds, that the command moves to, that the lock has, that the ref
        names.
        """
        if not source.repo or source.id in self.links:
            return ""
        if source.held:
            return source.held
        if source.id in self.moved:
            return self.moved[source.id]
        locked = None if is_commit(source.ref) else self.stored.commit(source)
        return locked or self._look_up(source)

    def _look_up(self, source: Source) -> str:
        try:
            revision = self.revision(source)
        except PluginLoomError as failed:
            at = source.ref_at if failed.code == "unknown-ref" else source.at
            raise PluginLoomError(*(problem.located(at) for problem in failed.problems)) from None
        if revision.shadows_branch:
            message = f"source `{source.id}` has both a tag and a branch `{source.ref}`, and the tag is taken"
            hint = f"for the branch, write `refs/heads/{source.ref}`"
            self._warnings.append(warning("ambiguous-ref", message, source.ref_at, hint))
        self.moved[source.id] = revision.commit
        return revision.commit

    def as_locked(
        self, source_id: str, lock: Lock, policy: Sequence[PolicyRule], commit: str | None = None
    ) -> PinnedSource | None:
        """Return a source as a lock has it, with the aliases of that time, or None if that commit cannot be had.

        The source need not be in the config any more.
        """
        pin = lock.pins.get(source_id)
        if pin is None:
            return None
        source = Source(
            source_id, pin.repo, pin.ref, pin.subfolder, allow_hidden_text=pin.allow_hidden_text, policy=policy
        )
        aliases = {key: found.inputs.alias_of for key, found in lock.components.items() if found.inputs.alias_of}
        earlier = PinnedSource(self.cache, source, replace(pin, commit=commit or pin.commit), aliases)
        return earlier if earlier.is_available() else None


def moved_tag(source: Source, pinned: str, now: str, *, followed: bool = False) -> Problem:
    message = f"the tag `{source.ref}` of `{source.id}` has moved from {pinned[:12]} to {now[:12]}"
    hint = None if followed else f"the pin stays; to follow the tag, run `plugin-loom update {source.id}`"
    return warning("tag-moved", message, source.ref_at, hint)
