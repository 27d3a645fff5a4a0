"""The cheapest way to finish a `RecallProof`. A plan sets its cost, never its validity.

Over a further exposure g, a row at rate r is drawn with chance π = 1 − exp(−rg). If it is wanted,
that costs the evidence −ln(1 − θ/r), which more exposure must make up. So likely rows get higher
rates, or are picked outright. A price on lost evidence sets each rate, and the best price is found
on a grid.
"""

from typing import NamedTuple

import numpy as np

from actboost.goals.proof.recall import LEAST_SHARE

# The least rate leaves a little of each bet, in case an answer is corrected or the target raised.
_RATES = np.append(1 + np.geomspace(0.015, 30, 16), np.inf)
_PRICES = np.geomspace(0.02, 3, 9)  # of a unit of evidence, in pools read for each row allowed
_N_LEVELS = 24
_AS_GOOD_AS_PICKED = 0.93  # a row that is this likely to be drawn is picked instead
_ROUNDS = 4  # the rates depend on the exposure, and the exposure on them


class RecallPlan(NamedTuple):
    """The expected `cost` in rows, and each row's rate: infinite for a row to pick."""

    cost: float
    rates: np.ndarray


def plan_recall(chances: np.ndarray, exposure: float, allowed: int, later: int) -> RecallPlan:
    """Return the plan that is expected to end a proof in the fewest rows.

    Parameters
    ----------
    chances
        For each row that can be asked, the chance that it is wanted, in falling order.
    exposure
        The further exposure that would do if nothing more were found.
    allowed, later
        How many rows may be missed now, and once the expected ones are found.

    Examples
    --------
    >>> plan = plan_recall(np.append(np.full(10, 0.5), np.full(990, 1e-5)), 1.0, 2, 2)
    >>> bool(np.isinf(plan.rates[:10]).all() and plan.rates[-1] < 1.1), round(plan.cost, -1)
    (True, 640.0)
    """
    n, front = len(chances), later + 1
    everything = RecallPlan(float(n), np.full(n, np.inf))
    if not n:
        return everything
    edges = np.unique((np.geomspace(_N_LEVELS, n + _N_LEVELS, _N_LEVELS) - _N_LEVELS).round())
    sizes = np.diff(edges.astype(int))
    wanted = np.add.reduceat(chances, edges[:-1].astype(int))
    least = exposure * (allowed + 1) / front
    g, finds = np.full(len(_PRICES), max(least, 1e-6)), np.zeros(len(_PRICES))
    prices, plans = _PRICES[:, None, None] * n / front, np.arange(len(_PRICES))[:, None]
    for _ in range(_ROUNDS):
        # Axes: price, level, rate. The hypothesis that decides has outlived all the finds.
        drawn = -np.expm1(-g[:, None] * _RATES)
        share = np.maximum(front / (front + 1 + finds / 2), LEAST_SHARE)
        loss = -drawn * np.log1p(-share[:, None] / _RATES)
        costs = sizes[:, None] * drawn[:, None] + prices * wanted[:, None] * loss[:, None]
        choice = costs.argmin(axis=2)
        choice[drawn[plans, choice] > _AS_GOOD_AS_PICKED] = len(_RATES) - 1
        finds = (drawn * np.isfinite(_RATES))[plans, choice] @ wanted
        g = np.maximum(least + loss[plans, choice] @ wanted / front, 1e-6)
    totals = -np.expm1(-g[:, None] * _RATES[choice]) @ sizes
    best = int(totals.argmin())
    if totals[best] >= n - later:
        return everything._replace(cost=float(max(1, n - later)))
    return RecallPlan(float(totals[best]), np.repeat(_RATES[choice[best]], sizes))
