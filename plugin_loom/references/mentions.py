"""Text that names another component of its plugin, as in `superpowers:brainstorming`."""

import re
from collections.abc import Sequence
from functools import partial

from plugin_loom.base.errors import expecting
from plugin_loom.base.paths import is_within
from plugin_loom.base.regex import regex
from plugin_loom.components.component import Draft, Key, Kind
from plugin_loom.content.snapshot import UNLISTABLE, Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex

_QUALIFIED = regex(r"(?<![\w.-])([\w.-]+):([\w-]+)")
_COLON = regex(r":\w")
_TOOL = regex(r"mcp__[\w-]+")


def _members_by_name(kinds: Sequence[Kind], snapshot: Snapshot, plugin: Plugin) -> dict[str, tuple[Kind, str]]:
    """List a plugin's members by the names that Claude Code gives them, which come from their paths."""
    members: dict[str, tuple[Kind, str]] = {}
    for kind in kinds:
        if kind.comes_with_plugin:
            # A plugin whose files cannot be listed has nothing to name.
            with expecting("plugin-invalid", *UNLISTABLE):
                for location in kind.members(snapshot, plugin):
                    members.setdefault(kind.name_at(location), (kind, location))
    return members


class _Members:
    """The members of each plugin of a snapshot, worked out once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._known: dict[tuple[str, tuple[Kind, ...]], dict[str, tuple[Kind, str]]] = {}
        self.plugins = {
            plugin.name: plugin for plugin in reversed(snapshot.index(PluginIndex).here) if plugin.is_declared
        }

    def of(self, kinds: Sequence[Kind], plugin: Plugin) -> dict[str, tuple[Kind, str]]:
        asked = plugin.name, tuple(kinds)
        if asked not in self._known:
            self._known[asked] = _members_by_name(kinds, self._snapshot, plugin)
        return self._known[asked]


class Mentions:
    """Finds the components that one component's texts name, and gives each its name in the project."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._snapshot = draft.source
        self._naming = draft.naming
        self._members = self._snapshot.index(_Members)
        self._own = self._snapshot.index(PluginIndex).holding(draft.location)
        self.found: set[Key] = set()
        self.rewrites: dict[str, str] = {}

    def renamed(self, text: str) -> str:
        if self._own and self._own.is_declared:
            self._note_bare_names(self._own, text)
            if "mcp__" in text:
                text = _TOOL.sub(partial(self._tool_here, self._own), text)
        if not self._members.plugins or not _COLON.search(text):
            return text
        lines = [_QUALIFIED.sub(self._name_here, line) if _COLON.search(line) else line for line in text.split("\n")]
        return "\n".join(lines)

    def _name_here(self, found: re.Match[str]) -> str:
        plugin = self._members.plugins.get(found[1]) or self._with_folder(found[1], found[2])
        member = self._members.of(self._naming.kinds, plugin).get(found[2]) if plugin else None
        if plugin is None or member is None:
            return found[0]
        kind, location = member
        name = self._note(kind, location, kind.member_name(plugin, found[2]))
        self.rewrites[name] = found[0]
        return name

    def _with_folder(self, folder: str, name: str) -> Plugin | None:
        """Return the component's own plugin, if that has a command which Gemini calls `folder:name`."""
        member = self._members.of(self._naming.kinds, self._own).get(name) if self._own else None
        return self._own if member and member[1].endswith(f"commands/{folder}/{name}.toml") else None

    def _note_bare_names(self, plugin: Plugin, text: str) -> None:
        """Note the plugin's members that the text names without the plugin.

        A subagent or a command is often named without its plugin. Such text stays, as it may mean something else.
        """
        for name, (kind, location) in self._members.of(self._naming.kinds, plugin).items():
            if kind.is_named_in(text, name):
                self._note(kind, location, kind.member_name(plugin, name))

    def _tool_here(self, plugin: Plugin, found: re.Match[str]) -> str:
        """Claude Code puts the plugin's name into those of its servers' tools."""
        _, server, *tool = found[0].split("__")
        name = server.removeprefix(f"plugin_{plugin.name}_")
        for kind in self._naming.kinds:
            locations = kind.members(self._snapshot, plugin) if kind.offers_tools else []
            for location in locations:
                if kind.name_at(location) == name:
                    renamed = "__".join(["mcp", self._note(kind, location, name), *tool])
                    self.rewrites[renamed] = found[0]
                    return renamed
        return found[0]

    def _note(self, kind: Kind, location: str, default_name: str) -> str:
        own = self._draft.key
        if (kind, location) == (own.kind, self._draft.location):
            return own.name
        selected = self._naming.keys.get((kind, location))
        key = selected or Key(own.source, kind, default_name)
        self.found.add(key)
        return key.name


def is_called_by_another(draft: Draft) -> bool:
    """Return True if the main file of another active member of a command's plugin names the command."""
    snapshot = draft.source
    plugin = snapshot.index(PluginIndex).holding(draft.location)
    if plugin is None or not plugin.is_declared:
        return False
    command = draft.key.kind
    name = command.name_at(draft.location)
    qualified = re.compile(rf"(?<![\w.-]){re.escape(plugin.name)}:(?:[\w-]+:)*{re.escape(name)}(?![\w-])")
    for kind, location in draft.naming.keys:
        if not kind.is_listed or location == draft.location or not is_within(location, plugin.folder):
            continue
        # A file that is too large is reported when it is built.
        with expecting("limit"):
            data = snapshot.read(kind.main_path(location)) or b""
            text = data.decode(errors="replace") if name.encode() in data else ""
            if qualified.search(text) or command.is_named_in(text, name):
                return True
    return False
