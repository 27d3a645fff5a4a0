"""Maximize and Minimize: find the best row in few answers."""

import heapq
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from actboost.errors import ActboostError
from actboost.goals.base import Goal
from actboost.goals.records import Summary, Verdict
from actboost.words import count

if TYPE_CHECKING:
    from actboost.engine.search import Search

_LEADERS = 10  # the best rows that a summary lists
_EXPLORING = 5  # answers before which the rows are spread over the table, not chosen for promise


class Optimise(Goal):
    """Asks for the rows whose number may be the best. It proves nothing about the other rows."""

    sign: ClassVar[int]
    extreme: ClassVar[str]
    holds_rows = True

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        if not self.suits(learner.task):
            raise ActboostError(
                f'Only a number has a {self.extreme} value. Start with `task="number"`.'
            )
        self._latest: Search | None = None

    @classmethod
    def suits(cls, task: Any) -> bool:
        """Tell whether the labels can be ordered."""
        return task.ordered

    @property
    def verdict(self) -> Verdict:
        """It is "open" until every row is answered or skipped: stop when you have had enough."""
        return "open" if self._askable().any() else "met"

    @property
    def best(self) -> tuple[int, float] | None:
        """The position and the answer of the best row so far, or None before any answer."""
        return max(self.learner.labels_.items(), key=lambda a: self.sign * a[1], default=None)

    @property
    def chance_of_better(self) -> float | None:
        """The model's opinion of the chance that an untried row is better, once it has one."""
        if self.verdict == "met":
            return 0.0
        search = self._search(free := self._askable())
        return search.chance_of_better(free) if search else None

    def quick_summary(self) -> Summary:
        best, n = self.best, len(self.learner.labels_)
        claim, notes = "No row has been answered yet.", []
        if best:
            value = self.learner.task.format(best[1])
            answers, name = count(n, "answer"), self.provenance.row_name(best[0])
            claim = f"The {self.extreme} of {answers} is {value}, in row {name}."
        if self.verdict == "met":
            claim += " No row is left to try."
        if failed := len(self.skipped - set(self.learner.labels_)):
            notes.append(f"Nothing is known of the {count(failed, 'skipped row')}.")
        row, number = best or (None, None)
        ranked = heapq.nlargest(_LEADERS, self.learner.labels_.items(), lambda a: self.sign * a[1])
        leaders = [
            {"row": at, "id": self.provenance.row_name(at), "value": value} for at, value in ranked
        ]
        return Summary(
            title=f"Find the {self.extreme} number",
            verdict=self.verdict,
            stage="exploring" if n < _EXPLORING else "searching",
            claim=claim,
            notes=tuple(notes),
            details={"best_row": row, "best": number, "leaders": leaders},
        )

    def summary(self) -> Summary:
        quick, chance, opinion = self.quick_summary(), self.chance_of_better, ""
        if chance is not None and self.verdict == "open":
            words = (
                "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
            )
            opinion = f"In the model's opinion, the chance that a better row remains is {words}."
        return replace(quick, opinion=opinion, details=quick.details | {"chance_of_better": chance})

    def _choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        if search := self._search(free):
            return search.choose(n, free, pending)
        return self.learner.query(n, exclude=np.flatnonzero(~free), pending=pending)

    def _search(self, free: np.ndarray) -> "Search | None":
        """Return the model's search; None while exploring, or if only copies are `free`."""
        from actboost.engine.search import Search  # loads numba, which a verdict does not need

        fit = self.learner.fit_
        if len(fit.rows) < _EXPLORING or not fit.ready:
            return None
        if self._latest is None or self._latest.fit is not fit:
            self._latest = Search(fit, self.sign)
        return self._latest if free[self._latest.rows].any() else None


class Maximize(Optimise):
    """Find the row with the largest number, in few answers. Skip an experiment that failed.

    Parameters
    ----------
    learner
        An `ActiveLearner` with `task="number"`.

    Examples
    --------
    >>> from actboost import ActiveLearner
    >>> x = np.arange(100)
    >>> goal = Maximize(ActiveLearner(x[:, None], task="number"))
    >>> for _ in range(15):
    ...     rows = goal.query()
    ...     goal.teach(rows, -((x[rows] - 70) ** 2))
    >>> goal.best
    (70, 0.0)
    """

    name, sign, extreme = "maximize", 1, "largest"
    question = "Find the row with the largest number"


class Minimize(Optimise):
    """Find the row with the smallest number, in few answers. See `Maximize`.

    Parameters
    ----------
    learner
        An `ActiveLearner` with `task="number"`.
    """

    name, sign, extreme = "minimize", -1, "smallest"
    question = "Find the row with the smallest number"
