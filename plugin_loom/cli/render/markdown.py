"""Text from a source stays text in a pull request: no link, mention or tag."""

import re
from collections.abc import Sequence

from plugin_loom.base.errors import count
from plugin_loom.cli.terminal import one_line
from plugin_loom.components.component import Flag


def code_span(text: str | None) -> str:
    text = one_line(text)
    if not text:
        return "none"
    if "`" not in text:
        return f"`{text}`"
    fence = _fence_for(text, shortest=1)
    return f"{fence} {text} {fence}"


def diff_block(lines: Sequence[str]) -> list[str]:
    fence = _fence_for("\n".join(lines), shortest=3)
    return [f"{fence}diff", *lines, fence]


def _fence_for(text: str, *, shortest: int) -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest_run + 1)


def flag_text(flag: Flag) -> str:
    match flag.kind:
        case "executable" | "script":
            age = "changed" if flag.old else "new"
            return f"{age} {flag.kind} {code_span(flag.path)}"
        case "policy":
            return f"the policy's `{flag.path}` went from {code_span(flag.old)} to {code_span(flag.new)}"
        case "cost":
            return f"context cost grew from {flag.old} to {flag.new} listing characters"
        case "replaced":
            return "warning: upstream changed beneath your `replace`, which does not get those changes"
        case "no-history":
            return "the old commit can no longer be fetched, so changes are known only by their hashes"
        case "tests":
            return f"{count(int(str(flag.new)), 'test script')} new or changed, which nothing in it names"
        case "unpinned":
            return f"downloads {code_span(flag.new)} without an exact version"
        case "hook" if flag.old and flag.new:
            return f"changed hook {code_span(flag.new)}: {code_span(flag.path or 'its group')}"
        case "hook":
            return f"new hook {code_span(flag.new)}" if flag.new else f"removed hook {code_span(flag.old)}"
        case "command":
            return f"runs {code_span(flag.new)} when it is loaded"
        case "server":
            return _server_text(flag)
    return f"`{flag.kind}` went from {code_span(flag.old)} to {code_span(flag.new)}"


def _server_text(flag: Flag) -> str:
    if flag.old is None:
        return f"new MCP server {code_span(flag.new)}"
    text = "changed MCP server"
    if flag.old != flag.new:
        text += f", from {code_span(flag.old)} to {code_span(flag.new)}"
    if flag.path:
        text += f", in its files {code_span(flag.path)}"
    return text


def flag_line(flag: Flag) -> str:
    return f"- {code_span(flag.key)}: {flag_text(flag)}"
