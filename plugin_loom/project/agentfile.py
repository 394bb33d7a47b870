"""The "Plugin Loom" section of an agent file: reading what people type, and editing it in place."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from plugin_loom.base.errors import Place, PluginLoomError, failure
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
    reader = _ItemReader(markdown_lines(text), file, sources)
    outside = Section()
    level = None
    own_text = False
    for block in _blocks(text):
        if block.type == "heading":
            own_text = bool(_TITLE.fullmatch(_COMMENT.sub("", _content(block))))
            if own_text:
                level = block.tag
            elif level and block.tag <= level:
                level = None
        elif block.type == "paragraph" and own_text:
            section.mentions += _unlisted(block, file)
        else:
            reader.read(block, section if level else outside)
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
    code: set[int] = set()
    for token in tokens:
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
    prose = "\n".join(" " * len(line) if row in code else line for row, line in enumerate(text.split("\n")))
    kept = []
    position = 0
    for found in _CODE_OR_COMMENT.finditer(prose):
        if found[1] and "\n" in found[1] and text[found.start() - 1 : found.start()].strip("\n"):
            kept += [text[position : found.start()], "\n" * found[1].count("\n")]
            position = found.end()
    if kept:
        tokens = _markdown().parse("".join(kept) + text[position:])
    return SyntaxTreeNode(tokens).children


def _content(block: "SyntaxTreeNode") -> str:
    return block.children[0].content if block.type in ("heading", "paragraph") else ""


def _rows(block: "SyntaxTreeNode") -> range:
    return range(*(block.map or (0, 0)))


def _items(block: "SyntaxTreeNode") -> Iterator["SyntaxTreeNode"]:
    return (item for item in block.children if block.type.endswith("_list") and item.children)


@dataclass(frozen=True)
class _ItemReader:
    lines: list[str]
    file: str
    sources: Collection[str]

    def read(self, block: "SyntaxTreeNode", into: Section, *, nested: bool = False) -> None:
        for item in _items(block):
            first, is_wrapped = _first_line(item)
            found = _REFERENCE.fullmatch(first)
            name = first.strip("`*")
            if found:
                catalog = found[1]
                rest = found[2].strip().lstrip(".,;").strip()
                stands_alone = not nested and not rest
                is_sentence = is_wrapped or (rest and rest[0] not in ":(-\u2013\u2014")
                if stands_alone or _resembles(catalog.partition("/")[0], self.sources):
                    kind = into.mentions if is_sentence else into.activations
                    kind.append(self._activation(item, catalog, rest))
            elif not nested and not is_wrapped and re.fullmatch(r"[\w.-]+", name):
                into.mentions.append(Activation(name, None, Place(self.file, _rows(item).start + 1)))
            for child in item.children:
                self.read(child, into, nested=nested or found is not None)

    def _activation(self, item: "SyntaxTreeNode", catalog: str, rest: str) -> Activation:
        when, when_rows = _when(item, self.lines, rest)
        start = _rows(item.children[0]).start
        rows = range(start, _rows(item).stop)
        return Activation(catalog, when, Place(self.file, start + 1), rows=rows, when_rows=when_rows)


def _first_line(item: "SyntaxTreeNode") -> tuple[str, bool]:
    """An item's first line without a ticked box or a link's brackets, and whether it had those."""
    first = _COMMENT.sub("", _content(item.children[0])).strip().partition("\n")[0]
    wrapper = _BOX_OR_LINK.match(first)
    if wrapper:
        first = (wrapper[1] or "") + first[wrapper.end() :]
    return first.strip(), wrapper is not None


def _unlisted(paragraph: "SyntaxTreeNode", file: str) -> Iterator[Activation]:
    """Lines that hold only references, such as `Enable catalogs: acme/qa, acme/web`."""
    lines = _COMMENT.sub("", _content(paragraph)).split("\n")
    for number, line in enumerate(lines, _rows(paragraph).start + 1):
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


def markdown_lines(text: str) -> list[str]:
    """Lines with their ends. To Markdown, a carriage return alone ends one too."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


@dataclass(frozen=True)
class _Change:
    """The lines that take the place of some rows. With no rows, they are inserted at `rows.start`."""

    rows: range
    new: list[str]


def enable(text: str, file: str, sources: Collection[str], catalog: str, when: str | None) -> str:
    when = _one_line(when or "")
    section = read(text, file, sources)
    existing = next((item for item in section.activations if item.catalog == catalog), None)
    if existing and (not when or when == existing.when):
        return text
    lines = markdown_lines(text)
    newline = newline_of(text)
    if lines and lines[-1] != "\ufeff" and not lines[-1].endswith(("\n", "\r")):
        lines[-1] += newline
    if existing and existing.when_rows:
        change = _replacing_when(lines, existing, when)
    elif existing:
        change = _adding_when(lines, existing, when)
    elif section.activations:
        change = _adding_item(lines, section.activations[-1], catalog, when)
    else:
        change = _starting_list(lines, section, _item("- ", catalog, when))
    lines[change.rows.start : change.rows.stop] = [line + newline for line in change.new]
    edited = "".join(lines)
    expected = _meaning(section.activations) | {catalog: when or None}
    if _meaning(read(edited, file, sources).activations) != expected:
        raise _cannot_edit(file, change.new)
    return edited


def disable(text: str, file: str, sources: Collection[str], catalogs: Collection[str]) -> str:
    """Drop each item and its "When" line. Comments, and other notes under it, are prose and stay."""
    activations = read(text, file, sources).activations
    newline = newline_of(text)
    tight = markdown_lines(text)
    # What is left can need a blank line above it: a list that now starts at `2.` cannot follow a paragraph without.
    spaced = list(tight)
    for item in activations:
        if item.catalog in catalogs:
            for row in (item.rows.start, *item.when_rows):
                tight[row] = "".join(comment + newline for comment in _comments([tight[row]]))
                spaced[row] = tight[row]
            spaced[item.rows.start] = tight[item.rows.start] or newline
    expected = _meaning([item for item in activations if item.catalog not in catalogs])
    for edited in ("".join(tight), "".join(spaced)):
        if _meaning(read(edited, file, sources).activations) == expected:
            return edited
    raise _cannot_edit(file, [])


def _replacing_when(lines: list[str], item: Activation, when: str) -> _Change:
    old = lines[item.when_rows.start : item.when_rows.stop]
    line = _when_line(_bullet(lines, item), when)
    opening = _WHEN_OPENING.match(old[0])
    if opening:
        line = f"{opening[0].rstrip()} {_escaped(when)}"
    return _Change(item.when_rows, [" ".join([line, *_comments(old)])])


def _adding_when(lines: list[str], item: Activation, when: str) -> _Change:
    """Below the item's own text, however many lines that has."""
    row = item.rows.start + 1
    while row < item.rows.stop and lines[row].strip() and not _MARKER.match(lines[row]):
        row += 1
    return _Change(range(row, row), [_when_line(_bullet(lines, item), when)])


def _adding_item(lines: list[str], last: Activation, catalog: str, when: str) -> _Change:
    bullet = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), _bullet(lines, last))
    row = _before_blanks(lines, last.rows.stop)
    return _Change(range(row, row), _item(bullet, catalog, when))


def _starting_list(lines: list[str], section: Section, item: list[str]) -> _Change:
    """At the end of the section, which is made if there is none."""
    row = len(lines) if section.end is None else _before_blanks(lines, section.end)
    above = lines[row - 1].lstrip("\ufeff").strip() if row else ""
    new = []
    if above and row < len(lines) and not lines[row].strip():
        row += 1
    elif above:
        new.append("")
    if section.end is None:
        new += ["## Plugin Loom", ""]
    introduced = section.end is not None and above.endswith(":") and not above.startswith("#")
    if not introduced:
        new += ["Enable catalogs:", ""]
    new += item
    if row < len(lines) and lines[row].strip():
        new.append("")
    return _Change(range(row, row), new)


def _bullet(lines: list[str], item: Activation) -> str:
    marker = _MARKER.match(lines[item.rows.start])
    return marker[0] if marker else "- "


def _item(bullet: str, catalog: str, when: str) -> list[str]:
    lines = [bullet + catalog]
    if when:
        lines.append(_when_line(bullet, when))
    return lines


def _when_line(bullet: str, when: str) -> str:
    margin = " " * len(bullet.expandtabs(4))
    return f"{margin}- When to include: {_escaped(when)}"


def _escaped(text: str) -> str:
    """An agent file is Markdown: a tag or a comment in the text must not open one."""
    return re.sub(_TAG, r"\\<", text)


def _one_line(text: str) -> str:
    printable = "".join(c if c.isprintable() or c in _JOINERS else " " for c in text)
    return " ".join(printable.split())


def _comments(lines: list[str]) -> list[str]:
    return [comment for line in lines for comment in _COMMENT.findall(line.rstrip("\r\n"))]


def _meaning(activations: list[Activation]) -> dict[str, str | None]:
    return {item.catalog: item.when for item in reversed(activations)}


def _before_blanks(lines: list[str], row: int) -> int:
    row = min(row, len(lines))
    while row and not lines[row - 1].strip():
        row -= 1
    return row


def _cannot_edit(file: str, new: list[str]) -> PluginLoomError:
    message = f"cannot edit `{file}` without changing its meaning"
    hint = "close any open code block or comment in it, or edit it by hand and run `plugin-loom sync`"
    return failure("agent-file-edit", message, Place(file), hint=hint, details=new)
