"""The results as Markdown tables and as a chart."""

import re
from dataclasses import dataclass
from html import escape

CHARTED = ("Cold install", "Nothing to do", "Check, warm cache")
_STYLE = """
text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.page { fill: #ffffff; stroke: #d1d9e0 } .bar { fill: #9aa4af } .ours { fill: #0969da } .strong { font-weight: 600 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117; stroke: #3d444d } .bar { fill: #656c76 } .ours { fill: #4493f8 }
}
"""


@dataclass(frozen=True)
class Row:
    case: str
    measured: str


def seconds(value):
    return f"{value * 1000:.0f} ms" if value < 0.9995 else f"{value:.2f} s"


def figures(setting, rows):
    return f"{setting}\n\n{_table(('Case', 'Measured'), [(row.case, row.measured) for row in rows])}"


def times_of(races):
    times = [
        (title if not number else "", name, seconds(found.wall), _spread(found), seconds(found.cpu))
        for title, entrants in races.items()
        for number, (name, found) in enumerate(entrants.items())
    ]
    return _table(("Race", "Entrant", "Median", "Range", "CPU time"), times) if times else ""


def _spread(times):
    walls = [run.wall for run in times.runs]
    return f"{seconds(min(walls))} to {seconds(max(walls))}"


def _table(head, rows):
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (head, ["---"] * len(head), *rows))


def paste(page, block, text):
    """Replace what lies between a page's `<!-- block -->` and `<!-- /block -->`."""
    before, _, after = re.split(rf"<!-- /?{block} -->", page.read_text(encoding="utf-8"))
    page.write_text(f"{before}<!-- {block} -->\n{text}\n<!-- /{block} -->{after}", encoding="utf-8")


def chart(races, ours):
    """Bars on one linear scale. It paints its own background, as a page's theme need not be the browser's."""
    races = {title: races[title] for title in CHARTED if title in races}
    longest = max(times.wall for entrants in races.values() for times in entrants.values())
    shapes, y = ['<text x="20" y="28">Median time of the whole process. Shorter is better.</text>'], 28
    for title, entrants in races.items():
        y += 34
        shapes.append(f'<text class="strong" x="20" y="{y}">{escape(title)}</text>')
        for name, times in sorted(entrants.items(), key=lambda entry: entry[1].wall):
            y += 23
            width = max(1, round(460 * times.wall / longest))
            bar, weight = ("ours", "strong") if name.startswith(ours) else ("bar", "")
            shapes += [
                f'<text class="{weight}" x="175" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect class="{bar}" x="185" y="{y - 13}" width="{width}" height="17" rx="2"/>',
                f'<text class="{weight}" x="{192 + width}" y="{y}">{seconds(times.wall)}</text>',
            ]
    height = y + 22
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" viewBox="0 0 720 {height}" role="img">',
        f"<title>{ours} and its peers, timed on the same sources</title>",
        f"<style>{_STYLE}</style>",
        f'<rect class="page" x="0.5" y="0.5" width="719" height="{height - 1}" rx="6"/>',
        *shapes,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
