"""From format 2 to format 3, which stores an audit as a goal."""

import io
import sqlite3
from collections.abc import Callable
from datetime import datetime, timedelta

import polars as pl

from actboost.project.storage.format_3_goals import convert_goals

_MINUTE = timedelta(minutes=1)


def _number_batches(db: sqlite3.Connection) -> None:
    """Group the chunks into the batches in which they came.

    A large table was cut into full chunks and a rest. So a chunk continues a batch if it came from
    the same source within a minute of a full one: 50,000 rows, or 32 MB with their embeddings.
    """

    def is_full(first_row: int, n_rows: int) -> bool:
        query = "SELECT cells, vectors FROM chunks LEFT JOIN embeddings USING (first_row)"
        blobs = db.execute(f"{query} WHERE first_row = ?", (first_row,)).fetchone()
        frames = [pl.read_parquet(io.BytesIO(blob)) for blob in blobs if blob]
        size = sum(f.estimated_size() for f in frames) + 16 * n_rows * frames[0].width
        return n_rows == 50_000 or size > 24 << 20

    def is_soon(earlier: str, later: str) -> bool:
        return datetime.fromisoformat(later) - datetime.fromisoformat(earlier) <= _MINUTE

    chunks = db.execute("SELECT first_row, n_rows, source, time FROM chunks ORDER BY 1").fetchall()
    for last, chunk in zip([None, *chunks], chunks, strict=False):
        if last and last[2] == chunk[2] and is_soon(last[3], chunk[3]) and is_full(*last[:2]):
            latest = "number = (SELECT max(number) FROM row_batches)"
            db.execute(f"UPDATE row_batches SET n_rows = n_rows + ? WHERE {latest}", chunk[1:2])
        else:
            db.execute("INSERT INTO row_batches VALUES (NULL, ?, ?, ?, ?, '[]')", chunk)


# Each entry is an SQL statement, or a function for a change that SQL cannot make.
STATEMENTS: tuple[str | Callable[[sqlite3.Connection], None], ...] = (
    """CREATE TABLE row_batches (
        number INTEGER PRIMARY KEY,
        first_row INTEGER NOT NULL,
        n_rows INTEGER NOT NULL,
        source TEXT NOT NULL,
        time TEXT NOT NULL,
        drift TEXT NOT NULL
    )""",
    _number_batches,
    convert_goals,
    """CREATE TABLE old_labels (
        first_row INTEGER PRIMARY KEY,
        classes TEXT NOT NULL,
        labels TEXT NOT NULL
    )""",
    """CREATE TABLE new_guesses (
        source TEXT NOT NULL REFERENCES guess_sources (name) ON DELETE CASCADE,
        row INTEGER NOT NULL,
        text TEXT NOT NULL,
        confidence REAL,
        PRIMARY KEY (source, row)
    )""",
    "ALTER TABLE steps ADD COLUMN by_model INTEGER NOT NULL DEFAULT 0",
)
