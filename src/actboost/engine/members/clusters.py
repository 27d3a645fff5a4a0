"""What the unlabelled rows add: a Gaussian for each class, fitted to the pool's predicted classes.

A few labels place a boundary only roughly. The rows on each side of it show where each class
really lies and how it spreads, which moves the boundary into the gap between them.
"""

from typing import Self

import numpy as np

from actboost.engine.ensemble import Member, Training
from actboost.engine.numerics import leading_axes, normalised, softmax
from actboost.features.arrays import Features

_DIMENSIONS = 64  # principal directions kept
_ROUNDS = 2  # of self-training
_HARDNESS = 3  # the power to which pseudo-labels are raised
_BORROWED_ROWS = 100  # a class's covariance starts from this many rows of the shared one
_SHRINKAGE = 0.2  # toward a sphere
# The clusters count as this many labels and one more for each class, so they fade as labels come.
_WORTH_IN_LABELS = 6
_LEAST_SHARE, _MOST_SHARE = 0.02, 0.5  # below the least they are not worth their time
# Terms of the calibration. The share is large while labels are few, when held-out votes flatter.
_SUPPORT_CORRECTION, _SHARE_CORRECTION = 0.28, -1.11


class Clusters(Member):
    """Regularised quadratic discriminant analysis on the rows `X` and their soft `targets`.

    Attributes
    ----------
    agreement
        The share of the rows on which it agrees with the targets. It is low where the classes
        are nothing like Gaussians.
    """

    def __init__(
        self, X: Features, targets: np.ndarray, share: float, rng: np.random.Generator
    ) -> None:
        self._centre = X.values.mean(axis=0)
        self._axes = leading_axes(X.values - self._centre, _DIMENSIONS, rng)
        Z, own = self._project(X), targets
        for _ in range(_ROUNDS):
            self._fit(Z, normalised((targets + own) ** _HARDNESS))
            own = self._shares(Z)
        self.agreement = float(np.mean(own.argmax(axis=1) == targets.argmax(axis=1)))
        self.share = share * self.agreement**2

    @classmethod
    def fit(cls, training: Training, sample: Features, votes: np.ndarray) -> Self | None:
        """Return the member, or None if it would add nothing to these `votes` on the `sample`."""
        y, n_classes = training.y, training.y.max() + 1
        share = min(_MOST_SHARE, (_WORTH_IN_LABELS + n_classes) / len(y))
        if share <= _LEAST_SHARE:
            return None
        targets = np.vstack([votes, np.eye(n_classes)[y]])
        rng = np.random.default_rng(training.seed)
        return cls(sample + training.X, targets, share, rng)

    def predict(self, X: Features) -> np.ndarray:
        return self._shares(self._project(X))

    def accuracy_correction(self, support: float) -> float:
        return _SUPPORT_CORRECTION * support + _SHARE_CORRECTION * self.share

    def _project(self, X: Features) -> np.ndarray:
        return X.values @ self._axes - self._centre @ self._axes

    def _fit(self, Z: np.ndarray, memberships: np.ndarray) -> None:
        sizes, d = memberships.sum(axis=0) + 1e-9, Z.shape[1]
        self._means = memberships.T @ Z / sizes[:, None]
        scatters = np.array([(Z.T * weights) @ Z for weights in memberships.T])
        scatters -= np.einsum("c,ci,cj->cij", sizes, self._means, self._means)
        shared = scatters.sum(axis=0) / len(Z)
        own = (scatters + _BORROWED_ROWS * shared) / (sizes + _BORROWED_ROWS)[:, None, None]
        sphere = (_SHRINKAGE * np.trace(shared) / max(d, 1) + 1e-6) * np.eye(d)
        roots = np.linalg.cholesky((1 - _SHRINKAGE) * own + sphere)
        self._whiteners = np.linalg.inv(roots)
        self._offsets = np.log(sizes) - np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)

    def _shares(self, Z: np.ndarray) -> np.ndarray:
        logs = np.tile(self._offsets, (len(Z), 1))
        for c, (mean, whitener) in enumerate(zip(self._means, self._whiteners, strict=True)):
            white = (Z - mean) @ whitener.T
            logs[:, c] -= np.einsum("ij,ij->i", white, white) / 2
        return softmax(logs)
