"""Products with a kernel matrix that is never held whole."""

from collections.abc import Callable

import numpy as np

from actboost.compiling import compiled

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]

_BLOCK = 2**20  # kernel entries computed at a time: 8 MB


def rbf(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    """exp(−γ‖a − b‖²). Centre the rows first, or the expanded square loses its digits."""
    K = (2 * gamma * A) @ B.T
    K -= gamma * np.einsum("ij,ij->i", A, A)[:, None]
    K -= gamma * np.einsum("ij,ij->i", B, B)
    return np.exp(np.minimum(K, 0, out=K), out=K)


def product(kernel: Kernel, A: np.ndarray, B: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """kernel(A, B) @ weights, a block of rows at a time."""
    step = max(1, _BLOCK // len(B))
    return np.concatenate([kernel(A[i : i + step], B) @ weights for i in range(0, len(A), step)])


def diagonal(kernel: Kernel, X: np.ndarray) -> np.ndarray:
    """k(x, x) for each row."""
    blocks = (X[i : i + 256] for i in range(0, len(X), 256))
    return np.concatenate([kernel(block, block).diagonal() for block in blocks])


class Gram:
    """The training rows' kernel matrix, of which the rows last used are kept in a bounded cache."""

    def __init__(self, kernel: Kernel, X: np.ndarray, cache_bytes: float) -> None:
        n = len(X)
        slots = int(min(n, max(1, cache_bytes // (8 * n))))
        self._kernel, self._X = kernel, X
        self._cache = np.empty((slots, n))
        self._slot_of = np.full(n, -1)
        self._row_in = np.full(slots, -1)
        self._last_used = np.zeros(slots, dtype=np.int64)
        self._clock = 0

    def block(self, rows: np.ndarray) -> np.ndarray:
        """K[rows][:, rows]."""
        slots = self._slot_of[rows]
        if (slots >= 0).all():
            return self._cache[np.ix_(slots, rows)]
        return self._kernel(self._X[rows], self._X[rows])

    def combine(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """weights @ K[rows], for distinct rows."""
        total = np.zeros(len(self._X))
        held = self._slot_of[rows] >= 0
        self._add(total, rows[held], weights[held])
        rows, weights = rows[~held], weights[~held]
        step = max(1, min(len(self._cache), _BLOCK // len(self._X)))
        for i in range(0, len(rows), step):
            self._load(rows[i : i + step])
            self._add(total, rows[i : i + step], weights[i : i + step])
        return total

    def _add(self, total: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
        slots = self._slot_of[rows]
        self._clock += 1
        self._last_used[slots] = self._clock
        _add_rows(total, self._cache, slots, weights)

    def _load(self, rows: np.ndarray) -> None:
        slots = np.argpartition(self._last_used, len(rows) - 1)[: len(rows)]
        evicted = self._row_in[slots]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._row_in[slots], self._slot_of[rows] = rows, slots
        self._cache[slots] = self._kernel(self._X[rows], self._X)


class LinearGram:
    """XXᵀ, whose products go through the weight vector and need no cache."""

    def __init__(self, X: np.ndarray) -> None:
        self._X = X

    def block(self, rows: np.ndarray) -> np.ndarray:
        return self._X[rows] @ self._X[rows].T

    def combine(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._X @ (weights @ self._X[rows])


class GivenGram:
    """A kernel matrix that the user computed."""

    def __init__(self, K: np.ndarray) -> None:
        self._K = K

    def block(self, rows: np.ndarray) -> np.ndarray:
        return self._K[np.ix_(rows, rows)]

    def combine(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        total = np.zeros(len(self._K))
        _add_rows(total, self._K, rows, weights)
        return total


AnyGram = Gram | LinearGram | GivenGram


@compiled
def _add_rows(total: np.ndarray, table: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
    # NumPy would first copy the rows.
    for k in range(len(rows)):
        row, weight = table[rows[k]], weights[k]
        for j in range(len(total)):
            total[j] += weight * row[j]
