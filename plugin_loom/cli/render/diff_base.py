"""Showing `diff --base`: on a terminal, as Markdown for a pull request, or as JSON."""

import html
from collections.abc import Iterator

from plugin_loom.base.errors import count
from plugin_loom.cli.render.diff import show_files
from plugin_loom.cli.render.json_shapes import Shape, changes_json, file_json, flag_json, problems_json
from plugin_loom.cli.render.markdown import code_span, diff_block, flag_line, flag_text
from plugin_loom.cli.render.sync import difference_line
from plugin_loom.cli.terminal import Terminal, clean, one_line
from plugin_loom.lock.freshness import Difference
from plugin_loom.operations.diff.base import Compared, FolderChange
from plugin_loom.overlays.diff import FileDiff

MAX_COMMENT = 60_000
"""The most bytes that a comment may have. GitHub refuses a comment of over 65,536 characters."""
MAX_FILE_LINES = 200
_ROOM_FOR_THE_END = 300
_WORDS = {"added": "new", "removed": "gone", "changed": "changed"}


def show_comparison(terminal: Terminal, compared: Compared, *, by_word: bool, as_markdown: bool) -> None:
    terminal.warnings(compared.warnings)
    if terminal.as_json:
        terminal.json(_json(compared))
    elif as_markdown:
        for line in markdown(compared):
            terminal.data(line)
    else:
        _show_text(terminal, compared, by_word=by_word)


def _show_text(terminal: Terminal, compared: Compared, *, by_word: bool) -> None:
    for difference in compared.settings:
        terminal.wrapped("", difference_line(difference), "  ")
    for folder in compared.folders:
        terminal.data((f"{folder.path}/", "bold"), f": {_cost(folder)}")
        for key, action in folder.actions.items():
            terminal.wrapped("  ", difference_line(Difference(key.kind.word, str(key), action)), "    ")
    if compared.flags:
        terminal.data(("What can run", "bold"))
    for flag in compared.flags:
        terminal.wrapped("  ", [f"{flag.key}: {flag_text(flag)}"], "    ")
    show_files(terminal, compared.files, by_word=by_word)
    if not compared.changed:
        terminal.note(f"Agents get the same as at {compared.ref}.")


def _cost(folder: FolderChange) -> str:
    growth = folder.chars_after - folder.chars_before
    listing = f"{folder.chars_before:,} -> {folder.chars_after:,} listing characters ({growth:+,})"
    if folder.rule_chars_before == folder.rule_chars_after:
        return listing
    return f"{listing}, {folder.rule_chars_before:,} -> {folder.rule_chars_after:,} characters of rules"


def markdown(compared: Compared) -> list[str]:
    """Write the comparison as Markdown. What can run is never cut in favour of the rest."""
    room = _Room()
    title = room.take([f"## What agents get, compared with {code_span(compared.commit[:12])}", ""])
    if not compared.changed:
        return [*title, "No change."]
    runs = room.take_each(list(_run_lines(compared)))
    overview = room.take_each(list(_overview(compared)))
    lines = [*title, *overview, *runs]
    if room.has_cut:
        return [*lines, "", _cut_note(compared, "This list and the text diffs are")]
    folded = [room.take(_folded(file)) for file in compared.files]
    lines += [line for block in folded for line in block]
    if room.has_cut:
        cut = [block for block in folded if not block]
        lines.append(_cut_note(compared, f"The text of {count(len(cut), 'file')} is"))
    return lines


class _Room:
    def __init__(self) -> None:
        self._left = MAX_COMMENT - _ROOM_FOR_THE_END
        self.has_cut = False

    def take(self, lines: list[str]) -> list[str]:
        """Return all of the lines if there is room for them, and otherwise none."""
        # The terminal spells out one character of `##[` and of `::`, which a CI runner would obey.
        cleaned = list(map(clean, lines))
        size = sum(len(line.encode()) + 1 + 3 * (line.count("##") + line.count("::")) for line in cleaned)
        if size > self._left:
            self.has_cut = True
            return []
        self._left -= size
        return cleaned

    def take_each(self, lines: list[str]) -> list[str]:
        return [kept for line in lines for kept in self.take([line])]


def _cut_note(compared: Compared, what: str) -> str:
    command = f"plugin-loom diff --base {compared.commit[:12]}"
    return f"{what} cut, to keep this under {MAX_COMMENT:,} bytes. `{command}` shows everything."


def _overview(compared: Compared) -> Iterator[str]:
    for difference in compared.settings:
        detail = f": {code_span(difference.detail)}" if difference.detail else ""
        yield f"- {_WORDS[difference.action]} {difference.what} {code_span(difference.name)}{detail}"
    if compared.settings:
        yield ""
    for folder in compared.folders:
        name = "The whole project" if folder.path == "." else code_span(f"{folder.path}/")
        yield from (f"### {name}", "", f"Context: {_cost(folder)}", "")
        for key, action in folder.actions.items():
            yield f"- {_WORDS[action]} {key.kind.noun} {code_span(str(key))}"
        yield ""


def _run_lines(compared: Compared) -> Iterator[str]:
    yield from ("### What can run", "")
    for flag in compared.flags:
        yield flag_line(flag)
    if not compared.flags:
        yield "Nothing new."
    yield ""


def _folded(file: FileDiff) -> list[str]:
    lines = [line.removesuffix("\r") for line in file.text.removesuffix("\n").split("\n")]
    summary = f"<code>{html.escape(one_line(file.path))}</code> +{file.added} -{file.removed}"
    block = [f"<details><summary>{summary}</summary>", "", *diff_block(lines[:MAX_FILE_LINES]), ""]
    if len(lines) > MAX_FILE_LINES:
        block += [f"Cut after {MAX_FILE_LINES} of {len(lines):,} lines.", ""]
    return [*block, "</details>", ""]


def _json(compared: Compared) -> Shape:
    return {
        "ok": True,
        "base": {"ref": compared.ref, "commit": compared.commit},
        "changed": compared.changed,
        "changes": changes_json(compared.settings),
        "folders": [_folder_json(folder) for folder in compared.folders],
        "flags": [flag_json(flag) for flag in compared.flags],
        "files": [file_json(file, with_text=True) for file in compared.files],
        "summary": "\n".join(markdown(compared)),
        "problems": problems_json(compared.warnings),
    }


def _folder_json(folder: FolderChange) -> Shape:
    shape: Shape = {"path": folder.path, "chars_before": folder.chars_before, "chars_after": folder.chars_after}
    shape |= {"rule_chars_before": folder.rule_chars_before, "rule_chars_after": folder.rule_chars_after}
    for wanted in _WORDS:
        shape[wanted] = [str(key) for key, action in folder.actions.items() if action == wanted]
    return shape
