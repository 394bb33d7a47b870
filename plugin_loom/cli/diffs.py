"""Showing diffs: by line, or by word."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from difflib import SequenceMatcher
from itertools import groupby

from plugin_loom.base.text import lines_of
from plugin_loom.cli.syncing import difference_line, step_lines, steps_json
from plugin_loom.cli.terminal import Part, Terminal
from plugin_loom.model import describe_scope
from plugin_loom.operations.diff import Diffed
from plugin_loom.overlays.diff import FileDiff

_STYLES = {"+": "green", "-": "red", "@": "cyan", " ": "", "\\": "dim"}


def show_diff(terminal: Terminal, diffed: Diffed, by_word: bool) -> None:
    if terminal.as_json:
        changes, files = [asdict(change) for change in diffed.differences], files_json(diffed.files, True)
        terminal.json(
            {"ok": True, "scope": diffed.scope, "changed": bool(diffed.steps), "changes": changes}
            | {"files": files, "writes": steps_json(diffed.steps)}
        )
        return
    for difference in diffed.differences:
        if difference.kind != "skill" or not diffed.files:
            sign, *rest = difference_line(difference)
            terminal.data("# ", sign, *rest)
    show_files(terminal, diffed.files, by_word)
    for line in step_lines(diffed.steps, terminal.verbose, planned=True):
        terminal.note((line, "dim"))
    terminal.note(f"{'' if diffed.steps else 'No changes. '}The package is for {describe_scope(diffed.scope)}.")


def files_json(files: Iterable[FileDiff], with_text: bool) -> list[dict[str, object]]:
    return [
        {"path": file.path, "action": "removed" if not file.new else "changed" if file.old else "added"}
        | {"added": file.added, "removed": file.removed, **({"diff": file.text} if with_text else {})}
        for file in files
    ]


def show_files(terminal: Terminal, files: Iterable[FileDiff], by_word: bool = False) -> None:
    for file in files:
        lines = lines_of(file.text)
        start = next((index for index, line in enumerate(lines) if line.startswith("@@")), len(lines))
        for line in lines[:start]:
            terminal.data((line.rstrip("\n"), "bold"))
        for is_change, group in groupby(lines[start:], key=lambda line: line[0] in "+-\\"):
            if is_change and by_word:
                for parts in _by_word(list(group)):
                    terminal.data(*parts)
                continue
            for line in group:
                text = line.removesuffix("\n").removesuffix("\r")
                terminal.data(
                    (text[1:] if by_word and text[0] == " " else text, _STYLES[text[0]]), end=line[len(text) :]
                )


def _by_word(lines: list[str]) -> Iterator[list[Part]]:
    """With git's marks, `[-old-]` and `{+new+}`, so that it reads without colour too."""
    old, new = (re.findall(r"\r?\n|[^\S\r\n]+|\w+|.", "".join(s[1:] for s in lines if s[0] == sign)) for sign in "-+")
    row: list[Part] = []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, len(old) > 2000).get_opcodes():
        was, now = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        pieces = [(now, "{}", "")] if tag == "equal" else [(was, "[-{}-]", "red"), (now, "{{+{}+}}", "green")]
        for text, marks, style in pieces:
            for index, piece in enumerate(re.split(r"\r?\n", text)):
                if index:
                    yield row
                    row = []
                row += [(marks.format(piece), style)] * bool(piece)
    if row:
        yield row
