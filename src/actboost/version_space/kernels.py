"""Distances between rows, from which the version space's kernels are made.

The "stumps" distance is δ, the share of stumps that separate two rows: their mean distance in
per-column ranks. The "smooth" distance is half the mean squared difference of standard scores.
"""

import numpy as np

from actboost.compiling import compiled
from actboost.errors import ActboostError
from actboost.features.arrays import Features

# What a mismatch of categories counts, and what two unrelated rows differ by on average.
_MISMATCH = {"stumps": 0.6, "smooth": 1.0}
_TYPICAL = {"stumps": 1 / 3, "smooth": 1.0}


@compiled
def _sum_gaps(
    A: np.ndarray, Bt: np.ndarray, weights: np.ndarray, is_category: np.ndarray, squared: bool
) -> np.ndarray:
    out = np.zeros((len(A), Bt.shape[1]), np.float32)
    used, zero = np.flatnonzero(weights), np.float32(0)
    for i in range(len(A)):
        row = out[i]
        for c in used:
            a, w, b = A[i, c], weights[c], Bt[c]
            if is_category[c]:
                for j in range(len(row)):
                    row[j] += w if a != b[j] else zero
            elif squared:
                for j in range(len(row)):
                    row[j] += w * (a - b[j]) * (a - b[j])
            else:
                for j in range(len(row)):
                    row[j] += w * abs(a - b[j])
    return out


@compiled
def _gaps_by_column(
    A: np.ndarray, pairs: np.ndarray, is_category: np.ndarray, squared: bool
) -> np.ndarray:
    n, d = A.shape
    out, part = np.zeros(d), np.empty(d, np.float32)
    for i in range(n):
        part[:] = 0
        for j in range(i):
            w = pairs[i, j]
            for c in range(d):
                gap = abs(A[i, c] - A[j, c])
                if is_category[c]:
                    gap = min(gap, np.float32(1))
                part[c] += w * (gap * gap if squared else gap)
        out += part
    return 2 * out


def _scalars(X: Features, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the scalar features that a metric reads, and the unit of each one's gaps."""
    smooth = metric == "smooth"
    units = np.where(X.layout.levels > 0, _MISMATCH[metric], 0.5 if smooth else 1.0)
    return (X.scores if smooth else X.ranks), units


def _vector_gaps(A: np.ndarray, B: np.ndarray, metric: str) -> np.ndarray:
    A, B = A.astype(float), B.astype(float)
    halves = (A * A).sum(axis=1)[:, None] / 2 + (B * B).sum(axis=1) / 2
    return _TYPICAL[metric] * np.maximum(halves - A @ B.T, 0)


def distances(
    A: Features, B: Features, weights: np.ndarray, metric: str, dtype: type = float
) -> np.ndarray:
    """Return the distance from each row of `A` to each of `B`: a weighted sum over features."""
    layout, d = A.layout, len(A.layout.levels)
    (a, units), b = _scalars(A, metric), _scalars(B, metric)[0]
    scaled = (weights[:d] * units).astype(np.float32)
    out = _sum_gaps(a, b.T.copy(), scaled, layout.levels > 0, metric == "smooth")
    out = out.astype(dtype, copy=False)
    for span, weight in zip(layout.spans, weights[d:], strict=True):
        if weight:
            out += weight * _vector_gaps(A.vectors[:, span], B.vectors[:, span], metric)
    return out


def distance_gradient(X: Features, pairs: np.ndarray, metric: str) -> np.ndarray:
    """Return the gradient in the weights of Σ pairs·distances(X, X), for symmetric `pairs`."""
    values, units = _scalars(X, metric)
    gaps = _gaps_by_column(
        values, pairs.astype(np.float32), X.layout.levels > 0, metric == "smooth"
    )
    vectors = [X.vectors[:, span] for span in X.layout.spans]
    return np.append(gaps * units, [np.vdot(pairs, _vector_gaps(v, v, metric)) for v in vectors])


def stump_kernel(A: np.ndarray, B: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Return 1 − 2δ for each row of `A` and each of `B`: the mean of h(a)·h(b) over stumps h.

    A stump takes a column at random, and a threshold at a random quantile of that column in
    `reference`, which is `B` unless given.
    """
    A, B = np.asarray(A, dtype=float), np.asarray(B, dtype=float)
    columns = np.sort(B if reference is None else np.asarray(reference, dtype=float), axis=0).T
    if A.ndim != 2 or not A.shape[1:] == B.shape[1:] == columns.shape[:1]:
        raise ActboostError("The stump kernel needs matrices with the same number of columns.")

    def ranks(X: np.ndarray) -> np.ndarray:
        twice = [
            np.searchsorted(known, x, "left") + np.searchsorted(known, x, "right")
            for known, x in zip(columns, X.T, strict=True)
        ]
        return np.array(twice, dtype=np.float32)

    d, n = columns.shape
    gaps = _sum_gaps(ranks(A).T.copy(), ranks(B), np.ones(d, np.float32), np.zeros(d, bool), False)
    return 1 - gaps.astype(float) / (d * n)
