"""One vocabulary of tools. A tool goes by Claude Code's name, and is read from and written to each client's names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from plugin_loom.base.regex import regex


class Names(NamedTuple):
    """What the other clients call a tool, if they have it."""

    copilot: str | None
    gemini: str | None
    opencode: str | None


TOOLS = {
    "Bash": Names("execute", "run_shell_command", "bash"),
    "Edit": Names("edit", "replace", "edit"),
    "Write": Names("create", "write_file", "edit"),
    "Read": Names("read", "read_file", "read"),
    "Glob": Names("glob", "glob", "glob"),
    "Grep": Names("grep", "grep_search", "grep"),
    "LS": Names(None, "list_directory", "list"),
    "WebFetch": Names("web_fetch", "web_fetch", "webfetch"),
    "WebSearch": Names("web_search", "google_web_search", "websearch"),
    "TodoWrite": Names("todo", "write_todos", "todowrite"),
    "Agent": Names("agent", None, "task"),
    "Skill": Names("skill", "activate_skill", "skill"),
    "AskUserQuestion": Names("ask_user", "ask_user", "question"),
    "LSP": Names("lsp", None, "lsp"),
}
READING = ("Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "TodoWrite", "Skill", "AskUserQuestion", "LSP")
"""The tools that change no file."""
PARTS_OF_OTHERS = ("BashOutput", "KillBash", "KillShell", "LS", "NotebookEdit", "NotebookRead", "TodoRead")
"""In any other client, these are part of the tool that runs commands, edits, reads or keeps a list."""
ALL_SERVERS = "mcp__*"

_OLD_NAMES = {"MultiEdit": "Edit", "Task": "Agent"}
_OTHER_WORDS = {
    ("Bash",): "shell powershell runCommands runInTerminal terminalCommand getTerminalOutput",
    ("Edit", "Write"): "edit editFiles patch apply_patch",
    ("Write",): "createFile createDirectory",
    ("Read",): "view readFile read_many_files",
    ("Grep", "Glob"): "search codebase",
    ("Glob",): "fileSearch",
    ("Grep",): "textSearch search_file_content",
    ("LS",): "listDirectory",
    ("WebFetch", "WebSearch"): "web",
    ("WebFetch",): "fetch",
    ("TodoWrite",): "todos",
    ("Agent",): "runSubagent custom-agent",
    ("AskUserQuestion",): "askQuestions",
}
_MEANINGS: dict[str, tuple[str, ...]] = {
    **{word.lower(): (tool,) for tool, names in TOOLS.items() for word in (tool, *names) if word},
    **{word.lower(): tools for tools, words in _OTHER_WORDS.items() for word in words.split()},
}
_COPILOTS_SETS = ("agent", "browser", "edit", "execute", "read", "search", "vscode", "web")
"""`edit/editFiles` is a tool of such a set, while `db/ping` is a tool of a server."""
_WORD = regex(r"[^\s,(]+(?:\([^)]*\))?")


def split_tools(listed: Iterable[object]) -> list[str]:
    """Split a list of tools at commas and spaces. A tool with a pattern, such as `Bash(git add *)`, stays whole."""
    return [word for item in listed for word in _WORD.findall(str(item))]


def tools_meant(word: str) -> tuple[str, ...]:
    """Return the tools that a word of any client stands for. There are none if Claude Code has no such tool."""
    name, pattern = tool_and_pattern(word)
    if name in TOOLS or word.startswith("mcp__"):
        return (word,)
    group, _, member = name.rpartition("/")
    if group in _COPILOTS_SETS:
        return _MEANINGS.get(group if member == "*" else member.lower(), ())
    if group:
        return (of_server(group, member),)
    if name.startswith("mcp_"):
        server, _, tool = name.removeprefix("mcp_").partition("_")
        return (of_server(server, tool or "*"),)
    if name.lower() in _MEANINGS:
        return tuple(f"{tool}({pattern})" if pattern else tool for tool in _MEANINGS[name.lower()])
    # Claude Code adds tools all the time, and only it starts their names with a capital.
    return (word,) if name[:1].isupper() else ()


def tool_and_pattern(rule: str) -> tuple[str, str]:
    """Split a rule such as `Bash(git diff:*)`, which covers only some uses of a tool."""
    name, _, pattern = rule.partition("(")
    return name, pattern.removesuffix(")")


def current_name(rule: str) -> str:
    """Return a rule with the name that Claude Code has for the tool today."""
    name = tool_and_pattern(rule)[0]
    return _OLD_NAMES.get(name, name) + rule.removeprefix(name)


def of_server(server: str, tool: str = "*") -> str:
    """Name a tool of a server, or with `*` all of its tools."""
    prefix = ALL_SERVERS if server == "*" else f"mcp__{in_tool_name(server)}"
    return prefix if tool == "*" else f"{prefix}__{in_tool_pattern(tool)}"


def server_and_tool(rule: str) -> tuple[str, str] | None:
    """Return the server and the tool in `mcp__server__tool`. Either is `*` for all."""
    found = re.fullmatch(r"mcp__([A-Za-z0-9_-]+?|\*)(?:__([A-Za-z0-9_*-]+))?", rule)
    return (found[1], found[2] or "*") if found else None


def in_tool_name(name: str) -> str:
    """Spell the name of a server, or of its tool, as it stands in the name that a model sees."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def in_tool_pattern(pattern: str) -> str:
    return "*".join(map(in_tool_name, pattern.split("*")))
