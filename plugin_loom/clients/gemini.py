"""Gemini CLI, which reads only the folder that it starts in, and has its own names for tools and events."""

from functools import partial
from typing import Any

from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client, Folder
from plugin_loom.clients.connection import Connection, server_entries
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.own_files import GeminiHooks
from plugin_loom.clients.subagent_files import missing_tools, server_tool, tool_and_pattern, with_frontmatter
from plugin_loom.clients.user_folders import UserFolder
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.subagent import SUBAGENT

_SETTINGS = ".gemini/settings.json"
_TOOLS = {
    "Bash": "run_shell_command",
    "Edit": "replace",
    "MultiEdit": "replace",
    "Write": "write_file",
    "Read": "read_file",
    "Glob": "glob",
    "Grep": "grep_search",
    "LS": "list_directory",
    "WebFetch": "web_fetch",
    "WebSearch": "google_web_search",
    "TodoWrite": "write_todos",
    "Skill": "activate_skill",
    "AskUserQuestion": "ask_user",
}


def _server(connection: Connection) -> dict[str, Any]:
    others = connection.known(timeout=int)
    if connection.is_process:
        return connection.process() | others
    url_key = "url" if connection.transport == "sse" else "httpUrl"
    transport = {"type": "sse"} if connection.transport == "sse" else {}
    oauth = connection.oauth("clientId", "clientSecret")
    return {**transport, url_key: connection.url, **filled(headers=connection.headers, oauth=oauth), **others}


def _tool(claude_name: str) -> str | None:
    """Return Gemini's name for a tool.

    A tool that is allowed only in part has none, because the whole tool would allow more.
    """
    of_server = server_tool(claude_name)
    if of_server and "_" not in of_server[0]:
        return "mcp_{}_{}".format(*of_server)
    return _TOOLS.get(claude_name)


def _subagent(subagent: Component) -> bytes:
    """An unknown key, such as `color`, would drop the subagent."""
    fields: dict[str, object] = {"name": subagent.name, "description": subagent.description}
    if subagent.config:
        allowed = map(_tool, subagent.config.get("tools", _TOOLS))
        denied = {_tool(tool_and_pattern(tool)[0]) for tool in subagent.config.get("disallowedTools", ())}
        fields["tools"] = list(dict.fromkeys(tool for tool in allowed if tool and tool not in denied))
    return with_frontmatter(fields, subagent)


_SUBAGENTS = Folder(
    ".gemini/agents", (SUBAGENT,), inherits=False, form=Form("gemini", (SUBAGENT,), _subagent), suffix=".md"
)

CLIENT = Client(
    "gemini",
    program="gemini",
    folders=(Folder(".gemini/skills", inherits=False, also_reads=SHARED_SKILLS.path), _SUBAGENTS),
    user_folders=(USER_SKILLS, UserFolder(_SUBAGENTS, ".gemini", "agents")),
    files=(ClientFile(_SETTINGS, SERVER, server_entries("mcpServers", _server), holds="all"),),
    gaps=partial(missing_tools, has_counterpart=_tool),
    hooks=GeminiHooks(),
)
