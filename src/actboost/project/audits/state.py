"""Where an audit stands, worked out from the project's answers.

An audit keeps no answers of its own. Its answers are those in force on the rows that it has drawn,
so correcting, undoing and renaming need no special care. A label on any other row ends it.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from actboost.audit import Audit
from actboost.errors import ActboostError
from actboost.goals.records import Verdict
from actboost.io.cells import count
from actboost.project.audits import records, wording
from actboost.project.audits.records import Record, Stored
from actboost.project.claims import Claim, Frozen
from actboost.project.ledger import Ledger
from actboost.project.rows import Rows
from actboost.project.storage.store import Store
from actboost.project.team.consensus import Consensus, beside_claim
from actboost.tasks.base import Task

# The reason of a labeller's answer to a row that was on their screen when an audit began.
LATE = "late"

_NEAR = 10  # draws


@dataclass(frozen=True)
class AuditState(Claim):
    """One audit, as one transaction saw it. Classes are numbered by their place in `classes`."""

    kind = "audit"
    record: Record
    stored: Stored
    classes: list[str]  # today's names: those predicted, then others that were answered
    columns: np.ndarray  # the class of each column of the stored probabilities
    answers: dict[int, Any]  # by draw, in the order drawn; None for a skip
    replaced: bool  # a later audit has begun
    before_goal: bool  # the goal that the project follows was set later
    later_labels: int  # given since to rows that this audit has not drawn
    uncovered_rows: int  # unlabelled now, and not among the frozen rows
    task: Task  # with the audit's tolerance
    team_note: str | None = None

    @property
    def active(self) -> bool:
        """Whether the audit can go on, and `export` writes its predictions."""
        return not (self.replaced or self.before_goal or self.later_labels)

    @property
    def verdict(self) -> Verdict:
        return self._statistics.verdict

    @property
    def warning(self) -> str | None:
        if not self.active:
            return None
        return (
            f"Labelling a row that audit {self.record.number} has not drawn, or correcting an "
            "earlier label, ends the audit and its claim."
        )

    def covers(self, *, latest: bool = False) -> bool:
        return self.active and not self.uncovered_rows and not latest

    def text(self, *, latest: bool = False) -> str:
        return str(self.report(latest=latest)["text"])

    def frozen(self) -> Frozen | None:
        if not self.active:
            return None
        n_classes, probabilities = int(self.columns.max()) + 1, self.stored.probabilities
        if n_classes < len(self.columns):
            probabilities = probabilities @ np.eye(n_classes, dtype=np.float32)[self.columns]
        return Frozen(self.stored.rows, self.classes[:n_classes], probabilities, self.predicted)

    def report(self, *, latest: bool = False) -> dict[str, Any]:
        """Return the claim and its evidence, ready for JSON."""
        record, audit = self.record, self._statistics
        answered, correct, skipped = audit.tally()
        precision, recall, names = audit.precision, audit.recall, self._class_keys()
        found: dict[str, Any] = {
            "number": record.number,
            "target": record.target,
            "confidence": record.confidence,
            "verdict": audit.verdict,
            "interval": list(audit.interval),
            "rows": record.n_rows,
            "answered": answered,
            "correct": correct,
            "skipped": skipped,
            "passed_over": max(self.answers, default=-1) + 1 - len(self.answers),
            "labels_needed": audit.labels_needed,
            "active": self.active,
            "covers": self.covers(latest=latest),
            "uncovered_rows": self.uncovered_rows,
            "baseline": wording.baseline_report(audit, self.classes),
            "classes": {
                name: {"precision": list(precision[c]), "recall": list(recall[c])}
                for c, name in names.items()
                if c in precision
            },
        }
        found |= self._criterion()
        lines = [wording.text(found, self._why_ended(latest)), self.team_note]
        return {"text": "\n".join(filter(None, lines)), **found}

    def _class_keys(self) -> dict[Any, str]:
        """Return today's name for each class as the statistics know it."""
        return dict(enumerate(self.classes))

    def _criterion(self) -> dict[str, str]:
        """Return the report's keys on what counts as right, if that is not plain."""
        return {}

    def _why_ended(self, latest: bool) -> str | None:
        if self.replaced:
            return "no longer covers the predictions: a later audit has replaced it."
        if self.later_labels:
            return (
                "no longer covers the predictions, which have changed with "
                f"{count(self.later_labels, 'later label')}. Audit again to cover them."
            )
        if self.before_goal:
            return "no longer covers the predictions, which follow a goal that was set since."
        return (
            "does not cover these predictions: they are not the audited ones." if latest else None
        )

    @cached_property
    def _statistics(self) -> Audit:
        return self.audit()

    @property
    def predicted(self) -> np.ndarray:
        """The frozen class of each draw."""
        return self.columns[self.stored.predicted]

    @property
    def _doubts(self) -> np.ndarray:
        return self.stored.doubts

    def audit(self, n_answers: int | None = None) -> Audit:
        """Return the statistics of the first `n_answers` answers, by default of all."""
        record = self.record
        settings = record.target, 1 - record.alpha, self.task
        audit = Audit.in_order(self.predicted, self._doubts, *settings)
        audit.teach(list(self.answers)[:n_answers], list(self.answers.values())[:n_answers])
        return audit

    def is_near(self, row: int) -> bool:
        """Tell whether a row has been drawn, or is one of the next few that a screen may show."""
        return bool(
            self.stored.draws_of([row])[0] < min(self.record.drawn + _NEAR, self.record.n_rows)
        )

    def waiting(self, n: int) -> list[int]:
        """Return the first `n` draws that have no answer."""
        return list(islice((d for d in range(self.record.n_rows) if d not in self.answers), n))

    def trace(self) -> list[list[float]]:
        """Return [answers, low, high] from the start until now; sparser as the answers grow."""
        answers = list(self.answers.items())
        counts = [0]
        while counts[-1] < len(answers):
            counts.append(min(counts[-1] + max(counts[-1] // 20, 1), len(answers)))
        known, audit, taught = self.stored.intervals, self.audit(0), 0
        points = []
        for n in counts:
            key = hash((self.record.alpha, self.columns.tobytes(), *self.classes, *answers[:n]))
            if key not in known:
                fresh = dict(answers[taught:n])
                audit.teach(list(fresh), list(fresh.values()))
                known[key], taught = audit.interval, n
            points.append([n, *known[key]])
        return points


@dataclass(frozen=True)
class ValueAuditState(AuditState):
    """An audit of numbers or tags, whose answers and predictions are the labels themselves."""

    def frozen(self) -> Frozen | None:
        if not self.active:
            return None
        return Frozen(self.stored.rows, self._names, self.stored.probabilities, self.predicted)

    @cached_property
    def predicted(self) -> np.ndarray:
        """The frozen label of each draw."""
        return self.task.decode(self.stored.probabilities, self._names)

    @property
    def _names(self) -> list[str]:
        return [self.classes[column] for column in self.columns]

    @cached_property
    def _doubts(self) -> np.ndarray:
        return self.task.doubt(self.stored.probabilities)

    def _class_keys(self) -> dict[Any, str]:
        given = (label for label in self.answers.values() if label is not None)
        names = [*self.classes, *chain.from_iterable(map(self.task.classes_in, given))]
        return dict(zip(names, names, strict=True))

    def _criterion(self) -> dict[str, str]:
        return {"right": self.task.right} | self.task.settings


def read_state(store: Store, rows: Rows, ledger: Ledger, of: Record | None) -> AuditState | None:
    """Return where an audit stands, by default the latest; None if there has been none."""
    with store.read() as db:
        latest = records.find(db)
        record = latest if of is None else records.find(db, of.number)
        if of is not None and record != of:
            raise ActboostError("A new audit has taken the place of this one. Open that instead.")
        if record is None:
            return None
        stored = records.load(store, record)
        names = ledger.class_names()
        state = ledger.state()
        current = list(state.answers.values())
        pool_size = len(rows)
        before_goal = bool(store.setting("goal_after_audit"))

    codes: dict[str, int] = {}
    columns = np.array([codes.setdefault(names[id_], len(codes)) for id_ in stored.class_ids])
    task = ledger.task.within(record.tolerance)
    by_value = task.name != "class"
    draws = stored.draws_of([answer.row for answer in current]).tolist()
    answers: dict[int, Any] = {}
    later_labels, uncovered = 0, pool_size - record.n_rows
    team, late, undecided = state.team, 0, 0
    for draw, answer in sorted(zip(draws, current, strict=True)):
        labelled = answer.label is not None
        uncovered -= labelled and draw == record.n_rows
        if answer.id <= record.after_answer:
            continue
        if draw >= record.drawn:
            if labelled and team and _only_late(team, answer.row, record.after_answer):
                late += draw < record.n_rows
            else:
                later_labels += labelled
        elif team and team.is_undecided(answer.row, task):
            answers[draw], undecided = None, undecided + 1
        elif labelled and by_value:
            value = state.values[answer.row]
            answers[draw] = tuple(value) if isinstance(value, list) else value
        elif answer.label is not None:
            answers[draw] = codes.setdefault(answer.label, len(codes))
        elif answer.reason == "audit":  # A row that was skipped elsewhere is still asked here.
            answers[draw] = None
    note = _team_note(team, late, undecided) if team else None
    return (ValueAuditState if by_value else AuditState)(
        record,
        stored,
        list(codes),
        columns,
        answers,
        replaced=record != latest,
        before_goal=before_goal,
        later_labels=later_labels,
        uncovered_rows=uncovered,
        task=task,
        team_note=note,
    )


def _only_late(team: Consensus, row: int, after_answer: int) -> bool:
    """Tell whether a row's answers since the freeze leave the audit standing.

    Second opinions and rulings on a row that had a label change no frozen prediction. A late answer
    replaces one by a label that counts as right, which can only raise the accuracy.
    """
    given = team.opinions.counted.get(row, [])
    return any(answer.id <= after_answer or answer.reason == LATE for answer in given)


def _team_note(team: Consensus, late: int, undecided: int) -> str:
    parts = [beside_claim(team)]
    if undecided:
        parts.append(
            f"People are split on {count(undecided, 'checked row')}: each counts as skipped, "
            "against the claim, until it is settled."
        )
    if late:
        parts.append(f"For {count(late, 'row')} a late answer has replaced the frozen prediction.")
    return " ".join(parts)
