"""The model that ranks text: weighted ridge regression on sparse terms and dense vectors.

With the strong penalty that suits text, it ranks as a linear SVM does, and a dozen steps of
conjugate gradients solve it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

_TOLERANCE = 3e-3  # of the residual, relative to the targets
_MOST_STEPS = 40
# The share of a row's squared length that the other rows leave unexplained, about.
_UNEXPLAINED = 0.8

Block = tuple[Any, float]
"""A sparse or dense float32 matrix with a row for each row, and its weight in the inner product."""


def take(blocks: Sequence[Block], rows: np.ndarray) -> list[Block]:
    """Return some rows of each block."""
    return [(matrix[rows], weight) for matrix, weight in blocks]


@dataclass(frozen=True)
class Linear:
    """A fitted linear score.

    Attributes
    ----------
    coefficients, intercept
        A vector for each block, and the constant term.
    held_out
        Each training row's score without its own target, to first order.

    Examples
    --------
    >>> blocks = [(np.eye(2, dtype=np.float32), 1.0)]
    >>> model = Linear.fit(blocks, np.array([1.0, -1.0]), np.ones(2))
    >>> model.scores(blocks).round(2).tolist()
    [0.5, -0.5]
    """

    coefficients: list[np.ndarray]
    intercept: float
    held_out: np.ndarray

    @classmethod
    def fit(cls, blocks: Sequence[Block], targets: np.ndarray, weights: np.ndarray) -> "Linear":
        """Minimise Σ weight·(score − target)² + ‖coefficients‖² + intercept², in the dual."""
        transposed, noise = [(matrix.T, weight) for matrix, weight in blocks], 1 / weights

        def primal(dual: np.ndarray) -> "Linear":
            single = dual.astype(np.float32)
            return cls([T @ (np.float32(w) * single) for T, w in transposed], dual.sum(), dual)

        # Solve (K + noise) dual = targets. The preconditioner is that matrix's diagonal plus the
        # intercept's matrix of ones, inverted by the Sherman–Morrison formula.
        inverse = 1 / (1 + noise)

        def precondition(vector: np.ndarray) -> np.ndarray:
            return inverse * (vector - inverse @ vector / (1 + inverse.sum()))

        def multiply(dual: np.ndarray) -> np.ndarray:
            return primal(dual).scores(blocks) + noise * dual

        A, M = (LinearOperator((len(noise),) * 2, f, dtype=float) for f in (multiply, precondition))
        dual = cg(A, targets, rtol=_TOLERANCE, maxiter=_MOST_STEPS, M=M)[0]
        model = primal(dual)
        return cls(model.coefficients, model.intercept, targets - (noise + _UNEXPLAINED) * dual)

    def scores(self, blocks: Sequence[Block]) -> np.ndarray:
        """Return the score of each row of `blocks`."""
        parts = [matrix @ c for (matrix, _), c in zip(blocks, self.coefficients, strict=True)]
        return np.sum(parts, axis=0, dtype=float) + self.intercept
