"""Getting back an earlier version of a component, of which only the hashes and the commit were kept."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from plugin_loom.base.errors import expecting, failure
from plugin_loom.base.filenames import STATE
from plugin_loom.base.trees import File, Tree, without_mode
from plugin_loom.components.component import Key, Naming
from plugin_loom.kinds.document import UNREADABLE, document_kind
from plugin_loom.lock.format import Lock
from plugin_loom.output.state import EditOrigin
from plugin_loom.overlays.patch import PATCH_FAILED
from plugin_loom.pipeline.resolving import read_project
from plugin_loom.pipeline.session import Session
from plugin_loom.resolve.build import Builder
from plugin_loom.resolve.overlay import overlaid, patched, read_overlay
from plugin_loom.resolve.scopes import naming_of, scopes_adding
from plugin_loom.sources.cache import is_commit
from plugin_loom.sources.pinned import GONE, PinnedSource

VERSION_GONE = "version-gone"
_UNBUILDABLE = (
    *UNREADABLE,
    PATCH_FAILED,
    "patch-invalid",
    "bad-link",
    "unsafe-path",
    "skill-description",
    "hidden-text",
)


def earlier_files(session: Session, key: Key, origin: EditOrigin, copies: Iterable[Tree]) -> Tree:
    """Return the files of the version that `origin` describes.

    Each is looked for by its hash when it is read: in `copies`, and then by building the old commit again.
    """
    trees = itertools.chain(copies, _built_again(session, key, origin))
    by_digest: dict[str, File] = {}

    def read(path: str) -> bytes:
        digest = without_mode(origin.files[path])
        while digest not in by_digest:
            tree = next(trees, None)
            if tree is None:
                message = f"the earlier version of `{path}` in `{key}` cannot be rebuilt"
                raise failure(VERSION_GONE, message, hint="make the edit again in a generated copy")
            by_digest.update({file.digest: file for file in tree.values()})
        return by_digest[digest].read()

    return Tree({path: File.known_as(found, partial(read, path)) for path, found in origin.files.items()})


def _built_again(session: Session, key: Key, origin: EditOrigin) -> Iterator[Tree]:
    """Build the old commit in three ways: as upstream had it, with the patch of that time, and with today's overlay."""
    if key.source is None or not is_commit(origin.commit):
        return
    lock = session.stored.lock
    earlier = session.pins.as_locked(key.source, lock, session.config_file.load().policy, origin.commit)
    if earlier is None or earlier.look_for(key) is None:
        return
    attempts: list[Callable[[], Tree]] = [partial(earlier.upstream, key)]
    if origin.patch:
        attempts.append(partial(patched, earlier, key, origin.patch.encode("latin-1", "replace"), STATE))
    override = session.config_file.load().overrides.get(key)
    if override:
        overlay = read_overlay(session.workspace, read_project(session).files, override, [])
        attempts.append(partial(overlaid, earlier, key, overlay))
    for attempt in attempts:
        # Each is a guess that the hashes then test. One that cannot be built, or whose files are gone, is a wrong one.
        with expecting(*_UNBUILDABLE, *GONE):
            files = attempt()
            yield document_kind(key).as_generated(key, files)
            builder = Builder(naming=_naming_in(lock, earlier))
            yield key.kind.build(builder.draft(earlier, key, files)).files


def _naming_in(lock: Lock, pinned: PinnedSource) -> Naming:
    found = {key: pinned.look_for(key) for key in lock.components if key.source == pinned.source.id}
    locations = {key: location for key, location in found.items() if location is not None}
    return naming_of(locations, scopes_adding(lock.scopes))
