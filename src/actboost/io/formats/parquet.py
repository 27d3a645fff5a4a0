"""Parquet and Arrow files."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import Table
from actboost.io.formats.base import File, Format, ReadOptions, WriteOptions
from actboost.io.typed import read_frame

_PANDAS_INDEX = "__index_level_0__"
_ROWS_PER_BATCH = 10_000
_LAST_NANOSECOND = 2**63 - 1


class Parquet(Format):
    """Parquet, as polars, pandas, Spark and Hive write it."""

    suffixes = written = (".parquet", ".pq")
    packable = False

    def read(self, file: File, options: ReadOptions) -> Table:
        data = file.data
        with _explained(file.name, "Parquet"):
            frame = _collect(pl.scan_parquet(data), file.name)
            # The old timestamps of Spark and Hive (INT96) come as nanoseconds, which end in 2262.
            times = frame.select(pl.selectors.datetime("ns"))
            if far := [c.name for c in times if c.to_physical().max() == _LAST_NANOSECOND]:
                wider = dict.fromkeys(far, pl.Datetime("us"))
                again = pl.scan_parquet(data, schema=wider, extra_columns="ignore")
                frame = frame.with_columns(again.collect())
            about = pl.read_parquet_metadata(data).get("pandas", "{}")
        frame = _with_index(frame, json.loads(about).get("index_columns", []))
        return read_frame(frame, file.name, keep_types=options.keep_types)

    def write(self, chunks: Iterable[pl.DataFrame], out: IO[bytes], options: WriteOptions) -> None:
        pl.concat(chunks).write_parquet(out)


class Arrow(Format):
    """Arrow's own file format, also called Feather."""

    suffixes = (".arrow", ".feather")

    def read(self, file: File, options: ReadOptions) -> Table:
        with _explained(file.name, "an Arrow file"):
            frame = _with_index(_collect(pl.scan_ipc(file.data), file.name))
        return read_frame(frame, file.name, keep_types=options.keep_types)


@contextmanager
def _explained(name: str, kind: str) -> Iterator[None]:
    # Otherwise polars panics at a zone that is an offset, such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise ActboostError(
            f"{name} is damaged or is not {kind} ({cause}). Export it again."
        ) from None


def _collect(scan: pl.LazyFrame, name: str) -> pl.DataFrame:
    limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()), name)
    parts, size = [scan.clear().collect()], 0
    for part in scan.collect_batches(chunk_size=_ROWS_PER_BATCH):
        # Repeated strings share their bytes in memory, but not once they are written.
        size += int(max(part.estimated_size(), sum(map(_text_bytes, part))))
        limits.check_bytes(size, name)
        parts.append(part)
    return pl.concat(parts)


def _text_bytes(column: pl.Series) -> int:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return 0
    texts, times = column.rename("text").value_counts()
    return int((texts.cast(pl.String).str.len_bytes().cast(pl.Int64) * times).sum())


def _with_index(frame: pl.DataFrame, indexes: Iterable[Any] = ()) -> pl.DataFrame:
    """Return the frame with its pandas index as the first column, if that can name rows."""
    for index in indexes:
        # A range of numbers is stored by its ends alone.
        if isinstance(index, dict) and index["name"] and index["name"] not in frame.columns:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == frame.height:
                frame.insert_column(0, pl.Series(str(index["name"]), numbers))
    if _PANDAS_INDEX in frame.columns:
        unnamed = frame.drop_in_place(_PANDAS_INDEX)
        if unnamed.n_unique() == len(unnamed) and "index" not in frame.columns:
            frame.insert_column(0, unnamed.alias("index"))
    return frame
