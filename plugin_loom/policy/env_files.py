"""The `.env` files whose variables Gemini CLI gives to every hook and every server."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from plugin_loom.base.errors import Place
from plugin_loom.base.paths import join, lineage
from plugin_loom.base.regex import regex
from plugin_loom.base.text import text_of
from plugin_loom.clients.hand_written import GEMINI_SETTINGS
from plugin_loom.policy.judged import Judged

_NAMES = (".gemini/.env", ".env")
_ASSIGNMENT = regex(r"^[ \t\ufeff]*(?:export\s+)?([\w.-]+)(?:\s*=|:\s)(.*)", re.MULTILINE)
_ALWAYS_SET = ("PATH", "HOME", "SHELL")
"""A file never overrides a variable that Gemini CLI was started with."""


class Variable(NamedTuple):
    name: str
    value: str
    at: Place


def gemini_variables(judged: Judged) -> Iterator[Variable]:
    for path in _loaded_files(judged):
        text = re.sub("\r\n?", "\n", text_of(judged.workspace.read_tracked(path) or b""))
        for found in _ASSIGNMENT.finditer(text):
            if found[1] not in _ALWAYS_SET:
                line = text.count("\n", 0, found.start(1)) + 1
                yield Variable(found[1], _unquoted(found[2].strip()), Place(path, line))


def _loaded_files(judged: Judged) -> list[str]:
    """Return the nearest file at or above each folder that has settings. Gemini CLI loads no other."""
    listed = {file.path for file in judged.places.at(*_NAMES)}
    starts = {*judged.resolution.scopes, *(file.scope for file in judged.places.at(GEMINI_SETTINGS))}
    loaded = set()
    for start in starts:
        paths = [join(folder, name) for folder in reversed(lineage(start)) for name in _NAMES]
        found = [path for path in paths if path in listed and _is_readable(path, judged)]
        loaded.update(found[:1])
    return sorted(loaded)


def _is_readable(path: str, judged: Judged) -> bool:
    """Return False for a link that leads nowhere, and for a folder, such as a virtual environment."""
    workspace = judged.workspace
    workspace.watch(path)
    return (workspace.root / path).is_file() or path in workspace.not_checked_out


def _unquoted(value: str) -> str:
    quoted = re.match(r"""(["'`])(.*)\1\s*(#.*)?$""", value)
    return quoted[2] if quoted else value.partition("#")[0].strip()
