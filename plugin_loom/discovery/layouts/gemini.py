"""Gemini CLI's extensions, whose commands are TOML files."""

from plugin_loom.discovery.layouts.layout import Layout

LAYOUT = Layout("gemini", "gemini-extension.json", command_ending=".toml")
