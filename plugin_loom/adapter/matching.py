"""Claude Code's two tests of whether a hook is meant for a call: its `matcher`, and its `if` rule."""

from __future__ import annotations

import os
import re

from .shell import Command, TooComplexError, commands_in
from .values import TOOL_EVENTS, Json, object_at, text_at

MATCHED_FIELDS = {
    **dict.fromkeys(TOOL_EVENTS, "tool_name"),
    "SessionStart": "source",
    "SessionEnd": "reason",
    "SubagentStart": "agent_type",
    "SubagentStop": "agent_type",
    "PreCompact": "trigger",
    "PostCompact": "trigger",
    "Notification": "notification_type",
}
"""The field of the input that a matcher is tested against. At Stop and UserPromptSubmit, a matcher has no effect."""

FORMER_NAMES = {"Task": "Agent"}
_WRAPPERS = ("command", "env", "exec", "nice", "nohup", "noglob", "stdbuf", "sudo", "time", "timeout", "xargs")
_ASSIGNMENT = r"[A-Za-z_]\w*\+?="


def listed_names(matcher: str) -> list[str] | None:
    """Return the names of a matcher such as `Edit|Write` or `Bash, Write`, or None for a regular expression."""
    if not re.fullmatch(r"[\w|, -]+", matcher, re.ASCII):
        return None
    return [name.strip() for name in re.split("[|,]", matcher) if name.strip()]


def expression(matcher: str) -> re.Pattern[str]:
    """Compile a matcher, which is written for JavaScript. Only named groups are spelled differently in Python."""
    return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher))


def matches(matcher: str, name: str) -> bool:
    if matcher in ("", "*"):
        return True
    spellings = [name, *(former for former, current in FORMER_NAMES.items() if current == name)]
    names = listed_names(matcher)
    if names is not None:
        return any(spelling in names for spelling in spellings)
    return any(expression(matcher).search(spelling) for spelling in spellings)


def split_rule(rule: str) -> tuple[str, str]:
    """Return the tool and the pattern of a permission rule such as `Bash(git push *)`."""
    tool, _, rest = rule.strip().partition("(")
    return FORMER_NAMES.get(tool, tool), rest.removesuffix(")")


def names_tool(named: str, tool: str) -> bool:
    """Return True if a rule's tool stands for this tool. `mcp__db` and `mcp__db__*` stand for all tools of `db`."""
    is_whole_server = named.startswith("mcp__") and tool.startswith(f"{named}__")
    return is_whole_server or bool(re.fullmatch(_wildcards(named), tool))


def may_hold(rule: str, call: Json, start: str) -> bool:
    """Return False only if a rule surely does not hold for a call. `start` is the folder that the client started in."""
    named, pattern = split_rule(rule)
    tool = text_at(call, "tool_name")
    tool_input = object_at(call, "tool_input")
    if not names_tool(named, tool):
        return False
    if pattern in ("", "*"):
        return True
    if tool == "Bash":
        return _may_run(pattern, text_at(tool_input, "command"))
    if text_at(tool_input, "file_path"):
        return _may_name_file(pattern, tool_input["file_path"], start)
    return True


def fits(pattern: str, words: list[str]) -> bool:
    """Return True if a command fits a pattern. `git push *` and `git push:*` also cover a bare `git push`."""
    if pattern.endswith((" *", ":*")):
        return bool(re.fullmatch(_wildcards(pattern[:-2]) + "( .*)?", " ".join(words), re.DOTALL))
    return bool(re.fullmatch(_wildcards(pattern), " ".join(words), re.DOTALL))


def _wildcards(pattern: str) -> str:
    return ".*".join(map(re.escape, pattern.split("*")))


def _may_run(pattern: str, line: str) -> bool:
    try:
        commands = commands_in(line)
    except TooComplexError:
        return True
    return fits(pattern, [line.strip()]) or any(_may_be(pattern, command) for command in commands)


def _may_be(pattern: str, command: Command) -> bool:
    words = command.words
    program = next((index for index, word in enumerate(words) if not re.match(_ASSIGNMENT, word)), 0)
    # We do not know which options of a wrapper take a value, so the wrapped command can begin at any word.
    is_wrapped = any(word in _WRAPPERS for word in words[program : program + 1])
    beginnings = range(program, len(words)) if is_wrapped else [program]
    if any(fits(pattern, words[beginning:]) for beginning in (0, *beginnings)):
        return True
    if command.first_variable is None:
        return False
    known = " ".join(words[program : command.first_variable])
    fixed = pattern.partition("*")[0].rstrip(": ")
    return is_wrapped or fixed.startswith(known) or known.startswith(fixed)


def _may_name_file(pattern: str, path: str, start: str) -> bool:
    """Match a path as a `.gitignore` in the start folder would, unless the pattern begins with `//` or `~/`."""
    if re.search(r"[\[{\\!]", pattern):
        return True
    if pattern.startswith("//"):
        base, pattern = os.path.abspath(os.sep), pattern[1:]
    elif pattern.startswith("~/"):
        base, pattern = os.path.expanduser("~"), pattern[1:]
    else:
        base = start
    is_anchored = "/" in pattern.rstrip("/")
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removeprefix("./").strip("/"))
    meanings = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    glob = "".join(meanings.get(piece) or re.escape(piece) for piece in pieces)
    lead = re.escape(_with_slashes(base).rstrip("/")) + "/" if is_anchored else ".*/"
    spellings = (path, os.path.realpath(path))
    return any(re.fullmatch(f"{lead}{glob}(/.*)?", _with_slashes(name), re.IGNORECASE) for name in spellings)


def _with_slashes(path: str) -> str:
    return path.replace(os.sep, "/")
