"""Finding the version of a component that an edited copy started from, in the history of its source."""

from collections import Counter
from dataclasses import replace
from posixpath import basename
from typing import NamedTuple

from plugin_loom.base.errors import PluginLoomError, expecting, failure
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Key
from plugin_loom.content.snapshot import UNLISTABLE
from plugin_loom.kinds.document import document_kind
from plugin_loom.sources.pinned import GONE, PinnedSource

_PATIENCE = 10
"""The versions before the right one are ever less like the copy, so the search ends after this many worse ones."""


class Version(NamedTuple):
    commit: str
    files: Tree


def likeliest_version(pinned: PinnedSource, key: Key, edited: Tree) -> Version:
    """Return the version, at the pin or before it, that differs from the copy in the fewest lines.

    Of two that are equally like it the older wins, as that can only lead to a conflict and never undoes a change.
    """
    try:
        return _search(pinned, key, edited)
    except PluginLoomError as failed:
        if failed.code not in GONE:
            raise
        message = f"the history of `{key}` cannot be read, so which version the copy started from is not known"
        hint = "run this where the source can be reached, or make the edit in a generated copy"
        raise failure("base-unknown", message, hint=hint, details=[str(failed)]) from None


def _search(pinned: PinnedSource, key: Key, edited: Tree) -> Version:
    kind = document_kind(key)
    lines = _lines(edited)
    best = Version(pinned.pin.commit, kind.as_generated(key, pinned.upstream(key)))
    least = _distance(lines, best.files)
    worse = 0
    for commit in pinned.cache.history(pinned.source.remote, pinned.pin.commit, _pathspecs(pinned, key)):
        earlier = replace(pinned, pin=replace(pinned.pin, commit=commit))
        # A commit in which the component cannot be found or read is not the one that was copied.
        with expecting(key.kind.unknown, key.kind.ambiguous, "unknown-path", *UNLISTABLE):
            files = kind.as_generated(key, earlier.upstream(key))
            distance = _distance(lines, files)
            worse = worse + 1 if distance > least else 0
            if distance <= least and files != best.files:
                best = Version(commit, files)
                least = distance
        if worse > _PATIENCE:
            break
    return best


def _pathspecs(pinned: PinnedSource, key: Key) -> list[str]:
    """Match the component in any folder, as upstream may have moved it."""
    origin = pinned.snapshot.origins(pinned.find(key))[0]
    return [f":(literal){origin}", f"*/{basename(origin)}", f"*{basename(origin)}/*"] if origin else []


def _lines(files: Tree) -> Counter[tuple[str, bytes]]:
    return Counter((path, line) for path, file in files.items() for line in file.read().splitlines())


def _distance(lines: Counter[tuple[str, bytes]], files: Tree) -> int:
    others = _lines(files)
    return (lines - others).total() + (others - lines).total()
