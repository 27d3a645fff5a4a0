"""The project's rows: their ids and their cells, kept as chunks of Parquet.

Cells are stored as they came: as text, or as the numbers and dates of a typed source.
"""

import io
import itertools
import json
import math
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features.drift import Finding
from actboost.io.cells import cell_text
from actboost.io.typed import as_text, parse_vectors, text_cells
from actboost.project.reading import Columns, Progress, Reader, features
from actboost.project.storage.store import Store, now

# A chunk is the unit of reading, so these bound the cost of showing one row and the memory of an
# export.
_CHUNK_ROWS = 50_000
_CHUNK_BYTES = 32 << 20
_CACHE_BYTES = 256 << 20
_SAMPLED_CHUNKS = 12
_CHUNKS = """SELECT n_rows, time, length(cells), (SELECT value FROM settings WHERE key = 'uuid')
    FROM chunks ORDER BY first_row"""

Positions = Sequence[int] | np.ndarray


class Batch(NamedTuple):
    """The rows that came in together: the first table is batch 1, and each `add` is the next.

    They have the positions from `first_row` on. `drift` is how they differed from the earlier rows.
    """

    number: int
    first_row: int
    n_rows: int
    source: str
    time: str
    drift: list[Finding]

    def described(self) -> dict[str, Any]:
        """Return the batch in JSON's types."""
        found = {"batch": self.number, "rows": self.n_rows, "source": self.source}
        return found | {"time": self.time, "drift": [finding._asdict() for finding in self.drift]}


class Rows:
    """The rows, addressed by position from 0. Chunks are only ever added, so they can be cached.

    Attributes
    ----------
    generation
        Rises if the file is replaced by one with other rows, which voids what was built on them.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._chunks: list[tuple[Any, ...]] = []
        self.generation = 0
        self._reader: Reader | None = None
        self._cells: dict[int, pl.DataFrame] = {}
        self._features: pl.DataFrame | None = None
        self._ids = pl.Series("row_id", [], pl.String)

    def __len__(self) -> int:
        return int(self._bounds()[-1])

    @property
    def reader(self) -> Reader:
        """How this project reads tables."""
        if self._reader is None:
            self._reader = Reader(self._store.setting("columns"), self._store.setting("embed"))
        return self._reader

    @property
    def id_column(self) -> str | None:
        """The column that names each row."""
        return self._store.setting("id_column")

    @property
    def label_column(self) -> str | None:
        """The column whose labels came with the table."""
        return self._store.setting("label_column")

    @property
    def check_column(self) -> str | None:
        """The column of old labels that are to be checked."""
        return self._store.setting("check_column")

    @property
    def guess_columns(self) -> list[str]:
        """The columns of guesses, confidences and old labels, which are not shown with a row."""
        return self._store.setting("guess_columns") or []

    @property
    def columns(self) -> Columns:
        """A record for each column of the table: its name, its type and how it was read."""
        return self.reader.columns

    def batches(self) -> list[Batch]:
        """Return the batches in which the rows came, oldest first."""
        with self._store.read() as db:
            query = "SELECT number, first_row, n_rows, source, time, drift FROM row_batches"
            records = db.execute(f"{query} ORDER BY number").fetchall()
        return [Batch._make([*r[:-1], [Finding(*f) for f in json.loads(r[-1])]]) for r in records]

    def batch_numbers(self) -> np.ndarray:
        """Return the number of each row's batch."""
        batches = self.batches()
        return np.repeat([b.number for b in batches], [b.n_rows for b in batches])

    def row_ids(self, rows: Positions | None = None) -> pl.Series:
        """Return the ids of the rows, or of all."""
        bounds, ids = self._bounds(), self._ids
        unseen = [int(first) for first in bounds[:-1] if first >= len(ids)]
        if unseen:
            parts = [self._frame("chunks", "ids", first).to_series() for first in unseen]
            ids = pl.concat([ids, *parts], rechunk=True)
            if not self._store.writing:
                self._ids = ids
        return ids if rows is None else ids.gather(np.asarray(rows, dtype=np.int64))

    def find(self, row_ids: Iterable[object]) -> list[int]:
        """Return the positions of the rows with these ids."""
        wanted = [str(row_id).strip() for row_id in row_ids]
        ids = self.row_ids()
        found = ids.is_in(wanted).arg_true()
        position = dict(zip(ids.gather(found), found, strict=True))
        for row_id in wanted:
            if row_id not in position:
                raise ActboostError(
                    f"The project has no row with row_id {row_id!r}. Its ids look like {ids[0]!r}."
                )
        return [position[row_id] for row_id in wanted]

    def check(self, rows: Iterable[int]) -> None:
        """Raise unless each of these is a row's position."""
        size = len(self)
        for row in rows:
            if not 0 <= row < size:
                raise ActboostError(f"There is no row at position {row}: the project has {size:,}.")

    def cells(self, rows: Positions | None = None) -> pl.DataFrame:
        """Return the cells of the rows in the order asked, or of all."""
        if rows is None:
            return pl.concat(cells for _, cells in self.chunks())
        positions, bounds = np.asarray(rows, dtype=np.int64), self._bounds()
        if not len(positions):
            return text_cells(self._chunk(0).clear())
        if positions.min() < 0 or positions.max() >= bounds[-1]:
            raise ActboostError(f"The project's rows have positions 0 to {bounds[-1] - 1:,}.")
        order = np.argsort(positions, kind="stable")
        groups = np.split(positions[order], np.searchsorted(positions[order], bounds[1:-1]))
        parts = [
            text_cells(self._chunk(int(first))[group - first])
            for first, group in zip(bounds[:-1], groups, strict=True)
            if len(group)
        ]
        return pl.concat(parts)[np.argsort(order)]

    def chunks(self, *, sample: bool = False) -> Iterator[tuple[int, pl.DataFrame]]:
        """Yield each chunk's first position and its cells. With `sample`, only a few chunks."""
        bounds = self._bounds()
        for first in (bounds[_some_chunks(bounds)] if sample else bounds[:-1]).tolist():
            yield first, text_cells(self._chunk(first, keep=first == 0))

    def identifiers(self, n_rows: int) -> pl.DataFrame | None:
        """Return the first rows' cells by which copies of a reference are known, if any."""
        from actboost.features.copies import identifying_columns

        names = identifying_columns(self.reader.names)
        return self.cells()[:n_rows, names] if names else None

    def features(self) -> pl.DataFrame:
        """Return the typed table that the learner works on."""
        bounds, known = self._bounds(), self._features
        parts = self._typed(bounds[:-1][bounds[:-1] >= (0 if known is None else known.height)])
        known = pl.concat(parts if known is None else [known, *parts], how="vertical_relaxed")
        if not self._store.writing:
            self._features = known
        return known

    def sample_features(self, size: int) -> pl.DataFrame:
        """Return about `size` rows of `features`, in a time that does not grow with the table."""
        bounds = self._bounds()
        chosen = _some_chunks(bounds)
        share = min(1, size / np.diff(bounds)[chosen].sum())
        return pl.concat(self._typed(bounds[chosen], share), how="vertical_relaxed")

    def _typed(self, firsts: np.ndarray, share: float = 1) -> list[pl.DataFrame]:
        """Return the features of these chunks, or of a random share of their rows."""

        def some(frame: pl.DataFrame) -> pl.DataFrame:
            return frame if share == 1 else frame.sample(math.ceil(share * frame.height), seed=0)

        def read(first: int) -> tuple[Columns, pl.DataFrame, int]:
            with self._store.read() as db:
                found = db.execute("SELECT reading FROM chunks WHERE first_row = ?", (first,))
                columns = [c | {"notes": []} for c in json.loads(found.fetchone()[0])]
            return columns, some(self._chunk(first, keep=first == 0)), first

        def kind(chunk: tuple[Columns, pl.DataFrame, int]) -> object:
            return chunk[0], chunk[1].schema, chunk[2] // _CHUNK_ROWS

        # Small chunks that are written alike are parsed together, or each would add to every step.
        parts = []
        for _, run in itertools.groupby(map(read, firsts.tolist()), kind):
            (columns, *_), cells, places = zip(*run, strict=True)
            vectors = None
            if self.reader.embedded:
                vectors = pl.concat(some(self._frame("embeddings", "vectors", p)) for p in places)
            parts.append(features(pl.concat(cells), columns, vectors))
        return parts

    def search(self, text: str, limit: int = 50) -> list[int]:
        """Return the first rows whose id or cells hold every word of `text`, in any case.

        A plain letter also matches itself with an accent. A row whose id is `text` comes first.
        """
        patterns = ["(?i)" + "".join(map(_with_any_accent, word)) for word in text.split()]
        found: list[int] = []
        if not patterns:
            return found
        ids = self.row_ids()
        named = (ids.str.to_lowercase() == text.strip().lower()).arg_true().to_list()
        for first, cells in self.chunks():
            strings = [pl.lit(ids.slice(first, len(cells))), pl.selectors.string()]
            shown = cells.drop(self.guess_columns)  # A match would give a hidden guess away.
            line = shown.select(pl.concat_str(strings, separator="\n")).to_series()
            match = pl.select(pl.all_horizontal(line.str.contains(p) for p in patterns)).to_series()
            found += (match.arg_true() + first).head(limit - len(found)).to_list()
            if len(found) >= limit:
                break
        return list(dict.fromkeys([*named, *found]))[:limit]

    def append(
        self,
        ids: pl.Series,
        cells: pl.DataFrame,
        columns: Columns,
        vectors: pl.DataFrame | None,
        *,
        source: str,
        drift: Sequence[Finding] = (),
        progress: Progress | None = None,
    ) -> int:
        """Store more rows as the next batch, and return the position of the first."""
        size = cells.estimated_size() + 16 * cells.height * cells.width
        size += 0 if vectors is None else vectors.estimated_size()
        step = int(np.clip(_CHUNK_BYTES * cells.height // size, 1, _CHUNK_ROWS))
        with self._store.write() as db:
            start = len(self)
            if start:
                cells = _conformed(cells, self.cells([]).schema)
            db.execute(
                "INSERT INTO row_batches VALUES (NULL, ?, ?, ?, ?, ?)",
                (start, cells.height, source, now(), json.dumps(drift)),
            )
            for offset in range(0, cells.height, step):
                part = cells.slice(offset, step)
                db.execute(
                    "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (
                        start + offset,
                        part.height,
                        source,
                        now(),
                        json.dumps(columns),
                        _parquet(ids.slice(offset, step).to_frame("row_id")),
                        _parquet(part),
                    ),
                )
                if vectors is not None:
                    db.execute(
                        "INSERT INTO embeddings VALUES (?, ?)",
                        (start + offset, _parquet(vectors.slice(offset, step))),
                    )
                if progress:
                    progress(offset + part.height, cells.height)
        return start

    def _bounds(self) -> np.ndarray:
        """Return the first position of each chunk, then the number of rows."""
        with self._store.read() as db:
            chunks = db.execute(_CHUNKS).fetchall()
        with self._lock:
            # Another thread may have seen a later state, with more chunks.
            if any(now != known for now, known in zip(chunks, self._chunks, strict=False)):
                self.generation += 1
                self._chunks, self._cells, self._ids = [], {}, self._ids.clear()
                self._reader = self._features = None
            if len(chunks) > len(self._chunks) and not self._store.writing:
                self._chunks = chunks
        return np.cumsum([0, *(chunk[0] for chunk in chunks)])

    def _chunk(self, first: int, *, keep: bool = True) -> pl.DataFrame:
        cells = self._cells.get(first)
        if cells is None:
            cells = self._frame("chunks", "cells", first)
            if keep and not self._store.writing:
                with self._lock:
                    if len(self._cells) >= _CACHE_BYTES // _CHUNK_BYTES:
                        del self._cells[next(iter(self._cells))]
                    self._cells[first] = cells
        return cells

    def _frame(self, table: str, column: str, first: int) -> pl.DataFrame:
        with self._store.read() as db:
            found = db.execute(f"SELECT {column} FROM {table} WHERE first_row = ?", (first,))
            record = found.fetchone()
        try:
            return pl.read_parquet(io.BytesIO(record[0] if record else b""))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self._store.damaged() from error


def _some_chunks(bounds: np.ndarray) -> np.ndarray:
    """Return the indexes of a few chunks, evenly spread from the first to the last."""
    return np.unique(np.linspace(0, len(bounds) - 2, _SAMPLED_CHUNKS).round().astype(int))


def _conformed(cells: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Store later vectors as the first table's were: they may come as lists or as their text."""
    columns = []
    for column, dtype in zip(cells, schema.dtypes(), strict=True):
        if dtype == pl.String and column.dtype == pl.List:
            column = pl.Series(column.name, map(cell_text, column.to_list()), pl.String)
        elif dtype == pl.List:
            vectors = column if column.dtype == pl.List else parse_vectors(as_text(column))
            blank = pl.Series(column.name, dtype=dtype).clear(len(column))
            column = blank if vectors is None else vectors.cast(dtype)
        columns.append(column)
    return pl.DataFrame(columns)


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return buffer.getvalue()


def _with_any_accent(letter: str) -> str:
    """Return a pattern for a character and the Latin letters that are it with an accent."""
    latin = map(chr, [*range(0xC0, 0x250), *range(0x1E00, 0x1F00)])
    forms = "".join(c for c in latin if unicodedata.normalize("NFD", c)[0] == letter)
    return f"[{letter}{forms}]" if forms else pl.escape_regex(letter)
