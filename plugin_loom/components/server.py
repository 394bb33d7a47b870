"""The kind `server`: an MCP server's entry, with its plugin's files if it uses them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.errors import PluginLoomError, Problem, error
from plugin_loom.base.trees import GitObject, Tree, changed_paths
from plugin_loom.components.component import Candidate, Component, Draft, Flag, Key, Kind, Record
from plugin_loom.components.records import files_in, files_record
from plugin_loom.components.serverfile import find_server, read_servers, uses_plugin_files
from plugin_loom.components.snapshot import Snapshot
from plugin_loom.components.validate import check_paths
from plugin_loom.model import Inputs


class ServerKind(Kind):
    word = "server"
    noun = "MCP server"
    prefix = "mcp:"
    section = "servers"
    option = "--mcp"
    unknown = "unknown-server"
    ambiguous = "duplicate-server"
    duplicate = "duplicate-server"

    def name_problem(self, key: Key) -> Problem | None:
        if "/" in key.name:
            return error("skill-name", f"`{key.entry}` cannot be selected: it is an MCP server with a `/` in its name")
        return None

    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        try:
            return [self.describe(snapshot, name) for name in read_servers(snapshot)]
        except PluginLoomError as failed:
            if failed.code != "server-invalid":
                raise
            warnings += [problem.as_warning() for problem in failed.problems]
            return []

    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        find_server(snapshot, name)
        return name

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        config = read_servers(snapshot)[location]
        return Candidate(self, location, location, launch_line(config), config=config)

    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        if uses_plugin_files(snapshot, read_servers(snapshot)[location]):
            return snapshot.listing("").files
        return {}

    def upstream(self, snapshot: Snapshot, location: str) -> Tree:
        try:
            files = snapshot.load(self.objects(snapshot, location), "")
            check_paths(files, snapshot.subject)
        except PluginLoomError as failed:
            if failed.code not in ("bad-link", "limit", "unsafe-path"):
                raise
            detail = f"MCP server `{location}` needs a copy of the whole plugin"
            hint = "ask its maintainers to mend it, or stop selecting the server"
            raise PluginLoomError(replace(failed.problems[0], details=(detail,), hint=hint)) from None
        return files

    def version(self, snapshot: Snapshot, location: str) -> object:
        return read_servers(snapshot)[location], self.objects(snapshot, location)

    def build(self, draft: Draft) -> Component:
        assert draft.snapshot
        return Component(draft.key, draft.inputs, draft.files, config=read_servers(draft.snapshot)[draft.location])

    def to_lock(self, component: Component) -> Record:
        return {"commit": component.inputs.commit, "config": component.config, **files_record(component.files)}

    def from_lock(self, key: Key, record: Record) -> Component:
        return Component(key, Inputs("shared", record["commit"]), files_in(key, record), config=record["config"])

    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        if old is None:
            yield Flag(str(new.key), "server", new=_one_line(new))
            return
        paths = changed_paths(old.files, new.files)
        if paths or old.config != new.config:
            shown = [*paths[:5], "..."] if len(paths) > 5 else paths
            yield Flag(str(new.key), "server", ", ".join(shown), _one_line(old), _one_line(new))

    def shown(self, component: Component) -> Tree:
        return Tree.single(schema.dump_json(component.config))

    def summary(self, component: Component) -> str:
        return launch_line(component.config)


SERVER = ServerKind()


def launch_line(config: Any) -> str:
    """A server's command, or its URL."""
    if not isinstance(config, Mapping) or not isinstance(config.get("args", []), list):
        return "not valid"
    words = [config.get("command") or config.get("url"), *config.get("args", ())]
    return " ".join(map(str, words))


def _one_line(server: Component) -> str:
    return json.dumps(server.config, sort_keys=True, ensure_ascii=False)
