"""Checks of the arguments of samplers, strategies, models, simulations and the theory."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from actboost.errors import ActboostError


def as_matrix(values: ArrayLike, name: str) -> np.ndarray:
    """Return `values` as a finite float matrix with at least one column."""
    try:
        matrix = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ActboostError(f"{name} must be a matrix of numbers: {error}.") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise ActboostError(
            f"{name} must be a matrix with at least one column, but its shape is {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ActboostError(f"{name} holds missing or infinite values; fill or remove them.")
    return matrix


def check_counts(least: int, optional: bool = False, **counts: object) -> None:
    """Refuse a count that is not a whole number from `least` up. An `optional` one may be None."""
    for name, count in counts.items():
        if not (int(count) >= least if isinstance(count, Integral) else optional and count is None):
            raise ActboostError(f"{name} must be a whole number from {least} up, not {count!r}.")


def as_votes(H: ArrayLike, name: str = "H") -> np.ndarray:
    """Return `H` as a float matrix of ±1 with at least one row."""
    H = as_matrix(H, name)
    if len(H) == 0 or (np.abs(H) != 1).any():
        raise ActboostError(f"{name} must have at least one row, and hold only +1 and -1.")
    return H


def same_columns(M: ArrayLike, H: np.ndarray, name: str = "M") -> np.ndarray:
    """Return `M` as a matrix over the same classifiers as `H`."""
    M = as_matrix(M, name)
    if M.shape[1] != H.shape[1]:
        raise ActboostError(
            f"{name} has {M.shape[1]} columns and the votes have {H.shape[1]}; "
            "both need one column for each classifier."
        )
    return M


def check_shares(**shares: float) -> None:
    """Refuse a value outside [0, 1]."""
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise ActboostError(f"{name} must be from 0 to 1, not {share}.")


def check_positive(most: float = np.inf, **values: object) -> None:
    """Refuse a value that is not a finite number above 0 and at most `most`."""
    for name, x in values.items():
        if not isinstance(x, Real) or not 0 < float(x) <= most or x == np.inf:
            limit = "finite" if most == np.inf else f"at most {most:g}"
            raise ActboostError(f"{name} must be above 0 and {limit}, not {x!r}.")


def check_delta(delta: float) -> None:
    """Refuse a failure probability outside (0, 1)."""
    if not isinstance(delta, Real) or not 0 < float(delta) < 1:
        raise ActboostError(f"delta is a failure probability, between 0 and 1; got {delta!r}.")
