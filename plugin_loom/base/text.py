"""Text and its line ends."""

import re

from plugin_loom.base.errors import Place, failure


def is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in data


def to_lf(data: bytes) -> bytes:
    return re.sub(rb"(?<!\r)\r+\n", b"\n", data) if b"\r\n" in data else data


def newline_of(text: str) -> str:
    """The line end that most of a text uses."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def lines_of(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only a line feed ends one, as in git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def decode(data: bytes, file: str | None = None) -> str:
    """UTF-8 text, with its BOM if it has one. Without `file`, the message is for `errors.about` to complete."""
    try:
        return data.decode()
    except UnicodeDecodeError as bad:
        line = data.count(b"\n", 0, bad.start) + 1
        message = f"`{file}` is not UTF-8 text" if file else f"is not UTF-8 text (line {line})"
        raise failure("not-utf8", message, Place(file, line), "save it as UTF-8") from None
