"""Recognise columns of text that hold numbers or dates, and say which cells do not."""

import polars as pl

from actboost.features.schema.dates import parse_dates
from actboost.features.schema.notation import Notation, common_unit, spread
from actboost.features.schema.values import ALSO, BOUND, CLOCK, Column, parse_column
from actboost.io.cells import MISSING, Table, is_missing, quote, quote_some
from actboost.io.numerals import parse_numbers
from actboost.words import count

# Blanks where a number or a date belongs, though they can be real categories.
_NO_VALUE = (
    *(*MISSING, "none", "nil", "missing", "unknown", "0000-00-00", "0000-00-00 00:00:00"),
    *("inf", "-inf", "+inf", "infinity", "-infinity"),
)
# A spreadsheet's serial numbers for the years 2000 to 2039.
_SERIALS = (36_526, 51_136)
_SERIALS_AMONG_DATES = (20_000, 60_000)  # 1954 to 2064
_CELLS_PER_SLIP = 9  # with fewer readable cells for each other one, the column is a category
_MOST_LEVELS = 10  # so few whole numbers beside "5 or more" are the levels of a category
_CODE = r"^\s*0[0-9]{2,}\s*$"
_CODE_SHARE = 0.05
_DIGIT = "[0-9０-９]"


def as_quantity(cells: pl.Series, notation: Notation) -> tuple[Column, pl.Series] | list[str]:
    """Return the record and values of a column of numbers or dates, or else notes on why not."""
    sample = spread(cells)
    if not sample.str.contains(_DIGIT).any() and not cells.unique().str.contains(_DIGIT).any():
        return []
    sample = sample.filter(~is_missing(sample, _NO_VALUE))
    if not len(sample):
        sample = spread(cells.filter(~is_missing(cells, _NO_VALUE)))
    kind, also = _kind_of(sample)
    if kind is None:
        return []
    record, values, unreadable = read_quantity(cells, kind, notation, {}, also)
    are_levels = kind == "number" and len(unreadable) > 2 and _are_levels(values)
    if are_levels or len(unreadable) > max(1, values.count() // _CELLS_PER_SLIP):
        note = (
            f"Column {quote(cells.name)} was not read as {kind}s, because of "
            f"{count(len(unreadable), 'cell')}, {_examples(notation.table, cells, unreadable)}. "
            f"To count those as missing, make it a {kind} with `column_types=`."
        )
        return [] if kind == "number" and _are_levels(values) else [note]
    if kind == "number" and values.is_between(*_SERIALS).all():
        record["notes"].append(
            f"Column {quote(cells.name)}: {quote(sample[0])} was read as a number, but could be a "
            "spreadsheet's way to store a date. If it is, make it a date with `column_types=`."
        )
    if kind == "date" and len(serials := sample.filter(sample.str.contains(r"^[0-9]{5}\b"))):
        record["notes"].append(
            f"Column {quote(cells.name)}: numbers such as {quote(serials[0])} were read as a "
            "spreadsheet's way to store a date."
        )
    return record, values


def _kind_of(sample: pl.Series) -> tuple[str | None, str | None]:
    """Return "number", "date" or None for most of these cells, and which of `ALSO` they need."""
    half, distinct = len(sample) / 2, sample.unique()
    if all(2 * cells.str.contains(_DIGIT).sum() <= len(cells) for cells in (distinct, sample)):
        return None, None
    # Leading zeros mark codes, such as postcodes, whose size means nothing.
    if sample.str.contains(_CODE).sum() > _CODE_SHARE * len(sample):
        return None, None
    unit = common_unit(sample)
    numbers = parse_numbers(sample, ".", unit)
    rest = sample.filter(numbers.is_null())
    if rest.is_empty():
        return "number", None
    hours = rest.str.extract(CLOCK).cast(pl.Float64)
    if hours.count() > half and (hours > 24).any():
        return "number", "durations"
    dates = parse_dates(rest, numbers=False).count()
    serials = numbers.is_between(*_SERIALS_AMONG_DATES).sum() if dates > 1 else 0
    if dates + serials > half:
        return "date", None
    bounds = parse_numbers(ALSO["bounds"](rest.filter(rest.str.contains(BOUND))), ".", unit).count()
    if bounds and not _are_levels(numbers) and numbers.count() + bounds > half:
        return "number", "bounds"
    mostly = numbers.count() > half or (2 * numbers.n_unique() > len(distinct) > _MOST_LEVELS)
    return "number" if mostly else None, None


def _are_levels(numbers: pl.Series) -> bool:
    known = numbers.drop_nulls().unique()
    return len(known) <= _MOST_LEVELS and bool((known == known.round()).all())


def read_quantity(
    cells: pl.Series, kind: str, notation: Notation, earlier: Column, also: str | None = None
) -> tuple[Column, pl.Series, pl.Series]:
    """Read a column as numbers or dates. Return its record, values and unreadable positions."""
    spelled = notation.of_numbers if kind == "number" else notation.of_dates
    plain = ALSO[also](cells) if also else cells
    record = {"name": cells.name, "type": kind, **spelled(plain, earlier)}
    values = parse_column(plain, record)
    blank = values.is_null().arg_true()
    unreadable = blank.filter(~is_missing(cells.gather(blank), _NO_VALUE))
    if also:
        record["also"] = also
    if also == "bounds":
        bound = cells.filter(cells.str.contains(BOUND))[0]
        record["notes"].append(
            f"Column {quote(cells.name)}: a bound such as {quote(bound)} was read as its number."
        )
    if len(unreadable):
        record["unreadable"] = cells.gather(unreadable).n_unique()
        record["notes"].append(
            f"Column {quote(cells.name)}: {count(len(unreadable), 'cell')} could not be read as a "
            f"{kind} and will count as missing, {_examples(notation.table, cells, unreadable)}."
            + ("" if earlier else " To keep them, make it a category with `column_types=`.")
        )
    return record, values, unreadable


def other_notation(odd: pl.Series) -> str | None:
    """Return which of `ALSO` would make numbers of most of these cells."""
    odd = spread(odd)
    return next(
        (n for n, to in ALSO.items() if 2 * parse_numbers(to(odd)).count() > len(odd)), None
    )


def _examples(table: Table, cells: pl.Series, rows: pl.Series) -> str:
    examples = quote_some(cells.gather(rows[:1000]).unique(maintain_order=True)[:3])
    return f"first on {table.line(rows[0])}: {examples}"
