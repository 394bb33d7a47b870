"""Claude Code."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from plugin_loom.clients.account import Account, Spelling, as_they_are, taking
from plugin_loom.clients.client import SKILL_KINDS, Client, Folder
from plugin_loom.clients.connection import Connection, exact_names, helper_command, not_for_pipx, server_entries
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.hooks.claudes_files import ClaudeHooks
from plugin_loom.clients.rules import RULE_FILES, USER_RULE_FILES, Pointer
from plugin_loom.clients.tool_lists import report_missing, take_limits, words_of_one_client
from plugin_loom.clients.user_folders import UserFile, UserFolder, UserPath
from plugin_loom.components.component import Component
from plugin_loom.components.records import filled
from plugin_loom.components.shared_files import CLAUDE
from plugin_loom.kinds import models
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.rule_keys import PATHS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import EXCLUDED, HELPER, INCLUDED, SCOPES
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.tools import in_tool_name, of_server
from plugin_loom.kinds.user_only import USER_ONLY

_SERVER_KEYS = {
    **as_they_are("timeout", "alwaysLoad", "oauth.clientId", "oauth.callbackPort", "oauth.authServerMetadataUrl"),
    SCOPES: Spelling(SCOPES, " ".join),
}
_SUBAGENT_KEYS = {
    **as_they_are(
        "background", "effort", "initialPrompt", "isolation", "maxTurns", "memory", "permissionMode", "skills"
    ),
    "model": Spelling("model", models.for_claude),
}
_SKILL_KEYS = (
    *(USER_ONLY, "agent", "allowed-tools", "arguments", "context", "disallowed-tools", "effort", "hooks", "model"),
    *("paths", "shell", "user-invocable", "when_to_use"),
)


def shared_entry(connection: Connection, account: Account) -> dict[str, Any]:
    """Return the part of a server's entry in `.mcp.json` that is the same for Claude Code and Copilot."""
    if not connection.is_process:
        transport = "http" if connection.transport == "streamable-http" else connection.transport
        return {"type": transport, "url": connection.url, **filled(headers=connection.headers)}
    if "copilot" in account.targets:
        connection = replace(connection, args=not_for_pipx(connection.command, connection.args))
    return connection.process()


def shared_name(server: Component) -> str:
    """Return a server's name in `.mcp.json`. The adapter needs a name that both clients put in a tool's name alike."""
    return in_tool_name(server.name) if INCLUDED in server.config else server.name


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    entry = shared_entry(connection, account) | account.translate(_SERVER_KEYS)
    if not connection.is_process and account.take(HELPER):
        entry[HELPER] = helper_command(account.component)
    if account.has_hooks:
        # A ban of all of a server's tools would beat any rule that allows one, so the adapter keeps the list.
        account.deliver(INCLUDED)
    return entry


def _bans(account: Account) -> Iterator[ClientEntry]:
    """Yield a `deny` rule for each tool that a server's entry excludes."""
    banned = account.translate({EXCLUDED: Spelling(EXCLUDED, exact_names)}).get(EXCLUDED, ())
    for tool in banned:
        yield ClientEntry.item(("permissions", "deny"), of_server(account.component.name, tool))


def subagent_as_it_is(account: Account) -> None:
    """Account for the file of `.claude/agents`, which is in Claude Code's words already."""
    take_limits(account)
    report_missing(account, words_of_one_client(account))
    account.translate(_SUBAGENT_KEYS)


SHARED_SERVERS = ".mcp.json"
CLAUDE_SUBAGENTS = Folder(".claude/agents", kinds=(SUBAGENT,), suffix=".md")
CLAUDE_RULES = Folder(".claude/rules", kinds=(RULE,), suffix=".md", stand_in=Pointer(has=(PATHS,)))

_SKILLS = Folder(".claude/skills", reader=CLAUDE)
_TRANSPORTS = ("stdio", "streamable-http", "sse", "ws")
_SERVERS = ClientFile(SHARED_SERVERS, SERVER, server_entries("mcpServers", _server, _TRANSPORTS, shared_name))
_BANS = ClientFile(".claude/settings.json", SERVER, _bans, holds="all")

CLIENT = Client(
    "claude",
    program="claude",
    folders=(_SKILLS, CLAUDE_SUBAGENTS, CLAUDE_RULES, RULE_FILES),
    user_folders=(
        UserFolder(_SKILLS, UserPath(".claude", "skills", moved_by="CLAUDE_CONFIG_DIR")),
        UserFolder(CLAUDE_SUBAGENTS, UserPath(".claude", "agents", moved_by="CLAUDE_CONFIG_DIR")),
        UserFolder(CLAUDE_RULES, UserPath(".claude", "rules", moved_by="CLAUDE_CONFIG_DIR")),
        USER_RULE_FILES,
    ),
    files=(
        _SERVERS,
        # Every clone has the first file, but Claude Code reads only the second from any folder.
        _BANS,
        ClientFile(".claude/settings.local.json", SERVER, _bans, holds="every scope", is_local=True),
    ),
    user_files=(
        UserFile(replace(_SERVERS, is_private=True), UserPath("", ".claude.json", moved_by="CLAUDE_CONFIG_DIR")),
        UserFile(_BANS, UserPath(".claude", "settings.json", moved_by="CLAUDE_CONFIG_DIR")),
    ),
    translations={SUBAGENT: subagent_as_it_is, **dict.fromkeys(SKILL_KINDS, taking(*_SKILL_KEYS))},
    hooks_below_git_root="hooks run only when the client is started in the project's root",
    hooks=ClaudeHooks(),
)
