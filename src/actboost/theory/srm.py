"""The empirical Bernstein bound, and structural risk minimisation with it.

Everything here assumes rows drawn independently at random, and hypotheses fixed without looking at
those rows. Rows that an active learner chose do not qualify.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from actboost.errors import ActboostError
from actboost.version_space.checks import check_counts, check_delta


class Selection(NamedTuple):
    """The winner of structural risk minimisation.

    Attributes
    ----------
    class_index, hypothesis_index : int
        Which loss matrix, and which of its columns; both count from 0.
    risk_bound : float
        With probability 1 − δ the winner's true risk is at most this. Above 1 it says nothing.
    empirical_risk : float
        The winner's mean loss.
    class_bounds : ndarray
        The least bound in each class.
    """

    class_index: int
    hypothesis_index: int
    risk_bound: float
    empirical_risk: float
    class_bounds: np.ndarray


def empirical_bernstein_bound(losses: ArrayLike, delta: float = 0.05) -> float:
    """Bound the true risk of one hypothesis, with probability 1 − δ (Maurer and Pontil).

    The bound is r + √(2Vℓ/n) + 7ℓ/(3(n−1)), where r is the mean of the n losses, V is their
    variance (ddof=1) and ℓ = ln(2/δ).

    Parameters
    ----------
    losses : array-like of shape (rows,)
        Losses in [0, 1], on two or more randomly drawn rows that the hypothesis never saw.
    """
    check_delta(delta)
    return float(_bound(_checked(losses, 1), math.log(2 / delta)))


def minimize_structural_risk(
    losses: Sequence[ArrayLike], delta: float = 0.05, *, class_sizes: Sequence[int] | None = None
) -> Selection:
    """Choose the class and the hypothesis with the least empirical Bernstein bound.

    Among L classes, a hypothesis in class i, of size N_i, has the bound
    U = r + √(2Vℓ_i/n) + 7ℓ_i/(3(n−1)) with ℓ_i = ln(3LN_i/δ). With probability 1 − δ the winner's
    risk is at most its U, and also at most `structural_risk_guarantee`. Ties go to the first.

    Parameters
    ----------
    losses : sequence of array-like, each of shape (rows, hypotheses)
        One matrix a class, smallest class first: losses in [0, 1] on the same randomly drawn rows.
    class_sizes : sequence of int, optional
        The N_i, when a matrix lists only its class's contenders. By default, its columns.
    """
    matrices = [_checked(matrix, 2) for matrix in losses]
    if len({len(matrix) for matrix in matrices}) != 1:
        raise ActboostError("Give one loss matrix a class, all with the same number of rows.")
    listed = [matrix.shape[1] for matrix in matrices]
    sizes = listed if class_sizes is None else list(class_sizes)
    if len(sizes) != len(listed) or any(k > N for N, k in zip(sizes, listed, strict=True)):
        raise ActboostError(
            f"class_sizes needs one size a matrix, no less than its columns {listed}; got {sizes}."
        )
    bounds = [
        _bound(m, penalty) for m, penalty in zip(matrices, _penalties(sizes, delta), strict=True)
    ]
    least = np.array([bound.min() for bound in bounds])
    i = int(least.argmin())
    h = int(bounds[i].argmin())
    return Selection(i, h, float(least[i]), float(matrices[i][:, h].mean()), least)


def structural_risk_guarantee(
    risks: Sequence[ArrayLike], n_samples: int, delta: float = 0.05
) -> float:
    """The oracle inequality: how much risk `minimize_structural_risk` can incur.

    With probability 1 − δ its winner's risk is at most the least, over classes i and their
    hypotheses, of R + (2+√2)√(Rℓ_i/n) + (5+√2)ℓ_i/n.

    Parameters
    ----------
    risks : sequence of array-like, each of shape (hypotheses,)
        The true risks R in each class.
    n_samples : int
        The number of rows n, 2 or more.
    """
    classes = [np.asarray(R, dtype=float).ravel() for R in risks]
    if not classes or not all(R.size and ((R >= 0) & (R <= 1)).all() for R in classes):
        raise ActboostError("Give each class one or more risks between 0 and 1.")
    check_counts(2, n_samples=n_samples)
    best = np.array([R.min() for R in classes])
    rate = np.array(_penalties([R.size for R in classes], delta)) / n_samples
    return float((best + (2 + 2**0.5) * np.sqrt(best * rate) + (5 + 2**0.5) * rate).min())


def _penalties(sizes: Sequence[int], delta: float) -> list[float]:
    check_delta(delta)
    return [math.log(3 * len(sizes) / delta) + math.log(size) for size in sizes]


def _bound(losses: np.ndarray, penalty: float) -> np.ndarray:
    n = len(losses)
    spread = np.sqrt(2 * losses.var(axis=0, ddof=1) * penalty / n)
    return losses.mean(axis=0) + spread + 7 * penalty / (3 * (n - 1))


def _checked(losses: ArrayLike, ndim: int) -> np.ndarray:
    values = np.asarray(losses, dtype=float)
    if values.ndim != ndim or len(values) < 2 or values.size == 0:
        shape = "(rows,)" if ndim == 1 else "(rows, hypotheses), one matrix a class"
        raise ActboostError(
            f"Losses need the shape {shape}, with 2 or more rows; got {values.shape}."
        )
    if not ((values >= 0) & (values <= 1)).all():
        raise ActboostError("Losses must lie between 0 and 1; rescale them, and fill any gaps.")
    return values
