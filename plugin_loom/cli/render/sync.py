"""Showing what `sync` and the commands that end in it did. Importing this is cheap."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from typing import TYPE_CHECKING

from plugin_loom.base.errors import count, some
from plugin_loom.base.filenames import PACKAGE
from plugin_loom.base.paths import is_within, parent, relative
from plugin_loom.cli.render.counts import counted
from plugin_loom.cli.render.json_shapes import outcome_json
from plugin_loom.cli.terminal import Part, Terminal
from plugin_loom.model import describe_scope
from plugin_loom.operations.sync import sync
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.shortcut import Summary

if TYPE_CHECKING:
    from plugin_loom.lock.freshness import Difference
    from plugin_loom.output.step import Step

_SIGNS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}
_PLANNED = {"created": "would create", "updated": "would update", "removed": "would remove"}
_MOST_NAMES = 3


def run_sync(terminal: Terminal, request: Request, *, locked: bool) -> None:
    show_outcome(terminal, request, sync(request, locked=locked))


def show_outcome(
    terminal: Terminal, request: Request, outcome: Outcome, say: Callable[..., None] | None = None
) -> None:
    """Show what a command changed in the lock, which files it wrote, and what the project has now."""
    _show(terminal, request, outcome, say or terminal.status, with_details=True)


def show_confirmed(terminal: Terminal, request: Request, outcome: Outcome) -> None:
    """Show the outcome of a command whose preview has said what would change. One line says that it did."""
    _show(terminal, request, outcome, terminal.status, with_details=terminal.verbose or request.dry_run)


def _show(
    terminal: Terminal, request: Request, outcome: Outcome, say: Callable[..., None], *, with_details: bool
) -> None:
    terminal.warnings(outcome.warnings)
    if terminal.as_json:
        terminal.json(outcome_json(outcome, dry_run=request.dry_run))
        return
    summary = outcome.summary
    changed = any(step.role != "local" for step in outcome.steps)
    if not with_details and summary:
        # The preview names no file, and people should know when one of their own goes.
        deleted = [step for step in outcome.steps if step.role == "authored" and step.action == "removed"]
        for line in step_lines(deleted, each=True, planned=False):
            say(line)
    else:
        for parts in _difference_lines(outcome.differences, each=terminal.verbose):
            say(*parts)
        steps = outcome.steps if terminal.verbose or not (summary and summary.targets) else newsworthy(outcome.steps)
        for line in step_lines(steps, each=terminal.verbose, planned=request.dry_run):
            say(line)
    if summary:
        say(*_verdict(summary, changed=changed, dry_run=request.dry_run))
    elif not changed:
        say("Nothing to change.")
    terminal.notes(outcome.notices)
    for hint in _hints(summary, changed=changed) if summary else ():
        terminal.note(("hint:", "bold cyan"), f" {hint}")


def newsworthy(steps: "Sequence[Step]") -> "Sequence[Step]":
    """Leave out the package, unless nothing else changed. It follows the working folder, which looks like a loss."""
    return [step for step in steps if step.role != "local" and not is_within(step.path, PACKAGE)] or steps


def _difference_lines(differences: "Sequence[Difference]", *, each: bool) -> Iterator[list[Part]]:
    """Describe the changes to the lock. Components that changed in the same way share a line."""
    if not differences:
        # An idle `sync` must not pay for loading the lock's code.
        return
    from plugin_loom.lock.freshness import widespread

    shared = {} if each else widespread(differences)
    said = set()
    for difference in differences:
        if difference.key and difference.detail in shared:
            if difference.detail not in said:
                yield [_SIGNS["changed"], f" {shared[difference.detail]} components", (f": {difference.detail}", "dim")]
            said.add(difference.detail)
        elif difference.what != "scope" or difference.detail:
            yield difference_line(difference)


def _verdict(summary: Summary, *, changed: bool, dry_run: bool) -> list[Part]:
    is_planned = changed and dry_run
    verdict = "Synced." if changed else "Up to date."
    if is_planned:
        verdict = "Nothing was written."
    held = counted(summary.counts)
    if summary.targets:
        text = f" {held} in {count(summary.scopes, 'scope')}{_receivers(summary)}."
        text += "".join(_shortfalls(summary))
    else:
        verb = "would hold" if is_planned else "holds"
        text = f" {PACKAGE} {verb} {held} for {describe_scope(summary.scope)}."
    return [(verdict, "bold green"), text]


def _receivers(summary: Summary) -> str:
    """Name the targets that got every component."""
    total = sum(number for _, number in summary.counts)
    with_all = [target for target, received in summary.targets if received == total]
    return f", for {', '.join(with_all)}" if with_all else ""


def _shortfalls(summary: Summary) -> Iterator[str]:
    """Say in a sentence how many components each other target got."""
    total = sum(number for _, number in summary.counts)
    for target, received in summary.targets:
        if received != total:
            share = f"only {received} of these {total} components" if received else "none of this"
            yield f" The target `{target}` supports {share}."


def _hints(summary: Summary, *, changed: bool) -> Iterator[str]:
    if dict(summary.counts).get("MCP server") and not summary.targets:
        package = relative(PACKAGE, summary.scope)
        where = "the project root" if summary.scope == "." else f"`{summary.scope}`"
        yield f"to load the servers from the package, start Copilot CLI in {where} with `--plugin-dir {package}`"
    if changed and not summary.targets:
        yield "agents load these skills once the config has `targets: [agents, claude]`"


def difference_line(difference: "Difference") -> list[Part]:
    detail = f": {difference.detail}" if difference.detail else ""
    return [_SIGNS[difference.action], f" {difference.what} {difference.name}", (detail, "dim")]


def step_lines(steps: "Sequence[Step]", *, each: bool, planned: bool) -> Iterator[str]:
    """Describe the steps.

    Files that people see in git get a line each, and generated files get a line for each folder.
    """
    folders: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.role == "output" and not each:
            folder = PACKAGE if is_within(step.path, PACKAGE) else parent(step.path)
            folders[folder].append(step)
    for step in steps:
        if step.role != "local" and (each or _has_own_line(step, folders)):
            verb = _PLANNED[step.action] if planned else step.action
            yield f"{verb} {step.path}"
    for folder, inside in folders.items():
        yield from _folder_lines(folder, inside, planned=planned)


def _has_own_line(step: "Step", folders: Container[str]) -> bool:
    """Return False for output, and for a `.gitignore` that only comes or goes with its folder's output."""
    if step.role != "block":
        return step.role != "output"
    goes_with_output = step.action == "removed" and parent(step.path) in folders
    return bool(step.before) and not goes_with_output


def _folder_lines(folder: str, steps: "Sequence[Step]", *, planned: bool) -> Iterator[str]:
    """Count what is written in a folder, and name what is removed from it."""
    written = Counter(step.action for step in steps if step.action != "removed")
    if written:
        verb = "would write" if planned else "wrote"
        counts = ", ".join(f"{number} {action}" for action, number in sorted(written.items()))
        yield f"{verb} {folder}/ ({counts})"
    removed = [step.path for step in steps if step.action == "removed"]
    verb = _PLANNED["removed"] if planned else "removed"
    if len(removed) == 1:
        yield f"{verb} {removed[0]}"
    elif removed:
        names = [path.removeprefix(f"{folder}/") for path in removed]
        yield f"{verb} {some(names, _MOST_NAMES)} from {folder}/"
