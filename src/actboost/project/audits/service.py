"""Starting, resuming and answering a project's audits."""

import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.goals.checks import check_count, check_share
from actboost.goals.records import Verdict
from actboost.project.audits import records
from actboost.project.audits.records import Record
from actboost.project.audits.state import AuditState, read_state
from actboost.project.audits.wording import percent
from actboost.project.batch_files import BatchFiles
from actboost.project.batches import DEFAULT_SIZE
from actboost.project.ledger import Ledger, Recorded
from actboost.project.model import ProjectModel
from actboost.project.outputs import Outputs
from actboost.project.reading import FilePath, Progress
from actboost.project.rows import Rows
from actboost.project.storage.answers import Author
from actboost.project.storage.reservations import Reservations
from actboost.project.storage.store import Store

DEFAULT_TARGET, DEFAULT_CONFIDENCE = 0.9, 0.95
# A front end may show rows ahead of their answers, but may not pick them.
_LOOK_AHEAD = 100


class Audits:
    """The audits of one project. A method's `record` names one; by default the latest."""

    def __init__(
        self,
        store: Store,
        rows: Rows,
        ledger: Ledger,
        reservations: Reservations,
        model: ProjectModel,
        files: BatchFiles,
        outputs: Outputs,
    ) -> None:
        self._store, self._rows, self._ledger = store, rows, ledger
        self._reservations, self._model = reservations, model
        self._files, self._outputs = files, outputs

    def state(self, record: Record | None = None) -> AuditState | None:
        """Return where an audit stands, ended or not; None if there has been none."""
        return read_state(self._store, self._rows, self._ledger, record)

    def latest(self) -> "ProjectAudit | None":
        """Return the last audit, ended or not. This fits nothing and writes nothing."""
        with self._store.read() as db:
            record = records.find(db)
        return ProjectAudit(self, record) if record else None

    def open(
        self,
        target: float | None,
        confidence: float | None,
        *,
        new: bool,
        keep: bool = False,
        tolerance: Any = None,
        progress: Progress | None = None,
    ) -> "ProjectAudit":
        """Resume the audit, or freeze the predictions and begin one.

        `target`, `confidence` and `tolerance` default to those of the last audit. With `keep`, an
        audit that is active is resumed although rows have been added.
        """
        last = self.state()
        if target is None:
            target = last.record.target if last else DEFAULT_TARGET
        if confidence is None:
            confidence = last.record.confidence if last else DEFAULT_CONFIDENCE
        target = check_share(target, "target", allow_one=True)
        confidence = check_share(confidence, "confidence")
        if tolerance is None and last:
            tolerance = last.record.tolerance
        tolerance = self._ledger.task.within(tolerance).settings.get("tolerance")
        resumed = last and not new and (last.active if keep else _resumable(last))
        if last and resumed and tolerance != last.record.tolerance:
            if self._has_spent(last.record):
                raise ActboostError(
                    f"This audit began with the tolerance {last.record.tolerance}, which cannot "
                    "change once it has answers. Start again with `new=True`."
                )
            resumed = False
        if last is None or not resumed:
            settings = target, confidence, tolerance
            return self._begin(last.record if last else None, settings, progress)

        with self._store.write() as db:
            if confidence != last.record.confidence and self._has_spent(last.record):
                raise ActboostError(
                    f"This audit began at {percent(last.record.confidence)} confidence, which "
                    "cannot change once it has answers. Leave out `confidence=`, or start again "
                    "with `new=True`."
                )
            db.execute(
                "UPDATE audits SET target = ?1, confidence = ?2 "
                "WHERE id = ?3 AND (target != ?1 OR confidence != ?2)",
                (target, confidence, last.record.number),
            )
        return ProjectAudit(self, last.record)

    def hand_out(self, record: Record, n: int, output: FilePath | None, raw: bool) -> pl.DataFrame:
        """Give the next `n` random rows as a batch."""
        self._outputs.check(output)
        with self._store.write() as db:
            now = self._active(record)
            draws = now.waiting(check_count(n))
            rows = now.stored.rows[draws].tolist()
            if rows:
                _draw_through(db, record, draws[-1])
                self._reservations.hand_out(rows, "audit")
        batch = self._files.frame(rows)
        self._outputs.write(batch, output, raw=raw, batch=True)
        return batch

    def upcoming(self, n: int, session: str, who: str) -> list[int]:
        """Reserve a session's next rows: those that it holds, then the first that no other does."""
        with self._store.write(counted=False):
            now = self.state()
            if now is None or not now.active:
                return []
            held = [r for r in self._reservations.in_sessions() if r.reason == "audit"]
            others = {r.row for r in held if r.session != session}
            own = {r.row for r in held if r.session == session}
            waiting = now.stored.rows[now.waiting(n + len(held))].tolist()
            rows = sorted(waiting, key=lambda row: (row not in own, row in others))[:n]
            if set(rows) != own:
                self._reservations.hold(session, who, rows, "audit")
        return rows

    def answer(
        self,
        row: int,
        label: object,
        author: Author,
        seen: Mapping[int, int] | None = None,
        *,
        undrawn: str | None = None,
    ) -> Recorded:
        """Commit the label of a row that has been drawn or soon will be. None skips it.

        An answer that comes after the audit has ended is kept as an ordinary label. With
        `undrawn`, so is one to a row that is not drawn, and that is its reason.
        """
        with self._store.write() as db:
            now = self.state()
            if now is None:
                raise ActboostError("No audit is under way. Start one first.")
            draw = int(now.stored.draws_of([row])[0]) if row >= 0 else now.record.n_rows
            drawn = draw < min(now.record.drawn + _LOOK_AHEAD, now.record.n_rows)
            # With `seen`, the row was on a screen, and so came from an audit since replaced.
            if not now.active or ((seen or undrawn) and not drawn):
                reason = undrawn or "random"
                return self._ledger.record([row], [label], author, reason=reason, seen=seen)
            if not drawn:
                raise ActboostError("The audit has not drawn that row. Answer the rows it shows.")
            _draw_through(db, now.record, draw)
            if draw not in now.answers and label is None:
                # Otherwise a row that an earlier audit skipped would count as a repeat.
                self._reservations.hand_out([row], "audit")
            return self._ledger.record([row], [label], author, reason="audit", seen=seen)

    def _active(self, record: Record) -> AuditState:
        now = self.state(record)
        assert now is not None
        if not now.active:
            cause = "a later one has begun" if now.replaced else "other rows have been labelled"
            cause = "a goal has been set" if now.before_goal else cause
            raise ActboostError(
                f"This audit has ended, because {cause}. Its answers are kept as labels. Start "
                "the audit again to check the present predictions."
            )
        return now

    def _has_spent(self, record: Record) -> bool:
        """Tell whether any drawn row was ever labelled. An undo does not unsee the evidence."""
        with self._store.read() as db:
            now = self.state(record)
            query = "SELECT row FROM answers WHERE id > ? AND action = 'label'"
            rows = [row for (row,) in db.execute(query, (record.after_answer,))]
        assert now is not None
        return bool((now.stored.draws_of(rows) < now.record.drawn).any())

    def _begin(
        self,
        last: Record | None,
        settings: tuple[float, float, str | None],
        progress: Progress | None,
    ) -> "ProjectAudit":
        self._unlabelled()  # Refuse before the slow part.
        classes, probabilities = self._model.predict(progress)
        ids = {name: id_ for id_, name in self._ledger.class_names().items()}
        with self._store.write() as db:
            # If someone else began an audit during the fit, join that one.
            if records.find(db) == last:
                if last and not self._has_spent(last):
                    db.execute("DELETE FROM audits WHERE id = ?", (last.number,))
                self._reservations.withdraw_all("audit")
                rows = self._unlabelled()
                rows = rows[rows < len(probabilities)]
                class_ids = [ids[name] for name in classes]
                records.freeze(self._store, rows, class_ids, probabilities, *settings)
                if self._store.setting("goal_after_audit"):
                    self._store.set(goal_after_audit=False)
            record = records.find(db)
        assert record is not None
        return ProjectAudit(self, record)

    def _unlabelled(self) -> np.ndarray:
        """Return the rows to audit, or raise if there is nothing to audit."""
        labels, task = self._ledger.state().values, self._ledger.task
        rows = np.delete(np.arange(len(self._rows)), list(labels))
        if not len(rows):
            raise ActboostError("Every row has a label, so there are no predictions to audit.")
        if not self._model.is_ready:
            raise ActboostError(
                f"There is no model to audit without {task.requirement}. Label more first."
            )
        return rows


class ProjectAudit:
    """An audit of a project's frozen predictions. `Project.audit` returns it.

    Take rows with `next`, and answer them with the project's `teach` and `skip`. Every property
    reads the project file afresh. Two are equal if they are about the same frozen predictions.
    """

    def __init__(self, audits: Audits, record: Record) -> None:
        self._audits, self.record = audits, record

    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on the accuracy of the frozen predictions."""
        return self.state().audit().interval

    @property
    def verdict(self) -> Verdict:
        """Whether the target is "met", "missed" or still "open"."""
        return self.state().verdict

    def report(self) -> dict[str, Any]:
        """Return the claim and its evidence, as `actboost audit --json` prints them."""
        return self.state().report()

    def next(
        self, n: int = DEFAULT_SIZE, *, output: FilePath | None = None, raw: bool = False
    ) -> pl.DataFrame:
        """Hand out the next `n` random rows: `row_id`, the cells and an empty `label`.

        A row is given again until it is labelled or skipped. `output` and `raw` are as for
        `Project.next`.
        """
        return self._audits.hand_out(self.record, n, output, raw)

    def state(self) -> AuditState:
        """Return the audit as it stands now."""
        now = self._audits.state(self.record)
        assert now is not None
        return now

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProjectAudit) and self.record == other.record

    def __hash__(self) -> int:
        return hash(self.record)


def _resumable(last: AuditState) -> bool:
    """Tell whether to carry on. New rows call for a new audit, unless one is half done."""
    half_done = last.record.drawn > 0 and last.verdict == "open"
    return last.active and (half_done or not last.uncovered_rows)


def _draw_through(db: sqlite3.Connection, record: Record, draw: int) -> None:
    query = "UPDATE audits SET drawn = ?1 WHERE id = ?2 AND drawn < ?1"
    db.execute(query, (draw + 1, record.number))
