"""The search for the largest number: which rows to try, and whether a better one remains."""

import numpy as np
from scipy.special import log_ndtr

from actboost.engine.members.process import covariance_after, observe, prior_kernel
from actboost.engine.numbers import NumberFit
from actboost.version_space.kernels import distances

_BOLDNESS = 0.75  # deviations added to a prediction; 0.5 to 2 did about equally well
_CANDIDATES = 60  # for each row of a batch
_NEAR_COPY = 0.01  # the mean gap in ranks below which two rows are the same experiment
_CONTENDERS, _DRAWS = 300, 1000  # rows drawn jointly from the posterior, and how often


class Search:
    """What a `fit` that is ready says of the pool's rows that copy no answered one.

    `sign` is 1 for the largest number and -1 for the smallest. Everything is computed on the
    model's likeliest scale, where the posterior is Gaussian.

    Attributes
    ----------
    rows
        Those rows. The methods need at least one of them to be `free`, which is a mask of the pool.
    """

    def __init__(self, fit: NumberFit, sign: int) -> None:
        self.fit, self._pool, model = fit, fit.context.pool, fit.search_model(sign)
        pool, pages = self._pool, range(-(-len(self._pool) // self._pool.page_size))
        self.rows = np.unique(np.concatenate([pool.shortlist(fit.rows, page) for page in pages]))
        parts = np.array_split(self.rows, len(pages))
        centres, _, variances = np.hstack(
            [model.posterior(pool.features(part, keep=len(pages) == 1)) for part in parts]
        )
        self._process, self._noise = model.kernels.process, model.kernels.noise
        self._means, self._spreads = sign * centres, self._noise * np.sqrt(variances)
        self._best = np.max(sign * model.kernels.scale.forward(fit.y))

    def choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """Return up to `n` rows, by upper bounds that shrink around `pending` and earlier picks.

        This is GP-BUCB (Desautels, Krause & Burdick 2014). Near copies of those rows come last.
        """
        size = n + len(pending)
        top = self._ranked(self._means + _BOLDNESS * self._spreads, free)
        top = top[: min(_CANDIDATES * size, _CONTENDERS + 2 * size)]
        X, waiting = self._pool.features(self.rows[top]), self._pool.features(pending)
        covariance = covariance_after(self._process, waiting, X)[0]
        weights, picks = prior_kernel(X).weights, list[int]()
        copied = (distances(waiting, X, weights, "stumps") < _NEAR_COPY).any(axis=0)
        for _ in range(min(n, len(top))):
            spreads = self._noise * np.sqrt(np.maximum(covariance.diagonal(), 0))
            bounds = self._means[top] + _BOLDNESS * spreads
            bounds[copied] -= np.ptp(bounds) + 1
            bounds[picks] = -np.inf
            picks.append(row := int(bounds.argmax()))
            observe(covariance, row)
            copied |= distances(X[row : row + 1], X, weights, "stumps")[0] < _NEAR_COPY
        return self.rows[top[picks]]

    def chance_of_better(self, free: np.ndarray) -> float:
        """Return the chance that some free row's answer, noise included, would beat the best."""
        z = (self._best - self._means) / np.hypot(self._spreads, self._noise)
        top, rest = np.split(self._ranked(-z, free), [_CONTENDERS])
        X, rng = self._pool.features(self.rows[top]), np.random.default_rng(self.fit.context.seed)
        covariance = covariance_after(self._process, X[:0], X)[0] + np.eye(len(X))
        draws = rng.standard_normal((_DRAWS, len(X))) @ np.linalg.cholesky(covariance).T
        none_of_top = np.mean((self._means[top] + self._noise * draws).max(axis=1) <= self._best)
        return float(1 - none_of_top * np.exp(log_ndtr(z[rest]).sum()))

    def _ranked(self, scores: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return the places in `rows` of the free ones, the highest score first."""
        order = np.argsort(-scores, kind="stable")
        return order[free[self.rows[order]]]
