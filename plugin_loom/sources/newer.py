"""Where a source that is pinned to a commit can move."""

from dataclasses import replace

from plugin_loom.base.errors import failure
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.project.source import Source
from plugin_loom.sources.locator import same_repository
from plugin_loom.sources.pinned import Pins


def newer_ref(pins: Pins, source: Source) -> str | None:
    """Return the ref that follows a source's commit, or None if nothing does.

    That is what its marketplace lists now, else the newest release that descends from it, else the default branch's
    commit if that descends from it. A branch is given as a commit, so that the source stays pinned to one.
    """
    pinned = pins.revision(source).commit
    if source.listed_in:
        listed = _commit_in_marketplace(pins, source)
        return None if listed == pinned else listed
    refs = pins.cache.refs(source.remote, everything=True)
    for tag in refs.releases():
        commit = pins.revision(replace(source, ref=tag)).commit
        if commit != pinned and pinned in pins.cache.history(source.remote, commit):
            return tag
        if commit in pins.cache.history(source.remote, pinned):
            # This release is at or before the pin, and so are the lower ones.
            break
    head = refs.find(None)
    if head and head.commit != pinned and pinned in pins.cache.history(source.remote, head.commit):
        return head.commit
    return None


def _commit_in_marketplace(pins: Pins, source: Source) -> str:
    """Return the commit that the source's marketplace lists now. Fail if it lists another repository."""
    assert source.listed_in
    marketplace = Source(f"{source.id}'s marketplace", source.listed_in.repo, None, policy=source.policy)
    snapshot = pins.at(marketplace, pins.cache.revision(marketplace.remote, None).commit).snapshot
    elsewhere = snapshot.index(PluginIndex).named(source.listed_in.plugin).elsewhere
    if elsewhere is None or not same_repository(pins.cache.url(elsewhere.repo), pins.cache.url(source.repo)):
        message = f"the marketplace of source `{source.id}` now lists `{source.listed_in.plugin}` in another repository"
        hint = "add the plugin again, or delete the source's `marketplace` to follow its own repository"
        raise failure("unknown-plugin", message, hint=hint)
    return pins.cache.revision(source.remote, elsewhere.ref).commit
