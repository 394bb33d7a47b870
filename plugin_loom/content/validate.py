"""What makes a component's files unsafe or unusable. `subject` says whose they are."""

import re
from collections.abc import Iterable, Mapping

from plugin_loom.base.errors import Problem, error, failure, warning
from plugin_loom.base.paths import composed, is_safe, lineage
from plugin_loom.base.regex import regex
from plugin_loom.base.text import is_binary
from plugin_loom.base.trees import MIB, Tree
from plugin_loom.content.names import SCRIPT_ENDING, SKILL_FILE

MAX_SKILL_FILE = 5 * MIB
MAX_FILE = 50 * MIB
MAX_SKILL = 250 * MIB
MAX_FILES = 10_000

_EXCLUDE = "leave out what it does not need, with `exclude` on its source"
_LONGEST_NAME = 255
# Several patterns, as one that starts with a fixed byte is found many times faster.
_MAY_HIDE_TEXT = (
    regex(rb"\xe2(\x80[\x8b-\x8d\xaa-\xae]|\x81[\xa0-\xa4\xa6-\xa9])"),
    regex(rb"\xf3\xa0[\x80-\x87]"),
    regex(rb"\xef(\xb8[\x80-\x8f]|\xbb\xbf)\xef[\xb8\xbb]"),
)
_FLAG = "\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,7}\U000e007f"
_DIRECTION_OR_TAG = "[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
_INVISIBLE_RUN = "[\u200b-\u200d\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
"""An emoji has up to two of these in a row, and a script that needs joiners has one."""
_STRAY_SELECTOR = "(?<![\u2e80-\ufaff\U00020000-\U0003ffff])[\U000e0100-\U000e01ef]"
"""These selectors choose the shape of an ideograph, and mean nothing after any other letter."""
_HIDDEN = f"{_FLAG}|({_DIRECTION_OR_TAG}|{_INVISIBLE_RUN}|{_STRAY_SELECTOR})"
"""This is slow to compile, and few commands meet a text that needs it."""


def check_count(files: int, subject: str) -> None:
    if files > MAX_FILES:
        raise failure("limit", f"{subject} has over {MAX_FILES:,} files, the limit for one skill", hint=_EXCLUDE)


def check_sizes(sizes: Mapping[str, int], subject: str) -> None:
    check_count(len(sizes), subject)
    for path, size in sizes.items():
        limit = MAX_SKILL_FILE if path == SKILL_FILE else MAX_FILE
        if size > limit:
            raise failure("limit", f"{subject} has a file over the limit of {limit // MIB} MiB: `{path}`")
    if sum(sizes.values()) > MAX_SKILL:
        raise failure("limit", f"{subject} is over {MAX_SKILL // MIB} MiB, the limit for one skill", hint=_EXCLUDE)


def check_paths(paths: Iterable[str], subject: str) -> None:
    spellings: dict[str, str] = {}
    files = set(paths)
    for path in sorted(files):
        if not is_safe(path) or any(len(name.encode()) > _LONGEST_NAME for name in path.split("/")):
            raise failure("unsafe-path", f"{subject} has a path that cannot be written safely: `{path}`")
        for step in lineage(path)[1:]:
            if step != path and step in files:
                raise failure("unsafe-path", f"{subject} has `{step}` as both a file and a folder")
            other = spellings.setdefault(composed(step).casefold(), step)
            if other != step:
                message = f"{subject} has `{other}` and `{step}`, which differ only by letter case"
                hint = "macOS and Windows take them for one; drop one of them with an override"
                raise failure("unsafe-path", message, hint=hint)


def refuse_twins(paths: Iterable[str], subject: str) -> None:
    """Fail if two paths differ only in how their letters are composed, because composing them would drop one."""
    spellings: dict[str, str] = {}
    for path in paths:
        if spellings.setdefault(composed(path), path) != path:
            raise failure("unsafe-path", f"{subject} has `{path}` twice, with composed and with decomposed letters")


def inspect(tree: Tree, subject: str, *, allow_hidden_text: bool) -> list[Problem]:
    """Find the problems that only the content of the files shows."""
    problems: list[Problem] = []
    sizes = {}
    for path, file in sorted(tree.items()):
        data = file.read()
        sizes[path] = len(data)
        if data.startswith(b"version https://git-lfs.github.com/spec/"):
            problems.append(warning("lfs-pointer", f"{subject} has a Git LFS pointer in place of `{path}`"))
        if not allow_hidden_text and not data.isascii() and _is_read_as_text(path, data):
            problems += hidden_text(data.decode(errors="replace"), path, subject)
    check_sizes(sizes, subject)
    return problems


def hidden_text(text: str, path: str, subject: str) -> list[Problem]:
    if text.isascii() or not any(pattern.search(text.encode(errors="replace")) for pattern in _MAY_HIDE_TEXT):
        return []
    hidden = next((found for found in re.finditer(_HIDDEN, text) if found[1]), None)
    if hidden is None:
        return []
    line = text.count("\n", 0, hidden.start()) + 1
    message = f"{subject} has hidden text (U+{ord(hidden[1][0]):04X}) in `{path}`, line {line}"
    hint = "agents read what reviewers cannot see; remove it, or set `allowHiddenText: true` on a source you trust"
    return [error("hidden-text", message, hint=hint)]


def _is_read_as_text(path: str, data: bytes) -> bool:
    is_script = data.startswith(b"#!") or (SCRIPT_ENDING.search(path) and not path.lower().endswith(".exe"))
    return bool(path.endswith(".md") or is_script or not is_binary(data))
