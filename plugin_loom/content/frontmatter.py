"""Reading a SKILL.md, and repairing only what would make a client drop or misname it."""

import math
import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

from plugin_loom.base import yamltree
from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.regex import regex
from plugin_loom.base.text import lines_of, newline_of
from plugin_loom.base.values import frozen
from plugin_loom.model import Cost

_FENCE = regex(r"^---[ \t]*\r*(\n|\Z)", re.MULTILINE)
_BLANKS = " \t\r\n\x85\u2028\u2029"
"""To YAML, a no-break space is text."""
_PAIR = regex(rf"( *[\w-]+:[ \t]+)(\S(?:.*[^{_BLANKS}])?)([ \t]*\r*\n)")
_PROSE = regex(r"((?:description|compatibility|when_to_use):)(?:[ \t]+([^\s\"'|>\[{&*!#].*?))?[ \t]*\r*\n")
_PROSE_KEYS = ("description:", "compatibility:", "when_to_use:")
_PLAIN_PROSE = regex(r"(description|compatibility|when_to_use):\s+[^\s\"'|>\[{&*!]")
_HASH_IN_TEXT = regex(r"[^\n \t][ \t]+#[^\s#]")
"""YAML starts a comment at `issue #12`, but its writer does so only with a space after the sign."""
_OTHER_FIELD = regex(r"\s+(name|description|license|compatibility|metadata|allowed-tools):(\s|$)")
_CAUSES = (
    (r"\x1b", "a terminal's colour code", "delete the escape sequence"),
    (r"^[ \w-]*:?\xa0", "a no-break space, as text copied from a web page can", "type a plain space instead"),
    (r"^<{7} ", "merge conflict markers", "resolve the conflict"),
)
_KNOWN_KEYS = {
    *("name", "description", "license", "compatibility", "metadata", "version", "author", "tags", "color", "whentouse"),
    *("tools", "allowedtools", "disallowedtools", "permission", "permissionmode", "readonly", "mode", "mcpservers"),
    *("model", "effort", "temperature", "maxturns", "timeoutmins", "skills", "hooks", "memory", "background"),
    *("isolation", "argumenthint", "disablemodelinvocation", "userinvocable", "agent", "handoffs", "target", "kind"),
    *("globs", "paths", "applyto", "alwaysapply", "inclusion", "filematchpattern"),
}
"""The keys that end a description which runs on, in lower case and without `-` and `_`."""
CHARS_PER_TOKEN = 4
_MOST_LINES_TO_REPAIR = 1000


@frozen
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
        if node is None or node.is_null:
            return ""
        tools = node.data()
        return " ".join(map(str, tools)) if isinstance(tools, list) else str(tools)

    def field(self, key: str) -> str | None:
        node = self.fields.child(key)
        if node and isinstance(node.value, str) and not node.is_null:
            return node.value
        return None

    def cost(self, name: str) -> Cost:
        return Cost(len(name) + len(self.description), math.ceil(len(self.body) / CHARS_PER_TOKEN))


def split(text: str) -> tuple[str, list[str], str] | None:
    """Return the blank lines above the frontmatter, its lines with both fences, and the body."""
    above = re.match(r"([ \t\r\n]*\n)?", text)
    start = above.end() if above else 0
    rest = text[start:]
    opening = _FENCE.match(rest)
    closing = _FENCE.search(rest, opening.end()) if opening else None
    if closing is None:
        return None
    return text[:start], lines_of(rest[: closing.end()]), rest[closing.end() :]


def has_fields(lines: list[str]) -> bool:
    first = next((line for line in lines[1:-1] if line.strip() and not line.startswith("#")), None)
    if first is None:
        return len(lines) == 2
    return bool(re.match(r"[\w-]+:(\s|$)", first))


def read(text: str, name: str | None = None, subject: str = "the file") -> Document:
    """Read a SKILL.md, and give it `name` if there is one."""
    parts = split(text)
    if parts is None:
        raise _missing(text, subject)
    above, originals, body = parts
    lines = list(originals)
    originals[0] = above + originals[0]
    try:
        fields = _parse_or_repair(lines, originals)
        if name is not None:
            fields = _rename(lines, originals, fields, name)
    except yamltree.YamlError as bad:
        raise _unreadable(bad, originals, subject) from None
    return Document(tuple(lines), tuple(originals), body, fields)


def _missing(text: str, subject: str) -> PluginLoomError:
    hint = "start the file with a `---` line, then `name:` and `description:`, then another `---` line"
    opening = re.match(r"[ \t\r\n]*(?<![ \t])---[ \t]*(\r*\n|\r)", text)
    if re.search(r"^---[ \t]*\xa0", text, re.MULTILINE):
        fault = "has a no-break space after a `---` line of its frontmatter"
        hint = "delete that space"
    elif re.match(r"\s*\x1b", text):
        fault = "starts with a terminal's colour code"
        hint = "delete the escape sequences"
    elif opening is None:
        fault = "does not start with frontmatter, so it has no description"
    elif opening[1] == "\r":
        fault = "has bare carriage returns as line ends"
        hint = "save it with LF or CRLF"
    else:
        fault = "has no `---` line to end its frontmatter"
    return failure("skill-frontmatter", f"{subject} {fault}", hint=hint)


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
    return above + "".join(lines) + body


@lru_cache(2048)
def _parse_once(text: str) -> yamltree.Node:
    """Parse a frontmatter, and remember the result.

    A frontmatter is read to find its skill, to build it and to show it.
    """
    return yamltree.parse(text)


def _parse(lines: list[str]) -> yamltree.Node:
    # A blank stands in for a stray BOM, which the parser would skip without counting it.
    fields = _parse_once(re.sub("^\ufeff", " ", "".join(lines[1:-1])))
    if not isinstance(fields.value, dict) and not fields.is_null:
        raise yamltree.YamlError("it is not a list of `key: value` lines", 1)
    return fields


def _quote_values(lines: list[str]) -> list[str]:
    """Quote each one-line value that is not YAML by itself. Lines that continue a value are not looked into."""
    repaired = list(lines)
    filled = [index for index, line in enumerate(lines[:_MOST_LINES_TO_REPAIR]) if _has_content(line)]
    aliases = {f"*{name}" for index in filled for name in re.findall(r": +&(\S+)", lines[index])}
    value_indent = None
    for index, following in pairwise(filled[1:]):
        indent = _indent(lines[index])
        if value_indent is not None and indent > value_indent:
            continue
        pair = _PAIR.fullmatch(lines[index])
        value_indent = indent if pair and not pair[2].startswith(("#", "&")) else None
        if pair is None or _indent(lines[following]) > indent:
            continue
        label, value, ending = pair.groups()
        if value.split()[0] not in aliases and not _is_yaml(f"key: {value}"):
            repaired[index] = label + yamltree.quoted(value) + ending
    return repaired


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _rename(lines: list[str], originals: list[str], fields: yamltree.Node, name: str) -> yamltree.Node:
    node = fields.child("name")
    key = fields.key("name")
    written = yamltree.scalar(name)
    if node and node.value == name and (node.style or written == name):
        return fields
    text = "".join(lines[1:-1])
    if node and key:
        end = len(text[: node.end].rstrip(_BLANKS))
        rows = slice(1 + text.count("\n", 0, key.start), 2 + text.count("\n", 0, end))
        before = text[: key.start].rpartition("\n")[2]
        after = text[end:].partition("\n")[0]
        if after.startswith("#"):
            after = f" {after}"
        lines[rows] = [f"{before}name: {written}{after}\n"]
        originals[rows] = ["".join(originals[rows])]
    elif fields.style == "flow":
        row = 1 + text.count("\n", 0, fields.start)
        lines[row] = lines[row].replace("{", f"{{name: {written}, ", 1)
    else:
        margin = text[: fields.start].rpartition("\n")[2] if fields.style == "block" else ""
        lines.insert(1, f"{margin}name: {written}{newline_of(lines[0])}")
        originals.insert(1, "")
    fields = _parse(lines)
    node = fields.child("name")
    if node is None or node.value != name:
        raise yamltree.YamlError("something stray follows `name`", 1)
    return fields


def _parse_or_repair(lines: list[str], originals: list[str]) -> yamltree.Node:
    for index in reversed(range(1, len(lines) - 1)):
        if lines[index].startswith(_PROSE_KEYS):
            _keep_hash_signs(lines, originals, index)
    try:
        return _parse(lines)
    except yamltree.YamlError as bad:
        if bad.too_large:
            raise
    for index in reversed(range(min(len(lines), _MOST_LINES_TO_REPAIR))):
        _join_runaway(lines, originals, index)
    lines[:] = _quote_values(lines)
    for index in reversed(range(min(len(lines), _MOST_LINES_TO_REPAIR))):
        _fold_prose(lines, originals, index)
    return _parse(lines)


def _fold_prose(lines: list[str], originals: list[str], first: int) -> None:
    """Plain text that starts at this line, runs over several and is not YAML becomes one quoted line."""
    opening = _PROSE.fullmatch(lines[first])
    if opening is None:
        return
    end = _end_of_value(lines, first)
    rest = lines[first + 1 : end]
    if not rest or _is_yaml("".join(lines[first:end])) or any(map(_OTHER_FIELD.match, rest)):
        return
    _quote_lines(lines, originals, slice(first, end))


def _join_runaway(lines: list[str], originals: list[str], first: int) -> None:
    """Make one quoted line of a plain description that runs on over unindented lines, such as examples.

    It ends at the next key that a client knows. Any other `word:` line, such as `user: "Hello"`, is a part of it.
    Both lists shrink in place, so each of `originals` stays the text that its line came from.
    """
    if not lines[first].startswith("description:") or not _PROSE.fullmatch(lines[first]):
        return
    end = first + 1
    last = min(len(lines) - 1, _MOST_LINES_TO_REPAIR)
    while end < last and not _is_known_key(lines[end]):
        end = _end_of_example(lines, end, last)
    stray = [row for row in range(first + 1, end) if _is_stray(lines[row])]
    if not stray or any(re.match(pattern, line) for pattern, _, _ in _CAUSES for line in lines[first:end]):
        return
    if lines[stray[-1]].rstrip().endswith(">"):
        # The keys after the last example are keys, even those that we do not know.
        end = stray[-1] + 1
    text = "".join(lines[first:end]).partition(":")[2].replace("\r", "").strip()
    lines[first:end] = [f"description: {yamltree.quoted(text)}{newline_of(lines[first])}"]
    originals[first:end] = ["".join(originals[first:end])]


def _end_of_example(lines: list[str], first: int, last: int) -> int:
    """Return the row after a line, or after the whole example if the line opens one with a tag."""
    tag = re.fullmatch(r"<(\w+)>", lines[first].strip())
    if tag is None:
        return first + 1
    closing = (row for row in range(first, last) if f"</{tag[1]}>" in lines[row])
    return next(closing, first) + 1


def _is_known_key(line: str) -> bool:
    """Return True if the line starts with a key that a client knows.

    A restriction must never end up in the description, so any spelling of a key counts.
    """
    key, colon, _ = line.partition(":")
    if key == "context":
        return line.split()[1:] == ["fork"]
    return bool(colon) and re.sub(r"[\"'_-]", "", key.rstrip()).lower() in _KNOWN_KEYS


def _is_stray(line: str) -> bool:
    """Return True for an unindented line that is neither a key nor an item of a list."""
    return _has_content(line) and not re.match(r"\s|[\w-]+:(\s|$)|- ", line)


def _keep_hash_signs(lines: list[str], originals: list[str], first: int) -> None:
    """Plain text that YAML would cut short at a `#` becomes one quoted line."""
    rows = slice(first, _end_of_value(lines, first))
    text = "".join(lines[rows])
    if _PLAIN_PROSE.match(text) and _HASH_IN_TEXT.search(text) and not any(map(_OTHER_FIELD.match, lines[rows])):
        before = text[: text.index("#")]
        is_in_comment = text[len(before) + 1] in _BLANKS and before[-1] in _BLANKS
        if not is_in_comment:
            _quote_lines(lines, originals, rows)


def _end_of_value(lines: list[str], first: int) -> int:
    end = first + 1
    for index in range(first + 1, len(lines) - 1):
        if lines[index].strip() and not _indent(lines[index]):
            break
        if lines[index].strip():
            end = index + 1
    return end


def _quote_lines(lines: list[str], originals: list[str], rows: slice) -> None:
    key, _, value = "".join(lines[rows]).partition(":")
    text = "\n".join(piece.strip(_BLANKS) for piece in value.split("\n")).strip("\n")
    # As in YAML, one line break is a space, and each further one stays.
    folded = re.sub(r"\n(\n*)", lambda breaks: breaks[1] or " ", text)
    lines[rows] = [f"{key}: {yamltree.quoted(folded)}{newline_of(lines[rows.start])}"]
    originals[rows] = ["".join(originals[rows])]


def _is_yaml(text: str) -> bool:
    try:
        yamltree.parse(text)
    except yamltree.YamlError:
        return False
    return True


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _unreadable(bad: yamltree.YamlError, originals: list[str], subject: str) -> PluginLoomError:
    line = "".join(originals[: bad.line]).count("\n") + 1
    skipped = originals[0].count("\n")
    reason = f"{bad.reason(skipped)} (line {line})"
    if bad.too_large:
        return failure("limit", f"{subject} has frontmatter that is past a limit: {reason}")
    remedy = "quote the value or mend the line"
    text = "".join(originals)
    for pattern, cause, its_remedy in _CAUSES:
        found = re.search(pattern, text, re.MULTILINE)
        if found:
            line = text.count("\n", 0, found.start()) + 1
            reason = f"it has {cause} (line {line})"
            remedy = its_remedy
            break
    hint = f"{remedy}, if need be with a `patch` override"
    return failure("skill-frontmatter", f"{subject} has frontmatter that is not valid YAML: {reason}", hint=hint)
