"""Coordinate ascent on the dual of the SVM without an intercept (Hsieh et al.).

With G = K·yyᵀ, maximise Σα − ½αᵀGα over 0 ≤ α ≤ C. The gradient 1 − Gα is each row's shortfall
from a margin of 1. Ascent runs on a working set of rows at a time, so that kernel values are
computed in blocks, and whole kernel rows only for the α that moved.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from actboost.compiling import compiled
from actboost.errors import ActboostError

_WORKING_SET = 256
_LP_ROWS = 400  # the most rows in a feasibility check, whose program is dense


class Gram(NamedTuple):
    """The training rows' kernel matrix K, which need not be held whole."""

    block: Callable[[np.ndarray], np.ndarray]  # K[rows][:, rows]
    combine: Callable[[np.ndarray, np.ndarray], np.ndarray]  # K[:, rows] @ weights


class DualSolution(NamedTuple):
    alpha: np.ndarray
    objective: float
    gap: float
    norm: float  # ‖w‖
    n_iter: int
    converged: bool


def solve_dual(gram: Gram, y: np.ndarray, C: float, tol: float, max_iter: int) -> DualSolution:
    """Stop when the duality gap is within tol of the objective, as a share of it.

    For C = ∞, stop when no projected gradient exceeds tol, and raise if the rows are inseparable.
    """
    alpha, gradient = np.zeros(len(y)), np.ones(len(y))
    hard, converged, n_iter = bool(np.isinf(C)), False, 0
    violation, working = gradient.copy(), np.arange(0)
    while not converged and n_iter < max_iter:
        n_iter += 1
        working = _choose(violation, y, working[(alpha[working] > 0) & (alpha[working] < C)])
        signs, new = y[working], alpha[working]
        G = gram.block(working) * signs * signs[:, None]
        if G.diagonal().min() < -1e-9:
            raise ActboostError("The kernel gives k(x, x) < 0; use a positive semi-definite one.")
        if hard and G.diagonal().min() <= 0:
            raise _inseparable()
        _ascend(G, new, gradient[working], C, 0.05 * violation.max(), 40 * _WORKING_SET)
        moved = new != alpha[working]
        gradient -= y * gram.combine(working[moved], (signs * (new - alpha[working]))[moved])
        alpha[working] = new

        violation = np.maximum(gradient * (alpha < C), -gradient * (alpha > 0))
        objective, gap, norm = _measure(alpha, gradient, C)
        converged = violation.max() <= tol if hard else gap <= tol * objective
        # Once every margin is positive, α itself proves that the hard margin is feasible.
        if hard and np.isinf(gap) and n_iter >= 8 and n_iter.bit_count() == 1:
            _check_separable(gram, y, alpha)
    if hard and np.isinf(gap):
        raise ActboostError(
            f"No hard margin was found in {max_iter} iterations: it is infeasible or vanishingly "
            "thin. Give a finite C, or scale the columns."
        )
    return DualSolution(alpha, objective, gap, norm, n_iter, bool(converged))


def _choose(violation: np.ndarray, y: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The next working set: the worst violators, with the last set's free rows against zigzags."""
    if len(y) <= 2 * _WORKING_SET:
        return np.arange(len(y))
    # Half from each class, as one class's α can only grow while the other's balance them.
    half = _WORKING_SET // 2
    worst = [np.argpartition(-violation * (y == sign), half)[:half] for sign in (-1, 1)]
    if len(free) > _WORKING_SET:
        free = free[np.argpartition(-violation[free], _WORKING_SET)[:_WORKING_SET]]
    return np.unique(np.concatenate([*worst, free]))


def _measure(alpha: np.ndarray, gradient: np.ndarray, C: float) -> tuple[float, float, float]:
    """The dual objective, the duality gap and ‖w‖."""
    squared_norm = max(0.0, alpha @ (1 - gradient))
    dual = alpha.sum() - squared_norm / 2
    if np.isfinite(C):
        primal = squared_norm / 2 + C * gradient.clip(0).sum()
    else:
        # w is made feasible by dividing it by its least margin.
        least = 1 - gradient.max()
        primal = squared_norm / (2 * least**2) if least > 1e-9 else np.inf
    return float(dual), float(max(0.0, primal - dual)), float(squared_norm**0.5)


def _check_separable(gram: Gram, y: np.ndarray, alpha: np.ndarray) -> None:
    """Raise if Gα ≥ 1 is infeasible on the heaviest rows, and hence on them all."""
    rows = np.argsort(-alpha)[:_LP_ROWS]
    # Gα ranges over the span of G's eigenvectors, which make a smaller and better scaled program.
    values, vectors = np.linalg.eigh(gram.block(rows) * y[rows] * y[rows, None])
    span = vectors[:, values > values[-1] * 1e-14]
    result = linprog(np.zeros(span.shape[1]), -span, -np.ones(len(rows)), bounds=(None, None))
    if result.status == 2:
        raise _inseparable()


def _inseparable() -> ActboostError:
    return ActboostError(
        "The hard margin is infeasible: with this kernel and no intercept, nothing separates the "
        "classes by more than rounding error. Give a finite C, or use a richer kernel."
    )


@compiled
def _ascend(
    G: np.ndarray, alpha: np.ndarray, gradient: np.ndarray, C: float, tol: float, max_steps: int
) -> None:
    """Step along the steepest coordinate until none is steeper than tol; updates in place."""
    for _ in range(max_steps):
        i, steepest = -1, tol
        for j in range(len(alpha)):
            slope = max(gradient[j] * (alpha[j] < C), -gradient[j] * (alpha[j] > 0))
            if slope > steepest:
                i, steepest = j, slope
        if i < 0:
            return
        new = min(max(alpha[i] + gradient[i] / G[i, i], 0.0), C) if G[i, i] > 0 else C
        change, alpha[i] = new - alpha[i], new
        row = G[i]
        for j in range(len(alpha)):
            gradient[j] -= change * row[j]
