"""Which columns carry the signal, judged by the evidence of a least-squares fit.

That evidence needs one factorisation where EP needs several sweeps, and its gradient in every
column's weight costs no more than one distance matrix.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from actboost.features.arrays import Features
from actboost.version_space.kernels import distance_gradient, distances

_REACH, _SIGNAL = 2.0, 2.0  # of the kernel behind the evidence; the noise is 1
_STEPS = 8  # of gradient ascent on the weights
_LOG_WEIGHT_VARIANCE = 4.0  # of their prior
_MOST_COLUMNS = 8  # in a sparse view
_SPARSE_FOCUS = 1.5  # a few columns can bear a finer boundary
# A fitted view has seen the labels that the leave-one-out score holds out, so its penalty is more
# than its prior's. These factors, and the sparse view's added nats, come from benchmarks/labels.py.
_WEIGHTED_PENALTY, _SPARSE_PENALTY, _SEARCH_PENALTY = 2.5, 1.1, 2


class View(NamedTuple):
    """Weights for the features, summing to 1, and the penalty in nats for having fitted them."""

    weights: np.ndarray
    penalty: float


class _LeastSquares:
    """The evidence for centred one-hot labels, with the scale of the covariance profiled out."""

    def __init__(self, X: Features, y: np.ndarray) -> None:
        self.X = X
        self.targets = np.eye(y.max() + 1)[y]
        self.targets -= self.targets.mean(axis=0)
        # The classes' votes are far from independent, so they count as their number's root.
        self.copies = math.sqrt(y.max())

    @staticmethod
    def kernel(D: np.ndarray) -> np.ndarray:
        K = np.exp(-_REACH * D)
        return K * (_SIGNAL / max(1 - K.mean(), 1e-3))

    def evidence(self, K: np.ndarray) -> float:
        # The last rows of this bordered matrix's Cholesky factor are the whitened targets.
        n, m = self.targets.shape
        bordered = np.diag(np.repeat([1.0, 2.0 * n], [n, m]))
        bordered[:n, :n] += K
        bordered[n:, :n] = self.targets.T
        L = np.linalg.cholesky(bordered)
        fit = n / 2 * np.log(np.sum(L[n:, :n] ** 2))
        return -self.copies * float(fit + np.log(L.diagonal()[:n]).sum())

    def gradient(self, K: np.ndarray) -> np.ndarray:
        inverse = np.linalg.inv(K + np.eye(len(K)))
        A = inverse @ self.targets
        pairs = (inverse - len(K) / np.vdot(A, self.targets) * A @ A.T) * K
        return self.copies * _REACH / 2 * distance_gradient(self.X, pairs, "stumps")


def plain_view(X: Features) -> View:
    """Weigh the features as they stood before any label."""
    return View(X.layout.weights / X.layout.weights.sum(), 0.0)


def weighted_view(X: Features, y: np.ndarray) -> View:
    """Weigh each feature by its relevance: a few steps to the mode under a log-normal prior."""
    model, prior = _LeastSquares(X, y), plain_view(X).weights
    weights, logs = prior, np.zeros(len(prior))
    for _ in range(_STEPS):
        slope = model.gradient(model.kernel(distances(X, X, weights, "stumps")))
        pull = _LOG_WEIGHT_VARIANCE * weights * (slope - slope @ weights)
        logs += np.clip((pull - logs) / (1 + _LOG_WEIGHT_VARIANCE / 2 + np.abs(pull)), -1, 1)
        weights = prior * np.exp(logs)
        weights /= weights.sum()
    prior_cost = len(logs) * logs.var() / (2 * _LOG_WEIGHT_VARIANCE)
    return View(weights, _WEIGHTED_PENALTY * prior_cost)


def sparse_view(X: Features, y: np.ndarray, weighted: View) -> View:
    """Weigh a few features equally and the rest not at all.

    The search starts from the best set of `weighted`'s heaviest features, which finds those that
    tell only together, and then adds or drops one at a time.
    """
    model, d = _LeastSquares(X, y), len(weighted.weights)
    heaviest = np.argsort(-weighted.weights, kind="stable")[:_MOST_COLUMNS].tolist()
    apart = {c: distances(X, X, np.eye(1, d, c)[0], "stumps") for c in heaviest}

    @cache
    def score(columns: frozenset[int]) -> float:
        if not 0 < len(columns) < d:
            return -math.inf
        D = _SPARSE_FOCUS * np.mean([apart[c] for c in sorted(columns)], axis=0)
        return model.evidence(model.kernel(D)) - math.log(math.comb(d, len(columns)))

    best = max((frozenset(heaviest[: p + 1]) for p in range(len(heaviest))), key=score)
    while score(move := max((best ^ {c} for c in heaviest), key=score)) > score(best):
        best = move
    # ln C(d, p) is the cost of a sparse support in the ActBoost paper's Theorem 3.
    penalty = _SEARCH_PENALTY + _SPARSE_PENALTY * math.log(math.comb(d, len(best)))
    return View(np.isin(np.arange(d), list(best)) / len(best), penalty)
