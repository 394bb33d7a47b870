"""Editing the config's text in place: every byte outside the changed value stays."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Place, failure
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.regex import regex
from plugin_loom.base.text import newline_of
from plugin_loom.base.values import frozen
from plugin_loom.base.yamltree import Node, quoted, scalar
from plugin_loom.project.config import parse_yaml
from plugin_loom.project.yaml_text import BlockList, Value, as_read, block, flow, inline, inside, is_scalar

Path = tuple[str | int, ...]
_COMMENT_LINES = regex(r"(?:^[ \t]*#.*\n)*\Z", re.MULTILINE)


@frozen
class _Edit:
    path: Path
    value: Value | None
    """The new value, or None to remove the old one."""
    change: Callable[[Any], object]
    """A function that does to the parsed data what `write` should do to the text."""
    write: "Callable[[_Splicer, Node], str]"


def put(text: str, path: Path, value: Value) -> str:
    """Set a value, creating the keys above it. Only a scalar can be replaced."""

    def change(data: Any) -> None:
        _holder(data, path)[path[-1]] = value

    return _edit(text, _Edit(path, value, change, lambda splicer, tree: splicer.put(tree, path, value)))


def extend(text: str, path: Path, values: list[Any]) -> str:
    """Add to the end of a list, creating it if need be."""

    def change(data: Any) -> None:
        holder = _holder(data, path)
        holder[path[-1]] = [*(holder.get(path[-1]) or []), *values]

    return _edit(text, _Edit(path, values, change, lambda splicer, tree: splicer.put(tree, path, values)))


def insert_sorted(text: str, path: Path, names: Iterable[str]) -> str:
    """Add names to a list so that two branches that each add one merge: each on a line, in its sorted place.

    A list in brackets stays so, and gets them at its end.
    """
    listed = _find(parse_yaml(text), path)
    # From the last place to the first, so that the earlier ones stay where they are.
    for index, together in groupby(sorted(names, reverse=True), partial(_sorted_place, listed)):
        text = _insert(text, path, index, sorted(together))
    return text


def _sorted_place(node: Node | None, name: str) -> int | None:
    """Return the item of a block list that `name` goes before, if any."""
    if node is None or node.style != "block" or not isinstance(node.value, list):
        return None
    for index, item in enumerate(node.value):
        if isinstance(item.value, str) and item.value > name:
            return index
    return None


def _insert(text: str, path: Path, index: int | None, names: list[str]) -> str:
    if index is None:
        return extend(text, path, BlockList(names))

    def change(data: Any) -> None:
        _holder(data, path)[path[-1]][index:index] = names

    def write(splicer: _Splicer, tree: Node) -> str:
        return splicer.insert_items(_find(tree, path) or tree, index, names)

    return _edit(text, _Edit(path, names, change, write))


def _find(node: Node, path: Path) -> Node | None:
    for step in path:
        child = node.child(step)
        if child is None:
            return None
        node = child
    return node


def remove(text: str, path: Path) -> str:
    """Take out a key or an item. Comments on its lines stay."""

    def change(data: Any) -> None:
        _holder(data, path).pop(path[-1])

    return _edit(text, _Edit(path, None, change, lambda splicer, tree: splicer.remove(tree, path)))


def _edit(text: str, edit: _Edit) -> str:
    """Splice, then parse again: the result counts only if exactly the intended data changed."""
    tree = parse_yaml(text)
    intended = tree.data()
    edit.change(intended)
    edited = edit.write(_Splicer(text), tree)
    if _reads_as(edited, intended):
        return edited
    name = ".".join(str(step) for step in edit.path)
    if edit.value is None:
        lines = []
        hint = f"take `{name}` out by hand"
    else:
        lines = block({str(edit.path[-1]): _to_paste(intended, edit.path, edit.value)})
        hint = "paste the lines above into it by hand"
    message = f"cannot change `{name}` alone: it is shared through an anchor, or laid out in an unusual way"
    at = Place(CONFIG, tree.line_of(*edit.path))
    raise failure("config-edit", message, at, hint=f"{hint}, then run `plugin-loom sync`", details=lines)


def _holder(data: Any, path: Path) -> Any:
    """Return the mapping or list that holds the last step of a path. Missing mappings are made on the way."""
    for step in path[:-1]:
        if isinstance(step, str) and not data.get(step):
            data[step] = {}
        data = data[step]
    return data


def _to_paste(intended: Any, path: Path, value: Value) -> Value:
    """Return the value that a person should paste. A list of names is given whole, as it may replace an alias."""
    whole: Value = _holder(intended, path)[path[-1]]
    if isinstance(whole, list) and all(map(is_scalar, whole)):
        return whole
    return value


def _without_empties(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_empties(value) for key, value in data.items()} or None
    if isinstance(data, list):
        return [_without_empties(item) for item in data] or None
    return data if data is None else as_read(data)


def _reads_as(text: str, intended: Any) -> bool:
    try:
        tree = yamltree.parse(text)
    except yamltree.YamlError:
        return False
    return bool(_without_empties(tree.data()) == _without_empties(intended))


def _needs_lines(value: Value) -> bool:
    if isinstance(value, dict | BlockList):
        return True
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _scalars(node: Node) -> Iterator[Node]:
    if node.alias or isinstance(node.value, str):
        yield node
    else:
        for child in node.written:
            yield from _scalars(child)


class _Splicer:
    """Edits YAML text at the positions of its parsed nodes. Each edit returns the whole new text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = newline_of(text)

    def insert_items(self, node: Node, index: int, names: list[str]) -> str:
        """Insert names above an item of a block list, and above the comments that introduce it."""
        dash = self.dash_before(node.written[index].start)
        lines = [" " * self.column(dash) + f"- {scalar(name)}" for name in names]
        if index:
            return self.insert_lines(self.end(node.written[index - 1]), lines, self.column(dash))
        start = _COMMENT_LINES.split(self.text[: self.line_start(dash)])[0]
        return self.splice(len(start), len(start), "".join(line + self.newline for line in lines))

    def put(self, node: Node, path: Path, value: Value, *, key: Node | None = None, in_flow: bool = False) -> str:
        """Walk down as far as the text goes, and add the rest there."""
        if path and not node.alias:
            step = path[0]
            own_key = node.key(step) if isinstance(step, str) else None
            child = node.child(step)
            if child and (own_key or isinstance(step, int)):
                return self.put(child, path[1:], value, key=own_key, in_flow=node.style == "flow")
        for step in reversed(path):
            value = {str(step): value}
        if is_scalar(value) and not node.is_null:
            return self.replace_scalar(node, value, in_flow=in_flow)
        if node.alias:
            return self.text
        is_bare_brackets = not node.value and node.end - node.start == 2
        gives_way = is_bare_brackets and not in_flow and _needs_lines(value)
        if key and (node.is_null or gives_way):
            return self.fill(key, node, value, in_flow=in_flow)
        if not isinstance(value, list | dict) or not value:
            return self.text
        if node.style == "flow":
            return self.extend_flow(node, value)
        return self.extend_block(node, value)

    def replace_scalar(self, node: Node, value: Value, *, in_flow: bool) -> str:
        anchor = re.match(r"(&\S+\s+)?", self.text[node.start : node.end])
        if not isinstance(value, str):
            written = flow(value)
        elif node.style == "'" and value.isprintable():
            written = "'" + value.replace("'", "''") + "'"
        elif node.style in ("'", '"'):
            written = quoted(value)
        else:
            written = scalar(value, flow=in_flow)
        start = node.start + (anchor.end() if anchor else 0)
        return self.splice(start, self.end(node), written + self.header_comment(node))

    def header_comment(self, node: Node) -> str:
        """Return the one comment that can stand within a scalar: after its `|` or `>`."""
        if node.style not in ("|", ">") or node.alias:
            return ""
        found = re.search(r"[ \t]+#[^\r\n]*", self.text[node.start : self.line_end(node.start)])
        return found[0] if found else ""

    def fill(self, key: Node, empty: Node, value: Value, *, in_flow: bool) -> str:
        """Put a value in place of the `empty` one that a key has, beside the key or on lines below it."""
        start = len(self.text[: empty.start].rstrip(" \t"))
        beside = flow(value) if in_flow else inline(value)
        if beside:
            return self.splice(start, empty.end, f" {beside}")
        margin = " " * (self.column(key.start) + 2)
        cleared = _Splicer(self.splice(start, empty.end, ""))
        return cleared.insert_lines(start, [margin + line for line in block(value)])

    def extend_block(self, node: Node, value: Value) -> str:
        if not node.written:
            return self.text
        first = node.written[0].start
        column = self.column(first if isinstance(node.value, dict) else self.dash_before(first))
        return self.insert_lines(self.end(node), [" " * column + line for line in block(value)], column)

    def extend_flow(self, node: Node, value: list[Any] | dict[str, Any]) -> str:
        if not node.written:
            return self.splice(node.end - 1, node.end - 1, inside(value))
        start, end = self.entries(node)[-1]
        margin = self.text[self.line_start(start) : start]
        if margin.strip() or self.line_end(end) >= node.end:
            return self.splice(end, end, f", {inside(value)}")
        if self.comma_after(end) is not None:
            return self.insert_lines(end, [f"{margin}{inside(value)},"])
        edited = self.insert_lines(end, [margin + inside(value)])
        return f"{edited[:end]},{edited[end:]}"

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
        comma = self.comma_after(end)
        if node.style == "block":
            start = start if key else self.dash_before(start)
        elif comma is not None:
            end = comma + 1
        elif index and self.text[entries[index - 1][1] : start].strip() == ",":
            return self.splice(entries[index - 1][1], end, self.kept_comments(node, start, end))
        rest = self.text[end : self.line_end(end)]
        if self.text[self.line_start(start) : start].strip() or rest.strip()[:1] not in ("", "#"):
            spaces = len(rest) - len(rest.lstrip(" ")) if rest.strip()[:1] != "#" else 0
            return self.splice(start, end + spaces, self.kept_comments(node, start, end))
        margin = " " * self.column(start)
        start = self.line_start(start)
        end = self.line_end(end)
        kept = [margin + comment + self.newline for comment in self.comments(node, start, end)]
        return self.splice(start, end, "".join(kept))

    def kept_comments(self, node: Node, start: int, end: int) -> str:
        """Return the comments in a stretch that goes from within a line, on lines of their own."""
        lines = [f"  {comment}{self.newline}" for comment in self.comments(node, start, end)]
        return self.newline + "".join(lines) if lines else ""

    def comments(self, node: Node, start: int, end: int) -> list[str]:
        text = list(self.text[start:end])
        for leaf in _scalars(node):
            if start <= leaf.start < end:
                size = self.end(leaf) - leaf.start
                text[leaf.start - start : self.end(leaf) - start] = self.header_comment(leaf).ljust(size, "\n")
        return re.findall(r"#[^\r\n]*", "".join(text))

    def entries(self, node: Node) -> list[tuple[int, int]]:
        step = 2 if isinstance(node.value, dict) else 1
        pairs = zip(node.written[::step], node.written[step - 1 :: step], strict=True)
        return [(first.start, self.end(last)) for first, last in pairs]

    def insert_lines(self, after: int, lines: list[str], column: int | None = None) -> str:
        """Insert lines below the line that holds `after`.

        Comments that are indented past `column` belong to that line.
        """
        position = self.line_end(after)
        if column is not None:
            comments = re.compile(rf"( {{{column + 1},}}#.*\n)*").match(self.text, position)
            position = comments.end() if comments else position
        new = self.newline.join(lines)
        if self.text[:position].endswith("\n"):
            return self.splice(position, position, new + self.newline)
        return self.splice(position, position, self.newline + new)

    def comma_after(self, position: int) -> int | None:
        found = re.compile(r"\s*,").match(self.text, position)
        return found.end() - 1 if found else None

    def dash_before(self, position: int) -> int:
        dashes = [found.end() - 1 for found in re.finditer(r"^ *-(?=\s)", self.text[: position + 1], re.MULTILINE)]
        return dashes[-1] if dashes else position

    def end(self, node: Node) -> int:
        """Return where a node's text ends. The parser puts the end of a block scalar past its last line break."""
        return max(node.start, len(self.text[: node.end].rstrip()))

    def column(self, position: int) -> int:
        return position - self.line_start(position)

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def line_end(self, position: int) -> int:
        return self.text.find("\n", position) + 1 or len(self.text)

    def splice(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]
