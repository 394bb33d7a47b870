"""The "Plugin Loom" section of an agent file: reading what people type, and editing it in place."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from plugin_loom.errors import Place, failure
from plugin_loom.files import newline_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

MENTION = re.compile(r"plugin[\s_-]*loom", re.IGNORECASE)
_TITLE = re.compile(r"\W*plugin[\s_-]*loom\W*", re.IGNORECASE)
_COMMENT = re.compile(r"(?<!\\)<!--.*?-->", re.DOTALL)
_REFERENCE = re.compile(r"[`*\"']*([^\s/`*:\[\]()<>\"']+/[^\s/`*:\"']*[^\s/`*:.,;\"'])[`*\"']*(?![^\s:.,;])(.*)")
_WHEN = re.compile(r"[*_]*when(?: to \w+)?[*_]*\s*:[*_]*\s*(.*)", re.IGNORECASE | re.DOTALL)
_MARKER = re.compile(r"[ \t]*([-*+]|\d+[.)])[ \t]+")


@dataclass(frozen=True)
class Activation:
    catalog: str
    when: str | None
    at: Place
    rows: range = range(0)
    """The item's own line and all that is nested in it, counted from 0."""
    when_rows: range = range(0)


@dataclass
class Section:
    activations: list[Activation] = field(default_factory=list)
    mentions: list[Activation] = field(default_factory=list)
    """Items that start with a reference but go on as a sentence. They are prose."""
    end: int | None = None
    """The row after the last section's own text, or None if there is no section."""


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def read(text: str, file: str, sources: Collection[str]) -> Section:
    section = Section()
    if not MENTION.search(text):
        return section
    from markdown_it.tree import SyntaxTreeNode

    level, own_text = None, False
    for block in SyntaxTreeNode(_markdown().parse(_without_inline_comments(text.lstrip("\ufeff")))).children:
        if block.type == "heading":
            own_text = bool(_TITLE.fullmatch(_COMMENT.sub("", _content(block))))
            if own_text or (level and block.tag <= level):
                level = block.tag if own_text else None
        elif level:
            _read_items(block, Place(file), sources, section, nested=False)
        if own_text:
            section.end = _rows(block).stop
    return section


def _without_inline_comments(text: str) -> str:
    """Blank out a comment that opens after an item and closes lines later: CommonMark would read the items inside."""
    opened_in_item = re.compile(
        rf"^({_MARKER.pattern}[^\s`<][^\n`<]*)(<!--(?:(?!<!--).)*?-->)", re.MULTILINE | re.DOTALL
    )
    return opened_in_item.sub(
        lambda found: found[0] if found[1].endswith("\\") else found[1] + re.sub(r"[^\r\n]", "", found[3]), text
    )


def _content(block: "SyntaxTreeNode") -> str:
    return block.children[0].content if block.type in ("heading", "paragraph") else ""


def _rows(block: "SyntaxTreeNode") -> range:
    return range(*(block.map or (0, 0)))


def _items(block: "SyntaxTreeNode") -> Iterator["SyntaxTreeNode"]:
    return (item for item in block.children if block.type.endswith("_list") and item.children)


def _read_items(block: "SyntaxTreeNode", at: Place, sources: Collection[str], section: Section, nested: bool) -> None:
    for item in _items(block):
        first, _, following = _COMMENT.sub("", _content(item.children[0])).strip().partition("\n")
        found = _REFERENCE.fullmatch(first.strip())
        known = found is not None and found[1].partition("/")[0] in sources
        rest = found[2].strip().lstrip(".,;").strip() if found else ""
        if found and (known or not (nested or rest)):
            when, when_rows = _when(item, following, rest)
            start = _rows(item.children[0]).start
            activation = Activation(
                found[1], when, Place(at.file, start + 1), range(start, _rows(item).stop), when_rows
            )
            is_sentence = rest and rest[0] not in ":(-\u2013\u2014"
            (section.mentions if is_sentence else section.activations).append(activation)
        for child in item.children:
            _read_items(child, at, sources, section, nested or found is not None)


def _when(item: "SyntaxTreeNode", following: str, rest: str) -> tuple[str | None, range]:
    own = _rows(item.children[0])
    candidates = [(following, range(own.start + 1, own.stop))]
    for block in item.children[1:]:
        for paragraph in (block, *(inner.children[0] for inner in _items(block))):
            candidates.append((_content(paragraph), _rows(paragraph)))
    for text, rows in candidates:
        if found := _WHEN.fullmatch(text.strip()):
            return " ".join(found[1].split()).replace("\\<", "<"), rows
    return rest.strip(":()-\u2013\u2014 ") or None, range(0)


def enable(text: str, file: str, sources: Collection[str], catalog: str, when: str | None) -> str:
    when = when and " ".join("".join(c if c.isprintable() else " " for c in when).split())
    section, lines, newline = read(text, file, sources), _lines(text), newline_of(text)
    existing = next((item for item in section.activations if item.catalog == catalog), None)
    if existing and (not when or when == existing.when):
        return text
    if lines and not lines[-1].endswith(("\n", "\r")):
        lines[-1] += newline
    model = existing or (section.activations[-1] if section.activations else None)
    marker = _MARKER.match(lines[model.rows.start]) if model else None
    prefix = marker[0] if marker else "- "
    new = []
    if not existing:
        prefix = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), prefix)
        new.append(f"{prefix}{catalog}")
    if when:
        # An agent file is Markdown: a tag or a comment in the text must not open one.
        escaped = re.sub(r"<(?=[!/?A-Za-z])", r"\\<", when)
        new.append(" " * len(prefix.expandtabs(4)) + f"- When to include: {escaped}")
    if existing:
        rows = existing.when_rows or range(existing.rows.start + 1, existing.rows.start + 1)
        start, stop = rows.start, rows.stop
        if not existing.when_rows:
            while stop < existing.rows.stop and lines[stop].strip() and not _MARKER.match(lines[stop]):
                start = stop = stop + 1
    elif model:
        start = stop = _before_blanks(lines, model.rows.stop)
    else:
        start = stop = len(lines) if section.end is None else _before_blanks(lines, section.end)
        above = lines[start - 1].lstrip("\ufeff").strip() if start else ""
        heading = ["## Plugin Loom", ""] if section.end is None else []
        introduced = not heading and above.endswith(":") and not above.startswith("#")
        new = [""] * bool(above) + heading + ["Enable catalogs:", ""] * (not introduced) + new
        new += [""] * (start < len(lines) and bool(lines[start].strip()))
    lines[start:stop] = [line + newline for line in new]
    expected = {item.catalog for item in section.activations} | {catalog}
    return _verified("".join(lines), file, sources, expected, new)


def disable(text: str, file: str, sources: Collection[str], catalogs: Collection[str]) -> str:
    """Drop each item and its "When" line. Other notes under it are prose, and stay."""
    activations, lines = read(text, file, sources).activations, _lines(text)
    for item in activations:
        if item.catalog in catalogs:
            comment = re.search(r"<!--.*", lines[item.rows.start], re.DOTALL)
            for row in item.when_rows:
                lines[row] = ""
            lines[item.rows.start] = comment[0] if comment else ""
    expected = {item.catalog for item in activations if item.catalog not in catalogs}
    return _verified("".join(lines), file, sources, expected, [])


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def _before_blanks(lines: list[str], row: int) -> int:
    row = min(row, len(lines))
    while row and not lines[row - 1].strip():
        row -= 1
    return row


def _verified(text: str, file: str, sources: Collection[str], expected: set[str], new: list[str]) -> str:
    if {item.catalog for item in read(text, file, sources).activations} != expected:
        hint = "close any open code block or comment in it, or edit it by hand and run `plugin-loom sync`"
        raise failure("agent-file-edit", f"cannot edit `{file}` without changing its meaning", Place(file), hint, new)
    return text
