"""Carrying a patch from the commit that it was made for to another one."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import PluginLoomError, expecting, some
from plugin_loom.lock.format import Lock
from plugin_loom.lock.stored import StoredLock, read_lock
from plugin_loom.overlays.patch import PATCH_FAILED
from plugin_loom.overlays.rebase import Merge, merge
from plugin_loom.project.repository import lock_beside
from plugin_loom.project.source import Source
from plugin_loom.resolve.overlay import Overlay, overlaid
from plugin_loom.sources.pinned import PinnedSource, Pins


def rebased(pinned: PinnedSource, pins: Pins, overlay: Overlay) -> Merge | None:
    """Merge a patch onto the pin. Return None if no other commit that the patch fits is known."""
    key = overlay.override.key
    for earlier in _earlier_versions(pinned, pins, overlay):
        if earlier.look_for(key) is None:
            continue
        # Then the patch was made for yet another commit.
        with expecting(PATCH_FAILED):
            ours = overlaid(earlier, key, overlay)
            return merge(pinned.cache.git, earlier.upstream(key), ours, pinned.upstream(key), subject=key.subject)
    return None


def rebase_advice(pinned: PinnedSource, pins: Pins, overlay: Overlay) -> str | None:
    """Return a hint on what `update --rebase` would make of a patch that fitted the old pin, but not this one."""
    if overlay.override.files is not None:
        return "the patch is a base's: stay at the commit that it fits, or declare the project's own under `overrides`"
    try:
        merged = rebased(pinned, pins, overlay)
    except PluginLoomError as failed:
        if failed.code != "rebase-impossible":
            raise
        return f"`update --rebase` cannot merge it: {failed.problems[0].message}; {failed.problems[0].hint}"
    if merged is None:
        return None
    command = _rebase_command(pinned.source, pins.stored)
    if merged.conflicts:
        return f"`{command}` would leave conflicts in {some(merged.conflicts)} for you to resolve"
    return f"`{command}` would merge it cleanly"


def _rebase_command(source: Source, stored: StoredLock) -> str:
    words = ["update", source.id]
    locked = [side.pins.get(source.id) for side in stored.sides]
    if source.ref and all(pin and pin.ref != source.ref for pin in locked):
        words += ["--to", source.ref]
    return our_command(*words, "--rebase")


def _earlier_versions(pinned: PinnedSource, pins: Pins, overlay: Overlay) -> Iterator[PinnedSource]:
    """Yield the source at each other commit that the patch may have been made for.

    A git merge can pair a patch with a newer pin. The older pin is then in the skill's record, or in git's history.
    """
    tried = {None, pinned.pin.commit}
    for lock in _locks(pinned.cache.root, pins.stored, overlay.override.path):
        component = lock.components.get(overlay.override.key)
        pin = lock.pins.get(pinned.source.id)
        built_from = component.inputs.commit if component else None
        for commit in (built_from, pin.commit if pin else None):
            if commit in tried:
                continue
            tried.add(commit)
            earlier = pins.as_locked(pinned.source.id, lock, pinned.source.policy, commit)
            if earlier and component:
                yield earlier
            elif earlier:
                # That lock did not have it active, so it does not know its alias.
                yield replace(earlier, aliases=pinned.aliases)


def _locks(root: Path, stored: StoredLock, patch: str) -> Iterator[Lock]:
    yield from stored.sides
    sides: tuple[Lock, ...] = ()
    # A lock that was committed damaged says nothing about the patch.
    with expecting("lock-invalid"):
        sides = read_lock(lock_beside(root, patch)).sides
    yield from sides
