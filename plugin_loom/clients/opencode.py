"""opencode. Every restriction is a rule under `permission`, where the last rule that matches a tool decides."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from plugin_loom.base.errors import some
from plugin_loom.clients.account import Account, Spelling, as_they_are
from plugin_loom.clients.client import SHARED_SKILLS, SKILL_KINDS, USER_SKILLS, Client, Folder
from plugin_loom.clients.connection import Connection, InexpressibleError, respelled_variables, server_entries
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.hooks.own_files import OpencodeHooks
from plugin_loom.clients.rules import RULE_FILES, USER_RULE_FILES, Pointer
from plugin_loom.clients.subagent_files import decimal, instructions, whole_number, with_frontmatter
from plugin_loom.clients.tool_lists import (
    covers,
    report_missing,
    take_limits,
    tools_offered,
    tools_withheld,
    words_of_one_client,
)
from plugin_loom.clients.user_folders import UserFile, UserFolder, UserPath
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.content.variables import VARIABLE, texts_in
from plugin_loom.kinds import models
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import ENABLED, EXCLUDED, INCLUDED, SCOPES
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import BANNED
from plugin_loom.kinds.tools import TOOLS, of_server, server_and_tool, tool_and_pattern
from plugin_loom.kinds.user_only import USER_ONLY, is_true, is_user_only

_CONFIG = ".opencode/opencode.json"
_NEW_FILE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
"""A new file starts with `$schema`, because opencode rewrites a file that lacks it."""
_SERVER_KEYS = {
    **as_they_are(ENABLED, "timeout", "oauth.clientId", "oauth.clientSecret", "oauth.redirectUri"),
    SCOPES: Spelling("oauth.scope", " ".join),
}
_SUBAGENT_KEYS = {
    "model": Spelling("model", models.for_opencode),
    "maxTurns": Spelling("steps", whole_number),
    "temperature": Spelling("temperature", decimal),
    "top_p": Spelling("top_p", decimal),
    "hidden": Spelling("hidden", is_true),
}
_SERVER_TOOLS = "*_*"


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    entry: dict[str, Any]
    if connection.is_process:
        entry = {"type": "local", "command": [connection.command, *connection.args]}
        entry |= filled(environment=connection.env)
    else:
        entry = {"type": "remote", "url": connection.url, **filled(headers=connection.headers)}
    entry |= account.translate(_SERVER_KEYS)
    if not connection.is_process and account.keys.get("oauth.enabled") is False:
        entry["oauth"] = account.take("oauth.enabled")
    if "{" in account.component.name:
        raise InexpressibleError("the client would expand the server's name")
    _refuse_expansions(entry)
    return dict(respelled_variables(entry, "{{env:{}}}"))


def _refuse_expansions(value: object) -> None:
    """Refuse text that opencode would expand as `{env:...}` or `{file:...}`.

    A variable can be empty, so text that would read so without its variables is refused too.
    """
    for text in texts_in(value):
        found = re.search(r"\{(env|file):|\{[a-z]*\0", VARIABLE.sub("\0", text))
        if found:
            raise InexpressibleError(f"the client would expand the text `{found[0].rstrip(chr(0))}...}}`")


def _server_rules(account: Account) -> Iterator[ClientEntry]:
    """Yield the rules under `permission` that keep a server to its `includeTools` and `excludeTools`."""
    server = account.component.name
    included = account.take(INCLUDED)
    banned = [of_server(server, tool) for tool in account.take(EXCLUDED) or ()]
    rules = {} if included is None else {of_server(server): "deny"}
    allowed = [of_server(server, tool) for tool in included or () if "*" not in tool]
    rules |= {tool: "allow" for tool in allowed if not any(covers(ban, tool) for ban in banned)}
    rules |= dict.fromkeys(banned, "deny")
    for tool, answer in rules.items():
        yield ClientEntry(("permission",), str(_permission(tool)), answer)


def _hidden(account: Account) -> Iterator[ClientEntry]:
    """Deny the model a user-only skill. The user can still call it."""
    if is_user_only(account.component):
        account.deliver(USER_ONLY)
        yield ClientEntry(("permission", "skill"), account.component.name, "deny")


def _permission(tool: str) -> str | None:
    """Return the key under `permission` that governs a tool, or None if opencode has no key for just that tool."""
    name, pattern = tool_and_pattern(tool)
    of_a_server = server_and_tool(tool)
    if of_a_server:
        return "_".join(of_a_server)
    return TOOLS[name].opencode if name in TOOLS and (not pattern or name == "Bash") else None


def _allowing_only(allowed: list[str], subagent: Component) -> dict[str, object]:
    """Return the permissions that deny every tool which is not `allowed`.

    A tool that is allowed in full gets no rule, so that the user's own rules still hold for it.
    """
    whole = {_permission(tool) for tool in allowed if "(" not in tool}
    every_name = (*(str(names.opencode) for names in TOOLS.values()), _SERVER_TOOLS)
    permissions: dict[str, object] = {name: "deny" for name in every_name if name not in whole}
    if _SERVER_TOOLS in permissions:
        # The pattern for servers' tools matches this too, which asks by default.
        permissions["external_directory"] = "ask"
        for tool, answer in _answers_for_servers(allowed, subagent):
            _put_last(permissions, str(_permission(tool)), answer)
    commands = [pattern for name, pattern in map(tool_and_pattern, allowed) if name == "Bash" and pattern]
    if commands and "bash" not in whole:
        permissions["bash"] = {"*": "deny", **{pattern.replace(":*", " *"): "ask" for pattern in commands}}
    return permissions


def _put_last(permissions: dict[str, object], name: str, answer: str) -> None:
    permissions.pop(name, None)
    permissions[name] = answer


def _answers_for_servers(allowed: list[str], subagent: Component) -> Iterator[tuple[str, str]]:
    """Allow the tools of servers. A subagent's rules beat the project's, so they repeat each server's own limits."""
    banned = []
    for rule in allowed:
        of_a_server = server_and_tool(rule)
        if of_a_server is None or of_a_server[0] == "*":
            continue
        offered = tools_offered(subagent, of_a_server[0])
        banned += tools_withheld(subagent, of_a_server[0])
        if offered is None:
            yield rule, "allow"
        else:
            yield from ((tool, "allow") for tool in offered if covers(rule, tool))
    yield from ((tool, "deny") for tool in banned)


def _subagent_fields(account: Account) -> dict[str, Any]:
    allowed, banned = take_limits(account)
    permissions = {} if allowed is None else _allowing_only(allowed, account.component)
    report_missing(account, [*(tool for tool in allowed or () if not _permission(tool)), *words_of_one_client(account)])
    for key in account.keys:
        if key.startswith("permission.") and key != "permission.*":
            permissions.setdefault(key.removeprefix("permission."), account.take(key))
    for name in filter(None, (_permission(tool_and_pattern(tool)[0]) for tool in banned)):
        _put_last(permissions, name, "deny")
    in_part = [tool for tool in banned if tool_and_pattern(tool)[1]]
    if in_part:
        account.limit(f"a subagent runs without the whole tool of {some(in_part)}", BANNED)
    # The model cannot hand work to a primary agent, and the user can choose it.
    mode = "primary" if account.take(USER_ONLY) else "subagent"
    return {"mode": mode, **account.translate(_SUBAGENT_KEYS), **filled(permission=permissions)}


def _subagent(subagent: Component) -> bytes:
    """Write only keys that opencode knows. Claude's `tools` or `color` would stop it from starting."""
    fields = {"description": subagent.description, **_subagent_fields(Account(subagent))}
    return with_frontmatter(fields, instructions(subagent))


def _for_user(inner: str) -> UserPath:
    return UserPath(".config", f"opencode/{inner}", moved_by="XDG_CONFIG_HOME")


def _instructions(folder: Callable[[], str]) -> ClientFile:
    """Make the entry that has opencode load a folder of rules. It looks for that folder at every level."""

    def translate(_account: Account) -> Iterator[ClientEntry]:
        yield ClientEntry.item(("instructions",), f"{folder()}/*.md")

    return ClientFile(_CONFIG, RULE, translate, new_text=_NEW_FILE)


def _users_rules() -> str:
    return _for_user("rules").spelled.replace("$XDG_CONFIG_HOME", "{env:XDG_CONFIG_HOME}")


_RULES = Folder(".opencode/rules", kinds=(RULE,), suffix=".md", stand_in=Pointer())
_SUBAGENTS = Folder(".opencode/agents", kinds=(SUBAGENT,), form=Form("opencode", (SUBAGENT,), _subagent), suffix=".md")
_SERVERS = tuple(
    ClientFile(_CONFIG, SERVER, translate, new_text=_NEW_FILE)
    for translate in (server_entries("mcp", _server), _server_rules)
)
_HIDING = tuple(ClientFile(_CONFIG, kind, _hidden, new_text=_NEW_FILE) for kind in SKILL_KINDS)

CLIENT = Client(
    "opencode",
    program="opencode",
    folders=(SHARED_SKILLS, _SUBAGENTS, _RULES, RULE_FILES),
    user_folders=(
        USER_SKILLS,
        UserFolder(_SUBAGENTS, _for_user("agents")),
        UserFolder(_RULES, _for_user("rules")),
        USER_RULE_FILES,
    ),
    files=(*_SERVERS, *_HIDING, _instructions(lambda: _RULES.path)),
    user_files=tuple(
        UserFile(file, _for_user("opencode.json")) for file in (*_SERVERS, *_HIDING, _instructions(_users_rules))
    ),
    translations={SUBAGENT: _subagent_fields},
    hooks=OpencodeHooks(),
)
