"""Carrying a patch from the commit that it was made for to another one."""

import shlex
from contextlib import suppress
from dataclasses import replace

from plugin_loom.errors import PluginLoomError, some
from plugin_loom.files import Tree
from plugin_loom.lock.stored import StoredLock
from plugin_loom.model import Pin
from plugin_loom.overlays.rebase import Merge, merge
from plugin_loom.project.config import Source
from plugin_loom.project.remote import check_repo
from plugin_loom.sources.cache import Cache
from plugin_loom.sources.discovery import Shelf
from plugin_loom.sources.snapshot import Snapshot
from plugin_loom.weave import Overlay, overlaid


def earlier_shelf(cache: Cache, pin: Pin, label: str) -> Shelf | None:
    """A source as the lock pins it, if it can still be had. Its `repo` comes from the lock, so is checked again."""
    with suppress(PluginLoomError):
        if not check_repo(pin.repo):
            return Shelf(cache.snapshot(pin, label))
    return None


def rebased(
    cache: Cache, stored: StoredLock, source: Source, overlay: Overlay, snapshot: Snapshot, folder: str
) -> Merge | None:
    """None if the lock knows no other commit that the patch fits. Messages here are completed by `errors.about`."""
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
    """After a git merge, a skill's record can be older than its source's pin, so both are tried."""
    pick, pins = overlay.override.pick, []
    for lock in stored.sides:
        if pin := lock.pins.get(source.id):
            skill = lock.skills.get(pick.key)
            pins += [replace(pin, commit=skill.recipe.commit or pin.commit) if skill else pin, pin]
    for pin in dict.fromkeys(pins):
        if pin.commit != new_commit and (shelf := earlier_shelf(cache, pin, source.id)):
            with suppress(PluginLoomError):
                locked = stored.lock.skills.get(pick.key)
                folder = shelf.find(pick.name, locked.recipe.alias_of if locked else source.alias_of(pick.name))
                return shelf.snapshot.tree(folder), overlaid(cache.git, shelf.snapshot, folder, overlay)
    return None
