"""What moving a pin changes, and what in that deserves a second look."""

from collections.abc import Mapping
from dataclasses import replace

from plugin_loom.base.errors import expecting
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import is_within
from plugin_loom.base.trees import Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Flag, Key
from plugin_loom.components.shared_files import without_texts
from plugin_loom.content.snapshot import UNLISTABLE
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.lock.format import Lock
from plugin_loom.model import Pin
from plugin_loom.output.plan import Plan
from plugin_loom.overlays.diff import FileDiff
from plugin_loom.pipeline.session import Session
from plugin_loom.project.source import Source
from plugin_loom.references.carrying import CARRIED
from plugin_loom.reports.changes import Change, changes_between
from plugin_loom.sources.pinned import PinnedSource

_FIRST = ("no-history", "tools", "hook", "command")
"""These flags lead, with all that is about a plugin's hooks."""


@frozen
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
    """The changes to a base's config and overlays."""


@frozen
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

    def as_upstream_has_them(self) -> dict[Key, Component]:
        """Put upstream's files in place of each document's overlaid ones. The files that it carries stay."""
        components = dict(self.components)
        for key, component in self.components.items():
            if key.kind.is_document:
                carried = component.files.only(
                    path for path in without_texts(component.files) if is_within(path, CARRIED)
                )
                components[key] = replace(component, files=Tree(carried | self._upstream(key)))
        return components

    def _upstream(self, key: Key) -> Tree:
        if self.pinned and key in self._locations:
            # What lies beneath a `replace` need not be readable.
            with expecting(*UNLISTABLE):
                return self.pinned.upstream(key)
        return Tree()

    def skill_names(self) -> set[str]:
        return {skill.name for skill in SKILL.offered(self.pinned.snapshot, [])} if self.pinned else set()


def review(session: Session, plan: Plan, source: Source) -> Review | None:
    """Review a source, or return None if its pin stays."""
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
        # Only the hashes of the overlaid files are left, so those are compared.
        changes = changes_between(before.components, after.components)
    else:
        changes = changes_between(before.as_upstream_has_them(), after.as_upstream_has_them())
    for change in changes:
        if change.new and change.new.inputs.mode != "replace":
            flags += change.flags
        elif change.old and change.new and change.files:
            flags.append(Flag(str(change.key), "replaced"))
    keys = {*before.components, *after.components}
    hooks = {str(key) for key in keys if key.kind is HOOKS}
    selected = {key.name for key in keys if key.kind is SKILL}
    now = after.skill_names() - selected
    then = before.skill_names() - selected if before.pinned else now
    return Review(
        source.id,
        old=old_pin,
        new=new_lock.pins[source.id],
        flags=tuple(sorted(flags, key=lambda flag: flag.kind not in _FIRST and flag.key not in hooks)),
        changes=tuple(change for change in changes if change.files),
        appeared=tuple(sorted(now - then)),
        vanished=tuple(sorted(then - now)),
    )


def _of_source(lock: Lock, source: Source) -> dict[Key, Component]:
    return {key: component for key, component in lock.components.items() if key.source == source.id}
