"""Showing what `sync` and the commands that end in it did, and what `check` found. Importing this is cheap."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from plugin_loom.base.errors import Problem, count, errors_in, some
from plugin_loom.base.paths import is_within, join, lineage, parent
from plugin_loom.cli.terminal import Part, Terminal, clean, problems_json
from plugin_loom.model import describe_scope
from plugin_loom.operations.sync import sync
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.project.layout import PACKAGE

if TYPE_CHECKING:
    from plugin_loom.lock.freshness import Difference
    from plugin_loom.output.writer import Step

SIGNS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}


def run_sync(terminal: Terminal, request: Request, locked: bool) -> None:
    show_outcome(terminal, request, sync(request, locked))


def show_outcome(
    terminal: Terminal, request: Request, outcome: Outcome, say: Callable[..., None] | None = None
) -> None:
    terminal.warnings(outcome.warnings)
    if terminal.as_json:
        terminal.json(outcome_json(request, outcome))
        return
    say, summary = say or terminal.status, outcome.summary
    for difference in outcome.differences:
        if difference.kind != "scope" or difference.detail:
            say(*difference_line(difference))
    written = list(step_lines(outcome.steps, terminal.verbose, request.dry_run))
    for line in written:
        say(line)
    if summary:
        holds = count(summary.skills, "skill") + f" and {count(summary.servers, 'MCP server')}" * bool(summary.servers)
        verdict = "Up to date" if not written else "Nothing was written" if request.dry_run else "Synced"
        verb = "would hold" if written and request.dry_run else "holds"
        say((f"{verdict}.", "bold green"), f" {PACKAGE} {verb} {holds} for {describe_scope(summary.scope)}.")
    elif not written:
        say("Nothing to change.")
    for notice in outcome.notices:
        terminal.note(("note:", "bold cyan"), f" {notice}")
    if summary and summary.servers:
        package = "../" * (len(lineage(summary.scope)) - 1) + PACKAGE
        where = "the project root" if summary.scope == "." else f"`{summary.scope}`"
        clients = "Copilot CLI (or, with the `claude` target, Claude Code)"
        terminal.note(
            ("hint:", "bold cyan"), f" to load the servers, start {clients} in {where} with `--plugin-dir {package}`"
        )
    if summary and written and not summary.has_targets:
        terminal.note(
            ("hint:", "bold cyan"), " agents load these skills once the config has `targets: [agents, claude]`"
        )


def outcome_json(request: Request, outcome: Outcome) -> dict[str, object]:
    return {
        "ok": True,
        "dry_run": request.dry_run,
        "scope": outcome.summary.scope if outcome.summary else None,
        "changed": bool(writes := steps_json(outcome.steps)),
        "changes": [asdict(difference) for difference in outcome.differences],
        "writes": writes,
        "notes": outcome.notices,
        "problems": problems_json(outcome.warnings),
    }


def steps_json(steps: "Iterable[Step]") -> list[dict[str, object]]:
    return [
        {"path": step.path, "action": step.action, "rescued": step.rescue} for step in steps if step.kind != "local"
    ]


def difference_line(difference: "Difference") -> list[Part]:
    detail = f": {difference.detail}" if difference.detail else ""
    return [SIGNS[difference.action], f" {difference.kind} {difference.name}", (detail, "dim")]


def step_lines(steps: "Iterable[Step]", each: bool, planned: bool) -> Iterator[str]:
    """Files that people see in git one by one, and generated ones by folder."""
    folders: dict[str, Counter[str]] = {}
    for step in steps:
        if step.kind == "output" and not each:
            folder = PACKAGE if is_within(step.path, PACKAGE) else parent(step.path)
            folders.setdefault(folder, Counter())[step.action] += 1
        elif step.kind != "local" and (step.kind != "block" or each or step.before):
            yield f"would {step.action[:-1]} {step.path}" if planned else f"{step.action} {step.path}"
    for folder, actions in folders.items():
        counts = ", ".join(f"{number} {action}" for action, number in sorted(actions.items()))
        yield f"{'would write' if planned else 'wrote'} {folder}/ ({counts})"


def run_check(terminal: Terminal, request: Request, strict: bool, for_github: bool) -> int:
    from plugin_loom.operations.check import check

    checked = check(request, strict)
    if terminal.as_json:
        terminal.json({key: value for key, value in asdict(checked).items() if key != "root"})
        return not checked.ok
    if for_github:
        for problem in checked.problems:
            terminal.data(_annotation(problem, checked.root))
    else:
        (terminal.problems if strict else terminal.warnings)(checked.problems)
    if checked.unverified:
        terminal.note(
            ("note:", "bold cyan"),
            f" offline, and not in the cache: {some(checked.unverified)}. Pins, overlays and output were held against"
            " the lock; skipped: reading the skills, applying the overlays, and the names that nothing enables",
        )
    errors = len(errors_in(checked.problems))
    tally = [count(n, noun) for n, noun in ((errors, "error"), (len(checked.problems) - errors, "warning")) if n]
    if checked.ok:
        found = f"{count(checked.skills, 'skill')} in {count(checked.scopes, 'scope')}"
        terminal.status(("Check passed:", "bold green"), f" {', '.join([found, *tally])}.")
    else:
        terminal.note(("Check failed:", "bold red"), f" {', '.join(tally)}.")
    return not checked.ok


def _annotation(problem: Problem, root: str) -> str:
    def escaped(text: str, special: str = "") -> str:
        return clean("".join(f"%{ord(c):02X}" if c in f"%\r\n{special}" else c for c in text))

    fields = {"file": problem.file and join(root, problem.file), "line": problem.line, "title": problem.code}
    properties = ",".join(f"{key}={escaped(str(value), ':,')}" for key, value in fields.items() if value)
    text = "\n".join([problem.message, *problem.details, *[f"hint: {problem.hint}"] * bool(problem.hint)])
    return f"::{problem.severity} {properties}::{escaped(text)}"
