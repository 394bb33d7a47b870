"""A source's plugins: the entries of its marketplace, and the folders that have a manifest."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from posixpath import basename
from typing import Any

from plugin_loom.base.errors import PluginLoomError, Problem, collecting, failure, suggest, warning
from plugin_loom.base.paths import ends_with, is_within, join
from plugin_loom.content import names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.layouts.agent_plugin import MANIFEST
from plugin_loom.discovery.layouts.claude import MARKETPLACE, repository_of
from plugin_loom.discovery.layouts.known import LAYOUTS
from plugin_loom.discovery.plugin import ASK_MAINTAINERS, Plugin, as_list, read_json
from plugin_loom.discovery.skills import NOT_SEARCHED


def manifest_paths(snapshot: Snapshot) -> list[str]:
    """List the files that `PluginIndex` reads. Knowing them needs no fetch."""
    paths = [path for path in snapshot.entries if basename(path) == MANIFEST and _folder_of(path) is not None]
    return [*paths, MARKETPLACE] if MARKETPLACE in snapshot.entries else paths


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
        plugins = list(self._in_marketplace())
        listed = {plugin.folder for plugin in plugins if not plugin.elsewhere and not plugin.fault}
        folders = {_folder_of(path) or "" for path in paths if path != MARKETPLACE}
        for folder in sorted(folders - listed):
            plugin = self._at(folder, {})
            if plugin.is_declared:
                plugins.append(plugin)
        if not any(plugin.folder == "" and not plugin.elsewhere for plugin in plugins):
            plugins.append(self._at("", {}))
        self.all = plugins
        self.here = [plugin for plugin in plugins if not plugin.elsewhere and not plugin.fault]
        """The plugins whose files are in this source."""

    def named(self, name: str) -> Plugin:
        """Return the plugin of a name. A marketplace's entry comes before a folder of the same name."""
        plugin = next((plugin for plugin in self.all if plugin.name == name), None)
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

    def _in_marketplace(self) -> Iterator[Plugin]:
        if MARKETPLACE not in self._snapshot.entries:
            return
        problems: list[Problem] = []
        document: dict[str, Any] = {}
        with collecting(problems):
            document = read_json(self._snapshot, MARKETPLACE, "plugin-invalid")
        self.warnings += [problem.as_warning() for problem in problems]
        metadata = document.get("metadata")
        base = metadata.get("pluginRoot") if isinstance(metadata, dict) else None
        for entry in as_list(document.get("plugins", [])):
            if isinstance(entry, dict) and isinstance(entry.get("name"), str):
                yield self._from_entry(entry, base if isinstance(base, str) else "")
            else:
                message = f"`{MARKETPLACE}` of {self._snapshot.subject} has an entry with no name"
                self.warnings.append(warning("plugin-invalid", message))

    def _from_entry(self, entry: dict[str, Any], base: str) -> Plugin:
        plugin = Plugin(entry["name"], "", entry)
        source = entry.get("source")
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
        return self._at(self._snapshot.follow(folder), entry)

    def _at(self, folder: str, entry: Mapping[str, Any]) -> Plugin:
        manifests = {}
        listing = {}
        problems: list[Problem] = []
        for layout in LAYOUTS:
            path = join(folder, layout.manifest)
            if path not in self._snapshot.entries:
                continue
            # A file that may be another program's is no fault of the plugin.
            with collecting([] if layout.recognises else problems):
                document = read_json(self._snapshot, path, "plugin-invalid")
                if layout.recognises is None or layout.recognises(document):
                    manifests[path] = document
                if layout.lists_components:
                    listing[path] = document
        fault = problems[0] if problems and not manifests else None
        plugin = Plugin("", folder, entry, manifests, listing, fault=fault)
        return replace(plugin, name=plugin.text("name") or names.slug(self._snapshot.folder_name(folder)))
