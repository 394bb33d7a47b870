"""Saying how many components agents have listed."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from plugin_loom.base.errors import count, joined_with_and

if TYPE_CHECKING:
    from plugin_loom.components.component import Kind


def count_listed(kinds: Iterable["Kind"]) -> str:
    """Count components by their kinds. Servers and hooks are in no listing."""
    return count_nouns(
        kind.noun for kind in sorted(kinds, key=lambda kind: (kind.word != "skill", kind.word)) if kind.is_listed
    )


def count_nouns(listed: Iterable[str]) -> str:
    numbers = Counter(listed)
    return counted(numbers.items()) if numbers else count(0, "skill")


def counted(counts: Iterable[tuple[str, int]]) -> str:
    """Word the counts of some nouns, as in `2 skills, 1 subagent and 1 MCP server`."""
    return joined_with_and([count(number, noun) for noun, number in counts])
