"""Selecting a whole plugin, for `add --plugin`."""

from dataclasses import replace

from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Candidate
from plugin_loom.content import names
from plugin_loom.discovery.other_parts import notes_on
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.editing.selecting import SelectedComponent, select, select_group, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_source
from plugin_loom.kinds.known import KINDS
from plugin_loom.pipeline.session import Session
from plugin_loom.project.groups import PLUGIN_PREFIX
from plugin_loom.project.source import MarketplaceEntry
from plugin_loom.sources.expansion import plugin_members, without_broken
from plugin_loom.sources.pinned import PinnedSource


@frozen
class OpenPlugin:
    pinned: PinnedSource
    plugin: Plugin
    is_a_group: bool = True
    """Whether `plugin:` can select it. That is not so if only another repository's marketplace lists its parts."""

    def members(self) -> list[SelectedComponent]:
        snapshot = self.pinned.snapshot
        members, _ = without_broken(snapshot, self.pinned.source, plugin_members(snapshot, self.plugin))
        return [selected_component(self.pinned, candidate, name) for name, candidate in members]

    def notes(self) -> list[Problem]:
        """Name what is left out of the plugin, for a plugin that no `plugin:` entry will stand for."""
        snapshot = self.pinned.snapshot
        source = self.pinned.source
        _, broken = without_broken(snapshot, source, plugin_members(snapshot, self.plugin))
        return [*broken, *notes_on(snapshot, self.plugin, source.id)]

    def runnable(self) -> list[Candidate]:
        """List the plugin's servers and hooks, which come only when they are asked for."""
        snapshot = self.pinned.snapshot
        kinds = [kind for kind in KINDS if not kind.comes_with_plugin]
        plugin = self.plugin if self.is_a_group else _at_top(self.pinned)
        return [kind.describe(snapshot, location) for kind in kinds for location in kind.members(snapshot, plugin)]


def open_plugin(session: Session, pinned: PinnedSource, name: str) -> OpenPlugin:
    """Open a plugin by its name. A plugin that lives in another repository becomes a source of its own."""
    plugin = pinned.snapshot.index(PluginIndex).named(name)
    elsewhere = plugin.elsewhere
    if elsewhere is None:
        return OpenPlugin(pinned, plugin)
    wanted = SourceRequest(
        elsewhere.repo, elsewhere.ref, may_number_id=True, path=elsewhere.path, label=names.slug(name)
    )
    own = ensure_source(
        session, replace(wanted, listed_in=MarketplaceEntry(pinned.pin.repo, name) if pinned.pin.repo else None)
    )
    there = _at_top(own)
    if any(plugin.entry.get(key) for key in ("skills", "commands", "agents")):
        return OpenPlugin(own, replace(there, name=name, entry=plugin.entry), is_a_group=False)
    return OpenPlugin(own, there)


def _at_top(pinned: PinnedSource) -> Plugin:
    plugins = pinned.snapshot.index(PluginIndex).all
    plugin = next(plugin for plugin in plugins if not plugin.folder and not plugin.elsewhere)
    if plugin.fault:
        raise PluginLoomError(plugin.fault)
    return plugin


def select_plugin(session: Session, opened: OpenPlugin, catalog: str | None) -> list[SelectedComponent]:
    """Put a plugin in the config, and return its members. A plugin may have none, and only servers or hooks."""
    members = opened.members()
    if not opened.is_a_group:
        select(session, opened.pinned, members, catalog)
    elif members:
        select_group(session, opened.pinned.source.id, PLUGIN_PREFIX + opened.plugin.name, catalog)
    return members
