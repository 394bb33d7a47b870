"""Showing `outdated`, and the summary of `update`, which is Markdown for a pull request."""

import re
from collections.abc import Iterator

from plugin_loom.base.errors import count
from plugin_loom.cli.diffs import show_files
from plugin_loom.cli.outcomes import show_outcome
from plugin_loom.cli.shapes import outcome_json, outdated_json, review_json
from plugin_loom.cli.terminal import Terminal, one_line
from plugin_loom.components.component import Flag
from plugin_loom.components.kinds import KINDS
from plugin_loom.editing.review import Change, Review
from plugin_loom.operations.outdated import Outdated, Standing
from plugin_loom.operations.update import Updated
from plugin_loom.pipeline.request import Request

_FITS = {
    "applies": ("still applies", "green"),
    "merges": ("no longer applies; `update --rebase` would merge it cleanly", "yellow"),
    "conflicts": ("no longer applies; `update --rebase` would leave conflicts", "red"),
    "fails": ("no longer applies, and cannot be rebased", "red"),
}


def show_outdated(terminal: Terminal, outdated: Outdated) -> None:
    if terminal.as_json:
        terminal.json(outdated_json(outdated))
    else:
        for standing in outdated.sources:
            _show_standing(terminal, standing)
    terminal.warnings(outdated.problems)


def _show_standing(terminal: Terminal, standing: Standing) -> None:
    verdict = ("up to date", "green")
    if not standing.reachable:
        verdict = ("could not be checked", "red")
    elif standing.outdated:
        verdict = ("outdated", "yellow")
    terminal.data((standing.id, "bold"), ": ", verdict)
    for label, text in _standing_rows(standing):
        terminal.labelled(label, text)
    for key, fit in standing.effects.patches.items():
        terminal.labelled("patch", f"{key} ", _FITS[fit])


def _standing_rows(standing: Standing) -> Iterator[tuple[str, str]]:
    effects = standing.effects
    commit = standing.pinned[:12] if standing.pinned else "not in the lock"
    yield "pinned", f"{standing.ref or 'HEAD'} ({commit})"
    if standing.current:
        remark = ", the tag has moved" if standing.tag_moved else ""
        yield "ref is at", standing.current[:12] + remark
        yield "newest tag", standing.newest_tag or "none"
    if standing.is_base and standing.outdated:
        yield "changed", f"`plugin-loom update {standing.id} --to {standing.candidate} --dry-run` shows what"
    elif not effects.has_history:
        yield "changed", "not known, as the pinned commit can no longer be fetched"
    elif standing.outdated and standing.pinned:
        changed = ", ".join(map(str, effects.changed)) or "no selected skill"
        yield "changed", f"at {standing.candidate}: {changed}"
    if effects.removed:
        yield "gone", ", ".join(map(str, effects.removed))
    for key, reason in effects.unusable.items():
        yield "unusable", f"{key}: {reason}"


def show_update(terminal: Terminal, request: Request, updated: Updated) -> None:
    reviews = updated.reviews
    if terminal.as_json:
        terminal.warnings(updated.outcome.warnings)
        sources = [review_json(review, with_text=request.dry_run) for review in reviews]
        summary = "\n".join(line for review in reviews for line in _markdown(review))
        terminal.json(outcome_json(updated.outcome, dry_run=request.dry_run) | {"sources": sources, "summary": summary})
        return
    show_outcome(terminal, request, updated.outcome, terminal.note)
    if request.dry_run:
        for review in reviews:
            show_files(terminal, (file for change in _text_changes(review) for file in change.files))
    for review in reviews:
        if terminal.is_screen or request.dry_run:
            terminal.data()
        for line in _markdown(review):
            terminal.data((line, "bold") if line.startswith("#") else line)
    if not reviews and updated.outcome.summary:
        terminal.note("No pin moved.")


def _text_changes(review: Review) -> list[Change]:
    """A change to any other kind is all in its flag."""
    return [change for change in review.changes if change.key.kind.main_file]


def _markdown(review: Review) -> Iterator[str]:
    moved = f"pinned at {code_span(str(review.new))}"
    if review.old:
        moved = f"{code_span(str(review.old))} -> {code_span(str(review.new))}"
    yield from (f"## {code_span(review.source)}: {moved}", "")
    flags = [f"- {code_span(flag.key)}: {flag_text(flag)}" for flag in review.flags]
    yield from _section("Worth a second look", flags)
    changes = _text_changes(review)
    for kind in KINDS:
        lines = [_change_line(change) for change in changes if change.key.kind is kind]
        yield from _section(f"{kind.noun.capitalize()}s", lines)
    if review.files:
        yield from _section("The base's files", _fenced("".join(file.text for file in review.files)))
    elif not changes:
        yield from ("No selected skill changed.", "")
    for label, listed in (("Added upstream", review.appeared), ("Removed upstream", review.vanished)):
        if listed:
            yield from (f"{label}, not selected: {', '.join(map(code_span, listed))}", "")


def _section(heading: str, lines: list[str]) -> list[str]:
    return [f"### {heading}", "", *lines, ""] if lines else []


def _fenced(diff: str) -> list[str]:
    longest = max(map(len, re.findall("`+", diff)), default=0)
    fence = "`" * max(3, longest + 1)
    return [f"{fence}diff", *diff.removesuffix("\n").split("\n"), fence]


def _change_line(change: Change) -> str:
    added = sum(file.added for file in change.files)
    removed = sum(file.removed for file in change.files)
    return f"- {change.action} {code_span(str(change.key))}: {count(len(change.files), 'file')}, +{added} -{removed}"


def flag_text(flag: Flag) -> str:
    match flag.kind:
        case "executable" | "script":
            age = "changed" if flag.old else "new"
            return f"{age} {flag.kind} {code_span(flag.path)}"
        case "policy":
            return f"the policy's `{flag.path}` went from {code_span(flag.old)} to {code_span(flag.new)}"
        case "cost":
            return f"context cost grew from {flag.old} to {flag.new} listing characters"
        case "replaced":
            return "warning: upstream changed beneath your `replace`, which does not get those changes"
        case "no-history":
            return "the old commit can no longer be fetched, so changes are known only by their hashes"
        case "hook":
            return f"new hook {code_span(flag.new)}" if flag.new else f"removed hook {code_span(flag.old)}"
        case "command":
            return f"runs {code_span(flag.new)} when it is loaded"
        case "server":
            return _server_text(flag)
    return f"`{flag.kind}` went from {code_span(flag.old)} to {code_span(flag.new)}"


def _server_text(flag: Flag) -> str:
    if flag.old is None:
        return f"new MCP server {code_span(flag.new)}"
    text = "changed MCP server"
    if flag.old != flag.new:
        text += f", from {code_span(flag.old)} to {code_span(flag.new)}"
    if flag.path:
        text += f", in its files {code_span(flag.path)}"
    return text


def code_span(text: str | None) -> str:
    """Text from a source stays text in a pull request: no link, mention or tag."""
    text = one_line(text)
    if not text:
        return "none"
    longest = max(map(len, re.findall("`+", text)), default=0)
    if not longest:
        return f"`{text}`"
    fence = "`" * (longest + 1)
    return f"{fence} {text} {fence}"
