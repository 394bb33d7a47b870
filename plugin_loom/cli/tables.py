"""Tables on a terminal."""

import sys
from collections.abc import Iterable, Sequence

from plugin_loom.cli.terminal import Terminal, console, one_line, styled


def table(
    terminal: Terminal, headings: Sequence[str], rows: Iterable[Sequence[str]], *, cut: str | None = None
) -> None:
    """A heading that starts with `>` is of numbers. The column `cut` is shortened to fit, and the others wrap."""
    from rich.table import Table

    grid = Table(box=None, pad_edge=False, header_style="bold", expand=bool(cut))
    for heading in headings:
        if heading == cut:
            grid.add_column(heading, overflow="ellipsis", no_wrap=True, ratio=1)
        elif heading.startswith(">"):
            grid.add_column(heading.removeprefix(">"), justify="right", overflow="fold")
        else:
            grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(styled(one_line(cell)) for cell in row))
    terminal.settle()
    console(sys.stdout).print(grid)
