"""The layouts of a plugin that plugin-loom reads. A new layout is added to `LAYOUTS`."""

from plugin_loom.discovery.layouts import agent_plugin, apm, claude, codex, copilot, cursor, gemini

LAYOUTS = (claude.LAYOUT, agent_plugin.LAYOUT, codex.LAYOUT, cursor.LAYOUT, *copilot.LAYOUTS, gemini.LAYOUT, apm.LAYOUT)
"""Where a folder has the manifests of several layouts, the first one decides what the plugin has."""
