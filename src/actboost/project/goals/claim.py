"""Where a project's goal stands, in the one wording that every front end shows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from actboost.goals import Goal, Summary
from actboost.goals.accuracy import Accuracy
from actboost.goals.base import NO_ROWS
from actboost.project.storage.goals import Record
from actboost.project.team.consensus import Consensus, beside_claim

_NOT_COVERED = (
    "These are the latest model's predictions, and the claim does not cover them.\n"
    "It is about the predictions that were stored for the proof, which a plain export has."
)
_ENDS_AUDIT = (
    "Labelling a row that the audit has not drawn, or correcting an earlier label, ends the audit "
    "and its claim."
)


@dataclass(frozen=True)
class Claim:
    """A goal as one transaction saw it.

    Attributes
    ----------
    active
        Whether the goal still applies. If not, the project behaves as it does without a goal.
    proving
        Whether answers now count as evidence.
    frozen
        Whether the claim is about stored predictions, and not the latest model's.
    fragile
        Whether a label on a row that the goal has not drawn would end it, as it does an audit.
    exhausted
        Whether no row is left to ask.
    holds_rows
        Whether a row on a screen stays handed out until it is answered.
    exports
        What an export holds, in a few words.
    drawn, overdue, copies
        The rows drawn, those of them that the claim is waiting for, and those that need no answer.
    """

    record: Record
    summary: Summary
    active: bool = False
    proving: bool = False
    frozen: bool = False
    fragile: bool = False
    exhausted: bool = False
    holds_rows: bool = False
    exports: str = Goal.exports
    drawn: np.ndarray = field(default_factory=lambda: NO_ROWS)
    overdue: list[int] = field(default_factory=list)
    copies: np.ndarray = field(default_factory=lambda: NO_ROWS)

    @classmethod
    def of(cls, goal: Goal, record: Record, summary: Summary, team: Consensus | None) -> "Claim":
        """Return the claim of a goal, given its summary with or without the model's estimates."""
        notes = [record.note] if record.note and summary.verdict == "open" else []
        notes += summary.notes
        if team and summary.confidence is not None:
            notes.append(beside_claim(team))
        return cls(
            record,
            replace(summary, notes=tuple(notes)),
            active=goal.active and not record.ended,
            proving=goal.proving,
            frozen=goal.freezes_predictions and goal.proving,
            fragile=isinstance(goal, Accuracy) and goal.proving,
            exhausted=goal.is_exhausted,
            holds_rows=goal.holds_rows,
            exports=goal.exports,
            drawn=goal.drawn,
            overdue=goal.overdue.tolist(),
            copies=goal.copies,
        )

    @property
    def verdict(self) -> str:
        """Whether the goal is "open", "met", "missed" or "unproved"."""
        return self.summary.verdict

    def covers(self, *, latest: bool = False) -> bool:
        """Tell whether the claim is about all of an export, by default of a plain one."""
        uncovered = self.summary.details.get("uncovered_rows")
        return self.active and not uncovered and not (latest and self.frozen)

    def of_export(self, *, latest: bool = False) -> dict[str, Any]:
        """Return what is claimed of an export, ready for JSON."""
        text = self.summary.text
        if not self.active:  # The headline would say "Goal met" of predictions that are gone.
            replaced = "This audit no longer covers the predictions: it was cleared or replaced. "
            text = replaced * bool(self.record.ended) + text.split("\n", 1)[1]
        elif latest and self.frozen:
            text = _NOT_COVERED
        return {
            "kind": self.record.kind,
            "verdict": self.verdict,
            "active": self.active,
            "covers": self.covers(latest=latest),
            "text": text,
            "warning": _ENDS_AUDIT if self.active and self.fragile else None,
        }

    @cached_property
    def described(self) -> dict[str, Any]:
        """The goal and its summary, ready for JSON."""
        record = self.record
        head = {"id": record.id, "kind": record.kind, "settings": record.settings}
        head |= {
            key: getattr(self, key)
            for key in ("proving", "frozen", "exhausted", "holds_rows", "exports")
        }
        return head | self.summary.to_dict()
