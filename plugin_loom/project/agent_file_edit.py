"""Editing the "Plugin Loom" section of an agent file in place."""

import re
from collections.abc import Collection

from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.regex import regex
from plugin_loom.base.text import newline_of
from plugin_loom.base.values import frozen
from plugin_loom.project.agent_file import COMMENT, TAG, WHEN, Activation, Section, markdown_lines, read

_MARKER = regex(r"[ \t]*([-*+]|\d+[.)])[ \t]+")
_WHEN_OPENING = regex(rf"(?:{_MARKER.pattern}|[ \t]*){WHEN.pattern}", re.IGNORECASE)
_JOINERS = "\u200c\u200d"


@frozen
class _Change:
    """The lines that take the place of some rows. With no rows, they are inserted at `rows.start`."""

    rows: range
    new: list[str]


def enable(text: str, file: str, sources: Collection[str], catalog: str, when: str | None) -> str:
    """Return the text with a catalog enabled, or with its condition changed to `when`."""
    when = _one_line(when or "")
    section = read(text, file, sources)
    existing = next((item for item in section.activations if item.catalog == catalog), None)
    if existing and (not when or when == existing.when):
        return text
    lines = markdown_lines(text)
    newline = newline_of(text)
    if lines and not lines[-1].endswith(("\n", "\r")):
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
    """Add a "When" line below the item's own text, however many lines that has."""
    row = item.rows.start + 1
    while row < item.rows.stop and lines[row].strip() and not _MARKER.match(lines[row]):
        row += 1
    return _Change(range(row, row), [_when_line(_bullet(lines, item), when)])


def _adding_item(lines: list[str], last: Activation, catalog: str, when: str) -> _Change:
    bullet = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), _bullet(lines, last))
    row = _before_blanks(lines, last.rows.stop)
    return _Change(range(row, row), _item(bullet, catalog, when))


def _starting_list(lines: list[str], section: Section, item: list[str]) -> _Change:
    """Start a list at the end of the section. The section is made if there is none."""
    row = len(lines) if section.end is None else _before_blanks(lines, section.end)
    above = lines[row - 1].strip() if row else ""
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
    """Escape each `<` that would open a tag or a comment in Markdown."""
    return re.sub(TAG, r"\\<", text)


def _one_line(text: str) -> str:
    printable = "".join(c if c.isprintable() or c in _JOINERS else " " for c in text)
    return " ".join(printable.split())


def _comments(lines: list[str]) -> list[str]:
    return [comment for line in lines for comment in COMMENT.findall(line.rstrip("\r\n"))]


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
