"""Showing `search` and `show`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from plugin_loom.base.errors import count
from plugin_loom.cli.shapes import Shape, problems_json
from plugin_loom.cli.terminal import Terminal, one_line
from plugin_loom.operations.search import Found, Match

if TYPE_CHECKING:
    from plugin_loom.operations.show import Shown

_LONGEST_DESCRIPTION = 200


def show_found(terminal: Terminal, found: Found, limit: int) -> None:
    terminal.warnings(found.warnings)
    best = found.matches[:limit]
    if terminal.as_json:
        counts = {"searched": found.searched, "matched": len(found.matches)}
        results = [_match_json(match) for match in best]
        terminal.json({"ok": True, **counts, "results": results, "problems": problems_json(found.warnings)})
        return
    for match in best:
        state = "selected" if match.is_selected else match.command
        if not terminal.is_screen:
            terminal.row(f"{match.source}/{match.entry}", state, match.description)
            continue
        terminal.data((f"{match.source}/{match.entry}", "bold"))
        terminal.wrapped("  ", [_shortened(match.description)])
        terminal.data("  ", (state, "green" if match.is_selected else "cyan"))
    more = f"; `--limit {len(found.matches)}` shows them all" if len(best) < len(found.matches) else ""
    terminal.note((f"{len(found.matches):,} of {found.searched:,} match{more}", "dim"))


def _shortened(description: str) -> str:
    text = one_line(description)
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{text[:_LONGEST_DESCRIPTION]}..."


def _match_json(match: Match) -> Shape:
    return {
        "source": match.source,
        "entry": match.entry,
        "kind": match.kind,
        "name": match.name,
        "description": match.description,
        "selected": match.is_selected,
        "command": match.command,
    }


def show_entry(terminal: Terminal, shown: "Shown") -> None:
    terminal.warnings(shown.warnings)
    if terminal.as_json:
        terminal.json(_shown_json(shown))
        return
    terminal.data((shown.name, "bold"), f" ({shown.kind})")
    for label, values in _rows(shown):
        for number, value in enumerate(values):
            terminal.labelled("" if number else label, value)
    if shown.text:
        terminal.data()
        for line in shown.text.removesuffix("\n").split("\n"):
            terminal.data(line.removesuffix("\r"))


def _rows(shown: "Shown") -> Iterator[tuple[str, tuple[str, ...]]]:
    pin = shown.pin
    if shown.description:
        yield "about", (one_line(shown.description),)
    yield (
        "origin",
        (f"{shown.origin} in {pin.repo} at {pin}" if pin and pin.repo else f"{shown.origin} in the project",),
    )
    if pin and pin.repo:
        file = f" ({shown.licence.file})" if shown.licence and shown.licence.file else ""
        yield "licence", (f"{shown.licence or 'not in the cache'}{file}",)
    if shown.kind != "plugin":
        yield "active in", (", ".join(shown.active_in) or "no scope; this is upstream's version",)
    if shown.mode in ("extend", "patch", "replace"):
        yield "overlay", (str(shown.mode),)
    if shown.cost:
        yield "cost", (f"{count(shown.cost.chars, 'listing character')}, ~{shown.cost.tokens:,} tokens when used",)
    yield "members", shown.members
    yield "files", shown.files
    yield "can run", shown.runs or ("nothing",)


def _shown_json(shown: "Shown") -> Shape:
    pin = shown.pin if shown.pin and shown.pin.repo else None
    return {
        "ok": True,
        "key": shown.name,
        "kind": shown.kind,
        "description": shown.description,
        "repo": pin.repo if pin else None,
        "ref": pin.ref if pin else None,
        "commit": pin.commit if pin else None,
        "origin": shown.origin,
        "license": shown.licence.expression if shown.licence else None,
        "mode": shown.mode,
        "active_in": shown.active_in,
        "chars": shown.cost.chars if shown.cost else None,
        "tokens": shown.cost.tokens if shown.cost else None,
        "files": shown.files,
        "members": shown.members,
        "runs": shown.runs,
        "text": shown.text,
        "problems": problems_json(shown.warnings),
    }
