"""A student: a smooth model of one source's guesses, fitted without any answer.

It covers the rows that the source left out, and evens out the source's slips. It is kernel ridge
regression on a few landmarks (Williams & Seeger 2001), whose leave-one-out values are exact.
"""

import copy
from typing import Any

import numpy as np

from actboost.engine.numerics import fit_logistic, logistic, softmax
from actboost.features.arrays import Features
from actboost.version_space.kernels import distances

_LANDMARKS = 400
_REACH = 0.4  # the engine's second smoothest kernel
_SIGNAL = 0.3  # its variance, against 1 for a guess's noise: the student should not copy slips
_JITTER = 1e-6
_SHARPNESS = np.geomspace(1, 30, 25)
_SLIPS = 0.02  # the least chance of any guess, so that a few odd ones do not set the sharpness
_TAG_PRIOR = np.array([-2.5, 5.0]), np.array([2.0, 5.0])  # of the intercept and the slope


class Landmarks:
    """The points from which students measure distances. Several students may share them.

    Each is the mean of three similar rows of `X`, so that a saved model holds no row itself.
    """

    def __init__(self, X: Features) -> None:
        X = X[: 3 * _LANDMARKS]
        groups = np.argpartition(-_kernel(X[:_LANDMARKS], X), 2, axis=1)[:, :3].T
        a, b, c = X.scores[groups]
        is_category, commonest = X.layout.levels > 0, np.where(b == c, b, a)
        self._points = Features(
            np.where(is_category, commonest, X.scores[groups].mean(axis=0)),
            np.where(is_category, commonest, X.ranks[groups].mean(axis=0)),
            X.vectors[groups].mean(axis=0),
            X.layout,
        )
        # Distances have single precision, so small eigenvalues can come out below zero.
        values, vectors = np.linalg.eigh(self.kernel(self._points))
        variance = _SIGNAL / max(1 - _kernel(X[:100], X[:_LANDMARKS]).mean(), _JITTER)
        self.penalty = (vectors * np.maximum(values, _JITTER)) @ vectors.T / variance

    def kernel(self, X: Features) -> np.ndarray:
        """Return the similarity of each row to each landmark."""
        return _kernel(X, self._points)


class Student:
    """Predicts a source's guesses of one class a row.

    Parameters
    ----------
    rows, kernel
        The pool positions of the rows to learn from, and their similarities to the `landmarks`.
    targets
        For each of those rows and each class, 1 if that is the guess.

    Attributes
    ----------
    skill
        The share of the guesses' variance that it predicts without seeing them. It is 0 or less
        where the guesses have nothing to do with the table.
    """

    def __init__(
        self, landmarks: Landmarks, rows: np.ndarray, kernel: np.ndarray, targets: np.ndarray
    ) -> None:
        self.landmarks, self._mean = landmarks, targets.mean(axis=0)
        centred = targets - self._mean
        root = np.linalg.inv(np.linalg.cholesky(kernel.T @ kernel + landmarks.penalty))
        whitened = kernel @ root.T
        self._weights = root.T @ (whitened.T @ centred)
        leverage = np.einsum("ij,ij->i", whitened, whitened)[:, None]
        errors = (centred - kernel @ self._weights) / (1 - leverage)
        self.skill = float(1 - np.sum(errors**2) / np.sum(centred**2))
        order = np.argsort(rows)
        self._rows, self._held_out = rows[order], (targets - errors)[order]
        self._calibrate(targets - errors, targets)

    def predict(self, kernel: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """Return each row's probability of each guess. No row of the pool sees its own guess."""
        fitted = self._mean + kernel @ self._weights
        if rows is not None:
            seen = np.isin(rows, self._rows)
            fitted[seen] = self._held_out[np.searchsorted(self._rows, rows[seen])]
        return self._probabilities(fitted)

    def without_rows(self) -> "Student":
        """Return a copy for new rows, which knows nothing of any single row of the pool."""
        twin = copy.copy(self)
        twin._rows, twin._held_out = self._rows[:0].copy(), self._held_out[:0].copy()  # noqa: SLF001
        return twin

    def _calibrate(self, held_out: np.ndarray, targets: np.ndarray) -> None:
        # Ridge regression shrinks toward the mean, so its values are sharpened to fit the guesses.
        own = (softmax(scale * held_out)[targets > 0] for scale in _SHARPNESS)
        self._link: Any = _SHARPNESS[np.argmax([np.log(p + _SLIPS).sum() for p in own])]

    def _probabilities(self, fitted: np.ndarray) -> np.ndarray:
        return softmax(self._link * fitted)


class TagStudent(Student):
    """Predicts a source's guesses of tags. All tags share one logistic calibration."""

    def _calibrate(self, held_out: np.ndarray, targets: np.ndarray) -> None:
        terms = np.column_stack([np.ones(held_out.size), held_out.ravel()])
        self._link = fit_logistic(terms, targets.ravel(), *_TAG_PRIOR)[0]

    def _probabilities(self, fitted: np.ndarray) -> np.ndarray:
        return logistic(self._link[0] + self._link[1] * fitted)


def _kernel(A: Features, B: Features) -> np.ndarray:
    weights = A.layout.weights / A.layout.weights.sum()
    return np.exp(-_REACH * distances(A, B, weights, "smooth"))
