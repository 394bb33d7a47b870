"""Getting back an earlier version of a skill, of which only the hashes and the commit were kept."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.trees import File, Tree
from plugin_loom.output.state import Base
from plugin_loom.overlays.patch import apply_patch
from plugin_loom.pipeline.trip import Trip
from plugin_loom.resolve.build import overlaid, read_overlay, repaired
from plugin_loom.resolve.upgrade import earlier_shelf
from plugin_loom.sources.cache import is_commit

GONE = "version-gone"


def recall(trip: Trip, key: str, base: Base, copies: Iterable[Tree]) -> Tree:
    """Each file is looked for by its hash when it is read: in `copies`, then by weaving the old commit again."""
    trees = itertools.chain(copies, _woven_again(trip, key, base))
    found: dict[str, File] = {}

    def read(path: str, digest: str) -> bytes:
        while digest not in found:
            if (tree := next(trees, None)) is None:
                raise failure(
                    GONE,
                    f"the earlier version of `{path}` in `{key}` cannot be rebuilt",
                    hint="make the edit again in a generated copy",
                )
            found.update({file.digest: file for file in tree.values()})
        return found[digest].read()

    return {path: File(v[:64], v.endswith("+x"), partial(read, path, v[:64])) for path, v in base.files.items()}


def _woven_again(trip: Trip, key: str, base: Base) -> Iterator[Tree]:
    """As upstream had it, with the patch of that time, and with today's overlay."""
    source_id, _, name = key.partition("/")
    pin, locked = trip.stored.lock.pins.get(source_id), trip.stored.lock.skills.get(key)
    if not pin or not is_commit(base.commit):
        return
    if shelf := earlier_shelf(trip.cache, replace(pin, commit=base.commit), source_id):
        with suppress(PluginLoomError):
            folder = shelf.find(name, locked.recipe.alias_of if locked else None)
            upstream = shelf.snapshot.tree(folder)
            with suppress(PluginLoomError):
                yield repaired(upstream, name)
            with suppress(PluginLoomError):
                patch = base.patch.encode("latin-1", "replace")
                yield repaired(apply_patch(trip.git, upstream, patch, "", shelf.snapshot.origins(folder)), name)
            if override := trip.config.overrides.get(key):
                overlay = read_overlay(trip.workspace, trip.project().survey, override, [])
                yield repaired(overlaid(trip.git, shelf.snapshot, folder, overlay), name)
