"""Tables on a terminal. No name is broken to make one fit."""

import sys
from collections.abc import Iterable, Sequence

from plugin_loom.cli.terminal import Terminal, clean, console, one_line
from plugin_loom.cli.wrapping import cell_len, shortened

_GAP = "  "
_NUMBERS = ">"
_ROOM_FOR_TEXT = 36
"""The last column gives way until it is this narrow, and then the first does."""


def table(terminal: Terminal, headings: Sequence[str], rows: Iterable[Sequence[str]], *, cut: bool = False) -> None:
    """Print a table.

    A heading that starts with `>` is over a column of numbers. The last column wraps, or with `cut` is shortened.

    A first cell that is too wide has a line of its own, above the rest of its row.
    """
    titles = [heading.removeprefix(_NUMBERS) for heading in headings]
    lines = [titles, *([clean(one_line(cell)) for cell in row] for row in rows)]
    widths = _widths(lines, console(sys.stdout).width)
    for cells in lines:
        style = "bold" if cells is titles else ""
        if cell_len(cells[0]) > widths[0]:
            terminal.data((cells[0], style))
            cells[0] = ""
        if cut:
            cells[-1] = shortened(cells[-1], widths[-1])
        padded = list(map(_padded, cells, widths, headings))
        last_starts = sum(widths[:-1]) + len(_GAP) * len(widths[:-1])
        terminal.wrapped("", [(_GAP.join(padded), style)], " " * last_starts)


def _widths(lines: Sequence[Sequence[str]], screen: int) -> list[int]:
    first, *middle, last = (max(map(cell_len, column)) for column in zip(*lines, strict=True))
    room = screen - sum(middle) - len(_GAP) * (len(middle) + 1)
    first = max(0, min(first, room - min(last, _ROOM_FOR_TEXT)))
    last = max(1, min(last, room - first))
    return [first, *middle, last]


def _padded(cell: str, width: int, heading: str) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if heading.startswith(_NUMBERS) else cell + padding
