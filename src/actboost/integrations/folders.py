"""A folder of Parquet files, worked on a partition at a time, here or on a Dask cluster."""

import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.integrations.cluster import run_tasks
from actboost.io.read import find_column
from actboost.io.typed import read_frame
from actboost.project.reading import Progress, notify

# These limits let a worker hold many copies of a partition, whatever its width.
_MOST_ROWS = 100_000
_MOST_CELLS = 2_000_000
_LIST_WIDTH = 512  # A typical embedding; the schema does not give a list's length.
# A batch is picked from several times its size, so that its rows can differ from each other.
_CANDIDATES_PER_PICK, _FEWEST_CANDIDATES = 5, 2000
_SUFFIXES = (".parquet", ".pq", ".parq")


@dataclass(frozen=True)
class _Partition:
    """`size` rows of one file from `offset`; `before` rows of the folder precede them."""

    index: int
    root: Path
    path: Path
    schema: pl.Schema
    offset: int
    size: int
    before: int

    @property
    def numbers(self) -> np.ndarray:
        return self.before + np.arange(1, self.size + 1)

    def read(self) -> pl.DataFrame:
        with _reading(self.path):
            rows = _scan(self.root, self.path).slice(self.offset, self.size).collect()
            return pl.DataFrame([rows[name].cast(dtype) for name, dtype in self.schema.items()])


class Folder:
    """The Parquet files below `path`, in the order of their names, as one table.

    Pass it to `Project.create`, `Project.add` or `Project.predict_folder`. Its methods serve those,
    and are not public. Rows are numbered from 1 across the files.

    Parameters
    ----------
    path
        The folder. A subfolder named `name=value` adds a column.
    client
        A Dask client, whose workers then read and write the rows. They must see the folder at the
        same path. By default this process does, a partition at a time.
    """

    def __init__(self, path: str | Path, client: Any = None) -> None:
        self._root, self._client = Path(path).resolve(), client
        # A project is named after its folder, which "." does not name.
        self.path = Path(path) if Path(path).name == self._root.name else self._root
        files = _list_files(self._root)
        if not files:
            raise ActboostError(f"{path} holds no Parquet file. Give a folder of .parquet files.")

        heads, sizes = [], []
        for file in files:
            with _reading(file):
                rows = _scan(self._root, file)
                heads.append(pl.DataFrame(schema=rows.collect_schema()))
                sizes.append(rows.select(pl.len()).collect().item())
        self.schema = _common_schema(files, heads)
        self.n_rows: int = sum(sizes)
        if not self.n_rows:
            raise ActboostError(f"The Parquet files in {path} have no rows.")

        width = sum(map(_width, self.schema.dtypes()))
        step = max(1, min(_MOST_ROWS, _MOST_CELLS // width))
        self._partitions: list[_Partition] = []
        before = 0
        for file, size in zip(files, sizes, strict=True):
            for offset in range(0, size, step):
                span = (offset, min(step, size - offset), before + offset)
                index = len(self._partitions)
                self._partitions.append(_Partition(index, self._root, file, self.schema, *span))
            before += size

    def sample(
        self, n: int, seed: int = 0, progress: Progress | None = None, label: str | None = None
    ) -> tuple[np.ndarray, pl.DataFrame]:
        """Return the numbers and cells of `n` rows drawn uniformly, in the folder's order.

        The rows with a value in the column `label` come too, unless there are more than `n`.
        """
        if n < 1:
            raise ActboostError(f"A sample needs at least one row, not {n}.")
        rng = np.random.default_rng(seed)
        numbers = np.sort(rng.choice(self.n_rows, min(n, self.n_rows), replace=False)) + 1
        if label is not None and n < self.n_rows:
            numbers = np.union1d(numbers, self._labelled(label, n, progress))
        parts = dict(self._map(partial(_take, numbers), progress))
        return numbers, pl.concat([parts[index] for index in sorted(parts)])

    def _labelled(self, label: str, most: int, progress: Progress | None) -> np.ndarray:
        work = partial(_filled, find_column(self.schema.names(), label))
        numbers = np.empty(0, int)
        for _, found in self._map(work, progress):
            numbers = np.append(numbers, found)
            if len(numbers) > most:
                note = (
                    f"Over {most:,} rows of {self.path} have a label, so only the labels of the "
                    "sample come in. For all of them, raise `sample=`."
                )
                notify([note])
                return numbers[:0]
        return numbers

    def shortlist(
        self,
        n: int,
        learner: Any,
        features: Callable[[pl.DataFrame], pl.DataFrame],
        is_new: Callable[[np.ndarray, pl.DataFrame], np.ndarray],
        *,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> tuple[np.ndarray, pl.DataFrame]:
        """Return the numbers and cells of enough uncertain rows to pick a batch of `n` from.

        The learner scores `features(cells)` of every row that `is_new(numbers, cells)` allows.
        Until it has seen two classes, the rows are a random sample. So they are for a number or
        tags, whose picks must speak for the whole table and not for its outliers.
        """
        size = max(_CANDIDATES_PER_PICK * n, _FEWEST_CANDIDATES)
        scorer = None
        if learner.task.single_class and learner.fit_.ready:
            scorer = learner.to_estimator()
        work = partial(_shortlist, size, scorer, features, is_new, seed)
        parts = (found for _, found in self._map(work, progress))
        best = reduce(lambda *both: _least_sure(pl.concat(both), size), parts)
        return best["number"].to_numpy(), best["cells"].struct.unnest()

    def write(
        self,
        output: str | Path,
        convert: Callable[[np.ndarray, pl.DataFrame], pl.DataFrame],
        progress: Progress | None = None,
    ) -> int:
        """Write `convert(numbers, cells)` of each partition to a new folder; return the rows read.

        The folder appears only once it is complete. Its files sort in the order of the rows.
        """
        target = Path(output).resolve()
        if target.is_relative_to(self._root):
            raise ActboostError(f"{output} lies inside the data. Write to a folder outside it.")
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ActboostError(f"{output} already exists. Name a new or empty folder.")
        staging = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
        digits = max(5, len(str(len(self._partitions))))
        try:
            staging.mkdir(parents=True)
            for _ in self._map(partial(_write, convert, staging, digits), progress):
                pass
            for temporary in staging.glob("*.partial"):  # Left by workers that died while writing.
                temporary.unlink()
            if target.exists():
                target.rmdir()
            staging.rename(target)
        except OSError as error:
            raise ActboostError(f"Cannot write {output}: {error.strerror or error}.") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return self.n_rows

    def _map(
        self, work: Callable[[_Partition], Any], progress: Progress | None
    ) -> Iterator[tuple[int, Any]]:
        """Yield each partition's index and result, in any order."""
        done = 0
        with closing(run_tasks(self._client, work, self._partitions)) as results:
            for index, result in results:
                done += self._partitions[index].size
                if progress:
                    progress(done, self.n_rows)
                yield index, result


def _take(numbers: np.ndarray, part: _Partition) -> pl.DataFrame:
    inside = numbers[(numbers > part.before) & (numbers <= part.before + part.size)]
    return part.read()[inside - part.before - 1] if len(inside) else part.schema.to_frame()


def _filled(column: str, part: _Partition) -> np.ndarray:
    kept = read_frame(part.read()[column].to_frame(), part.path.name)  # Drops the blank rows.
    return part.before + np.asarray(kept.lines, dtype=int)


def _shortlist(
    size: int, scorer: Any, features: Any, is_new: Any, seed: int, part: _Partition
) -> pl.DataFrame:
    """Score a partition's new rows by their margin, or at random if there is no `scorer`."""
    numbers, cells = part.numbers, part.read()
    keep = is_new(numbers, cells)
    numbers, cells = numbers[keep], cells.filter(keep)
    margins = np.random.default_rng([seed, part.index]).random(len(numbers))
    digests = pl.Series(dtype=pl.UInt64)
    if len(numbers):
        typed = features(cells)
        digests = typed.hash_rows()
        if scorer is not None:
            shares = np.sort(scorer.predict_proba(typed), axis=1).astype(float)
            margins = shares[:, -1] - shares[:, -2]
    rows = {"number": numbers, "margin": margins, "digest": digests, "cells": cells.to_struct()}
    return _least_sure(pl.DataFrame(rows), size)


def _least_sure(rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """Keep the `size` distinct rows of least margin, whatever order they came in."""
    ranked = rows.sort("margin", "number")
    return ranked.unique("digest", keep="first", maintain_order=True).head(size)


def _write(convert: Any, folder: Path, digits: int, part: _Partition) -> None:
    temporary = folder / f"{uuid.uuid4().hex}.partial"
    convert(part.numbers, part.read()).write_parquet(temporary)
    temporary.replace(folder / f"part-{part.index:0{digits}}.parquet")


def _list_files(root: Path) -> list[Path]:
    """List the data files, `part-2` before `part-10`. Writers hide their own with `.` or `_`."""

    def order(path: Path) -> list[str | int]:
        pieces = re.split("([0-9]+)", path.as_posix())
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)]

    files = [
        path
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and not any(name.startswith((".", "_")) for name in path.relative_to(root).parts)
    ]
    return sorted(files, key=order)


def _scan(root: Path, path: Path) -> pl.LazyFrame:
    """Scan one file, with a column for each `name=value` folder between it and `root`."""
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    for folder in path.relative_to(root).parts[:-1]:
        name, is_pair, value = map(unquote, folder.partition("="))
        if is_pair and name not in rows.collect_schema():
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            rows = rows.with_columns(pl.lit(cell, pl.String).alias(name))
    return rows


def _common_schema(files: list[Path], heads: list[pl.DataFrame]) -> pl.Schema:
    """Return types that hold every file's cells: a column may be whole in one and not another."""
    names, common = heads[0].columns, pl.DataFrame()
    for file, head in zip(files, heads, strict=True):
        if odd := set(head.columns) ^ set(names):
            raise ActboostError(
                f"Only one of {files[0]} and {file} has the column {min(odd)!r}. "
                "All files in the folder need the same columns."
            )
        with _reading(file):
            # By position, as polars takes a name such as ^a$ for a pattern.
            plain = {str(i): head.schema[name] for i, name in enumerate(names)}
            common = pl.concat([common, pl.DataFrame(schema=plain)], how="diagonal_relaxed")
    return pl.Schema(zip(names, common.dtypes, strict=True))


def _width(dtype: Any) -> int:
    """Estimate how many numbers a cell holds."""
    if isinstance(dtype, pl.Array):
        return dtype.size
    return _LIST_WIDTH if isinstance(dtype, pl.List) else 1


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise ActboostError(
            f"Cannot read {path} as part of the table: {cause}. Mend it or move it away."
        ) from error
