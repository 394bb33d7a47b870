"""Gemini CLI, which reads only the folder that it starts in, and has its own names for tools."""

import re
from collections.abc import Iterator
from typing import Any

from plugin_loom.base.regex import regex
from plugin_loom.clients.account import Account, Spelling, as_they_are
from plugin_loom.clients.client import SHARED_SKILLS, SKILL_KINDS, Client, Folder
from plugin_loom.clients.connection import Connection, exact_names, server_entries
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.hooks.own_files import GeminiHooks
from plugin_loom.clients.rules import AS_A_BLOCK, USER_RULE_FILES, Pointer, rule_blocks, rule_files
from plugin_loom.clients.subagent_files import decimal, instructions, toml_string, whole_number, with_frontmatter
from plugin_loom.clients.tool_lists import as_one_list, report_missing, words_of_one_client
from plugin_loom.clients.user_folders import UserFile, UserFolder, UserPath
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.components.shared_files import OTHER_CLIENTS, files_for
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds import models
from plugin_loom.kinds.document import document_kind
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import EXCLUDED, INCLUDED, SCOPES
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.tools import TOOLS, server_and_tool
from plugin_loom.kinds.user_only import CODEX_FILE, USER_ONLY, is_user_only
from plugin_loom.references.readers import without_arguments_note

_SETTINGS = ".gemini/settings.json"
_SERVER_KEYS = {
    **as_they_are("timeout", INCLUDED, "authProviderType", "targetAudience", "targetServiceAccount"),
    **as_they_are("oauth.enabled", "oauth.clientId", "oauth.clientSecret", SCOPES, "oauth.audiences"),
    **as_they_are("oauth.authorizationUrl", "oauth.tokenUrl", "oauth.redirectUri"),
    EXCLUDED: Spelling(EXCLUDED, exact_names),
}
_SUBAGENT_KEYS = {
    "model": Spelling("model", models.for_gemini),
    "maxTurns": Spelling("max_turns", whole_number),
    "timeout_mins": Spelling("timeout_mins", whole_number),
    "temperature": Spelling("temperature", decimal),
}
_TEMPLATE = regex(r"(\$)\{(?=[A-Za-z0-9_]+\})(?!query\})")
"""Gemini fails a subagent whose text has `${name}`, unless that is its own `${query}`."""
_INJECTION = regex(r"([!@])\{")
"""In a command, Gemini runs `!{...}` in a shell, and puts the file `@{...}` into the prompt."""


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    if connection.is_process:
        return connection.process() | account.translate(_SERVER_KEYS)
    address = {"type": "sse", "url": connection.url} if connection.transport == "sse" else {"httpUrl": connection.url}
    return address | filled(headers=connection.headers) | account.translate(_SERVER_KEYS)


def _tool(tool: str) -> str | None:
    """Return Gemini's name for a tool.

    A tool that is allowed only in part has none, because the whole tool would allow more.
    """
    of_a_server = server_and_tool(tool)
    if of_a_server is None:
        return TOOLS[tool].gemini if tool in TOOLS else None
    server, name = of_a_server
    if server == "*":
        return "mcp_*" if name == "*" else None
    # Gemini takes the first underscore for the end of the server's name, which matters only to a wildcard.
    is_readable = "*" not in name or (name == "*" and "_" not in server)
    return f"mcp_{server}_{name}" if is_readable else None


def _subagent_fields(account: Account) -> dict[str, Any]:
    tools = as_one_list(account, _tool)
    report_missing(account, words_of_one_client(account))
    return account.translate(_SUBAGENT_KEYS) | ({} if tools is None else {"tools": tools})


def _subagent(subagent: Component) -> bytes:
    """Write only keys that Gemini knows. Any other, such as `color`, would drop the subagent."""
    fields = {"name": subagent.name, "description": subagent.description, **_subagent_fields(Account(subagent))}
    return with_frontmatter(fields, _escaped(instructions(subagent), _TEMPLATE))


def _escaped(text: str, syntax: re.Pattern[str]) -> str:
    """Keep Gemini from acting on a piece of text. It has no escape of its own, so this uses Markdown's."""
    signs = dict.fromkeys(syntax.findall(text))
    if not signs:
        return text
    escapes = " and ".join(f"`{sign}\\{{`" for sign in signs)
    return f"In the text below, read {escapes} without the backslash.\n\n" + syntax.sub(r"\1\\{", text)


def _command(skill: Component) -> bytes:
    """Write the command by which the user calls a skill that is hidden from the model."""
    files = files_for(skill.files, SKILL_FILE, OTHER_CLIENTS)
    body = without_arguments_note(document_kind(skill.key).read(files, skill.key.subject).body).strip()
    prompt = _escaped(re.sub(r"\$ARGUMENTS(?![\w\[])", "{{args}}", body), _INJECTION)
    if files.keys() - {SKILL_FILE, CODEX_FILE}:
        folders = f"`{SHARED_SKILLS.path}/{skill.name}` or `{_SKILLS.path}/{skill.name}`"
        prompt += f"\n\nThe other files of this command are in {folders}. Its relative paths lead from there."
    return f"description = {toml_string(skill.description)}\nprompt = {toml_string(prompt)}\n".encode()


def _hidden(account: Account) -> Iterator[ClientEntry]:
    """Switch a user-only skill off, which hides it from the model. The user calls its command instead."""
    if is_user_only(account.component):
        account.deliver(USER_ONLY)
        yield ClientEntry.item(("skills", "disabled"), account.component.name)


def _context_file(_account: Account) -> Iterator[ClientEntry]:
    yield ClientEntry.item(("context", "fileName"), _RULES.path)


_RULE_FILES = rule_files(".gemini/rule-files", inherits=False)
_RULES = ClientFile(
    ".gemini/rules.md", RULE, rule_blocks(), form=AS_A_BLOCK, stand_in=Pointer(in_start_folder=_RULE_FILES.path)
)
"""Gemini loads a context file from every level, and from its own folder in the user's home."""
_CONTEXT = ClientFile(_SETTINGS, RULE, _context_file, holds="all")
_SKILLS = Folder(".gemini/skills", inherits=False, also_reads=SHARED_SKILLS.path)
_COMMANDS = Folder(
    ".gemini/commands", inherits=False, form=Form("gemini", SKILL_KINDS, _command, is_user_only), suffix=".toml"
)
_SUBAGENTS = Folder(
    ".gemini/agents", (SUBAGENT,), inherits=False, form=Form("gemini", (SUBAGENT,), _subagent), suffix=".md"
)
_SERVERS = ClientFile(_SETTINGS, SERVER, server_entries("mcpServers", _server), holds="all")
_HIDING = tuple(ClientFile(_SETTINGS, kind, _hidden, holds="all") for kind in SKILL_KINDS)


def _for_user(path: str) -> UserPath:
    return UserPath("", path, moved_by="GEMINI_CLI_HOME")


CLIENT = Client(
    "gemini",
    program="gemini",
    folders=(_SKILLS, _COMMANDS, _SUBAGENTS, _RULE_FILES),
    user_folders=(
        *(UserFolder(folder, _for_user(folder.path)) for folder in (SHARED_SKILLS, _COMMANDS, _SUBAGENTS)),
        USER_RULE_FILES,
    ),
    files=(_SERVERS, *_HIDING, _RULES, _CONTEXT),
    user_files=(
        *(UserFile(file, _for_user(_SETTINGS)) for file in (_SERVERS, *_HIDING, _CONTEXT)),
        UserFile(_RULES, _for_user(f".gemini/{_RULES.path}")),
    ),
    translations={SUBAGENT: _subagent_fields},
    hooks=GeminiHooks(),
)
