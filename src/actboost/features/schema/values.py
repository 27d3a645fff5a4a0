"""Turn cells into typed values, as their column's record says.

A record is a plain dict that survives JSON. It always has `name`, `type` and `notes`. A number
adds `decimal` and perhaps `unit`, `currency`, `percent` and `also`; a date adds `order`; a vector
adds `size`; an ignored column adds `reason`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from actboost.features.schema.dates import parse_dates
from actboost.io.cells import FLAGS, MISSING_LIST, spells
from actboost.io.numerals import parse_numbers
from actboost.io.typed import as_text, parse_vectors

Column = dict[str, Any]

BOUND = r"^\s*(?:[<>]=?|[≤≥])\s*"
CLOCK = r"^\s*([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s*$"


def _flags(cells: pl.Series) -> pl.Series:
    digits = {word: str(int(flag == "true")) for word, flag in FLAGS.items()}
    return cells.str.strip_chars().str.to_lowercase().replace_strict(digits, default=cells)


def _hours(cells: pl.Series) -> pl.Series:
    hours, minutes, seconds = cells.str.extract_groups(CLOCK).struct.unnest().cast(pl.Float64)
    total = hours + minutes / 60 + seconds.fill_null(0) / 3600
    return total.cast(pl.String).fill_null(cells).alias(cells.name)


# What else a column of numbers may hold, by its record's `also`, and how that becomes a number.
ALSO: dict[str, Callable[[pl.Series], pl.Series]] = {
    "bounds": lambda cells: cells.str.replace(BOUND, ""),
    "flags": _flags,
    "durations": _hours,
}


def parse_cells(cells: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    """The typed values of the columns in use. What is missing or unreadable becomes null."""
    used = (column for column in columns if column["type"] != "ignore")
    return pl.DataFrame([parse_column(cells[column["name"]], column) for column in used])


def is_typed(dtype: pl.DataType, kind: str) -> bool:
    """Whether cells of this type are already numbers, dates or vectors, as `kind` asks."""
    if kind == "vector":
        return dtype in (pl.List, pl.Array)
    if kind == "date":
        return dtype in (pl.Date, pl.Datetime)
    return kind == "number" and (dtype.is_numeric() or dtype.is_temporal())


def parse_column(cells: pl.Series, column: Column) -> pl.Series:
    """One column's values. Cells that are numbers or dates already are not converted to text."""
    kind = column["type"]
    if kind != "vector" and is_typed(cells.dtype, kind):
        if kind == "date":
            return cells.cast(pl.Datetime("us"))
        values = (cells if cells.dtype.is_numeric() else cells.to_physical()).cast(pl.Float64)
        return values.set(~values.is_finite().fill_null(True), None)
    cells = as_text(cells)
    if kind == "number":
        cells = ALSO[column["also"]](cells) if "also" in column else cells
        return parse_numbers(cells, column["decimal"], column.get("unit"))
    if kind == "date":
        return parse_dates(cells, column["order"] or "dmy")
    if kind == "vector":
        vectors = parse_vectors(cells) if cells.dtype == pl.String else cells
        if vectors is None:
            return cells.clear().cast(pl.List(pl.Float64)).clear(len(cells))
        return vectors.to_frame().select(pl.when(vectors.list.len() > 0).then(vectors)).to_series()
    if kind == "text" or cells.is_empty():
        return tidy(cells, kind)
    distinct = cells.unique()
    return cells.replace_strict(distinct, tidy(distinct, kind), return_dtype=pl.String)


def tidy(cells: pl.Series, kind: str) -> pl.Series:
    """Categories or texts without padding or variant forms, and null where missing."""
    # Normalising is slow, and characters below U+0300 are in their normal form already.
    if len(others := cells.str.contains(r"[^\x00-\u02ff]").arg_true()):
        cells = cells.clone().scatter(others, cells.gather(others).str.normalize("NFC"))
    text = pl.first().str.replace_all("\xa0", " ", literal=True).str.strip_chars()
    if kind == "category":
        # Case is noise in "Paris" and "TRUE", but tells short codes such as "Aa" and "AA" apart.
        lower = text.str.to_lowercase()
        text = pl.when((text.str.len_chars() > 2) | (lower == "no")).then(lower).otherwise(text)
    present = pl.when(~spells(MISSING_LIST)).then(text).alias(cells.name)
    return cells.to_frame().select(present).to_series()
