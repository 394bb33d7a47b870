"""Breaking text into a terminal's lines: between words, and never in a code span, which someone may want to copy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from plugin_loom.base.regex import regex

if TYPE_CHECKING:
    from rich.text import Text

_WORD = regex(r"^plugin-loom .*|(?:`[^`]*`|\S)+")
"""A text that is nothing but a command is one word too."""


def cell_len(text: str) -> int:
    """Return how many columns it takes. Rich is loaded only now, as output to a pipe does without it."""
    from rich import cells

    return cells.cell_len(text)


def wrap(text: "Text", width: int, margin: "Text", hanging: "Text") -> Iterator["Text"]:
    """Break the text into lines of at most `width` cells.

    The first line starts with `margin`, and the others with `hanging`. A word wider than a line is not broken.
    """
    plain = text.plain
    start = 0
    end = 0
    for word in _WORD.finditer(plain):
        if end and margin.cell_len + cell_len(plain[start : word.end()]) > width:
            yield _line(margin, text[start:end], width)
            margin = hanging
            start = word.start()
        end = word.end()
    yield _line(margin, text[start:end], width)


def _line(margin: "Text", words: "Text", width: int) -> "Text":
    """Put the margin before the words. A blank margin gives way to a long word that would fit without it."""
    excess = margin.cell_len + words.cell_len - width
    if 0 < excess <= len(margin) and margin.plain.isspace():
        margin = margin[excess:]
    return margin + words


def shortened(text: str, width: int) -> str:
    """Cut after a word, unless not even the first fits."""
    from rich.cells import set_cell_size

    if cell_len(text) <= width:
        return text
    head = set_cell_size(text, width)
    whole_words = head.rpartition(" ")[0]
    return f"{whole_words or head[:-1]}…"
