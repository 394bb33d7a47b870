"""What makes an export a marketplace of one plugin, and what the clients that install from it go without."""

import json
from collections.abc import Iterator

from plugin_loom.base import schema
from plugin_loom.base.errors import Problem, note
from plugin_loom.base.trees import Tree
from plugin_loom.clients.package import Package
from plugin_loom.components.component import Component
from plugin_loom.content.variables import variables_in
from plugin_loom.discovery.layouts.claude import MARKETPLACE
from plugin_loom.discovery.servers import MCP_FILE
from plugin_loom.kinds.hooks import HOOKS, hooks_in
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.subagent import SUBAGENT


def marketplace_files(package: Package) -> dict[str, Tree]:
    """Claude Code, Codex and Copilot all read Claude Code's file. The plugin is the marketplace's own folder."""
    name = package.fields["name"]
    description = package.fields["description"]
    document = {
        "name": name,
        "owner": {"name": name},
        "metadata": {"description": description},
        "plugins": [{"name": name, "description": description, "source": "./"}],
    }
    return {MARKETPLACE: Tree.single(schema.dump_json(document))}


def marketplace_limits(package: Package) -> Iterator[Problem]:
    packaged = json.loads(package.manifests().get(MCP_FILE, b"{}")).get("mcpServers", {})
    for component in package.scope.components:
        if component.key not in package.left_out:
            for limit in _limits(component, is_packaged=component.name in packaged):
                message = f"in a marketplace, {limit}"
                yield note("client-limit", message, details=[component.key.subject]).about(component.key)


def _limits(component: Component, *, is_packaged: bool) -> Iterator[str]:
    if component.kind is RULE:
        yield "a rule is only a file, as these clients load no rules from a plugin"
    if component.kind is SUBAGENT:
        yield "a subagent does not reach Codex, which loads none from a plugin"
    if component.kind is SERVER and not is_packaged:
        yield "a server is left out, as it needs the project or has an address that a plugin cannot have"
    elif component.kind is SERVER and variables_in(component.config):
        yield "a server's variables are sure to be filled in only by Claude Code"
    if component.kind is HOOKS:
        hooks = hooks_in(component.config)
        if any(not hook.has_claudes_form for hook in hooks):
            yield "a hook that is written for Copilot, Cursor or Gemini is left out"
        yield "hooks run without the adapter, so only Claude Code is sure to run them as they are meant"
