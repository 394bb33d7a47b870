"""Copilot drops a skill whose description is too long, so the end of such a description moves into the body."""

import re

from plugin_loom.base import yamltree
from plugin_loom.base.text import newline_of
from plugin_loom.content import frontmatter
from plugin_loom.content.fields import with_value

MAX_DESCRIPTION = 1024
"""The limit is in UTF-16 units, of which an emoji takes two."""


def shortened(document: frontmatter.Document) -> frontmatter.Document:
    description = document.description
    fitting = description.encode("utf-16-le")[: 2 * MAX_DESCRIPTION].decode("utf-16-le", errors="ignore")
    if fitting == description:
        return document
    end = _end_of_last_sentence(description, len(fitting))
    head = with_value(document, "description", yamltree.quoted(description[:end].rstrip()))
    rest = f"\n{description[end:].strip()}\n\n".replace("\n", newline_of(head))
    return frontmatter.read(head.removesuffix(document.body) + rest + document.body.lstrip("\r\n"))


def _end_of_last_sentence(text: str, limit: int) -> int:
    """Return where to cut. Without a sentence in the second half of the room, that is after a word."""
    for ending in (r"[.!?](?=\s)|[\u3002\uff01\uff1f]", r"\S(?=\s)"):
        ends = [found.end() for found in re.finditer(ending, text[: limit + 1]) if found.end() <= limit]
        if ends and ends[-1] > limit // 2:
            return ends[-1]
    return limit
