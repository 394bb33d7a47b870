"""Copilot's plugins, whose manifest can lie in three places."""

from collections.abc import Collection

from plugin_loom.discovery.layouts.agent_plugin import MANIFEST, declared_version
from plugin_loom.discovery.layouts.layout import Layout

_PARTS = {"agents", "skills", "commands", "hooks", "hooks.json", "mcpServers", ".mcp.json"}
_FOLDERS = {"commands": ("commands", "prompts")}


def _is_manifest(document: object, beside: Collection[str]) -> bool:
    """Many programs have a `plugin.json`. Copilot's has a name, and lists components or lies beside them."""
    if not isinstance(document, dict) or declared_version(document):
        return False
    return isinstance(document.get("name"), str) and not _PARTS.isdisjoint([*document, *beside])


LAYOUTS = (
    Layout("copilot", f".github/plugin/{MANIFEST}", (".github/plugin/marketplace.json",), folders=_FOLDERS),
    Layout("copilot", f".plugin/{MANIFEST}", (".plugin/marketplace.json",), folders=_FOLDERS),
    Layout("copilot", MANIFEST, recognises=_is_manifest, folders=_FOLDERS),
)
