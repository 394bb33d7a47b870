"""Editing JSON that people keep, with comments and trailing commas. Every byte outside the edit stays."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from plugin_loom.base import brackets
from plugin_loom.base.brackets import Member, Value
from plugin_loom.base.regex import regex
from plugin_loom.base.syntax import BadSyntax, KeyPath, indentation, line_end, line_number, splice, starts_line
from plugin_loom.base.values import frozen

_GAP = regex(r"(?:[ \t\r\n]+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = regex(r'"(?:[^"\\\n]|\\.)*+"|true|false|null|-?[0-9][0-9.eE+-]*')
_UNPRINTABLE = regex("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_CLOSERS = {"{": "}", "[": "]"}
_STRING_OR_COMMENT = regex(r'"(?:[^"\\\n]|\\.)*+"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_DESCRIPTIONS = {
    **{sign: f"`{sign}`" for sign in "{}[],:#"},
    **dict.fromkeys("\u201c\u201d\u2018\u2019", "a typographic quote"),
    "'": "a single quote",
    '"': "a double quote",
    "\xa0": "a no-break space",
    "\0": "a NUL character, as in UTF-16",
    "\x1b": "a terminal's colour code",
    "<": "`<`, as in a merge conflict",
}
_MAX_DEPTH = 100

Steps = tuple[str | int, ...]
"""A path that may also lead through the items of lists."""


def read(text: str) -> dict[str, Any]:
    """Parse a JSON object. A text that has no value counts as an empty object."""
    data: dict[str, Any] = _find(_with_object(text), ()).data
    return data


def read_to_use(text: str) -> dict[str, Any]:
    """Parse a JSON object that will not be edited. As in the clients, the last of two equal keys counts."""
    data: dict[str, Any] = _Parser(text, allows_repeats=True).document()[1]
    return data


def comments(text: str) -> list[str]:
    return [found[0].rstrip() for found in _STRING_OR_COMMENT.finditer(text) if not found[0].startswith('"')]


def without_comments(text: str) -> str:
    """Return the text with only the line breaks of each comment, so that every value stays on its line."""
    return _STRING_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else "\n" * found[0].count("\n"), text)


def put(text: str, path: KeyPath, value: object) -> str:
    """Set the value at a path, and create the objects above it."""
    return put_all(text, path[:-1], {path[-1]: value})


def put_all(text: str, path: KeyPath, values: Mapping[str, object]) -> str:
    """Set several members of the object at a path, and create the object."""
    text = _with_object(text)
    found = _find_object(text, path)
    if found.missing:
        for key in reversed(found.missing):
            values = {str(key): values}
        return _add(text, found, [(f"{_render(key)}: ", value) for key, value in values.items()])
    new = [(f"{_render(key)}: ", value) for key, value in values.items() if key not in found.data]
    if new:
        text = _add(text, found, new)
    # New members come last, so the places of the others are still true.
    for member in reversed(found.value.members):
        (key,) = member.key
        if key in values and json.dumps(found.data[key], sort_keys=True) != json.dumps(values[key], sort_keys=True):
            indent = indentation(text, member.value.start) if starts_line(text, member.start) else None
            text = splice(text, member.value.start, member.value.end, _laid_out(text, values[key], indent, found.step))
    return text


def remove(text: str, path: KeyPath) -> str:
    """Drop a key if it is there. The objects above it stay."""
    return remove_all(text, path[:-1], path[-1:])


def remove_all(text: str, path: KeyPath, keys: Collection[str]) -> str:
    found = _find_object(_with_object(text), path)
    if found.missing:
        return text
    indexes = [index for index, member in enumerate(found.value.members) if member.key[0] in keys]
    return brackets.drop_all(text, found.value, indexes)


def append(text: str, path: KeyPath, *values: object) -> str:
    """Add items to the list at a path, and create the list."""
    found = _find_list(_with_object(text), path)
    if found.missing:
        return put(text, path, list(values))
    return _add(text, found, [("", value) for value in values])


def remove_item(text: str, path: Steps, *indexes: int) -> str:
    found = _find_list(_with_object(text), path)
    if found.missing or not all(0 <= index < len(found.data) for index in indexes):
        raise IndexError(indexes)
    return brackets.drop_all(text, found.value, indexes)


@frozen
class _Location:
    """The last value that exists along a path."""

    value: Value
    data: Any
    missing: Steps
    has_own_line: bool
    step: str
    """One level of the file's indentation."""


def _find(text: str, path: Steps) -> _Location:
    value, data = _Parser(text).document()
    step = "  "
    if value.members and starts_line(text, value.members[0].start):
        step = indentation(text, value.members[0].start).removeprefix(indentation(text, value.start))
    has_own_line = True
    for depth, key in enumerate(path):
        if isinstance(key, int):
            member = value.members[key]
        elif not isinstance(data, dict):
            raise _is_not("an object", path[:depth], line_number(text, value.start))
        elif key not in data:
            return _Location(value, data, path[depth:], has_own_line, step)
        else:
            member = next(member for member in value.members if member.key == (key,))
        value, data = member.value, data[key]
        has_own_line = starts_line(text, member.start)
    return _Location(value, data, (), has_own_line, step)


def _find_object(text: str, path: Steps) -> _Location:
    found = _find(text, path)
    if not isinstance(found.data, dict):
        raise _is_not("an object", path, line_number(text, found.value.start))
    return found


def _find_list(text: str, path: Steps) -> _Location:
    found = _find(text, path)
    if not found.missing and not isinstance(found.data, list):
        raise _is_not("a list", path, line_number(text, found.value.start))
    return found


def _is_not(what: str, path: Steps, line: int) -> BadSyntax:
    return BadSyntax(f"`{'.'.join(map(str, path))}` is not {what}", line)


def _with_object(text: str) -> str:
    """Give an empty object to text that has only white space and comments."""
    if _Parser(text).peek():
        return text
    if text and not text.endswith("\n"):
        text += line_end(text)
    return text + "{}" + line_end(text)


def _add(text: str, holder: _Location, labelled: Sequence[tuple[str, object]]) -> str:
    indent = brackets.margin(text, holder.value, holder.step if holder.has_own_line else None)
    members = [label + _laid_out(text, value, indent, holder.step) for label, value in labelled]
    return brackets.add_all(text, holder.value, members, indent)


def _laid_out(text: str, value: object, indent: str | None, step: str) -> str:
    if indent is None:
        return _render(value)
    return _render(value, step).replace("\n", line_end(text) + indent)


def _render(value: object, step: str | None = None) -> str:
    rendered = json.dumps(value, indent=step, ensure_ascii=False, allow_nan=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", rendered)


class _Parser:
    """A parser that gives each value twice: as its place in the text, and as data."""

    def __init__(self, text: str, *, allows_repeats: bool = False) -> None:
        self.text = text
        self._allows_repeats = allows_repeats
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
            if key and key in entries and not self._allows_repeats:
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
        """Say what should have come. What is there instead is not quoted, as it may be a secret."""
        found = self.text[self.position : self.position + 1]
        if not found:
            return self._bad(f"expected {what}, but the file ends")
        return self._bad(f"expected {what}, found {_DESCRIPTIONS.get(found, 'other text')}")

    def _bad(self, reason: str) -> BadSyntax:
        return BadSyntax(reason, line_number(self.text, self.position))
