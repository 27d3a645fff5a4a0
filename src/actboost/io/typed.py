"""Sources whose values have types: frames, and the files that are read as frames."""

import json
import uuid

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import Table, cell_text, quote, unique_names

_UUID_BYTES = 16


def read_frame(
    frame: pl.DataFrame, name: str, *, keep_types: bool = False, keep_blank: bool = False
) -> Table:
    """Read a frame's values as text. Lists of numbers of one length stay vectors.

    With `keep_types`, numbers and dates stay as they are too. With `keep_blank`, so do blank rows.
    """
    limits.check_shape(frame.height, frame.width, name)
    columns = []
    for column, title in zip(frame, unique_names(frame.columns), strict=True):
        column = _plain(column, name).alias(title)
        columns.append(column if keep_types and _is_quantity(column) else as_text(column))
    if not columns:
        raise ActboostError(f"{name} has no columns.")
    table = Table(
        pl.DataFrame(columns), name, pl.int_range(1, len(frame) + 1, eager=True), typed=True
    )
    return table if keep_blank else without_blank_rows(table)


def without_blank_rows(table: Table) -> Table:
    """Return the table without the rows in which every cell is blank. They keep their numbers."""
    filled = pl.repeat(False, table.cells.height, eager=True)
    for column in table.cells:
        filled |= _is_filled(column)
        if filled.all():
            return table
    kept = table.filter(filled)
    kept.pass_over(pl.Series(table.lines).filter(~filled).to_list(), numbered=True)
    return kept


def text_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """Return cells that were read with `keep_types` as they would be without it."""
    return cells.with_columns(as_text(column) for column in cells if _is_quantity(column))


def as_text(column: pl.Series) -> pl.Series:
    """Return a column as a person would write it, with "" for a blank. Vectors stay lists."""
    dtype = column.dtype
    if _is_vector(column):
        return column if dtype == pl.List(pl.Float32) else column.cast(pl.List(pl.Float64))
    if dtype.is_float():
        text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif dtype == pl.Datetime:
        text = column.cast(pl.String).str.replace(r"\.0+($|[+-])", "$1")
    elif dtype == pl.Binary:
        text = _binary_text(column)
    elif dtype.is_nested() or dtype in (pl.Object, pl.Duration):
        text = pl.Series(column.name, [cell_text(value) for value in column.to_list()], pl.String)
    else:
        text = column.cast(pl.String)
    return text.fill_null("")


def all_as_text(column: pl.Series) -> pl.Series:
    """Do as `as_text`, but write a vector as text too."""
    cells = as_text(column)
    if cells.dtype == pl.String:
        return cells
    return pl.Series(cells.name, map(cell_text, cells.to_list()), pl.String)


def parse_vectors(cells: pl.Series) -> pl.Series | None:
    """Read cells such as "[0.5, 1]" as vectors. Return None unless they all have one length."""
    try:
        vectors = cells.replace("", None).str.json_decode(pl.List(pl.Float64))
    except pl.exceptions.PolarsError:
        return None
    return vectors if _is_vector(vectors) and vectors.explode().is_not_null().any() else None


def _is_filled(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.strip_chars() != ""
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()


def _is_quantity(column: pl.Series) -> bool:
    dtype = column.dtype
    return dtype.is_float() or dtype.is_integer() or dtype in (pl.Date, pl.Datetime)


def _is_vector(column: pl.Series) -> bool:
    if not (isinstance(column.dtype, pl.List) and column.dtype.inner.is_numeric()):
        return False
    lengths = column.list.len()
    return lengths.filter(lengths > 0).n_unique() == 1


def _plain(column: pl.Series, name: str) -> pl.Series:
    """Return the column in one of the ordinary types, with the same values."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        if dtype.ext_name() == "pandas.period":
            frequency = json.loads(dtype.ext_metadata() or "{}").get("freq")
            raise ActboostError(
                f"{name}: the column {quote(column.name)} holds pandas periods ({frequency}), "
                "which only pandas reads. Convert it with .dt.to_timestamp(), and save it again."
            )
        return _plain(column.ext.storage(), name)
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    return column.arr.to_list() if isinstance(dtype, pl.Array) else column


def _binary_text(column: pl.Series) -> pl.Series:
    """Return bytes as the UTF-8 text that they spell, or else as UUIDs, or else in hexadecimal."""
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        if not (column.bin.size() == _UUID_BYTES).all():
            return column.bin.encode("hex")
        return pl.Series(column.name, [value and str(uuid.UUID(bytes=value)) for value in column])
