"""Confidence intervals for the sums of columns whose values are learnt by answering rows.

Each value y lies from 0 to 1. Time is measured as *exposure*. An exposed row is drawn at a rate r,
and has a *centre* c near the model's forecast of y. Both may follow everything seen so far. For
each side s = ±1, the row's *stake* grows at s·(y − c) while it is exposed, and gains
ln(1 − s·(y − c)/r) if it is drawn. The exponential of the total stake is a martingale, so by
Ville's inequality, with probability 1 − δ, the total stays below ln(1/δ) at all times.

Whenever the rows that are left have had equal exposure, their values enter that total only through
their sum, so the inequality bounds the sum. Only totals are stored for those rows. Nothing stored
depends on a row's own answer, so answers may come late, change or be taken back.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

_LOW, _FORECAST, _HIGH = range(3)  # the centres for the two ends, and the forecast between them
_LEAST_RATE = 1.02  # above 1, so that any centre from 0 to 1 is a fair bet
_BOLDNESS = 1.25  # bets are sized for an interval this much wider, as the best moment is kept
_FAVOURED = 0.8  # the share of the risk for the end that is farther from the first forecast
_SCALES = np.geomspace(0.5, 1e5, 240)[:, None]
_N_LEVELS = 24  # of spread; in planning, the rows of a level share a rate
_CHUNK = 4000  # rows whose centres are computed at once


class Known(NamedTuple):
    """The answered rows, and their values, of shape (rows, columns)."""

    rows: np.ndarray
    values: np.ndarray


class Plan(NamedTuple):
    """The weight of each column's variance in a row's rate, and the draws that are still needed."""

    weights: np.ndarray
    cost: float

    def rates(self, variances: np.ndarray) -> np.ndarray:
        """Return the rates for rows whose values have these variances."""
        return np.sqrt(_LEAST_RATE**2 + variances @ self.weights)


class Sums:
    """The draws made from some rows, and the intervals that follow from any answers to them.

    Parameters
    ----------
    varies
        A mask of shape (rows, columns), or (rows, 1) for all columns alike. Where it is false, the
        value is known to be 0. A column that is new since the last draw had the forecast 0.

    Examples
    --------
    >>> values = (np.arange(1000) < 300)[:, None] * 1.0
    >>> sums, nothing = Sums(np.ones((1000, 1), bool)), Known(np.zeros(0, int), values[:0])
    >>> forecasts, rates = np.full((1000, 1), 0.5), np.full(1000, 5.0)
    >>> rows = sums.draw(np.random.default_rng(0), 300, forecasts, rates, nothing)
    >>> (low,), (high,) = sums.intervals(Known(rows, values[rows]), confidence=0.95)
    >>> bool(200 < low <= 300 <= high < 400)
    True
    """

    _BY_COLUMN = ("centres", "drifts", "drift", "first_forecast")
    _STORED = ("left", "left_at", "draws", "rates", "covered", *_BY_COLUMN)

    def __init__(self, varies: np.ndarray) -> None:
        self.varies = varies
        # The rows that are no longer exposed, in the order in which they left, and their exposure.
        self.left, self.left_at = np.zeros(0, int), np.zeros(0)
        # For each draw: its place in `left`, its rate, and the number of rows that its moment
        # covers. That is 0 for a draw that was made while added rows were catching up.
        self.draws, self.rates, self.covered = np.zeros(0, int), np.zeros(0), np.zeros(0, int)
        # For each draw, (3, columns): its centres, and the integral of all rows' centres by then.
        self.centres, self.drifts = np.zeros((2, 0, 3, 0), np.float32)
        self.drift = np.zeros((3, 0))  # that integral now
        self.first_forecast = np.zeros(0)  # of each sum, from before the first draw

    @property
    def drawn(self) -> np.ndarray:
        """The rows that were drawn, in order."""
        return self.left[self.draws]

    @property
    def now(self) -> float:
        """The exposure of the rows that are exposed and not `lagging`."""
        return float(self.left_at.max(initial=0))

    @property
    def exposed(self) -> np.ndarray:
        """A mask of the rows that can still be drawn."""
        return np.bincount(self.left, minlength=len(self.varies)) == 0

    @property
    def lagging(self) -> np.ndarray:
        """A mask of the exposed rows that were added after the latest draw."""
        added = np.arange(len(self.varies)) >= self.covered.max(initial=0)
        return self.exposed & added & (self.now > 0)

    def withdraw(self, mask: np.ndarray) -> None:
        """Stop exposing the rows of a mask. Each counts at its worst until it is answered."""
        rows = np.flatnonzero(mask & self.exposed)
        self.left_at = np.append(self.left_at, self.now * ~self.lagging[rows])
        self.left = np.append(self.left, rows)

    def draw(
        self,
        rng: np.random.Generator,
        n: int,
        forecasts: np.ndarray,
        rates: np.ndarray,
        known: Known,
    ) -> np.ndarray:
        """Expose rows until `n` are drawn, and return them.

        Rows that were added late first catch up with the others, which may draw more than `n`.

        Parameters
        ----------
        forecasts, rates
            For each row that is `exposed`, its expected values and its rate. A row at the rate 0
            is never drawn, and counts at its worst for as long.
        known
            The answers so far.
        """
        self._widen(forecasts.shape[1])
        rows, now = np.flatnonzero(self.exposed), self.now
        if not len(self.draws):
            expected = (len(self.varies) - len(known.rows)) * forecasts.mean(axis=0, dtype=float)
            self.first_forecast = known.values.sum(axis=0) + expected
        starts = now * ~self.lagging[rows]
        with np.errstate(divide="ignore"):
            times = starts + rng.exponential(size=len(rows)) / rates
        first = np.argsort(times)[: min(max(n, (times < now).sum() + 1), (rates > 0).sum())]
        moments = np.maximum(times[first], now)

        def centres(some: Any) -> np.ndarray:
            return _centres(forecasts[some], rates[some]) * self.varies[rows[some], None]

        # Each row adds its centres times its new exposure: from its start to the moment, or to
        # the time at which it was drawn.
        chunks = (slice(i, i + _CHUNK) for i in range(0, len(rows), _CHUNK))
        weights, own = np.stack([np.ones(len(rows)), starts]), centres(first)
        total, at_start = np.sum([np.tensordot(weights[:, c], centres(c), 1) for c in chunks], 0)
        remaining = total - np.cumsum(own, axis=0, dtype=float)
        of_drawn = np.cumsum(times[first, None, None] * own, axis=0)
        drifts = self.drift - at_start + of_drawn + moments[:, None, None] * remaining

        self.draws = np.append(self.draws, len(self.left) + np.arange(len(first)))
        self.left = np.append(self.left, rows[first])
        self.left_at = np.append(self.left_at, times[first])
        self.rates = np.append(self.rates, rates[first])
        self.covered = np.append(self.covered, (times[first] >= now) * len(self.varies))
        self.centres = np.concatenate([self.centres, own])
        self.drifts = np.concatenate([self.drifts, drifts.astype(np.float32)])
        self.drift = drifts[-1]
        return rows[first]

    def bounds(self, known: Known, risks: Sequence[float]) -> np.ndarray:
        """Return low and high bounds on each column's sum, of shape (2, risks, columns).

        Each bound is wrong, now or at any other time, with at most its risk. Rows without an
        answer count at their worst. The bound of an earlier moment is used where it is tighter.
        """
        self._widen(known.values.shape[1])
        limits = -np.log(risks)[:, None, None]
        low, high = (self._bounds(known, side, limits) for side in (-1, 1))
        least, most = (self._worst_sum(known, side, 0) for side in (-1, 1))
        low, high = low.max(axis=1, initial=-math.inf), high.min(axis=1, initial=math.inf)
        # The two cross only if one of them is wrong.
        return np.sort(np.clip([low, high], least, most), axis=0)

    def intervals(self, known: Known, confidence: float) -> np.ndarray:
        """Return the low and the high end of each column's interval, of shape (2, columns).

        A sum above the first forecast is tested mostly for being too high, and one below it for
        being too low. That shortens the interval if the forecast lies inside it.
        """
        risks = (1 - confidence) * np.array([_FAVOURED, 1 - _FAVOURED])
        (near_low, far_low), (near_high, far_high) = self.bounds(known, risks)
        added = len(self.varies) - self.covered[0] if len(self.draws) else 0
        low = np.clip(self.first_forecast, far_low, near_low)
        return np.array([low, np.clip(self.first_forecast + added, near_high, far_high)])

    def shortfall(self, reach: np.ndarray, distance: np.ndarray, risk: float) -> np.ndarray:
        """Return about how much stake would bring each bound from `distance` to within `reach`."""
        stake = np.maximum(distance * self.now, -math.log(risk)) - reach * self.now
        return np.where(distance > reach, np.maximum(stake, 1e-6), 0)

    def estimates(self, known: Known) -> np.ndarray:
        """Return each column's sum as the draws estimate it: the forecasts plus their errors."""
        forecasts = self.centres[:, _FORECAST]
        values = forecasts.mean(axis=0, dtype=float) * self.varies[self.left]
        values[self.draws] = forecasts
        errors = (self._fill(values, known)[self.draws] - forecasts) / self.rates[:, None]
        sums = self._solve(values, self.drifts[:, _FORECAST] + np.cumsum(errors, axis=0))
        latest = np.flatnonzero(np.isin(self.drawn, known.rows) & (self.covered > 0)).max(initial=0)
        return sums[latest] * len(self.varies) / self.covered[latest]

    def state(self) -> dict[str, np.ndarray]:
        """Return the draws as arrays, for `restore`."""
        return {name: getattr(self, name) for name in self._STORED}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take up the draws of `state`. Rows added to the table since have no exposure yet."""
        for name in self._STORED:
            setattr(self, name, state[name])

    def _bounds(self, known: Known, side: int, limits: Any) -> np.ndarray:
        """Return one side's bound at the moment of each draw, of shape (..., draws, columns)."""
        worst = np.zeros((len(self.left), known.values.shape[1]))
        values = self._fill(worst + (side > 0) * self.varies[self.left], known)
        errors = values[self.draws] - self.centres[:, _FORECAST + side]
        jumps = np.log1p(-side * errors / self.rates[:, None])
        # Of the moments just before and just after a draw, the better one counts.
        gained = np.cumsum(jumps, axis=0) - np.minimum(jumps, 0)
        bounds = self._solve(values, self.drifts[:, _FORECAST + side] + side * (limits - gained))
        for covered in np.unique(self.covered):
            later = self._worst_sum(known, side, covered) if covered else side * math.inf
            bounds[..., self.covered == covered, :] += later
        return bounds

    def _solve(self, values: np.ndarray, stakes: np.ndarray) -> np.ndarray:
        """Return, at each draw, the sum for which Σ value × exposure equals `stakes`.

        The `values` are those of the rows that have `left`.
        """
        theirs = np.cumsum(values * self.left_at[:, None], axis=0)[self.draws]
        rest = (stakes - theirs) / self.left_at[self.draws, None]
        return np.cumsum(values, axis=0)[self.draws] + rest

    def _fill(self, values: np.ndarray, known: Known) -> np.ndarray:
        """Write the known values over the `values` of the rows that have `left`."""
        _, places, answers = np.intersect1d(self.left, known.rows, True, return_indices=True)
        values[places] = known.values[answers]
        return values

    def _worst_sum(self, known: Known, side: int, start: int) -> np.ndarray:
        """Return the least or the most that the rows from `start` on can sum to."""
        among = known.rows >= start
        unknown = self.varies[start:].sum(axis=0) - self.varies[known.rows[among]].sum(axis=0)
        return known.values[among].sum(axis=0) + (side > 0) * unknown

    def _widen(self, n_columns: int) -> None:
        """Add the columns that are new since the last draw."""
        if more := n_columns - len(self.first_forecast):
            for name in self._BY_COLUMN:
                array = getattr(self, name)
                setattr(self, name, np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, more)]))


def _centres(forecasts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Return the centres with which each side's stake grows fastest, shape (rows, 3, columns).

    The high one solves c − p = c(1 − c)/r for the forecast p, and the low one mirrors it.
    """
    p, r = forecasts.astype(np.float32, copy=False), rates.astype(np.float32)[:, None]
    b, rp = (1 - r) / 2, r * p
    low, high = 1 - b - np.sqrt(b**2 + (r - rp)), b + np.sqrt(b**2 + rp)
    return np.stack([low, p, high], axis=1).clip(0, 1)


def plan(variances: np.ndarray, n_rows: int, reach: np.ndarray, shortfall: np.ndarray) -> Plan:
    """Choose the rates that gather evidence fastest, answer for answer. Any plan is valid.

    Parameters
    ----------
    variances
        Of each column's value, for a sample of the `n_rows` that are still exposed.
    reach
        For each column, how near to its sum a bound must come.
    shortfall
        The evidence that each still lacks. A column that lacks none is left out of the plan.
    """
    wanted = shortfall > 0
    difficulty = wanted * (variances.mean(axis=0) + 1e-12) / reach**2
    weights = (difficulty / difficulty.max()) ** 4
    weights /= weights.sum()
    order = np.argsort(variances @ weights)
    starts = np.unique(np.arange(_N_LEVELS) * len(order) // _N_LEVELS)
    totals, counts = np.add.reduceat(variances[order], starts), np.diff(starts, append=len(order))
    rates = np.sqrt(_LEAST_RATE**2 + _SCALES**2 * (totals @ weights / counts))
    share = len(order) / n_rows
    # In a unit of exposure, a bound at the distance `reach` gains that much evidence, less this.
    lost = (-rates * np.log1p(-(rates**-2)) / 2) @ totals[:, wanted] / share
    gains = (_BOLDNESS * reach[wanted] - lost) / (rates @ counts / share)[:, None]
    best = gains.min(axis=1).argmax()
    cost = (shortfall[wanted] / np.maximum(gains[best], 1e-12)).max()
    # Each answer also takes a row out of the unknown part of the table.
    return Plan(weights * _SCALES[best] ** 2, 1 / (1 / cost + 1 / n_rows))
