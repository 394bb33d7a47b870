"""Carrying a patch from the commit that it was made for to another one."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from plugin_loom.base.errors import PluginLoomError, some
from plugin_loom.base.trees import Tree
from plugin_loom.lock.format import Lock
from plugin_loom.lock.stored import StoredLock, read_lock
from plugin_loom.model import Pin, Skill
from plugin_loom.overlays.rebase import Merge, merge
from plugin_loom.project.config import Source
from plugin_loom.project.remote import check_repo
from plugin_loom.project.repository import lock_beside
from plugin_loom.resolve.build import Overlay, overlaid
from plugin_loom.sources.cache import Cache
from plugin_loom.sources.discovery import Shelf
from plugin_loom.sources.snapshot import Snapshot


def earlier_shelf(cache: Cache, pin: Pin, label: str) -> Shelf | None:
    """A source as the lock pins it, if it can still be had. Its `repo` comes from the lock, so is checked again."""
    with suppress(PluginLoomError):
        if not check_repo(pin.repo):
            return Shelf(cache.snapshot(pin, label))
    return None


def rebased(
    cache: Cache, stored: StoredLock, source: Source, overlay: Overlay, snapshot: Snapshot, folder: str
) -> Merge | None:
    """None if no other commit that the patch fits is known. Messages here are completed by `errors.about`."""
    if sides := _old_sides(cache, stored, source, overlay, snapshot.pin.commit):
        return merge(cache.git, *sides, snapshot.tree(folder))
    return None


def advice(
    cache: Cache, stored: StoredLock, source: Source, overlay: Overlay, snapshot: Snapshot, folder: str
) -> str | None:
    to = (
        ["--to", source.ref]
        if source.ref and all(side.pins.get(source.id, snapshot.pin).ref != source.ref for side in stored.sides)
        else []
    )
    command = shlex.join(["plugin-loom", "update", source.id, *to, "--rebase"])
    try:
        merged = rebased(cache, stored, source, overlay, snapshot, folder)
    except PluginLoomError as failed:
        return f"`update --rebase` cannot merge it: the skill {failed.problems[0].message}; {failed.problems[0].hint}"
    if merged and merged.conflicts:
        return f"`{command}` would leave conflicts in {some(merged.conflicts)} for you to resolve"
    return f"`{command}` would merge it cleanly" if merged else None


def _old_sides(
    cache: Cache, stored: StoredLock, source: Source, overlay: Overlay, new_commit: str
) -> tuple[Tree, Tree] | None:
    pick, tried = overlay.override.pick, {new_commit}
    for pin, skill in _earlier_pins(cache, stored, overlay):
        if pin.commit not in tried and (shelf := earlier_shelf(cache, pin, source.id)):
            tried.add(pin.commit)
            with suppress(PluginLoomError):
                folder = shelf.find(pick.name, skill.recipe.alias_of if skill else source.alias_of(pick.name))
                return shelf.snapshot.tree(folder), overlaid(cache.git, shelf.snapshot, folder, overlay)
    return None


def _earlier_pins(cache: Cache, stored: StoredLock, overlay: Overlay) -> Iterator[tuple[Pin, Skill | None]]:
    """A git merge can pair a patch with a newer pin. Its own is then in the skill's record, or in git's history."""

    def locks() -> Iterator[Lock]:
        yield from stored.sides
        with suppress(PluginLoomError):
            yield from read_lock(lock_beside(cache.root, overlay.override.path)).sides

    for lock in locks():
        if pin := lock.pins.get(overlay.override.pick.source):
            if skill := lock.skills.get(overlay.override.pick.key):
                yield replace(pin, commit=skill.recipe.commit or pin.commit), skill
            yield pin, skill
