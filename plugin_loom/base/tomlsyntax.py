"""TOML as data, as statements with their places in the text, and as new text.

tomlkit says what a text means and whether it is valid. It knows no positions, and a document that it writes back does
not always keep its blank lines and order, so the editor works on the statements.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from plugin_loom.base.brackets import Member, Value
from plugin_loom.base.regex import regex
from plugin_loom.base.syntax import BadSyntax, KeyPath
from plugin_loom.base.values import frozen

_BARE = r"[A-Za-z0-9_-]+"
_STRING = r""""(?:[^"\\]|\\.)*+"|'[^']*'"""
_LONG_STRING = r'"""(?:[^\\]|\\.)*?"{3,5}' + r"|'''.*?'{3,5}"
_KEY_PART = regex(f"{_BARE}|{_STRING}")
_KEY = regex(rf"(?:[ \t.]|{_BARE}|{_STRING})++")
_SCALAR = regex(rf"{_LONG_STRING}|{_STRING}|[^\s,\]}}#]+(?: [0-9][^\s,\]}}#]*)?", re.DOTALL)
_STRING_OR_COMMENT = regex(rf"{_LONG_STRING}|{_STRING}|#[^\n]*", re.DOTALL)
_GAP = regex(r"(?:\s+|#[^\n]*)*")
_REST_OF_LINE = regex(r"[^\r\n]*")
_UNPRINTABLE = regex("[\x7f-\x9f\u2028\u2029]")


@frozen
class Statement:
    """A `[header]` or a `key = value` pair, from its first character to the end of its last line."""

    table: KeyPath
    """The header's path, or that of the header above the pair."""
    key: KeyPath
    start: int
    end: int
    value: Value | None
    """A header has no value."""

    @property
    def path(self) -> KeyPath:
        return self.table + self.key


def read(text: str) -> dict[str, Any]:
    import tomlkit
    from tomlkit.exceptions import ParseError, TOMLKitError

    try:
        return tomlkit.parse(text.replace("\r\n", "\n")).unwrap()
    except ParseError as bad:
        # A key that is defined twice is noticed only where its table ends, so that line would mislead.
        line = None if isinstance(bad.__cause__, TOMLKitError) else bad.line
        raise BadSyntax(_without_quotations(str(bad).rpartition(" at line ")[0]), line) from None
    except TOMLKitError as bad:
        raise BadSyntax(_without_quotations(str(bad)), None) from None


def _without_quotations(reason: str) -> str:
    """Remove the file's own text from a parser's message.

    The parser quotes a line that it takes for a bad key, and such a line may hold a secret.
    """
    return re.sub(r'(?<=^Invalid key) ".*', "", reason, flags=re.DOTALL)


def comments(text: str) -> list[str]:
    return [found[0].rstrip() for found in _STRING_OR_COMMENT.finditer(text) if found[0].startswith("#")]


def statements(text: str) -> list[Statement]:
    """Find the statements of a text that `read` accepts."""
    scanner = _Scanner(text)
    found = []
    table: KeyPath = ()
    while scanner.peek():
        start = scanner.position
        if text[start] == "[":
            scanner.position += 2 if text.startswith("[[", start) else 1
            table = scanner.key()
            key: KeyPath = ()
            value = None
        else:
            key = scanner.key()
            value = scanner.value()
        scanner.take(_REST_OF_LINE)
        found.append(Statement(table, key, start, scanner.position, value))
    return found


def render_key(path: KeyPath) -> str:
    return ".".join(part if re.fullmatch(_BARE, part) else render(part) for part in path)


def render_pair(key: KeyPath, value: object) -> str:
    return f"{render_key(key)} = {render(value)}"


class Lines(NamedTuple):
    """A text that is written over several lines, so that people can read it and git can merge it."""

    text: str
    line_end: str


def render(value: object) -> str:
    """Write a value in TOML 1.0, on one line unless it is `Lines`.

    What TOML cannot hold, which is None and half a surrogate pair, is a ValueError.
    """
    if isinstance(value, Lines):
        return _over_lines(value)
    if isinstance(value, Mapping):
        pairs = ", ".join(render_pair((key,), item) for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(render, value))}]"
    if value is None:
        raise ValueError("TOML has no null")
    # JSON spells strings, numbers and booleans in ways that TOML shares.
    rendered = json.dumps(value, ensure_ascii=False, allow_nan=False).encode().decode()
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", rendered)


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.position)
        assert found
        self.position = found.end()
        return found[0]

    def peek(self) -> str:
        self.take(_GAP)
        return self.text[self.position : self.position + 1]

    def key(self) -> KeyPath:
        """Read a key, and skip the `=` or `]` after it."""
        parts = _KEY_PART.findall(self.take(_KEY))
        self.position += 1
        return tuple(read(f"key = {part}")["key"] if part[0] in "\"'" else part for part in parts)

    def value(self) -> Value:
        opener = self.peek()
        start = self.position
        if opener not in "[{":
            self.take(_SCALAR)
            return Value(start, self.position)
        self.position += 1
        members = []
        while self.peek() not in "]}":
            begins = self.position
            key = self.key() if opener == "{" else ()
            value = self.value()
            comma = None
            if self.peek() == ",":
                comma = self.position
                self.position += 1
            members.append(Member(key, begins, value, comma))
        self.position += 1
        return Value(start, self.position, tuple(members))


def _over_lines(lines: Lines) -> str:
    """Write a multi-line string, in which only three quotes in a row, or one at the end, need an escape."""
    escaped = lines.line_end.join(render(line)[1:-1] for line in lines.text.split("\n"))
    plain = re.sub(r'(\\\\)|\\"(?!\\"|\Z)', lambda found: found[1] or '"', escaped)
    return f'"""{lines.line_end}{plain}"""'
