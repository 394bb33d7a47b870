"""Adding to and dropping from a list in brackets: a JSON object or array, or a TOML inline table or array.

`drop` undoes `add` byte for byte, from the text alone.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from plugin_loom.base.syntax import KeyPath, indentation, line_end, splice, starts_line
from plugin_loom.base.values import frozen

_SPACE = " \t\r\n"


@frozen
class Value:
    """The place of a value in the text. Only a value in brackets has members."""

    start: int
    end: int
    members: tuple["Member", ...] = ()


@frozen
class Member:
    key: KeyPath
    """The key is empty in an array, and has several parts if it is dotted."""
    start: int
    value: Value
    comma: int | None


def margin(text: str, brackets: Value, step: str | None) -> str | None:
    """Return the indentation of a new member, or None if it goes on the same line.

    Empty brackets open onto lines that are indented by `step`, unless that is None.
    """
    tail = _tail(text, brackets)
    outer = indentation(text, brackets.start)
    if brackets.members:
        last = brackets.members[-1]
        if starts_line(text, last.start) or "\n" in tail:
            return indentation(text, last.start)
        return None
    if "\n" in tail:
        return outer + (step or "  ")
    if step is not None and brackets.end - brackets.start == len("{}"):
        return outer + step
    return None


def add(text: str, brackets: Value, member: str, indent: str | None) -> str:
    """Put a member last, below any comment. `indent` is what `margin` gave."""
    tail = _tail(text, brackets)
    position = brackets.end - 1 - len(tail)
    is_bare = position == brackets.start + 1
    if indent is not None:
        new = line_end(text) + indent + member
    elif is_bare:
        new = tail + member
    else:
        new = " " + member

    if is_bare and indent is not None:
        # `{}` gains a line. So does `{` with `}` below it, or `drop` could not tell the two apart.
        if not tail:
            new += line_end(text) + indentation(text, brackets.start)
        elif _closing_lines(text, brackets, tail):
            new += line_end(text)
    if not brackets.members:
        return splice(text, position, position, new)
    last = brackets.members[-1]
    if last.comma is not None:
        return splice(text, position, position, new + ",")
    return splice(splice(text, position, position, new), last.value.end, last.value.end, ",")


def add_all(text: str, brackets: Value, members: Sequence[str], indent: str | None) -> str:
    separator = ", " if indent is None else f",{line_end(text)}{indent}"
    return add(text, brackets, separator.join(members), indent)


def drop_all(text: str, brackets: Value, indexes: Iterable[int]) -> str:
    """Take out several members. The last goes first, so that the places of the others stay true."""
    members = list(brackets.members)
    for index in sorted(indexes, reverse=True):
        shorter = drop(text, brackets, index)
        if index and members[index].comma is None:
            members[index - 1] = replace(members[index - 1], comma=None)
        brackets = Value(brackets.start, brackets.end - len(text) + len(shorter), tuple(members[:index]))
        text = shorter
    return text


def drop(text: str, brackets: Value, index: int) -> str:
    """Take out a member and one comma. The comments around it stay."""
    member = brackets.members[index]
    after = text[member.value.end : brackets.end - 1]
    if member.comma is not None:
        comma = member.comma - member.value.end
        after = splice(after, comma, comma + 1)
    before = text[brackets.start + 1 : member.start]
    if member.comma is None and index:
        previous = brackets.members[index - 1].comma
        assert previous is not None
        comma = previous - brackets.start - 1
        before = splice(before, comma, comma + 1)

    gap_start = brackets.members[index - 1].value.end if index else brackets.start
    line_above = text[gap_start : member.start].rstrip(_SPACE).rpartition("\n")[2]
    inside = _joined(before, after, below_comment="//" in line_above or "#" in line_above)
    if not before.strip(_SPACE) and _closing_lines(text, brackets, inside):
        inside = inside.partition("\n")[2]
        if "\n" not in inside:
            inside = ""
    return splice(text, brackets.start + 1, brackets.end - 1, inside)


def _joined(before: str, after: str, *, below_comment: bool) -> str:
    """Close the gap that a member leaves, so that nothing moves up into a comment on the line above."""
    kept = before.rstrip(_SPACE)
    following = after.lstrip(" \t")
    if following.startswith(("\r", "\n")):
        return kept + after
    if following or below_comment:
        return before + following
    return kept + after


def _tail(text: str, brackets: Value) -> str:
    """Return the white space before the closing bracket."""
    inside = text[brackets.start : brackets.end - 1]
    return inside[len(inside.rstrip(_SPACE)) :]


def _closing_lines(text: str, brackets: Value, space: str) -> bool:
    """Return whether this is only line ends, and then the indentation of the opening bracket's line."""
    return bool(re.fullmatch(r"(\r?\n)+" + indentation(text, brackets.start), space))
