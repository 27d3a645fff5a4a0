"""Predictions for tables that are not in the project, by its model or by a saved copy of that."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features.drift import Finding, Profile, listing
from actboost.io.read import Table, find_column
from actboost.io.typed import text_cells
from actboost.project import reading
from actboost.project.guesses.adding import portable_sources
from actboost.project.guesses.sources import PortableSources
from actboost.project.importing import Partitioned
from actboost.project.layout import OutputLayout
from actboost.project.model_file import read_model, write_model
from actboost.project.outputs import Outputs, PlainOutputs
from actboost.project.reading import FilePath, Progress, Reader, TableOptions, notify
from actboost.tasks.base import Task

if TYPE_CHECKING:
    from actboost.features.encoder import Encoder
    from actboost.learner import ActiveLearner
    from actboost.project.project import Project

_FOLDER_SAMPLE = 1_000
_UNSURE_SHARE = 0.1
# With fewer labels confidence means little, and with fewer new rows no fall in it can show.
_FEWEST_LABELS, _FEWEST_ROWS = 10, 5
_ROWS_SCORED = 400


@dataclass(frozen=True)
class Predictor:
    """All that turns a raw table into predictions. It goes into a model file, or to a worker.

    Attributes
    ----------
    fitted, classes
        The model of encoded rows, as `Fit.standalone` gives it, and the classes of its scores.
    all_classes
        The project's classes, in the order of the columns that are written.
    """

    reader: Reader
    sources: PortableSources | None
    encoder: "Encoder"
    fitted: Any
    task: Task
    classes: list[str]
    all_classes: list[str]
    layout: OutputLayout

    @classmethod
    def of(cls, project: "Project", learner: "ActiveLearner") -> "Predictor":
        rows, classes = project.rows, [str(name) for name in learner.classes_]
        # A column's notes quote its cells.
        reader = replace(rows.reader, columns=[c | {"notes": []} for c in rows.columns])
        return cls(
            reader,
            portable_sources(project),
            learner.fit_.context.pool.encoder,
            learner.fit_.standalone(),
            project.task,
            classes,
            list(dict.fromkeys([*project.classes, *classes])),
            OutputLayout.of(rows),
        )

    def guesses(self, table: Table) -> tuple[Any, Any] | None:
        """Return the guesses about a table's rows and their confidences, if any source has some."""
        found = self.sources and self.sources(table, text_cells(self.reader.align(table).cells))
        return (found["guesses"], found["guess_confidence"]) if found else None

    def scores(
        self,
        features: pl.DataFrame,
        guesses: tuple[Any, Any] | None = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Return the model's output for rows that the `reader` has read."""
        from actboost.engine.chunks import predict_frame

        frame = self.encoder.align(features)
        if guesses:
            return self.fitted.scores_with_guesses(self.encoder, frame, *guesses, progress)
        return predict_frame(self.fitted.scores, self.encoder, frame, progress)

    def errors(self, features: pl.DataFrame) -> np.ndarray | None:
        """Return the error probabilities of a sample of the rows, if the task has any."""
        with suppress(ActboostError):  # A number has none without a tolerance.
            if features.height >= _FEWEST_ROWS:
                return self.task.error_probability(self.scores(features[_sample(features.height)]))
        return None

    def lay_out(
        self, numbers: np.ndarray, cells: pl.DataFrame, scores: np.ndarray, **columns: bool
    ) -> tuple[pl.DataFrame, np.ndarray]:
        """Return `row_id`, the cells as they are and the predictions; and how sure each one is."""
        id_column, rows = self.layout.id_column, np.arange(cells.height)
        found = id_column and find_column(cells.columns, id_column, required=False)
        ids = reading.ids_in(cells, found) if found else pl.Series(numbers).cast(pl.String)
        labels = self.task.predictions(self.all_classes, cells.height)
        labels.fill(slice(None), self.classes, scores)
        added = labels.columns(rows, **columns)
        return self.layout.table(ids, cells, added), labels.confidence(rows)

    def partition(self, numbers: np.ndarray, cells: pl.DataFrame, **columns: bool) -> pl.DataFrame:
        """Return the predictions for one partition of a folder."""
        table = reading.read_every_row(cells, keep_types=True)
        scores = self.scores(self.reader.features(table), self.guesses(table))
        return self.lay_out(numbers, cells, scores, **columns)[0]

    def for_estimator(self, frame: Any) -> Any:
        """Return a raw frame as the estimator at the end of a pipeline takes it."""
        from actboost.models.version_space import GuessedRows

        table = reading.read_every_row(frame, keep_types=True)
        features, guesses = self.reader.features(table), self.guesses(table)
        return GuessedRows(features, *guesses) if guesses else features


class Predicted(NamedTuple):
    """The numbers of `rows` and of `unsure` rows written, any `drift`, and a file's `table`."""

    rows: int
    drift: list[Finding]
    unsure: int = 0
    table: Any = None


class Model:
    """A project's model as it was at one time, which predicts without the project.

    `Project.to_model` gives one, and `Model.load` reads one from a file.

    Examples
    --------
    >>> import actboost, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> project = actboost.Project.create([[0.1], [0.5], [0.9]], f"{folder.name}/p.actboost")
    >>> _ = project.teach({1: "low", 3: "high"})
    >>> project.to_model().save(f"{folder.name}/p.model")
    >>> actboost.Model.load(f"{folder.name}/p.model").predict([[0.8]])["label"].to_list()
    ['high']
    >>> folder.cleanup()
    """

    def __init__(
        self, predictor: Predictor, profile: Profile, outputs: Outputs | PlainOutputs
    ) -> None:
        self._predictor, self._profile, self._outputs = predictor, profile, outputs

    @classmethod
    def load(cls, path: FilePath) -> "Model":
        """Read a model file that this version of actboost wrote."""
        predictor, profile = read_model(Path(path))
        return cls(predictor, profile, PlainOutputs())

    def save(self, path: FilePath) -> None:
        """Write a model file. It holds no unlabelled row, nobody's name and no pickle."""
        write_model((self._predictor, self._profile), Path(path))

    def predict(self, data: Any, output: FilePath | None = None, **options: Any) -> pl.DataFrame:
        """Predict the rows of a table. The options are those of `Project.predict`."""
        return self.write_predictions(data, output, **options).table

    def write_predictions(
        self,
        data: Any,
        output: FilePath | None,
        *,
        probabilities: bool = False,
        tag_columns: bool = False,
        unsure: FilePath | None = None,
        least_safe: int | None = None,
        force: bool = False,
        raw: bool = False,
        progress: Progress | None = None,
        **options: Unpack[TableOptions],
    ) -> Predicted:
        """Do as `predict`, and return the `table` with its `drift`, `rows` and `unsure` rows."""
        if least_safe is not None and (unsure is None or least_safe < 1):
            raise ActboostError(
                "`least_safe=` is the number of rows for the file `unsure=`. Name that file, and "
                "ask for at least 1 row."
            )
        if output is not None and unsure is not None and _same_place(output, unsure):
            raise ActboostError("`unsure=` needs a file of its own. Choose another name.")
        for file in (output, unsure):
            self._outputs.check(file, data)
        predictor = self._predictor
        table = reading.read_rows(data, predictor.reader.names, keep_types=True, **options)
        features = predictor.reader.features(table, progress, **options)
        drift = self._check(table.name, features, force)
        scores = predictor.scores(features, predictor.guesses(table), progress)
        numbers, cells = table.numbers.to_numpy(), text_cells(table.cells)
        frame, confidence = predictor.lay_out(
            numbers, cells, scores, probabilities=probabilities, tag_columns=tag_columns
        )
        self._outputs.write(frame, output, raw=raw)
        if unsure is None:
            return Predicted(frame.height, drift, 0, frame)
        n = least_safe or math.ceil(_UNSURE_SHARE * frame.height)
        rows = np.argsort(confidence, kind="stable")[:n]
        blank = pl.Series("label", [""] * len(rows))
        batch = predictor.layout.batch(frame["row_id"].gather(rows), cells[rows], [blank])
        self._outputs.write(batch, unsure, raw=raw)
        return Predicted(frame.height, drift, len(rows), frame)

    def write_folder(
        self,
        folder: Partitioned,
        output: FilePath,
        *,
        probabilities: bool = False,
        tag_columns: bool = False,
        force: bool = False,
        progress: Progress | None = None,
    ) -> Predicted:
        """Predict a `Folder` part by part into a new folder, as `Project.predict_folder` does."""
        sample = self._predictor.reader(folder.sample(_FOLDER_SAMPLE)[1])
        drift = self._check(Path(folder.path).resolve().name, sample, force)
        work = partial(
            self._predictor.partition, probabilities=probabilities, tag_columns=tag_columns
        )
        return Predicted(folder.write(Path(output), work, progress=progress), drift)

    def _check(self, name: str, features: pl.DataFrame, force: bool) -> list[Finding]:
        """Warn if the rows are unlike the project's, and refuse a column in another unit."""
        errors = self._predictor.errors(features) if self._profile.has_errors else None
        drift = self._profile.compare(features, errors)
        if (units := [finding for finding in drift if finding.other_unit]) and not force:
            raise ActboostError(
                f"{name} was not predicted, because its numbers seem to be in another unit than "
                f"the project's.{listing(units)}\nConvert them, or if they are right, add "
                "`force=True`."
            )
        if drift:
            notify(
                [
                    f"{name}: these rows are unlike the project's.{listing(drift)}\nTheir "
                    "predictions may be far less accurate than any forecast or audit says. Mend a "
                    "column that is written another way. Otherwise `add()` the rows, and label "
                    "some of them."
                ]
            )
        return drift


def to_model(project: "Project", model: Any = None) -> Model:
    """Return the model of the present labels, which can predict other tables and be saved.

    `model` is as for `export`. A classifier of your own cannot be saved in a model file.
    """
    project.model.require_evidence()
    with project.model.learner(model) as learner:
        predictor, labelled = Predictor.of(project, learner), list(learner.labels_)
        pool = project.rows.features()[: len(learner)]
        errors = predictor.errors(pool) if len(labelled) >= _FEWEST_LABELS else None
    project.model.save_fit()
    warn_if_unready(project)
    if errors is not None:
        # Labelled rows were picked for being hard, so without them new rows would look worse.
        errors[np.isin(_sample(pool.height), labelled)] = np.inf
    return Model(predictor, Profile(pool, predictor.reader.learner_types, errors), project.outputs)


def predict(
    project: "Project",
    data: Any,
    output: FilePath | None = None,
    *,
    probabilities: bool = False,
    tag_columns: bool = False,
    unsure: FilePath | None = None,
    least_safe: int | None = None,
    force: bool = False,
    model: Any = None,
    raw: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TableOptions],
) -> pl.DataFrame:
    """Predict the rows of another table, laid out as by `export`. The project gains no rows.

    Parameters
    ----------
    probabilities, tag_columns, model
        As for `export`.
    unsure, least_safe
        A file for the least sure rows, which people fill in for `add`, and the number of those
        rows. By default it is a tenth of the table.
    force
        Predict although a column seems to be in another unit than the project's.
    """
    wanted: dict[str, Any] = {"probabilities": probabilities, "tag_columns": tag_columns}
    wanted |= {"unsure": unsure, "least_safe": least_safe, "force": force, "raw": raw}
    return write_predictions(
        project, data, output, model=model, progress=progress, **wanted, **options
    ).table


def write_predictions(
    project: "Project", data: Any, output: FilePath | None, *, model: Any = None, **options: Any
) -> Predicted:
    """Do as `predict`, and return the `table` with its `drift`, `rows` and `unsure` rows."""
    # Bad input should not have to wait for the fit.
    for file in (output, options.get("unsure")):
        project.outputs.check(file, data)
    reader, how = project.rows.reader, options.keys() & TableOptions.__annotations__
    table = reading.read(data, expect=reader.names, keep_types=True, **{k: options[k] for k in how})
    reader.align(table)
    return to_model(project, model).write_predictions(table, output, **options)


def predict_folder(
    project: "Project",
    folder: Partitioned,
    output: FilePath,
    *,
    probabilities: bool = False,
    tag_columns: bool = False,
    force: bool = False,
    model: Any = None,
    progress: Progress | None = None,
) -> int:
    """Predict a `Folder` part by part into a new folder, and return the number of rows."""
    wanted = {"probabilities": probabilities, "tag_columns": tag_columns}
    fitted = to_model(project, model)
    return fitted.write_folder(folder, output, force=force, progress=progress, **wanted).rows


def to_estimator(project: "Project", model: Any = None) -> Any:
    """Return the fitted model as a scikit-learn pipeline that takes frames like the table.

    It does not need the project, and `joblib.dump` saves it. `model` is as for `export`.
    """
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    project.model.require_evidence()
    with project.model.learner(model) as learner:
        read = FunctionTransformer(Predictor.of(project, learner).for_estimator)
        return Pipeline([("read", read), ("model", learner.to_estimator())])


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


def _sample(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(n_rows)[:_ROWS_SCORED]


def _same_place(one: FilePath, other: FilePath) -> bool:
    return Path(one).resolve() == Path(other).resolve()
