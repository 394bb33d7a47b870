"""Finding out whether a later file's `exclude` changes a component."""

from dataclasses import replace

from plugin_loom.base.errors import NOWHERE, Problem, collecting
from plugin_loom.base.trees import Hashes
from plugin_loom.clients.hooks.launches import with_overlays
from plugin_loom.components.component import Component, Key
from plugin_loom.policy.judged import Judged
from plugin_loom.project.source import Source
from plugin_loom.resolve.build import Builder
from plugin_loom.resolve.one_source import readers_of
from plugin_loom.resolve.overlay import read_overlay
from plugin_loom.sources.pinned import PinnedSource


def is_changed_by_exclude(key: Key, declared: Source, judged: Judged) -> bool:
    """Build a component with the `exclude` that it was declared with and with the final one, and compare the files."""
    final = judged.config.sources[declared.id]
    # Without the source, the component comes from the lock, whose `exclude` was judged when the lock was written.
    if final.exclude == declared.exclude or final.id in judged.resolution.unverified:
        return False
    as_declared = replace(final, exclude=declared.exclude)
    faults: list[Problem] = []
    with collecting(faults):
        return _installed(key, as_declared, judged) != _installed(key, final, judged)
    # The component builds with the final `exclude`, so the fault is in a file that only this leaves out.
    return True


def _installed(key: Key, source: Source, judged: Judged) -> tuple[Hashes, Hashes]:
    """Return the hashes of a component's own files, and of the plugin's files that it runs among."""
    pinned = judged.pins.of(source)
    component = _built(key, pinned, judged)
    overlaid = [other for other in judged.config.overrides if other.source == key.source]
    documents = [_built(other, pinned, judged) for other in overlaid if other in judged.resolution.components]
    return component.files.hashes(), with_overlays(component, documents).hashes()


def _built(key: Key, pinned: PinnedSource, judged: Judged) -> Component:
    builder = Builder(readers=readers_of(judged.workspace, judged.config))
    override = judged.config.overrides.get(key)
    overlay = None
    if override:
        overlay = read_overlay(judged.workspace, judged.desired.project.files, override, builder.warnings)
    return builder.from_source(pinned, key, overlay, NOWHERE)
