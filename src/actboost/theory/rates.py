"""Rates, label counts and the margin bound (Theorems 2 and 3). Logarithms are natural."""

from math import ceil, comb, floor, inf, log, sqrt
from typing import NamedTuple

from actboost.errors import ActboostError
from actboost.version_space.checks import check_counts, check_positive, check_shares


class Rate(NamedTuple):
    """The share λ of volume that a query leaves, and the labels needed (∞ if `vacuous`)."""

    rate: float
    labels: float
    vacuous: bool

    @classmethod
    def reaching(cls, volume: float, rate: float) -> "Rate":
        """Count the queries that shrink the whole simplex to `volume` at this rate."""
        check_positive(1, volume=volume)
        if rate >= 1:
            return cls(rate, inf, True)
        return cls(rate, ceil(log(volume) / log(rate) - 1e-12), False)


def draws_needed(n_samples: int, error: float, delta: float = 0.05) -> int:
    """Draws that estimate the mean vote of all `n_samples` rows within `error`, by Hoeffding.

    Holds with probability 1 − `delta`. Assumes independent draws; from a chain, this is the
    number of effective draws.
    """
    check_counts(1, n_samples=n_samples)
    check_positive(1, error=error, delta=delta)
    return ceil(2 * log(2 * n_samples / delta) / error**2)


def volume_left(mean_vote: float) -> float:
    """The most of the version space that survives the label of a row with this mean vote.

    Assumes nothing: this is the part of Theorem 2 that always holds.
    """
    check_shares(mean_vote=abs(mean_vote))
    return (1 + abs(mean_vote)) / 2


def convergence_rate(
    coherence: float, disagreement: float, volume: float, regularity: float = 0.0
) -> Rate:
    """Theorem 2, corrected: λ = max{(1 + ρ*)/2, (1 + √(1 + 8c))/4}, with c = (1 − α)·Δ_K.

    The arguments come from `coherence`, `disagreement_bound` and `regularity`; `volume` is the
    target. Assumes realisable labels and exact bisection. Even so the count is a heuristic: the
    proof puts the current volume for the whole simplex's, and a finite pool has a least volume.

    Examples
    --------
    >>> convergence_rate(0, 0.1, 0.01).labels
    9
    >>> convergence_rate(1, 0.1, 0.01)
    Rate(rate=1.0, labels=inf, vacuous=True)
    """
    check_shares(coherence=coherence, disagreement=disagreement, regularity=regularity)
    c = (1 - regularity) * disagreement
    return Rate.reaching(volume, max((1 + coherence) / 2, (1 + sqrt(1 + 8 * c)) / 4))


def sparse_ball_volume(theta: float, p: int) -> float:
    """A lower bound, (θ/4)^(p − 1), on Theorem 3's f(θ, p); it is exact when N = p.

    f is the least volume of an L1 ball of radius θ/2 among the p-sparse votes, each face of the
    simplex having volume 1.
    """
    check_positive(1, theta=theta)
    check_counts(1, p=p)
    return (theta / 4) ** (p - 1)


def sparse_label_count(n_hypotheses: int, p: int, theta: float, rate: float) -> float:
    """Theorem 3, corrected: the most queries that can each shrink the sparse space by `rate`.

    This is ⌊[ln C(N, p) + (p − 1)·ln(2/θ)]/ln(1/λ)⌋, or infinite if the rate is vacuous. Assumes a
    true vote of `p` classifiers with margin `theta` on the pool, no margin floor and no cap. It
    promises no accuracy, as a small volume need not have a small diameter: `forced_labels` does.
    """
    shrinks = sparse_shrinks(n_hypotheses, p, theta, rate, radius=theta / 2)
    return inf if shrinks == inf else floor(shrinks + 1e-12)


def sparse_shrinks(n_hypotheses: int, p: int, theta: float, rate: float, radius: float) -> float:
    """How often `rate` multiplies the volume C(N, p) to reach `radius`^(p − 1)."""
    check_counts(1, p=p)
    check_counts(p, n_hypotheses=n_hypotheses)
    check_positive(1, theta=theta)
    if not rate > 0:
        raise ActboostError(f"rate must be above 0, not {rate}.")
    if rate >= 1:
        return inf
    return (log(comb(n_hypotheses, p)) - (p - 1) * log(radius)) / -log(rate)


def margin_bound(
    margin_error: float, n_samples: int, n_hypotheses: int, theta: float, delta: float = 0.05
) -> float:
    """Koltchinskii and Panchenko's bound on the error of any vote of `n_hypotheses` classifiers.

    With probability 1 − `delta`, error ≤ `margin_error` + (2/θ)·√(2·ln N/B) + √(ln(1/δ)/(2B)),
    where `margin_error` is the share of the B rows with margin below θ. Above 1 it says nothing.

    Assumes independent rows drawn at random, so it does not hold for queried rows, and a θ and
    dictionary fixed beforehand. For stumps built from the d columns of the data, use N = 2d(B + 1).

    Examples
    --------
    >>> round(margin_bound(0, 10_000, 100, 0.5), 6)
    0.133633
    """
    check_shares(margin_error=margin_error)
    check_counts(1, n_samples=n_samples, n_hypotheses=n_hypotheses)
    check_positive(1, theta=theta, delta=delta)
    complexity = 2 / theta * sqrt(2 * log(n_hypotheses) / n_samples)
    return margin_error + complexity + sqrt(log(1 / delta) / (2 * n_samples))
