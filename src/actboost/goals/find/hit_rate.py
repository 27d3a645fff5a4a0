"""The chance that a row is wanted, from how deep in the ranking it lies.

A model's own probabilities are poor far down a ranking, where it has seen no answer. So the curve
is fitted to the answers instead, each at the depth that its row had when it was asked. It steers
the proof's cost and gives the estimate of what remains. No claim rests on it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from actboost.engine.numerics import fit_logistic, logistic

# These were chosen on the tables of `benchmarks/find.py`. The prior of the log-odds at the median
# depth tried, and of their slope, where the unit of depth is the mean depth of the rows found:
_MEAN, _SPREAD = np.array([-2.0, -0.7]), np.array([2.0, 0.22])
_LEAST_UNIT = 10
_WARM_UP = 8  # an answer counts fully once this many rows are found: the ranking is poor before
_STRAY = 0.015  # further wanted rows for each one found, which may lie anywhere in the ranking
_DEVIATIONS = 1.5  # of the fit, on either side, for a range
_FEWEST_RANKED = 20  # answers to ranked rows, before which the hit rate says too little


@dataclass(frozen=True)
class HitRate:
    """A logistic curve in the depth, which is the number of rows that rank higher.

    Examples
    --------
    >>> depths = np.arange(200.0)
    >>> curve = HitRate.fit(depths, (depths < 20) | (depths % 50 == 0), n_rows=2000)
    >>> high, low = curve.chances(np.array([10, 1000]))
    >>> bool(high > 0.4 and low < 0.01)
    True
    """

    unit: float
    centre: float
    floor: float
    coefficients: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, depths: np.ndarray, wanted: np.ndarray, n_rows: int) -> "HitRate":
        """Fit the curve to whether the rows asked at these depths, in this order, were wanted."""
        n_found, centre = int(wanted.sum()), float(np.median(depths))
        unit = _LEAST_UNIT + (depths[wanted].sum() + centre) / (n_found + 1)
        weights = np.minimum(1, (1 + np.cumsum(wanted)) / _WARM_UP)
        fitted = fit_logistic(_terms(depths, centre, unit), wanted, _MEAN, _SPREAD, weights)
        return cls(unit, centre, _STRAY * n_found / n_rows, *fitted)

    def chances(self, depths: np.ndarray, side: int = 0) -> np.ndarray:
        """Return the chance at rising depths; with a `side` of -1 or 1, a low or a high one."""
        terms = _terms(depths, self.centre, self.unit)
        odds = terms @ self.coefficients
        if side:
            odds += side * _DEVIATIONS * np.sqrt((terms @ self.covariance * terms).sum(axis=1))
        return self.floor + (1 - self.floor) * np.minimum.accumulate(logistic(odds))


def _terms(depths: np.ndarray, centre: float, unit: float) -> np.ndarray:
    return np.column_stack([np.ones(len(depths)), (depths - centre) / unit])


class Depths:
    """How deep in the ranking each row lay when it was asked. `asked` is NaN for the others."""

    def __init__(self, n_rows: int, asked: Any = ()) -> None:
        self.asked = np.full(n_rows, np.nan, np.float32)
        self.asked[: len(asked)] = asked

    def ahead(self, n_unread: int, answered: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Return the depth of each unread row, by rank, as if none had been drawn out of turn."""
        tried = answered & ~np.isnan(self.asked)
        n_drawn = int(tried[drawn].sum())
        n_picked = int(tried.sum()) - n_drawn
        return n_picked + np.arange(n_unread) * (1 + n_drawn / max(1, n_unread))

    def record(self, picks: np.ndarray, ranking: np.ndarray, depths: np.ndarray) -> None:
        """Note that `picks` are asked, while the rows of `ranking` lie at `depths`."""
        by_row = np.zeros(len(self.asked))
        by_row[ranking] = depths
        self.asked[picks] = by_row[picks]

    def can_fit(self, read: np.ndarray) -> bool:
        """Tell whether the ranking asked enough of the rows that are `read`."""
        return int((~np.isnan(self.asked[read])).sum()) >= _FEWEST_RANKED

    def hit_rate(self, read: np.ndarray, wanted: np.ndarray) -> HitRate:
        """Fit the hit rate to the rows that were read, less those that the ranking did not ask."""
        ranked = ~np.isnan(self.asked[read])
        return HitRate.fit(self.asked[read[ranked]].astype(float), wanted[ranked], len(self.asked))
