"""L1 and L2 margins, their distributions, and the generalisation bounds built on them."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from actboost.errors import ActboostError
from actboost.theory.rates import margin_bound
from actboost.version_space.checks import check_delta

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The default θ: fixed here, before any data, as the bounds require.
_GRID = 2.0 ** (-np.arange(16) / 2)


class MarginBound(NamedTuple):
    """A bound on the error rate on new rows.

    Attributes
    ----------
    bound : float
        Holds with probability 1 − δ. From 1 up it says nothing.
    theta : float
        The θ of the grid that gave the least bound.
    margin_error : float
        The share of rows short of that θ, summed over the classes if there are more than two.
    proved : bool
        False for the unproved variant of the L2 bound.
    """

    bound: float
    theta: float
    margin_error: float
    proved: bool = True


def l1_margins(model: Any, X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Each row's L1 margin, y·w·x/(‖w‖₁·max‖x‖∞), between −1 and 1.

    The least of them is the model's L1 margin.

    Parameters
    ----------
    model : fitted classifier or array-like of shape (columns,)
        One of actboost's boosters, whose features x are its stumps; a `KernelSVM` with a linear
        kernel; any linear classifier with `coef_`, whose intercept counts as the weight of a
        column of ones; a pipeline or a fitted search that ends in one of those; or the weights w,
        with y in ±1.

    Returns
    -------
    ndarray of shape (rows,) or (rows, classes)
        Shaped like `decision_function`: with more than two classes, each against the rest.
    """
    return _margins(model, X, y, 1)


def l2_margins(model: Any, X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Each row's L2 margin, y·w·x/(‖w‖₂·max‖x‖₂), between −1 and 1.

    As `l1_margins`, but a `KernelSVM` may have any kernel but a precomputed one, and is measured
    in that kernel's feature space. A booster is measured among the stumps that it uses. It chose
    those from the data, so `l2_margin_bound` does not apply to it.
    """
    return _margins(model, X, y, 2)


def l1_margin_bound(
    margins: ArrayLike, n_hypotheses: int, theta: ArrayLike | None = None, delta: float = 0.05
) -> MarginBound:
    """Bound the error of a vote from its L1 margins (Koltchinskii and Panchenko).

    error ≤ fraction(margin < θ) + (2/θ)√(2·ln(N)/n) + √(ln(1/δ)/(2n)).

    The n rows must be drawn independently at random; rows that an active learner chose are not.

    Parameters
    ----------
    margins : array-like of shape (rows,) or (rows, classes)
        From `l1_margins`. Several classes share δ, and their bounds add up.
    n_hypotheses : int
        N, all that the vote could choose from: 2·columns·(rows + 1) for stumps, and 2·columns for
        a linear model on columns known to lie in [−1, 1].
    theta : float or array-like, optional
        One θ, or a grid of m, fixed before seeing the data. A grid costs δ → δ/m. The default is
        the 16 values 1, 1/√2, 1/2, … 2^−7.5.
    """

    def bound(share: float, n: int, theta: float, delta: float) -> float:
        return margin_bound(share, n, n_hypotheses, theta, delta)

    return _best_on_grid(margins, theta, delta, np.less, bound)


def l2_margin_bound(
    margins: ArrayLike,
    theta: ArrayLike | None = None,
    delta: float = 0.05,
    *,
    unproved: bool = False,
) -> MarginBound:
    """Bound the error of a linear or kernel classifier from its L2 margins (Bartlett, Mendelson).

    error ≤ fraction(margin ≤ θ) + 2/(θ√n) + √(ln(1/δ)/(2n)).

    The n rows must be drawn independently at random; rows that an active learner chose are not.
    The kernel must be fixed beforehand, and no new row may be longer than the longest of those
    that the margins were measured on. Every row has length 1 under the RBF and stump kernels.

    Parameters
    ----------
    margins, theta
        As for `l1_margin_bound`.
    unproved : bool
        Use fraction(margin ≤ θ) + 1/(θ√n) + 4√(ln(4/δ)/n) instead. **This variant does not follow
        from the standard proof**, and its result has `proved=False`.
    """

    def bound(share: float, n: int, theta: float, delta: float) -> float:
        if unproved:
            return share + 1 / (theta * math.sqrt(n)) + 4 * math.sqrt(math.log(4 / delta) / n)
        return share + 2 / (theta * math.sqrt(n)) + math.sqrt(math.log(1 / delta) / (2 * n))

    return _best_on_grid(margins, theta, delta, np.less_equal, bound)._replace(proved=not unproved)


def plot_margins(margins: Mapping[str, ArrayLike], ax: "Axes | None" = None) -> "Axes":
    """Draw cumulative margin distributions: the further right a curve, the better.

    Parameters
    ----------
    margins : mapping of str to array-like
        Each curve's name and margins. With several classes, a row counts by its least margin,
        so it may fall below 0 and still be predicted correctly.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure, which `ax.figure.savefig(path)` saves.
    """
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    if not isinstance(margins, Mapping) or not margins:
        raise ActboostError("Name each curve, as in plot_margins({'AdaBoost, L1': margins}).")
    if ax is None:
        ax = Figure(figsize=(6, 3.8), layout="constrained").subplots()
    for name, values in margins.items():
        ax.ecdf(_checked(values).min(axis=1), label=name, linewidth=2)
    ax.axvline(0, color="0.4", linewidth=0.8)
    ax.set(xlabel="Margin θ (below 0 is the wrong side)", ylabel="Rows with a margin of at most θ")
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax


def _margins(model: Any, X: Any, y: ArrayLike, order: int) -> np.ndarray:
    model = getattr(model, "best_estimator_", model)
    while hasattr(model, "steps"):
        X = model[:-1].transform(X) if len(model.steps) > 1 else X
        model = getattr(model[-1], "best_estimator_", model[-1])
    if hasattr(model, "margin_scale"):
        scores, classes = model.decision_function(X), model.classes_
        scale = model.margin_scale(X, order)
    elif hasattr(model, "coef_") and hasattr(model, "classes_"):
        if len(model.classes_) > 2 and hasattr(model, "decision_function_shape"):
            raise ActboostError("SVC fits classes in pairs; use KernelSVM or LinearSVC instead.")
        scores, classes = model.decision_function(X), model.classes_
        scale = linear_scale(model.coef_, X, order, getattr(model, "intercept_", 0.0))
    elif hasattr(model, "fit"):
        raise ActboostError(
            f"Margins need a fitted booster, KernelSVM or linear classifier; "
            f"this {type(model).__name__} is unfitted or none of those."
        )
    else:
        w, X = np.asarray(model, dtype=float), np.asarray(X, dtype=float)
        if X.ndim != 2 or w.shape != X.shape[1:]:
            raise ActboostError(f"Give one weight a column; got {w.shape} for X of {X.shape}.")
        scores, classes, scale = X @ w, np.array([-1, 1]), linear_scale(w, X, order)

    labels = np.asarray(y).reshape(-1, 1)
    member = labels == classes
    if len(labels) != len(scores) or not member.any(axis=1).all():
        raise ActboostError(f"y must give each row one of the classes {classes.tolist()}.")
    signed = np.where(member[:, 1] if scores.ndim == 1 else member, scores, -scores)
    return signed / np.where(scale > 0, scale, np.inf)


def linear_scale(w: ArrayLike, X: Any, order: int, intercept: ArrayLike = 0.0) -> np.ndarray:
    """‖w‖·max‖x‖ for each row of w, in the L1 and L∞ norms (order 1) or the L2 norm (order 2)."""
    w, dual = np.atleast_2d(w), np.inf if order == 1 else 2
    if sparse.issparse(X):
        radius = sparse.linalg.norm(X, dual, axis=1).max()
    else:
        radius = np.linalg.norm(np.asarray(X, dtype=float), dual, axis=1).max()
    if np.any(intercept):
        w, radius = np.column_stack([w, intercept]), np.linalg.norm([radius, 1], dual)
    return np.linalg.norm(w, order, axis=1) * radius


def _best_on_grid(
    margins: ArrayLike,
    theta: ArrayLike | None,
    delta: float,
    falls_short: np.ufunc,
    bound: Callable[[float, int, float, float], float],
) -> MarginBound:
    check_delta(delta)
    values = _checked(margins)
    if np.abs(values).max() > 1 + 1e-6:
        raise ActboostError("Margins lie between −1 and 1; get them from l1_margins or l2_margins.")
    grid = _GRID if theta is None else np.unique(np.asarray(theta, dtype=float))
    if grid.size == 0 or not ((grid > 0) & (grid <= 1)).all():
        raise ActboostError(f"theta must be above 0 and at most 1; got {theta!r}.")
    n, n_problems = values.shape
    each = delta / (len(grid) * n_problems)
    candidates = []
    for t in grid.tolist():
        shares = falls_short(values, t).mean(axis=0).tolist()
        candidates.append(MarginBound(sum(bound(s, n, t, each) for s in shares), t, sum(shares)))
    return min(candidates)


def _checked(margins: ArrayLike) -> np.ndarray:
    values = np.asarray(margins, dtype=float)
    if values.ndim not in (1, 2) or values.size == 0 or not np.isfinite(values).all():
        raise ActboostError("Margins must be finite numbers, of shape (rows,) or (rows, classes).")
    return values.reshape(len(values), -1)
