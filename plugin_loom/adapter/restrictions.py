"""Enforces the lists of tools that a client's config cannot hold: a subagent's in Codex, a server's in Claude Code."""

from __future__ import annotations

import re

from .matching import fits, may_hold, names_tool, split_rule
from .shell import Command, TooComplexError, commands_in
from .values import Json, Verdict, object_at, text_at

_READ_WHATEVER_THEIR_OPTIONS = ("cat", "cut", "grep", "head", "ls", "nl", "pwd", "tail", "wc")
_OPTIONS_THAT_DO_MORE = {
    "find": re.compile(r"-(exec|ok|delete|fprint|fls)"),
    "rg": re.compile(r"--(pre|hostname-bin|search-zip)|-[^-]*z"),
}
_LINE_RANGE = re.compile(r"\d+(,(\d+|\$))?p")
_READERS = ", ".join(sorted([*_READ_WHATEVER_THEIR_OPTIONS, *_OPTIONS_THAT_DO_MORE, "sed -n 1,9p"]))
_READING_TOOLS = ("Read", "Grep", "Glob", "LS")
_PART_OF_BEING_A_SUBAGENT = re.compile(r"(collaboration)?(send_message|wait_agent|list_agents)|wait|clock\w+")


def judge(restriction: Json, call: Json, start: str) -> Verdict:
    if "server" in restriction:
        return _judge_servers_tool(restriction, text_at(call, "tool_name"))
    if call.get("agent_type") != restriction["subagent"] or _is_allowed(restriction, call, start):
        return Verdict()
    reason = f"The subagent {restriction['subagent']} may not make this call of {call['tool_name']}."
    if "tools" in restriction:
        reason += f" Its tools are: {', '.join(restriction['tools']) or 'none'}."
    if call["tool_name"] == "Bash" and _may_read(restriction):
        reason += f" To read files, it may run these programs, with no redirection or substitution: {_READERS}."
    return Verdict("deny", reason)


def _judge_servers_tool(restriction: Json, tool: str) -> Verdict:
    prefix = f"mcp__{restriction['server']}__"
    is_listed = any(fits(pattern, [tool.removeprefix(prefix)]) for pattern in restriction["tools"])
    if is_listed or not tool.startswith(prefix):
        return Verdict()
    allowed = ", ".join(restriction["tools"]) or "none"
    return Verdict("deny", f"The tool {tool} is not among the allowed tools of its server, which are: {allowed}.")


def _is_allowed(restriction: Json, call: Json, start: str) -> bool:
    tool = call["tool_name"]
    if _PART_OF_BEING_A_SUBAGENT.fullmatch(tool):
        return True
    banned = [rule for rule in restriction.get("disallowedTools", ()) if may_hold(rule, call, start)]
    rules = [split_rule(rule) for rule in restriction.get("tools", ["*"])]
    patterns = [pattern for named, pattern in rules if names_tool(named, tool)]
    if not banned and ("" in patterns or "*" in patterns):
        return True
    # A pattern for another tool, such as `Edit(docs/**)`, allows nothing here: `may_hold` errs toward yes.
    if tool != "Bash" or any(split_rule(rule)[1] for rule in banned):
        return False
    try:
        commands = commands_in(text_at(object_at(call, "tool_input"), "command"))
    except TooComplexError:
        return False
    return all(_may_run(restriction, command, [] if banned else patterns) for command in commands)


def _may_run(restriction: Json, command: Command, patterns: list[str]) -> bool:
    if command.redirections or command.first_variable is not None:
        return False
    if any(fits(pattern, command.words) for pattern in patterns):
        return True
    return _may_read(restriction) and _only_reads(command)


def _may_read(restriction: Json) -> bool:
    """Return whether a subagent may read. Codex reads through its shell, so it then gets programs that only read."""
    if any(split_rule(rule)[0] == "Read" for rule in restriction.get("disallowedTools", ())):
        return False
    return any(tool in _READING_TOOLS for tool in restriction.get("tools", _READING_TOOLS))


def _only_reads(command: Command) -> bool:
    program, *arguments = command.words
    if program in _READ_WHATEVER_THEIR_OPTIONS:
        return True
    if command.has_wildcard:
        # A file can have the name of an option.
        return False
    if program == "sed":
        prints_lines = arguments[:1] == ["-n"] and any(map(_LINE_RANGE.fullmatch, arguments[1:2]))
        return prints_lines and not any(word.startswith("-") for word in arguments[2:])
    return program in _OPTIONS_THAT_DO_MORE and not any(map(_OPTIONS_THAT_DO_MORE[program].match, arguments))
