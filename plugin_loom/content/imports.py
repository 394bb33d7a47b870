"""Keeping `@path` in a text from being an import, with which a client would put that file into the prompt."""

import re
from collections import Counter

from plugin_loom.base.regex import regex

_CODE_LINE = r"(?P=indent)(?:(?!```)[^\n])*\n|\r?\n"
_FENCED = rf"^(?P<indent> *)(?P<fence>`{{3,}})[^`\n]*\n(?:{_CODE_LINE})*+(?P=indent)(?P=fence)[ \t]*\r?$"
_CODE = regex(rf"{_FENCED}|(?<![`\\])`[^`\n|]+`(?!`)|(?P<stray>`)", re.MULTILINE)
"""Code that every client's parser takes for code, or a backtick that is part of none."""
_IN_PROSE = regex(r"\\.|(?<![^\s(<])[\w.+/:-]*[A-Za-z0-9]@[\w.:/+-]+|(@)(?=[\w./~])")
"""An escape and an address match too, so that their `@` is passed over."""
_LEADS_AWAY = regex(r"(?<!\S)@(?=[./~])")
_ESCAPED = regex(r"\\@([\w./~+-]*\w)")
_LIKE_A_FILE = regex(r"^[./~]|\.[A-Za-z]\w*$|^[A-Z]{2,}$")
"""This matches `./a`, `docs/a.md` and `README`, and not a person or a package, such as `alice` or `types/node`."""


def without_imports(text: str) -> str:
    """Put a backslash, which is Markdown's escape, before each `@` that could start an import.

    Code stays as it is, so `@Override` can be copied. After a stray backtick, clients disagree on what is code.
    """
    if "@" not in text:
        return text
    pieces = []
    position = 0
    for code in _CODE.finditer(text):
        if code["stray"]:
            break
        pieces += [_in_prose(text[position : code.start()]), _LEADS_AWAY.sub(r"\\@", code[0])]
        position = code.end()
    return "".join(pieces) + _in_prose(text[position:])


def imported_paths(text: str) -> list[str]:
    """Return the files that a text would import, if `without_imports` did not prevent it."""
    escaped_by_us = Counter(_ESCAPED.findall(without_imports(text))) - Counter(_ESCAPED.findall(text))
    return [path for path in escaped_by_us if _LIKE_A_FILE.search(path)]


def _in_prose(text: str) -> str:
    return _IN_PROSE.sub(lambda found: "\\@" if found[1] else found[0], text)
