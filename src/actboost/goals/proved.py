"""Goals that end when a `Proof` shows that few enough bad rows have no answer."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from actboost.audit.inputs import check_share
from actboost.audit.planner import Plan, plan
from actboost.audit.proof import Proof
from actboost.engine.numerics import as_seed
from actboost.goals.base import Goal, Verdict

_CAUGHT_UP = 0.95  # the share of the others' stake from which a row no longer counts as late


class ProvedGoal(Goal):
    """A goal with a claim that holds however wrong the model is.

    A subclass says which answers show a bad row, and how many bad rows may stay unanswered.

    Parameters
    ----------
    learner
        An `ActiveLearner`.
    confidence
        The chance that the claim is never wrong, however often it is looked at.
    random_state
        Seeds the draws. By default, the learner's seed.
    """

    def __init__(self, learner: Any, confidence: float = 0.95, random_state: Any = None) -> None:
        super().__init__(learner)
        self.confidence = check_share(confidence, "confidence")
        seed = learner.seed if random_state is None else as_seed(random_state)
        self._proof = Proof(self._n_rows, seed)

    @abstractmethod
    def _is_bad(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        """Tell which of these answered rows are bad."""

    @abstractmethod
    def _allowed(self) -> int:
        """Return how many bad rows may stay without an answer."""

    @property
    def bound(self) -> int:
        """The most bad rows that there can be among those without an answer."""
        return self._proof.bound(self._answered(), self._bad(), self.confidence)

    @property
    def verdict(self) -> Verdict:
        """Whether the goal is "met" or still "open". Look as often as you like."""
        return "met" if self.bound <= self._allowed() else "open"

    @property
    def proving(self) -> bool:
        """Whether answers now count as evidence, so that no guess may be shown beside a row."""
        return self._proof.exposure > 0

    @property
    def overdue(self) -> np.ndarray:
        """The rows that were drawn and are neither answered nor skipped, in the order drawn."""
        return self._overdue(self._askable())

    def _bad(self) -> np.ndarray:
        """Return a mask of the answered rows that are bad, among those that have a stake."""
        bad, labels = np.zeros(self._n_rows, bool), self.learner.labels_
        rows = np.fromiter(labels, np.int64, len(labels))
        rows = rows[self._proof.stakes()[rows] != 0]
        if len(rows):
            bad[rows] = self._is_bad(rows, [labels[row] for row in rows.tolist()])
        return bad

    def _plan(
        self,
        doubts: np.ndarray,
        free: np.ndarray,
        allowed: int | None = None,
        stakes: np.ndarray | None = None,
    ) -> Plan:
        """Plan the rest of the proof on the rows `free`, given each row's chance of being bad.

        Other rows that are not skipped are expected to be answered, and are not in the cost.
        """
        stakes = self._proof.stakes() if stakes is None else stakes
        askable, free = self._askable(), free.copy()
        free[self._proof.drawn] = False
        expected, skipped = askable & ~free, ~askable & ~self._answered()
        evidence = stakes[self._bad()].sum() + stakes[expected] @ doubts[expected]
        shortfall = -math.log1p(-self.confidence) - evidence
        allowed = self._allowed() if allowed is None else allowed
        whole = plan(doubts, stakes, free, skipped, shortfall, allowed)
        # Rows that joined late may be all that needs exposing.
        late = free & (stakes < _CAUGHT_UP * stakes[free].max(initial=0))
        if late.sum() <= allowed / 2:
            return whole
        part = plan(doubts, stakes, late, skipped | free & ~late, shortfall, allowed)
        return part if part.exposure and part.cost < whole.cost else whole

    def _overdue(self, free: np.ndarray) -> np.ndarray:
        """Return the rows of `free` that were drawn earlier, in the order drawn."""
        drawn = self._proof.drawn
        return drawn[free[drawn]]

    def _prove(self, n: int, doubts: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return up to `n` rows: unanswered draws, new draws, and picks, the most doubtful first.

        Nothing is drawn while the plan has `n` rows to pick.
        """
        overdue = self._overdue(free)[:n]
        if len(overdue) == n:
            return overdue
        planned = self._plan(doubts, free)
        room = min(n - len(overdue), math.ceil(planned.cost))
        picked = np.isinf(planned.rates)
        picks = most_doubtful(doubts, picked, room)
        drawn = picks[:0]
        if planned.exposure and len(picks) < room:
            rates = np.where(picked, 0, planned.rates)
            drawn = self._proof.draw(rates, n - len(overdue) - len(picks), planned.exposure)
        return np.concatenate([overdue, drawn, picks])

    def _held_back(self) -> tuple[str, ...]:
        """Return notes on the skipped rows that keep the goal open."""
        if self.verdict == "met":
            return ()
        askable = self._askable()
        skipped, notes = int((~askable & ~self._answered()).sum()), []
        if skipped:
            notes.append(f"Skipped rows count against the claim until answered: {skipped:,}.")
        if not askable.any():
            notes.append("Only skipped rows are left. Answer some of them, or lower the goal.")
        return tuple(notes)

    def _facts(self) -> dict[str, str]:
        drawn = self._proof.drawn
        return super()._facts() | {
            "Drawn at random": f"{len(drawn):,} ({self._answered()[drawn].sum():,} answered)",
            "Method": (
                "rows drawn without replacement, with chances that follow the model's doubt, and "
                "an anytime-valid betting bound (Ville's inequality). The bound assumes nothing "
                "about the model, and counts the answers given as right"
            ),
            "Confidence": f"{100 * self.confidence:g}%",
            "Seed": str(self._proof.seed),
        }

    def _state(self) -> dict[str, Any]:
        return {"seed": self._proof.seed} | self._proof.state()

    def _restore(self, state: Mapping[str, Any]) -> None:
        self._proof = Proof(self._n_rows, state["seed"])
        self._proof.restore(state)


def most_doubtful(doubts: np.ndarray, among: np.ndarray, n: int) -> np.ndarray:
    """Return up to `n` rows of the mask `among`, the most doubtful first."""
    rows = np.flatnonzero(among)
    return rows[np.argsort(-doubts[rows], kind="stable")[:n]]
