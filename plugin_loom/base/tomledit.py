"""Editing TOML that people keep. Every byte outside the edit stays.

Some containers have no text of their own: `a` in `[a.b]` or `a.b = 1`, and an array of tables. They go with their last
member.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from plugin_loom.base import brackets
from plugin_loom.base.brackets import Value
from plugin_loom.base.syntax import BadSyntax, KeyPath, indentation, line_end, line_number, line_start, splice
from plugin_loom.base.tomlsyntax import Statement, read, render, render_key, render_pair, statements

__all__ = ["append", "put", "read", "remove", "remove_item"]


def put(text: str, path: KeyPath, value: object) -> str:
    """Set the value at a path, and create the tables above it."""
    reached, data = _follow(text, path)
    if reached != path:
        return _create(text, reached, path, value)
    if _same(data, value):
        return text
    written = _written_value(text, path)
    if written:
        return splice(text, written.start, written.end, render(value))
    header = _header(text, path)
    if header and isinstance(data, dict) and isinstance(value, Mapping):
        return _refill(text, header, value)
    return put(remove(text, path), path, value)


def remove(text: str, path: KeyPath) -> str:
    """Drop a key if it is there. Comments on lines of their own stay."""
    if _follow(text, path)[0] != path:
        return text
    inline = _inline_table(text, path)
    if inline:
        table, rest = inline
        index = next(index for index, member in enumerate(table.members) if _is_within(member.key, rest))
        # Dotted keys can spread it over several members.
        return remove(brackets.drop(text, table, index), path)
    text = _cut(text, [found for found in statements(text) if _is_within(found.path, path)])
    return _without_needless_header(text, path[:-1])


def append(text: str, path: KeyPath, value: object) -> str:
    """Add an item to the list at a path. A new list of tables is written as `[[path]]`."""
    reached, _ = _follow_to_list(text, path)
    array = _written_value(text, path)
    if array:
        return _add_member(text, array, render(value))
    if isinstance(value, Mapping) and (reached == path or _takes_headers(text, reached, path)):
        return _add_table(text, f"[[{render_key(path)}]]", value)
    if reached == path:
        raise BadSyntax(f"`{render_key(path)}` can hold only tables", _line(text, path))
    return put(text, path, [value])


def remove_item(text: str, path: KeyPath, index: int) -> str:
    reached, items = _follow_to_list(text, path)
    if reached != path or not 0 <= index < len(items):
        raise IndexError(index)
    array = _written_value(text, path)
    if array:
        return brackets.drop(text, array, index)
    tables: list[list[Statement]] = []
    for found in statements(text):
        if found.path == path:
            tables.append([])
        if _is_within(found.path, path):
            tables[-1].append(found)
    return _cut(text, tables[index])


def _follow(text: str, path: KeyPath) -> tuple[KeyPath, Any]:
    """Return as much of the path as exists, and the data there."""
    data: Any = read(text)
    for depth, key in enumerate(path):
        if not isinstance(data, dict):
            raise BadSyntax(f"`{render_key(path[:depth])}` is not a table", _line(text, path[:depth]))
        if key not in data:
            return path[:depth], data
        data = data[key]
    return path, data


def _follow_to_list(text: str, path: KeyPath) -> tuple[KeyPath, Any]:
    reached, data = _follow(text, path)
    if reached == path and not isinstance(data, list):
        raise BadSyntax(f"`{render_key(path)}` is not a list", _line(text, path))
    return reached, data


def _line(text: str, path: KeyPath) -> int:
    for found in statements(text):
        if _is_within(found.path, path) or (found.value and _is_within(path, found.path)):
            return line_number(text, found.start)
    return 1


def _same(old: object, new: object) -> bool:
    """Unlike `==`, it tells true from 1."""
    if isinstance(old, dict) and isinstance(new, Mapping):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    return type(old) is type(new) and old == new


def _is_within(path: KeyPath, top: KeyPath) -> bool:
    return path[: len(top)] == top


def _header(text: str, path: KeyPath) -> Statement | None:
    return next((found for found in statements(text) if not found.value and found.path == path), None)


def _innermost(text: str, path: KeyPath) -> tuple[Value, KeyPath] | None:
    """Return the last value along the path that is written after a `=`, and the rest of the path."""
    pair = next((found for found in statements(text) if found.value and _is_within(path, found.path)), None)
    if not pair or not pair.value:
        return None
    value, rest = pair.value, path[len(pair.path) :]
    while rest:
        member = next((member for member in value.members if _is_within(rest, member.key)), None)
        if not member:
            break
        value, rest = member.value, rest[len(member.key) :]
    return value, rest


def _written_value(text: str, path: KeyPath) -> Value | None:
    found = _innermost(text, path)
    return found[0] if found and not found[1] else None


def _inline_table(text: str, path: KeyPath) -> tuple[Value, KeyPath] | None:
    """Return the innermost inline table above the path, and the path from there."""
    found = _innermost(text, path[:-1])
    return (found[0], found[1] + path[-1:]) if found else None


def _dotted_pairs(text: str, table: KeyPath) -> list[Statement]:
    """Return the pairs whose dotted keys make the table."""
    return [found for found in statements(text) if len(found.table) < len(table) and _is_within(found.path, table)]


def _takes_headers(text: str, reached: KeyPath, path: KeyPath) -> bool:
    return not _inline_table(text, path) and not _dotted_pairs(text, reached)


def _create(text: str, reached: KeyPath, path: KeyPath, value: object) -> str:
    """Write a new key in the style of `reached`, the innermost table above it."""
    inline = _inline_table(text, path)
    if inline:
        return _add_member(text, inline[0], render_pair(inline[1], value))
    dotted = _dotted_pairs(text, reached)
    if dotted:
        return _add_pair(text, dotted[-1], render_pair(path[len(dotted[-1].table) :], value))
    if isinstance(value, Mapping):
        return _add_table(text, f"[{render_key(path)}]", value)
    section = [found for found in statements(text) if found.table == path[:-1]]
    if section:
        return _add_pair(text, section[-1], render_pair(path[-1:], value))
    if path[:-1]:
        return _add_table(text, f"[{render_key(path[:-1])}]", {path[-1]: value})
    return _add_lines(text, _end_of_preamble(text), [render_pair(path, value)])


def _refill(text: str, header: Statement, value: Mapping[str, object]) -> str:
    """Replace what a table holds, and leave it in its place."""
    contents = [found for found in statements(text) if _is_within(found.path, header.path) and found != header]
    indent = indentation(text, (contents or [header])[0].start)
    text = _cut(text, contents)
    moved = _header(text, header.path)
    assert moved
    return _add_lines(text, moved.end, [indent + render_pair((key,), item) for key, item in value.items()])


def _without_needless_header(text: str, path: KeyPath) -> str:
    """Drop an empty header that ends the file, below its own subtables: `put` wrote it for the key that has gone."""
    within = [found for found in statements(text) if _is_within(found.path, path)]
    if len(within) > 1 and within[-1] == _header(text, path) and not text[within[-1].end :].strip():
        return _cut(text, within[-1:])
    return text


def _add_member(text: str, holder: Value, member: str) -> str:
    return brackets.add(text, holder, member, brackets.margin(text, holder, None))


def _add_pair(text: str, above: Statement, pair: str) -> str:
    return _add_lines(text, above.end, [indentation(text, above.start) + pair])


def _add_table(text: str, header: str, value: Mapping[str, object]) -> str:
    """Add a table at the end of the file, indented like the last table."""
    header_indent = pair_indent = ""
    for found in statements(text):
        if found.value:
            pair_indent = indentation(text, found.start)
        else:
            header_indent = indentation(text, found.start)
    lines = [header_indent + header]
    lines += [pair_indent + render_pair((key,), item) for key, item in value.items()]
    position = _line_above(text, len(text))
    if position > 0:
        lines.insert(0, "")
    return _add_lines(text, position, lines)


def _end_of_preamble(text: str) -> int:
    """Return where a first pair goes: above the first header, and above the comments that touch it."""
    found = statements(text)
    if not found:
        return _line_above(text, len(text))
    position = line_start(text, found[0].start)
    while position > 0 and text[line_start(text, position - 1) : position].strip():
        position = line_start(text, position - 1)
    return _line_above(text, position)


def _line_above(text: str, position: int) -> int:
    """Step back over one line end, if there is one."""
    return len(re.sub(r"\r?\n\Z", "", text[:position]))


def _add_lines(text: str, position: int, lines: Sequence[str]) -> str:
    """Insert lines after the line that ends at the position, or at the top. A last line with no line end stays so."""
    ending = line_end(text)
    if position == 0:
        return splice(text, position, position, "".join(line + ending for line in lines))
    return splice(text, position, position, "".join(ending + line for line in lines))


def _cut(text: str, gone: Sequence[Statement]) -> str:
    """Undo what `_add_lines` did. A header takes along the blank line that sets it apart."""
    for found in reversed(gone):
        start = line_start(text, found.start)
        if start == 0:
            below = re.sub(r"\A\r?\n", "", text[found.end :])
            if not found.value and below.strip():
                below = re.sub(r"\A\r?\n", "", below)
            text = below
            continue
        start = _line_above(text, start)
        if not found.value:
            start = _line_above(text, start)
        text = splice(text, start, found.end)
    return text
