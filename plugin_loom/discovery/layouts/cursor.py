"""Cursor's plugins. Their components lie where Claude Code's do."""

from plugin_loom.discovery.layouts.layout import Layout

LAYOUT = Layout("cursor", ".cursor-plugin/plugin.json", (".cursor-plugin/marketplace.json",))
