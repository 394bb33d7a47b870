"""Editing TOML that people keep. Every byte outside the edit stays.

Some containers have no text of their own: `a` in `[a.b]` or `a.b = 1`, and an array of tables. They go with their last
member.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from plugin_loom.base import brackets
from plugin_loom.base.brackets import Value
from plugin_loom.base.syntax import BadSyntax, KeyPath, indentation, line_end, line_number, line_start, splice
from plugin_loom.base.tomlsyntax import Statement, comments, read, render, render_key, render_pair, statements

__all__ = ["append", "comments", "put", "put_all", "read", "remove", "remove_all", "remove_item"]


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
        return _refill(text, path[:-1], {path[-1]: value}, {path[-1]: data})
    return put(remove(text, path), path, value)


def put_all(text: str, path: KeyPath, values: Mapping[str, object]) -> str:
    """Set several keys of the table at a path. Tables that have or get a header are written in one pass."""
    reached, data = _follow(text, path)
    old = data if reached == path and isinstance(data, dict) else {}
    tables = {key: value for key, value in values.items() if isinstance(value, Mapping)}
    headers = {found.path for found in statements(text) if not found.value}
    refilled = {key: tables[key] for key in tables if (*path, key) in headers and isinstance(old.get(key), dict)}
    added = {}
    if isinstance(data, dict) and _takes_headers(text, reached, (*path, "")):
        added = {key: table for key, table in tables.items() if key not in old}
    text = _refill(text, path, refilled, old)
    for key, value in values.items():
        if key not in refilled and key not in added:
            text = put(text, (*path, key), value)
    return _add_tables(text, [(f"[{render_key((*path, key))}]", table) for key, table in added.items()])


def remove_all(text: str, path: KeyPath, keys: Collection[str]) -> str:
    if _inline_table(text, (*path, "")):
        for key in keys:
            text = remove(text, (*path, key))
        return text
    text = _cut(text, [found for found in statements(text) if _key_below(path, found.path) in keys])
    return _without_needless_header(text, path)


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
    return remove_all(text, path[:-1], path[-1:])


def append(text: str, path: KeyPath, *values: object) -> str:
    """Add items to the list at a path. A new list of tables is written as `[[path]]`."""
    reached, _ = _follow_to_list(text, path)
    array = _written_value(text, path)
    if array:
        return _add_members(text, array, *map(render, values))
    tables = [value for value in values if isinstance(value, Mapping)]
    if len(tables) == len(values) and (reached == path or _takes_headers(text, reached, path)):
        return _add_tables(text, [(f"[[{render_key(path)}]]", table) for table in tables])
    if reached == path:
        raise BadSyntax(f"`{render_key(path)}` can hold only tables", _line(text, path))
    return put(text, path, list(values))


def remove_item(text: str, path: KeyPath, *indexes: int) -> str:
    reached, items = _follow_to_list(text, path)
    if reached != path or not all(0 <= index < len(items) for index in indexes):
        raise IndexError(indexes)
    array = _written_value(text, path)
    if array:
        return brackets.drop_all(text, array, indexes)
    tables: list[list[Statement]] = []
    for found in statements(text):
        if found.path == path:
            tables.append([])
        if _is_within(found.path, path):
            tables[-1].append(found)
    return _cut(text, [found for index in sorted(indexes) for found in tables[index]])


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
    """Compare two values. Unlike `==`, this tells true from 1."""
    if isinstance(old, dict) and isinstance(new, Mapping):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    return type(old) is type(new) and old == new


def _is_within(path: KeyPath, top: KeyPath) -> bool:
    return path[: len(top)] == top


def _key_below(top: KeyPath, path: KeyPath) -> str | None:
    """Return the key of the table `top` that a path leads through."""
    return path[len(top)] if len(path) > len(top) and _is_within(path, top) else None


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
        return _add_members(text, inline[0], render_pair(inline[1], value))
    dotted = _dotted_pairs(text, reached)
    if dotted:
        return _add_pair(text, dotted[-1], render_pair(path[len(dotted[-1].table) :], value))
    if isinstance(value, Mapping):
        return _add_tables(text, [(f"[{render_key(path)}]", value)])
    section = [found for found in statements(text) if found.table == path[:-1]]
    if section:
        return _add_pair(text, section[-1], render_pair(path[-1:], value))
    if path[:-1]:
        return _add_tables(text, [(f"[{render_key(path[:-1])}]", {path[-1]: value})])
    return _add_lines(text, _end_of_preamble(text), [render_pair(path, value)])


def _refill(text: str, path: KeyPath, tables: Mapping[str, Mapping[str, object]], old: Mapping[str, Any]) -> str:
    """Replace what some tables below a path hold, and leave them in their places.

    A subtable with a header of its own stays as it is written, if its value does not change.
    """
    indents: dict[str, str] = {}
    inside = [(found, str(_key_below(path, found.path))) for found in statements(text) if _key_below(path, found.path)]
    inside = [(found, name) for found, name in inside if name in tables and not _same(old[name], tables[name])]
    subtables = {(name, str(_key_below((*path, name), found.table))) for found, name in inside}
    staying = {
        (name, key) for name, key in subtables if key in tables[name] and _same(old[name][key], tables[name][key])
    }
    for found, name in reversed(inside):
        table = (*path, name)
        if found.path == table:
            indent = indents.get(name, indentation(text, found.start))
            pairs = [render_pair((key,), item) for key, item in tables[name].items() if (name, key) not in staying]
            text = _add_lines(text, found.end, [indent + pair for pair in pairs])
        elif (name, _key_below(table, found.path)) not in staying:
            indents[name] = indentation(text, found.start)
            text = _cut(text, [found])
    return text


def _without_needless_header(text: str, path: KeyPath) -> str:
    """Drop an empty header that ends the file, below its own subtables: `put` wrote it for the key that has gone."""
    within = [found for found in statements(text) if _is_within(found.path, path)]
    if len(within) > 1 and within[-1] == _header(text, path) and not text[within[-1].end :].strip():
        return _cut(text, within[-1:])
    return text


def _add_members(text: str, holder: Value, *members: str) -> str:
    return brackets.add_all(text, holder, members, brackets.margin(text, holder, None))


def _add_pair(text: str, above: Statement, pair: str) -> str:
    return _add_lines(text, above.end, [indentation(text, above.start) + pair])


def _add_tables(text: str, tables: Sequence[tuple[str, Mapping[str, object]]]) -> str:
    """Add tables, each with its header, at the end of the file. They are indented like the last table."""
    header_indent = pair_indent = ""
    for found in statements(text):
        if found.value:
            pair_indent = indentation(text, found.start)
        else:
            header_indent = indentation(text, found.start)
    lines = []
    for header, table in tables:
        lines += ["", header_indent + header]
        lines += [pair_indent + render_pair((key,), item) for key, item in table.items()]
    position = _line_above(text, len(text))
    return _add_lines(text, position, lines if position > 0 else lines[1:])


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
    if text.endswith("\r\n", 0, position):
        return position - 2
    return position - 1 if text.endswith("\n", 0, position) else position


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
