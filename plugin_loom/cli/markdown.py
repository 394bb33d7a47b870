"""Text from a source stays text in a pull request: no link, mention or tag."""

import re
from collections.abc import Sequence

from plugin_loom.cli.terminal import one_line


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
