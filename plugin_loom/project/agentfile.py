"""The "Plugin Loom" section of an agent file: reading what people type, and editing it in place."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from plugin_loom.base.errors import Place, failure
from plugin_loom.base.text import newline_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

MENTION = re.compile(r"plugin[\s_-]*loom", re.IGNORECASE)
_TITLE = re.compile(r"[\W_]*plugin[\s_-]*loom[\W_]*", re.IGNORECASE)
_COMMENT = re.compile(r"(?<![\\`])<!--.*?(?:-->|\Z)", re.DOTALL)
_CODE_OR_COMMENT = re.compile(r"`[^`\n]*`|\\<|(<!--(?:(?!<!--).)*?-->)", re.DOTALL)
_REFERENCE = re.compile(r"[`*\"']*([^\s/`*:\[\]()<>\"']+/[^\s/`*:\"']*[^\s/`*:.,;\"'])[`*\"']*(?![^\s:.,;])(.*)")
_INTRODUCTION = re.compile(r"[\s*_]*enable[^:/]{0,30}:", re.IGNORECASE)
_BOX_OR_LINK = re.compile(r"\[[xX]\]\s+|\[([^\]]*)\]\([^)]*\)")
_TAG = "<(?=[!/?A-Za-z])"
_WHEN = re.compile(r"[*_]*when(?: to \w{1,20})?[*_]*\s*:[*_]*", re.IGNORECASE)
_MARKER = re.compile(r"[ \t]*([-*+]|\d+[.)])[ \t]+")
_WHEN_OPENING = re.compile(rf"(?:{_MARKER.pattern}|[ \t]*){_WHEN.pattern}", re.IGNORECASE)
_JOINERS = "\u200c\u200d"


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
    """Prose that may have been meant to enable: a reference within a sentence or outside a list, or a bare name."""
    strays: list[Activation] = field(default_factory=list)
    """In a file with no section, the items that one would enable: its heading may be mistyped."""
    end: int | None = None
    """The row after the last section's own text, or None if there is no section."""


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # At the limit, the parser skips the rest of the file. The default is reached by a list ten levels deep.
    return MarkdownIt("commonmark", {"maxNesting": 40}).disable("inline")


def read(text: str, file: str, sources: Collection[str]) -> Section:
    section = Section()
    if not MENTION.search(text):
        return section
    level, own_text, outside, lines = None, False, Section(), _lines(text)
    for block in _blocks(text):
        if block.type == "heading":
            own_text = bool(_TITLE.fullmatch(_COMMENT.sub("", _content(block))))
            if own_text or (level and block.tag <= level):
                level = block.tag if own_text else None
        elif block.type == "paragraph" and own_text:
            section.mentions += _unlisted(block, file)
        else:
            _read_items(block, lines, file, sources, section if level else outside)
        if own_text:
            section.end = _rows(block).stop
    if section.end is None:
        section.strays = outside.activations
    return section


def _blocks(text: str) -> list["SyntaxTreeNode"]:
    """A comment that opens within a line and closes lines later is blanked out: CommonMark reads the items in it."""
    from markdown_it.tree import SyntaxTreeNode

    text = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")).replace("\xa0", " ")
    tokens = _markdown().parse(text)
    code = {row for token in tokens if token.type in ("fence", "code_block") and token.map for row in range(*token.map)}
    prose = "\n".join(" " * len(line) if row in code else line for row, line in enumerate(text.split("\n")))
    kept, position = [], 0
    for found in _CODE_OR_COMMENT.finditer(prose):
        if found[1] and "\n" in found[1] and text[found.start() - 1 : found.start()].strip("\n"):
            kept += [text[position : found.start()], "\n" * found[1].count("\n")]
            position = found.end()
    return SyntaxTreeNode(_markdown().parse("".join(kept) + text[position:]) if kept else tokens).children


def _content(block: "SyntaxTreeNode") -> str:
    return block.children[0].content if block.type in ("heading", "paragraph") else ""


def _rows(block: "SyntaxTreeNode") -> range:
    return range(*(block.map or (0, 0)))


def _items(block: "SyntaxTreeNode") -> Iterator["SyntaxTreeNode"]:
    return (item for item in block.children if block.type.endswith("_list") and item.children)


def _read_items(
    block: "SyntaxTreeNode", lines: list[str], file: str, sources: Collection[str], into: Section, nested: bool = False
) -> None:
    for item in _items(block):
        first = _COMMENT.sub("", _content(item.children[0])).strip().partition("\n")[0]
        wrapped = _BOX_OR_LINK.match(first)
        found = _REFERENCE.fullmatch(((wrapped[1] or "") + first[wrapped.end() :] if wrapped else first).strip())
        rest = found[2].strip().lstrip(".,;").strip() if found else ""
        if found and (not (nested or rest) or _resembles(found[1].partition("/")[0], sources)):
            when, when_rows = _when(item, lines, rest)
            start = _rows(item.children[0]).start
            activation = Activation(found[1], when, Place(file, start + 1), range(start, _rows(item).stop), when_rows)
            is_sentence = wrapped or (rest and rest[0] not in ":(-\u2013\u2014")
            (into.mentions if is_sentence else into.activations).append(activation)
        elif not nested and re.fullmatch(r"[\w.-]+", name := first.strip("`*")):
            into.mentions.append(Activation(name, None, Place(file, _rows(item).start + 1)))
        for child in item.children:
            _read_items(child, lines, file, sources, into, nested or found is not None)


def _unlisted(paragraph: "SyntaxTreeNode", file: str) -> Iterator[Activation]:
    """Lines that hold only references, such as `Enable catalogs: acme/qa, acme/web`."""
    for number, line in enumerate(_COMMENT.sub("", _content(paragraph)).split("\n"), _rows(paragraph).start + 1):
        rest = line.partition(":")[2] if _INTRODUCTION.match(line) else line
        names = [word.strip("`*_-.") for word in re.split(r"[\s,]+", rest)]
        if all("/" in name for name in names if name not in ("", "and")):
            yield from (Activation(name, None, Place(file, number)) for name in names if "/" in name)


def _resembles(typed: str, sources: Collection[str]) -> bool:
    """Tells a mistyped `acem/qa: for tests` from a note such as `docs/style.md: read it first`."""
    return typed in sources or any(sorted(typed.lower()) == sorted(source.lower()) for source in sources)


def _when(item: "SyntaxTreeNode", lines: list[str], rest: str) -> tuple[str | None, range]:
    candidates = [(_content(item.children[0]).split("\n")[1:], _rows(item.children[0]).start + 1)]
    for block in item.children[1:]:
        for paragraph in (block, *(inner.children[0] for inner in _items(block))):
            candidates.append((_content(paragraph).split("\n"), _rows(paragraph).start))
    for content, start in candidates:
        if content and _WHEN.match(content[0].strip()):
            # To Markdown, a line at the margin below it is more of the same paragraph. To its writer it is prose.
            wrapped = takewhile(lambda line: line[0] in " \t", lines[start + 1 : start + len(content)])
            rows = range(start, start + 1 + len(list(wrapped)))
            text = _WHEN.sub("", _COMMENT.sub("", " ".join(content[: len(rows)])).strip(), count=1)
            return re.sub(rf"\\(?={_TAG})", "", " ".join(text.split())), rows
    return rest.strip(":()-\u2013\u2014 ") or None, range(0)


def enable(text: str, file: str, sources: Collection[str], catalog: str, when: str | None) -> str:
    when = when and " ".join("".join(c if c.isprintable() or c in _JOINERS else " " for c in when).split())
    section, lines, newline = read(text, file, sources), _lines(text), newline_of(text)
    existing = next((item for item in section.activations if item.catalog == catalog), None)
    if existing and (not when or when == existing.when):
        return text
    if lines and lines[-1] != "\ufeff" and not lines[-1].endswith(("\n", "\r")):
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
        escaped = re.sub(_TAG, r"\\<", when)
        new.append(" " * len(prefix.expandtabs(4)) + f"- When to include: {escaped}")
    if existing and existing.when_rows:
        start, stop = existing.when_rows.start, existing.when_rows.stop
        if opening := _WHEN_OPENING.match(lines[start]):
            new = [opening[0].rstrip() + " " + new[0].partition(": ")[2]]
        new[0] += "".join(f" {comment}" for comment in _comments(lines[start:stop]))
    elif existing:
        start = stop = existing.rows.start + 1
        while stop < existing.rows.stop and lines[stop].strip() and not _MARKER.match(lines[stop]):
            start = stop = stop + 1
    elif model:
        start = stop = _before_blanks(lines, model.rows.stop)
    else:
        start = stop = len(lines) if section.end is None else _before_blanks(lines, section.end)
        above = lines[start - 1].lstrip("\ufeff").strip() if start else ""
        heading = ["## Plugin Loom", ""] if section.end is None else []
        introduced = not heading and above.endswith(":") and not above.startswith("#")
        if spaced := bool(above) and start < len(lines) and not lines[start].strip():
            start = stop = start + 1
        new = [""] * (bool(above) and not spaced) + heading + ["Enable catalogs:", ""] * (not introduced) + new
        new += [""] * (start < len(lines) and bool(lines[start].strip()))
    lines[start:stop] = [line + newline for line in new]
    expected = _meaning(section.activations) | {catalog: when or None}
    return _verified(["".join(lines)], file, sources, expected, new)


def disable(text: str, file: str, sources: Collection[str], catalogs: Collection[str]) -> str:
    """Drop each item and its "When" line. Comments, and other notes under it, are prose and stay."""
    activations, tight, newline = read(text, file, sources).activations, _lines(text), newline_of(text)
    # What is left can need a blank line above it: a list that now starts at `2.` cannot follow a paragraph without.
    spaced = list(tight)
    for item in activations:
        if item.catalog in catalogs:
            for row in (item.rows.start, *item.when_rows):
                tight[row] = "".join(comment + newline for comment in _comments([tight[row]]))
                spaced[row] = tight[row] or newline * (row == item.rows.start)
    expected = _meaning([item for item in activations if item.catalog not in catalogs])
    return _verified(["".join(tight), "".join(spaced)], file, sources, expected, [])


def _comments(lines: list[str]) -> list[str]:
    return [comment for line in lines for comment in _COMMENT.findall(line.rstrip("\r\n"))]


def _meaning(activations: list[Activation]) -> dict[str, str | None]:
    return {item.catalog: item.when for item in reversed(activations)}


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def _before_blanks(lines: list[str], row: int) -> int:
    row = min(row, len(lines))
    while row and not lines[row - 1].strip():
        row -= 1
    return row


def _verified(
    attempts: list[str], file: str, sources: Collection[str], expected: dict[str, str | None], new: list[str]
) -> str:
    for text in attempts:
        if _meaning(read(text, file, sources).activations) == expected:
            return text
    hint = "close any open code block or comment in it, or edit it by hand and run `plugin-loom sync`"
    raise failure("agent-file-edit", f"cannot edit `{file}` without changing its meaning", Place(file), hint, new)
