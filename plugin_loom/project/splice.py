"""Editing the config's text in place: every byte outside the changed value stays."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.text import newline_of
from plugin_loom.base.yamltree import Node, quoted, scalar
from plugin_loom.project.config import parse_yaml
from plugin_loom.project.layout import CONFIG

Path = tuple[str | int, ...]
Value = str | list[Any] | dict[str, Any]


def put(text: str, path: Path, value: Value) -> str:
    """Set a value, creating the keys above it. Only a scalar can be replaced."""
    return _edit(text, path, value, lambda data: _holder(data, path).__setitem__(path[-1], value))


def extend(text: str, path: Path, values: list[Any]) -> str:
    """Add to the end of a list, creating it if need be."""

    def change(data: Any) -> None:
        holder = _holder(data, path)
        holder[path[-1]] = [*(holder.get(path[-1]) or []), *values]

    return _edit(text, path, values, change)


def remove(text: str, path: Path) -> str:
    """Take out a key or an item. Comments on its lines stay."""
    return _edit(text, path, None, lambda data: _holder(data, path).pop(path[-1]))


def _edit(original: str, path: Path, value: Value | None, change: Callable[[Any], object]) -> str:
    """Splice, then parse again: the result counts only if exactly the intended data changed."""
    text = original.lstrip("\ufeff")
    tree = parse_yaml(text)
    intended = tree.data()
    change(intended)
    splicer = _Splicer(text)
    edited = splicer.remove(tree, path) if value is None else splicer.put(tree, path, value)
    try:
        if _without_empties(parse_yaml(edited).data()) == _without_empties(intended):
            return original[: len(original) - len(text)] + edited
    except PluginLoomError:
        pass
    name = ".".join(str(step) for step in path)
    lines = [] if value is None else _block({str(path[-1]): _to_paste(intended, path, value)})
    hint = f"take `{name}` out by hand" if value is None else "paste the lines above into it by hand"
    message = f"cannot change `{name}` alone: it is shared through an anchor, or laid out in an unusual way"
    raise failure(
        "config-edit", message, Place(CONFIG, tree.line_of(*path)), f"{hint}, then run `plugin-loom sync`", lines
    )


def _holder(data: Any, path: Path) -> Any:
    for step in path[:-1]:
        if isinstance(step, str) and not data.get(step):
            data[step] = {}
        data = data[step]
    return data


def _to_paste(intended: Any, path: Path, value: Value) -> Value:
    """A list of names is given whole, as it may have to replace an alias."""
    whole: Value = _holder(intended, path)[path[-1]]
    return whole if all(isinstance(item, str) for item in whole) else value


def _without_empties(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_empties(value) for key, value in data.items()} or None
    return [_without_empties(item) for item in data] or None if isinstance(data, list) else data


def _flow(value: Value) -> str:
    if isinstance(value, dict):
        return "{" + _inside(value) + "}"
    return f"[{_inside(value)}]" if isinstance(value, list) else scalar(value, flow=True)


def _inside(value: list[Any] | dict[str, Any]) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{scalar(key, flow=True)}: {_flow(item)}" for key, item in value.items())
    return ", ".join(map(_flow, value))


def _inline(value: Value) -> str | None:
    """Scalars and short lists of them go on their key's line."""
    if isinstance(value, str):
        return scalar(value)
    short = isinstance(value, list) and all(isinstance(item, str) for item in value) and len(_flow(value)) <= 72
    return _flow(value) if short or not value else None


def _block(value: Value) -> list[str]:
    lines = []
    if isinstance(value, dict):
        for key, item in value.items():
            inline = _inline(item)
            lines += [f"{scalar(key)}: {inline}"] if inline else [f"{scalar(key)}:", *(f"  {s}" for s in _block(item))]
    elif isinstance(value, list):
        for item in value:
            first, *rest = _block(item)
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return [scalar(value)] if isinstance(value, str) else lines


def _scalars(node: Node) -> Iterator[Node]:
    if node.alias or isinstance(node.value, str):
        yield node
    else:
        for child in node.written:
            yield from _scalars(child)


class _Splicer:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = newline_of(text)

    def put(self, node: Node, path: Path, value: Value, holder: Node | None = None, key: Node | None = None) -> str:
        """Walk down as far as the text goes, and add the rest there."""
        if path and not node.alias:
            step = path[0]
            own_key = node.key(step) if isinstance(step, str) else None
            if (child := node.child(step)) and (own_key or isinstance(step, int)):
                return self.put(child, path[1:], value, node, own_key)
        for step in reversed(path):
            value = {str(step): value}
        in_flow = holder is not None and holder.style == "flow"
        if isinstance(value, str) and not node.is_null:
            return self.replace_scalar(node, value, in_flow)
        if node.alias:
            return self.text
        spacious = isinstance(value, dict) or (not isinstance(value, str) and isinstance(value[0], dict))
        if key and (node.is_null or (not node.value and spacious and not in_flow and node.end - node.start == 2)):
            return self.fill(key, node, value, in_flow)
        if isinstance(value, str):
            return self.text
        return self.extend_flow(node, value) if node.style == "flow" else self.extend_block(node, value)

    def replace_scalar(self, node: Node, value: str, in_flow: bool) -> str:
        anchor = re.match(r"(&\S+\s+)?", self.text[node.start : node.end])
        if node.style == "'" and value.isprintable():
            written = "'" + value.replace("'", "''") + "'"
        else:
            written = quoted(value) if node.style in ("'", '"') else scalar(value, in_flow)
        start = node.start + (anchor.end() if anchor else 0)
        return self.splice(start, self.end(node), written + self.header_comment(node))

    def header_comment(self, node: Node) -> str:
        """The one comment that can stand within a scalar: after its `|` or `>`."""
        is_block = node.style in ("|", ">") and not node.alias
        found = re.search(r"[ \t]+#[^\r\n]*", self.text[node.start : self.line_end(node.start)]) if is_block else None
        return found[0] if found else ""

    def fill(self, key: Node, empty: Node, value: Value, in_flow: bool) -> str:
        start = len(self.text[: empty.start].rstrip(" \t"))
        if inline := _flow(value) if in_flow else _inline(value):
            return self.splice(start, empty.end, f" {inline}")
        margin = " " * (self.column(key.start) + 2)
        cleared = _Splicer(self.splice(start, empty.end, ""))
        return cleared.insert_lines(start, [margin + line for line in _block(value)])

    def extend_block(self, node: Node, value: Value) -> str:
        if not node.written:
            return self.text
        first = node.written[0].start
        column = self.column(first if isinstance(node.value, dict) else self.dash_before(first))
        return self.insert_lines(self.end(node), [" " * column + line for line in _block(value)], column)

    def extend_flow(self, node: Node, value: list[Any] | dict[str, Any]) -> str:
        if not node.written:
            return self.splice(node.end - 1, node.end - 1, _inside(value))
        start, end = self.entries(node)[-1]
        margin = self.text[self.line_start(start) : start]
        if margin.strip() or self.line_end(end) >= node.end:
            return self.splice(end, end, f", {_inside(value)}")
        trailing_comma = self.comma_after(end) is not None
        edited = self.insert_lines(end, [margin + _inside(value) + "," * trailing_comma])
        return edited if trailing_comma else f"{edited[:end]},{edited[end:]}"

    def remove(self, node: Node, path: Path) -> str:
        for step in path[:-1]:
            node = node.child(step) or node
        last = path[-1]
        key = node.key(last) if isinstance(last, str) else None
        if node.alias or (isinstance(last, str) and not key):
            return self.text
        index = node.written[::2].index(key) if key else int(last)
        entries = self.entries(node)
        start, end = entries[index]
        if node.style == "block":
            start = start if key else self.dash_before(start)
        elif (comma := self.comma_after(end)) is not None:
            end = comma + 1
        elif index and self.text[entries[index - 1][1] : start].strip() == ",":
            return self.splice(entries[index - 1][1], end, self.kept_comments(node, start, end, self.newline))
        rest = self.text[end : self.line_end(end)]
        if self.text[self.line_start(start) : start].strip() or rest.strip()[:1] not in ("", "#"):
            spaces = len(rest) - len(rest.lstrip(" ")) if rest.strip()[:1] != "#" else 0
            return self.splice(start, end + spaces, self.kept_comments(node, start, end, self.newline))
        margin = " " * self.column(start)
        start, end = self.line_start(start), self.line_end(end)
        return self.splice(start, end, self.kept_comments(node, start, end, "", margin))

    def kept_comments(self, node: Node, start: int, end: int, before: str, margin: str = "  ") -> str:
        text = list(self.text[start:end])
        for leaf in _scalars(node):
            if start <= leaf.start < end:
                size = self.end(leaf) - leaf.start
                text[leaf.start - start : self.end(leaf) - start] = self.header_comment(leaf).ljust(size, "\n")
        comments = re.findall(r"#[^\r\n]*", "".join(text))
        return before * bool(comments) + "".join(margin + comment + self.newline for comment in comments)

    def entries(self, node: Node) -> list[tuple[int, int]]:
        step = 2 if isinstance(node.value, dict) else 1
        pairs = zip(node.written[::step], node.written[step - 1 :: step], strict=True)
        return [(first.start, self.end(last)) for first, last in pairs]

    def insert_lines(self, after: int, lines: list[str], column: int | None = None) -> str:
        """Below the line that holds `after`, and below comments indented past `column`, which belong to that line."""
        position = self.line_end(after)
        if column is not None:
            comments = re.compile(rf"( {{{column + 1},}}#.*\n)*").match(self.text, position)
            position = comments.end() if comments else position
        block = self.newline.join(lines)
        unterminated = not self.text[:position].endswith("\n")
        return self.splice(position, position, self.newline + block if unterminated else block + self.newline)

    def comma_after(self, position: int) -> int | None:
        found = re.compile(r"\s*,").match(self.text, position)
        return found.end() - 1 if found else None

    def dash_before(self, position: int) -> int:
        dashes = [found.end() - 1 for found in re.finditer(r"^ *-(?=\s)", self.text[: position + 1], re.MULTILINE)]
        return dashes[-1] if dashes else position

    def end(self, node: Node) -> int:
        """A block scalar's end lies past its last line break."""
        return max(node.start, len(self.text[: node.end].rstrip()))

    def column(self, position: int) -> int:
        return position - self.line_start(position)

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def line_end(self, position: int) -> int:
        return self.text.find("\n", position) + 1 or len(self.text)

    def splice(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]
