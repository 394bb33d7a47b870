"""Reading a SKILL.md, and repairing only what would make a client drop or misname it."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from plugin_loom.base import yamltree
from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.text import lines_of, newline_of
from plugin_loom.model import Cost

_FENCE = re.compile(r"^---[ \t]*\r*(\n|\Z)", re.MULTILINE)
_BLANKS = " \t\r\n\x85\u2028\u2029"
"""To YAML, a no-break space is text."""
_PAIR = re.compile(rf"( *[\w-]+:[ \t]+)(\S(?:.*[^{_BLANKS}])?)([ \t]*\r*\n)")
_CHARS_PER_TOKEN = 4
_MOST_LINES_TO_REPAIR = 1000


@dataclass(frozen=True)
class Document:
    """A SKILL.md after repair. `lines[i]` stands for `originals[i]` of the file as it was."""

    lines: tuple[str, ...]
    originals: tuple[str, ...]
    body: str
    fields: yamltree.Node

    @property
    def text(self) -> str:
        return "".join(self.lines) + self.body

    @property
    def description(self) -> str:
        return (self.field("description") or "").strip()

    @property
    def allowed_tools(self) -> str:
        node = self.fields.child("allowed-tools")
        tools = node.data() if node and not node.is_null else ""
        return " ".join(map(str, tools)) if isinstance(tools, list) else str(tools)

    def field(self, key: str) -> str | None:
        node = self.fields.child(key)
        return node.value if node and isinstance(node.value, str) and not node.is_null else None

    def cost(self, name: str) -> Cost:
        return Cost(len(name) + len(self.description), -(-len(self.body) // _CHARS_PER_TOKEN))


def split(text: str) -> tuple[str, list[str], str] | None:
    """The BOM and blank lines above the frontmatter, its lines with both fences, and the body."""
    above = re.match(r"\ufeff?([ \t\r\n]*\n)?", text)
    start = above.end() if above else 0
    rest = text[start:]
    opening = _FENCE.match(rest)
    closing = opening and _FENCE.search(rest, opening.end())
    return (text[:start], lines_of(rest[: closing.end()]), rest[closing.end() :]) if closing else None


def has_fields(lines: list[str]) -> bool:
    first = next((line for line in lines[1:-1] if line.strip() and not line.startswith("#")), None)
    return len(lines) == 2 if first is None else bool(re.match(r"[\w-]+:(\s|$)", first))


def read(text: str, name: str | None = None, subject: str = "the file") -> Document:
    """Read a SKILL.md, and give it `name` if there is one."""
    if (parts := split(text)) is None:
        raise _missing(text, subject)
    above, originals, body = parts
    lines = list(originals)
    originals[0] = above + originals[0]
    try:
        try:
            fields = _parse(lines)
        except yamltree.YamlError as bad:
            if bad.too_large:
                raise
            lines = _quote_values(lines)
            fields = _parse(lines)
        if name is not None:
            fields = _rename(lines, originals, fields, name)
    except yamltree.YamlError as bad:
        skipped = above.count("\n") + 1
        reason = f"{bad.reason(skipped)} (line {skipped + bad.line})"
        if bad.too_large:
            raise failure("limit", f"{subject} has frontmatter that is past a limit: {reason}") from None
        hint = "quote the value or mend the line, if need be with a `patch` override"
        raise failure(
            "skill-frontmatter", f"{subject} has frontmatter that is not valid YAML: {reason}", hint=hint
        ) from None
    return Document(tuple(lines), tuple(originals), body, fields)


def _missing(text: str, subject: str) -> PluginLoomError:
    hint = "start the file with a `---` line, then `name:` and `description:`, then another `---` line"
    if not (opening := re.match(r"\ufeff?[ \t\r\n]*(?<![ \t])---[ \t]*(\r*\n|\r)", text)):
        return failure(
            "skill-frontmatter", f"{subject} does not start with frontmatter, so it has no description", hint=hint
        )
    if opening[1] == "\r":
        return failure(
            "skill-frontmatter", f"{subject} has bare carriage returns as line ends", hint="save it with LF or CRLF"
        )
    return failure("skill-frontmatter", f"{subject} has no `---` line to end its frontmatter", hint=hint)


def undo_repairs(document: Document, edited: str) -> str:
    """Put the original back for each repaired line that an edit of `document.text` left alone."""
    parts = split(edited)
    if parts is None or document.lines == document.originals:
        return edited
    above, lines, body = parts
    matcher = SequenceMatcher(None, [s.rstrip() for s in document.lines], [s.rstrip() for s in lines])
    for ours, theirs, size in matcher.get_matching_blocks():
        for offset in range(size):
            if document.lines[ours + offset] != document.originals[ours + offset]:
                lines[theirs + offset] = document.originals[ours + offset]
    return ("" if lines[0].startswith("\ufeff") else above) + "".join(lines) + body


def _parse(lines: list[str]) -> yamltree.Node:
    # A blank stands in for a stray BOM, which the parser would skip without counting it.
    fields = yamltree.parse(re.sub("^\ufeff", " ", "".join(lines[1:-1])))
    if not isinstance(fields.value, dict) and not fields.is_null:
        raise yamltree.YamlError("it is not a list of `key: value` lines", 1)
    return fields


def _quote_values(lines: list[str]) -> list[str]:
    """Quote each one-line value that is not YAML by itself. Lines that continue a value are not looked into."""
    repaired = list(lines)
    filled = [index for index, line in enumerate(lines[:_MOST_LINES_TO_REPAIR]) if line.strip()[:1] not in ("", "#")]
    aliases = {f"*{name}" for index in filled for name in re.findall(r": +&(\S+)", lines[index])}
    value_indent = None
    for index, following in pairwise(filled[1:]):
        indent = _indent(lines[index])
        if value_indent is not None and indent > value_indent:
            continue
        pair = _PAIR.fullmatch(lines[index])
        value_indent = indent if pair and not pair[2].startswith(("#", "&")) else None
        if pair and _indent(lines[following]) <= indent and pair[2].split()[0] not in aliases:
            try:
                yamltree.parse(f"key: {pair[2]}")
            except yamltree.YamlError:
                repaired[index] = pair[1] + yamltree.quoted(pair[2]) + pair[3]
    return repaired


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _rename(lines: list[str], originals: list[str], fields: yamltree.Node, name: str) -> yamltree.Node:
    node, written = fields.child("name"), yamltree.scalar(name)
    if node and node.value == name and (node.style or written == name):
        return fields
    text, newline = "".join(lines[1:-1]), newline_of(lines[0])
    key = fields.key("name")
    if node and key:
        end = len(text[: node.end].rstrip(_BLANKS))
        first, last = 1 + text.count("\n", 0, key.start), 1 + text.count("\n", 0, end)
        before, after = text[: key.start].rpartition("\n")[2], text[end:].partition("\n")[0]
        lines[first : last + 1] = [f"{before}name: {written}{' ' * after.startswith('#')}{after}\n"]
        originals[first : last + 1] = ["".join(originals[first : last + 1])]
    elif fields.style == "flow":
        row = 1 + text.count("\n", 0, fields.start)
        lines[row] = lines[row].replace("{", f"{{name: {written}, ", 1)
    else:
        margin = text[: fields.start].rpartition("\n")[2] if fields.style == "block" else ""
        lines.insert(1, f"{margin}name: {written}{newline}")
        originals.insert(1, "")
    fields = _parse(lines)
    if not (node := fields.child("name")) or node.value != name:
        raise yamltree.YamlError("something stray follows `name`", 1)
    return fields
