"""Getting back an earlier version of a skill, of which only the hashes and the commit were kept."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from plugin_loom.errors import PluginLoomError, failure
from plugin_loom.files import File, Hashes, Tree
from plugin_loom.operations.trip import Trip
from plugin_loom.sources.cache import is_commit
from plugin_loom.upgrade import earlier_shelf
from plugin_loom.weave import overlaid, read_overlay, repaired

GONE = "version-gone"


def recall(trip: Trip, key: str, commit: str | None, files: Hashes, copies: Iterable[Tree]) -> Tree:
    """Each file is looked for by its hash when it is read: in `copies`, then by weaving the old commit again."""
    trees = itertools.chain(copies, _woven_again(trip, key, commit))
    found: dict[str, File] = {}

    def read(path: str, digest: str) -> bytes:
        while digest not in found:
            if (tree := next(trees, None)) is None:
                raise failure(GONE, f"the earlier version of `{path}` in `{key}` cannot be rebuilt")
            found.update({file.digest: file for file in tree.values()})
        return found[digest].read()

    return {path: File(v[:64], v.endswith("+x"), partial(read, path, v[:64])) for path, v in files.items()}


def _woven_again(trip: Trip, key: str, commit: str | None) -> Iterator[Tree]:
    source_id, _, name = key.partition("/")
    pin, locked = trip.stored.lock.pins.get(source_id), trip.stored.lock.skills.get(key)
    if not commit or not pin or not is_commit(commit):
        return
    if shelf := earlier_shelf(trip.cache, replace(pin, commit=commit), source_id):
        with suppress(PluginLoomError):
            folder = shelf.find(name, locked.recipe.alias_of if locked else None)
            with suppress(PluginLoomError):
                yield repaired(shelf.snapshot.tree(folder), name)
            if override := trip.config.overrides.get(key):
                overlay = read_overlay(trip.workspace, trip.project().survey, override, [])
                yield repaired(overlaid(trip.git, shelf.snapshot, folder, overlay), name)
