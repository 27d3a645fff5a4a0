"""Exact search over every stump of a table, and boosting and linear programs on it.

A stump is sign·(+1 if x[feature] > threshold else −1). Thresholds lie midway between consecutive
distinct values, and a threshold of −∞ makes a constant. Under a distribution p on the rows, a
stump's *correlation* is Σ p_i y_i h(x_i) = 1 − 2·error. Columns are sorted once, after which a
search is one pass over them; the dictionary itself is never built.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from actboost.compiling import compiled
from actboost.version_space.polytope import solve_lp
from actboost.version_space.stumps import midpoints

# Correlations closer than this are tied, so that rounding never decides between stumps.
_TIE = 1e-12


class StumpVote(NamedTuple):
    """A weighted vote of stumps: Σ weight·sign·(+1 if x[feature] > threshold else −1).

    Each field has one entry a stump. Weights are positive. A threshold of −∞ marks a constant.
    """

    features: np.ndarray
    thresholds: np.ndarray
    signs: np.ndarray
    weights: np.ndarray

    def scores(self, X: np.ndarray) -> np.ndarray:
        """The vote on each row of a float matrix."""
        return _score(X, self.features, self.thresholds, self.signs * self.weights)

    def merged(self) -> "StumpVote":
        """The same vote with each split once: repeats add up, and opposites cancel."""
        splits, which = np.unique(
            np.column_stack([self.features, self.thresholds]), axis=0, return_inverse=True
        )
        net = np.bincount(which.ravel(), self.signs * self.weights, len(splits))
        kept = np.abs(net) > _TIE
        features, thresholds = splits[kept].T
        return StumpVote(
            features.astype(np.int64), thresholds.copy(), np.sign(net[kept]), np.abs(net[kept])
        )


class SortedColumns(NamedTuple):
    """A table prepared for stump search. Each field has shape (columns, rows)."""

    order: np.ndarray  # the rows, by increasing value
    cuts: np.ndarray  # the threshold just below each sorted row; NaN inside a run of equal values


def sort_columns(X: np.ndarray) -> SortedColumns:
    """Prepare a finite float matrix for stump search."""
    order = np.empty(X.shape[::-1], dtype=np.uint32)
    cuts = np.full(order.shape, np.nan)
    block = max(1, 2**18 // len(X))  # columns at a time, to keep temporaries small
    for start in range(0, X.shape[1], block):
        part = slice(start, start + block)
        values = X[:, part].T.copy()
        order[part] = values.argsort(axis=1)
        values.sort(axis=1)
        low, high = values[:, :-1], values[:, 1:]
        cuts[part, 1:] = np.where(low < high, midpoints(low, high), np.nan)
    cuts[0, 0] = -np.inf
    return SortedColumns(order, cuts)


@compiled
def best_cut(
    order: np.ndarray, cuts: np.ndarray, py: np.ndarray, total: float
) -> tuple[int, float]:
    """One column's best position and its signed correlation; (−1, 0) if none correlates.

    `py` holds p_i·y_i and `total` their sum.
    """
    position, best, to_beat = -1, 0.0, 0.0
    correlation = total
    for i in range(len(order)):
        if abs(correlation) > to_beat and not np.isnan(cuts[i]):
            position, best, to_beat = i, correlation, abs(correlation) + _TIE
        correlation -= 2.0 * py[order[i]]
    return position, best


@compiled
def best_stump(order: np.ndarray, cuts: np.ndarray, py: np.ndarray) -> tuple[int, int, float]:
    """The feature, position and signed correlation of the best stump; the first on a tie."""
    total = py.sum()
    feature, position, best = 0, 0, total
    for f in range(len(order)):
        i, correlation = best_cut(order[f], cuts[f], py, total)
        if abs(correlation) > abs(best) + _TIE:
            feature, position, best = f, i, correlation
    return feature, position, best


@compiled
def boost(
    order: np.ndarray, cuts: np.ndarray, y: np.ndarray, n_rounds: int, fixed_weight: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each round, take the best stump h, weigh it w and multiply p by exp(−w·y·h).

    w is `fixed_weight`, or AdaBoost's ½ln((1−e)/e) if that is NaN. Returns the fields of a
    `StumpVote`, in the order chosen, and the mean of the distributions played.
    """
    n = len(y)
    features = np.zeros(n_rounds, dtype=np.int64)
    thresholds, signs, weights = np.zeros(n_rounds), np.zeros(n_rounds), np.zeros(n_rounds)
    py, mean_p = y / n, np.zeros(n)
    # log p, up to a constant: a weight that underflows in p can still come back.
    log_p = np.zeros(n)
    used, perfect = 0, False
    while used < n_rounds and not perfect:
        feature, position, correlation = best_stump(order, cuts, py)
        w = fixed_weight
        if np.isnan(w):
            if abs(correlation) <= _TIE:
                break
            error = (1.0 - abs(correlation)) / 2.0
            perfect = error < 1e-10
            if perfect:
                error = 1.0 / (n + 2)  # Laplace's rule, in place of an infinite weight
            w = 0.5 * np.log((1.0 - error) / error)
        sign = 1.0 if correlation >= 0 else -1.0
        features[used], thresholds[used] = feature, cuts[feature, position]
        signs[used], weights[used] = sign, w
        used += 1

        top = -np.inf
        for i in range(n):
            row = order[feature, i]
            log_p[row] -= w * y[row] * (sign if i >= position else -sign)
            top = max(top, log_p[row])
        mean_p += np.abs(py)
        p = np.exp(log_p - top)
        py = y * p * (1 / p.sum())
    return features[:used], thresholds[:used], signs[:used], weights[:used], mean_p / max(used, 1)


@compiled
def _score(
    X: np.ndarray, features: np.ndarray, thresholds: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    scores = np.empty(len(X))
    for i in range(len(X)):
        total = 0.0
        for t in range(len(features)):
            total += weights[t] * (2.0 * (X[i, features[t]] > thresholds[t]) - 1.0)
        scores[i] = total
    return scores


def hardest_weights(
    columns: SortedColumns, y: np.ndarray, splits: Any, cap: float, seconds: float | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximise Σu over 0 ≤ u ≤ cap, with each split's c = Σ u_i·y_i·h(x_i) in [−1, 1].

    `splits` holds the features and the positions in their sorted columns, in order and starting
    with the constant (0, 0). Returns u, c, and the multipliers of the limits on c, which are the
    splits' signed weights in the best vote. If no u reaches the cap, that vote's margin is 1/Σu.

    Neighbouring splits of a column differ only on the rows between them, so each c is written as
    a step from the one before, which keeps the program sparse.
    """
    (features, positions), n, k = splits, len(y), len(splits[0])
    # Split 0 is the constant, which is also the step before each column's first split.
    before = np.where(np.r_[False, features[1:] == features[:-1]], np.arange(k) - 1, 0)
    between = [columns.order[features[j], positions[before[j]] : positions[j]] for j in range(1, k)]
    members = np.concatenate([np.arange(n), *between])
    equation = np.repeat(np.arange(k), [n, *map(len, between)])
    on_u = sparse.coo_array((np.where(equation, 2, -1) * y[members], (equation, members)), (k, n))
    earlier = sparse.coo_array((np.ones(k - 1), (np.arange(1, k), before[1:])), (k, k))
    result = solve_lp(
        np.r_[-np.ones(n), np.zeros(k)],
        seconds,
        A_eq=sparse.hstack([on_u, sparse.eye_array(k) - earlier]),
        b_eq=np.zeros(k),
        bounds=np.repeat([[0, cap], [-1, 1]], [n, k], axis=0),
    )
    weights = -(result.upper.marginals + result.lower.marginals)[n:]
    return result.x[:n].clip(0), result.x[n:], weights
