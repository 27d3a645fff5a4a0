"""Predictions for tables that are not in the project."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from actboost.io.read import find_column
from actboost.io.typed import text_cells
from actboost.project import drift, reading
from actboost.project.guesses.adding import guesses_for_new_rows
from actboost.project.importing import Partitioned
from actboost.project.layout import OutputLayout
from actboost.project.reading import FilePath, Progress, Reader, TableOptions, notify
from actboost.tasks.base import Task

if TYPE_CHECKING:
    from actboost.project.project import Project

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


def for_parts(project: "Project", *, model: Any, **options: bool) -> PartPredictor:
    """Return what predicts a folder, part by part. `options` ask for further columns."""
    layout, classes = OutputLayout.of(project.rows), project.ledger.state().classes
    estimator = _fitted(project, model)
    warn_if_unready(project)
    return PartPredictor(
        estimator, project.rows.reader, layout, classes, options, project.ledger.task
    )


def check_folder(project: "Project", folder: Partitioned) -> None:
    """Warn if a sample of a folder's rows is unlike the project's."""
    new = project.rows.reader(folder.sample(_FOLDER_SAMPLE)[1])
    name, pool = Path(folder.path).resolve().name, project.rows.features()
    notify(drift.drift_note(project, name, pool, new, drift.PREDICTING, confidence=False))


def predict(
    project: "Project",
    data: Any,
    output: FilePath | None = None,
    *,
    probabilities: bool = False,
    tag_columns: bool = False,
    model: Any = None,
    raw: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TableOptions],
) -> pl.DataFrame:
    """Predict the rows of another table, laid out as by `export`. The project gains no rows."""
    project.outputs.check(output, data)
    state, reader = project.ledger.state(), project.rows.reader
    project.model.require_evidence()
    table = reading.read_rows(data, reader.names, keep_types=True, **options)
    features = reader.features(table, progress, **options)
    guesses = guesses_for_new_rows(project, table)
    with project.model.learner(model) as learner:
        shares = learner.scores(features, progress=progress, **guesses)
        classes = [str(name) for name in learner.classes_]
    notify(
        drift.drift_note(
            project,
            table.name,
            project.rows.features(),
            features,
            drift.PREDICTING,
            confidence=model is None,
        )
    )
    project.model.save_fit()
    warn_if_unready(project)
    wanted = {"probabilities": probabilities, "tag_columns": tag_columns}
    predictor = PartPredictor(
        None,
        reader,
        OutputLayout.of(project.rows),
        state.classes,
        wanted,
        project.ledger.task,
    )
    frame = predictor.lay_out(text_cells(table.cells), table.numbers.to_numpy(), classes, shares)
    project.outputs.write(frame, output, raw=raw)
    return frame


def predict_folder(
    project: "Project",
    folder: Partitioned,
    output: FilePath,
    *,
    probabilities: bool = False,
    tag_columns: bool = False,
    model: Any = None,
    progress: Progress | None = None,
) -> int:
    """Predict a `Folder` part by part into a new folder, and return the number of rows."""
    predictor = for_parts(
        project, probabilities=probabilities, tag_columns=tag_columns, model=model
    )
    check_folder(project, folder)
    return folder.write(Path(output), predictor, progress=progress)


def to_estimator(project: "Project", model: Any = None) -> Any:
    """Return the fitted model as a scikit-learn pipeline that takes frames like the table.

    It does not need the project, and `joblib.dump` saves it. `model` is as for `export`.
    """
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    steps = [
        ("read", FunctionTransformer(project.rows.reader)),
        ("model", _fitted(project, model)),
    ]
    return Pipeline(steps)


def _fitted(project: "Project", model: Any) -> Any:
    project.model.require_evidence()
    with project.model.learner(model) as learner:
        return learner.to_estimator()


def warn_if_unready(project: "Project") -> None:
    """Say so if every label is the same."""
    state = project.ledger.state()
    if (given := [*state.labels.values()] or state.classes) and not project.model.is_ready:
        notify(
            [
                f"Every {'label' if state.labels else 'guess'} so far is {given[0]!r}, so every "
                "prediction is too, and its confidence means nothing. Label more rows, or search "
                "for one with another label."
            ]
        )


def _classes_of(estimator: Any) -> list[str]:
    return [str(name) for name in getattr(estimator, "classes_", ())]
