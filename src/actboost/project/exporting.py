"""A label for every row of the project."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError, ActboostWarning
from actboost.goals import ExportPlan
from actboost.io.write import is_ris
from actboost.project.advice.forecast import review_note
from actboost.project.claims import Claim, Claims
from actboost.project.goals.service import Goals
from actboost.project.layout import OutputLayout
from actboost.project.ledger import Ledger
from actboost.project.model import ProjectModel
from actboost.project.outputs import Outputs
from actboost.project.predicting import warn_if_unready
from actboost.project.reading import FilePath, Progress
from actboost.project.rows import Rows
from actboost.project.storage import written
from actboost.project.storage.store import Store
from actboost.project.team.report import TeamColumns
from actboost.tasks.predictions import Predictions


@dataclass(frozen=True)
class Exported:
    """What an export wrote.

    Attributes
    ----------
    rows, given, predicted, model_labelled
        The rows written, and how many of them are of each source. Any others have no label.
    claim
        The `Claim.summary` for what was written, or None if nothing has been claimed.
    note
        With `least_safe`, what checking those rows would achieve. With `proved` or `unproved`,
        the claim about the proved rows. Otherwise, anything that the goal says about the order.
    table
        The table itself, if it was kept.
    """

    rows: int
    given: int
    predicted: int
    claim: dict[str, Any] | None
    note: str | None
    table: pl.DataFrame | None
    model_labelled: int = 0


class Exporter:
    """Joins the given labels, a claim's frozen predictions and the model's."""

    def __init__(
        self,
        store: Store,
        rows: Rows,
        ledger: Ledger,
        model: ProjectModel,
        claims: Claims,
        goals: Goals,
        outputs: Outputs,
    ) -> None:
        self._store, self._rows, self._ledger = store, rows, ledger
        self._model, self._claims, self._outputs = model, claims, outputs
        self._goals = goals

    def export(
        self,
        output: FilePath | None,
        *,
        keep: bool,
        probabilities: bool = False,
        tag_columns: bool = False,
        latest: bool = False,
        least_safe: int | None = None,
        proved: bool = False,
        unproved: bool = False,
        model: Any = None,
        raw: bool = False,
        progress: Progress | None = None,
    ) -> Exported:
        """Write the export. Without `keep` it goes piece by piece, and is never all in memory."""
        if least_safe is not None and least_safe < 1:
            raise ActboostError(f"`least_safe=` must be at least 1, not {least_safe}.")
        self._outputs.check(output)
        self._goals.find_copies()
        claim, latest = self._claims.current(), latest or model is not None
        if is_ris(output) and self._goals.is_search:  # An audit would send every reference.
            claim = self._goals.claim()
        safe, note = None, None
        if proved or unproved:
            if proved + unproved + latest + (least_safe is not None) > 1:
                raise ActboostError(
                    "Give only one of `proved=True`, `unproved=True`, `least_safe=`, `latest=True` "
                    "and `model=`."
                )
            (safe, note), claim = self._goals.safe_rows(), self._goals.claim()
        plan = claim.export_plan() if claim else ExportPlan()
        predicts = plan.predicts or latest or probabilities or least_safe is not None
        result = self._predictions(None if latest else claim, model, progress, predicts=predicts)
        if plan.labels is not None and not latest:
            frozen = np.flatnonzero(~result.given[: len(plan.labels)])
            result.put(frozen, plan.labels[frozen].tolist())
        if plan.originals is not None:
            self._label_copies(result, plan.originals)
        predicted = np.flatnonzero((result.chosen >= 0) & ~result.given)
        rows, note = plan.order, note or (None if predicts else plan.note)
        if plan.result is not None and is_ris(output) and least_safe is None:
            rows, predicted, note = plan.result, predicted[:0], "These are the rows found."
        if safe is not None and unproved:
            return self._unproved(result, np.flatnonzero(~safe), note, output, raw)
        if safe is not None:
            rows = np.flatnonzero(safe)
            predicted = np.intersect1d(predicted, rows)
        if least_safe is not None:
            confidence = result.confidence(predicted)
            if len(predicted) and self._ledger.task.name == "class":
                note = review_note(confidence, least_safe)
            elif len(predicted):
                note = "These are the rows about which the model is least sure."
            rows = predicted = predicted[np.argsort(confidence, kind="stable")[:least_safe]]
        if progress:
            progress(1, 1)
        # A bar would get in the way of rows that go to the screen.
        wanted = {"probabilities": probabilities, "tag_columns": tag_columns}
        frames = self._frames(result, rows, wanted, plan, None if output == "-" else progress)
        table = pl.concat(frames) if keep else None
        self._outputs.write(frames if table is None else table, output, raw=raw)
        rows = np.arange(len(result.chosen)) if rows is None else rows
        by_model = rows[result.by_model[rows]]
        if len(predicted) + len(by_model) and (output is not None or least_safe is not None):
            self._remember(result, np.union1d(predicted, by_model))
        return Exported(
            rows=len(rows),
            given=int(result.given[rows].sum()) - len(by_model),
            model_labelled=len(by_model),
            predicted=len(predicted),
            claim=claim.summary(latest=latest) if claim else None,
            note=note,
            table=table,
        )

    def _label_copies(self, result: Predictions, originals: np.ndarray) -> None:
        """Predict for each unanswered copy the answer that one of its kind has."""
        values = self._ledger.state().values
        answers = {originals[row]: label for row, label in values.items() if row < len(originals)}
        rows = np.flatnonzero(np.isin(originals, list(answers)) & ~result.given[: len(originals)])
        result.put(rows, [answers[first] for first in originals[rows]])

    def _unproved(
        self,
        result: Predictions,
        rows: np.ndarray,
        note: str | None,
        output: FilePath | None,
        raw: bool,
    ) -> Exported:
        """Write rows as a batch, the least sure first. A prediction would sway their answers."""
        rows = rows[np.argsort(result.confidence(rows), kind="stable")]
        blank = pl.Series("label", [""] * len(rows), pl.String)
        layout = OutputLayout.of(self._rows)
        table = layout.batch(self._rows.row_ids(rows), self._rows.cells(rows), [blank])
        self._outputs.write(table, output, raw=raw, batch=True)
        return Exported(len(rows), 0, 0, None, note, table)

    def _predictions(
        self, claim: Claim | None, model: Any, progress: Progress | None, *, predicts: bool
    ) -> Predictions:
        """Return each row's label: given, else frozen by the claim, else from the model."""
        with self._store.read():
            state, n_rows = self._ledger.state(), len(self._rows)
        frozen = claim.frozen() if claim else None
        if predicts:
            self._model.require_evidence()
        covered = np.zeros(n_rows, dtype=bool)
        covered[list(state.labels)] = True
        if frozen is not None:
            covered[frozen.rows] = True

        predicted = None
        if model is not None or (predicts and not covered.all()):
            try:
                predicted = self._model.predict(progress, model=model)
                self._model.save_fit()
            except Exception as error:  # Whatever ails the model, the labels must get out.
                if model is not None:
                    raise
                warnings.warn(
                    f"The model failed ({type(error).__name__}: {error}), so rows that it should "
                    "have predicted are left blank. The given labels are all there.",
                    ActboostWarning,
                    stacklevel=2,
                )

        # Another process may have brought in a class since `state` was read.
        seen = [*(predicted[0] if predicted else ()), *(frozen.classes if frozen else ())]
        result = self._ledger.task.predictions(list(dict.fromkeys([*state.classes, *seen])), n_rows)
        if predicted:
            result.fill(slice(None), predicted[0], predicted[1][:n_rows])
            warn_if_unready(self._ledger, self._model)
        if frozen is not None:
            result.fill(frozen.rows, frozen.classes, frozen.probabilities, frozen.predicted)
        result.give(state.values)
        result.by_model[list(state.model_labelled)] = True
        return result

    def _frames(
        self,
        result: Predictions,
        rows: np.ndarray | None,
        wanted: dict[str, bool],
        plan: ExportPlan,
        progress: Progress | None,
    ) -> Iterator[pl.DataFrame]:
        """Yield these rows, or all of them a chunk at a time."""
        layout, total = OutputLayout.of(self._rows), len(result.chosen)
        team = self._ledger.state().team
        with_team = TeamColumns(team, len(self._rows)) if team else lambda rows, columns: columns

        def added(rows: np.ndarray) -> list[pl.Series]:
            more = [self._planned(plan, name, rows) for name in plan.columns]
            return [*with_team(rows, result.columns(rows, **wanted)), *more]

        if rows is not None:
            yield layout.export(self._rows.row_ids(rows), self._rows.cells(rows), added(rows))
            return
        ids = self._rows.row_ids()
        for first, cells in self._rows.chunks():
            if first >= total:
                return
            columns = added(first + np.arange(cells.height))
            yield layout.export(ids.slice(first, cells.height), cells, columns)
            if progress:
                progress(first + cells.height, total)

    def _planned(self, plan: ExportPlan, name: str, rows: np.ndarray) -> pl.Series:
        """Return one of the goal's columns."""
        column = pl.Series(name, plan.columns[name][rows].tolist())
        if name in plan.references:
            return self._rows.row_ids().gather(column.cast(pl.Int64)).alias(name)
        return column.cast(pl.Int64) if column.dtype == pl.Null else column

    def _remember(self, result: Predictions, rows: np.ndarray) -> None:
        """Note the predictions that went out, so that `teach` can tell which ones were changed."""
        sent = pl.DataFrame(result.columns(rows, probabilities=False))
        mark = pl.col("low") if "low" in sent else pl.col("confidence").round(4).cast(pl.Float32)
        position = pl.Series("row", rows, pl.UInt32)
        written.remember_predictions(self._store, sent.select(position, "label", mark))
