"""Codex's plugins. Their components lie where Claude Code's do."""

from plugin_loom.discovery.layouts.layout import Layout

LAYOUT = Layout("codex", ".codex-plugin/plugin.json", (".agents/plugins/marketplace.json",))
