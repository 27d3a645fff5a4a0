"""An upper confidence bound on the number of bad rows, from rows drawn with unequal chances.

A row is *bad* if its frozen prediction is wrong or, in a search, if it is wanted. Time is measured
as *exposure*. While row i is exposed it is drawn at a rate rᵢ > 1, which may follow everything
seen so far. Its *stake* wᵢ grows with its exposure, and falls by −ln(1 − 1/rᵢ) if it is drawn.
Each exp(wᵢ) is a martingale, and no two jump together, so their product over the bad rows is one
too. By Ville's inequality, with probability 1 − δ and at all times at once,

    Σ wᵢ over the bad rows < ln(1/δ).

The bound is the largest number of unanswered rows that could be bad without breaking this. Stakes
do not depend on answers, so an answer may come late, change or be taken back: the bound is simply
computed again. This is the betting of Shekhar et al., "Risk-limiting financial audits via weighted
sampling without replacement", in continuous time.
"""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

_STREAM = 0x70726F6F66  # keeps the draws apart from other uses of the same seed


class Proof:
    """The draws made so far, and the bound that follows from any answers to them.

    Parameters
    ----------
    n_rows
        The number of rows in the table.
    seed
        Seeds the draws: an integer, or a list of them. It may be changed between draws.

    Examples
    --------
    >>> proof, bad = Proof(1000, seed=0), np.zeros(1000, bool)
    >>> answered = np.zeros(1000, bool)
    >>> answered[proof.draw(np.full(1000, 2.0), 100)] = True
    >>> proof.bound(answered, bad, confidence=0.95) < 80
    True
    """

    def __init__(self, n_rows: int, seed: int | list[int]) -> None:
        self.seed = seed
        self.exposure = 0.0
        self.n_rounds = 0
        # Row i was exposed from _start[i] to _stop[i], and drawn then if _jump[i] is not zero.
        self._start, self._stop, self._jump = np.zeros((3, n_rows))

    @property
    def drawn(self) -> np.ndarray:
        """The rows drawn so far, in the order drawn."""
        rows = np.flatnonzero(self._jump)
        return rows[np.argsort(self._stop[rows], kind="stable")]

    def stakes(self, before: float = math.inf) -> np.ndarray:
        """Return each row's stake: now, or just `before` an earlier exposure was reached."""
        exposed = np.maximum(np.minimum(self._stop, before) - self._start, 0)
        return exposed + np.where(self._stop < before, self._jump, 0)

    def draw(self, rates: np.ndarray, n: int, exposure: float = math.inf) -> np.ndarray:
        """Expose rows until `n` are drawn or a further `exposure` has passed, and return those.

        Parameters
        ----------
        rates
            For each row, a finite rate above 1, or 0 to leave it out. No row is drawn twice.
        """
        rows = np.flatnonzero((rates > 0) & (self._jump == 0))
        rates = rates[rows]
        if not (np.isfinite(rates) & (rates > 1)).all():
            raise ValueError("Each rate must be 0, or finite and above 1.")
        if not n or not len(rows):
            return rows[:0]
        rng = np.random.default_rng(
            [*np.ravel(np.array(self.seed, object)), _STREAM, self.n_rounds]
        )
        clocks = rng.exponential(size=len(rows)) / rates
        n = min(n, len(rows))
        first = np.argpartition(clocks, n - 1)[:n]
        passed = min(exposure, float(clocks[first].max()))
        first = first[clocks[first] <= passed]
        first = first[np.argsort(clocks[first])]
        # A row that was left out for a while keeps its stake, as if it had joined later.
        self._start[rows] += self.exposure - self._stop[rows]
        self._stop[rows] = self.exposure + np.minimum(clocks, passed)
        self._jump[rows[first]] = np.log1p(-1 / rates[first])
        self.exposure += passed
        self.n_rounds += 1
        return rows[first]

    def restart(self, rows: np.ndarray) -> None:
        """Give up the stakes of undrawn rows, whose predictions may then change."""
        if self._jump[rows].any():
            raise ValueError("A drawn row keeps its stake, and so its prediction.")
        self._start[rows] = self._stop[rows] = self.exposure

    def bound(
        self,
        answered: np.ndarray,
        bad: np.ndarray,
        confidence: float,
        within: np.ndarray | None = None,
    ) -> int:
        """Return the most bad rows that there can be among those without an answer.

        A row that was drawn and has no answer is taken to be bad, and so are the rows that it
        stands for. The bound of an earlier moment is used where it is lower.

        Parameters
        ----------
        answered, bad
            Masks of the rows that have an answer, and of those among them found to be bad.
        confidence
            The chance that no bound ever given is too low.
        within
            A mask or positions, to bound these rows alone. Their draws must not have chosen them.
        """
        if within is not None:
            part = copy.copy(self)
            part._start, part._stop, part._jump = (  # noqa: SLF001
                array[within] for array in (self._start, self._stop, self._jump)
            )
            return part.bound(answered[within], bad[within], confidence)
        unknown = ~answered
        if not self.exposure:
            return int(unknown.sum())
        limit = -math.log1p(-confidence)
        bounds = []
        for moment in {math.inf, *self._good_moments(unknown, bad, limit)}:
            stakes = self.stakes(moment)
            totals = np.cumsum(np.append(stakes[bad].sum(), np.sort(stakes[unknown])))
            bounds.append(int(np.flatnonzero(totals < limit).max(initial=0)))
        return min(bounds)

    def _good_moments(self, unknown: np.ndarray, bad: np.ndarray, limit: float) -> list[float]:
        """Return the moments worth an exact bound. Any moment is valid, so these may be rough."""
        waiting = unknown & (self._jump < 0)
        rows = np.flatnonzero(bad | waiting)
        start, stop, jump = self._start[rows], self._stop[rows], self._jump[rows]
        order = np.argsort(stop)
        stop, jump = stop[order], jump[order]
        moments = stop[jump < 0]
        if not len(moments):
            return []
        evidence = _time_since(np.sort(start), moments) - _time_since(stop, moments)
        evidence += np.append(0, np.cumsum(jump))[np.searchsorted(stop, moments)]
        waited = np.sort(self._stop[waiting])
        rough = (limit - evidence) / moments + np.searchsorted(waited, moments)
        return [float(moments[rough.argmin()]), *waited[:1].tolist()]

    def state(self) -> dict[str, Any]:
        """Return the draws as numbers and arrays, for `restore`."""
        arrays = np.stack([self._start, self._stop, self._jump])
        return {"exposure": self.exposure, "n_rounds": self.n_rounds, "stakes": arrays}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up the draws of `state`. Rows added to the table since have no stake yet."""
        self.exposure, self.n_rounds = state["exposure"], state["n_rounds"]
        added = len(self._start) - state["stakes"].shape[1]
        self._start, self._stop, self._jump = np.pad(state["stakes"], ((0, 0), (0, added)))


def _time_since(events: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Return Σ max(moment − event, 0) over the sorted `events`, for each moment."""
    past = np.searchsorted(events, moments)
    return past * moments - np.append(0, np.cumsum(events))[past]
