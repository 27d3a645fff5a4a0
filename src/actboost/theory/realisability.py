"""What the labels allow: weak learning, Theorem 1's witnesses, and forced labels."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth
from scipy.optimize import nnls

from actboost.errors import ActboostError
from actboost.version_space.checks import as_votes, check_counts, same_columns
from actboost.version_space.polytope import TOLERANCE, maximin, solve_lp
from actboost.version_space.samplers import pair_up

_MOST_FACES = 20_000  # Each face takes a linear program.
# Vectors of ±1 lie either in a cone, to rounding, or much further from it than this.
_DISTANCE = 1e-7


class WeakLearning(NamedTuple):
    """The best margin of any vote, that vote, and the weighting of rows that proves it best."""

    holds: bool
    margin: float
    weights: np.ndarray
    distribution: np.ndarray


class Witnesses(NamedTuple):
    """Consistent votes that call a row +1 and −1, or None, and their margins."""

    plus: np.ndarray | None
    minus: np.ndarray | None
    plus_margin: float
    minus_margin: float


def weak_learning(H: ArrayLike, y: ArrayLike) -> WeakLearning:
    """Decide whether some vote of the columns of `H` gives every label `y` a positive margin.

    Assumes only that `H` and `y` hold ±1. The paper takes weak learning for granted, but it can
    fail: stumps have margin 0 on XOR.

    Examples
    --------
    >>> from actboost.theory import stump_votes
    >>> round(weak_learning(stump_votes([[0], [1], [2]]), [1, -1, 1]).margin, 3)
    0.333
    """
    H = as_votes(H)
    y = as_votes(np.reshape(y, (-1, 1)), "y")
    if len(y) != len(H):
        raise ActboostError(
            f"H has {len(H)} rows and y has {len(y)} labels; give one for each row."
        )
    best = maximin(y * H)
    return WeakLearning(best.value > TOLERANCE, *best)


def witnesses(M: ArrayLike, h: ArrayLike) -> Witnesses:
    """Theorem 1: look for two votes that fit the labels and disagree on a new row.

    `M` holds the signed labelled rows y_i·h(x_i), and `h` the votes ±1 on the new row. Assumes no
    margin floor and no cap. With a negation-complete dictionary both witnesses exist exactly when
    neither h nor −h is in the cone of the rows of M; the paper claims that they always do.
    """
    row = as_votes(np.reshape(h, (1, -1)), "h")
    M = same_columns(M, row)
    sides = [maximin(np.vstack([M, sign * row])) for sign in (1, -1)]
    plus, minus = (side.weights if side.value > TOLERANCE else None for side in sides)
    return Witnesses(plus, minus, sides[0].value, sides[1].value)


def forced_labels(M: ArrayLike, H: ArrayLike, p: int | None = None) -> np.ndarray:
    """For each row of `H`, the label on which all consistent votes agree, or 0 if they do not.

    `M` holds the signed labelled rows. A forced label is the true one only on the assumption that
    some vote of these classifiers is right about every row. With `p`, only votes of `p`
    classifiers count, which certifies pool accuracy in Theorem 3's setting; every face is tried,
    so that is for small dictionaries.

    Raises
    ------
    ActboostError
        If no vote fits the labels.
    """
    H = as_votes(H)
    M = same_columns(M, H)
    N = H.shape[1]
    p = N if p is None else p
    check_counts(1, p=p)
    if comb(N, p) > _MOST_FACES:
        raise ActboostError(
            f"{N} classifiers have more than {_MOST_FACES:,} faces of size {p}; use fewer."
        )
    verdicts = [
        _forced(M[:, face], H[:, face])
        for face in map(list, combinations(range(N), min(p, N)))
        if len(M) == 0 or maximin(M[:, face]).value > TOLERANCE
    ]
    if not verdicts:
        raise ActboostError(f"No vote of {p} classifiers fits all {len(M)} labels; review them.")
    return np.where(np.ptp(verdicts, axis=0) == 0, verdicts[0], 0)


def _forced(M: np.ndarray, H: np.ndarray) -> np.ndarray:
    """By Farkas' lemma, +1 is forced on h exactly when h ≥ λM for some λ ≥ 0."""
    # On a column whose negative is there too, that inequality is an equality.
    first, second = pair_up(np.vstack([M, H]), np.random.default_rng(0))
    cone = Cone(np.vstack([M[:, first], np.eye(len(first))[len(second) :]]))
    return np.array([cone.holds(h) - cone.holds(-h) for h in H[:, first]])


class Cone:
    """The non-negative combinations of some rows."""

    def __init__(self, rows: np.ndarray) -> None:
        self._basis = orth(rows.T) if len(rows) else rows.T
        self._generators = (rows @ self._basis).T
        # Each miss leaves a plane with the whole cone behind it, which rules out later points.
        self._planes = np.empty((0, self._basis.shape[1]))

    def holds(self, point: np.ndarray) -> int:
        """1 if `point` is in the cone, else 0."""
        x = point @ self._basis
        if np.linalg.norm(point - self._basis @ x) > _DISTANCE or (self._planes @ x > 1e-5).any():
            return 0
        G = self._generators
        plane = x - G @ nnls(G, x, maxiter=50 * G.shape[1])[0]
        if np.linalg.norm(plane) <= _DISTANCE:
            return 1
        plane /= np.linalg.norm(plane)
        # Least squares is quick, but on degenerate cones it can stop short of the nearest point.
        if (plane @ G).max() > TOLERANCE or plane @ x <= _DISTANCE:
            plane = solve_lp(-x, A_ub=G.T, b_ub=np.zeros(G.shape[1]), bounds=(-1, 1)).x
            if plane @ x <= 1e-5:
                return 1
        self._planes = np.vstack([self._planes, plane])
        return 0
