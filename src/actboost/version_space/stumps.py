"""The dictionary of decision stumps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from actboost.version_space.checks import as_matrix, check_counts


@dataclass(frozen=True)
class Stumps:
    """The classifiers ±sign(x[feature] − threshold). A threshold of −∞ makes a constant.

    Column 2k of the votes is the k-th threshold's stump and column 2k + 1 its negative, so the
    dictionary is negation-complete. The constants come last.
    """

    features: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def of(
        cls, X: np.ndarray, *, max_stumps: int | None = None, constants: bool = True
    ) -> "Stumps":
        """Put thresholds midway between neighbouring values, at quantiles if there are too many."""
        check_counts(2, optional=True, max_stumps=max_stumps)
        columns = [np.unique(column, return_counts=True) for column in X.T]
        sizes = np.array([max(len(values) - 1, 0) for values, _ in columns])
        most = (
            sizes.max() if max_stumps is None else _fair_share(sizes, max_stumps // 2 - constants)
        )
        cuts = [_thresholds(values, counts, most) for values, counts in columns]
        features = np.repeat(np.arange(len(cuts)), [len(cut) for cut in cuts])
        thresholds = np.concatenate(cuts)
        if constants:
            return cls(np.append(features, 0), np.append(thresholds, -np.inf))
        return cls(features, thresholds)

    def __len__(self) -> int:
        return 2 * len(self.thresholds)

    @property
    def constants(self) -> np.ndarray:
        """Which columns of the votes are constant."""
        return np.repeat(np.isinf(self.thresholds), 2)

    def take(self, splits: ArrayLike) -> "Stumps":
        """Return the stumps of the thresholds at these positions."""
        return Stumps(self.features[np.asarray(splits)], self.thresholds[np.asarray(splits)])

    def above(self, X: np.ndarray) -> np.ndarray:
        """Return whether each row is above each threshold."""
        return X[:, self.features] > self.thresholds

    def votes(self, X: np.ndarray) -> np.ndarray:
        """Return every stump's vote on every row, ±1, shape (rows, stumps)."""
        H = np.empty((len(X), len(self)), dtype=np.int8)
        H[:, ::2] = 2 * self.above(X).view(np.int8) - 1
        H[:, 1::2] = -H[:, ::2]
        return H


def _fair_share(sizes: np.ndarray, budget: int) -> int:
    """The most thresholds a feature may keep within `budget`; never less than one."""
    return max(
        (k for k in range(1, min(sizes.max(), budget) + 1) if np.minimum(sizes, k).sum() <= budget),
        default=1,
    )


def midpoints(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Thresholds t with low ≤ t < high, even for huge or adjacent floats."""
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)


def _thresholds(values: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    middle = midpoints(values[:-1], values[1:])
    if len(middle) <= most:
        return middle
    below = np.cumsum(counts)[:-1] / counts.sum()
    wanted = np.arange(1, most + 1) / (most + 1)
    return middle[np.unique(np.rint(np.interp(wanted, below, np.arange(len(below)))).astype(int))]


def stump_votes(
    X: ArrayLike, *, max_stumps: int | None = None, constants: bool = True
) -> np.ndarray:
    """Return H, the votes of every decision stump on every row of `X`.

    The stumps are ±sign(x_f − t), with t midway between consecutive distinct values of feature f.
    Each column is followed by its negative. B rows of d tie-free features give 2d(B − 1) + 2.

    Parameters
    ----------
    X
        Finite numbers, shape (rows, features).
    max_stumps
        Keep about this many at most, with thresholds at quantiles. Every feature that varies
        keeps at least one threshold, even if that exceeds the limit.
    constants
        Whether to add the two constant classifiers, as the last columns.

    Examples
    --------
    >>> stump_votes([[0], [1], [2]]).astype(int)
    array([[-1,  1, -1,  1,  1, -1],
           [ 1, -1, -1,  1,  1, -1],
           [ 1, -1,  1, -1,  1, -1]])
    """
    X = as_matrix(X, "X")
    return Stumps.of(X, max_stumps=max_stumps, constants=constants).votes(X).astype(np.float64)
