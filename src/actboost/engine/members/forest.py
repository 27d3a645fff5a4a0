"""The forest members: trees that fit every label, and trees that allow for noisy classes.

Trees adapt to the columns as no fixed kernel does.
"""

import numpy as np

from actboost.engine.ensemble import Member
from actboost.engine.members import trees
from actboost.engine.numerics import normalised
from actboost.features.arrays import Features

N_TREES = 100
_TRIED_SHARE, _MOST_TRIES = 0.6, 12  # of the columns at each split, for a number
_FOLDS = 10  # groups of trees, each grown without one fold of the labels
# Chosen on benchmarks/labels.py. A node of this many labels passes half of each split's effect on:
_SHRINKAGE = 40.0
_POWER = 1.5  # a mean of random trees is underconfident, so it is sharpened before the vote
_FLOOR = 0.03  # added before a logarithm, as ten trees may all miss a class
# A term of the calibration: held-out votes overrate the accuracy where many classes are noisy.
_NOISY_CLASSES, _NOISY_CLASSES_LABELS = -0.61, 100


class Forest(Member):
    """Trees that each fit all the `targets`: a vector of numbers, or a matrix of 0s and 1s."""

    def __init__(self, X: Features, targets: np.ndarray, seed: int, share: float) -> None:
        self.share, self._leaf_votes = share, targets.reshape(len(X), -1)
        tries, fitted = np.sqrt(X.layout.width), self._leaf_votes
        if targets.ndim == 1:
            tries, fitted = min(_MOST_TRIES, _TRIED_SHARE * X.layout.width), fitted - fitted.mean()
        self._trees = trees.grow(
            trees.as_table(X),
            trees.as_targets(fitted),
            np.arange(len(X)),
            N_TREES,
            max(1, round(tries)),
            np.random.default_rng([seed, len(X)]),
        )

    def predict(self, X: Features) -> np.ndarray:
        return trees.vote(trees.as_table(X), self._trees, self._leaf_votes)


class ShrunkForest(Member):
    """A cross-fitted forest for the classes `y`, whose leaves are shrunk if the labels are noisy.

    Attributes
    ----------
    shrinkage
        The weight of the shrunk leaves against the plain ones, by their held-out likelihoods.
    """

    def __init__(self, X: Features, y: np.ndarray, seed: int, share: float) -> None:
        n, n_classes, n_folds = len(y), y.max() + 1, min(_FOLDS, len(y))
        table, targets = trees.as_table(X), trees.as_targets(np.eye(n_classes)[y])
        rng, tries = np.random.default_rng([seed, n]), max(1, round(np.sqrt(X.layout.width)))
        folds = rng.permutation(n) % n_folds
        held_out, groups = np.empty((n, 2 * n_classes)), []
        for fold in range(n_folds):
            rows, out = np.flatnonzero(folds != fold), folds == fold
            grown = trees.grow(table, targets, rows, N_TREES // n_folds, tries, rng)
            groups.append(trees.shrink(table, grown, rows, y, _SHRINKAGE))
            held_out[out] = trees.vote(trees.as_table(X[out]), *groups[-1])
        plain, shrunk = (
            np.log(votes[np.arange(n), y] + _FLOOR).sum() for votes in np.hsplit(held_out, 2)
        )
        self.share, self.shrinkage = share, float(np.exp(shrunk - np.logaddexp(plain, shrunk)))
        self.held_out = normalised(self._mixed(held_out) ** _POWER)
        self._groups = [(grown, self._mixed(leaf_votes)) for grown, leaf_votes in groups]
        self._noise = np.log(n_classes / 2) * self.shrinkage * n / (n + _NOISY_CLASSES_LABELS)

    def _mixed(self, votes: np.ndarray) -> np.ndarray:
        plain, shrunk = np.hsplit(votes, 2)
        return (1 - self.shrinkage) * plain + self.shrinkage * shrunk

    def predict(self, X: Features) -> np.ndarray:
        table = trees.as_table(X)
        votes = np.sum([trees.vote(table, *group) for group in self._groups], axis=0)
        return normalised(votes**_POWER)

    def accuracy_correction(self, support: float) -> float:
        return _NOISY_CLASSES * self._noise
