"""The version space as a polytope {q in the simplex : Aq ≥ 0}, and its linear programs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve
from scipy.optimize import linprog

from actboost.errors import ActboostError
from actboost.version_space.checks import as_matrix

# A value below this counts as zero. HiGHS' vertices are exact to about 1e-12 on ±1 data, and real
# margins are seldom under 1e-6.
TOLERANCE = 1e-9


class Maximin(NamedTuple):
    """The value of max_q min_i (Aq)_i, a best q, and the dual distribution over rows."""

    value: float
    weights: np.ndarray
    distribution: np.ndarray


class Interior(NamedTuple):
    """A point of the version space, and the least slack of any inequality there."""

    point: np.ndarray
    slack: float


def solve_lp(cost: np.ndarray, seconds: float | None = None, **problem: Any) -> Any:
    """Minimise by HiGHS. Every program here is feasible and bounded by construction.

    A limit in `seconds` marks a long, sparse program, and raises TimeoutError if it is reached.
    """
    if seconds is None:
        # Presolve finds nothing to remove from dense ±1 rows, and takes longer than the solve.
        result = linprog(cost, **problem, method="highs", options={"presolve": False})
    else:
        # Here the interior point method is many times faster. HiGHS takes 0 seconds as no limit.
        limit = {"time_limit": max(seconds, 1e-9)}
        result = linprog(cost, **problem, method="highs-ipm", options=limit)
        if result.status == 1 or seconds <= 0:
            raise TimeoutError
    if result.status != 0:
        raise ActboostError(f"The linear program failed ({result.message}); rescale the matrix.")
    return result


def maximin(A: np.ndarray, hard: np.ndarray | None = None) -> Maximin:
    """Solve val(A) = max min_i (Aq)_i over the simplex, or its part where `hard` q ≥ 0."""
    m, N = A.shape
    rows = A if hard is None else np.vstack([A, hard])
    result = solve_lp(
        np.append(np.zeros(N), -1.0),
        A_ub=np.column_stack([-rows, np.arange(len(rows)) < m]),
        b_ub=np.zeros(len(rows)),
        A_eq=np.append(np.ones(N), 0.0)[None],
        b_eq=[1.0],
        bounds=[(0, None)] * N + [(None, None)],
    )
    return Maximin(
        float(result.x[N]) + 0.0, result.x[:N].clip(0), (-result.ineqlin.marginals[:m]).clip(0)
    )


def check_cap(cap: float) -> None:
    if not 0 < cap <= 1:
        raise ActboostError(
            f"cap must be above 0 and at most 1, not {cap}. For 0, leave the constant columns out."
        )


def cap_row(cap: float, constants: ArrayLike | None, n_columns: int) -> np.ndarray:
    """The inequality that holds the constant columns' total weight to `cap`, shape (1, N)."""
    check_cap(cap)
    if constants is None:
        raise ActboostError("A cap needs `constants`, the columns whose weight it limits.")
    row = np.full((1, n_columns), float(cap))
    try:
        row[0, np.asarray(constants)] -= 1
    except IndexError as error:
        raise ActboostError(
            f"constants must be positions among the {n_columns} columns, or a mask of them."
        ) from error
    return row


def constraints(
    M: ArrayLike,
    margin: float = 0.0,
    cap: float | None = None,
    constants: ArrayLike | None = None,
) -> np.ndarray:
    """Write the labels, the margin floor and the cap as one homogeneous system Aq ≥ 0.

    On the simplex Mq ≥ v is (M − v)q ≥ 0. Rows of zeros constrain nothing and are left out.
    """
    if not np.isfinite(margin):
        raise ActboostError(f"margin must be a finite number, not {margin}.")
    A = as_matrix(M, "M") - margin
    if cap is not None:
        A = np.vstack([A, cap_row(cap, constants, A.shape[1])])
    return A[A.any(axis=1)]


def phase_one(A: np.ndarray) -> Interior:
    """Maximise s such that q ≥ s and Aq ≥ s on the simplex; raise if s is not positive."""
    m, N = A.shape
    if m == 0:
        return Interior(np.full(N, 1 / N), 1 / N)
    # With q = u + s the N inequalities q ≥ s become bounds. Holding s ≥ 0 and letting the weights
    # sum to less than 1 keeps the program feasible, and changes nothing where s can be positive.
    result = solve_lp(
        np.append(np.zeros(N), -1.0),
        A_ub=np.vstack([np.column_stack([-A, 1 - A.sum(axis=1)]), np.append(np.ones(N), N)]),
        b_ub=np.append(np.zeros(m), 1.0),
    )
    slack = float(result.x[N])
    point = result.x[:N].clip(0) + slack
    if slack <= TOLERANCE or (A @ point).min() <= 0:
        raise ActboostError(
            f"The version space has no interior: no weighting of the {N} classifiers meets all "
            f"{m} constraints strictly. Review the labels, lower the margin, or add classifiers."
        )
    return Interior(point / point.sum(), slack)


def interior_point(
    M: ArrayLike,
    *,
    margin: float = 0.0,
    cap: float | None = None,
    constants: ArrayLike | None = None,
) -> Interior:
    """Find the point of the version space whose least slack is greatest (Algorithm 1, phase I).

    The arguments are those of `sample_version_space`. Being non-empty is not enough: with a
    negation-complete dictionary the uniform weights meet every label with slack 0.

    Raises
    ------
    ActboostError
        If the version space has no interior.

    Examples
    --------
    >>> interior_point([[1, -1, -1]]).point.round(3)
    array([0.6, 0.2, 0.2])
    """
    return phase_one(constraints(M, margin, cap, constants))


def analytic_centre(A: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Maximise Σ ln q + Σ ln Aq on the simplex, by Newton's method from an interior point."""
    m, N = A.shape
    q = start.copy()
    for _ in range(200):
        # Σq = 1 has multiplier N + m, as the barrier is homogeneous. Steps are relative to q.
        S = A * q / (A @ q)[:, None]
        gradient = 1 + S.sum(axis=0) - (N + m) * q
        if m < N:
            step = gradient - S.T @ solve(np.eye(m) + S @ S.T, S @ gradient, assume_a="pos")
        else:
            step = solve(np.eye(N) + S.T @ S, gradient, assume_a="pos")
        if gradient @ step < 1e-14:
            break
        # No slack may change by more than half of itself.
        q *= 1 + step / max(1.0, 2 * np.abs(np.append(step, S @ step)).max())
    return q / q.sum()


def slack_prices(n_labels: int) -> np.ndarray:
    """Almost equal prices. Ties go to later labels, which are often corrections."""
    return 1 + np.linspace(0, 1e-3, n_labels)


def least_slack(A: np.ndarray, n_hard: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Minimise Σξ such that Ae + ξ ≥ 1 and e ≥ 0; the last `n_hard` rows get no slack.

    Returns which rows the solution meets strictly, and a point inside the polytope of those.
    """
    m, N = A.shape
    soft = m - n_hard
    result = solve_lp(
        # The slight price on e keeps the solution, and so the chain's start, well scaled.
        np.append(np.full(N, 1e-6), slack_prices(soft)),
        A_ub=-np.hstack([A, np.eye(m, soft)]),
        b_ub=-np.ones(m),
    )
    e = result.x[:N].clip(0)
    slack = A @ e
    met = slack > 1e-6
    # Lift every weight off zero by as much as half of each slack allows, and by at most 1.
    cost = -A[met].sum(axis=1)
    e += (slack[met][cost > 0] / cost[cost > 0] / 2).min(initial=1.0)
    return met, e / e.sum()
