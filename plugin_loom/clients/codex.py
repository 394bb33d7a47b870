"""Codex. It fills in no variable within text, and has keys that name them instead."""

from typing import Any

from plugin_loom.clients.account import Account, Spelling, as_they_are, taking
from plugin_loom.clients.client import SHARED_SKILLS, SKILL_KINDS, USER_SKILLS, Client, Folder
from plugin_loom.clients.connection import (
    Connection,
    exact_names,
    helper_command,
    refuse_variables,
    server_entries,
)
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.own_files import CodexHooks
from plugin_loom.clients.rules import AS_A_BLOCK, RULE_FILES, USER_RULE_FILES, Pointer, rule_blocks
from plugin_loom.clients.subagent_files import instructions, toml_string
from plugin_loom.clients.tool_lists import report_missing, take_limits, words_of_one_client
from plugin_loom.clients.user_folders import UserFile, UserFolder, UserPath
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.content.variables import VARIABLE, variables_in
from plugin_loom.kinds import models
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import ENABLED, EXCLUDED, HELPER, INCLUDED, SCOPES
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.tools import in_tool_name
from plugin_loom.kinds.user_only import USER_ONLY


def _plain(value: Any) -> Any:
    """Return the value, or None if it holds a variable, which Codex would not fill in."""
    return None if variables_in(value) else value


def _seconds(milliseconds: int) -> float:
    return milliseconds / 1000 if milliseconds % 1000 else milliseconds // 1000


_SERVER_KEYS = {
    **as_they_are(ENABLED, "required", "supports_parallel_tool_calls"),
    INCLUDED: Spelling("enabled_tools"),
    EXCLUDED: Spelling("disabled_tools", exact_names),
    "startup_timeout_ms": Spelling("startup_timeout_sec", _seconds),
    "timeout": Spelling("tool_timeout_sec", _seconds),
    SCOPES: Spelling("scopes", _plain),
    "oauth.resource": Spelling("oauth_resource", _plain),
    "oauth.clientId": Spelling("oauth.client_id", _plain),
    "oauth.callbackPort": Spelling("oauth.callback_port"),
}
_EFFORTS = ("minimal", "low", "medium", "high", "xhigh")
_SUBAGENT_KEYS = {
    "model": Spelling("model", models.for_codex),
    "effort": Spelling("model_reasoning_effort", lambda effort: effort if effort in _EFFORTS else None),
}


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    if connection.is_process:
        return filled(**_process(connection)) | account.translate(_SERVER_KEYS)
    entry = filled(**_endpoint(connection)) | account.translate(_SERVER_KEYS)
    if account.take(HELPER):
        entry["http_headers_helper"] = helper_command(account.component)
        entry |= filled(http_headers_helper_env_vars=variables_in(account.keys[HELPER]))
    return entry


def _name(server: Component) -> str:
    """Return a server's name in Codex, which starts none that has a space or a dot in its name."""
    return in_tool_name(server.name)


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


def _subagent_fields(account: Account) -> dict[str, Any]:
    if account.has_hooks:
        # Codex has no list of tools, so the adapter keeps it.
        take_limits(account)
        report_missing(account, words_of_one_client(account))
    return account.translate(_SUBAGENT_KEYS)


def _subagent(subagent: Component) -> bytes:
    fields = {
        "name": subagent.name,
        "description": subagent.description,
        **_subagent_fields(Account(subagent)),
        "developer_instructions": instructions(subagent),
    }
    lines = [f"{name} = {toml_string(text)}\n" for name, text in fields.items()]
    return "".join(lines).encode()


_SUBAGENTS = Folder(".codex/agents", kinds=(SUBAGENT,), form=Form("codex", (SUBAGENT,), _subagent), suffix=".toml")

_SERVERS = ClientFile(
    ".codex/config.toml", SERVER, server_entries("mcp_servers", _server, ("stdio", "streamable-http"), _name)
)
_RULES = ClientFile(
    ".codex/config.toml", RULE, rule_blocks("developer_instructions"), holds="all", form=AS_A_BLOCK, stand_in=Pointer()
)
"""Codex reads this key only in the nearest file that has it."""

CLIENT = Client(
    "codex",
    program="codex",
    folders=(SHARED_SKILLS, _SUBAGENTS, RULE_FILES),
    user_folders=(
        USER_SKILLS,
        UserFolder(_SUBAGENTS, UserPath(".codex", "agents", moved_by="CODEX_HOME")),
        USER_RULE_FILES,
    ),
    files=(_SERVERS, _RULES),
    user_files=tuple(
        UserFile(file, UserPath(".codex", "config.toml", moved_by="CODEX_HOME")) for file in (_SERVERS, _RULES)
    ),
    translations={SUBAGENT: _subagent_fields, **dict.fromkeys(SKILL_KINDS, taking(USER_ONLY))},
    hooks=CodexHooks(),
)
