"""Finding a source's servers, in every format that plugins declare them in."""

from collections.abc import Iterator
from contextlib import contextmanager
from posixpath import basename
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.errors import PluginLoomError, Problem, failure
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import join
from plugin_loom.base.values import frozen
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.layouts.agent_plugin import MANIFEST, declared_version, read_manifest, schema_url
from plugin_loom.discovery.plugin import ASK_MAINTAINERS, Plugin, as_list, read_json
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.discovery.settings import PLACEHOLDER, settings_at

MCP_FILE = "mcp.json"
OWN_FILE = "servers.json"
"""A source with no repository or folder has only this file, which is made of its `servers` in the config."""


@frozen
class FoundServer:
    name: str
    file: str
    entry: Any
    """The entry as the file has it.

    It may be invalid, because a server that nothing selects must not get in the way.
    """
    plugin_folder: str
    is_portable: bool
    """Whether the Agent Plugins specification rules it."""

    @property
    def location(self) -> str:
        return f"{self.file}#{self.name}"


class ServerIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_location: dict[str, FoundServer] = {}
        self._by_plugin: dict[tuple[str, str], list[FoundServer]] = {}
        self.problems: list[Problem] = []
        """The faults of the files that were read so far."""

    def at(self, location: str) -> FoundServer:
        if location not in self._by_location:
            self.all  # noqa: B018
        return self._by_location[location]

    @cached_property
    def at_top(self) -> list[FoundServer]:
        """The servers of the source's own `mcp.json`. Their names win over those of its plugins' servers."""
        return self._in_file(MCP_FILE if self._snapshot.pin.has_files else OWN_FILE, "")

    @cached_property
    def all(self) -> list[FoundServer]:
        plugins = self._snapshot.index(PluginIndex).here
        self._snapshot.prefetch(join(plugin.folder, name) for plugin in plugins for name in (MCP_FILE, ".mcp.json"))
        servers = {server.location: server for server in self.at_top}
        for plugin in plugins:
            servers |= {server.location: server for server in self.of(plugin)}
        return list(servers.values())

    def of(self, plugin: Plugin) -> list[FoundServer]:
        """Return the servers of a plugin. A plugin that declares one name for several clients has one server."""
        key = (plugin.name, plugin.folder)
        if key not in self._by_plugin:
            by_name: dict[str, FoundServer] = {}
            for server in self._declared_by(plugin):
                by_name.setdefault(server.name, server)
            self._by_plugin[key] = list(by_name.values())
        return self._by_plugin[key]

    def _declared_by(self, plugin: Plugin) -> Iterator[FoundServer]:
        folder = plugin.folder
        mcp_json = self._in_file(join(folder, MCP_FILE), folder) if folder else self.at_top
        yield from (server for server in mcp_json if server.is_portable or not folder)
        yield from self._in_file(join(folder, ".mcp.json"), folder)
        for file, document in {plugin.marketplace: plugin.entry, **plugin.listing_manifests}.items():
            for declared in as_list(document.get("mcpServers")):
                yield from self._in_manifest(plugin, file, declared)
        yield from mcp_json
        if plugin.layout.client == "copilot":
            yield from self._in_file(join(folder, ".github", MCP_FILE), folder)

    def _in_manifest(self, plugin: Plugin, file: str, declared: object) -> list[FoundServer]:
        if isinstance(declared, dict):
            # Several entries of a marketplace may each have a server of one name.
            place = f"{file}/{plugin.name}" if file == plugin.marketplace else file
            return self._servers(place, declared, plugin.folder, is_portable=False)
        if isinstance(declared, str):
            with self._noting_faults():
                return self._in_file(plugin.resolve(declared), plugin.folder)
        return []

    def _in_file(self, file: str, folder: str) -> list[FoundServer]:
        if file not in self._snapshot.entries:
            return []
        with self._noting_faults():
            document = read_json(self._snapshot, file, "server-invalid")
            version = self._plugin_version(folder) if basename(file) == MCP_FILE else None
            is_portable = bool(version or declared_version(document))
            if is_portable:
                self._check_envelope(file, document, version)
            return self._servers(file, document, folder, is_portable=is_portable)
        return []

    def _servers(self, file: str, document: dict[str, Any], folder: str, *, is_portable: bool) -> list[FoundServer]:
        entries = document.get("mcpServers", document.get("mcp_servers"))
        if not isinstance(entries, dict):
            entries = {name: entry for name, entry in document.items() if isinstance(entry, dict)}
        if PLACEHOLDER.search(str(entries)):
            entries = settings_at(self._snapshot, folder).filled(entries, leaves_missing=True)
        servers = [FoundServer(name, file, entry, folder, is_portable) for name, entry in entries.items()]
        self._by_location |= {server.location: server for server in servers}
        return servers

    def _plugin_version(self, folder: str) -> str | None:
        if not folder:
            return self._snapshot.index(read_manifest).version
        plugin = self._snapshot.index(PluginIndex).holding(folder)
        return declared_version(plugin.manifests.get(join(folder, MANIFEST))) if plugin else None

    def _check_envelope(self, file: str, document: dict[str, Any], version: str | None) -> None:
        subject = f"`{file}` of {self._snapshot.subject}"
        details = [violation.message for violation in schema.violations("mcp", document, "envelope")]
        if details:
            message = f"{subject} breaks the Agent Plugins specification"
            raise failure("server-invalid", message, hint=ASK_MAINTAINERS, details=details)
        if version and document["$schema"] != schema_url("mcp", version):
            message = f"{subject} is not for version {version} of the specification, as its plugin.json is"
            raise failure("server-invalid", message)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        """Note a bad file and go on, so that one plugin does not hide the servers of the others."""
        try:
            yield
        except PluginLoomError as failed:
            if failed.code not in ("server-invalid", "plugin-invalid", "limit"):
                raise
            self.problems += [problem for problem in failed.problems if problem not in self.problems]
