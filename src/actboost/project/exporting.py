"""A label for every row of the project: given, stored by a goal, or predicted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.goals import ExportPlan, Table
from actboost.goals.finish import Finish
from actboost.goals.wording import exact_percent
from actboost.io.exports import OLD
from actboost.io.write import is_ris
from actboost.project.batch_files import batch_frame
from actboost.project.layout import OutputLayout
from actboost.project.predicting import warn_if_unready
from actboost.project.reading import FilePath, Progress, notify
from actboost.project.storage import written
from actboost.project.team.report import TeamColumns
from actboost.tasks.predictions import Predictions
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project


@dataclass(frozen=True)
class Exported:
    """What an export wrote.

    Attributes
    ----------
    rows
        The number of rows written.
    given, predicted, model_labelled, old
        How many of them are of each source. Any others have no label.
    claim
        What `Project.claim` says of what was written, or None if nothing has been claimed.
    note
        What the rows are, if they are not simply the table in its order.
    failed
        Whether the model failed, and left blank the rows that it should have predicted.
    table
        The table itself, if it was kept.
    """

    rows: int
    given: int = 0
    predicted: int = 0
    model_labelled: int = 0
    old: int = 0
    claim: dict[str, Any] | None = None
    note: str | None = None
    failed: bool = False
    table: pl.DataFrame | None = None


def export(
    project: "Project",
    output: FilePath | None = None,
    *,
    probabilities: bool = False,
    tag_columns: bool = False,
    latest: bool = False,
    least_safe: int | None = None,
    proved: bool = False,
    unproved: bool = False,
    batch: int | str | None = None,
    model: Any = None,
    raw: bool = False,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Return `row_id`, the cells, `label`, `source` and `confidence` for every row.

    A number has `low` and `high`, the ends of its 90% interval, in place of `confidence`. Under
    the goal "count" the result is the table of shares, and any option gives the rows instead.

    Parameters
    ----------
    probabilities
        Add a column `p_<class>` for each class.
    tag_columns
        Add a column `tag_<name>` for each tag: 1, 0, or blank where it is unknown.
    latest
        Predict from all labels, though an audit or a goal has frozen earlier predictions.
    least_safe
        Give only this many predicted rows: those of lowest confidence.
    proved, unproved
        Give only the rows that are proved by now to reach the goal's accuracy together, or
        only the others, as a batch with the least sure first.
    batch
        Give only the rows of this batch of added rows: its number from 1, or "last".
    model
        Predict with this in place of the engine: a name as for the command, or a scikit-learn
        classifier.
    """
    job = _Export(
        project, output, probabilities, tag_columns, latest, least_safe, proved, unproved, batch
    )
    table = replace(job, model=model, raw=raw, progress=progress).run(keep=True).table
    assert table is not None
    return table


def write_export(project: "Project", output: FilePath, **options: Any) -> Exported:
    """Write what `export` would with these options, without holding all of it in memory.

    The result has the counts `rows`, `given` and `predicted`, and the `claim` about the file.
    """
    return _Export(project, output, **options).run(keep=False)


def proved_rows(project: "Project") -> dict[str, Any] | None:
    """Say what `export(proved=True)` would hold; None unless the goal is an accuracy.

    The keys are `rows`, `given`, `predicted`, `text`, and `accuracy`: the highest goal in whole
    percents that is met already, and so would cover every row.
    """
    found = _proved_rows(project)
    return found and found[1]


@dataclass
class _Export:
    """One export. Its fields are the parameters of `export`."""

    project: "Project"
    output: FilePath | None
    probabilities: bool = False
    tag_columns: bool = False
    latest: bool = False
    least_safe: int | None = None
    proved: bool = False
    unproved: bool = False
    batch: int | str | None = None
    model: Any = None
    raw: bool = False
    progress: Progress | None = None

    def __post_init__(self) -> None:
        self.latest |= self.model is not None
        if self.least_safe is not None and self.least_safe < 1:
            raise ActboostError(f"`least_safe=` must be at least 1, not {self.least_safe}.")
        choices = self.proved + self.unproved + self.latest + bool(self.least_safe)
        if (self.proved or self.unproved) and choices > 1:
            raise ActboostError(
                "Give only one of `proved=True`, `unproved=True`, `least_safe=`, `latest=True` and "
                "`model=`."
            )

    @property
    def _wants_model(self) -> bool:
        """Whether an option asks for predictions, though the goal may export none."""
        return bool(self.latest or self.probabilities or self.least_safe or self.unproved)

    def run(self, *, keep: bool) -> Exported:
        """Write the export. Without `keep` it goes piece by piece, and is never all in memory."""
        project = self.project
        project.outputs.check(self.output)
        project.goals.find_copies()
        claim, (among, note) = project.claim(latest=self.latest), self._wanted_rows()
        plan = project.goals.export_plan()
        if plan.table is not None:
            if not (self._wants_model or self.tag_columns or self.batch is not None):
                return replace(self._write_table(plan.table), claim=claim)
            claim = None  # The claim is about the table, and not about the rows.
        if self.latest:
            plan = replace(plan, labels=None, scored=None, kept=None, note=None)
        labels, failed = self._labels(plan, among)

        rows = np.arange(len(among)) if plan.order is None else plan.order
        rows, note = rows[among[rows]], note or plan.note
        if self.unproved:
            return Exported(len(rows), note=note, table=self._write_batch(labels, rows))
        if self.least_safe:
            rows, note = self._least_safe(labels, rows, self.least_safe)
        elif plan.result is not None and is_ris(self.output):
            rows, note = plan.result[among[plan.result]], "These are the rows found."
        if self.progress:
            self.progress(1, 1)

        frames = self._frames(plan, labels, rows)
        table = pl.concat(frames) if keep else None
        project.outputs.write(frames if table is None else table, self.output, raw=self.raw)
        given, by_model = labels.given[rows], labels.by_model[rows]
        unanswered = (labels.chosen[rows] >= 0) & ~given
        old = 0 if plan.kept is None else int((unanswered & plan.kept[rows]).sum())
        if (unanswered | by_model).any() and (self.output is not None or self.least_safe):
            self._remember(labels, rows[unanswered | by_model])
        return Exported(
            rows=len(rows),
            given=int((given & ~by_model).sum()),
            predicted=int(unanswered.sum()) - old,
            model_labelled=int(by_model.sum()),
            old=old,
            claim=claim,
            note=note,
            failed=failed,
            table=table,
        )

    def _wanted_rows(self) -> tuple[np.ndarray, str | None]:
        """Return a mask of the rows that `batch`, `proved` and `unproved` leave, and a note."""
        numbers, batch = self.project.rows.batch_numbers(), self.batch
        last = int(numbers[-1])
        if batch is None:
            among = np.ones(len(numbers), bool)
        elif batch == "last" or (str(batch).isdecimal() and 1 <= int(batch) <= last):
            among = numbers == (last if batch == "last" else int(batch))
        else:
            raise ActboostError(
                f"There is no batch {batch!r}. Give `batch=` a number from 1 to {last}, or 'last'."
            )
        if not (self.proved or self.unproved):
            return among, None
        if (found := _proved_rows(self.project)) is None:
            raise ActboostError(
                "Rows are proved only on the way to an accuracy. Set one with `set_goal()` and "
                "`accuracy=0.95`."
            )
        safe, account = found
        return among[: len(safe)] & (safe == self.proved)[: len(among)], account["text"]

    def _labels(self, plan: ExportPlan, among: np.ndarray) -> tuple[Predictions, bool]:
        """Return the label and scores of each row of `among`, and whether the model failed."""
        project = self.project
        with project.store.read():
            state, n_rows, task = project.ledger.state(), len(project.rows), project.task
        scored, failed = [plan.scored] if plan.scored else [], False
        known = [*state.labels, *(plan.scored[0] if plan.scored else ())]
        lacking = not np.isin(np.flatnonzero(among), known).all()
        if self.model is not None or (lacking and (plan.predicts or self._wants_model)):
            found = self._predict(np.flatnonzero(among))
            scored, failed = [found, *scored] if found else scored, not found

        planned = [] if plan.labels is None else plan.labels.tolist()
        stored = np.flatnonzero([label is not None for label in planned])
        values = [label for label in planned if label is not None]
        # A stored prediction may name a class that no answer has any more.
        distinct = dict.fromkeys(values) if task.single_class else values
        names = [*state.classes, *(name for _, _, classes in scored for name in classes)]
        names += [name for label in distinct for name in task.classes_in(label)]
        labels = task.predictions(list(dict.fromkeys(names)), n_rows)
        for rows, scores, classes in scored:
            labels.fill(rows, classes, scores)
        if not (plan.predicts or self.latest or self.least_safe):
            labels.chosen[:] = -1
        labels.put(stored, values)
        labels.give(state.values)
        labels.by_model[list(state.model_labelled)] = True

        if (originals := plan.originals) is not None:
            # An unanswered copy takes the answer of a row that it repeats.
            answers = {originals[r]: y for r, y in state.values.items() if r < len(originals)}
            copies = np.isin(originals, list(answers)) & ~labels.given[: len(originals)]
            labels.put(np.flatnonzero(copies), [answers[first] for first in originals[copies]])
        return labels, failed

    def _predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]] | None:
        """Return the rows, their scores and the classes of those; None if the engine fails."""
        model = self.project.model
        model.require_evidence()
        try:
            with model.learner(self.model) as learner:
                some = rows if len(rows) < len(learner) else None  # All rows need no copy.
                scores = learner.scores(rows=some, progress=self.progress)
                classes = [str(name) for name in learner.classes_]
            model.save_fit()
        except Exception as error:  # Whatever ails the model, the labels must get out.
            if self.model is not None:
                raise
            note = (
                f"The model failed ({type(error).__name__}: {error}), so rows that it should have "
                "predicted are left blank. The given labels are all there."
            )
            notify([note])
            return None
        warn_if_unready(self.project)
        return rows, scores, classes

    def _least_safe(
        self, labels: Predictions, rows: np.ndarray, n: int
    ) -> tuple[np.ndarray, str | None]:
        """Return the `n` predictions of lowest confidence, and what checking them would achieve."""
        rows = rows[(labels.chosen[rows] >= 0) & ~labels.given[rows]]
        if not len(rows := rows[~self.project.goals.hidden(rows.tolist())]):
            return rows, None
        confidence, note = labels.confidence(rows), "The model is least sure about these rows."
        if self.project.task.single_class:
            note = review_note(confidence, n)
        return rows[np.argsort(confidence, kind="stable")[:n]], note

    def _write_table(self, table: Table) -> Exported:
        """Write a goal's own table in place of the rows."""
        types = {name: pl.Float64 if name in table.shares else pl.String for name in table.columns}
        frame = pl.DataFrame(table.rows, types, orient="row")
        self.project.outputs.write(frame, self.output, raw=self.raw)
        note = f"This is the table {table.title!r}. For a label on every row, add `latest=True`."
        return Exported(frame.height, note=note, table=frame)

    def _write_batch(self, labels: Predictions, rows: np.ndarray) -> pl.DataFrame:
        """Write rows to be labelled: those that a proof has drawn, then the least sure first."""
        rank = np.where(self.project.goals.hidden(rows.tolist()), -np.inf, labels.confidence(rows))
        frame = batch_frame(self.project, rows[np.argsort(rank, kind="stable")].tolist())
        self.project.outputs.write(frame, self.output, raw=self.raw, batch=True)
        return frame

    def _frames(
        self, plan: ExportPlan, labels: Predictions, rows: np.ndarray
    ) -> Iterator[pl.DataFrame]:
        """Yield these rows, a chunk at a time if they are in the table's order."""
        table, team = self.project.rows, self.project.ledger.state().team
        with_team = TeamColumns(team, len(table)) if team else lambda rows, columns: columns
        options = {"probabilities": self.probabilities, "tag_columns": self.tag_columns}

        def frame(rows: np.ndarray, cells: pl.DataFrame) -> pl.DataFrame:
            columns = {column.name: column for column in labels.columns(rows, **options)}
            if "confidence" in columns:
                columns["confidence"] = columns["confidence"].set(columns["label"].is_null(), None)
            if plan.kept is not None:
                is_old = pl.Series(plan.kept[rows] & ~labels.given[rows])
                columns["source"] = columns["source"].set(is_old, OLD)
            more = [self._goal_column(plan, name, rows) for name in plan.columns]
            added = [*with_team(rows, list(columns.values())), *more]
            return OutputLayout.of(table).export(table.row_ids(rows), cells, added)

        if len(rows) < len(labels.chosen) or (np.diff(rows) < 0).any():
            yield frame(rows, table.cells(rows))
            return
        for first, cells in table.chunks():
            if first < len(rows):
                yield frame(first + np.arange(cells.height), cells)
                if self.progress and self.output != "-":  # A bar would get in the rows' way.
                    self.progress(first + cells.height, len(rows))

    def _goal_column(self, plan: ExportPlan, name: str, rows: np.ndarray) -> pl.Series:
        values, text = plan.columns[name][rows].tolist(), self.project.task.format
        if name in plan.label_columns:
            return pl.Series(name, [None if y is None else text(y) for y in values], pl.String)
        if name in plan.references:
            return self.project.rows.row_ids().gather(pl.Series(values, dtype=pl.Int64)).alias(name)
        # The type must not depend on which rows a chunk has.
        example = next((value for value in plan.columns[name] if value is not None), 0)
        return pl.Series(name, values, pl.Series([example]).dtype)

    def _remember(self, labels: Predictions, rows: np.ndarray) -> None:
        """Note the predictions that went out, so that `teach` can tell which ones were changed."""
        sent = pl.DataFrame(labels.columns(rows, probabilities=False))
        mark = pl.col("low") if "low" in sent else pl.col("confidence").round(4).cast(pl.Float32)
        position = pl.Series("row", rows, pl.UInt32)
        written.remember_predictions(self.project.store, sent.select(position, "label", mark))


def _proved_rows(project: "Project") -> tuple[np.ndarray, dict[str, Any]] | None:
    """Return a mask of the rows that are proved to reach the goal's accuracy, and an account."""
    if (claim := project.goals.claim()) is None:
        return None
    with project.goals.quick(claim.record) as goal:
        if not isinstance(goal, Finish):
            return None
        safe, answers, right = goal.safe, list(goal.learner.labels_), goal.task.right
        lower = math.floor(100 * goal.proved + 1e-9) / 100 if goal.proving else 0
    # A drawn row counts as wrong until it is answered, so the others do no worse without it.
    if claim.verdict == "open":
        safe[np.setdiff1d(claim.drawn, answers)] = False
    n, given = int(safe.sum()), int(safe[answers].sum())
    text = (
        f"The {n:,} proved rows hold {count(given, 'answer')} and {count(n - given, 'prediction')}."
    )
    if n > given:
        text += (
            f" With {exact_percent(goal.confidence)} confidence, at least "
            f"{exact_percent(goal.accuracy)} of them are {right}, counting the answers as right."
        )
    if n < len(safe):
        text += f" Nothing is claimed of the other {len(safe) - n:,}."
    if n < len(safe) and lower:
        text += f" A goal of {exact_percent(lower)} is met already, and would cover every row."
    counts = {"rows": n, "given": given, "predicted": n - given}
    return safe, counts | {"accuracy": lower or None, "text": text}


def review_note(confidence: np.ndarray, n: int) -> str:
    """Say what checking the `n` least confident of these predictions would achieve."""
    errors = np.sort(1 - np.asarray(confidence, float))[::-1]
    if n >= len(errors):
        return "These are all the predictions."
    if not errors.sum():
        return "The model doubts none of its predictions, so these are no less safe than the rest."
    return (
        f"Forecast: these hold {errors[:n].sum() / errors.sum():.0%} of the mistakes that the "
        f"model expects, and about {min(1 - errors[n:].mean(), 0.99):.0%} of the rest are right."
    )
