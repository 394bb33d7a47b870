"""Claude Code."""

from typing import Any

from plugin_loom.clients.client import Client, Folder
from plugin_loom.clients.connection import Connection, server_entries
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.claudes_files import ClaudeHooks
from plugin_loom.clients.user_folders import UserFolder
from plugin_loom.components.records import filled
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.subagent import SUBAGENT


def _server(connection: Connection) -> dict[str, Any]:
    others = connection.known(oauth=dict, timeout=int)
    if connection.is_process:
        return connection.process() | others
    transport = "sse" if connection.transport == "sse" else "http"
    return {"type": transport, "url": connection.url, **filled(headers=connection.headers), **others}


CLAUDE_SERVERS = ClientFile(".mcp.json", SERVER, server_entries("mcpServers", _server))
CLAUDE_SUBAGENTS = Folder(".claude/agents", kinds=(SUBAGENT,), suffix=".md")

_SKILLS = Folder(".claude/skills")

CLIENT = Client(
    "claude",
    program="claude",
    folders=(_SKILLS, CLAUDE_SUBAGENTS),
    user_folders=(
        UserFolder(_SKILLS, ".claude", "skills", moved_by="CLAUDE_CONFIG_DIR"),
        UserFolder(CLAUDE_SUBAGENTS, ".claude", "agents", moved_by="CLAUDE_CONFIG_DIR"),
    ),
    files=(CLAUDE_SERVERS,),
    hooks_below_git_root="hooks run only when the client is started in the project's root",
    hooks=ClaudeHooks(),
)
