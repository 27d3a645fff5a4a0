"""Convert the tables that Python users pass into polars frames."""

import datetime as dt
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError


def has_names(X: Any) -> bool:
    """Tell whether `X` is a frame or an Arrow stream, whose columns have names, or an array."""
    return hasattr(X, "columns") or (hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtype"))


def to_polars(X: Any) -> pl.DataFrame:
    """Return a table as a polars frame.

    `X` is a pandas or polars frame, an object with `__arrow_c_stream__`, a list of dicts, an array
    or nested lists. An array's columns are named x0, x1 and so on. Pandas needs no pyarrow.
    """
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.DataFrame):
        return X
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
        raise _not_a_table(X)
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


def _not_a_table(X: Any) -> ActboostError:
    method = next((name for name in ("to_polars", "to_pandas", "toPandas") if hasattr(X, name)), "")
    return ActboostError(
        f"A {type(X).__name__} is not a table that actboost can read. "
        + (f"Convert it with its .{method}() first. " if method else "")
        + "A table is a pandas or polars frame, an array, a list of rows, or any object with an "
        "Arrow stream, such as a DuckDB relation."
    )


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
    types = {type(v) for v in values if v is not None}

    def all_are(*allowed: Any) -> bool:
        return bool(types) and all(issubclass(t, allowed) for t in types)

    def converted(to: Any, dtype: Any) -> pl.Series:
        return pl.Series(name, [None if v is None else to(v) for v in values], dtype, strict=False)

    if all_are(bool, np.bool_):
        return converted(bool, pl.Boolean)
    if all_are(numbers.Integral):
        return converted(int, pl.Int64)
    if all_are(numbers.Number) and not all_are(complex):
        return converted(float, pl.Float64)
    if all_are(dt.date):
        return pl.Series(name, values, strict=False)
    if all_are(list, tuple, np.ndarray):
        first = next(v for v in values if v is not None)
        if np.asarray(first).dtype.kind in "fiu":
            return converted(lambda v: np.asarray(v).tolist(), pl.List(pl.Float32))
    return converted(str, pl.String)
