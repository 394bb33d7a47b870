"""The kind `server`: an MCP server's entry, with its plugin's files if it uses them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from plugin_loom.base import schema, yamltree
from plugin_loom.base.errors import PluginLoomError, Problem, error, failure, raise_errors
from plugin_loom.base.trees import GitObject, Tree, changed_paths
from plugin_loom.components.component import Candidate, Component, Draft, Flag, Key, Kind, Record
from plugin_loom.components.records import entry_in, entry_record
from plugin_loom.content.snapshot import Snapshot, objects_below
from plugin_loom.content.validate import check_paths
from plugin_loom.content.variables import DATA_VARIABLE
from plugin_loom.discovery.plugin import ASK_MAINTAINERS, Plugin
from plugin_loom.discovery.servers import MCP_FILE, OWN_FILE, FoundServer, ServerIndex
from plugin_loom.discovery.settings import PLACEHOLDER, settings_at
from plugin_loom.kinds.server_entry import entry_of, launch_line, uses_plugin_files, with_usual_keys
from plugin_loom.kinds.server_faults import server_faults
from plugin_loom.kinds.server_keys import keys_of, typos_in


class ServerKind(Kind):
    """A location is the file that declares the server, then `#` and its name there."""

    word = "server"
    noun = "MCP server"
    prefix = "mcp:"
    section = "servers"
    option = "--mcp"
    unknown = "unknown-server"
    ambiguous = "ambiguous-server"
    duplicate = "duplicate-server"
    package_folder = None
    offers_tools = True
    may_be_global = True

    def name_problem(self, key: Key) -> Problem | None:
        if "/" in key.name:
            message = f"`{key.entry}` cannot be selected: it is an MCP server with a `/` in its name"
            hint = f'select it as `mcp:NAME`, through `aliases: {{"mcp:NAME": {yamltree.quoted(key.name)}}}`'
            return error("skill-name", message, hint=hint)
        return None

    def name_at(self, location: str) -> str:
        return location.partition("#")[2]

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        return [server.location for server in snapshot.index(ServerIndex).of(plugin)]

    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        index = snapshot.index(ServerIndex)
        candidates = [self.describe(snapshot, server.location) for server in index.all]
        warnings += [problem.as_warning() for problem in index.problems]
        return candidates

    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        index = snapshot.index(ServerIndex)
        typed = (alias_of or name).removeprefix(self.prefix).removeprefix("./")
        matches = _answering(index.at_top, typed) or _answering(index.all, typed)
        if not matches:
            # It may be in a file that could not be read.
            raise_errors(index.problems)
        known = [] if matches else [server.name for server in index.all]
        return self.only_match(snapshot, typed, _distinct(matches), known)

    def check(self, snapshot: Snapshot, location: str, replaced_keys: Mapping[str, Any]) -> None:
        _valid_entry(snapshot, snapshot.index(ServerIndex).at(location), replaced_keys)

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        server = snapshot.index(ServerIndex).at(location)
        entry = entry_of(server, {})
        return Candidate(self, server.name, location, launch_line(entry), config=entry)

    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        server = snapshot.index(ServerIndex).at(location)
        entry = entry_of(server, {})
        if server_faults(snapshot, server, entry) or not uses_plugin_files(snapshot, server, entry):
            return {}
        return objects_below(snapshot, server.plugin_folder)

    def upstream(self, snapshot: Snapshot, location: str) -> Tree:
        """Whether it needs files is known only once the config's own keys are in its entry."""
        return Tree()

    def version(self, snapshot: Snapshot, location: str) -> object:
        return snapshot.index(ServerIndex).at(location).entry, self.objects(snapshot, location)

    def build(self, draft: Draft) -> Component:
        snapshot = draft.source
        found = snapshot.index(ServerIndex).at(draft.location)
        entry = _valid_entry(snapshot, found, draft.replaced_keys)
        server = Component(draft.key, draft.inputs, Tree(), config=entry, plugin_folder=found.plugin_folder)
        has_files = uses_plugin_files(snapshot, found, entry)
        if snapshot.pin.repo:
            has_origin = not (found.is_portable and found.file == MCP_FILE)
        else:
            # A folder's server that needs nothing of its plugin is as good as one of the project's own.
            has_origin = snapshot.pin.has_files and (has_files or DATA_VARIABLE in json.dumps(entry))
        if has_origin:
            server = replace(server, origin=snapshot.origins(found.file)[0])
        if not has_files:
            return server
        if found.is_portable and server.origin:
            server = replace(server, config={"cwd": "./", **entry})
        return replace(server, files=_plugin_files(snapshot, found))

    def to_lock(self, component: Component) -> Record:
        return entry_record(component)

    def from_lock(self, key: Key, record: Record) -> Component:
        return entry_in(key, record)

    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        if old is None:
            yield Flag(str(new.key), "server", new=_one_line(new))
            return
        paths = changed_paths(old.files, new.files)
        if paths or old.config != new.config:
            shown = [*paths[:5], "..."] if len(paths) > 5 else paths
            yield Flag(str(new.key), "server", ", ".join(shown), _one_line(old), _one_line(new))

    def plugin_files(self, component: Component) -> Tree:
        return component.files

    def shown(self, component: Component) -> Tree:
        return Tree.single(schema.dump_json(component.config))

    def summary(self, component: Component) -> str:
        return launch_line(component.config)

    def keys(self, component: Component) -> Mapping[str, Any]:
        return keys_of(component.config)

    def runs(self, component: Component) -> list[str]:
        return [launch_line(component.config)]


SERVER = ServerKind()


def working_folder(server: Component) -> str | None:
    """Return the folder in which a server starts, or None if that is the client's.

    A server with no origin comes from an Agent Plugin's `mcp.json`.
    """
    default = "./" if server.files and server.origin is None else None
    folder: str | None = server.config.get("cwd", default)
    return folder


def _answering(servers: list[FoundServer], typed: str) -> list[FoundServer]:
    """Return the servers that a name means. An alias may also give the plugin's folder, or the file."""
    path = typed.rstrip("/")
    return [found for found in servers if path in (found.name, found.location, found.file, found.plugin_folder)]


def _distinct(servers: list[FoundServer]) -> list[str]:
    """Return the servers' locations. A remote server that several plugins declare alike counts once."""
    first = servers[0].entry if servers else None
    is_remote = isinstance(first, dict) and "command" not in first
    if is_remote and all(server.entry == first for server in servers):
        return [servers[0].location]
    return [server.location for server in servers]


def _valid_entry(snapshot: Snapshot, server: FoundServer, replaced_keys: Mapping[str, Any]) -> Mapping[str, Any]:
    entry: Mapping[str, Any] = entry_of(server, replaced_keys)
    subject = f"{snapshot.subject} has an invalid MCP server `{server.name}`"
    if PLACEHOLDER.search(str(entry)):
        # Those that are still there have no value, and this says so.
        settings_at(snapshot, server.plugin_folder).filled(entry)
    is_teams_own = server.file == OWN_FILE and not snapshot.pin.repo
    for key, hint in typos_in(entry if is_teams_own else with_usual_keys(replaced_keys)):
        raise failure("config-invalid", f"the MCP server `{server.name}` has the unknown key `{key}`", hint=hint)
    if isinstance(entry, dict) and entry.get("url") == "":
        line = f'servers: {{{yamltree.scalar(server.name, flow=True)}: {{url: "https://..."}}}}'
        hint = f"complete it with this line in the source's entry: `{line}`"
        raise failure("server-invalid", subject, hint=hint, details=["`url` must not be empty: it is yours to fill"])
    faults = server_faults(snapshot, server, entry)
    if faults:
        hint = ASK_MAINTAINERS if snapshot.pin.repo and not replaced_keys else "mend it under `servers` in the config"
        raise failure("server-invalid", subject, hint=hint, details=dict.fromkeys(faults))
    return entry


def _plugin_files(snapshot: Snapshot, server: FoundServer) -> Tree:
    try:
        files = snapshot.load(objects_below(snapshot, server.plugin_folder), server.plugin_folder)
        check_paths(files, snapshot.subject)
    except PluginLoomError as failed:
        if failed.code not in ("bad-link", "limit", "unsafe-path"):
            raise
        detail = f"MCP server `{server.name}` needs a copy of the whole plugin"
        hint = "ask its maintainers to mend it, or stop selecting the server"
        raise PluginLoomError(replace(failed.problems[0], details=(detail,), hint=hint)) from None
    return files


def _one_line(server: Component) -> str:
    return json.dumps(server.config, sort_keys=True, ensure_ascii=False)
