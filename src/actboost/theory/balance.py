"""Whether some row must split the version space: coherence, and Lemmas 2 and 3."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from actboost.errors import ActboostError
from actboost.theory.volumes import disagreement_bound, neighbourliness
from actboost.version_space.checks import as_votes, check_positive, same_columns
from actboost.version_space.polytope import TOLERANCE, cap_row, maximin

_MOST_ROWS_TO_ENUMERATE = 8  # B rows have up to 2^B labellings, each a linear program.


class Coherence(NamedTuple):
    """ρ*, or an upper bound on it if not `exact`, with a certificate.

    Under `distribution` over the pool, no vote's mean label exceeds `value` in size. If one vote
    gives the whole pool one label, so that ρ* = 1, it is `witness`.
    """

    value: float
    exact: bool
    distribution: np.ndarray
    witness: np.ndarray | None


class Dichotomy(NamedTuple):
    """The most evenly split row, and its mean vote. Unless `balanced`, volume < `volume_bound`."""

    balanced: bool
    row: int
    mean_vote: float
    volume_bound: float


def coherence(
    H: ArrayLike, *, cap: float | None = None, constants: ArrayLike | None = None
) -> Coherence:
    """ρ* = min over pool distributions P of max over votes q of |Σ P_i q(x_i)| (and Lemma 3).

    Assumes that `H` holds ±1, and ignores votes that tie on some row. `cap` and `constants` are as
    for `sample_version_space`. The value is exact if it is 1 or 0, or the pool has at most eight
    rows. Otherwise it is the bound 1 − 2/l, where no vote gives one label to some l rows.

    Stumps with constants always have ρ* = 1, under any cap, which makes Theorem 2 vacuous.
    """
    H = as_votes(H)
    B, N = H.shape
    hard = None if cap is None else cap_row(cap, constants, N)
    if hard is not None and hard.max() < 0:
        raise ActboostError("Every column is constant, so no vote can meet the cap; remove it.")
    sides = [maximin(H, hard), maximin(-H, hard)]
    for side in sides:
        if side.value > TOLERANCE:
            return Coherence(1.0, True, np.full(B, 1 / B), side.weights)
    if B <= _MOST_ROWS_TO_ENUMERATE:
        labellings = np.array(list(_labellings(H, hard, [])))
        best = maximin(np.vstack([labellings, -labellings]))
        return Coherence(abs(best.value), True, best.weights, None)
    support = sides[0].distribution + sides[1].distribution > TOLERANCE
    size = int(support.sum())
    return Coherence(1 - 2 / size, size == 2, support / size, None)


def _labellings(H: np.ndarray, hard: np.ndarray | None, begun: list[int]) -> Iterator[list[int]]:
    """Every labelling that starts with `begun` and that some vote gives with a positive margin."""
    if len(begun) == len(H):
        yield begun
        return
    for y in ([*begun, 1], [*begun, -1]):
        if maximin(np.array(y)[:, None] * H[: len(y)], hard).value > TOLERANCE:
            yield from _labellings(H, hard, y)


def dichotomy(H: ArrayLike, draws: ArrayLike, rho: float) -> Dichotomy:
    """Lemma 2, corrected: a row's mean vote is within `rho` of 0, or the region is small.

    `draws` are uniform on the region, as from `sample_version_space`, so the mean votes carry
    their sampling error. Assumes `coherence(H).value` ≤ `rho` < 1. The volume bound is Δ_K/`rho`;
    above 1 it says nothing.
    """
    H = as_votes(H)
    check_positive(1, rho=rho)
    means = np.where(H @ same_columns(draws, H, "draws").T >= 0, 1, -1).mean(axis=1)
    row = int(np.abs(means).argmin())
    bound = disagreement_bound(H.shape[1], neighbourliness(H)) / rho
    return Dichotomy(bool(abs(means[row]) <= rho), row, float(means[row]), bound)
