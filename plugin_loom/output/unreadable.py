"""The clients' files that we can edit and the client cannot parse. It then ignores every entry, a guard included."""

import json
from collections.abc import Iterator
from contextlib import suppress

from plugin_loom.base import jsonedit
from plugin_loom.base.errors import Place, Problem, expecting, warning
from plugin_loom.base.paths import ends_with
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import text_of
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.project.workspace import Workspace

_PLAIN_JSON = (".claude/settings.json", ".claude/settings.local.json", ".mcp.json", ".codex/hooks.json")
_WITH_COMMENTS = (".gemini/settings.json",)
"""These may have comments, but no comma before a closing bracket."""


def unreadable_files(workspace: Workspace, desired: DesiredOutput) -> Iterator[Problem]:
    """Warn of each file that holds our entries, and has a comment or a trailing comma that its client rejects."""
    for path, file in desired.delivery.files.items():
        if file.entries and any(ends_with(path, name) for name in (*_PLAIN_JSON, *_WITH_COMMENTS)):
            # The planner reports a file that we cannot read either.
            with expecting("limit", "not-a-file"), suppress(BadSyntax):
                yield from _faults(path, text_of(workspace.read(path) or b""))


def _faults(path: str, text: str) -> Iterator[Problem]:
    jsonedit.read(text)
    plain = jsonedit.without_comments(text)
    if plain != text and not any(ends_with(path, name) for name in _WITH_COMMENTS):
        lines = zip(plain.split("\n"), text.split("\n"), strict=True)
        line = [one == other for one, other in lines].index(False) + 1
        yield _ignored(Place(path, line), "comment")
    try:
        json.loads(plain.rstrip() or "{}")
    except json.JSONDecodeError as bad:
        comma = plain.rfind(",", 0, bad.pos + 1)
        yield _ignored(Place(path, plain.count("\n", 0, comma) + 1), "trailing comma")


def _ignored(at: Place, cause: str) -> Problem:
    message = f"`{at.file}` has a {cause}, so its client cannot read it, and none of its entries holds"
    return warning("client-file-ignored", message, at, f"delete the {cause}")
