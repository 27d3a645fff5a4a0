"""Questions about every stump at once, answered without listing the stumps.

A vote of stumps is a sum of one step function for each feature, and any such sum is a vote. So
these programs are sparse, and exact where a dictionary of quantiles would not be.
"""

import numpy as np
from scipy import sparse

from actboost.version_space.polytope import slack_prices, solve_lp


def indicators(X: np.ndarray) -> sparse.csr_array:
    """A 0/1 column for each distinct value of each feature. They span the same space as stumps."""
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in X.T])
    sizes = codes.max(axis=0) + 1
    places = (codes + np.cumsum(sizes) - sizes).ravel()
    return sparse.csr_array((np.ones(X.size), places, np.arange(0, X.size + 1, X.shape[1])))


def satisfiable(Z: sparse.csr_array, y: np.ndarray, seconds: float) -> np.ndarray:
    """Which labels ±1 the vote of least total slack gets right; Z holds their rows' indicators."""
    m, k = Z.shape
    signed = sparse.diags_array(y.astype(float)) @ Z
    result = solve_lp(
        np.append(np.zeros(k), slack_prices(m)),
        seconds,
        A_ub=-sparse.hstack([signed, sparse.eye_array(m)]),
        b_ub=-np.ones(m),
        bounds=np.repeat([[-np.inf, np.inf], [0, np.inf]], [k, m], axis=0),
    )
    return signed @ result.x[:k] > 1e-6


def best_margin(X: np.ndarray, y: np.ndarray, seconds: float) -> float:
    """The greatest least margin of any vote of stumps on labels ±1, which must be satisfiable.

    By duality it is 1/max Σu over u ≥ 0, with each stump's correlation c = Σ u_i·y_i·h(x_i) in
    [−1, 1]. Each c is written as a step from the one at the threshold before, and c_0 is the
    constant's. A threshold inside a run of one label is never better than the run's ends.
    """
    m = len(y)
    members, steps, before, k = [np.arange(m)], [np.zeros(m, int)], [np.zeros(0, int)], 1
    for column in X.T:
        codes = np.unique(column, return_inverse=True)[1]
        mean = np.bincount(codes, y) / np.bincount(codes)
        cut = (np.abs(mean[1:]) < 1) | (mean[1:] != mean[:-1])
        if n_cuts := int(cut.sum()):
            run = np.append(0, np.cumsum(cut))[codes]
            members.append(np.flatnonzero(run < n_cuts))
            steps.append(k + run[members[-1]])
            before.append(np.append(0, k + np.arange(n_cuts - 1)))
            k += n_cuts
    row, step = np.concatenate(members), np.concatenate(steps)
    on_u = sparse.coo_array((np.where(step, 2.0, -1.0) * y[row], (step, row)), (k, m))
    earlier = sparse.coo_array((np.ones(k - 1), (np.arange(1, k), np.concatenate(before))), (k, k))
    result = solve_lp(
        np.append(-np.ones(m), np.zeros(k)),
        seconds,
        A_eq=sparse.hstack([on_u, sparse.eye_array(k) - earlier]),
        b_eq=np.zeros(k),
        bounds=np.repeat([[0, np.inf], [-1, 1]], [m, k], axis=0),
    )
    return float(-1 / result.fun)


def span_coordinates(
    known: sparse.csr_array, others: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both sets of rows in an orthonormal basis of `known`'s span, and which `others` lie in it."""
    values, vectors = np.linalg.eigh((known @ known.T).toarray())
    kept = values > 1e-10 * values[-1]
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    projected = others @ (known.T @ (vectors / roots))
    return vectors * roots, projected, others.sum(axis=1) - np.vecdot(projected, projected) < 1e-7
