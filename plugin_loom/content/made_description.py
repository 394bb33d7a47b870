"""Reading a command or a subagent, which its own client loads without a description, and even without frontmatter."""

from plugin_loom.base import yamltree
from plugin_loom.base.errors import failure
from plugin_loom.base.text import decode_for, newline_of
from plugin_loom.content import frontmatter
from plugin_loom.content.fields import with_fields, without_fields

_LONGEST = 200


def read_loosely(data: bytes, name: str | None, subject: str) -> frontmatter.Document:
    text = decode_for(subject, data)
    if not text.lstrip().startswith("---"):
        text = "---\n---\n".replace("\n", newline_of(text)) + text
    return frontmatter.read(text, name, subject)


def with_description(data: bytes, name: str | None, subject: str) -> frontmatter.Document:
    """Read the file. If it has no description, its first line becomes one."""
    document = read_loosely(data, name, subject)
    if document.description:
        return document
    description = first_line(document)
    if not description:
        raise failure(
            "skill-description", f"{subject} has no description", hint="add `description:` to its frontmatter"
        )
    rest = frontmatter.read(without_fields(document, ["description"]), None, subject)
    return frontmatter.read(with_fields(rest, {"description": yamltree.quoted(description)}), None, subject)


def first_line(document: frontmatter.Document) -> str:
    """Return the line that stands in for a missing description."""
    return document.body.strip().partition("\n")[0].strip("# \r")[:_LONGEST]
