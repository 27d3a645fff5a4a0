"""Statements of the paper that are wrong, as it prints them, for comparison with the right ones.

The paper is Trapeznikov, Saligrama and Castañón (2011). Do not rely on anything here.
"""

from math import ceil, inf, log, sqrt

import numpy as np
from numpy.typing import ArrayLike

from actboost.theory.balance import Dichotomy, dichotomy
from actboost.theory.rates import Rate, sparse_shrinks
from actboost.theory.realisability import weak_learning
from actboost.theory.volumes import neighbourliness
from actboost.version_space.checks import as_votes, check_counts, check_positive, check_shares
from actboost.version_space.polytope import TOLERANCE, maximin


def stump_count_as_published(n_samples: int, n_features: int) -> int:
    """2d(B + 1), which repeats the constants. Tie-free features give 2d(B − 1) + 2 stumps."""
    return 2 * n_features * (n_samples + 1)


def labels_spent_as_published(budget: int) -> int:
    """T + 1: Algorithm 1's printed loop spends one label more than its budget T."""
    return budget + 1


def direction_as_published(z: ArrayLike) -> np.ndarray:
    """Algorithm 2's direction z/‖z‖. Its entries do not sum to 0, so a step leaves the simplex."""
    z = np.asarray(z, dtype=np.float64)
    return z / np.linalg.norm(z)


def chord_as_published(slack: ArrayLike, rate: ArrayLike) -> tuple[float, float]:
    """Algorithm 2's range of t for slack + t·rate ≥ 0, with the ends sorted by the ratio's sign.

    The paper takes every ratio r ≥ 0 as an upper end. So a tight constraint always ends the range
    above, even one that ends it below. The sign of the rate is what counts.

    Examples
    --------
    >>> chord_as_published([0, 1, 1], [1, 1, -1])  # The true range is (0, 1).
    (-1.0, 0.0)
    """
    slack, rate = np.asarray(slack, dtype=np.float64), np.asarray(rate, dtype=np.float64)
    ends = 0.0 - slack[rate != 0] / rate[rate != 0]  # Negating would give -0.0.
    return float(ends[ends < 0].max(initial=-inf)), float(ends[ends >= 0].min(initial=inf))


def witnesses_exist_as_published(H: ArrayLike, y: ArrayLike) -> bool:
    """Theorem 1's test: the pool's votes `H` are negation-complete, and weakly learn `y`.

    The paper concludes that every unlabelled row has both `witnesses`. A copy of a labelled row
    does not.
    """
    columns = {tuple(column) for column in as_votes(H).T}
    complete = all(tuple(-vote for vote in column) in columns for column in columns)
    return complete and weak_learning(H, y).holds


def disagreement_bound_as_published(n_hypotheses: int, k: int) -> float:
    """Lemma 1's (2K + 1)/N. The proof omits a density of about √N; see `disagreement_bound`."""
    check_counts(1, n_hypotheses=n_hypotheses)
    check_counts(0, k=k)
    return (2 * k + 1) / n_hypotheses


def dichotomy_as_published(H: ArrayLike, draws: ArrayLike, rho: float) -> Dichotomy:
    """Lemma 2 with the volume bound (2K + 1)/(Nρ), which inherits Lemma 1's error."""
    H = as_votes(H)
    result = dichotomy(H, draws, rho)
    bound = disagreement_bound_as_published(H.shape[1], neighbourliness(H))
    return result._replace(volume_bound=bound / rho)


def coherence_below_one_as_published(H: ArrayLike) -> bool:
    """Lemma 3's test for ρ* < 1: val(H) < 0. It is neither necessary nor sufficient."""
    return maximin(as_votes(H)).value < -TOLERANCE


def convergence_rate_as_published(
    coherence: float, disagreement: float, volume: float, regularity: float = 0.0
) -> Rate:
    """Theorem 2 with λ = max{(1 + ρ*)/2, (1 + c)/2}. A valid relaxation of the root is ½ + c.

    The paper passes `disagreement_bound_as_published` as `disagreement`.
    """
    check_shares(coherence=coherence, regularity=regularity)
    return Rate.reaching(volume, (1 + max(coherence, (1 - regularity) * disagreement)) / 2)


def sparse_label_count_as_published(n_hypotheses: int, p: int, theta: float, rate: float) -> float:
    """Theorem 3's ⌈[ln C(N, p) + (p − 1)·ln(4/θ)]/ln(1/λ)⌉: the queries to reach volume f(θ, p).

    For p ≥ 2 that volume is never reached, as a ball of radius θ about the true vote survives.
    """
    shrinks = sparse_shrinks(n_hypotheses, p, theta, rate, radius=theta / 4)
    return inf if shrinks == inf else ceil(shrinks - 1e-12)


def margin_bound_as_published(
    margin_error: float, n_samples: int, p: int, theta: float, delta: float = 0.05
) -> float:
    """Equation 64: Schapire's bound, `margin_error` + O(√((ln B·ln p/θ² + ln(1/δ))/B)).

    The big O has no stated constant, and this takes 1. No constant makes it hold: the support is
    learnt, so ln p must be ln N. `margin_bound` is a valid bound with explicit constants.
    """
    check_shares(margin_error=margin_error)
    check_counts(1, n_samples=n_samples, p=p)
    check_positive(1, theta=theta, delta=delta)
    return margin_error + sqrt((log(n_samples) * log(p) / theta**2 + log(1 / delta)) / n_samples)
