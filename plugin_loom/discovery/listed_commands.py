"""The commands that a Claude manifest describes in an object, each with its file or with its whole text."""

from collections.abc import Iterator, Mapping
from typing import Any

from plugin_loom.base.errors import expecting
from plugin_loom.base.paths import join
from plugin_loom.base.values import frozen
from plugin_loom.content import names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex

_FRONTMATTER_KEYS = {
    "description": "description",
    "argumentHint": "argument-hint",
    "model": "model",
    "allowedTools": "allowed-tools",
}


@frozen
class ListedCommand:
    name: str
    location: str
    """Its file. A command whose text is in the manifest gets a path at which the source has nothing."""
    fields: Mapping[str, Any]
    """What the manifest says about it, under the keys of a frontmatter."""
    content: str | None = None


def listed_by(snapshot: Snapshot, plugin: Plugin) -> Iterator[ListedCommand]:
    objects = [item for item in plugin.declared("commands") or () if isinstance(item, dict)]
    for written, entry in (pair for item in objects for pair in item.items()):
        if not isinstance(entry, dict):
            continue
        name = names.slug(written) or "command"
        fields = {key: entry[own] for own, key in _FRONTMATTER_KEYS.items() if entry.get(own)}
        if isinstance(entry.get("source"), str):
            path = plugin.resolve(entry["source"])
            if snapshot.file(path):
                yield ListedCommand(name, path, fields)
        elif isinstance(entry.get("content"), str):
            location = join(plugin.folder, "commands", f"{name}.in-manifest.md")
            yield ListedCommand(name, location, fields, entry["content"])


def listed_commands(snapshot: Snapshot) -> dict[str, ListedCommand]:
    """Return those of all plugins, by location."""
    found: dict[str, ListedCommand] = {}
    for plugin in snapshot.index(PluginIndex).here:
        # A plugin with a bad path says so when it is selected.
        with expecting("plugin-invalid"):
            found |= {command.location: command for command in listed_by(snapshot, plugin)}
    return found
