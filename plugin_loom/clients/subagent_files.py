"""What the clients' forms of a subagent have in common."""

import json
import re
from collections.abc import Callable, Iterator, Mapping

from plugin_loom.base import yamltree
from plugin_loom.base.errors import some
from plugin_loom.components.component import Component
from plugin_loom.kinds.subagent import SUBAGENT

NO_COUNTERPART_NEEDED = frozenset({"BashOutput", "KillBash", "KillShell", "NotebookEdit", "NotebookRead", "TodoRead"})
"""Parts of Claude Code's other tools, which a client that has those tools covers."""


def instructions(subagent: Component) -> str:
    return SUBAGENT.read(subagent.files, subagent.key.subject).body.strip() + "\n"


def with_frontmatter(fields: Mapping[str, object], subagent: Component) -> bytes:
    """Write a subagent with new frontmatter.

    Each value is written as JSON, which is YAML too, so a source's text stays text.
    """
    lines = [f"{name}: {_value(value)}\n" for name, value in fields.items()]
    return f"---\n{''.join(lines)}---\n\n{instructions(subagent)}".encode()


def _value(value: object) -> str:
    return yamltree.quoted(value) if isinstance(value, str) else json.dumps(value)


def tool_and_pattern(tool: str) -> tuple[str, str]:
    """`Bash(git diff:*)` allows only some uses of a tool."""
    name, _, pattern = tool.partition("(")
    return name, pattern.removesuffix(")")


def server_tool(tool: str) -> tuple[str, str] | None:
    """Return the server and the tool in `mcp__server__tool`. The tool is `*` for all of a server's."""
    found = re.fullmatch(r"mcp__([A-Za-z0-9_-]+?)(?:__([A-Za-z0-9_-]+|\*))?", tool)
    return (found[1], found[2] or "*") if found else None


def missing_tools(subagent: Component, has_counterpart: Callable[[str], object]) -> Iterator[str]:
    tools = subagent.config.get("tools", ()) if subagent.kind is SUBAGENT else ()
    missing = [tool for tool in tools if tool not in NO_COUNTERPART_NEEDED and not has_counterpart(tool)]
    if missing:
        yield f"a subagent runs without {some(missing)}, which the client does not have"
