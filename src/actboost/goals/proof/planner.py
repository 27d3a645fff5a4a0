"""The cheapest way to finish a `Proof`. A plan sets the proof's cost, never its validity.

Over a further exposure g, a row at rate r is drawn with chance π = 1 − exp(−rg). If it is bad and
has the stake w, it then adds π(w + ln(1 − 1/r) + 1/r) − g(1 − π) to the evidence on average. A
row that is picked outright adds w. The planner minimises Σπ by a Lagrange multiplier, for each g
of a grid, so that the expected evidence refutes one bad row more than is allowed.
"""

import math
from dataclasses import dataclass

import numpy as np

from actboost.engine.numerics import fit_logistic, logistic

_N_RATES = 20
_N_EXPOSURES = 20
_N_LEVELS = 24  # of error probability; the rows of a level share a rate
_LEAST_PROBABILITY = 1e-4
_AS_GOOD_AS_PICKED = 0.9  # a row that is this likely to be drawn is picked instead
_PRIOR_SPREAD = (0.6, 0.2)  # of the shift and slope that correct the log-odds


@dataclass(frozen=True)
class Plan:
    """What to ask, to finish a proof.

    Attributes
    ----------
    cost
        The expected number of further answers.
    exposure
        The further exposure.
    rates
        Each row's rate: infinite for a row to pick, and 0 for one that cannot be asked.
    """

    cost: float
    exposure: float
    rates: np.ndarray


def plan(
    p_bad: np.ndarray,
    stakes: np.ndarray,
    free: np.ndarray,
    stuck: np.ndarray,
    shortfall: float,
    allowed: int,
    least_rate: float = 1.5,
) -> Plan:
    """Return the plan that is expected to finish a proof in the fewest answers.

    Parameters
    ----------
    p_bad, stakes
        Each row's chance of being bad, and its stake so far.
    free, stuck
        Masks of the rows that can be asked, and of those that will stay without an answer.
    shortfall
        ln(1/δ), less the stakes of the bad rows among all others.
    allowed
        How many bad rows may stay without an answer.
    least_rate
        A low rate saves draws, but a bad row that nobody foresaw then costs much evidence.
    """
    d, w = np.clip(p_bad[free], _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY), stakes[free]
    rates = np.where(free, np.inf, 0.0)
    # Answering all but the allowed rows always ends a proof.
    exhaustive = Plan(float(np.clip(len(d) + stuck.sum() - allowed, 0, len(d))), 0.0, rates)
    if not exhaustive.cost:
        return exhaustive

    odds = _logit(d)
    level = np.rint((odds - odds.min()) / max(np.ptp(odds), 1e-9) * (_N_LEVELS - 1)).astype(int)
    level = (np.cumsum(np.bincount(level) > 0) - 1)[level]  # without the empty ones
    size, n_bad, staked = (np.bincount(level, x) for x in (None, d, d * w))
    g = np.append(0, np.geomspace(0.1, min(300, 5 * (allowed + 1)), _N_EXPOSURES) / (allowed + 1))
    needed = shortfall - _least_stakes(w, stakes[stuck], g, allowed + 1)

    # Axes: exposure, level, rate. The last rate stands for a pick.
    grid = 1 + np.geomspace(least_rate - 1, 1000, _N_RATES)
    chance = -np.expm1(-g[:, None] * grid)
    gain = chance * (np.log1p(-1 / grid) + 1 / grid) - g[:, None] * (1 - chance)
    gain[chance > _AS_GOOD_AS_PICKED] = -1e6
    chance = np.column_stack([chance, np.ones(len(g))])
    gain = np.column_stack([gain, np.zeros(len(g))])
    costs = size[:, None] * chance[:, None]
    evidence = n_bad[:, None] * gain[:, None] + staked[:, None] * chance[:, None]

    totals, choices = _cheapest(costs, evidence, needed)
    if needed[0] > 0:  # Picks alone add evidence only if they prove bad, so they could stall.
        totals[0] = math.inf
    best = int(totals.argmin())
    if totals[best] >= exhaustive.cost:
        return exhaustive
    rates[free] = np.append(grid, np.inf)[choices[best]][level]
    return Plan(float(totals[best]), float(g[best]), rates)


def _least_stakes(free: np.ndarray, stuck: np.ndarray, g: np.ndarray, k: int) -> np.ndarray:
    """Return the sum of the `k` least stakes, after the free rows' have grown by each `g`."""
    free, stuck = (np.append(0, np.cumsum(np.sort(w)[:k])) for w in (free, stuck))
    n_stuck = np.arange(max(0, k + 1 - len(free)), len(stuck))
    return (stuck[n_stuck] + free[k - n_stuck] + g[:, None] * (k - n_stuck)).min(axis=1)


def _cheapest(
    costs: np.ndarray, evidence: np.ndarray, needed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each exposure, return the least cost of the evidence `needed`, and each level's rate."""
    exposures, levels = np.ogrid[: costs.shape[0], : costs.shape[1]]

    def choose(log_price: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        choice = (costs - np.exp(log_price)[:, None, None] * evidence).argmin(axis=2)
        chosen = exposures, levels, choice
        return costs[chosen].sum(axis=1), evidence[chosen].sum(axis=1), choice

    low, high = np.full(len(needed), -6.0), np.full(len(needed), 18.0)
    for _ in range(11):
        middle = (low + high) / 2
        enough = choose(middle)[1] >= needed
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    (least, short, _), (most, ample, choices) = choose(low), choose(high)
    # Between the two prices a whole level changes its rate, though part of it would do.
    part = np.clip((needed - short) / np.maximum(ample - short, 1e-12), 0, 1)
    return np.where(ample >= needed, least + part * (most - least), math.inf), choices


def recalibrate(
    p_bad: np.ndarray,
    seen: np.ndarray,
    bad: np.ndarray,
    weights: np.ndarray | float = 1.0,
    spread: tuple[float, float] = _PRIOR_SPREAD,
    slope: float = 1.0,
) -> np.ndarray:
    """Correct a model's error probabilities by how earlier ones turned out.

    This is Platt scaling, with a prior that they are right.

    Parameters
    ----------
    p_bad
        The chances to correct.
    seen, bad
        For each answered row, the probability before its answer, and whether it was bad.
    weights
        How much each of those counts, up to 1.
    spread, slope
        The prior's standard deviations of the shift and the slope of the log-odds, and its slope.

    Examples
    --------
    >>> recalibrate(np.array([0.01]), np.full(200, 0.01), np.arange(200) < 40).round(1).tolist()
    [0.2]
    """
    terms = np.column_stack([np.ones(len(seen)), _logit(seen)])
    (shift, slope), _ = fit_logistic(terms, bad, np.array([0, slope]), np.array(spread), weights)
    return logistic(shift + max(slope, 0) * _logit(p_bad))


def _logit(p: np.ndarray) -> np.ndarray:
    p = np.clip(p, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.log(p / (1 - p))
