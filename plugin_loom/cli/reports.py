"""Showing `list`, `tree` and `why`: tables and trees on a terminal, plain lines in a pipe."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from plugin_loom.base.errors import count
from plugin_loom.base.paths import basename
from plugin_loom.cli.terminal import Part, Terminal, console, one_line, styled
from plugin_loom.model import describe_scope
from plugin_loom.operations.listing import Item, Listing
from plugin_loom.operations.tree import Branch, ScopeTree
from plugin_loom.operations.why import Explanation, Why

_BAR = 16


def as_json(terminal: Terminal, report: Listing | ScopeTree | Why) -> bool:
    """Show a report's warnings, and the report itself if JSON is asked for."""
    terminal.warnings(report.warnings)
    if terminal.as_json:
        document: dict[str, Any] = asdict(report)
        terminal.json({"ok": True, "problems": document.pop("warnings"), **document})
    return terminal.as_json


def table(terminal: Terminal, headings: Sequence[str], rows: Iterable[Sequence[str]], cut: str | None = None) -> None:
    """A heading that starts with `>` is of numbers. The column `cut` is shortened to fit, and the others wrap."""
    from rich.table import Table

    grid = Table(box=None, pad_edge=False, header_style="bold", expand=bool(cut))
    for heading in headings:
        if heading == cut:
            grid.add_column(heading, overflow="ellipsis", no_wrap=True, ratio=1)
        else:
            grid.add_column(heading.lstrip(">"), justify="right" if heading[0] == ">" else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(styled(one_line(cell)) for cell in row))
    terminal.settle()
    console(sys.stdout).print(grid)


def show_effective(terminal: Terminal, listing: Listing) -> None:
    rows = [
        (basename(item.key), item.source or "local", (item.commit or "local")[:12], item.mode, *_cost(item))
        for item in (*listing.skills, *listing.servers)
    ]
    if not terminal.is_screen:
        for row in rows:
            terminal.row(*row[:4])
        return
    if rows:
        table(terminal, ("Name", "Source", "Commit", "Mode", ">Chars", ">~Tokens"), rows)
    chars = sum(item.chars or 0 for item in listing.skills)
    total = f"{count(len(listing.skills), 'skill')} in {describe_scope(listing.scope)}"
    terminal.status((f"{total}, listed in {chars:,} characters. Tokens are those of the body.", "dim"))


def show_everything(terminal: Terminal, listing: Listing) -> None:
    known = {item.key: item for item in (*listing.skills, *listing.servers)}
    local = [item.key for item in listing.skills if not item.source]
    groups = [
        (
            source.id,
            f"{source.repo} at {source.ref or 'HEAD'} ({source.commit[:12]})",
            [("core", source.core, ["."])] + [(c.name, c.members, list(c.enabled_in)) for c in source.catalogs],
        )
        for source in listing.sources
    ] + [("local", "", [("local", tuple(local), ["."])])] * bool(local)
    for name, about, catalogs in groups:
        rows = [
            (basename(key), basename(catalog), known[key].mode, *_cost(known[key]), ", ".join(scopes) or "-")
            for catalog, keys, scopes in catalogs
            for key in keys
        ]
        rows += [
            ("-", basename(catalog), "-", "-", "-", ", ".join(scopes) or "-")
            for catalog, keys, scopes in catalogs[1:]
            if not keys
        ]
        if terminal.is_screen:
            terminal.wrapped("", [(name, "bold cyan"), f"  {about}"])
            if rows:
                table(terminal, ("Skill", "Catalog", "Mode", ">Chars", ">~Tokens", "Active in"), rows)
            terminal.data()
            continue
        for skill, catalog, *rest in rows or [("-",) * 6]:
            terminal.row(name, catalog, skill, *rest)
    if not groups:
        terminal.note("There are no sources and no local skills. Add some with `plugin-loom add OWNER/REPO`.")


def show_tree(terminal: Terminal, tree: ScopeTree) -> None:
    children: dict[str | None, list[Branch]] = {}
    for branch in tree.scopes:
        children.setdefault(branch.parent, []).append(branch)

    def draw(branch: Branch, first: str, margin: str) -> None:
        below = children.get(branch.path, [])
        terminal.data((first, "dim"), (branch.path, "bold cyan"), " (not checked out)" * (not branch.checked_out))
        for parts in _branch_lines(branch, tree.budget_chars):
            terminal.wrapped(margin + ("│ " if below else "  "), parts)
        for child in below:
            last = child is below[-1]
            draw(child, margin + ("└── " if last else "├── "), margin + ("    " if last else "│   "))

    draw(tree.scopes[0], "", "")
    everything, costs = tree.everything_chars, sorted(branch.chars for branch in tree.scopes)
    terminal.data()
    terminal.data(
        f"With everything enabled: {count(tree.everything_skills, 'skill')}, {everything:,} characters in every folder."
    )
    least, most = (f"{1 - chars / everything:.0%}" if everything else "0%" for chars in (costs[-1], costs[0]))
    terminal.data("Scoping saves ", (least if least == most else f"{least} to {most}", "bold green"), " of that.")


def show_why(terminal: Terminal, why: Why) -> None:
    for number, match in enumerate(why.matches):
        if number:
            terminal.data()
        where = "the project root" if why.folder == "." else why.folder
        verdict = ("active", "green") if match.active else ("not active", "yellow")
        terminal.data((match.item.key, "bold"), " is ", verdict, f" in {where}")
        for label, text in _why_lines(match):
            terminal.labelled(label, text)


def _cost(item: Item) -> tuple[str, str]:
    return "-" if item.chars is None else str(item.chars), "-" if item.tokens is None else str(item.tokens)


def _branch_lines(branch: Branch, budget: int) -> Iterator[list[Part]]:
    filled = min(_BAR, -(-branch.chars * _BAR // budget))
    bar: list[Part] = [("█" * filled, "red" if branch.over_budget else "green"), ("░" * (_BAR - filled), "dim")]
    cost = f" {branch.chars:,} of {budget:,} chars, {count(len(branch.skills), 'skill')}"
    yield [*bar, cost, (" (over budget)" * branch.over_budget, "red")]
    for catalog in branch.catalogs:
        yield [(catalog.name, "magenta"), f": {catalog.when}" if catalog.when else ""]
    if branch.added:
        yield [("adds " if branch.parent else "has ", "dim"), ", ".join(map(basename, branch.added))]
    if branch.servers:
        yield [("servers ", "dim"), ", ".join(branch.servers)]


def _why_lines(match: Explanation) -> Iterator[tuple[str, str]]:
    item = match.item
    if item.commit:
        yield "source", f"{match.repo} at {match.ref or 'HEAD'} ({item.commit[:12]})"
    if item.origin:
        yield "origin", item.origin
    if match.overlay:
        yield (
            "overlay",
            f"{item.mode}, {match.overlay}" + f" ({one_line(match.overlay_reason)})" * bool(match.overlay_reason),
        )
    if item.chars is not None:
        yield "cost", f"{item.chars:,} characters listed, about {item.tokens:,} tokens when used"
    for reason in match.reasons:
        if not match.active:
            yield "active in", reason.scope
        if reason.catalog:
            when = f" (when: {reason.when})" if reason.when else ""
            yield "enabled at", f"{reason.enabled_file}:{reason.enabled_line or 1}, {reason.catalog}{when}"
        group = f"catalog {reason.catalog}" if reason.catalog else "core" if item.source else "a local skill"
        yield "listed at", f"{reason.file}:{reason.line or 1}, {group}"
    for command in match.commands:
        yield "to enable", command
