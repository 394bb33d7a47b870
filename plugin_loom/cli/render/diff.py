"""Showing diffs: by line, or by word."""

import itertools
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from plugin_loom.base.regex import regex
from plugin_loom.base.text import lines_of
from plugin_loom.cli.render.json_shapes import Shape, changes_json, file_json, problems_json, writes_json
from plugin_loom.cli.render.sync import difference_line, step_lines
from plugin_loom.cli.terminal import Part, Terminal
from plugin_loom.model import describe_scope
from plugin_loom.operations.diff import Diffed
from plugin_loom.overlays.diff import FileDiff

_STYLES = {"+": "green", "-": "red", "@": "cyan", " ": "", "\\": "dim"}
_WORD = regex(r"\r?\n|[^\S\r\n]+|\w+|.")
_MANY_WORDS = 2000
"""Past this, the matcher skips the commonest words, or it would take minutes."""


def show_diff(terminal: Terminal, diffed: Diffed, *, by_word: bool) -> None:
    terminal.warnings(diffed.new_notes)
    if terminal.as_json:
        terminal.json(_json(diffed))
        return
    for difference in diffed.differences:
        is_shown_by_its_files = diffed.files and difference.key and difference.key.kind.is_document
        if not is_shown_by_its_files:
            terminal.wrapped("# ", difference_line(difference), "#   ")
    show_files(terminal, diffed.files, by_word=by_word)
    for line in step_lines(diffed.steps, each=terminal.verbose, planned=True):
        terminal.note((line, "dim"))
    package = f"The package is for {describe_scope(diffed.scope)}."
    terminal.note(package if diffed.steps else f"No changes. {package}")


def show_files(terminal: Terminal, files: Iterable[FileDiff], *, by_word: bool = False) -> None:
    for file in files:
        lines = lines_of(file.text)
        header = list(itertools.takewhile(lambda line: not line.startswith("@@"), lines))
        for line in header:
            terminal.data((line.rstrip("\n"), "bold"))
        for is_change, group in itertools.groupby(lines[len(header) :], key=lambda line: line[0] in "+-\\"):
            if is_change and by_word:
                for parts in _by_word(list(group)):
                    terminal.data(*parts)
            else:
                _show_lines(terminal, group, without_margin=by_word)


def _show_lines(terminal: Terminal, lines: Iterable[str], *, without_margin: bool) -> None:
    for line in lines:
        text = line.removesuffix("\n").removesuffix("\r")
        shown = text.removeprefix(" ") if without_margin else text
        terminal.data((shown, _STYLES[text[0]]), end=line.removeprefix(text))


def _by_word(lines: list[str]) -> Iterator[list[Part]]:
    """Mark the changed words as git does, with `[-old-]` and `{+new+}`, so that the diff reads without colour too."""
    row: list[Part] = []
    for text, marks, style in _pieces(_words(lines, "-"), _words(lines, "+")):
        for index, piece in enumerate(re.split(r"\r?\n", text)):
            if index:
                yield row
                row = []
            if piece:
                row.append((marks.format(piece), style))
    if row:
        yield row


def _words(lines: list[str], sign: str) -> list[str]:
    return _WORD.findall("".join(line[1:] for line in lines if line[0] == sign))


def _pieces(old: list[str], new: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield each stretch of text, with its marks and its style."""
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) > _MANY_WORDS)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        now = "".join(new[new_start:new_end])
        if tag == "equal":
            yield now, "{}", ""
        else:
            yield "".join(old[old_start:old_end]), "[-{}-]", "red"
            yield now, "{{+{}+}}", "green"


def _json(diffed: Diffed) -> Shape:
    return {
        "ok": True,
        "scope": diffed.scope,
        "changed": bool(diffed.steps),
        "changes": changes_json(diffed.differences),
        "files": [file_json(file, with_text=True) for file in diffed.files],
        "writes": writes_json(diffed.steps),
        "problems": problems_json(diffed.new_notes),
    }
