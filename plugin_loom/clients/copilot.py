"""Copilot CLI. It reads Claude Code's files, and needs a subagent's file of its own only where the two differ."""

from dataclasses import replace
from functools import partial
from typing import Any

from plugin_loom.clients.account import Account, Spelling, Translation, taking
from plugin_loom.clients.claude import CLAUDE_RULES, CLAUDE_SUBAGENTS, SHARED_SERVERS, shared_entry, shared_name
from plugin_loom.clients.client import SHARED_SKILLS, SKILL_KINDS, Client, Folder
from plugin_loom.clients.connection import Connection, exact_names, server_entries
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.hooks.claudes_files import CopilotHooks
from plugin_loom.clients.rules import RULE_FILES, USER_RULE_FILES, Pointer, with_heading
from plugin_loom.clients.subagent_files import with_frontmatter, with_own_fields
from plugin_loom.clients.tool_lists import as_one_list, report_missing, words_of_one_client
from plugin_loom.clients.user_folders import UserFile, UserFolder, UserPath
from plugin_loom.components.component import Component, Form, Kind
from plugin_loom.components.records import filled
from plugin_loom.content.variables import variables_in
from plugin_loom.kinds import models
from plugin_loom.kinds.rule import RULE, is_always_on
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import EXCLUDED, INCLUDED, SCOPES
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED
from plugin_loom.kinds.tools import TOOLS, in_tool_name, server_and_tool, tool_and_pattern, tools_meant
from plugin_loom.kinds.user_only import USER_ONLY

_SERVER_KEYS = {
    "timeout": Spelling("timeout"),
    EXCLUDED: Spelling(EXCLUDED, exact_names),
    "oauth.clientId": Spelling("oauthClientId"),
    "oauth.callbackPort": Spelling("auth.redirectPort"),
    SCOPES: Spelling("oauthScopes"),
}
_OWN_SUBAGENT_KEYS = (USER_ONLY, "agents", "handoffs", "infer", "target", "user-invocable")
_MODEL = {"model": Spelling("model", models.for_copilot)}


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    if "GITHUB_TOKEN" in variables_in(account.component.config):
        account.limit("the client leaves `${GITHUB_TOKEN}` as text; name another variable under `servers`")
    entry = shared_entry(connection, account) | account.translate(_SERVER_KEYS)
    if connection.is_process or "claude" not in account.targets:
        return entry | account.translate({INCLUDED: Spelling("tools")})
    # Claude Code drops an HTTP server that has `tools`. The hook that keeps its list runs in Copilot too.
    if account.has_hooks:
        account.deliver(INCLUDED)
    return entry


def _users_server(connection: Connection, account: Account) -> dict[str, Any]:
    """Translate a server for the user's own file, which Claude Code does not read."""
    return _server(connection, account) | account.translate({INCLUDED: Spelling("tools")})


def _tool(subagent: Component, tool: str) -> str | None:
    """Return Copilot's name for a tool. It has no wildcard but that for all the tools of one server."""
    of_a_server = server_and_tool(tool)
    if of_a_server is None:
        return TOOLS[tool].copilot if tool in TOOLS else None
    server, name = of_a_server
    if server == "*" or ("*" in name and name != "*"):
        return None
    names = (shared_name(found) for found in subagent.servers if in_tool_name(found.name) == server)
    return f"{next(names, server)}/{name}"


def subagent_fields(account: Account) -> dict[str, Any]:
    subagent = account.component
    banned = subagent.config.get(BANNED, ())
    # Copilot's `edit` creates files too.
    also_banned = ["Edit"] if any(tool_and_pattern(tool)[0] == "Write" for tool in banned) else []
    tools = as_one_list(account, partial(_tool, subagent), also_banned)
    account.deliver(*_OWN_SUBAGENT_KEYS)
    fields = account.translate(_MODEL) | filled(**{USER_ONLY: account.take(USER_ONLY)})
    if tools is None:
        return fields
    is_narrowed = bool(banned) or "readonly" in subagent.fields or "permissionMode" in subagent.fields
    if is_narrowed:
        report_missing(account, words_of_one_client(account))
        return fields | {"tools": tools}
    # VS Code reads this file too, and knows more of the author's own words than the CLI does.
    own_words = [word for word in subagent.fields.get(ALLOWED, ()) if tools_meant(word) != (word,)]
    return fields | {"tools": list(dict.fromkeys([*own_words, *tools]))}


def _needs_own_file(subagent: Component) -> bool:
    """Return whether Copilot would misread Claude Code's file, or would not find one."""
    limits = subagent.config
    if limits.get(BANNED) or USER_ONLY in limits or any(map(server_and_tool, limits.get(ALLOWED, ()))):
        return True
    if subagent.fields and set(subagent.fields.get(ALLOWED, ["*"])) != set(limits.get(ALLOWED, ["*"])):
        return True
    model = subagent.fields.get("model", "")
    return models.for_copilot(model) not in (None, models.for_claude(model))


def _subagent(subagent: Component) -> bytes:
    return with_own_fields(subagent, subagent_fields(Account(subagent)))


COPILOT_SUBAGENTS = Folder(
    ".github/agents",
    kinds=(SUBAGENT,),
    form=Form("copilot", (SUBAGENT,), _subagent, _needs_own_file),
    suffix=".agent.md",
    replaces=CLAUDE_SUBAGENTS,
)
"""Of two subagents with one name, Copilot takes the one in this folder."""
_FOR_ALL_FILES = {"applyTo": "**"}
_INSTRUCTIONS = Folder(
    ".github/instructions",
    kinds=(RULE,),
    form=Form("copilot", (RULE,), with_heading(lambda _: _FOR_ALL_FILES), is_always_on),
    suffix=".instructions.md",
    stand_in=Pointer(heading=with_frontmatter(_FOR_ALL_FILES, "").decode()),
    only_between=True,
)
"""Copilot reads `.claude/rules` at the root and in the folder that it starts in, but in no folder between the two."""
COPILOT_TRANSLATIONS: dict[Kind, Translation] = {
    SUBAGENT: subagent_fields,
    **dict.fromkeys(SKILL_KINDS, taking(USER_ONLY, "allowed-tools", "user-invocable")),
}

CLIENT = Client(
    "copilot",
    program="copilot",
    folders=(SHARED_SKILLS, CLAUDE_SUBAGENTS, COPILOT_SUBAGENTS, CLAUDE_RULES, _INSTRUCTIONS, RULE_FILES),
    user_folders=(
        UserFolder(SHARED_SKILLS, UserPath(".agents", "skills", moved_by="COPILOT_HOME")),
        UserFolder(
            replace(COPILOT_SUBAGENTS, suffix=".md", replaces=None, falls_back=True),
            UserPath(".copilot", "agents", moved_by="COPILOT_HOME"),
        ),
        UserFolder(
            replace(_INSTRUCTIONS, only_between=False), UserPath(".copilot", "instructions", moved_by="COPILOT_HOME")
        ),
        USER_RULE_FILES,
    ),
    files=(ClientFile(SHARED_SERVERS, SERVER, server_entries("mcpServers", _server, name=shared_name)),),
    user_files=(
        UserFile(
            ClientFile(SHARED_SERVERS, SERVER, server_entries("mcpServers", _users_server, name=shared_name)),
            UserPath(".copilot", "mcp-config.json", moved_by="COPILOT_HOME"),
        ),
    ),
    translations=COPILOT_TRANSLATIONS,
    hooks_below_git_root="no hook runs",
    hooks=CopilotHooks(),
)
