"""Showing the summary of `update`, which is Markdown for a pull request."""

from collections.abc import Iterator

from plugin_loom.base.errors import count
from plugin_loom.cli.diffs import show_files
from plugin_loom.cli.flags import flag_text
from plugin_loom.cli.markdown import code_span, diff_block
from plugin_loom.cli.outcomes import show_outcome
from plugin_loom.cli.shapes import Shape, file_json, flag_json, outcome_json, pin_json, sections_json
from plugin_loom.cli.terminal import Terminal
from plugin_loom.components.kinds import KINDS
from plugin_loom.editing.review import Change, Review
from plugin_loom.operations.update import Updated
from plugin_loom.pipeline.request import Request


def show_update(terminal: Terminal, request: Request, updated: Updated) -> None:
    reviews = updated.reviews
    if terminal.as_json:
        terminal.warnings(updated.outcome.warnings)
        sources = [_review_json(review, with_text=request.dry_run) for review in reviews]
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
        diff = "".join(file.text for file in review.files)
        yield from _section("The base's files", diff_block(diff.removesuffix("\n").split("\n")))
    elif not changes:
        yield from ("No selected skill changed.", "")
    for label, listed in (("Added upstream", review.appeared), ("Removed upstream", review.vanished)):
        if listed:
            yield from (f"{label}, not selected: {', '.join(map(code_span, listed))}", "")


def _section(heading: str, lines: list[str]) -> list[str]:
    return [f"### {heading}", "", *lines, ""] if lines else []


def _change_line(change: Change) -> str:
    added = sum(file.added for file in change.files)
    removed = sum(file.removed for file in change.files)
    return f"- {change.action} {code_span(str(change.key))}: {count(len(change.files), 'file')}, +{added} -{removed}"


def _review_json(review: Review, *, with_text: bool) -> Shape:
    return {
        "id": review.source,
        "old": pin_json(review.old) if review.old else None,
        "new": pin_json(review.new),
        "flags": [flag_json(flag) for flag in review.flags],
        **sections_json((change.key.kind, _change_json(change, with_text=with_text)) for change in review.changes),
        "appeared": review.appeared,
        "vanished": review.vanished,
        "files": [file_json(file, with_text=with_text) for file in review.files],
    }


def _change_json(change: Change, *, with_text: bool) -> Shape:
    files = [file_json(file, with_text=with_text) for file in change.files]
    return {"key": str(change.key), "action": change.action, "files": files}
