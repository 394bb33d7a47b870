"""Editing JSON that people keep, with comments and trailing commas. Every byte outside the edit stays."""

import json
import re
from dataclasses import dataclass
from typing import Any

from plugin_loom.base import brackets
from plugin_loom.base.brackets import Member, Value
from plugin_loom.base.syntax import BadSyntax, KeyPath, indentation, line_end, line_number, splice, starts_line

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]|\\.)*+"|true|false|null|-?[0-9][0-9.eE+-]*')
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 100


def read(text: str) -> dict[str, Any]:
    """Parse a JSON object. A text that has no value counts as an empty object."""
    data: dict[str, Any] = _find(_with_object(text), ()).data
    return data


def put(text: str, path: KeyPath, value: object) -> str:
    """Set the value at a path, and create the objects above it."""
    text = _with_object(text)
    found = _find(text, path)
    if found.missing:
        for key in reversed(found.missing[1:]):
            value = {key: value}
        return _add(text, found, f"{_render(found.missing[0])}: ", value)
    if json.dumps(found.data, sort_keys=True) == json.dumps(value, sort_keys=True):
        return text
    indent = indentation(text, found.value.start) if found.has_own_line else None
    return splice(text, found.value.start, found.value.end, _laid_out(text, value, indent, found.step))


def remove(text: str, path: KeyPath) -> str:
    """Drop a key if it is there. The objects above it stay."""
    if _find(_with_object(text), path).missing:
        return text
    holder = _find(text, path[:-1]).value
    keys = [member.key for member in holder.members]
    return brackets.drop(text, holder, keys.index(path[-1:]))


def append(text: str, path: KeyPath, value: object) -> str:
    """Add an item to the list at a path, and create the list."""
    found = _find_list(_with_object(text), path)
    if found.missing:
        return put(text, path, [value])
    return _add(text, found, "", value)


def remove_item(text: str, path: KeyPath, index: int) -> str:
    found = _find_list(_with_object(text), path)
    if found.missing or not 0 <= index < len(found.data):
        raise IndexError(index)
    return brackets.drop(text, found.value, index)


@dataclass(frozen=True)
class _Location:
    """The last value that exists along a path."""

    value: Value
    data: Any
    missing: KeyPath
    has_own_line: bool
    step: str
    """One level of the file's indentation."""


def _find(text: str, path: KeyPath) -> _Location:
    value, data = _Parser(text).document()
    step = "  "
    if value.members and starts_line(text, value.members[0].start):
        step = indentation(text, value.members[0].start).removeprefix(indentation(text, value.start))
    has_own_line = True
    for depth, key in enumerate(path):
        if not isinstance(data, dict):
            raise BadSyntax(f"`{'.'.join(path[:depth])}` is not an object", line_number(text, value.start))
        if key not in data:
            return _Location(value, data, path[depth:], has_own_line, step)
        member = next(member for member in value.members if member.key == (key,))
        value, data = member.value, data[key]
        has_own_line = starts_line(text, member.start)
    return _Location(value, data, (), has_own_line, step)


def _find_list(text: str, path: KeyPath) -> _Location:
    found = _find(text, path)
    if not found.missing and not isinstance(found.data, list):
        raise BadSyntax(f"`{'.'.join(path)}` is not a list", line_number(text, found.value.start))
    return found


def _with_object(text: str) -> str:
    """Give an empty object to text that has only white space and comments."""
    if _Parser(text).peek():
        return text
    if text and not text.endswith("\n"):
        text += line_end(text)
    return text + "{}" + line_end(text)


def _add(text: str, holder: _Location, label: str, value: object) -> str:
    indent = brackets.margin(text, holder.value, holder.step if holder.has_own_line else None)
    return brackets.add(text, holder.value, label + _laid_out(text, value, indent, holder.step), indent)


def _laid_out(text: str, value: object, indent: str | None, step: str) -> str:
    if indent is None:
        return _render(value)
    return _render(value, step).replace("\n", line_end(text) + indent)


def _render(value: object, step: str | None = None) -> str:
    rendered = json.dumps(value, indent=step, ensure_ascii=False, allow_nan=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", rendered)


class _Parser:
    """A parser that gives each value twice: as its place in the text, and as data."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def peek(self) -> str:
        """Move to the next character that is not white space or a comment. Empty at the end."""
        gap = _GAP.match(self.text, self.position)
        assert gap
        self.position = gap.end()
        return self.text[self.position : self.position + 1]

    def document(self) -> tuple[Value, Any]:
        if self.peek() != "{":
            raise self._expected("an object")
        root = self._value(0)
        if self.peek():
            raise self._expected("the end of the file")
        return root

    def _value(self, depth: int) -> tuple[Value, Any]:
        if self.peek() not in _CLOSERS:
            return self._scalar()
        if depth > _MAX_DEPTH:
            raise self._bad(f"values are nested over {_MAX_DEPTH} deep")
        start = self.position
        closer = _CLOSERS[self.text[start]]
        self.position += 1
        members: list[Member] = []
        entries: dict[KeyPath, Any] = {}
        items = []
        while self.peek() != closer:
            if members and members[-1].comma is None:
                raise self._expected(f"`,` or `{closer}`")
            begins = self.position
            key = self._key() if closer == "}" else ()
            if key and key in entries:
                raise self._bad(f"the key `{key[0]}` is there twice")
            value, item = self._value(depth + 1)
            entries[key] = item
            items.append(item)
            members.append(Member(key, begins, value, self._comma()))
        self.position += 1
        data = items if closer == "]" else {key[0]: item for key, item in entries.items()}
        return Value(start, self.position, tuple(members)), data

    def _key(self) -> KeyPath:
        if self.peek() != '"':
            raise self._expected("a key in double quotes")
        _, key = self._scalar()
        if self.peek() != ":":
            raise self._expected("`:`")
        self.position += 1
        return (key,)

    def _comma(self) -> int | None:
        if self.peek() != ",":
            return None
        self.position += 1
        return self.position - 1

    def _scalar(self) -> tuple[Value, Any]:
        token = _SCALAR.match(self.text, self.position)
        if not token:
            raise self._expected("a value")
        try:
            data = json.loads(token[0])
        except ValueError:
            raise self._bad("a string or a number is not valid") from None
        self.position = token.end()
        return Value(token.start(), token.end()), data

    def _expected(self, what: str) -> BadSyntax:
        found = self.text[self.position :].partition("\n")[0].strip()[:20]
        return self._bad(f"expected {what}, found `{found}`" if found else f"expected {what}, but the file ends")

    def _bad(self, reason: str) -> BadSyntax:
        return BadSyntax(reason, line_number(self.text, self.position))
