"""Finding the branch on which a repository publishes the plugins that its sources only list."""

from dataclasses import replace

from plugin_loom.base.errors import expecting
from plugin_loom.base.regex import regex
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.sources.expansion import plugin_members
from plugin_loom.sources.pinned import GONE, PinnedSource
from plugin_loom.sources.refs import HEADS

_MAY_POINT = regex(r"(README|CONTRIBUTING)\.md|\.github/workflows/[^/]+\.ya?ml|(.*/)?marketplace\.json")
_MOST_BRANCHES = 5


def branch_with_members(pinned: PinnedSource, plugin: Plugin) -> str | None:
    """Return a branch that the repository's own files name, and on which the plugin has components."""
    remote = pinned.source.remote
    if not pinned.pin.repo or pinned.on_disk:
        return None
    # This only improves a hint, so a branch that cannot be read is passed over.
    with expecting(*GONE):
        for branch in _named_branches(pinned)[:_MOST_BRANCHES]:
            with expecting(*GONE, "unknown-plugin", "plugin-invalid", "limit"):
                commit = pinned.cache.revision(remote, HEADS + branch).commit
                snapshot = pinned.cache.snapshot(remote, replace(pinned.pin, ref=branch, commit=commit))
                if plugin_members(snapshot, snapshot.index(PluginIndex).named(plugin.name)):
                    return branch
    return None


def _named_branches(pinned: PinnedSource) -> list[str]:
    """List the other branches that the files name, with the most often named first."""
    snapshot = pinned.snapshot.whole
    paths = [path for path in snapshot.entries if _MAY_POINT.fullmatch(path)]
    snapshot.prefetch(paths)
    text = b"\n".join(snapshot.read(path) or b"" for path in paths).decode(errors="replace")
    branches = set(pinned.cache.refs(pinned.source.remote).names(HEADS)) - {pinned.pin.ref}
    return sorted((branch for branch in branches if branch in text), key=lambda branch: (-text.count(branch), branch))
