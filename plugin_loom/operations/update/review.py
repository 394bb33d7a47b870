"""What moving a pin changes, and what in that deserves a second look."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from plugin_loom.base.errors import expecting
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import is_within
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Component, Flag, Key, shown_of
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.lock.format import Lock
from plugin_loom.lock.freshness import Action, action_between
from plugin_loom.model import Pin
from plugin_loom.output.plan import Plan
from plugin_loom.overlays.diff import FileDiff, compare, compare_by_hash
from plugin_loom.pipeline.session import Session
from plugin_loom.project.source import Source
from plugin_loom.references.carrying import CARRIED
from plugin_loom.reports.changes import flags_between, without_text
from plugin_loom.sources.pinned import PinnedSource

_FIRST = ("no-history", "tools", "hook", "command")
"""These flags lead, with all that is about a plugin's hooks."""


@dataclass(frozen=True)
class Change:
    """To one selected component, as upstream has it."""

    key: Key
    action: Action
    files: tuple[FileDiff, ...]


@dataclass(frozen=True)
class Review:
    source: str
    old: Pin | None
    new: Pin
    flags: tuple[Flag, ...]
    changes: tuple[Change, ...]
    appeared: tuple[str, ...]
    """Skills that are new upstream, and `vanished` those that are gone there, among the ones not selected."""
    vanished: tuple[str, ...]
    files: tuple[FileDiff, ...] = ()
    """For a base: its config and its overlays."""


@dataclass(frozen=True)
class _Side:
    """A source before or after the update. `pinned` is None if its commit can no longer be had."""

    pinned: PinnedSource | None
    components: Mapping[Key, Component]

    @cached_property
    def _locations(self) -> dict[Key, str]:
        if self.pinned is None:
            return {}
        found = {key: self.pinned.look_for(key) for key in self.components if key.kind.is_document}
        locations = {key: location for key, location in found.items() if location is not None}
        self.pinned.prefetch(locations)
        return locations

    def version(self, key: Key) -> Component | None:
        """With upstream's files in place of the overlaid ones, where those can be had."""
        component = self.components.get(key)
        if component is None or self.pinned is None or not key.kind.is_document:
            return component
        files = Tree()
        if key in self._locations:
            # What lies beneath a `replace` need not be readable.
            with expecting("bad-link", "limit"):
                files = self.pinned.upstream(key)
        return replace(component, files=files)

    def skill_names(self) -> set[str]:
        return {skill.name for skill in SKILL.offered(self.pinned.snapshot, [])} if self.pinned else set()

    def carried(self, key: Key) -> Tree:
        """The files that it got from elsewhere in its source."""
        files = self.components[key].files if key in self.components else Tree()
        return files.only(path for path in files if is_within(path, CARRIED))

    def with_carried(self, version: Component | None) -> Component | None:
        return replace(version, files=Tree(self.carried(version.key) | version.files)) if version else None


def review(session: Session, plan: Plan, source: Source) -> Review | None:
    """None if the source's pin stays."""
    old_lock = session.stored.lock
    new_lock = plan.desired.lock
    old_pin = old_lock.pins.get(source.id)
    if old_pin == new_lock.pins[source.id]:
        return None
    before = _Side(session.pins.as_locked(source.id, old_lock, source.policy), _of_source(old_lock, source))
    after = _Side(session.pins.of(source), _of_source(new_lock, source))
    flags = []
    if old_pin and before.pinned is None:
        flags.append(Flag(source.id, "no-history"))
    changes = []
    keys = sorted({*before.components, *after.components}, key=lambda key: (KINDS.index(key.kind), key))
    for key in keys:
        old, new, files = _compare(key, before, after)
        if files:
            changes.append(Change(key, action_between(old, new), files))
        if new and new.inputs.mode != "replace":
            flags += flags_between(old, new)
        elif old and new and files:
            flags.append(Flag(str(key), "replaced"))
    hooks = {str(key) for key in keys if key.kind is HOOKS}
    selected = {key.name for key in keys if key.kind is SKILL}
    now = after.skill_names() - selected
    then = before.skill_names() - selected if before.pinned else now
    return Review(
        source.id,
        old=old_pin,
        new=new_lock.pins[source.id],
        flags=tuple(sorted(flags, key=lambda flag: flag.kind not in _FIRST and flag.key not in hooks)),
        changes=tuple(changes),
        appeared=tuple(sorted(now - then)),
        vanished=tuple(sorted(then - now)),
    )


def _of_source(lock: Lock, source: Source) -> dict[Key, Component]:
    return {key: component for key, component in lock.components.items() if key.source == source.id}


def _compare(key: Key, before: _Side, after: _Side) -> tuple[Component | None, Component | None, tuple[FileDiff, ...]]:
    old = before.version(key)
    if old and key.kind.is_document and before.pinned is None:
        # Only the hashes of the overlaid files are left, so those are compared, and the old text cannot be read.
        new = after.components.get(key)
        files = list(compare_by_hash(old.files, new.files if new else Tree(), str(key)))
        return without_text(old), new, tuple(files)
    new = after.version(key)
    files = list(compare(shown_of(old), shown_of(new), str(key)))
    if not key.kind.is_document:
        return old, new, tuple(files)
    files += compare_by_hash(before.carried(key), after.carried(key), str(key))
    return before.with_carried(old), after.with_carried(new), tuple(files)
