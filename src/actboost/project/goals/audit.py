"""Beginning and resuming a project's audits, and `ProjectAudit`, a handle on one of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.goals.accuracy import Accuracy
from actboost.goals.checks import check_count
from actboost.goals.records import Verdict
from actboost.goals.wording import exact_percent
from actboost.project.batch_files import batch_frame
from actboost.project.batches import DEFAULT_SIZE
from actboost.project.goals.claim import Claim
from actboost.project.goals.evidence import GoalLearner
from actboost.project.goals.service import Goals
from actboost.project.reading import FilePath, Progress
from actboost.project.storage import goals as stored
from actboost.project.storage.goals import Record

if TYPE_CHECKING:
    from actboost.project.project import Project


class UniformDraws(NamedTuple):
    """An audit's `Accuracy.sample`, and the last answer that was given before it began."""

    order: np.ndarray
    answered: np.ndarray
    alpha: float
    after_answer: int


def audit(
    project: "Project",
    target: float | None = None,
    confidence: float | None = None,
    *,
    new: bool = False,
    keep: bool = False,
    tolerance: Any = None,
    progress: Progress | None = None,
) -> "ProjectAudit":
    """Resume the audit, or store the predictions and begin one; by default for 0.9 at 0.95.

    The audit becomes the project's goal. The goal that it replaces keeps its proof.

    Parameters
    ----------
    new
        Begin one although the last could be resumed.
    keep
        Resume one that has a verdict, although it does not cover rows added since.
    tolerance
        For a number, how close a prediction must be to count as right, as in 5 or "10%".
    """
    given = {"target": target, "confidence": confidence, "tolerance": tolerance}
    return ProjectAudit(project, begin_audit(project, given, new=new, keep=keep, progress=progress))


def last_audit(project: "Project") -> "ProjectAudit | None":
    """Return the latest audit, ended or not, without beginning one."""
    return ProjectAudit(project, last.id) if (last := last_record(project)) else None


def last_record(project: "Project") -> Record | None:
    """Return the record of the latest audit, ended or not."""
    return next(reversed(project.goals.records(Accuracy.name)), None)


def begin_audit(
    project: "Project",
    given: dict[str, Any],
    *,
    freeze: bool = True,
    new: bool = False,
    keep: bool = False,
    progress: Progress | None = None,
) -> int:
    """Resume the latest audit or begin one, and return its id. Settings default to the last one's.

    A new audit takes a smaller share of the risk than the last, unless that one got no answer.
    Without `freeze`, it stores the predictions when its first row is asked for.
    """
    while True:
        with project.store.write():
            last, answered = _latest(project)
            settings = dict(last.settings) if last else {"number": 1}
            settings |= {name: value for name, value in given.items() if value is not None}
            goal = Accuracy(GoalLearner(project), **settings)
            if last and not new and _resume(project, last, goal, answered=answered, keep=keep):
                return last.id
        goal.number = settings["number"] + answered
        if freeze:
            with project.model.learner() as model:
                goal.learner = GoalLearner(project, model)
                goal.freeze(progress)
        with project.store.write() as db:
            # During the fit, someone may have begun an audit, or given the last its first answer.
            now, answered_now = _latest(project)
            if (now and now.id, answered_now) == (last and last.id, answered):
                id_ = project.goals.follow(goal)
                project.reservations.withdraw_all("audit")
                if last and not answered:
                    db.execute("DELETE FROM goals WHERE id = ?", (last.id,))
                return id_


def _latest(project: "Project") -> tuple[Record | None, bool]:
    """Return the latest audit, and whether a drawn row was ever labelled, even if since undone."""
    query = """SELECT 1 FROM draws JOIN answers USING (row)
        WHERE goal = ? AND answers.id > after_answer AND action = 'label'"""
    with project.store.read() as db:
        last = last_record(project)
        return last, bool(last and db.execute(query, (last.id,)).fetchone())


def _resume(
    project: "Project", last: Record, goal: Accuracy, *, answered: bool, keep: bool
) -> bool:
    """Carry on the last audit with the settings of `goal`, and tell whether that was possible."""
    old = cast(Accuracy, project.goals.load(last))
    half_done = len(old.drawn) > 0 and old.verdict == "open"
    if not (old.proving and old.active) or (old.n_uncovered and not (keep or half_done)):
        return False
    if answered and (old.tolerance, old.confidence) != (goal.tolerance, goal.confidence):
        began = f"at {exact_percent(old.confidence)} confidence"
        began += f" with the tolerance {old.tolerance}" if old.tolerance else ""
        raise ActboostError(
            f"This audit began {began}, which cannot change once it has answers. Keep to that, or "
            "start again with `new=True`."
        )
    if old.subject == goal.subject and (last.ended or last.settings != goal.settings):
        goal.load(old.dump())
        project.goals.follow(goal, last.id)
    return old.subject == goal.subject


def uniform_draws(goals: Goals) -> UniformDraws | None:
    """Return the draws of the latest audit, ended or not."""
    with goals.project.store.read():
        if (record := last_record(goals.project)) is None or record.after_answer is None:
            return None
        with goals.quick(record) as goal:
            return UniformDraws(*cast(Accuracy, goal).sample(), record.after_answer)


class ProjectAudit:
    """An audit of a project's predictions. `Project.audit` returns it.

    Take rows with `next`, and answer them with the project's `teach` and `skip`. Every property
    reads the project file afresh. Two are equal if they are about the same stored predictions.
    """

    def __init__(self, project: "Project", id_: int) -> None:
        self._project, self._id = project, id_

    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on the accuracy of the audited predictions."""
        with self._lend() as (goal, _):
            return goal.interval

    @property
    def verdict(self) -> Verdict:
        """Whether the target is "met", "missed" or still "open"."""
        with self._lend() as (goal, _):
            return goal.verdict

    def report(self) -> dict[str, Any]:
        """Return the claim and its evidence, as `actboost audit --json` prints them."""
        with self._lend() as (goal, record):
            summary = goal.summary()
            claim = Claim.of(goal, record, summary, self._project.ledger.state().team)
        said = claim.of_export()
        found = {"text": said["text"], "target": summary.target, "confidence": summary.confidence}
        details = {key: value for key, value in summary.details.items() if key != "trace"}
        return found | details | {key: said[key] for key in ("verdict", "active", "covers")}

    def next(
        self, n: int = DEFAULT_SIZE, *, output: FilePath | None = None, raw: bool = False
    ) -> pl.DataFrame:
        """Hand out the next `n` random rows: `row_id`, the cells and an empty `label`.

        A row is given again until it is labelled or skipped. `output` and `raw` are as for
        `Project.next`.
        """
        project = self._project
        project.outputs.check(output)
        with project.store.write(), self._lend() as (goal, record):
            if record.ended or not goal.active:
                why = "it was cleared or replaced" if record.ended else "other rows have new labels"
                raise ActboostError(
                    f"This audit has ended, because {why}. Its answers are kept as labels. Start "
                    "the audit again to check the present predictions."
                )
            if rows := self._project.goals.draw(check_count(n)):
                project.reservations.hand_out(rows, "audit")
        batch = batch_frame(project, rows)
        project.outputs.write(batch, output, raw=raw, batch=True)
        return batch

    @contextmanager
    def _lend(self) -> Iterator[tuple[Accuracy, Record]]:
        with self._project.store.read() as db:
            if not (found := stored.select(db, "id = ?", self._id)):
                raise ActboostError("A new audit has taken the place of this one. Open that one.")
            with self._project.goals.quick(found[0]) as goal:
                yield cast(Accuracy, goal), found[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProjectAudit) and self._id == other._id

    def __hash__(self) -> int:
        return hash(self._id)
