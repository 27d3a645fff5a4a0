"""Finding the predictions that a person has changed in an export.

A predicted row that comes back is no answer, unless its label is not the one that went out. The
model's predictions of today cannot tell: they may have moved since. So the file is set beside the
exports that the project remembers, and is recognised by its confidences or intervals.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import polars as pl

from actboost.io.batches.answers import Answers
from actboost.io.cells import Table, count
from actboost.io.exports import predicted_rows
from actboost.io.formulas import unguard
from actboost.io.ids import sure_positions
from actboost.io.read import find_column
from actboost.project.batch_files import BatchFiles, has
from actboost.project.ledger import Ledger
from actboost.project.rows import Rows
from actboost.project.storage import written
from actboost.project.storage.store import Store
from actboost.tasks.predictions import Predictions


def answers_in(
    store: Store, rows: Rows, ledger: Ledger, files: BatchFiles, table: Table
) -> Answers:
    """Return the answers in a table that has come back, its changed predictions among them."""
    layout = ledger.task.layout
    if has(table, "row_id", "label", "source"):
        layout.check_returned(table, partial(_labels_of, store, rows, ledger))
    return files.answers(_with_edits_given(store, rows, layout, table))


def _labels_of(
    store: Store, rows: Rows, ledger: Ledger, row_ids: pl.Series
) -> list[Collection[str] | None]:
    """Return the labels that each row has had, given or in one of the latest exports."""
    known: dict[int, set[str]] = defaultdict(set)
    pairs = [(answer.row, answer.label) for answer in ledger.history()]
    for export in written.predictions(store):
        pairs += export.select("row", "label").rows()
    for row, label in pairs:
        known[row].add(label or "")
    positions = sure_positions(row_ids, rows.row_ids())
    return [None if row is None else known.get(row, [""]) for row in positions]


def _with_edits_given(store: Store, rows: Rows, layout: type[Predictions], table: Table) -> Table:
    """Return an export with the source "given" on each row whose prediction was changed."""
    names = ("row_id", "label", "source", layout.mark)
    if not has(table, *names):
        return table
    found = {name: find_column(table.cells.columns, name) for name in names}
    if any(table.cells[column].dtype != pl.String for column in found.values()):
        return table
    cells = pl.DataFrame({n: unguard(table.cells[c].str.strip_chars()) for n, c in found.items()})
    returned = cells.with_row_index("line").filter(predicted_rows(cells), pl.col("label") != "")
    returned = returned.with_columns(row=sure_positions(returned["row_id"], rows.row_ids()))
    returned = returned.drop_nulls("row")
    lines = layout.edited_lines(returned, written.predictions(store)) if returned.height else []
    if not lines:
        return table
    source = table.cells[found["source"]].clone().scatter(lines, "given")
    note = f"{table.name}: took {count(len(lines), 'changed prediction')} as given labels."
    return replace(table, cells=table.cells.with_columns(source), notes=[*table.notes, note])
