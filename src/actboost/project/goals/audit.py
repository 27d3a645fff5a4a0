"""`ProjectAudit`: a handle on one of a project's audits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.goals.accuracy import Accuracy
from actboost.goals.checks import check_count
from actboost.goals.records import Verdict
from actboost.project.batch_files import batch_frame
from actboost.project.batches import DEFAULT_SIZE
from actboost.project.goals import choosing
from actboost.project.goals.claim import Claim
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
    goals = project.goals
    given = {"target": target, "confidence": confidence, "tolerance": tolerance}
    return ProjectAudit(
        goals, choosing.begin_audit(goals, given, new=new, keep=keep, progress=progress)
    )


def last_audit(project: "Project") -> "ProjectAudit | None":
    """Return the latest audit, ended or not, without beginning one."""
    record = choosing.last_audit(project.goals)
    return record and ProjectAudit(project.goals, record.id)


def uniform_draws(goals: Goals) -> UniformDraws | None:
    """Return the draws of the latest audit, ended or not."""
    with goals.project.store.read():
        if (record := choosing.last_audit(goals)) is None or record.after_answer is None:
            return None
        with goals.quick(record) as goal:
            assert isinstance(goal, Accuracy)
            return UniformDraws(*goal.sample(), record.after_answer)


class ProjectAudit:
    """An audit of a project's predictions. `Project.audit` returns it.

    Take rows with `next`, and answer them with the project's `teach` and `skip`. Every property
    reads the project file afresh. Two are equal if they are about the same stored predictions.
    """

    def __init__(self, goals: Goals, id_: int) -> None:
        self._goals, self._id = goals, id_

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
            claim = Claim.of(goal, record, summary, self._goals.project.ledger.state().team)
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
        project = self._goals.project
        project.outputs.check(output)
        with project.store.write(), self._lend() as (goal, record):
            if record.ended or not goal.active:
                cause = (
                    "it was cleared or replaced"
                    if record.ended
                    else "other rows have been labelled"
                )
                raise ActboostError(
                    f"This audit has ended, because {cause}. Its answers are kept as labels. Start "
                    "the audit again to check the present predictions."
                )
            if rows := self._goals.draw(check_count(n)):
                project.reservations.hand_out(rows, "audit")
        batch = batch_frame(project, rows)
        project.outputs.write(batch, output, raw=raw, batch=True)
        return batch

    @contextmanager
    def _lend(self) -> Iterator[tuple[Accuracy, Record]]:
        with self._goals.project.store.read() as db:
            if not (found := stored.select(db, "id = ?", self._id)):
                raise ActboostError("A new audit has taken the place of this one. Open that one.")
            with self._goals.quick(found[0]) as goal:
                assert isinstance(goal, Accuracy)
                yield goal, found[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProjectAudit) and self._id == other._id

    def __hash__(self) -> int:
        return hash(self._id)
