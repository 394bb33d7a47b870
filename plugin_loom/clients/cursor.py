"""Cursor, which reads the folder that is opened. This follows its documentation, and was not tried in Cursor."""

import json
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.clients.account import Account, Spelling, taking
from plugin_loom.clients.claude import CLAUDE_SUBAGENTS
from plugin_loom.clients.client import SHARED_SKILLS, SKILL_KINDS, USER_SKILLS, Client, Folder
from plugin_loom.clients.connection import Connection, respelled_variables, server_entries
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.own_files import CursorHooks
from plugin_loom.clients.subagent_files import with_own_fields
from plugin_loom.clients.tool_lists import take_limits
from plugin_loom.clients.user_folders import UserFile, UserPath
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.kinds import models
from plugin_loom.kinds.rule import RULE, is_always_on, text_of_rule
from plugin_loom.kinds.rule_keys import ON_REQUEST, PATHS, without_braces
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import SCOPES
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED
from plugin_loom.kinds.user_only import USER_ONLY, is_true

_SERVER_KEYS = {
    "oauth.clientId": Spelling("auth.CLIENT_ID"),
    "oauth.clientSecret": Spelling("auth.CLIENT_SECRET"),
    SCOPES: Spelling("auth.scopes"),
}
_SUBAGENT_KEYS = {"model": Spelling("model", models.for_cursor), "background": Spelling("is_background", is_true)}


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    if connection.is_process:
        entry = {"type": "stdio", **connection.process()}
    else:
        entry = filled(url=connection.url, headers=connection.headers)
    return dict(respelled_variables(entry | account.translate(_SERVER_KEYS), "${{env:{}}}"))


def _subagent_fields(account: Account) -> dict[str, Any]:
    """Translate a subagent. Cursor has no list of tools, so `readonly` is the nearest form of every limit."""
    allowed, banned = take_limits(account)
    fields = account.translate(_SUBAGENT_KEYS)
    if allowed is None and not banned:
        return fields
    listed = [key for key in (ALLOWED, BANNED) if key in account.component.fields]
    if listed:
        account.limit("a subagent with limits on its tools is read-only, as the client has no list of tools", *listed)
    return fields | {"readonly": True}


def _needs_own_file(subagent: Component) -> bool:
    """Return whether Cursor would miss a limit, a model or `background` in Claude Code's file."""
    model = subagent.fields.get("model", "")
    has_own_model = models.for_cursor(model) not in (None, models.for_claude(model))
    return bool(subagent.config) or has_own_model or "background" in subagent.fields


def _subagent(subagent: Component) -> bytes:
    return with_own_fields(subagent, _subagent_fields(Account(subagent)))


def _rule(rule: Component) -> bytes:
    """Write a rule. Cursor does not read `globs` as YAML: it splits the line at each comma, and keeps any quotes."""
    patterns = [part for pattern in rule.config.get(PATHS, ()) for part in without_braces(pattern, rule.key.subject)]
    lines = []
    if ON_REQUEST in rule.config:
        lines.append(f"description: {yamltree.quoted(rule.config[ON_REQUEST])}")
    if patterns:
        lines.append(f"globs: {','.join(patterns)}")
    lines.append(f"alwaysApply: {json.dumps(is_always_on(rule))}")
    return "\n".join(["---", *lines, "---", "", text_of_rule(rule)]).encode()


_RULES = Folder(".cursor/rules", kinds=(RULE,), form=Form("cursor", (RULE,), _rule), suffix=".mdc")
_SUBAGENTS = Folder(
    ".cursor/agents",
    kinds=(SUBAGENT,),
    form=Form("cursor", (SUBAGENT,), _subagent, _needs_own_file),
    suffix=".md",
    replaces=CLAUDE_SUBAGENTS,
)
_SERVERS = ClientFile(".cursor/mcp.json", SERVER, server_entries("mcpServers", _server), holds="all")

CLIENT = Client(
    "cursor",
    program="cursor",
    folders=(SHARED_SKILLS, CLAUDE_SUBAGENTS, _SUBAGENTS, _RULES),
    user_folders=(USER_SKILLS,),
    files=(_SERVERS,),
    user_files=(UserFile(_SERVERS, UserPath(".cursor", "mcp.json")),),
    translations={SUBAGENT: _subagent_fields, **dict.fromkeys(SKILL_KINDS, taking(USER_ONLY))},
    hooks=CursorHooks(),
)
