"""A kernel support vector machine without an intercept."""

import warnings
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, gen_batches

from actboost.errors import ActboostError
from actboost.models._base import ScoringClassifier
from actboost.models._dual import Gram, solve_dual
from actboost.theory.margins import linear_scale
from actboost.version_space.checks import check_counts, check_positive
from actboost.version_space.kernels import stump_kernel

_KERNELS = ("linear", "poly", "rbf", "stump", "precomputed")
_LARGEST = 1e100  # leaves room to square a value and sum over the rows
_BLOCK = 2**17  # kernel values computed at a time: 1 MB


class KernelSVM(ScoringClassifier):
    """A support vector machine with no intercept, solved by dual coordinate ascent.

    It minimises ½‖w‖² + C·Σ max(0, 1 − y·w·φ(x)) through the dual: maximise Σα − ½αᵀGα over
    0 ≤ α ≤ C, where G_ij = y_i·y_j·k(x_i, x_j). The score is Σ α_i·y_i·k(x_i, x). Several classes
    are fitted one against the rest. Scale the columns first, except for the stump kernel.

    Parameters
    ----------
    C : float, default 1
        The price of a margin error. `float("inf")` is the hard margin, and raises `ActboostError`
        if the classes cannot be separated.
    kernel : {"rbf", "linear", "poly", "stump", "precomputed"} or callable, default "rbf"
        exp(−γ‖a − b‖²); a·b; (γ·a·b + coef0)^degree; or 1 − 2·(the share of the training rows'
        stumps that separate a from b). A callable takes two matrices of rows and returns their
        kernel matrix. With "precomputed", X is the kernel matrix against the training rows.
    gamma : float, "scale" or "auto", default "scale"
        γ. "scale" is 1/(columns·variance of X), and "auto" is 1/columns.
    degree : int, default 3
    coef0 : float, default 1
        Unlike `SVC`'s it is not 0, because it stands in for the intercept. For a linear boundary
        that need not pass through the origin, use `kernel="poly", degree=1`.
    tol : float, default 1e-5
        Stop when the duality gap is this share of the objective; for the hard margin, when no
        projected gradient exceeds it.
    cache_size : float, default 200
        The megabytes in which the kernel rows that were used last are kept.
    max_iter : int, optional
        The most working sets to optimise in each problem. By default 1,000 + rows/10.

    Attributes
    ----------
    alpha_ : ndarray of shape (rows,)
        α. This and the next two gain a first axis, of classes, unless there are two classes.
    objective_ : float
        The dual objective.
    duality_gap_ : float
        The primal objective less the dual.
    support_ : ndarray
        The training rows with α > 0 in any problem.
    support_vectors_ : ndarray
        Those rows of X.
    dual_coef_ : ndarray of shape (problems, support vectors)
        α·y.
    coef_ : ndarray of shape (problems, columns)
        w, for the linear kernel only.
    n_iter_ : int
        The most working sets that a problem needed.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str | Callable[[np.ndarray, np.ndarray], ArrayLike] = "rbf",
        gamma: float | Literal["scale", "auto"] = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        tol: float = 1e-5,
        cache_size: float = 200,
        max_iter: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to finite numbers X, of shape (rows, columns), and their labels y."""
        check_positive(
            C=1 if np.inf == self.C else self.C, tol=self.tol, cache_size=self.cache_size
        )
        check_counts(1, optional=True, max_iter=self.max_iter)
        rows, codes = self._start_fit(X, y)
        self._prepare_kernel(rows)
        gram, signs = self._gram(rows), self._signs(codes)
        max_iter = self.max_iter or 1000 + len(rows) // 10
        fits = [solve_dual(gram, y, float(self.C), self.tol, max_iter) for y in signs]

        alpha = np.array([fit.alpha for fit in fits])
        self.alpha_ = self._per_problem(list(alpha))
        self.support_ = np.flatnonzero(alpha.any(axis=0))
        self.support_vectors_ = rows[self.support_]
        self.dual_coef_ = (alpha * signs)[:, self.support_]
        self.objective_ = self._per_problem([fit.objective for fit in fits])
        self.duality_gap_ = self._per_problem([fit.gap for fit in fits])
        self.n_iter_ = max(fit.n_iter for fit in fits)
        self._norms = np.array([fit.norm for fit in fits])
        if not all(fit.converged for fit in fits):
            share = max(fit.gap / fit.objective for fit in fits)
            warnings.warn(
                f"KernelSVM stopped after {max_iter} iterations, with a duality gap of {share:.2g} "
                "times the objective. Scale the columns, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    @property
    def coef_(self) -> np.ndarray:
        if self.kernel != "linear":
            raise AttributeError("coef_ exists only for kernel='linear'.")
        return self.dual_coef_ @ self.support_vectors_

    def _prepare_kernel(self, X: np.ndarray) -> None:
        """Check the kernel's parameters, and learn what it needs from the training rows."""
        if not callable(self.kernel) and self.kernel not in _KERNELS:
            raise ActboostError(
                f"kernel must be a callable or one of {', '.join(_KERNELS)}; got {self.kernel!r}."
            )
        if self.kernel != "stump" and (largest := max(X.max(), -X.min())) > _LARGEST:
            raise ActboostError(
                f"A value of {largest:.3g} overflows the kernel; scale the columns."
            )
        if self.kernel == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise ActboostError(f"A precomputed kernel must be square; got {X.shape}.")
            # A sample of rows will do, and keeps this from copying the matrix.
            step = 1 + len(X) // 100
            if np.abs(X[::step] - X[:, ::step].T).max() > 1e-4 * X.diagonal().max():
                raise ActboostError("A precomputed kernel must be symmetric: give k(X, X) to fit.")
        if self.kernel == "poly":
            check_counts(1, degree=self.degree)
            check_positive(coef0=self.coef0 or 1)
        if isinstance(self.gamma, str) and self.gamma in ("scale", "auto"):
            scaled = self.gamma == "scale" and self.kernel in ("rbf", "poly")
            self._gamma = 1 / (X.shape[1] * ((scaled and X.var()) or 1.0))
        else:
            check_positive(gamma=self.gamma)
            self._gamma = float(self.gamma)
        # Far from the origin, the RBF kernel's expanded square would lose its digits.
        self._centre = X.mean(axis=0) if self.kernel == "rbf" else 0.0
        self._reference = np.sort(X, axis=0) if self.kernel == "stump" else None

    def _gram(self, X: np.ndarray) -> Gram:
        if self.kernel == "linear":
            return Gram(lambda i: X[i] @ X[i].T, lambda i, w: X @ (w @ X[i]))
        if self.kernel == "precomputed":
            return Gram(lambda i: X[np.ix_(i, i)], lambda i, w: w @ X[i])
        X, n = X - self._centre, len(X)
        room = max(1, int(self.cache_size * 2**20 / (8 * n)))
        step, kept = min(room, 1 + 8 * _BLOCK // n), dict[int, np.ndarray]()  # by their last use

        def block(rows: np.ndarray) -> np.ndarray:
            if kept.keys() >= {*rows.tolist()}:
                return np.array([kept[row][rows] for row in rows.tolist()])
            return self._kernel(X[rows], X[rows])

        def combine(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
            total = np.zeros(n)
            for start in range(0, len(rows), step):
                some = rows[start : start + step].tolist()
                if new := [row for row in some if row not in kept]:
                    kept.update(zip(new, map(np.copy, self._kernel(X[new], X)), strict=True))
                for row, weight in zip(some, weights[start:], strict=False):
                    kept[row] = kept.pop(row)
                    total += weight * kept[row]
                while len(kept) > room:
                    del kept[next(iter(kept))]
            return total

        return Gram(block, combine)

    def _product(self, A: np.ndarray, B: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return kernel(A, B) @ weights, computed a block of rows at a time."""
        blocks = gen_batches(len(A), 1 + _BLOCK // max(1, len(B)))
        return np.concatenate([self._kernel(A[block], B) @ weights for block in blocks])

    def _kernel(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        if self.kernel == "rbf":
            K = (2 * self._gamma * A) @ B.T
            K -= self._gamma * np.vecdot(A, A)[:, None]
            K -= self._gamma * np.vecdot(B, B)
            return np.exp(np.minimum(K, 0, out=K), out=K)
        if self.kernel == "stump":
            return stump_kernel(A, B, self._reference)
        if callable(self.kernel):
            K = np.asarray(self.kernel(A, B), dtype=float)
        else:
            K = (self._gamma * A @ B.T + self.coef0) ** self.degree
        if K.shape != (len(A), len(B)) or not np.isfinite(K).all():
            raise ActboostError(
                f"kernel(A, B) must be a finite matrix of shape {len(A), len(B)}; got one of shape "
                f"{K.shape}. Check the kernel, and scale the columns."
            )
        return K

    def _scores(self, X: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            return X @ self.coef_.T
        if self.kernel == "precomputed":
            return X[:, self.support_] @ self.dual_coef_.T
        support = self.support_vectors_ - self._centre
        return self._product(X - self._centre, support, self.dual_coef_.T)

    def margin_scale(self, X: ArrayLike, order: int) -> np.ndarray:
        """‖w‖·max‖φ(x)‖ in each problem, for `theory.margins`."""
        if self.kernel == "linear":
            return np.max([linear_scale(self.coef_, b, order) for b in self._blocks(X)], axis=0)
        if order == 1:
            raise ActboostError("Only the linear kernel has an L1 margin; use l2_margins.")
        if self.kernel == "precomputed":
            raise ActboostError("Margins need k(x, x), so pass the kernel as a callable.")
        blocks = (b[part] for b in self._blocks(X) for part in gen_batches(len(b), 256))
        longest = max(self._kernel(*[b - self._centre] * 2).diagonal().max() for b in blocks)
        return self._norms * longest**0.5
