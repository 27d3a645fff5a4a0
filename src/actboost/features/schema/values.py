"""Turn cells into typed values, as their column's record says.

A record is a plain dict that survives JSON. It always has `name`, `type` and `notes`. The project
file's reference lists the other keys, under `columns`.
"""

import string
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from actboost.features.schema.dates import parse_dates
from actboost.io.cells import FLAGS, is_missing
from actboost.io.numerals import parse_numbers
from actboost.io.typed import as_text, parse_vectors

Column = dict[str, Any]

BOUND = r"^\s*(?:[<>]=?|[≤≥])\s*"
CLOCK = r"^\s*([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s*$"
_FLAGS = FLAGS | {"yes": "true", "no": "false", "1": "true", "0": "false"}
# These spell a flag too, but do not show that a column holds one.
_TERSE_FLAGS = dict.fromkeys(["1.0", *"TtYy"], "true") | dict.fromkeys(["0.0", *"FfNn"], "false")

# In these cells, case is part of the value. They are matched against the whole cell.
_CASE_SENSITIVE = (
    r"\P{L}*(?:\p{L}\P{L}*){0,2}",  # at most two letters: Aa, CO2
    r"\S*[\p{L}\]][0-9]+[\p{L}(\[=#]\S*",  # a formula or a code: c1ccccc1, aB3x
    "(?i:(?:(?:" + "|".join(f"{c}/?{c}+" for c in string.ascii_lowercase) + r")\W?)+)",  # AABB
)


def flag_aliases(values: Iterable[str]) -> dict[str, str]:
    """Map every spelling of true and false to the one among `values`, if they are a flag's.

    One further value, such as "unknown", may stand beside a flag that is written in words.
    """
    distinct, every = sorted(set(values) - {""}), _FLAGS | _TERSE_FLAGS
    is_pair = sorted(every.get(value, "") for value in distinct) == ["false", "true"]
    flags = [value for value in distinct if is_pair or value in _FLAGS]
    others = set(distinct).difference(flags)
    if len(others) > any(flag.isalpha() for flag in flags):
        return {}
    own = {every[flag]: flag for flag in flags}
    return {word: own[flag] for word, flag in every.items() if flag in own and word not in others}


def _flags(cells: pl.Series) -> pl.Series:
    digits = {word: "1" if flag == "true" else "0" for word, flag in _FLAGS.items()}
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


def is_typed(dtype: pl.DataType, kind: str) -> bool:
    """Tell whether cells of this type are already numbers, dates or vectors, as `kind` asks."""
    if kind == "vector":
        return dtype in (pl.List, pl.Array)
    if kind == "date":
        return dtype in (pl.Date, pl.Datetime)
    return kind == "number" and (dtype.is_numeric() or dtype.is_temporal())


def parse_column(cells: pl.Series, column: Column) -> pl.Series:
    """Return one column's values. Cells that are numbers or dates already stay as they are."""
    kind = column["type"]
    if kind != "vector" and is_typed(cells.dtype, kind):
        if kind == "date":
            return cells.cast(pl.Datetime("us"))
        values = (cells if cells.dtype.is_numeric() else cells.to_physical()).cast(pl.Float64)
        values = values / 100 if column.get("points") else values
        return values.set(~values.is_finite().fill_null(True), None)
    cells = as_text(cells)
    if kind == "number":
        cells = ALSO[column["also"]](cells) if "also" in column else cells
        if column.get("points"):
            cells = cells.str.replace(r"([0-9])\s*$", "${1}%")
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
    values = tidy(distinct, kind)
    if "flags" in column:
        values = values.replace(flag_aliases(column["flags"]))
    return cells.replace_strict(distinct, values, return_dtype=pl.String)


def as_strings(series: pl.Series) -> pl.Series:
    """Return the cells as trimmed strings, with blanks missing, and 1.0 spelled as 1."""
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Duration):
        series = pl.Series(series.name, [v and str(v) for v in series.to_list()], pl.String)
    return series.cast(pl.String).str.strip_chars().replace("", None)


def tidy(cells: pl.Series, kind: str) -> pl.Series:
    """Return categories or texts without padding or variant forms, and null where missing."""
    # Normalising is slow, and characters below U+0300 are in their normal form already.
    if len(others := cells.str.contains(r"[^\x00-\u02ff]").arg_true()):
        cells = cells.clone().scatter(others, cells.gather(others).str.normalize("NFC"))
    text = pl.first().str.replace_all("\xa0", " ", literal=True).str.strip_chars()
    if kind == "category":
        # Case is only a spelling in "Paris" and "McDonald", but not in "CoO" or "mPa".
        lower = text.str.to_lowercase()
        symbols = text.str.contains(r"\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}")
        symbols &= ~text.str.contains(r"\p{Ll}{2}|\s")
        is_code = symbols | text.str.contains(f"^(?:{'|'.join(_CASE_SENSITIVE)})$")
        text = pl.when(is_code & (lower != "no")).then(text).otherwise(lower)
    present = pl.when(~is_missing(cells)).then(text).alias(cells.name)
    return cells.to_frame().select(present).to_series()
