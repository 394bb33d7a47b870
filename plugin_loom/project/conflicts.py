"""Git's conflict markers in the files that people write."""

import re

from plugin_loom.base.errors import Place, failure
from plugin_loom.base.regex import regex

_CONFLICT = regex(rb"^<{7}(?: .*)?\r?\n(?:(?!<{7}).*\n)*?={7}\r?\n(?:(?!<{7}).*\n)*?>{7}", re.MULTILINE)
_FENCE = regex(rb"^ {0,3}(?:```|~~~)", re.MULTILINE)


def conflict_line(file: str, data: bytes) -> int | None:
    """Return the line on which the first conflict starts. One in a code block of Markdown is taken for an example."""
    if b"<<<<<<<" not in data:
        return None
    for conflict in _CONFLICT.finditer(data):
        is_fenced = len(_FENCE.findall(data, 0, conflict.start())) % 2 == 1
        if not (is_fenced and file.endswith(".md")):
            return data.count(b"\n", 0, conflict.start()) + 1
    return None


def refuse_conflict(file: str, data: bytes) -> None:
    line = conflict_line(file, data)
    if line:
        hint = "resolve the conflict; if the markers are an example, indent them"
        raise failure("merge-conflict", f"`{file}` has merge conflict markers", Place(file, line), hint)


def has_markers(data: bytes) -> bool:
    return b"<<<<<<<" in data and bool(_CONFLICT.search(data))
