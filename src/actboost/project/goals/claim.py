"""A goal's claim, in the one wording that every front end shows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from actboost.goals import ExportPlan, Goal, Summary
from actboost.project.claims import Claim
from actboost.project.team.consensus import Consensus, beside_claim


class GoalClaim(Claim):
    """What a goal has proved by now. No answer ends it: the bound is computed again.

    Attributes
    ----------
    overdue
        The rows whose answers the claim is waiting for.
    copies
        The rows that repeat another, and need no answer.
    """

    def __init__(
        self, goal: Goal, export_plan: Callable[[], ExportPlan], team: Consensus | None
    ) -> None:
        self.kind, self.overdue, self.copies = goal.name, goal.overdue.tolist(), goal.copies
        self._summary, self._export_plan = with_team(goal.quick_summary(), team), export_plan
        self._described = describe(goal, self._summary)
        self._frozen = goal.freezes_predictions and goal.proving

    @property
    def verdict(self) -> str:
        return self._summary.verdict

    @property
    def active(self) -> bool:
        return True

    def covers(self, *, latest: bool = False) -> bool:
        return not (latest and self._frozen)

    def text(self, *, latest: bool = False) -> str:
        if self.covers(latest=latest):
            return self._summary.text
        return (
            "These are the latest model's predictions, and nothing is proved about them.\n"
            "The goal's claim is about the predictions that it froze, which a plain export has."
        )

    def export_plan(self) -> ExportPlan:
        return self._export_plan()

    def described(self) -> dict[str, Any]:
        """Return `describe` of the goal, without the model's opinions."""
        return self._described


def with_team(summary: Summary, team: Consensus | None) -> Summary:
    """Return a summary that also says how often the team, if there is one, disagrees."""
    return replace(summary, notes=(*summary.notes, beside_claim(team))) if team else summary


def describe(goal: Goal, summary: Summary) -> dict[str, Any]:
    """Return a goal and its summary, ready for JSON."""
    head = {"kind": goal.name, "settings": goal.settings, "proving": goal.proving}
    return head | summary.to_dict()
