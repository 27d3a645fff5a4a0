"""A member for text: ridge regression of the classes on the columns of text and vectors."""

import numpy as np

from actboost.engine.ensemble import Member, Training
from actboost.engine.numerics import softmax
from actboost.features.arrays import Features

_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3)
_INTERCEPT_SCALE, _SHARPNESS, _MOST_LABELS = 0.3, 6, 1000
_SHARE_PER_SKILL, _LEAST_SHARE = 0.5, 0.02


class VectorRidge(Member):
    """Ridge regression of the classes on the columns of text and vectors.

    Where a few words decide the class, as in short reviews, a lightly penalised linear model finds
    them sooner than distances between whole texts do. Leave-one-out error chooses the penalty, and
    the member's share grows with the variance that it explains.
    """

    def __init__(self, vectors: np.ndarray, y: np.ndarray) -> None:
        design, targets = _with_intercept(vectors), np.eye(y.max() + 1)[y] - 1 / (y.max() + 1)
        U, s, Vt = np.linalg.svd(design.astype(float), full_matrices=False)
        projected, residuals = U.T @ targets, {}
        for penalty in _PENALTIES:
            kept = s**2 / (s**2 + penalty)
            fitted, leverage = U @ (kept[:, None] * projected), U**2 @ kept
            residuals[penalty] = (targets - fitted) / (1 - leverage)[:, None]
        penalty = min(residuals, key=lambda penalty: np.sum(residuals[penalty] ** 2))
        self.held_out = softmax(_SHARPNESS * (targets - residuals[penalty]))
        self._coefficients = Vt.T * (s / (s**2 + penalty)) @ projected
        variance = np.sum((targets - targets.mean(axis=0)) ** 2)
        self.share = _SHARE_PER_SKILL * float(1 - np.sum(residuals[penalty] ** 2) / variance)

    @classmethod
    def fit(cls, training: Training, sample: Features, votes: np.ndarray) -> "VectorRidge | None":
        """Return the member, or None if no vectors explain the classes or labels are many."""
        if not sample.layout.widths or len(training.y) > _MOST_LABELS:
            return None
        member = cls(training.X.vectors, training.y)
        return member if member.share > _LEAST_SHARE else None

    def predict(self, X: Features) -> np.ndarray:
        return softmax(_SHARPNESS * _with_intercept(X.vectors) @ self._coefficients)


def _with_intercept(vectors: np.ndarray) -> np.ndarray:
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=_INTERCEPT_SCALE)
