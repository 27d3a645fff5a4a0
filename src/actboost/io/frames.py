"""Convert the tables that Python users pass into polars frames."""

import datetime as dt
import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError

# The Python objects that make a typed column, how each is converted, and the column's type.
_OBJECTS: list[tuple[Any, Any, Any]] = [
    ((bool, np.bool_), bool, pl.Boolean),
    (numbers.Integral, int, pl.Int64),
    ((numbers.Real, Decimal), float, pl.Float64),
    (dt.date, lambda value: value, None),
    ((list, tuple, np.ndarray), lambda value: np.asarray(value).tolist(), pl.List(pl.Float32)),
]


def has_names(X: Any) -> bool:
    """Tell whether `X` is a frame or an Arrow stream, whose columns have names, or an array."""
    return hasattr(X, "columns") or (hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtype"))


def to_polars(X: Any) -> pl.DataFrame:
    """Return a table as a polars frame.

    `X` is a pandas or polars frame, an object with `__arrow_c_stream__`, a list of dicts, an array
    or nested lists. An array's columns are named x0, x1 and so on. Pandas needs no pyarrow.
    """
    if isinstance(X, pl.DataFrame | pl.LazyFrame):
        return X if isinstance(X, pl.DataFrame) else X.collect()
    if hasattr(X, "columns") and hasattr(X, "items"):
        names = [str(name) for name in X.columns]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ActboostError(f"Two columns are named {twice!r}. Rename one.")
        return pl.DataFrame([_from_pandas(str(name), column) for name, column in X.items()])
    if has_names(X) and hasattr(X, "__arrow_c_stream__"):
        return _from_arrow(X)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return pl.DataFrame(list(X), infer_schema_length=None, strict=False)
    if not (isinstance(X, list | tuple) or hasattr(X, "__array__") or hasattr(X, "toarray")):
        methods = [name for name in ("to_polars", "to_pandas", "toPandas") if hasattr(X, name)]
        raise ActboostError(
            f"A {type(X).__name__} is not a table that actboost can read. "
            + "".join(f"Convert it with its .{method}() first. " for method in methods[:1])
            + "A table is a pandas or polars frame, an array, a list of rows, or any object with "
            "an Arrow stream, such as a DuckDB relation."
        )
    if hasattr(X, "toarray"):
        X = X.toarray()
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.ndim != 2:
        raise ActboostError(
            f"The table must have rows and columns, but its shape is {array.shape}. "
            "Pass a frame or a two-dimensional array, such as X.reshape(-1, 1) for one column."
        )
    return pl.DataFrame([_series(f"x{j}", array[:, j]) for j in range(array.shape[1])])


def _from_arrow(stream: Any) -> pl.DataFrame:
    try:
        return pl.DataFrame(stream)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition(". Hint")[0].partition("\n")[0]
        raise ActboostError(
            f"The {type(stream).__name__} cannot be read as a table: {cause}. Give each column its "
            "own name, and cast any column of an unusual type to a number or text."
        ) from error


def _from_pandas(name: str, column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _series(name, column.to_numpy())
    series = _series(name, column.to_numpy(dtype=object, na_value=None))
    if column.dtype != "category":
        return series
    text = series.cast(pl.String)
    return (text.str.strip_suffix(".0") if series.dtype.is_float() else text).cast(pl.Categorical)


def _series(name: str, cells: np.ndarray) -> pl.Series:
    kind = cells.dtype.kind
    if kind in "mM":
        return pl.Series(name, cells.astype(f"{kind}8[us]"))
    if kind == "f":
        return pl.Series(name, cells if cells.itemsize == 4 else cells.astype(float, copy=False))
    if kind in "biu":
        return pl.Series(name, cells)
    values = [None if isinstance(v, float) and v != v else v for v in cells.tolist()]
    known = [value for value in values if value is not None]
    types = set(map(type, known))
    for allowed, convert, dtype in _OBJECTS:
        fits = types and all(issubclass(t, allowed) for t in types)
        if fits and (dtype != pl.List or np.asarray(known[0]).dtype.kind in "fiu"):
            values = [None if value is None else convert(value) for value in values]
            return pl.Series(name, values, dtype, strict=False)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
