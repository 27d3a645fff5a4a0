"""The form of a batch: rows laid out to be labelled, and the labels read back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from actboost.io.batches.answers import Answers, find_id_column, read_answers
from actboost.io.cells import Table, fold
from actboost.io.read import find_column
from actboost.project import reading, renames
from actboost.project.layout import OutputLayout
from actboost.project.ledger import Ledger
from actboost.project.reading import FileOptions
from actboost.project.rows import Rows

_ANSWER = ("row_id", "label")


class BatchFiles:
    """Lays out and reads the batches of one project."""

    def __init__(self, rows: Rows, ledger: Ledger) -> None:
        self._rows, self._ledger = rows, ledger

    def frame(self, rows: Sequence[int], *added: pl.Series) -> pl.DataFrame:
        """Return `row_id`, the cells, and the `added` columns or else an empty `label`."""
        columns = added or [pl.Series("label", [""] * len(rows), pl.String)]
        layout = OutputLayout.of(self._rows)
        return layout.batch(self._rows.row_ids(rows), self._rows.cells(rows), columns)

    def table(self, source: Any, **options: Unpack[FileOptions]) -> Table:
        """Read a file or a frame that may hold answers. Its ids, if any, are called `row_id`."""
        table = reading.read(source, expect=("row_id", "label"), **options)
        ids = find_id_column(table.cells.columns, self.frame([]).columns)
        return replace(table, cells=table.cells.rename({ids: "row_id"})) if ids else table

    def answers(self, table: Table) -> Answers:
        """Return the rows and labels in a filled-in batch, with each class by its present name."""
        classes = self._ledger.state().classes
        found = self._read(table, classes)
        if names := renames.outdated_names(self._ledger, found):
            found = self._read(table, [*classes, *names])
            return renames.with_new_names(self._ledger.task, table, found, names)
        return found

    def _read(self, table: Table, classes: Sequence[str]) -> Answers:
        task = self._ledger.task
        return read_answers(
            table,
            self._rows.row_ids(),
            classes,
            columns=self.frame([]).columns,
            cells_of=self.frame,
            handed_out=self._ledger.state().pending,
            closed=self._ledger.closed,
            labels_in=None if task.single_class else task.read_labels,
        )

    def shows_rows(self, table: Table) -> bool:
        """Tell whether a table has any of the rows' own columns, as all that we write do."""
        return any(has(table, name) for name in self.frame([]).columns if name not in _ANSWER)

    def added_columns(self, table: Table) -> list[str]:
        """Return the columns that have something in them, and that no batch has."""
        ours = set(map(fold, self.frame([]).columns))
        texts = table.cells.select(pl.selectors.string())
        return [c.name for c in texts if fold(c.name) not in ours and (c != "").any()]

    def is_batch(self, table: Table) -> bool:
        """Tell whether a table has the columns that `next` writes, and none of an export's."""
        cells = self.frame([]).drop(pl.selectors.list())
        return has(table, *cells.columns) and not has(table, "source") and not is_review(table)


def has(table: Table, *names: str) -> bool:
    """Tell whether a table has all these columns, however their names were respelled."""
    return all(find_column(table.cells.columns, name, required=False) for name in names)


def is_review(table: Table) -> bool:
    """Tell whether a table has the columns that `review` adds."""
    return has(table, "suggested", "belief")


def is_conflicts(table: Table) -> bool:
    """Tell whether a table has the columns that a team's `conflicts` adds."""
    return has(table, "team_answers", "resolved")
