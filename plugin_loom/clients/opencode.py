"""opencode."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client, Folder
from plugin_loom.clients.connection import Connection, InexpressibleError, respelled_variables, server_entries
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.hooks.own_files import OpencodeHooks
from plugin_loom.clients.subagent_files import missing_tools, server_tool, tool_and_pattern, with_frontmatter
from plugin_loom.clients.user_folders import UserFolder
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.content.variables import VARIABLE, texts_in
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.subagent import SUBAGENT

_NEW_FILE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
"""It rewrites a file that has no `$schema`."""
_PERMISSIONS = {
    "Bash": "bash",
    "Edit": "edit",
    "MultiEdit": "edit",
    "Write": "edit",
    "Read": "read",
    "Glob": "glob",
    "Grep": "grep",
    "LS": "list",
    "WebFetch": "webfetch",
    "WebSearch": "websearch",
    "TodoWrite": "todowrite",
    "Task": "task",
    "Agent": "task",
    "Skill": "skill",
    "AskUserQuestion": "question",
    "LSP": "lsp",
}
_SERVER_TOOLS = "*_*"


def _server(connection: Connection) -> dict[str, Any]:
    if connection.is_process:
        entry = {
            "type": "local",
            "command": [connection.command, *connection.args],
            **filled(environment=connection.env),
        }
    else:
        oauth = connection.oauth("clientId", "clientSecret", "scope")
        entry = {"type": "remote", "url": connection.url, **filled(headers=connection.headers, oauth=oauth)}
    _refuse_expansions(entry)
    return {**respelled_variables(entry, "{{env:{}}}"), **connection.known(timeout=int)}


def _refuse_expansions(value: object) -> None:
    """It would read a file or a variable that the entry only seems to mention. An empty variable can join the two."""
    for text in texts_in(value):
        found = re.search(r"\{(env|file):|\{[a-z]*\0", VARIABLE.sub("\0", text))
        if found:
            raise InexpressibleError(f"the client would expand the text `{found[0].rstrip(chr(0))}...}}`")


def _servers(server: Component, gaps: list[str]) -> Iterable[ClientEntry]:
    if "{" in server.name:
        gaps.append("a server is left out, as the client would expand the server's name")
        return []
    return server_entries("mcp", _server)(server, gaps)


def _permission(tool: str) -> str | None:
    name, pattern = tool_and_pattern(tool)
    of_server = server_tool(tool)
    if of_server:
        return "_".join(of_server)
    return _PERMISSIONS.get(name) if not pattern or name == "Bash" else None


def _permissions(limits: Mapping[str, list[str]]) -> dict[str, object]:
    """What is allowed in full is not named, so that the user's own `ask` and `deny` still hold for it."""
    permissions: dict[str, object] = {}
    if "tools" in limits:
        whole = {_permission(tool) for tool in limits["tools"] if "(" not in tool}
        permissions = {name: "deny" for name in (*_PERMISSIONS.values(), _SERVER_TOOLS) if name not in whole}
        # The pattern for servers' tools matches this too, which asks by default.
        permissions["external_directory"] = "ask"
        permissions |= {str(_permission(tool)): "allow" for tool in limits["tools"] if server_tool(tool)}
        commands = [pattern for name, pattern in map(tool_and_pattern, limits["tools"]) if name == "Bash" and pattern]
        if commands and "bash" not in whole:
            permissions["bash"] = {"*": "deny", **{pattern.replace(":*", " *"): "ask" for pattern in commands}}
    for tool in limits.get("disallowedTools", ()):
        name = _permission(tool_and_pattern(tool)[0])
        if name:
            permissions.pop(name, None)
            permissions[name] = "deny"
    return permissions


def _subagent(subagent: Component) -> bytes:
    """Claude's `tools` or `color` would stop the client from starting."""
    limits = filled(permission=_permissions(subagent.config))
    return with_frontmatter({"description": subagent.description, "mode": "subagent", **limits}, subagent)


_SUBAGENTS = Folder(".opencode/agents", kinds=(SUBAGENT,), form=Form("opencode", (SUBAGENT,), _subagent), suffix=".md")

CLIENT = Client(
    "opencode",
    program="opencode",
    folders=(SHARED_SKILLS, _SUBAGENTS),
    user_folders=(USER_SKILLS, UserFolder(_SUBAGENTS, ".config", "opencode/agents", moved_by="XDG_CONFIG_HOME")),
    files=(ClientFile(".opencode/opencode.json", SERVER, _servers, new_text=_NEW_FILE),),
    gaps=partial(missing_tools, has_counterpart=_permission),
    hooks=OpencodeHooks(),
)
