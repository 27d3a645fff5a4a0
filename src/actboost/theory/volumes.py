"""Neighbours, and the share of the simplex on which they disagree (Lemma 1)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom, nbinom

from actboost.errors import ActboostError
from actboost.version_space.checks import as_votes, check_counts, same_columns
from actboost.version_space.samplers import RandomState


def neighbourliness(H: ArrayLike) -> int:
    """The least K for which steps between rows that differ in at most K votes connect the pool.

    `H` holds ±1. This is the longest edge of a minimum spanning tree in Hamming distance.
    """
    H = as_votes(H)
    distance, outside = np.full(len(H), np.inf), np.ones(len(H), dtype=bool)
    longest, row = 0.0, 0
    for _ in range(len(H) - 1):  # Prim's algorithm. SciPy's would need all the distances at once.
        outside[row] = False
        distance = np.where(outside, np.minimum(distance, (H.shape[1] - H @ H[row]) / 2), np.inf)
        row = int(distance.argmin())
        longest = max(longest, distance[row])
    return int(longest)


def positive_volume(h: ArrayLike) -> float:
    """The share of the whole simplex that votes +1 on a row with votes `h`, each ±1.

    With m positive votes among N this is P(Bin(N − 1, ½) ≤ m − 1).
    """
    row = as_votes(np.reshape(h, (1, -1)), "h")
    return float(binom.cdf((row > 0).sum() - 1, row.size - 1, 0.5))


def disagreement_volume(h: ArrayLike, g: ArrayLike) -> float:
    """The exact share of the whole simplex that labels two rows differently.

    Assumes that `h` and `g` hold ±1. The rows get different labels when the vote of the classifiers
    on which they differ outweighs that of the others. Each vote's size is a mixture of gammas.
    """
    first = as_votes(np.reshape(h, (1, -1)), "h")
    second = same_columns(as_votes(np.reshape(g, (1, -1)), "g"), first, "g")
    shared, split = first[first == second], first[first != second]
    if len(shared) == 0 or len(split) == 0:
        return float(len(shared) == 0)
    (i, chance_i), (j, chance_j) = _gamma_mixture(shared), _gamma_mixture(split)
    return float(chance_i @ binom.sf(i[:, None] - 1, i[:, None] + j - 1, 0.5) @ chance_j)


def _gamma_mixture(votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shapes and weights of |Gamma(a) − Gamma(b)|: the stages left to the loser of a race."""
    a, b = int((votes > 0).sum()), int((votes < 0).sum())
    if a == 0 or b == 0:
        return np.array([a + b]), np.ones(1)
    k = np.arange(1, max(a, b) + 1)
    return k, nbinom.pmf(a - k, b, 0.5) + nbinom.pmf(b - k, a, 0.5)


def disagreement_bound(n_hypotheses: int, k: int) -> float:
    """Lemma 1, corrected: Δ_K, the most volume on which rows `k` votes apart can disagree.

    It is the sum of the `k` largest probabilities of Bin(N − 1, ½), at most k·√(2/(π(N − 1))), and
    it is attained. Assumes uniform weights on the whole simplex.

    Examples
    --------
    >>> round(disagreement_bound(5, 1), 3)
    0.375
    """
    check_counts(1, n_hypotheses=n_hypotheses)
    check_counts(0, k=k)
    chances = binom.pmf(np.arange(n_hypotheses), n_hypotheses - 1, 0.5)
    return min(1.0, float(np.sort(chances)[::-1][:k].sum()))


def gamma_tail_bound(k: int, u: float) -> float:
    """Chernoff's bound (u/k)^k·e^(k − u) on P(Z > u), for Z a sum of `k` unit exponentials.

    It says something only for u > k; otherwise 1 is returned.
    """
    check_counts(1, k=k)
    return 1.0 if u <= k else float(np.exp(k * np.log(u / k) + k - u))


def gamma_tail_integral(n_hypotheses: int, k: int) -> float:
    """The integral of `gamma_tail_bound(k, g·N)` over g > k/N, which is at most (k + 1)/N.

    This step of Lemma 1's proof is sound, and assumes nothing more.
    """
    check_counts(1, n_hypotheses=n_hypotheses, k=k)
    return float(1 + np.cumprod(np.arange(k, 0, -1) / k).sum()) / n_hypotheses


def regularity(
    H: ArrayLike, M: ArrayLike, n_draws: int = 10_000, random_state: RandomState = 0
) -> float:
    """Estimate α: the least share of two neighbours' disagreement that the labels have ruled out.

    `H` holds the pool's votes and `M` the signed labelled rows. Neighbours are within
    `neighbourliness(H)` votes. The estimate uses independent draws from the whole simplex, which
    miss a version space smaller than 1/`n_draws` and then overstate α. Only 0 is always safe.
    """
    H = as_votes(H)
    M = same_columns(M, H)
    check_counts(1, n_draws=n_draws)
    # Unnormalised exponentials vote as their point of the simplex does.
    e = np.random.default_rng(random_state).standard_exponential((H.shape[1], n_draws))
    labels, outside = H @ e >= 0, (M @ e < 0).any(axis=0)
    agreement = H.shape[1] - 2 * neighbourliness(H)
    shares: list[float] = []
    for row in range(len(H)):
        split = labels[:row][H[:row] @ H[row] >= agreement] != labels[row]
        split = split[split.any(axis=1)]
        shares.extend((split & outside).sum(axis=1) / split.sum(axis=1))
    if not shares:
        raise ActboostError(
            f"No neighbours disagreed in {n_draws} draws; give distinct rows, or more draws."
        )
    return float(min(shares))
