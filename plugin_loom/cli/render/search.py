"""Showing `search`."""

from plugin_loom.cli.render.json_shapes import Shape, problems_json
from plugin_loom.cli.terminal import Terminal, one_line
from plugin_loom.cli.wrapping import shortened
from plugin_loom.operations.search import Match, SearchResult

_LONGEST_DESCRIPTION = 200


def show_search(terminal: Terminal, found: SearchResult, limit: int) -> None:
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
        terminal.wrapped("  ", [shortened(one_line(match.description), _LONGEST_DESCRIPTION)])
        terminal.data("  ", (state, "green" if match.is_selected else "cyan"))
    more = f"; `--limit {len(found.matches)}` shows them all" if len(best) < len(found.matches) else ""
    terminal.note((f"{len(found.matches):,} of {found.searched:,} match{more}", "dim"))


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
