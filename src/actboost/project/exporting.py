"""A label for every row of the project: given, stored by a goal, or predicted."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError, ActboostWarning
from actboost.goals import ExportPlan, Table
from actboost.goals.finish import Finish
from actboost.goals.wording import count, exact_percent
from actboost.io.exports import DRAWN, OLD
from actboost.io.write import is_ris
from actboost.project.batch_files import batch_frame
from actboost.project.goals.service import Goals
from actboost.project.layout import OutputLayout
from actboost.project.predicting import warn_if_unready
from actboost.project.reading import FilePath, Progress, notify
from actboost.project.storage import written
from actboost.project.team.report import TeamColumns
from actboost.tasks.predictions import Predictions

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
    drawn
        How many are left blank because an open proof has drawn them, and awaits their answers.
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
    drawn: int = 0
    claim: dict[str, Any] | None = None
    note: str | None = None
    failed: bool = False
    table: pl.DataFrame | None = None

    @property
    def warning(self) -> str | None:
        """Why some rows are blank, if `drawn` ones are."""
        if not self.drawn:
            return None
        return (
            f"Left blank {count(self.drawn, 'row')} that the proof has drawn, because seeing a "
            "prediction would sway the answer. Answer those rows, or clear the goal, to fill them."
        )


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
    While a goal is open, rows that it has drawn are blank until they are answered.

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
    exported = _export(
        project,
        output,
        keep=True,
        probabilities=probabilities,
        tag_columns=tag_columns,
        latest=latest,
        least_safe=least_safe,
        proved=proved,
        unproved=unproved,
        batch=batch,
        model=model,
        raw=raw,
        progress=progress,
    )
    assert exported.table is not None
    return exported.table


def write_export(project: "Project", output: FilePath, **options: Any) -> Exported:
    """Write what `export` would with these options, without holding all of it in memory.

    The result has the counts `rows`, `given` and `predicted`, and the `claim` about the file.
    """
    return _export(project, output, keep=False, **options)


def proved_rows(project: "Project") -> dict[str, Any] | None:
    """Say what `export(proved=True)` would hold; None unless the goal is an accuracy.

    The keys are `rows`, `given`, `predicted`, `text`, and `accuracy`: the highest goal in whole
    percents that is met already, and so would cover every row.
    """
    found = _proved_rows(project.goals)
    return found and found[1]


def _export(
    project: "Project",
    output: FilePath | None,
    *,
    keep: bool,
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
) -> Exported:
    """Write the export. Without `keep` it goes piece by piece, and is never all in memory."""
    goals, latest = project.goals, latest or model is not None
    if least_safe is not None and least_safe < 1:
        raise ActboostError(f"`least_safe=` must be at least 1, not {least_safe}.")
    if (proved or unproved) and proved + unproved + latest + (least_safe is not None) > 1:
        raise ActboostError(
            "Give only one of `proved=True`, `unproved=True`, `least_safe=`, `latest=True` and "
            "`model=`."
        )
    project.outputs.check(output)
    goals.find_copies()
    claim = goals.last_claim()
    done = Exported(0, claim=claim.of_export(latest=latest) if claim else None)
    among = _in_batch(project, batch)
    if proved or unproved:
        if (found := _proved_rows(goals)) is None:
            raise ActboostError(
                "Rows are proved only on the way to an accuracy. Set one with `set_goal()` and "
                "`accuracy=0.95`."
            )
        safe, done = found[0], replace(done, note=found[1]["text"])
        among = among[: len(safe)] & (safe if proved else ~safe)[: len(among)]

    plan = goals.export_plan()
    wants_model = latest or probabilities or least_safe is not None or unproved
    if plan.table is not None:
        if not (wants_model or tag_columns or batch is not None):
            return _write_table(project, plan.table, done, output, raw)
        done = replace(done, claim=None)  # The claim is about the table, and not about the rows.
    if latest:
        plan = replace(plan, labels=None, scored=None, kept=None)
    labels, failed = _labels(project, plan, among, model, progress, wants_model=wants_model)
    if not plan.predicts and not (latest or least_safe):
        labels.chosen[~labels.given & ~_has_label(plan, len(labels.given))] = -1
    if plan.originals is not None:
        _label_copies(project, labels, plan.originals)

    rows = np.arange(len(among)) if plan.order is None else plan.order
    rows, note = rows[among[rows]], done.note or (None if latest else plan.note)
    if unproved:
        return _write_batch(goals, labels, rows, replace(done, claim=None), output, raw)
    blank = _withheld(goals, len(labels.given)) & ~labels.given
    if least_safe is not None:
        rows, note = _least_safe(goals, labels, rows, least_safe)
    elif plan.result is not None and is_ris(output):
        rows, note = (
            plan.result[among[plan.result] & ~blank[plan.result]],
            "These are the rows found.",
        )
    labels.chosen[blank] = -1
    if plan.order is not None:  # A row's place in a ranking is a prediction too.
        rows = rows[np.argsort(blank[rows], kind="stable")]
    if progress:
        progress(1, 1)

    options = {"probabilities": probabilities, "tag_columns": tag_columns}
    # A bar would get in the way of rows that go to the screen.
    bar = None if output == "-" else progress
    frames = _frames(project, labels, rows, blank, plan, options, bar)
    table = pl.concat(frames) if keep else None
    project.outputs.write(frames if table is None else table, output, raw=raw)

    given, by_model = labels.given[rows], labels.by_model[rows]
    unanswered = (labels.chosen[rows] >= 0) & ~given
    old = 0 if plan.kept is None else int((unanswered & plan.kept[rows]).sum())
    if (unanswered | by_model).any() and (output is not None or least_safe is not None):
        _remember(project, labels, rows[unanswered | by_model])
    done = replace(
        done,
        rows=len(rows),
        given=int((given & ~by_model).sum()),
        predicted=int(unanswered.sum()) - old,
        model_labelled=int(by_model.sum()),
        old=old,
        drawn=int(blank[rows].sum()),
        note=note,
        failed=failed,
        table=table,
    )
    notify(filter(None, [done.warning]))
    return done


def _withheld(goals: Goals, n_rows: int) -> np.ndarray:
    """Return a mask of the hidden rows while the goal is open. After a verdict, all go out."""
    if (claim := goals.claim()) and claim.verdict == "open":
        return goals.hidden(range(n_rows))
    return np.zeros(n_rows, bool)


def _proved_rows(goals: Goals) -> tuple[np.ndarray, dict[str, Any]] | None:
    """Return a mask of the rows that are proved to reach the goal's accuracy, and an account."""
    if (claim := goals.claim()) is None:
        return None
    with goals.quick(claim.record) as goal:
        if not isinstance(goal, Finish):
            return None
        safe, answers, right = goal.safe, list(goal.learner.labels_), goal.task.right
        lower = math.floor(100 * goal.proved + 1e-9) / 100 if goal.proving else 0
    # A drawn row counts as wrong until it is answered, so the others do no worse without it.
    safe[np.setdiff1d(np.flatnonzero(_withheld(goals, len(safe))), answers)] = False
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


def _in_batch(project: "Project", batch: int | str | None) -> np.ndarray:
    """Return a mask of the rows of a batch, or of all rows."""
    if batch is None:
        return np.ones(len(project.rows), bool)
    numbers = project.rows.batch_numbers()
    last = int(numbers[-1])
    if batch != "last" and not (str(batch).isdecimal() and 1 <= int(batch) <= last):
        raise ActboostError(
            f"There is no batch {batch!r}. Give `batch=` a number from 1 to {last}, or 'last'."
        )
    return numbers == (last if batch == "last" else int(batch))


def _has_label(plan: ExportPlan, n_rows: int) -> np.ndarray:
    """Return a mask of the rows for which the goal has a label."""
    mask = np.zeros(n_rows, bool)
    if plan.labels is not None:
        mask[: len(plan.labels)] = [label is not None for label in plan.labels.tolist()]
    return mask


def _labels(
    project: "Project",
    plan: ExportPlan,
    among: np.ndarray,
    model: Any,
    progress: Progress | None,
    *,
    wants_model: bool,
) -> tuple[Predictions, bool]:
    """Return each row's label and scores, and whether the model failed.

    The model is loaded only if some row of the mask `among` needs it.
    """
    with project.store.read():
        state, n_rows, task = project.ledger.state(), len(project.rows), project.ledger.task
    scored = [plan.scored] if plan.scored else []
    covered = np.zeros(n_rows, bool)
    covered[list(state.labels)] = covered[plan.scored[0] if plan.scored else []] = True
    failed = False
    if model is not None or (
        (plan.predicts or wants_model) and not covered[: len(among)][among].all()
    ):
        project.model.require_evidence()
        try:
            classes, scores = project.model.predict(progress, model=model)
            project.model.save_fit()
            scored.insert(0, (np.arange(n_rows), scores[:n_rows], classes))
            warn_if_unready(project)
        except Exception as error:  # Whatever ails the model, the labels must get out.
            if model is not None:
                raise
            failed = True
            warnings.warn(
                f"The model failed ({type(error).__name__}: {error}), so rows that it should have "
                "predicted are left blank. The given labels are all there.",
                ActboostWarning,
                stacklevel=2,
            )

    stored = np.flatnonzero(_has_label(plan, n_rows))
    values = [] if plan.labels is None else plan.labels[stored].tolist()
    # A stored prediction may name a class that no answer has any more.
    distinct = dict.fromkeys(values) if task.single_class else values
    names = [*state.classes, *(name for _, _, classes in scored for name in classes)]
    names += [name for label in distinct for name in task.classes_in(label)]
    labels = task.predictions(list(dict.fromkeys(names)), n_rows)
    for rows, scores, classes in scored:
        labels.fill(rows, classes, scores)
    labels.put(stored, values)
    labels.give(state.values)
    labels.by_model[list(state.model_labelled)] = True
    return labels, failed


def _label_copies(project: "Project", labels: Predictions, originals: np.ndarray) -> None:
    """Give each unanswered copy the answer of a row that it repeats."""
    values = project.ledger.state().values
    answers = {originals[row]: label for row, label in values.items() if row < len(originals)}
    rows = np.flatnonzero(np.isin(originals, list(answers)) & ~labels.given[: len(originals)])
    labels.put(rows, [answers[first] for first in originals[rows]])


def _least_safe(
    goals: Goals, labels: Predictions, rows: np.ndarray, n: int
) -> tuple[np.ndarray, str | None]:
    """Return the `n` predictions of lowest confidence, and what checking them would achieve."""
    rows = rows[(labels.chosen[rows] >= 0) & ~labels.given[rows]]
    if not len(rows := rows[~goals.hidden(rows.tolist())]):
        return rows, None
    confidence, note = labels.confidence(rows), "The model is least sure about these rows."
    if goals.project.ledger.task.single_class:
        note = review_note(confidence, n)
    return rows[np.argsort(confidence, kind="stable")[:n]], note


def _write_table(
    project: "Project", table: Table, done: Exported, output: FilePath | None, raw: bool
) -> Exported:
    """Write a goal's own table in place of the rows."""
    types = {name: pl.Float64 if name in table.shares else pl.String for name in table.columns}
    frame = pl.DataFrame(table.rows, types, orient="row")
    project.outputs.write(frame, output, raw=raw)
    note = f"This is the table {table.title!r}. For a label on every row, add `latest=True`."
    return replace(done, rows=frame.height, note=note, table=frame)


def _write_batch(
    goals: Goals,
    labels: Predictions,
    rows: np.ndarray,
    done: Exported,
    output: FilePath | None,
    raw: bool,
) -> Exported:
    """Write rows to be labelled: those that a proof has drawn, then the least sure first."""
    project = goals.project
    rank = np.where(goals.hidden(rows.tolist()), -np.inf, labels.confidence(rows))
    frame = batch_frame(project, rows[np.argsort(rank, kind="stable")].tolist())
    project.outputs.write(frame, output, raw=raw, batch=True)
    return replace(done, rows=len(rows), table=frame)


def _frames(
    project: "Project",
    labels: Predictions,
    rows: np.ndarray,
    blank: np.ndarray,
    plan: ExportPlan,
    options: dict[str, bool],
    progress: Progress | None,
) -> Iterator[pl.DataFrame]:
    """Yield these rows, a chunk at a time if they are in the table's order.

    The rows of the mask `blank` show no prediction and no guess.
    """
    layout, team = OutputLayout.of(project.rows), project.ledger.state().team
    with_team = TeamColumns(team, len(project.rows)) if team else lambda rows, columns: columns

    def frame(rows: np.ndarray, cells: pl.DataFrame) -> pl.DataFrame:
        columns = {column.name: column for column in labels.columns(rows, **options)}
        if "confidence" in columns:
            columns["confidence"] = columns["confidence"].set(columns["label"].is_null(), None)
        if plan.kept is not None:
            is_old = pl.Series(plan.kept[rows] & ~labels.given[rows])
            columns["source"] = columns["source"].set(is_old, OLD)
        more = [_planned(project, plan, name, rows) for name in plan.columns]
        added = [*with_team(rows, list(columns.values())), *more]
        if len(hidden := np.flatnonzero(blank[rows])):
            added = [
                c.clone().scatter(hidden, DRAWN if c.name == "source" else None) for c in added
            ]
            guesses = (cells[name].clone() for name in project.rows.guess_columns)
            cells = cells.with_columns(column.scatter(hidden, None) for column in guesses)
        return layout.export(project.rows.row_ids(rows), cells, added)

    if len(rows) < len(labels.chosen) or (np.diff(rows) < 0).any():
        yield frame(rows, project.rows.cells(rows))
        return
    for first, cells in project.rows.chunks():
        if first < len(rows):
            yield frame(first + np.arange(cells.height), cells)
            if progress:
                progress(first + cells.height, len(rows))


def _planned(project: "Project", plan: ExportPlan, name: str, rows: np.ndarray) -> pl.Series:
    """Return one of the goal's columns."""
    values, text = plan.columns[name][rows].tolist(), project.ledger.task.format
    if name in plan.label_columns:
        return pl.Series(name, [None if y is None else text(y) for y in values], pl.String)
    if name in plan.references:
        return project.rows.row_ids().gather(pl.Series(values, dtype=pl.Int64)).alias(name)
    # The type must not depend on which rows a chunk has.
    example = next((value for value in plan.columns[name] if value is not None), 0)
    return pl.Series(name, values, pl.Series([example]).dtype)


def _remember(project: "Project", labels: Predictions, rows: np.ndarray) -> None:
    """Note the predictions that went out, so that `teach` can tell which ones were changed."""
    sent = pl.DataFrame(labels.columns(rows, probabilities=False))
    mark = pl.col("low") if "low" in sent else pl.col("confidence").round(4).cast(pl.Float32)
    position = pl.Series("row", rows, pl.UInt32)
    written.remember_predictions(project.store, sent.select(position, "label", mark))
