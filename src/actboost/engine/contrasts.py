"""Contrasts: the differences between columns that move together, found without any label.

Where length and width both grow with size, the class often lies in their difference, the shape.
That is a thin direction, which neither a tree's splits nor a shrunken covariance resolves.
"""

from dataclasses import replace

import numpy as np

from actboost.features.arrays import Features

_LEAST_CORRELATION, _MOST_CORRELATION = 0.7, 0.995  # beyond that a difference is rounding error
_FEWEST_VALUES = 9  # of a column that counts as a measurement
_MOST_COLUMNS = 150  # in wider tables the pairs cost time, and are mostly noise
_WEIGHT = 0.25
_FARTHEST = 4.0  # standard deviations


class Contrasts:
    """One for each number and its closest partner, if they correlate in a `sample` of the pool.

    Attributes
    ----------
    pairs
        A row of two features for each contrast.
    """

    def __init__(self, sample: Features) -> None:
        self.pairs, self._signs = _correlated_pairs(sample)
        differences = self._differences(sample)
        self._centre, self._spread = differences.mean(axis=0), differences.std(axis=0)
        layout, n = sample.layout, len(self.pairs)
        end, sources = len(layout.levels), [layout.sources[j] for j in self.pairs[:, 0]]
        self._layout = replace(
            layout,
            sources=(*layout.sources[:end], *sources, *layout.sources[end:]),
            weights=np.insert(layout.weights, end, np.full(n, _WEIGHT)),
            levels=np.pad(layout.levels, (0, n)),
        )

    def added_to(self, X: Features) -> Features:
        """Return these rows with the contrasts as further numbers."""
        if not len(self.pairs):
            return X
        scores = ((self._differences(X) - self._centre) / self._spread).clip(-_FARTHEST, _FARTHEST)
        ranks = (1 + np.tanh(scores)) / 2  # near enough, for differences that are about normal
        return replace(
            X,
            scores=np.hstack([X.scores, scores]),
            ranks=np.hstack([X.ranks, ranks]),
            layout=self._layout,
            excess=None,
        )

    def _differences(self, X: Features) -> np.ndarray:
        return X.scores[:, self.pairs[:, 0]] - self._signs * X.scores[:, self.pairs[:, 1]]


def _correlated_pairs(sample: Features) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of features, and the sign of each pair's correlation."""
    numbers = np.flatnonzero(sample.layout.levels == 0)
    numbers = numbers if len(numbers) <= _MOST_COLUMNS else numbers[:0]
    steps = np.diff(np.sort(sample.scores[:, numbers], axis=0), axis=0)
    numbers = numbers[1 + np.count_nonzero(steps, axis=0) >= _FEWEST_VALUES]
    if len(numbers) < 2:
        return np.zeros((0, 2), int), np.zeros(0, np.float32)
    correlations = np.corrcoef(sample.scores[:, numbers].T)
    sizes = np.abs(correlations) - np.eye(len(numbers))
    partners, closest = sizes.argmax(axis=1), sizes.max(axis=1)
    paired = np.flatnonzero((closest > _LEAST_CORRELATION) & (closest < _MOST_CORRELATION))
    pairs = np.unique(np.sort(np.column_stack([paired, partners[paired]])), axis=0)
    return numbers[pairs], np.sign(correlations[*pairs.T]).astype(np.float32)
