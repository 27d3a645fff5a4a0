"""An export's labels: the columns that go out, and the changes that come back in them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import Table
from actboost.io.exports import MODEL_LABELLED
from actboost.io.labels import read_labels

# A spreadsheet may save a confidence with two decimals.
_ROUNDING = 0.0052


class Predictions:
    """A label for each of some rows. This class serves any task, and a subclass adds columns.

    Attributes
    ----------
    chosen
        -1 for a row that has no label.
    scores
        What is kept of each row's scores.
    given, by_model
        Whether each row's label is an answer, and not a prediction; and if so, a language model's.
    mark
        The column of numbers by which an export is recognised when it comes back.
    """

    mark = "confidence"

    def __init__(self, task: Any, classes: list[str], n_rows: int) -> None:
        self.task, self.classes = task, classes
        self.chosen, self.given = np.full(n_rows, -1), np.zeros(n_rows, dtype=bool)
        self.by_model = np.zeros(n_rows, dtype=bool)
        self.scores = self._blank_scores(n_rows)
        self._codes = {name: code for code, name in enumerate(classes)}  # by standard text

    def _blank_scores(self, n_rows: int) -> np.ndarray:
        """Return `scores` before any is known. This class keeps only each row's confidence."""
        return np.full(n_rows, np.nan)

    def fill(self, rows: np.ndarray | slice, classes: Sequence[str], scores: np.ndarray) -> None:
        """Set predictions from scores that are stated over some of the classes, in any order."""
        self.put(np.arange(len(self.chosen))[rows], self.task.decode(scores, classes))
        self.scores[rows] = 1 - self.task.error_probability(scores)

    def put(self, rows: np.ndarray, labels: Sequence[Any]) -> None:
        """Set the labels of these rows, as a learner gives them, and keep their scores."""
        codes, texts = self._codes, map(self.task.format, labels)
        self.chosen[rows] = [codes.setdefault(text, len(codes)) for text in texts]

    def give(self, labels: Mapping[int, Any]) -> None:
        """Set given labels, which are taken as certain."""
        rows = np.fromiter(labels, dtype=np.int64)
        self.put(rows, list(labels.values()))
        self.given[rows] = True
        self._make_certain(rows, labels)

    def _make_certain(self, rows: np.ndarray, labels: Mapping[int, Any]) -> None:
        self.scores[rows] = 1

    def confidence(self, rows: np.ndarray) -> np.ndarray:
        """Return the probability of each row's label."""
        return self.scores[rows]

    def sources(self, rows: np.ndarray) -> pl.Series:
        """Return the column `source`."""
        source = np.where(
            self.chosen[rows] < 0, 3, np.where(self.by_model[rows], 2, self.given[rows])
        )
        return pl.Series("source", ["predicted", "given", MODEL_LABELLED, None]).gather(source)

    def columns(
        self, rows: np.ndarray, *, probabilities: bool, tag_columns: bool = False
    ) -> list[pl.Series]:
        """Return `label`, `source`, `confidence` and, if asked, a `p_` column for each class."""
        if tag_columns:
            raise ActboostError("This project has no tags. Leave out `tag_columns=True`.")
        if probabilities and not self.task.has_classes:
            raise ActboostError("This project has no classes. Leave out `probabilities=True`.")
        return [
            pl.Series("label", [*self._codes, None], pl.String).gather(self.chosen[rows]),
            self.sources(rows),
            rounded("confidence", self.confidence(rows)),
            *(self._probability_columns(rows) if probabilities else ()),
        ]

    def _probability_columns(self, rows: np.ndarray) -> list[pl.Series]:
        block = self.scores[rows]
        return [rounded(f"p_{name}", block[:, j]) for j, name in enumerate(self.classes)]

    @staticmethod
    def check_returned(
        table: Table, labels_of: Callable[[pl.Series], list[Collection[str] | None]]
    ) -> None:
        """Raise if a person has changed a column of an export that is never read back.

        `labels_of` gives the labels that each `row_id` has had, or None if it names no row.
        """

    @staticmethod
    def edited_lines(returned: pl.DataFrame, exports: list[pl.DataFrame]) -> list[int]:
        """Return the lines whose label differs from that of every export that the file may be."""
        confidence = pl.col("confidence").str.replace(",", ".").cast(pl.Float64, strict=False)
        returned, candidates = returned.with_columns(confidence), []
        for export in exports:
            both = returned.join(export, on="row", suffix="_sent")
            gaps = (both["confidence"] - both["confidence_sent"]).abs().drop_nulls().to_numpy()
            # A person who changes a label may change its confidence too.
            if both.height == returned.height and len(gaps) and np.median(gaps) <= _ROUNDING:
                candidates.append((round(float(np.median(gaps)), 4), both))
        closest = min((gap for gap, _ in candidates), default=None)
        changed = [_differing(both) for gap, both in candidates if gap == closest]
        return sorted(set.intersection(*changed)) if changed else []


def _differing(both: pl.DataFrame) -> set[int]:
    pairs = both.filter(pl.col("label") != pl.col("label_sent"))
    return {
        line
        for line, label, sent in pairs.select("line", "label", "label_sent").iter_rows()
        if read_labels([label], [sent]).labels != [sent]
    }


def rounded(name: str, values: np.ndarray) -> pl.Series:
    """Return probabilities as a column, blank where they are NaN."""
    # Seven places hide float32's noise, and a row of probabilities still sums to 1 within 1e-6.
    return pl.Series(name, values.astype(np.float64).round(7), nan_to_null=True)
