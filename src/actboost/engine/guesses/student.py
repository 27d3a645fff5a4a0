"""A smooth model of one source's guesses, fitted over the pool without any answer.

It covers the rows that the source left out, and evens out the source's slips. This is kernel ridge
regression on a few landmark rows (Williams & Seeger 2001), whose leave-one-out values are exact.
"""

import numpy as np

from actboost.engine.numerics import softmax
from actboost.features.arrays import Features
from actboost.version_space.kernels import distances

_LANDMARKS = 400
_REACH = 0.4  # the engine's second smoothest kernel
_SIGNAL = 0.3  # its variance, against 1 for a guess's noise: the student should not copy slips
_JITTER = 1e-6
_SHARPNESS = np.geomspace(1, 30, 25)
_SLIPS = 0.02  # the least chance of any guess, so that a few odd ones do not set the sharpness


class Student:
    """Predicts the guesses `y`, coded from 0, of the pool's rows `X`, whose positions ascend.

    Attributes
    ----------
    skill
        The share of the guesses' variance that it predicts without seeing them. It is 0 or less
        where the guesses have nothing to do with the table.
    """

    def __init__(self, X: Features, y: np.ndarray, rng: np.random.Generator) -> None:
        self._landmarks = X[rng.permutation(len(X))[:_LANDMARKS]]
        self._rows, targets = X.rows, np.eye(y.max() + 1)[y]
        self._mean = targets.mean(axis=0)
        among = self._kernel(self._landmarks)
        scale = _SIGNAL / max(1 - among.mean(), _JITTER)
        cross = self._kernel(X)
        gram = cross.T @ cross + (among + _JITTER * np.eye(len(among))) / scale
        solved = np.linalg.solve(gram, cross.T)
        self._weights = solved @ (targets - self._mean)
        leverage = np.einsum("ij,ji->i", cross, solved)[:, None]
        errors = (targets - self._mean - cross @ self._weights) / (1 - leverage)
        self._held_out = targets - errors
        variance = np.sum((targets - self._mean) ** 2)
        self.skill = float(1 - np.sum(errors**2) / variance)
        # Ridge regression shrinks toward the mean, so its values are sharpened to fit the guesses.
        own = (softmax(scale * self._held_out)[np.arange(len(y)), y] for scale in _SHARPNESS)
        self._sharpness = _SHARPNESS[np.argmax([np.log(p + _SLIPS).sum() for p in own])]

    def predict(self, X: Features) -> np.ndarray:
        """Return each row's probability of each guess. No row of the pool sees its own guess."""
        shares = self._mean + self._kernel(X) @ self._weights
        if X.rows is not None and self._rows is not None:
            seen = np.isin(X.rows, self._rows)
            shares[seen] = self._held_out[np.searchsorted(self._rows, X.rows[seen])]
        return softmax(self._sharpness * shares)

    def _kernel(self, X: Features) -> np.ndarray:
        weights = X.layout.weights / X.layout.weights.sum()
        return np.exp(-_REACH * distances(X, self._landmarks, weights, "smooth"))
