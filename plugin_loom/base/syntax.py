"""What the JSON and TOML editors share: their error, and the lines of a text that people keep."""

import re

KeyPath = tuple[str, ...]


class BadSyntax(Exception):
    """A text cannot be edited. `line` counts from 1, and is None where the parser does not know it."""

    def __init__(self, reason: str, line: int | None) -> None:
        super().__init__(reason, line)
        self.reason = reason
        self.line = line

    def __str__(self) -> str:
        return f"{self.reason} (line {self.line})" if self.line else self.reason


def line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str) -> str:
    """Return the line end of the text's first line."""
    first = re.search(r"\r?\n", text)
    return first[0] if first else "\n"


def indentation(text: str, position: int) -> str:
    """Return the indentation of the line that holds the position."""
    before = text[line_start(text, position) : position]
    return before.removesuffix(before.lstrip(" \t"))


def starts_line(text: str, position: int) -> bool:
    return not text[line_start(text, position) : position].strip(" \t")


def splice(text: str, start: int, end: int, new: str = "") -> str:
    return text[:start] + new + text[end:]
