"""A source's plugins: the entries of its marketplace, and the folders that have a manifest."""

from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename
from typing import Any

from plugin_loom.base.errors import PluginLoomError, Problem, collecting, failure, suggest, warning
from plugin_loom.base.paths import ends_with, is_within, join
from plugin_loom.content import names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.layouts.claude import repository_of
from plugin_loom.discovery.layouts.known import LAYOUTS
from plugin_loom.discovery.layouts.layout import Layout
from plugin_loom.discovery.plugin import ASK_MAINTAINERS, Plugin, as_list, read_json, read_manifest_file
from plugin_loom.discovery.skills import NOT_SEARCHED

_MANIFEST_NAMES = {basename(layout.manifest) for layout in LAYOUTS}
_MARKETPLACES = {path: layout for layout in LAYOUTS for path in layout.marketplaces}


def manifest_paths(snapshot: Snapshot) -> list[str]:
    """List the files that `PluginIndex` reads. Knowing them needs no fetch."""
    paths = [path for path in snapshot.entries if basename(path) in _MANIFEST_NAMES and _folder_of(path) is not None]
    return [*paths, *(path for path in _MARKETPLACES if path in snapshot.entries)]


def _folder_of(manifest: str) -> str | None:
    """Return the folder of a manifest's plugin, or None if the manifest lies among tests and examples."""
    name = max((layout.manifest for layout in LAYOUTS if ends_with(manifest, layout.manifest)), key=len)
    folder = manifest.removesuffix(name).rstrip("/")
    steps = folder.split("/")
    if NOT_SEARCHED.isdisjoint(steps) and not any(step.startswith(".") for step in steps):
        return folder
    return None


class PluginIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.warnings: list[Problem] = []
        """What could not be read. Listings show these warnings."""
        paths = snapshot.index(manifest_paths)
        snapshot.prefetch(paths)
        self._renames: dict[str, Any] = {}
        plugins = self._in_marketplaces()
        listed = {plugin.folder for plugin in plugins if not plugin.elsewhere and not plugin.fault}
        folders = {_folder_of(path) or "" for path in paths if path not in _MARKETPLACES}
        for folder in sorted(folders - listed):
            plugin = self._with_manifests(Plugin("", folder))
            if plugin.is_declared:
                plugins.append(plugin)
        if not any(plugin.folder == "" and not plugin.elsewhere for plugin in plugins):
            plugins.append(self._with_manifests(Plugin("", "")))
        self.all = plugins
        self.here = [plugin for plugin in plugins if not plugin.elsewhere and not plugin.fault]
        """The plugins whose files are in this source."""

    def named(self, name: str) -> Plugin:
        """Return the plugin of a name. A marketplace's entry comes before a folder of the same name."""
        plugin = next((plugin for plugin in self.all if plugin.name == name), None)
        plugin = plugin or self._formerly(name)
        if plugin is None:
            snapshot = self._snapshot
            message = f"{snapshot.subject} has no plugin `{name}` at {snapshot.pin}"
            hint = suggest(name, [plugin.name for plugin in self.all if plugin.is_declared], "plugins")
            raise failure("unknown-plugin", message, hint=hint, details=[found.message for found in self.warnings])
        if plugin.fault:
            raise PluginLoomError(plugin.fault)
        return plugin

    def holding(self, path: str) -> Plugin | None:
        """Return the innermost plugin that a path lies in."""
        around = [plugin for plugin in self.here if is_within(path, plugin.folder)]
        return max(around, key=lambda plugin: len(plugin.folder), default=None)

    def _formerly(self, name: str) -> Plugin | None:
        """Find a plugin by a name that it had before. It keeps that name here, and so its members keep theirs."""
        current = name
        for _ in self._renames:
            renamed = self._renames.get(current)
            current = renamed if isinstance(renamed, str) else current
        for plugin in self.all:
            if current == plugin.name or (not plugin.elsewhere and name in self._other_names(plugin)):
                return replace(plugin, name=name)
        return None

    def _other_names(self, plugin: Plugin) -> list[object]:
        own = [manifest.get("name") for manifest in plugin.manifests.values()]
        return own if plugin.folder or plugin.entry else [*own, names.slug(self._snapshot.folder_name(""))]

    def _in_marketplaces(self) -> list[Plugin]:
        """Return the plugins that the source's marketplaces list.

        A repository often lists its plugins once for each client. The first marketplace that has one counts.
        """
        plugins: list[Plugin] = []
        for path, layout in _MARKETPLACES.items():
            if path not in self._snapshot.entries:
                continue
            taken = {plugin.name for plugin in plugins}
            folders = {plugin.folder for plugin in plugins if not plugin.elsewhere and not plugin.fault}
            for plugin in self._in_marketplace(path, layout):
                if plugin.name not in taken and (plugin.elsewhere or plugin.fault or plugin.folder not in folders):
                    plugins.append(plugin)
        return plugins

    def _in_marketplace(self, path: str, layout: Layout) -> Iterator[Plugin]:
        problems: list[Problem] = []
        document: dict[str, Any] = {}
        with collecting(problems):
            document = read_json(self._snapshot, path, "plugin-invalid")
        self.warnings += [problem.as_warning() for problem in problems]
        if isinstance(document.get("renames"), dict):
            self._renames = document["renames"] | self._renames
        metadata = document.get("metadata")
        base = metadata.get("pluginRoot") if isinstance(metadata, dict) else None
        listed = Plugin("", "", layouts=(layout,), marketplace=path, marketplace_name=str(document.get("name")))
        for entry in as_list(document.get("plugins", [])):
            if isinstance(entry, dict) and isinstance(entry.get("name"), str):
                plugin = replace(listed, name=entry["name"], entry=entry)
                yield self._from_entry(plugin, base if isinstance(base, str) else "")
            else:
                message = f"`{path}` of {self._snapshot.subject} has an entry with no name"
                self.warnings.append(warning("plugin-invalid", message))

    def _from_entry(self, plugin: Plugin, base: str) -> Plugin:
        source = plugin.entry.get("source")
        if isinstance(source, dict) and source.get("source", "local") == "local":
            source = source.get("path")
        try:
            if not isinstance(source, str):
                return replace(plugin, elsewhere=repository_of(plugin, source))
            folder = plugin.resolve(source if source.startswith((".", "/")) else join(base, source))
            if not self._snapshot.is_folder(folder):
                message = f"plugin `{plugin.name}` is listed at `{source}`, which is not a folder inside the source"
                raise failure("plugin-invalid", message, hint=ASK_MAINTAINERS)
        except PluginLoomError as failed:
            if failed.code != "plugin-invalid":
                raise
            return replace(plugin, fault=failed.problems[0])
        return self._with_manifests(replace(plugin, folder=self._snapshot.follow(folder)))

    def _with_manifests(self, plugin: Plugin) -> Plugin:
        manifests = {}
        listing = {}
        layouts = []
        problems: list[Problem] = []
        for layout in LAYOUTS:
            path = join(plugin.folder, layout.manifest)
            document = self._manifest(plugin, layout, problems) if path in self._snapshot.entries else None
            if document is not None:
                manifests[path] = document
                layouts.append(layout)
                if layout.lists_components:
                    listing[path] = document
        if manifests:
            self.warnings += [problem.as_warning() for problem in dict.fromkeys(problems)]
            plugin = replace(plugin, manifests=manifests, listing_manifests=listing, layouts=tuple(layouts))
        elif problems:
            plugin = replace(plugin, fault=problems[0])
        return replace(plugin, name=plugin.text("name") or names.slug(self._snapshot.folder_name(plugin.folder)))

    def _manifest(self, plugin: Plugin, layout: Layout, problems: list[Problem]) -> dict[str, Any] | None:
        """Read a plugin's manifest in one layout. A file that may be another program's is no fault of the plugin."""
        faults: list[Problem] = []
        document = None
        with collecting(faults):
            document = read_manifest_file(self._snapshot, join(plugin.folder, layout.manifest))
        is_manifest = layout.recognises is None or layout.recognises(document, self._snapshot.children(plugin.folder))
        if is_manifest or (plugin.entry and layout.client == plugin.layout.client):
            problems += faults
        return document if is_manifest else None
