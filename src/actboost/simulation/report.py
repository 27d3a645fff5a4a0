"""A simulation's plot, and its HTML for a report or a notebook."""

import base64
import io
import os
from collections.abc import Callable, Mapping
from html import escape
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from actboost.errors import ActboostError

FIGURE_SIZE = (7.6, 4.2)

_COLOURS = ("#0b6fb8", "#d9730d", "#12926f", "#b5509c", "#8a6d00", "#5b4bc4")
_MARKERS = "osD^vP"
_GREY = "#6b7280"

# Scoped and without colours of its own, so that it sits in any notebook's theme.
_SECTION_STYLE = """
.actboost-simulation { max-width: 48rem; line-height: 1.5 }
.actboost-simulation p { overflow-wrap: anywhere }
.actboost-simulation > p:first-of-type { font-size: 1.2em; font-weight: 600 }
.actboost-simulation img { width: 100%; height: auto; border-radius: 6px }
.actboost-simulation .scroll { overflow-x: auto; margin: 1em 0 }
.actboost-simulation table { border-collapse: collapse; width: 100%; white-space: nowrap;
  font-variant-numeric: tabular-nums }
.actboost-simulation :is(th, td) { padding: .35em .7em; text-align: right;
  border-bottom: 1px solid #8884 }
.actboost-simulation :is(th, td):first-child { text-align: left }
.actboost-simulation details { margin: 1.4em 0 }
.actboost-simulation summary { cursor: pointer; font-size: 1.1em; font-weight: 600 }
"""
_PAGE_STYLE = """
:root { color-scheme: light dark }
body { font-family: system-ui, sans-serif; max-width: 48rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.7rem; overflow-wrap: anywhere }
"""


def draw(
    ax: Any,
    n_labels: np.ndarray,
    bands: Mapping[str, Any],
    title: str,
    baseline: str,
) -> None:
    """Draw each strategy's (mean, low, high) on `ax`."""
    from matplotlib.ticker import MaxNLocator

    looks = cycle(zip(_COLOURS, _MARKERS, strict=True))
    lines = []
    for name, (mean, low, high) in bands.items():
        colour, marker = (_GREY, "") if name == baseline else next(looks)
        ax.fill_between(n_labels, low, high, color=colour, alpha=0.13, linewidth=0)
        dashes = "--" if name == baseline else "-"
        lines += ax.plot(n_labels, mean, dashes, color=colour, marker=marker, markersize=3.5)
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 4}
    legend = ax.legend(lines, list(bands), frameon=False, **place)
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.set(xlabel="Labels", ylabel=title)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(lambda score, _: f"{100 * score:.4g}%")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.25)
    ax.margins(x=0.01)


def picture(plot: Callable[[Any], Any], description: str) -> str:
    """Return an `img` element that holds what `plot(ax)` draws."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=FIGURE_SIZE, layout="constrained")
    plot(figure.subplots())
    svg = io.BytesIO()
    with rc_context({"svg.hashsalt": "actboost"}):  # The same result gives the same file.
        figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'


def section(
    findings: list[str],
    picture: str,
    cells: list[list[str]],
    more: Mapping[str, str] | None = None,
    *,
    folded: bool = False,
) -> str:
    """Lay out the first finding, a picture, a table, the other findings, and `more` HTML."""
    parts = [paragraphs(findings[:1]), picture, table(cells), paragraphs(findings[1:])]
    for title, body in (more or {}).items():
        parts.append(
            f"<details{'' if folded else ' open'}><summary>{title}</summary>{body}</details>"
        )
    return f'<div class="actboost-simulation"><style>{_SECTION_STYLE}</style>{"".join(parts)}</div>'


def save(path: str | os.PathLike[str], title: str, body: str) -> None:
    """Write a page that needs no other file."""
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title><style>{_PAGE_STYLE}</style></head>
<body><main><h1>{escape(title)}</h1>
{body}
</main></body></html>
"""
    try:
        Path(path).write_text(page, encoding="utf-8")
    except OSError as error:
        raise ActboostError(f"Cannot write {path}: {error.strerror}.") from None


def paragraphs(texts: list[str]) -> str:
    """Return each text as a paragraph."""
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def table(rows: list[list[str]]) -> str:
    """Return a table whose first row is its header."""
    head = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in rows[0])
    body = "\n".join(
        "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows[1:]
    )
    return (
        f'<div class="scroll"><table><thead><tr>{head}</tr></thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )
