"""Cursor, by its documentation: it has not been seen to load these. It reads the folder that is opened."""

from typing import Any

from plugin_loom.clients.claude import CLAUDE_SUBAGENTS
from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client
from plugin_loom.clients.connection import Connection, respelled_variables, server_entries
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.own_files import CursorHooks
from plugin_loom.components.records import filled
from plugin_loom.kinds.server import SERVER


def _server(connection: Connection) -> dict[str, Any]:
    if connection.is_process:
        entry = {"type": "stdio", **connection.process()}
    else:
        entry = filled(url=connection.url, headers=connection.headers, **connection.known(auth=dict))
    return dict(respelled_variables(entry, "${{env:{}}}"))


CLIENT = Client(
    "cursor",
    program="cursor",
    folders=(SHARED_SKILLS, CLAUDE_SUBAGENTS),
    user_folders=(USER_SKILLS,),
    files=(ClientFile(".cursor/mcp.json", SERVER, server_entries("mcpServers", _server), holds="all"),),
    hooks=CursorHooks(),
)
