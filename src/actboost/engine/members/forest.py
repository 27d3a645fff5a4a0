"""The forest members: trees that fit every label, and trees that allow for noisy labels.

Fully grown trees are in the version space too, and they adapt to the columns as no fixed kernel
does.
"""

from typing import Self

import numpy as np

from actboost.engine import trees
from actboost.engine.members.base import Member, Training
from actboost.engine.members.kernels import kernel_coverage
from actboost.engine.numerics import normalised
from actboost.features.arrays import Features

N_TREES = 100
_KERNEL_SHARE = 0.5  # of the vote, which the forest leaves to kernels that saw every label
_FOLDS = 10  # groups of trees, each grown without one fold of the labels
# Chosen on benchmarks/labels.py. A node of this many labels passes half of each split's effect on:
_SHRINKAGE = 40.0
_POWER = 1.5  # a mean of random trees is underconfident, so it is sharpened before the vote
_FLOOR = 0.03  # added before a logarithm, as ten trees may all miss a class


def _matrix(X: Features) -> np.ndarray:
    return np.hstack([X.scores, X.vectors])


def _settings(X: Features) -> tuple[np.ndarray, int]:
    """Return which columns of `_matrix` are categories, and how many a split tries."""
    is_category = np.append(X.layout.levels > 0, np.zeros(X.vectors.shape[1], bool))
    return is_category, max(1, round(np.sqrt(len(is_category))))


class Forest(Member):
    """Trees that each fit every label. `y` is coded from 0."""

    name = "forest"

    def __init__(self, X: Features, y: np.ndarray, rng: np.random.Generator) -> None:
        self.share = 1 - _KERNEL_SHARE * kernel_coverage(y)
        self._is_category, tries = _settings(X)
        self._no_values = np.empty((0, y.max() + 1), np.float32)
        self._trees = trees.grow(_matrix(X).T.copy(), self._is_category, y, N_TREES, tries, rng)

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training.X, training.y, np.random.default_rng([training.seed, len(training.y)]))

    def refined(self, training: Training) -> "ShrunkForest":
        return ShrunkForest.fit(training)

    def predict(self, X: Features) -> np.ndarray:
        """Return the share of the trees that vote for each class."""
        return trees.vote(_matrix(X), self._is_category, *self._trees, self._no_values)


class ShrunkForest(Member):
    """A cross-fitted forest, whose leaves are shrunk to their ancestors if labels are noisy.

    Attributes
    ----------
    shrinkage
        The weight of the shrunk leaves against the plain ones, by their held-out likelihoods.
    """

    name = "forest"

    def __init__(self, X: Features, y: np.ndarray, rng: np.random.Generator) -> None:
        self.share = 1 - _KERNEL_SHARE * kernel_coverage(y)
        is_category, tries = _settings(X)
        matrix, n_classes, n_folds = _matrix(X), y.max() + 1, min(_FOLDS, len(y))
        folds = rng.permutation(len(y)) % n_folds
        held_out, groups = np.empty((len(y), 2 * n_classes)), []
        for fold in range(n_folds):
            out = folds == fold
            rows, labels = matrix[~out], y[~out]
            grown = trees.grow(rows.T.copy(), is_category, labels, N_TREES // n_folds, tries, rng)
            leaves = trees.shrink(rows, is_category, labels, n_classes, *grown, _SHRINKAGE)
            groups.append((*grown[:2], *leaves))
            held_out[out] = trees.vote(matrix[out], is_category, *groups[-1])
        plain, shrunk = (
            np.log(votes[np.arange(len(y)), y] + _FLOOR).sum() for votes in np.hsplit(held_out, 2)
        )
        self.shrinkage = float(np.exp(shrunk - np.logaddexp(plain, shrunk)))
        self._is_category, self._held_out = is_category, self._mixed(held_out)
        self._groups = [(*nodes, self._mixed(values)) for *nodes, values in groups]

    def _mixed(self, values: np.ndarray) -> np.ndarray:
        plain, shrunk = np.hsplit(values, 2)
        return (1 - self.shrinkage) * plain + self.shrinkage * shrunk

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training.X, training.y, np.random.default_rng([training.seed, len(training.y)]))

    def predict(self, X: Features) -> np.ndarray:
        matrix = _matrix(X)
        votes = np.sum([trees.vote(matrix, self._is_category, *g) for g in self._groups], axis=0)
        return normalised(votes**_POWER)

    def held_out(self) -> np.ndarray:
        return normalised(self._held_out**_POWER)
