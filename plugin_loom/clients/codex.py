"""Codex. It fills in no variable within text, and has keys that name them instead."""

import json
from typing import Any

from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client, Folder
from plugin_loom.clients.connection import Connection, InexpressibleError, refuse_variables, server_entries
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.own_files import CodexHooks
from plugin_loom.clients.subagent_files import instructions
from plugin_loom.clients.user_folders import UserFolder
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.content.variables import VARIABLE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.subagent import SUBAGENT


def _server(connection: Connection) -> dict[str, Any]:
    if connection.transport == "sse":
        raise InexpressibleError("the client has no SSE transport")
    entry = _process(connection) if connection.is_process else _endpoint(connection)
    return filled(**entry, **connection.known(startup_timeout_sec=int, tool_timeout_sec=int))


def _process(connection: Connection) -> dict[str, Any]:
    refuse_variables([connection.command, connection.args], "a command or an argument")
    passed = [name for name, value in connection.env.items() if _only_variable(value) == name]
    env = {name: value for name, value in connection.env.items() if name not in passed}
    refuse_variables(env, "`env`, unless it is the whole value and keeps its name")
    return {"command": connection.command, "args": list(connection.args), "env": env, "env_vars": passed}


def _endpoint(connection: Connection) -> dict[str, Any]:
    refuse_variables(connection.url, "a URL")
    token = None
    fixed = {}
    from_variables = {}
    for name, value in connection.headers.items():
        bearer = _only_variable(value.removeprefix("Bearer "))
        if name.lower() == "authorization" and value.startswith("Bearer ") and bearer:
            token = bearer
        elif _only_variable(value):
            from_variables[name] = _only_variable(value)
        else:
            refuse_variables(value, "a header, unless it is the whole value or a bearer token")
            fixed[name] = value
    return {
        "url": connection.url,
        "bearer_token_env_var": token,
        "http_headers": fixed,
        "env_http_headers": from_variables,
    }


def _only_variable(text: str) -> str | None:
    """Return the name, if the text is one variable with no default."""
    found = VARIABLE.fullmatch(text)
    return found[1] if found and not found[2] else None


def _subagent(subagent: Component) -> bytes:
    fields = {
        "name": subagent.name,
        "description": subagent.description,
        "developer_instructions": instructions(subagent),
    }
    # JSON's escapes are TOML's too, but TOML wants one for DEL.
    lines = [f"{name} = {json.dumps(text, ensure_ascii=False)}\n" for name, text in fields.items()]
    return "".join(lines).replace("\x7f", "\\u007f").encode()


_SUBAGENTS = Folder(".codex/agents", kinds=(SUBAGENT,), form=Form("codex", (SUBAGENT,), _subagent), suffix=".toml")

CLIENT = Client(
    "codex",
    program="codex",
    folders=(SHARED_SKILLS, _SUBAGENTS),
    user_folders=(USER_SKILLS, UserFolder(_SUBAGENTS, ".codex", "agents", moved_by="CODEX_HOME")),
    files=(ClientFile(".codex/config.toml", SERVER, server_entries("mcp_servers", _server)),),
    hooks=CodexHooks(),
)
