"""Claude Code."""

from plugin_loom.clients.client import Client, Folder

CLIENT = Client("claude", folders=(Folder(".claude/skills"),))
