"""Showing what `check` found. Importing this is cheap."""

import re
from collections import Counter

from plugin_loom.base.errors import Problem, count, some, without_notes
from plugin_loom.base.paths import join
from plugin_loom.cli.render.counts import count_nouns
from plugin_loom.cli.render.json_shapes import checked_json
from plugin_loom.cli.terminal import Terminal, clean
from plugin_loom.operations.check import check
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.shortcut import Checked


def run_check(terminal: Terminal, request: Request, *, strict: bool, for_github: bool = False) -> int:
    checked = check(request, strict=strict)
    status = 0 if checked.ok else 1
    if terminal.as_json:
        terminal.json(checked_json(checked))
        return status
    shown = checked.problems if terminal.verbose else without_notes(checked.problems)
    if for_github:
        for problem in shown:
            terminal.annotate(_annotation(problem, checked.root))
    elif strict:
        terminal.problems(shown)
    else:
        terminal.warnings(shown)
    _show_verdict(terminal, checked)
    return status


def _show_verdict(terminal: Terminal, checked: Checked) -> None:
    terminal.notes(checked.notes)
    if checked.unverified:
        terminal.note(
            ("note:", "bold cyan"),
            f" offline, and not in the cache: {some(checked.unverified)}. Pins, overlays and output were held against"
            " the lock; skipped: reading the skills, applying the overlays, and the names that nothing enables",
        )
    severities = Counter(problem.severity for problem in without_notes(checked.problems))
    tally = [count(number, severity) for severity, number in sorted(severities.items())]
    if checked.ok:
        found = f"{count_nouns(checked.listed)} in {count(checked.scopes, 'scope')}"
        terminal.status(("Check passed:", "bold green"), f" {', '.join([found, *tally])}.")
    else:
        terminal.note(("Check failed:", "bold red"), f" {', '.join(tally)}.")


def _annotation(problem: Problem, root: str) -> str:
    """Return a workflow command of GitHub Actions."""
    fields = {"file": problem.file and join(root, problem.file), "line": problem.line, "title": problem.code}
    properties = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in fields.items() if value)
    lines = [problem.message, *problem.details]
    if problem.hint:
        lines.append(f"hint: {problem.hint}")
    text = _escaped("\n".join(lines))
    level = "notice" if problem.severity == "note" else problem.severity
    return f"::{level} {properties}::{text}"


def _escaped(text: str, special: str = "") -> str:
    return clean(re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", text))
