"""Showing the summary of `update`, which is Markdown for a pull request."""

from collections.abc import Iterable, Iterator, Sequence

from plugin_loom.base.errors import count
from plugin_loom.cli.render.diff import show_files
from plugin_loom.cli.render.json_shapes import Shape, file_json, flag_json, outcome_json, pin_json, sections_json
from plugin_loom.cli.render.markdown import code_span, diff_block, flag_line
from plugin_loom.cli.render.sync import show_outcome
from plugin_loom.cli.terminal import Terminal
from plugin_loom.kinds.known import KINDS
from plugin_loom.operations.update import Updated
from plugin_loom.operations.update.review import Review
from plugin_loom.pipeline.request import Request
from plugin_loom.reports.changes import Change


def show_update(terminal: Terminal, request: Request, updated: Updated) -> None:
    reviews = updated.reviews
    if terminal.as_json:
        terminal.warnings(updated.outcome.warnings)
        sources = [_review_json(review, with_text=request.dry_run) for review in reviews]
        text = "\n".join(line for summary in _summaries(reviews) for line in summary)
        terminal.json(outcome_json(updated.outcome, dry_run=request.dry_run) | {"sources": sources, "summary": text})
        return
    show_outcome(terminal, request, updated.outcome, terminal.note)
    if request.dry_run:
        for review in reviews:
            show_files(terminal, (file for change in _text_changes(review) for file in change.files))
    for summary in _summaries(reviews):
        if terminal.is_screen or request.dry_run:
            terminal.data()
        _show_markdown(terminal, summary)
    if not reviews and updated.outcome.summary:
        terminal.note("No pin moved.")


def _show_markdown(terminal: Terminal, lines: Iterable[str]) -> None:
    is_in_diff = False
    for line in lines:
        if line.startswith("```"):
            is_in_diff = not is_in_diff
        if is_in_diff:
            terminal.data(line)
        else:
            terminal.wrapped("", [(line, "bold") if line.startswith("#") else line], "  ")


def _text_changes(review: Review) -> list[Change]:
    """Return the changes to documents. A change to any other kind is all in its flag."""
    return [change for change in review.changes if change.key.kind.is_document]


def _summaries(reviews: Sequence[Review]) -> list[list[str]]:
    return [list(_markdown(review, reviews[:number])) for number, review in enumerate(reviews)]


def _markdown(review: Review, above: Sequence[Review]) -> Iterator[str]:
    """Yield one source's review as Markdown, without what the reviews `above` it already list.

    A base that moves a source brings some of the same changes as that source. Each is listed once.
    """
    flagged = {flag_line(flag) for other in above for flag in other.flags}
    listed = {(change.key, change.action) for other in above for change in other.changes}
    moved = f"pinned at {code_span(str(review.new))}"
    if review.old:
        moved = f"{code_span(str(review.old))} -> {code_span(str(review.new))}"
    yield from (f"## {code_span(review.source)}: {moved}", "")
    flags = [line for line in map(flag_line, review.flags) if line not in flagged]
    yield from _section("Worth a second look", flags)
    changes = [change for change in _text_changes(review) if (change.key, change.action) not in listed]
    for kind in KINDS:
        lines = [_change_line(change) for change in changes if change.key.kind is kind]
        yield from _section(f"{kind.noun.capitalize()}s", lines)
    if review.files:
        diff = "".join(file.text for file in review.files)
        yield from _section("The base's files", diff_block(diff.removesuffix("\n").split("\n")))
    elif not changes:
        other = " other" if _text_changes(review) else ""
        yield from (f"No{other} selected skill changed.", "")
    for label, names in (("Added upstream", review.appeared), ("Removed upstream", review.vanished)):
        if names:
            yield from (f"{label}, not selected: {', '.join(map(code_span, names))}", "")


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
