"""The "Plugin Loom" section of an agent file, read as people type it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from plugin_loom.base.errors import Place, failure
from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

MENTION = regex(r"plugin[\s_-]*loom|enable catalogs", re.IGNORECASE)
_MAX_NESTING = 40
_TITLE = regex(r"[\W_]*plugin[\s_-]*loom[\W_]*", re.IGNORECASE)
COMMENT = regex(r"(?<![\\`])<!--.*?(?:-->|\Z)", re.DOTALL)
_CODE_OR_COMMENT = regex(r"`[^`\n]*`|\\<|(<!--(?:(?!<!--).)*?-->)", re.DOTALL)
_REFERENCE = regex(r"[`*\"']*([^\s/`*:\[\]()<>\"']+/[^\s/`*:\"']*[^\s/`*:.,;\"'])[`*\"']*(?![^\s:.,;])(.*)")
_INTRODUCTION = regex(r"[\s*_]*enable[^:/]{0,30}:", re.IGNORECASE)
_BOX_OR_LINK = regex(r"\[[xX]\]\s+|\[([^\]]*)\]\([^)]*\)")
TAG = "<(?=[!/?A-Za-z])"
WHEN = regex(r"[*_]*when(?: to \w{1,20})?[*_]*\s*:[*_]*", re.IGNORECASE)


@frozen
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
    other_lines: list[tuple[Place, str]] = field(default_factory=list)
    """The lines of the section that are no comment, no fenced code and no condition of an activation."""
    end: int | None = None
    """The row after the last section's own text, or None if there is no section."""


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # At the limit, the parser skips the rest of the file. The default is reached by a list ten levels deep.
    return MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING + 2}).disable("inline")


def read(text: str, file: str, sources: Collection[str]) -> Section:
    """Find the section of an agent file, and what it enables. `sources` are the ids of the config's sources."""
    section = Section()
    if not MENTION.search(text):
        return section
    reader = _ItemReader(markdown_lines(text), file, sources)
    outside = Section()
    level = None
    own_text = False
    rows: set[int] = set()
    for block in _blocks(text, file):
        if block.type == "heading":
            own_text = bool(_TITLE.fullmatch(COMMENT.sub("", _content(block))))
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
        if level:
            fenced = {row for node in block.walk() if node.type == "fence" for row in _rows(node)}
            rows.update(set(_rows(block)) - fenced)
    rows.difference_update(*(item.when_rows for item in section.activations))
    rows.difference_update(item.rows.start for item in section.activations if item.when and not item.when_rows)
    lines = markdown_lines(COMMENT.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), text))
    section.other_lines = [(Place(file, row + 1), line) for row, line in enumerate(lines) if row in rows]
    if section.end is None:
        section.strays = outside.activations
    return section


def _blocks(text: str, file: str) -> list["SyntaxTreeNode"]:
    """Parse a text into Markdown's top-level blocks.

    A comment that opens within a line and closes lines later is blanked out, as CommonMark would read the items in it.
    """
    from markdown_it.tree import SyntaxTreeNode

    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")
    tokens = _markdown().parse(text)
    code: set[int] = set()
    for token in tokens:
        if token.nesting > 0 and token.level > _MAX_NESTING:
            message = f"`{file}` has lists or quotations nested over {_MAX_NESTING // 2} deep"
            raise failure("limit", message, Place(file, token.map[0] + 1 if token.map else None))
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


@frozen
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
                    found_in = into.mentions if is_sentence else into.activations
                    found_in.append(self._activation(item, catalog, rest))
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
    """Return an item's first line without a ticked box or a link's brackets, and whether it had those."""
    first = COMMENT.sub("", _content(item.children[0])).strip().partition("\n")[0]
    wrapper = _BOX_OR_LINK.match(first)
    if wrapper:
        first = (wrapper[1] or "") + first[wrapper.end() :]
    return first.strip(), wrapper is not None


def _unlisted(paragraph: "SyntaxTreeNode", file: str) -> Iterator[Activation]:
    """Find the lines that hold only references, such as `Enable catalogs: acme/qa, acme/web`."""
    lines = COMMENT.sub("", _content(paragraph)).split("\n")
    for number, line in enumerate(lines, _rows(paragraph).start + 1):
        rest = line.partition(":")[2] if _INTRODUCTION.match(line) else line
        names = [word.strip("`*_-.") for word in re.split(r"[\s,]+", rest)]
        if all("/" in name for name in names if name not in ("", "and")):
            yield from (Activation(name, None, Place(file, number)) for name in names if "/" in name)


def _resembles(typed: str, sources: Collection[str]) -> bool:
    """Tell a mistyped `acem/qa: for tests` from a note such as `docs/style.md: read it first`."""
    return typed in sources or any(sorted(typed.lower()) == sorted(source.lower()) for source in sources)


def _when(item: "SyntaxTreeNode", lines: list[str], rest: str) -> tuple[str | None, range]:
    """Return an item's condition and its rows. Without a "When" line, it is the `rest` of the item's own line."""
    candidates = [(_content(item.children[0]).split("\n")[1:], _rows(item.children[0]).start + 1)]
    for block in item.children[1:]:
        for paragraph in (block, *(inner.children[0] for inner in _items(block))):
            candidates.append((_content(paragraph).split("\n"), _rows(paragraph).start))
    for content, start in candidates:
        if content and WHEN.match(content[0].strip()):
            # To Markdown, a line at the margin below it is more of the same paragraph. To its writer it is prose.
            wrapped = takewhile(lambda line: line[0] in " \t", lines[start + 1 : start + len(content)])
            rows = range(start, start + 1 + len(list(wrapped)))
            text = WHEN.sub("", COMMENT.sub("", " ".join(content[: len(rows)])).strip(), count=1)
            return re.sub(rf"\\(?={TAG})", "", " ".join(text.split())), rows
    return rest.strip(":()-\u2013\u2014 ") or None, range(0)


def markdown_lines(text: str) -> list[str]:
    """Split a text into lines that keep their ends. To Markdown, a carriage return alone ends one too."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
