"""The `Proof` for a search, where the number of rows that may be missed is small.

The draws are `Proof`'s. But there one bet serves every hypothesis about the number of bad rows, so
it must hold something back in case one is drawn. Here each total T of wanted rows has a bet of its
own, which costs no confidence, since only one T is true. With m found and k allowed to be missed,
T stakes the share

    θ = (k + 1) / (T − m), kept between a floor and 1, and never lowered.

A row's stake under T grows by θ for each unit of exposure, and falls by −ln(1 − θ/r) if the row is
drawn at the rate r. θ is fixed before each draw, so `Proof`'s argument holds for each T. The
hypothesis that just k + 1 are missing stakes everything: if one more is found, it is no longer a
failure. Those with more missing gain as fast from a smaller share, and keep the rest.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from actboost.goals.proof.stakes import Proof

# Without a floor, no hypothesis would fall before the last, and an early stop would prove nothing.
LEAST_SHARE = 0.6
_FASTEST = 100.0  # the rate of a row that a plan would have picked
_ROUNDING = 1e-6  # of an exposure
_MOST_CATCH_UPS = 10
_FEW_GROUPS = 200  # up to this many, sorting rows into groups costs more than it saves


class _Rows(NamedTuple):
    """Groups of rows with equal stakes, and how many rows each has."""

    spent: np.ndarray  # a row for each group: its exposure in each period
    period: np.ndarray  # in which it was drawn
    inverse_rate: np.ndarray  # at that time; 0 if it was not drawn
    sizes: np.ndarray

    def stakes(self, shares: np.ndarray) -> np.ndarray:
        """Return each group's stake under each hypothesis, given its share in each period."""
        return shares @ self.spent.T + np.log1p(-shares[:, self.period] * self.inverse_rate)


class RecallProof(Proof):
    """The draws made so far, and the bound on the wanted rows that are unread.

    Call `aim` before drawing. In `bound`, `bad` must mark every row found, exposed or not.

    Examples
    --------
    >>> proof, found = RecallProof(1000, seed=0), np.zeros(1000, bool)
    >>> proof.aim(n_found=0, allowed=2)
    >>> read = np.isin(np.arange(1000), proof.draw(np.full(1000, 1.01), 1000, exposure=1.0))
    >>> proof.bound(read, found, confidence=0.95), bool(600 < read.sum() < 680)
    (2, True)
    """

    def __init__(self, n_rows: int, seed: int | list[int]) -> None:
        super().__init__(n_rows, seed)
        self._periods = np.zeros((0, 3))  # the exposure at which each began, with its m and k + 1
        self._joined = np.full(n_rows, np.inf)  # the exposure at which each row was first exposed

    def aim(self, n_found: int, allowed: int) -> None:
        """Set the bets of the draws to come."""
        if not len(self._periods) or self._periods[-1, 1:].tolist() != [n_found, allowed + 1]:
            past = self._periods[self._periods[:, 0] < self.exposure]
            self._periods = np.vstack([past, [self.exposure, n_found, allowed + 1]])

    def draw(self, rates: np.ndarray, n: int, exposure: float = math.inf) -> np.ndarray:
        """Expose rows until `n` are drawn or a further `exposure` has passed, and return those."""
        self._joined[(rates > 0) & np.isinf(self._joined)] = self.exposure
        return super().draw(rates, n, exposure)

    def sample(
        self, rows: np.ndarray, rates: np.ndarray, n: int, needed: Callable[[], float]
    ) -> np.ndarray:
        """Draw up to `n` of these `rows` at these `rates`, while more exposure is `needed`."""
        by_row, drawn = np.zeros(len(self._joined)), rows[:0]
        by_row[rows] = np.minimum(rates, _FASTEST)
        while len(drawn) < n and len(rows) and (step := needed()) > 0:
            # Rows that were added or held back catch up first: the least exposed set the bound.
            exposures = self._stop[rows] - self._start[rows]
            behind, exposed = exposures < exposures.max() - _ROUNDING, np.zeros(len(by_row))
            if behind.any():
                gap = exposures.max() - exposures[behind].max()
                few = behind.sum() < self._periods[-1, 2]
                step = gap if few else min(gap, max(step, gap / _MOST_CATCH_UPS))
            else:
                behind, step = ~behind, step + _ROUNDING
            exposed[rows[behind]] = by_row[rows[behind]]
            drawn = np.append(drawn, self.draw(exposed, n - len(drawn), step))
            rows = rows[self._jump[rows] == 0]
        return drawn

    def bound(
        self,
        answered: np.ndarray,
        bad: np.ndarray,
        confidence: float,
        within: np.ndarray | None = None,
    ) -> int:
        """Return the most wanted rows that there can be among those without an answer.

        A hypothesis that was refuted at any moment stays so. The moments tried are the present,
        and those just before the latest wanted draw and the first draw that has no answer.
        """
        if within is not None:
            raise ValueError("The bets are about the whole table.")
        if not self.exposure:
            return int((~answered).sum())
        drawn = self._jump < 0
        moments = {math.inf, self._stop[drawn & ~answered].min(initial=math.inf)}
        moments |= set(np.sort(self._stop[drawn & bad])[-1:])
        evidence = np.max([self._evidence(~answered, bad, moment)[0] for moment in moments], axis=0)
        return int(np.flatnonzero(evidence < -math.log1p(-confidence)).max(initial=0))

    def exposure_needed(
        self, unread: np.ndarray, n_stuck: int, bad: np.ndarray, allowed: int, confidence: float
    ) -> float:
        """Return about the further exposure that ends the proof, if nothing more is found.

        `unread` marks the rows that may stay so, of which `n_stuck` cannot be exposed.
        """
        evidence, shares = (part[allowed + 1 :] for part in self._evidence(unread, bad, math.inf))
        missing = allowed + 1 + np.arange(len(evidence))
        lacking = -math.log1p(-confidence) - evidence
        gain = np.maximum(shares, (allowed + 1) / missing) * np.maximum(missing - n_stuck, 1e-9)
        return float((lacking / gain).max(initial=0))

    def _evidence(
        self, unknown: np.ndarray, bad: np.ndarray, before: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For 0, 1, 2... wanted rows among the `unknown`: the least evidence, and the last θ."""
        n_unknown, n_found = int(unknown.sum()), int(bad.sum())
        if not len(self._periods):
            return np.zeros(n_unknown + 1), np.full(n_unknown + 1, LEAST_SHARE)
        _, found, front = self._periods.T
        # Hypotheses from this one on have always staked the floor, and share their stakes.
        last = int(np.clip(np.ceil((found + front / LEAST_SHARE).max()) - n_found, 0, n_unknown))
        missing = np.arange(last + 1)
        shares = front / np.maximum(n_found + missing[:, None] - found, front)
        shares = np.maximum.accumulate(np.maximum(shares, LEAST_SHARE), axis=1)

        known, rest = (self._groups(rows, before) for rows in (bad, unknown))
        stakes = rest.stakes(shares)
        order = np.argsort(stakes, axis=1)
        stakes, counts = np.take_along_axis(stakes, order, axis=1), rest.sizes[order]
        taken = np.clip(missing[:, None] - (np.cumsum(counts, axis=1) - counts), 0, counts)
        evidence = known.stakes(shares) @ known.sizes + (stakes * taken).sum(axis=1)
        further = evidence[-1] + np.cumsum(np.repeat(stakes[-1], counts[-1])[last:])
        return np.append(evidence, further), np.pad(shares[:, -1], (0, len(further)), mode="edge")

    def _groups(self, rows: np.ndarray, before: float) -> _Rows:
        """Describe the rows of this mask just `before` an exposure was reached.

        Where a row was left out for a while, its exposure counts as early as it can have been.
        Shares never fall, so that can only understate its stake.
        """
        stop, joined = self._stop[rows], np.minimum(self._joined[rows], self.exposure)
        length = np.maximum(np.minimum(stop, before) - self._start[rows], 0)
        inverse_rate = -np.expm1(np.where(stop < before, self._jump[rows], 0))
        starts = self._periods[:, 0]
        period = np.maximum(np.searchsorted(starts, stop) - 1, 0) * (inverse_rate > 0)
        table = np.column_stack([joined, length, inverse_rate, period])
        # Nearly all rows are alike, so runs of equal ones are merged first.
        heads = np.flatnonzero(np.append(len(table) > 0, (table[1:] != table[:-1]).any(axis=1)))
        kinds, count = table[heads], np.diff(heads, append=len(table))
        if len(kinds) > _FEW_GROUPS:
            kinds, kind = np.unique(kinds, axis=0, return_inverse=True)
            count = np.bincount(kind.ravel(), count).astype(np.int64)
        first, until = kinds[:, :1], kinds[:, :1] + kinds[:, 1:2]
        spent = np.minimum(until, np.append(starts[1:], np.inf)) - np.maximum(first, starts)
        return _Rows(np.maximum(spent, 0), kinds[:, 3].astype(int), kinds[:, 2], count)

    def state(self) -> dict[str, Any]:
        """Return the draws and bets as numbers and arrays, for `restore`."""
        return super().state() | {"periods": self._periods, "joined": self._joined}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up the draws of `state`. Rows added to the table since have no stake yet."""
        super().restore(state)
        self._periods = state["periods"]
        self._joined[: len(state["joined"])] = state["joined"]
