"""How goals put their figures into words, Markdown and HTML."""

import html
import math
import re
from collections.abc import Iterable, Mapping

from actboost.goals.records import Summary, Table

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>#|&~$]")


def percent(share: float) -> str:
    """Return a lower bound as a percentage, rounded down so that it never claims too much.

    Examples
    --------
    >>> percent(0.95), percent(0.94999), percent(0.9995)
    ('95%', '94.9%', '99.95%')
    """
    steps = 100 if share > 0.999 else 10
    return f"{math.floor(100 * steps * share + 1e-9) / steps:g}%"


def exact_percent(share: float) -> str:
    """Return a share that the user chose, such as a target, with all its digits."""
    return f"{100 * share:.10g}%"


def points(share: float, *, up: bool = False) -> str:
    """Return a difference of shares in percentage points; with `up`, rounded up to a tenth.

    Examples
    --------
    >>> points(0.01), points(0.0201, up=True)
    ('1 point', '2.1 points')
    """
    number = f"{math.ceil(1000 * share - 1e-9) / 10 if up else 100 * share:.10g}"
    return f"{number} point{'' if number == '1' else 's'}"


def span(ends: Iterable[int]) -> str:
    """Return a range of counts, as in "40 to 120"."""
    low, high = ends
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def opinion(*estimates: str | None, needed: tuple[int, int] | None = None) -> str:
    """Return the model's estimates as a sentence that marks them as such, or nothing."""
    parts = [estimate for estimate in estimates if estimate]
    if needed and needed[1]:
        parts.append(f"{span(needed)} more answers are needed")
    return f"Estimate, not proof: {', and '.join(parts)}." if parts else ""


def as_markdown(summary: Summary, facts: Mapping[str, str], tables: Iterable[Table]) -> str:
    """Return a report. Names of classes, columns and rows stay plain text in it."""
    parts = [f"# {_escape(summary.title)}: {summary.verdict}"]
    parts += map(_escape, [summary.claim, *summary.notes])
    parts.append("\n".join(f"- {_escape(name)}: {_escape(fact)}" for name, fact in facts.items()))
    for table in tables:
        lines = [[name.capitalize() for name in table.columns], *table.as_text()]
        cells = [f"| {' | '.join(map(_escape, line))} |" for line in lines]
        cells.insert(1, "|---" * len(table.columns) + "|")
        parts += [f"## {_escape(table.title)}", _escape(table.note), "\n".join(cells)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _escape(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(text.split()))


def as_html(summary: Summary) -> str:
    """Return a goal's progress and claim, for a notebook."""
    parts = [_tag("strong", summary.headline)]
    if summary.target and summary.proved is not None:
        bar = f'<progress value="{summary.proved:.4f}" max="{summary.target}"></progress>'
        parts.append(f"<p>{bar} {_tag('span', f'Stage: {summary.stage}')}</p>")
    parts += [_tag("p", line) for line in (summary.claim, summary.opinion, *summary.notes) if line]
    for table in summary.tables:
        head = "".join(_tag("th", name) for name in table.columns)
        lines = ["".join(_tag("td", cell) for cell in row) for row in table.as_text()]
        body = "".join(f"<tr>{line}</tr>" for line in [head, *lines])
        parts.append(f"<table>{_tag('caption', f'{table.title}. {table.note}')}{body}</table>")
    return f"<div>{''.join(parts)}</div>"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"
