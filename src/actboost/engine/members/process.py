"""A Gaussian process at the labelled rows. With a Gaussian likelihood everything is exact.

See Rasmussen & Williams, Gaussian Processes for Machine Learning: equations 2.23 and 2.24 for the
posterior, and 5.12 for leaving one row out.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from actboost.engine.ensemble import Training
from actboost.engine.fit import Fit, RowRequest
from actboost.engine.members.kernels import KERNEL_LABELS, PLANNING_LABELS, last_refit
from actboost.features.arrays import Features
from actboost.version_space.kernels import distance_gradient, distances

OFFSET_VARIANCE = 100.0  # wide enough that the targets alone set their mean
# Log-normal priors on the amplitudes of the linear, tree and Matérn parts, then the two reaches.
_PRIOR_MEDIANS = np.array([2.0, 2.0, 2.0, 1.5, 0.7])
_PRIOR_VARIANCES = np.array([3.0, 3.0, 3.0, 0.7, 0.7])
_N_SETTINGS = len(_PRIOR_MEDIANS)
_LOG_WEIGHT_VARIANCE = 3.0
_LARGEST_LOG = 7.5  # beyond it, the rounding of 32-bit distances would outweigh the noise
_STEPS = 12
# Rprop (Riedmiller & Braun 1993): a step grows while its slope keeps its sign, and else shrinks.
_FIRST_STEP, _GROWTH, _SHRINKAGE = 0.5, 1.2, 0.5
_CANDIDATES = 300  # rows that get a close look; they also stand for the pool
_PENDING = 100  # the latest pending rows, which count as answered


def _half_norms(X: Features) -> np.ndarray:
    """Return each feature's term h, such that its linear kernel is h(a) + h(b) − distance(a, b)."""
    scalars = np.where(X.layout.levels > 0, 1.0, np.square(X.scores, dtype=float))
    vectors = [np.square(X.vectors[:, span], dtype=float).sum(axis=1) for span in X.layout.spans]
    return np.column_stack([scalars, *vectors]) / 2


@dataclass(frozen=True)
class SumKernel:
    """A prior covariance between rows.

    It is a sum of three parts that share one weight for each feature: a linear kernel, the kernel
    of random trees, exp(−reach·δ), and a Matérn 3/2 kernel. The noise has variance 1, and the scale
    of the whole is estimated from the targets (Rasmussen & Williams, sections 4.2 and 5.4).

    Attributes
    ----------
    weights
        How much each feature counts; they sum to 1.
    settings
        The amplitudes of the linear, tree and Matérn parts, then the reaches of the last two.
    """

    weights: np.ndarray
    settings: np.ndarray

    def __call__(self, A: Features, B: Features) -> np.ndarray:
        """Return the covariance of each row of `A` with each of `B`."""
        linear, trees, matern = self._parts(A, B)[:3]
        return linear + trees + matern + OFFSET_VARIANCE

    def diagonal(self, X: Features) -> np.ndarray:
        """Return each row's prior variance."""
        linear = 2 * self.settings[0] * (_half_norms(X) @ self.weights)
        return linear + self.settings[1:3].sum() + OFFSET_VARIANCE

    def _parts(self, A: Features, B: Features) -> tuple[np.ndarray, ...]:
        """Return the three parts, then the scaled distances inside the last two."""
        linear, trees, matern, tree_reach, matern_reach = self.settings
        squares = distances(A, B, self.weights, "smooth")
        products = (
            (_half_norms(A) @ self.weights)[:, None] + _half_norms(B) @ self.weights - squares
        )
        splits = tree_reach * distances(A, B, self.weights, "stumps")
        radii = matern_reach * np.sqrt(squares)
        smooth = matern * (1 + radii) * np.exp(-radii)
        return linear * products, trees * np.exp(-splits), smooth, splits, radii

    def gradient(self, X: Features, targets: np.ndarray, copies: float) -> np.ndarray:
        """Return the gradient of the log evidence in the logs of the settings and the weights.

        The columns of `targets` count as `copies` independent draws.
        """
        linear, trees, matern, splits, radii = self._parts(X, X)
        n = len(X)
        precision = np.linalg.inv(linear + trees + matern + OFFSET_VARIANCE + np.eye(n))
        alpha = precision @ targets
        squares = np.vdot(alpha, targets) + 1e-12
        pairs = copies / 2 * ((n - 1) / squares * alpha @ alpha.T - precision)
        on_trees, on_matern = pairs * trees, pairs * matern / (1 + radii)
        settings = [np.vdot(pairs, linear), on_trees.sum(), np.vdot(pairs, matern)]
        settings += [-np.vdot(on_trees, splits), -np.vdot(on_matern, radii**2)]
        on_linear = self.settings[0] * pairs
        weights = (
            2 * on_linear.sum(axis=1) @ _half_norms(X)
            - distance_gradient(X, on_linear + self.settings[4] ** 2 / 2 * on_matern, "smooth")
            - self.settings[3] * distance_gradient(X, on_trees, "stumps")
        )
        return np.append(settings, self.weights * (weights - weights @ self.weights))


def prior_kernel(X: Features) -> SumKernel:
    """Return the kernel as it stands before any label."""
    return SumKernel(X.layout.weights / X.layout.weights.sum(), _PRIOR_MEDIANS)


def fit_kernel(X: Features, targets: np.ndarray, copies: float = 1.0) -> SumKernel:
    """Climb from the prior towards the likeliest kernel for centred `targets`, n by m."""
    prior = kernel = prior_kernel(X)
    variances = np.append(_PRIOR_VARIANCES, np.full(len(prior.weights), _LOG_WEIGHT_VARIANCE))
    logs, before = np.zeros((2, len(variances)))
    steps = np.full(len(variances), _FIRST_STEP)
    for _ in range(_STEPS):
        slope = kernel.gradient(X, targets, copies) - logs / variances
        steps *= np.where(slope * before < 0, _SHRINKAGE, _GROWTH)
        logs += np.clip(slope * variances, -steps, steps)
        logs = np.minimum(logs, _LARGEST_LOG)
        weights, before = prior.weights * np.exp(logs[_N_SETTINGS:]), slope
        kernel = SumKernel(weights / weights.sum(), prior.settings * np.exp(logs[:_N_SETTINGS]))
    return kernel


@dataclass(frozen=True)
class Process:
    """What the rows `X` tell under `kernel` and unit noise, whatever their targets are.

    Attributes
    ----------
    precision
        The inverse of the noisy targets' prior covariance.
    """

    kernel: SumKernel
    X: Features
    precision: np.ndarray

    @classmethod
    def fit(cls, kernel: SumKernel, X: Features) -> "Process":
        return cls(kernel, X, np.linalg.inv(kernel(X, X) + np.eye(len(X))))

    def extend(self, X: Features) -> "Process":
        """Add rows, by the inverse of a block matrix."""
        if not len(X):
            return self
        n, both = len(self.X), self.X + X
        cross = self.kernel(X, both)
        paths = np.hstack([-cross[:, :n] @ self.precision, np.eye(len(X))])
        precision = paths.T @ np.linalg.solve(paths @ cross.T + np.eye(len(X)), paths)
        precision[:n, :n] += self.precision
        return Process(self.kernel, both, precision)

    def cross(self, X: Features) -> np.ndarray:
        """Return the prior covariance of these rows with the labelled ones."""
        return self.kernel(X, self.X)

    def variances(self, X: Features, cross: np.ndarray) -> np.ndarray:
        """Return the posterior variance at each row, without the noise."""
        explained = np.einsum("ij,ij->i", cross @ self.precision, cross)
        return np.maximum(self.kernel.diagonal(X) - explained, 0)

    def held_out_residuals(self, alpha: np.ndarray) -> np.ndarray:
        """Return each target less its prediction by the others, given `precision @ targets`."""
        return alpha / self.precision.diagonal()[:, None]


def _subset(n: int, size: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(n)[:size])


def fit_process(
    training: Training, choose_kernel: Callable[[Features, np.ndarray], SumKernel]
) -> tuple[Process, np.ndarray]:
    """Return the process at the labelled rows, and the positions of those that it sees.

    As with classes, the kernel is chosen at fixed counts of labels, from that prefix of them, and
    later rows are added exactly. So a fit never depends on how the labels were batched.
    """
    X, y, seed, cache = training.X, training.y, training.seed, training.cache
    n, name = last_refit(len(y)), choose_kernel.__name__
    key, rows = training.digest(n), _subset(n, KERNEL_LABELS, seed)

    def record() -> list[list[float]]:
        some = _subset(n, PLANNING_LABELS, seed)
        kernel = choose_kernel(X[some], y[some])
        return [kernel.weights.tolist(), kernel.settings.tolist()]

    kernel = SumKernel(*map(np.array, cache.persistent(name, key, record)))
    base = cache.in_memory(name, key, lambda: Process.fit(kernel, X[rows]))
    return base.extend(X[n:]), np.append(rows, np.arange(n, len(y)))


def observe(covariance: np.ndarray, row: int) -> None:
    """Shrink a posterior covariance, in place, to what it will be once `row` is answered."""
    link = covariance[row] / np.sqrt(max(covariance[row, row], 0) + 1)
    covariance -= np.outer(link, link)


def covariance_after(
    process: Process, pending: Features, X: Features
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior covariance of `X` once `pending` is answered, and `process.cross(X)`."""
    rows = pending[-_PENDING:] + X
    m, cross = len(rows) - len(X), process.cross(rows)
    joint = process.kernel(rows, rows) - cross @ process.precision @ cross.T
    explained = joint[m:, :m] @ np.linalg.solve(joint[:m, :m] + np.eye(m), joint[:m, m:])
    return joint[m:, m:] - explained, cross[m:]


class ProcessFit(Fit):
    """A fit that chooses rows by a Gaussian process."""

    @property
    @abstractmethod
    def kernels(self) -> Any:
        """The member whose `process` is fitted to the labelled rows. It needs `ready`."""

    def _row_weights(self, cross: np.ndarray) -> np.ndarray:
        """Return how much the variance matters at rows with these prior covariances."""
        return np.ones(len(cross))

    def importances(self) -> np.ndarray:
        return self.kernels.process.kernel.weights

    def margins(self, X: Features) -> np.ndarray:
        cross = self.kernels.process.cross(X)
        return -self._row_weights(cross) * self.kernels.process.variances(X, cross)

    def choose_rows(self, request: RowRequest) -> np.ndarray:
        """Choose each row as if the pending ones and the earlier picks were answered.

        With `explore`, a row scores the variance that its answer removes from the pool (Cohn 1996).
        Without, it scores its own variance.
        """
        X, copies, pending, n, rng, explore = request
        candidates = rng.permutation(len(X))[: _CANDIDATES + 4 * n]
        covariance, cross = covariance_after(self.kernels.process, pending, X[candidates])
        weights, picks = self._row_weights(cross), list[int]()
        for _ in range(n):
            variances = np.maximum(covariance.diagonal(), 0)
            removed = covariance**2 @ (weights * copies[candidates]) / (variances + 1)
            scores = weights * (removed if explore else variances)
            scores[picks] = -np.inf
            picks.append(int(scores.argmax()))
            observe(covariance, picks[-1])
        return candidates[picks]
