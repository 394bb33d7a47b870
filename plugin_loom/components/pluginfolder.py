"""The files of a plugin that a server, a hook or a subagent needs. They keep upstream's layout."""

from plugin_loom.base.paths import join
from plugin_loom.base.trees import GitObject
from plugin_loom.components.snapshot import Snapshot

PLUGINS = ".plugin-loom/plugins"
"""Each source has a folder there."""


def plugin_objects(snapshot: Snapshot, folder: str) -> dict[str, GitObject]:
    """All below a folder, by path from the top of the source."""
    return {join(folder, path): blob for path, blob in snapshot.listing(folder).files.items()}
