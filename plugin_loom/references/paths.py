"""Finding the paths that Markdown names: in a link, a code span or a code block."""

import re
import sys
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen

_STEP = r"[\w.@%+~/-]"
ROOT_PATTERN = (
    r"\$\{(?:(?:CLAUDE|CODEX|COPILOT|CURSOR)_)?PLUGIN_ROOT(?::?-(?:[^{}\n]|\{\w+\})*)?\}|\$CLAUDE_PLUGIN_ROOT\b"
)
"""The variable for a plugin's folder, with any default after it."""
_PATTERN = rf"""
    (?P<variable>{ROOT_PATTERN}|\$\{{CLAUDE_SKILL_DIR\}})
        (?P<quote>"?)/(?P<below>{_STEP}{{1,4096}})
    | (?<=\]\(<)(?P<spaced>[^<>\n\#?:]{{1,4096}})(?=[>\#?])
    | (?<=\]\()(?P<link>{_STEP}{{1,4096}})(?=[)\s\#?])
    | (?<![\w./}}$~%-])(?P<upward>(?:\./)?\.\./{_STEP}{{0,4096}})
    | (?<=`)(?P<span>[\w.-]{{1,255}}/{_STEP}{{1,4096}})(?=`)
"""
_REFERENCE = regex(_PATTERN, re.VERBOSE)
# These are two patterns, as one that starts with fixed text is found many times faster.
_UPWARD_SIGN = regex(r"\.\./")
_PLUGIN_SIGN = regex("PLUGIN_ROOT")
SKILL_VARIABLE = "${CLAUDE_SKILL_DIR}"


@frozen
class Reference:
    start: int
    end: int
    written: str
    """The path as it stands in the text, after any variable."""
    variable: str = ""
    quote: str = ""
    """What stands between the variable and the path, as in `"${CLAUDE_PLUGIN_ROOT}"/run.sh`."""
    is_link: bool = False

    @property
    def path(self) -> str:
        return unquote(self.written)

    @property
    def leads_up(self) -> bool:
        return self.written.removeprefix("./").startswith("../")

    @property
    def is_from_plugin(self) -> bool:
        return "PLUGIN_ROOT" in self.variable

    def respelled(self, path: str, variable: str = "") -> str:
        """Write another path in the manner of this one."""
        if self.written.endswith("/"):
            path += "/"
        if "%" in self.written or (" " in path and " " not in self.written):
            path = quote(path)
        return f"{variable}{self.quote}/{path}" if variable else path


def outward_references_in(text: str) -> Iterator[Reference]:
    """Find the references that lead up, or from the plugin's root. Only the lines that may have one are searched."""
    signs = [*_UPWARD_SIGN.finditer(text), *_PLUGIN_SIGN.finditer(text)]
    end = 0
    for position in sorted(sign.start() for sign in signs):
        if position < end:
            continue
        start = text.rfind("\n", 0, position) + 1
        end = text.find("\n", position) + 1 or len(text)
        yield from (found for found in references_in(text, start, end) if found.leads_up or found.is_from_plugin)


def references_in(text: str, start: int = 0, stop: int = sys.maxsize) -> Iterator[Reference]:
    for found in _REFERENCE.finditer(text, start, stop):
        is_link = bool(found["link"] or found["spaced"])
        written = found["below"] or found[0]
        # A full stop after a path ends the sentence.
        trimmed = written if is_link or written.endswith("..") else written.rstrip(".")
        end = found.end() - len(written) + len(trimmed)
        if trimmed and not trimmed.startswith(("/", "~")):
            yield Reference(found.start(), end, trimmed, found["variable"] or "", found["quote"] or "", is_link)


def replaced(text: str, replacements: Iterable[tuple[Reference, str]]) -> str:
    pieces = []
    position = 0
    for reference, new in replacements:
        pieces += [text[position : reference.start], new]
        position = reference.end
    return "".join(pieces) + text[position:]
