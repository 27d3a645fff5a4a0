"""Notes on rows that may not be data. They stay, because a real row could look the same."""

import re
from collections.abc import Iterator

import polars as pl

from actboost.io.cells import Table, fold, is_missing, quote
from actboost.io.formats.header import NUMERIC
from actboost.io.numerals import number_parts, parse_numbers

_FOOT_ROWS = 10
_SUMMARY_ROWS = 3  # totals may have a mean or a count below them
_HEAD_ROWS = 50
_COLUMNS_SUMMED = 20
_FEWEST_TERMS = 3  # a number is too often the sum of two others by chance
_AMOUNT = re.compile(r"\D{0,5}\d[\W\d]*\D{0,5}")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?")


def suspect_rows(table: Table) -> Iterator[str]:
    """Yield a note for totals, a footnote, a second header line and a repeated header."""
    cells = table.cells
    if cells.width == 1 and re.search("[,;\t|]", cells.columns[0]):
        yield (
            f"{table.name} has only the column {quote(cells.columns[0])}. If that should be "
            "several, split it in a spreadsheet with Text to Columns."
        )
    elif cells.width == 1 and _has_spaced_numbers(cells.to_series().head(_HEAD_ROWS)):
        yield f'{table.name} has one column. If spaces separate several, use `delimiter="space"`.'
    if cells.height < 2 or table.lines is None:
        return
    top = max(1, cells.height - _FOOT_ROWS)
    foot = {row: _filled(cells, row) for row in range(top, cells.height)}
    suspects = {
        "a second line of the header": _second_header(cells),
        "a row of totals": _named_total(foot) or _summed_row(cells, foot),
        "a footnote": _footnote(cells, table.lines, foot),
        "the header again": _repeated_header(cells),
    }
    for kind, row in suspects.items():
        if row is not None:
            yield (
                f"{table.place(row)}: the row {quote(_filled(cells, row)[0])} looks like {kind}, "
                "but was read as data. If it is not data, delete it from the file."
            )


def _has_spaced_numbers(cells: pl.Series) -> bool:
    rows = [[bool(NUMERIC.fullmatch(word)) for word in cell.split()] for cell in cells[1:]]
    even = len(rows) >= _FEWEST_TERMS and len(set(map(len, rows))) == 1
    return even and all(2 * sum(row) > len(row) > 2 for row in rows)


def _filled(cells: pl.DataFrame, row: int) -> list[str]:
    return [cell.strip() for cell in cells.row(row) if cell.strip()]


def _named_total(foot: dict[int, list[str]]) -> int | None:
    for row, (first, *rest) in reversed(foot.items()):
        if _SUMMARY.fullmatch(fold(first)) and rest and all(map(NUMERIC.fullmatch, rest)):
            return row
    return None


def _summed_row(cells: pl.DataFrame, foot: dict[int, list[str]]) -> int | None:
    """Return the row that sums the others: one of the last rows with numbers, or the first."""
    rows = [row for row in foot if any(map(_AMOUNT.fullmatch, foot[row]))]
    last = max(rows, default=0)
    numeric = [i for i, cell in enumerate(cells.row(last)) if _AMOUNT.fullmatch(cell)]
    numbers = cells[: last + 1, numeric[:_COLUMNS_SUMMED]]
    if not numeric or last < _FEWEST_TERMS:
        return None
    # A sum is the largest number of its column, so a few rows rule out most columns unread.
    nearby = pl.concat([numbers[:_HEAD_ROWS], numbers.tail(_FOOT_ROWS)])
    parts = number_parts(pl.concat(nearby.get_columns())).select("point", "comma").fill_null(0)
    sizes = abs(parts.to_numpy()).reshape(nearby.width, nearby.height, 2)
    for row in (*rows[-_SUMMARY_ROWS:], 0):
        own = sizes[:, row - last - 1 if row else 0]
        largest = (own >= sizes.max(axis=1)) & (own > 0)
        blank = "" in cells.row(row)
        summed = {
            i
            for i, mark in zip(*largest.nonzero(), strict=True)
            if _is_sum(numbers.to_series(i)[: (row or last) + 1], row, ".,"[mark], subtotals=blank)
        }
        # Totals name themselves or leave a blank. Among numbers alone, one sum may be chance.
        if len(summed) > all(map(NUMERIC.fullmatch, cells.row(row))):
            return row
    return None


def _is_sum(cells: pl.Series, row: int, decimal: str, *, subtotals: bool) -> bool:
    """Tell whether a cell is the sum of the others, or half of that if there are `subtotals`."""
    values = parse_numbers(cells, decimal)
    total, terms = values[row] or 0.0, int((values != 0).sum()) - 1
    # Terms that are shown rounded add up only nearly.
    slack = abs(total) * (1e-9 if total.is_integer() else 1e-4)
    return any(
        terms >= times * _FEWEST_TERMS and abs(float(values.sum()) - (1 + times) * total) <= slack
        for times in range(1, 2 + subtotals)
    )


def _footnote(cells: pl.DataFrame, lines: pl.Series, foot: dict[int, list[str]]) -> int | None:
    """Return the first of the closing rows of one cell each, if a gap comes before it."""
    for row in foot if cells.width > 2 else ():
        spanned = 1 + sum(cell.count("\n") for cell in cells.row(row - 1))
        alone = all(len(filled) == 1 for later, filled in foot.items() if later >= row)
        if alone and lines[row] > lines[row - 1] + spanned:
            return row
    return None


def _second_header(cells: pl.DataFrame) -> int | None:
    """Return the first row, if it has words where all the rows below have numbers, as units do."""
    first, *below = cells.head(_HEAD_ROWS).rows()
    tops = [
        top
        for top, *rest in zip(first, *below, strict=True)
        if sum(map(bool, rest)) >= _FEWEST_TERMS and all(map(NUMERIC.fullmatch, filter(None, rest)))
    ]
    if any(map(NUMERIC.fullmatch, tops)):
        return None
    return 0 if (~is_missing(pl.Series(tops, dtype=pl.String))).sum() > 1 else None


def _repeated_header(cells: pl.DataFrame) -> int | None:
    """Return the first row that repeats the header, as in files that were joined end to end."""
    names = cells.columns[:3]
    again = cells.select(pl.all_horizontal(pl.nth(i) == name for i, name in enumerate(names)))
    rows = again.to_series().arg_true()
    return rows[0] if len(names) > 1 and len(rows) else None
