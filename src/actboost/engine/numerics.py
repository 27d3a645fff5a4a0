"""Small numerical helpers that the engine and the goals share.

They need only NumPy. Taking `softmax` and `logistic` from SciPy would slow every command.
"""

import numpy as np

from actboost.errors import ActboostError

_SUBSPACE_STEPS, _NEWTON_STEPS = 4, 30


def as_seed(random_state: object) -> int:
    """Return the integer seed that a `random_state` argument stands for."""
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    raise ActboostError(f"{random_state!r} is not a seed. Give a whole number, 0 or more.")


def without_repeats(rows: np.ndarray) -> np.ndarray:
    """Return the first occurrence of each row, in the order given."""
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def normalised(weights: np.ndarray) -> np.ndarray:
    """Return the rows scaled to sum to 1."""
    return weights / weights.sum(axis=1, keepdims=True)


def margins(p: np.ndarray) -> np.ndarray:
    """Return each row's gap between its two likeliest classes."""
    top = np.sort(p, axis=1)
    return top[:, -1] - top[:, -2]


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the probabilities that have these logarithms, up to a constant in each row."""
    return normalised(np.exp(logits - logits.max(axis=1, keepdims=True)))


def leading_axes(matrix: np.ndarray, n_axes: int, rng: np.random.Generator) -> np.ndarray:
    """Return orthonormal columns that roughly span the leading right singular vectors."""
    if matrix.shape[1] <= n_axes:
        return np.eye(matrix.shape[1])
    axes = rng.normal(size=(matrix.shape[1], n_axes))
    for _ in range(_SUBSPACE_STEPS):
        axes = np.linalg.qr(matrix.T @ (matrix @ axes))[0]
    return axes


def logistic(z: np.ndarray) -> np.ndarray:
    """Return the chance for each log-odds."""
    return (1 + np.tanh(z / 2)) / 2


def fit_logistic(
    terms: np.ndarray,
    y: np.ndarray,
    mean: np.ndarray,
    spread: np.ndarray,
    weights: np.ndarray | float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mode of the coefficients, and their covariance there.

    `mean` and `spread` give each coefficient's prior, and `weights` how much each row counts.
    """
    coefficients, prior = mean.astype(float), np.diag(spread**-2.0)
    for _ in range(_NEWTON_STEPS):
        p = logistic(terms @ coefficients)
        curvature = prior + (terms.T * (weights * p * (1 - p))) @ terms
        slope = terms.T @ (weights * (y - p)) - prior @ (coefficients - mean)
        step = np.linalg.solve(curvature, slope)
        coefficients += step / max(1, np.abs(step).max())  # damped, or Newton's method overshoots
        if np.abs(step).max() < 1e-3:
            break
    return coefficients, np.linalg.inv(curvature)
