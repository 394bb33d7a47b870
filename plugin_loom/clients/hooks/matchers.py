"""A hook's matcher in each client's names, and the matchers that can match nothing.

The adapter tests the matcher as it was written. An entry's matcher only spares it the calls that cannot concern the
hook, so it may match more, but never less. The exception is Claude Code, where the launcher relies on the entry's.
"""

import re
from collections.abc import Iterator

from plugin_loom.adapter.matching import FORMER_NAMES, expression, listed_names, matches
from plugin_loom.adapter.tools import PATCH, TOOLS
from plugin_loom.adapter.values import TOOL_EVENTS
from plugin_loom.base.regex import regex
from plugin_loom.clients.hooks.launches import PlacedHook
from plugin_loom.kinds.hooks import Hook

_ONLY_CLAUDES = ("MultiEdit", "NotebookEdit", "NotebookRead", "PowerShell", "ToolSearch", "Monitor", "LSP")
_CLAUDES_TOOLS = sorted(
    {name for tools in TOOLS.values() for name, _ in tools.values() if name != PATCH} | {*_ONLY_CLAUDES, *FORMER_NAMES}
)
_ANCHORED_WORDS = regex(r"\^(\w+|\((\?:)?[\w|]+\))\$")
_COPILOTS_SERVER_TOOL = "(?!mcp__).+-.+"


def matches_all(matcher: str) -> bool:
    return matcher in ("", "*", ".*")


def may_match_a_servers_tool(matcher: str) -> bool:
    is_words = listed_names(matcher) is not None or _ANCHORED_WORDS.fullmatch(matcher)
    return "mcp__" in matcher or not is_words


def own_tools(client: str, matcher: str) -> list[str]:
    """Return the names of a client's built-in tools that a matcher stands for."""
    tools = []
    for own, (name, _) in TOOLS[client].items():
        if any(matches(matcher, meant) for meant in (("Write", "Edit") if name == PATCH else (name,))):
            tools.append(own)
    # A tool that Claude Code does not have reaches the hook under the client's own name.
    unknown = [name for name in listed_names(matcher) or () if name not in (*_CLAUDES_TOOLS, *TOOLS[client])]
    return [*tools, *(name for name in unknown if not name.startswith("mcp__"))]


def own_pattern(client: str, matcher: str, server_tools: str) -> str | None:
    """Return a client's regular expression for a tool's matcher, or None if the client has no such tool.

    `server_tools` is the client's expression for the tools of all servers.
    """
    if matches_all(matcher):
        return ""
    alternatives = own_tools(client, matcher)
    if server_tools and may_match_a_servers_tool(matcher):
        alternatives.append(server_tools)
    return f"^({'|'.join(alternatives)})$" if alternatives else None


def for_claudes_file(placed: PlacedHook, *, with_copilot: bool) -> str:
    """Return the matcher for the file that Claude Code and Copilot share."""
    matcher = placed.hook.matcher
    if matches_all(matcher):
        return ""
    is_for_copilots_tools = with_copilot and placed.hook.event in TOOL_EVENTS
    copilots = []
    if is_for_copilots_tools:
        copilots = [name for name in own_tools("copilot", matcher) if name in (PATCH, "skill")]
    listed = listed_names(matcher)
    if listed is not None:
        installed = [as_installed(FORMER_NAMES.get(name, name), placed) for name in listed]
        of_servers = [name for name in installed if name.startswith("mcp__") and is_for_copilots_tools]
        copilots += [name.removeprefix("mcp__").replace("__", "-", 1) for name in of_servers]
        return "|".join(dict.fromkeys([*installed, *copilots]))
    # The launcher hands each call with one of these names to the adapter.
    others = [*_renamed_patterns(placed), *copilots]
    if is_for_copilots_tools and may_match_a_servers_tool(matcher):
        others.append(_COPILOTS_SERVER_TOOL)
    # Copilot wants a matcher to cover the whole name.
    own = f".*(?:{matcher}).*" if is_for_copilots_tools else matcher
    return f"{own}|^(?:{'|'.join(others)})$" if others else own


def _renamed_patterns(placed: PlacedHook) -> Iterator[str]:
    is_for_tools = placed.hook.event in TOOL_EVENTS
    for installed in placed.names_in_plugin:
        if installed.startswith("mcp__") == is_for_tools:
            yield f"{installed}.*" if is_for_tools else installed


def as_installed(text: str, placed: PlacedHook) -> str:
    """Return a name or a rule with the installed name of each server and subagent of a plugin."""
    for installed, in_plugin in placed.names_in_plugin.items():
        text = text.replace(in_plugin, installed)
    return text


def is_valid(matcher: str) -> bool:
    try:
        expression("" if matches_all(matcher) else matcher)
    except re.error:
        return False
    return True


def matcher_fault(hook: Hook) -> str | None:
    """Return why a matcher misses the tool that its author must have meant, or None."""
    matcher = hook.matcher
    if not is_valid(matcher):
        return "is not a regular expression"
    if hook.event not in TOOL_EVENTS or matches_all(matcher):
        return None
    if matcher != matcher.strip():
        return "has spaces around it, which are part of no tool's name"
    listed = listed_names(matcher)
    if listed is not None:
        return next(filter(None, (_name_fault(name, listed) for name in listed)), None)
    if any(matches(matcher, tool) for tool in _CLAUDES_TOOLS):
        return None
    if matcher.partition("(")[0] in _CLAUDES_TOOLS or " " in matcher:
        return "can match no tool, as it is tested against the tool's name alone; a rule belongs under `if`"
    meant = [tool for tool in _CLAUDES_TOOLS if re.search(expression(matcher).pattern, tool, re.IGNORECASE)]
    return f"can match no tool; the tool is spelled `{meant[0]}`" if meant and "mcp" not in matcher else None


def _name_fault(name: str, listed: list[str]) -> str | None:
    if name.startswith("mcp__") and name.count("__") == 1:
        return f"names a server and no tool; write `{name}__.*` for all of its tools"
    if " " in name:
        return "can match no tool; separate names with `|`"
    meant = [tool for tool in _CLAUDES_TOOLS if tool.lower() == name.lower()]
    meant += [tools[name][0] for tools in TOOLS.values() if name in tools and name != PATCH]
    if meant and name not in _CLAUDES_TOOLS and meant[0] not in listed:
        return f"has `{name}`, which can match no tool; the tool is spelled `{meant[0]}`"
    return None
