"""When a rule applies, from the frontmatter of whichever client it was written for."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from plugin_loom.base.errors import failure
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds.user_only import is_true

PATHS = "paths"
"""In a rule's config: the patterns of the files that it applies to."""
ON_REQUEST = "onRequest"
"""In a rule's config: the description by which an agent decides to read it."""
FOLDERS = "folders"
"""In the config of a rule that is not always on: the scopes that enable it, from which its patterns lead."""

_PATTERN_KEYS = ("paths", "globs", "applyto", "filematchpattern")
_OTHER_KEYS = ("alwaysapply", "inclusion", "description")
_ALL_FILES = ("*", "**", "**/*", "**/*.*", "**/**")
_MOST_PATTERNS = 200


def when_it_applies(fields: Mapping[str, Any], *, is_cursors: bool) -> dict[str, Any]:
    """Return a rule's patterns, or the description of one that is read on request. Any other is always on."""
    folded = {_folded(key): value for key, value in fields.items() if value}
    inclusion = folded.get("inclusion")
    if is_true(folded.get("alwaysapply")) or inclusion == "always":
        return {}
    patterns = [pattern for key in _PATTERN_KEYS for item in as_list(folded.get(key, [])) for pattern in _split(item)]
    if any(pattern in _ALL_FILES for pattern in patterns):
        return {}
    if patterns and inclusion not in ("manual", "auto"):
        return {PATHS: list(dict.fromkeys(patterns))}
    description = " ".join(str(folded.get("description", "")).split())
    if "alwaysapply" in folded or inclusion in ("manual", "auto") or (is_cursors and description):
        return {ON_REQUEST: description}
    return {}


def other_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value and _folded(key) not in (*_PATTERN_KEYS, *_OTHER_KEYS)}


def check_patterns(patterns: list[str], subject: str) -> None:
    hint = "give a pattern for files within the project, if need be with a `patch` override"
    for written in patterns:
        if re.search(r"[`\x00-\x1f]", written):
            raise failure("rule-pattern", f"{subject} has a pattern with a backtick or a control character", hint=hint)
        for pattern in without_braces(written, subject):
            if re.match(r"!?(/|~/|\\|[A-Za-z]:)", pattern) or ".." in re.split(r"[/\\!]", pattern):
                raise failure(
                    "rule-pattern", f"{subject} has a pattern that leaves the project: `{written}`", hint=hint
                )


def without_braces(pattern: str, subject: str) -> list[str]:
    """Return the patterns that one with `{a,b}` stands for."""
    done = []
    pending = [pattern]
    while pending:
        current = pending.pop()
        found = re.search(r"\{([^{}]*,[^{}]*)\}", current)
        if found is None:
            done.append(current)
            continue
        pending += [current[: found.start()] + part + current[found.end() :] for part in reversed(found[1].split(","))]
        if len(done) + len(pending) > _MOST_PATTERNS:
            raise failure("limit", f"{subject} has a pattern that stands for over {_MOST_PATTERNS} others")
    return list(dict.fromkeys(done))


def _folded(key: str) -> str:
    return re.sub("[-_]", "", key.lower())


def _split(item: object) -> Iterator[str]:
    """Yield the patterns in a text that has commas between them. It may be a list that was not valid YAML."""
    text = str(item).strip()
    if re.fullmatch(r"\[[^\]]*[*,].*\]", text):
        text = text[1:-1]
    for piece in re.findall(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,\n])+", text):
        pattern = piece.strip().strip("\"'").removeprefix("./")
        if pattern:
            yield pattern
