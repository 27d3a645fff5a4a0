"""Turning a user's table into the features that a project's model takes."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import polars as pl

from actboost.errors import ActboostError, ActboostWarning
from actboost.features.embedding import embed, model_reference
from actboost.features.schema.columns import (
    adapt_columns,
    infer_columns,
    learner_types,
    parse_cells,
)
from actboost.io.frames import to_polars
from actboost.io.read import Table, align_columns, find_column, read_table
from actboost.io.typed import as_text, read_frame
from actboost.project.storage.store import is_project

Progress = Callable[[int, int], None]
FilePath = str | os.PathLike[str]
Columns = list[dict[str, Any]]


class FileOptions(TypedDict, total=False):
    """How to read a file, where that cannot be told from the file."""

    sheet: str | None
    encoding: str | None
    delimiter: str | None
    header_row: int | None
    no_header: bool | None


class TableOptions(FileOptions, total=False):
    """How to read a file and the numbers and dates in it."""

    decimal: str | None
    dates: str | None


_COLLECTED: ContextVar[list[str]] = ContextVar("notes")


def notify(notes: Iterable[str]) -> None:
    """Pass on what a reader had to say about a file: as warnings, or to `collected_notes`."""
    for note in notes:
        if (collected := _COLLECTED.get(None)) is None:
            warnings.warn(note, ActboostWarning, stacklevel=3)
        else:
            collected.append(note)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Gather this thread's notes in a list. `warnings.catch_warnings` would take every thread's."""
    notes: list[str] = []
    token = _COLLECTED.set(notes)
    try:
        yield notes
    finally:
        _COLLECTED.reset(token)


def several(values: Any) -> list[Any]:
    """Return a list of the values, or of the one value: a string is not a list of letters."""
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def read(
    data: Any,
    *,
    expect: Iterable[str] = (),
    keep_types: bool = False,
    **options: Unpack[TableOptions],
) -> Table:
    """Read a file, a frame or an array as cells. `keep_types` is as for `read_table`."""
    if isinstance(data, str | os.PathLike):
        if is_project(data):
            raise ActboostError(f"{data} is a project. Name a table here, such as a CSV file.")
        data = os.fspath(data)  # so that Path("-") is standard input too
    file_options: dict[str, Any] = {
        key: value for key, value in options.items() if key not in ("decimal", "dates")
    }
    return read_table(data, expect=tuple(expect), keep_types=keep_types, **file_options)


def read_rows(
    data: Any, expect: Iterable[str], *, keep_types: bool = False, **options: Unpack[TableOptions]
) -> Table:
    """Read a table that must have rows, and pass on the reader's notes."""
    table = read(data, expect=expect, keep_types=keep_types, **options)
    if table.cells.is_empty():
        raise ActboostError(f"{table.name} has no rows below its header.")
    notify(table.notes)
    return table


def read_every_row(data: Any, *, keep_types: bool = False) -> Table:
    """Read a frame as cells, keeping the wholly empty rows that a file would lose."""
    return read_frame(to_polars(data), "the table", keep_types=keep_types, keep_blank=True)


def ids_in(frame: pl.DataFrame, id_column: str) -> pl.Series:
    """Return a column of a frame as row ids."""
    return read_every_row(frame[id_column].to_frame()).cells.to_series().str.strip_chars()


@dataclass(frozen=True)
class Reader:
    """How one project reads tables. It pickles, so it can travel with a model or to a worker."""

    columns: Columns
    embedding_model: str | None

    @property
    def names(self) -> list[str]:
        """The project's columns, in order."""
        return [column["name"] for column in self.columns]

    @property
    def embedded(self) -> list[str]:
        """The columns that the model sees as sentence embeddings."""
        if not self.embedding_model:
            return []
        return [column["name"] for column in self.columns if column["type"] == "text"]

    @property
    def learner_types(self) -> dict[str, str]:
        """The `column_types` that make a learner read the features as this reader means them."""
        return {k: v for k, v in learner_types(self.columns).items() if k not in self.embedded}

    def align(self, table: Table, *, required: Iterable[str] = ()) -> Table:
        """Give a later table the project's columns. Those that the model ignores may be absent."""
        unused = {column["name"] for column in self.columns if column["type"] == "ignore"}
        return align_columns(table, self.names, optional=sorted(unused - set(required)))

    def adapt(self, aligned: Table, **options: Unpack[TableOptions]) -> Columns:
        """Return the project's columns, with a later table's way of writing numbers and dates."""
        columns = adapt_columns(
            aligned, self.columns, decimal=options.get("decimal"), dates=options.get("dates")
        )
        notify(note for column in columns for note in column["notes"])
        return columns

    def vectors(self, cells: pl.DataFrame, progress: Progress | None = None) -> pl.DataFrame | None:
        """Return the embeddings of the text columns, or None if the project uses none."""
        if not self.embedding_model:
            return None
        return pl.DataFrame(
            pl.Series(
                name, embed(as_text(cells[name]).to_list(), self.embedding_model, progress=progress)
            )
            for name in self.embedded
        )

    def features(
        self, table: Table, progress: Progress | None = None, **options: Unpack[TableOptions]
    ) -> pl.DataFrame:
        """Return what the model takes, for a table that is not in the project."""
        aligned = self.align(table)
        columns = self.adapt(aligned, **options)
        return features(aligned.cells, columns, self.vectors(aligned.cells, progress))

    def __call__(self, frame: Any) -> pl.DataFrame:
        """Return what the model takes, one row for each row of a raw frame."""
        return self.features(read_every_row(frame, keep_types=True))


def features(cells: pl.DataFrame, columns: Columns, vectors: pl.DataFrame | None) -> pl.DataFrame:
    """Return typed cells, with embeddings in place of the text that they stand for."""
    typed = parse_cells(cells, columns)
    return typed if vectors is None else typed.with_columns(vectors.get_columns())


def reader_for(
    table: Table,
    roles: Sequence[str],
    ignore: Iterable[str],
    column_types: Mapping[str, str],
    embedding: str | None,
    **options: Unpack[TableOptions],
) -> Reader:
    """Work out how to read a table. `roles` are the columns of ids and labels, never features."""
    names = table.cells.columns
    columns = infer_columns(
        table,
        types={k: v for k, v in column_types.items() if find_column(names, k) not in roles},
        ignore=[*ignore, *roles],
        decimal=options.get("decimal"),
        dates=options.get("dates"),
    )
    if all(column["type"] == "ignore" for column in columns):
        raise ActboostError(
            f"{table.name} has no column to learn from: each is empty, constant, an identifier or "
            "ignored. Put one to use as text with `column_types=`."
        )
    reader = Reader(columns, model_reference(embedding) if embedding else None)
    if embedding and not reader.embedded:
        raise ActboostError(
            "There is no column of text for `embed=`. Mark a column of free text with "
            "`column_types=`."
        )
    return reader
