"""Showing `outdated`, and the summary of `update`, which is Markdown for a pull request."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from plugin_loom.base.errors import count, errors_in
from plugin_loom.cli.diffs import files_json, show_files
from plugin_loom.cli.syncing import outcome_json, show_outcome
from plugin_loom.cli.terminal import Terminal, one_line
from plugin_loom.editing.review import Change, Flag, Review
from plugin_loom.model import Pin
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
        terminal.json({"ok": not errors_in(outdated.problems), **asdict(outdated)})
    else:
        for standing in outdated.sources:
            _show_standing(terminal, standing)
    terminal.warnings(outdated.problems)


def _show_standing(terminal: Terminal, standing: Standing) -> None:
    verdict = ("outdated", "yellow") if standing.outdated else ("up to date", "green")
    terminal.data((standing.id, "bold"), ": ", verdict if standing.reachable else ("could not be checked", "red"))
    ref = standing.ref or "HEAD"
    rows = [("pinned", f"{ref} ({standing.pinned[:12]})" if standing.pinned else f"{ref} (not in the lock)")]
    if standing.current:
        rows.append(("ref is at", standing.current[:12] + ", the tag has moved" * standing.tag_moved))
        rows.append(("newest tag", standing.newest_tag or "none"))
    if standing.outdated and standing.pinned:
        rows.append(("changed", f"at {standing.candidate}: {', '.join(standing.changed) or 'no selected skill'}"))
    if standing.removed:
        rows.append(("gone", ", ".join(standing.removed)))
    for label, text in rows:
        terminal.labelled(label, text)
    for key, fit in standing.patches.items():
        terminal.labelled("patch", f"{key} ", _FITS[fit])


def show_update(terminal: Terminal, request: Request, updated: Updated) -> None:
    if terminal.as_json:
        terminal.warnings(updated.outcome.warnings)
        sources = [_review_json(review, request.dry_run) for review in updated.reviews]
        summary = "\n".join(line for review in updated.reviews for line in _markdown(review))
        terminal.json(outcome_json(request, updated.outcome) | {"sources": sources, "summary": summary})
        return
    show_outcome(terminal, request, updated.outcome, terminal.note)
    for review in updated.reviews:
        if request.dry_run:
            show_files(terminal, (file for change in review.changes for file in change.files))
    for review in updated.reviews:
        for line in ["", *_markdown(review)][not terminal.is_screen and not request.dry_run :]:
            terminal.data((line, "bold") if line.startswith("#") else line)
    if not updated.reviews and updated.outcome.summary:
        terminal.note("No pin moved.")


def _review_json(review: Review, with_text: bool) -> dict[str, object]:
    old, new = ({"ref": pin.ref, "commit": pin.commit} if pin else None for pin in (review.old, review.new))
    skills = [{"key": c.key, "action": c.action, "files": files_json(c.files, with_text)} for c in review.changes]
    return {"id": review.source, "old": old, "new": new, "flags": [asdict(flag) for flag in review.flags]} | {
        "skills": skills,
        "appeared": review.appeared,
        "vanished": review.vanished,
    }


def _markdown(review: Review) -> Iterator[str]:
    moved = f"{_pin(review.old)} -> {_pin(review.new)}" if review.old else f"pinned at {_pin(review.new)}"
    yield from (f"## {_code(review.source)}: {moved}", "")
    if review.flags:
        yield from ("### Worth a second look", "", *(f"- {_code(f.key)}: {_flag(f)}" for f in review.flags), "")
    if review.changes:
        yield from ("### Skills", "", *map(_change, review.changes), "")
    else:
        yield from ("No selected skill changed.", "")
    for label, names in (("Added upstream", review.appeared), ("Removed upstream", review.vanished)):
        if names:
            yield from (f"{label}, not selected: {', '.join(map(_code, names))}", "")


def _pin(pin: Pin) -> str:
    return _code(str(pin))


def _change(change: Change) -> str:
    added, removed = sum(file.added for file in change.files), sum(file.removed for file in change.files)
    return f"- {change.action} {_code(change.key)}: {count(len(change.files), 'file')}, +{added} -{removed}"


def _flag(flag: Flag) -> str:
    match flag.kind:
        case "executable" | "script":
            return f"{'changed' if flag.old else 'new'} {flag.kind} {_code(flag.path)}"
        case "allowed-tools":
            return f"`allowed-tools` went from {_code(flag.old)} to {_code(flag.new)}"
        case "cost":
            return f"context cost grew from {flag.old} to {flag.new} listing characters"
        case "replaced":
            return "warning: upstream changed beneath your `replace`, which does not get those changes"
        case "server" if flag.old is None:
            return f"new MCP server {_code(flag.new)}"
        case "server":
            entry = f", from {_code(flag.old)} to {_code(flag.new)}" * (flag.old != flag.new)
            return f"changed MCP server{entry}" + f", in its files {_code(flag.path)}" * bool(flag.path)
    return "the old commit can no longer be fetched, so changes are known only by their hashes"


def _code(text: str | None) -> str:
    """Text from a source stays text in a pull request: no link, mention or tag."""
    if not (text := one_line(text)):
        return "none"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"
