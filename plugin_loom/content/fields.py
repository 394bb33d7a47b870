"""Changing some keys of a frontmatter. The rest of the file stays as it is."""

from collections.abc import Collection, Mapping

from plugin_loom.base.text import newline_of
from plugin_loom.content import frontmatter


def without_fields(document: frontmatter.Document, unwanted: Collection[str]) -> str:
    """Return the text without some of the top-level keys of its frontmatter."""
    starts = {node.line: name for name, node in (document.fields.keys or {}).items()}
    first, *fields, last = document.lines
    kept = []
    name = None
    for number, line in enumerate(fields, 1):
        name = starts.get(number, name)
        if name not in unwanted:
            kept.append(line)
    return "".join([first, *kept, last]) + document.body


def with_fields(document: frontmatter.Document, fields: Mapping[str, str]) -> str:
    """Return the text with more keys at the end of its frontmatter. The values are YAML."""
    *above, last = document.lines
    newline = newline_of(above[0])
    added = [f"{name}: {value}{newline}" for name, value in fields.items()]
    return "".join([*above, *added, last]) + document.body


def with_value(document: frontmatter.Document, name: str, value: str) -> str:
    """Return the text with one key of its frontmatter set, in its place if it is there. The value is YAML."""
    node = document.fields.child(name)
    if node is None or node.is_null:
        return with_fields(frontmatter.read(without_fields(document, [name])), {name: value})
    first, *lines, last = document.lines
    text = "".join(lines)
    end = len(text[: node.end].rstrip())
    return first + text[: node.start] + value + text[end:] + last + document.body
