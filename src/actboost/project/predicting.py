"""Predictions for tables that are not in the project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from actboost.io.read import find_column
from actboost.io.typed import text_cells
from actboost.project import drift, reading
from actboost.project.guesses.service import Guesser
from actboost.project.importing import Partitioned
from actboost.project.layout import OutputLayout
from actboost.project.ledger import Ledger
from actboost.project.model import ProjectModel
from actboost.project.outputs import Outputs
from actboost.project.reading import FilePath, Progress, Reader, TableOptions, notify
from actboost.project.rows import Rows
from actboost.tasks.base import Task

_FOLDER_SAMPLE = 1_000


@dataclass(frozen=True)
class PartPredictor:
    """Turns one partition of a folder into its predictions. It travels to workers."""

    estimator: Any
    reader: Reader
    layout: OutputLayout
    classes: list[str]
    options: dict[str, bool]
    task: Task

    def __call__(self, numbers: np.ndarray, frame: pl.DataFrame) -> pl.DataFrame:
        score = getattr(self.estimator, "scores", None) or self.estimator.predict_proba
        return self.lay_out(frame, numbers, _classes_of(self.estimator), score(self.reader(frame)))

    def lay_out(
        self, cells: pl.DataFrame, numbers: np.ndarray, classes: list[str], shares: np.ndarray
    ) -> pl.DataFrame:
        """Return `row_id`, the cells as they are, and the predictions."""
        id_column = self.layout.id_column
        found = id_column and find_column(cells.columns, id_column, required=False)
        ids = reading.ids_in(cells, found) if found else pl.Series(numbers).cast(pl.String)
        result = self.task.predictions(list(dict.fromkeys([*self.classes, *classes])), cells.height)
        result.fill(slice(None), classes, shares)
        added = result.columns(np.arange(cells.height), **self.options)
        return self.layout.table(ids, cells, added)


class Predicting:
    """Applies a project's model to other rows."""

    def __init__(
        self, rows: Rows, ledger: Ledger, model: ProjectModel, outputs: Outputs, guesser: Guesser
    ) -> None:
        self._guesser = guesser
        self._rows, self._ledger, self._model = rows, ledger, model
        self._outputs, self._drift = outputs, drift.DriftWarning(rows, ledger, model)

    def for_parts(self, *, model: Any, **options: bool) -> PartPredictor:
        """Return what predicts a folder, part by part. `options` ask for further columns."""
        layout, classes = OutputLayout.of(self._rows), self._ledger.state().classes
        estimator = self._fitted(model)
        warn_if_unready(self._ledger, self._model)
        return PartPredictor(
            estimator, self._rows.reader, layout, classes, options, self._ledger.task
        )

    def check_folder(self, folder: Partitioned) -> None:
        """Warn if a sample of a folder's rows is unlike the project's."""
        new = self._rows.reader(folder.sample(_FOLDER_SAMPLE)[1])
        name, pool = Path(folder.path).resolve().name, self._rows.features()
        notify(self._drift.note(name, pool, new, drift.PREDICTING, confidence=False))

    def predict(
        self,
        data: Any,
        output: FilePath | None,
        *,
        raw: bool,
        probabilities: bool,
        tag_columns: bool,
        model: Any,
        progress: Progress | None,
        **options: Unpack[TableOptions],
    ) -> pl.DataFrame:
        """Return a table that is not in the project, with a prediction for each row."""
        self._outputs.check(output, data)
        state, reader = self._ledger.state(), self._rows.reader
        self._model.require_evidence()
        table = reading.read_rows(data, reader.names, keep_types=True, **options)
        features = reader.features(table, progress, **options)
        guesses = self._guesser.for_new_rows(table)
        with self._model.learner(model) as learner:
            shares = learner.scores(features, progress=progress, **guesses)
            classes = [str(name) for name in learner.classes_]
        notify(
            self._drift.note(
                table.name,
                self._rows.features(),
                features,
                drift.PREDICTING,
                confidence=model is None,
            )
        )
        self._model.save_fit()
        warn_if_unready(self._ledger, self._model)
        wanted = {"probabilities": probabilities, "tag_columns": tag_columns}
        predictor = PartPredictor(
            None,
            reader,
            OutputLayout.of(self._rows),
            state.classes,
            wanted,
            self._ledger.task,
        )
        frame = predictor.lay_out(
            text_cells(table.cells), table.numbers.to_numpy(), classes, shares
        )
        self._outputs.write(frame, output, raw=raw)
        return frame

    def to_estimator(self, model: Any) -> Any:
        """Return a pipeline that reads raw frames as the project does, then predicts."""
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import FunctionTransformer

        steps = [
            ("read", FunctionTransformer(self._rows.reader)),
            ("model", self._fitted(model)),
        ]
        return Pipeline(steps)

    def _fitted(self, model: Any) -> Any:
        self._model.require_evidence()
        with self._model.learner(model) as learner:
            return learner.to_estimator()


def warn_if_unready(ledger: Ledger, model: ProjectModel) -> None:
    """Say so if every label is the same."""
    state = ledger.state()
    if (given := [*state.labels.values()] or state.classes) and not model.is_ready:
        notify(
            [
                f"Every {'label' if state.labels else 'guess'} so far is {given[0]!r}, so every "
                "prediction is too, and its confidence means nothing. Label more rows, or search "
                "for one with another label."
            ]
        )


def _classes_of(estimator: Any) -> list[str]:
    return [str(name) for name in getattr(estimator, "classes_", ())]
