"""Curves, intervals and tables in the terminal."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from actboost.cli.output import plain

_HEIGHT = 12
_WIDTH = 61
_BAR_WIDTH = 21
_STEPS = (0.1, 0.2, 0.5, 1, 2, 2.5, 5, 10)  # Points of score that a line of text may stand for.
_COLOURS = ("bold cyan", "yellow", "green", "magenta", "blue", "red")


def line_chart(
    console: Console, n_labels: Any, curves: Mapping[str, Any], baseline: str, title: str
) -> Text:
    """Draw scores from 0 to 1 against labels. Marks differ in shape, so colour is not needed."""
    import numpy as np

    simple = console.options.ascii_only
    bar, rule, corner, dot = "|-+." if simple else "│─└·"
    marks = cycle(zip("*ox+#=" if simple else "●○◆◇▲△", _COLOURS, strict=True))
    looks = {name: (dot, "") if name == baseline else next(marks) for name in curves}

    width = max(12, min(_WIDTH, console.width - 16))
    xs = np.linspace(n_labels[0], n_labels[-1], width)
    lines = {name: 100 * np.interp(xs, n_labels, curve) for name, curve in curves.items()}
    step = next(s for s in _STEPS if s * _HEIGHT >= np.ptp(list(lines.values())))
    cells = {
        (math.floor(value / step + 0.5), x): looks[name]
        for name in reversed(lines)
        for x, value in enumerate(lines[name])
    }
    levels = [level for level, _ in cells]

    chart = Text(title, no_wrap=True)
    for name, (mark, style) in looks.items():
        chart.append(f"   {mark} {plain(name)}", style)
    for level in range(max(levels), min(levels) - 1, -1):
        tick = f"{level * step:.{int(step < 0.5)}f}%" if level % 2 == 0 else ""
        chart.append(f"\n{tick:>6} {bar}", "dim")
        last = max((x for at, x in cells if at == level), default=-1)
        for x in range(last + 1):
            chart.append(*cells.get((level, x), (" ", "")))
    first = f"{n_labels[0]:,}"
    ends = first + f"{n_labels[-1]:,}".rjust(width - len(first))
    return chart.append(f"\n{'':7}{corner}{rule * width}\n{'':8}{ends} labels", "dim")


def text_table(rows: Sequence[Sequence[str]]) -> Table:
    """Return a table whose first row is its header, with figures aligned on the right."""
    table = Table(box=None, header_style="bold", pad_edge=False, padding=(0, 2))
    for i, name in enumerate(rows[0]):
        table.add_column(Text(plain(name)), justify="right" if i else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*(Text(plain(cell)) for cell in row))
    return table


def interval_bars(table: Mapping[str, Any], *, ascii_only: bool) -> list[str]:
    """Return a scale and a bar for each row, if a goal's table has estimates with intervals."""
    if not {"estimate", "low", "high"} <= set(table["columns"]):
        return []
    records = [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
    start = math.floor(20 * min(0, *(record["low"] for record in records))) / 20
    end = math.ceil(20 * max(0.05, *(record["high"] for record in records))) / 20
    blank, inside, point = ".=o" if ascii_only else "·━●"

    def place(share: float) -> int:
        return round((share - start) / (end - start) * (_BAR_WIDTH - 1))

    bars = [f"{start:.0%}" + f"{end:.0%}".rjust(_BAR_WIDTH - len(f"{start:.0%}"))]
    for record in records:
        low, high = place(record["low"]), place(record["high"])
        cells = [inside if low <= i <= high else blank for i in range(_BAR_WIDTH)]
        if record["estimate"] is not None:
            cells[place(record["estimate"])] = point
        bars.append("".join(cells))
    return bars
