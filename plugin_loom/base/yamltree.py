"""YAML read as typed: scalars stay text, and every node knows where it stands.

The tree is built from the parser's events, because PyYAML's own composer recurses without limit, gives an alias the
position of its anchor, and lets a duplicate key win.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import yaml

from plugin_loom.base.regex import regex

MAX_DEPTH = 32
MAX_NODES = 1_000_000
_WORTH_WEIGHING = 100_000
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TAGS = regex(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map|set|omap|pairs|binary|timestamp)")


class YamlError(Exception):
    def __init__(self, reason: str, line: int, *, too_large: bool = False, first_line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line
        self.too_large = too_large
        self.first_line = first_line
        """For a duplicate key, this is the line of its first use."""

    def reason(self, lines_above: int = 0) -> str:
        return f"{self}, first on line {lines_above + self.first_line}" if self.first_line else str(self)


@dataclass(frozen=True, slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    start: int
    end: int
    line: int
    style: str
    """The style is empty for a plain scalar, the quote or block indicator of any other, and `flow` or `block` for a
    collection.
    """
    written: "tuple[Node, ...]" = ()
    """The children as they stand in the text: keys and values in turn, and nothing merged in."""
    size: int = 1
    height: int = 0
    alias: bool = False
    keys: "Mapping[str, Node] | None" = None

    @property
    def is_null(self) -> bool:
        return not self.style and self.value in ("", "~", "null", "Null", "NULL")

    def key(self, name: str) -> "Node | None":
        return self.keys.get(name) if self.keys else None

    def child(self, step: str | int) -> "Node | None":
        if isinstance(self.value, dict):
            return self.value.get(str(step))
        if isinstance(self.value, list) and isinstance(step, int) and step < len(self.value):
            return self.value[step]
        return None

    def line_of(self, *path: str | int) -> int:
        """Return the line of the key or item at a path, or of the nearest one above it that exists."""
        node = self
        line = self.line
        for step in path:
            child = node.child(step)
            if child is None:
                break
            key = node.key(step) if isinstance(step, str) else None
            node = child
            line = (key or child).line
        return line

    def data(self) -> Any:
        if isinstance(self.value, dict):
            return {key: None if node.is_null else node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        return self.value


def parse(text: str) -> Node:
    """Parse one YAML document. Positions count characters of `text`, which must not start with a BOM."""
    try:
        if len(text) > _WORTH_WEIGHING:
            _weigh(text)
        events: Iterator[Any] = yaml.parse(text, _PARSER)
        next(events)
        if isinstance(next(events), yaml.StreamEndEvent):
            return Node("", len(text), len(text), 1, "")
        root = _compose(next(events), events, {}, 0)
        next(events)
        after: Any = next(events)
        if not isinstance(after, yaml.StreamEndEvent):
            raise YamlError("a second document starts here", after.start_mark.line + 1)
        return root
    except yaml.MarkedYAMLError as bad:
        mark = bad.problem_mark or bad.context_mark
        line = mark.line + 1 if mark else 1
        # The scanner of PyYAML 6.0.5 reads ahead, and can reach a limit of its own first.
        if "nesting depth" in str(bad.problem):
            raise _too_deep(line) from None
        tabbed = any(re.match(r" *\t", row) for row in text.split("\n")[line - 1 : line])
        reason = "it is indented with a tab" if tabbed else " ".join(filter(None, [bad.problem, bad.context]))
        raise YamlError(reason, line) from None
    except yaml.reader.ReaderError:
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise YamlError("it holds a control character", line) from None
    except UnicodeError:
        raise YamlError("it holds an escape that is not a character", 1) from None


def _weigh(text: str) -> None:
    """Hold a long text to the limits before any node is built, as building takes ten times as long as counting."""
    size = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    event: Any
    for event in iter(_PARSER(text).get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            weight = 1 + len(event.value) // 64
            size += weight
            sizes[event.anchor] = weight
        elif kind is yaml.AliasEvent:
            size += sizes.get(event.anchor, 1)
        elif kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
            opened.append((event.anchor, size))
            size += 1
            _check_depth(len(opened), event.start_mark.line + 1)
        elif opened:
            anchor, before = opened.pop()
            sizes[anchor] = size - before
        if size > MAX_NODES:
            raise _too_many(event.start_mark.line + 1)


def _too_many(line: int) -> YamlError:
    return YamlError(f"it has over {MAX_NODES:,} nodes once aliases are expanded", line, too_large=True)


def _compose(event: Any, events: Iterator[Any], anchors: dict[str, Node], depth: int) -> Node:
    start = event.start_mark.index
    end = event.end_mark.index
    line = event.start_mark.line + 1
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise YamlError(f"`*{event.anchor}` has no anchor before it", line)
        node = replace(anchors[event.anchor], start=start, end=end, line=line, alias=True)
        _check_depth(depth + node.height, line)
        return node
    if event.tag and not _TAGS.fullmatch(event.tag):
        raise YamlError("a value that starts with `!` needs quotes", line)
    if isinstance(event, yaml.ScalarEvent):
        # Long text weighs more, or a few aliases of it would multiply unnoticed.
        node = Node(event.value, start, end, line, event.style or "", size=1 + len(event.value) // 64)
    else:
        node = _collection(event, events, anchors, depth + 1)
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _collection(opening: Any, events: Iterator[Any], anchors: dict[str, Node], depth: int) -> Node:
    line = opening.start_mark.line + 1
    _check_depth(depth, line)
    children: list[Node] = []
    size = 1
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            break
        children.append(_compose(event, events, anchors, depth))
        size += children[-1].size
        if size > MAX_NODES:
            raise _too_many(line)
    value: list[Node] | dict[str, Node] = children
    keys = None
    if isinstance(opening, yaml.MappingStartEvent):
        value, keys = _mapping(children)
    closing: Any = event
    return Node(
        value,
        start=opening.start_mark.index,
        # The end mark of a block collection lies beyond the comments that follow it.
        end=closing.end_mark.index if opening.flow_style else children[-1].end,
        line=line,
        style="flow" if opening.flow_style else "block",
        written=tuple(children),
        size=size,
        height=1 + max((child.height for child in children), default=0),
        keys=keys,
    )


def _check_depth(depth: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise _too_deep(line)


def _too_deep(line: int) -> YamlError:
    return YamlError(f"it is nested over {MAX_DEPTH} levels deep", line, too_large=True)


def _mapping(children: list[Node]) -> tuple[dict[str, Node], dict[str, Node]]:
    """Return the values by name, merged ones included, and the keys that are written here."""
    keys: dict[str, Node] = {}
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise YamlError("a key must be text", key.line)
        if key.value == "<<" and not key.style:
            others = value.value if isinstance(value.value, list) else [value]
            for other in others:
                if not isinstance(other.value, dict):
                    raise YamlError("`<<` merges only mappings", key.line)
                merged |= {name: node for name, node in other.value.items() if name not in merged}
        elif key.value in own:
            raise YamlError(f"duplicate key `{key.value[:80]}`", key.line, first_line=keys[key.value].line)
        else:
            keys[key.value] = key
            own[key.value] = value
    return merged | own, keys


def scalar(text: str, flow: bool = False) -> str:
    """Write a text as a one-line scalar that every YAML reader takes for that text.

    It is plain where that is possible.
    """
    plain = r"[\w./][\w./@+~-]*" if flow else r"[\w./]([\w./@+~,'() -]|:(?=[^ ]))*(?<! )"
    resolver: Any = yaml.resolver.Resolver()
    is_string = resolver.resolve(yaml.ScalarNode, text, (True, False)).endswith(":str")
    number_in_yaml_1_2 = re.fullmatch(r"[\d.]+(e[-+]?\d+)?|0o\d+", text, re.IGNORECASE)
    if re.fullmatch(plain, text) and is_string and not number_in_yaml_1_2:
        return text
    return quoted(text)


def quoted(text: str) -> str:
    unprintable = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]"
    return re.sub(unprintable, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))
