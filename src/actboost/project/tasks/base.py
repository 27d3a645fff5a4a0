"""The project's side of one class a row. Numbers and tags override what differs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import MISSING, Table, cell_text, count, fold, quote_some
from actboost.io.exports import predicted_rows
from actboost.io.formulas import unguard
from actboost.io.labels import KnownLabels, find_class, known_labels
from actboost.io.typed import as_text
from actboost.project.layout import Predictions
from actboost.tasks.base import Task


@dataclass(frozen=True)
class Doubt:
    """A given label, and the probability that the other labels lend it.

    It is `disputed` if the model would not have given it.
    """

    row: int
    label: str
    suggested: str
    belief: float
    disputed: bool


@dataclass(frozen=True)
class ProjectTask:
    """Methods take labels as the learner does, and `scores` as it gives them."""

    task: Task

    def known_labels(
        self, table: Table, column: str, classes: Sequence[str] = (), **options: Any
    ) -> KnownLabels:
        """Return the labelled rows of a column, with each label's standard text."""
        options.pop("decimal", None)
        return known_labels(table, column, classes, **options)

    def questions(self, rows: Sequence[int], labels: Mapping[int, Any]) -> dict[int, str]:
        """Return `Task.question` for those of the `rows` whose label looks like a slip."""
        return {}

    def blank(self, classes: list[str], n_rows: int) -> Predictions:
        """Return room for the labels of an export."""
        return Predictions.blank(classes, n_rows)

    def doubts(
        self, labels: Mapping[int, Any], classes: list[str], scores: np.ndarray, tag: str | None
    ) -> list[Doubt]:
        """Weigh each label by its held-out `scores`; with `tag`, only as it bears on that class."""
        doubts = []
        for (row, label), p in zip(labels.items(), scores, strict=True):
            best, belief = classes[int(p.argmax())], float(p[classes.index(label)])
            if tag in (None, label):
                doubts.append(Doubt(int(row), label, best, belief, best != label))
        return doubts

    def opinion(self, scores: np.ndarray) -> tuple[float | None, str]:
        """Return the share of these rows that the model expects right, and a sentence on them."""
        share = float(1 - self.task.doubt(scores).mean())
        return share, f"About {min(share, 0.99):.0%} of the predictions are {self.task.right}."


def filled_cells(
    table: Table, column: str, classes: Sequence[str] = ()
) -> tuple[list[int], pl.Series, list[str]]:
    """Return the positions and texts of a column's answers, and notes on the cells passed over."""
    cells, notes = as_text(table.cells[column]), []
    if cells.dtype != pl.String:
        cells = pl.Series(column, [cell_text(value) for value in cells.to_list()], pl.String)
    text = unguard(cells.fill_null("").str.strip_chars()).alias(column)
    if fold(column) == "label" and (predicted := predicted_rows(table.cells)).any():
        text = text.set(predicted, "")
        n_rows = count(int(predicted.sum()), "row")
        notes.append(f"{table.name}: took no label from {n_rows} whose source is 'predicted'.")
    absent = text.str.to_lowercase().is_in(list(set(MISSING) - set(map(fold, classes))))
    if len(spelled := text.filter(absent & (text != ""))):
        marks = quote_some(spelled.unique(maintain_order=True))
        notes.append(f"{table.name}: took {count(len(spelled), 'row')} marked {marks} as blank.")
    return (~absent).arg_true().to_list(), text.filter(~absent), notes


def require_class(text: str, classes: Sequence[str]) -> str:
    """Return the class or tag that a text names, or raise ActboostError."""
    if (name := find_class(text, classes)) is None:
        raise ActboostError(f"No label has {text!r}. Choose from {quote_some(classes)}.")
    return name
