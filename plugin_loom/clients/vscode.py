"""VS Code, which reads the folder that is opened. This follows its documentation, and was not tried in VS Code."""

from typing import Any

from plugin_loom.clients.account import Account, as_they_are
from plugin_loom.clients.claude import CLAUDE_RULES, CLAUDE_SUBAGENTS
from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client
from plugin_loom.clients.connection import Connection, respelled_variables, server_entries
from plugin_loom.clients.copilot import COPILOT_SUBAGENTS, COPILOT_TRANSLATIONS
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.claudes_files import VsCodeHooks
from plugin_loom.clients.rules import RULE_FILES
from plugin_loom.components.records import filled
from plugin_loom.kinds.server import SERVER


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    if connection.is_process:
        entry = {"type": "stdio", **connection.process()}
    else:
        transport = "sse" if connection.transport == "sse" else "http"
        entry = filled(type=transport, url=connection.url, headers=connection.headers)
    entry |= account.translate(as_they_are("oauth.clientId"))
    return dict(respelled_variables(entry, "${{env:{}}}"))


CLIENT = Client(
    "vscode",
    program="code",
    folders=(SHARED_SKILLS, CLAUDE_SUBAGENTS, COPILOT_SUBAGENTS, CLAUDE_RULES, RULE_FILES),
    user_folders=(USER_SKILLS,),
    # It reads `.mcp.json` too, but fills in no variable there.
    files=(ClientFile(".vscode/mcp.json", SERVER, server_entries("servers", _server), holds="all"),),
    translations=COPILOT_TRANSLATIONS,
    hooks=VsCodeHooks(),
)
