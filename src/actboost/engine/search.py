"""The search for the largest number: which rows to try, and whether a better one remains.

`sign` is 1 for the largest number and -1 for the smallest. Everything is computed on the model's
likeliest scale, where the posterior is Gaussian.
"""

import numpy as np

from actboost.engine.members.process import covariance_after, observe, prior_kernel
from actboost.engine.numbers import NumberModel
from actboost.features.arrays import Features
from actboost.version_space.kernels import distances

_BOLDNESS = 0.75  # deviations added to a prediction; 0.5 to 2 did about equally well
_CANDIDATES = 60  # for each row of a batch
_NEAR_COPY = 0.01  # the mean gap in ranks below which two rows are the same experiment
_CONTENDERS, _DRAWS = 300, 1000  # rows drawn jointly from the posterior, and how often


def posterior(model: NumberModel, X: Features, sign: int) -> np.ndarray:
    """Return each row's signed prediction and its deviation without the noise, as two columns."""
    centres, _, variances = model.posterior(X)
    return np.column_stack([sign * centres, model.kernels.noise * np.sqrt(variances)])


def most_promising(posteriors: np.ndarray, n: int) -> np.ndarray:
    """Return the rows worth a closer look, for a batch of `n`: those of highest upper bound."""
    bounds = posteriors[:, 0] + _BOLDNESS * posteriors[:, 1]
    return np.argsort(-bounds, kind="stable")[: min(_CANDIDATES * n, _CONTENDERS + 2 * n)]


def choose_batch(
    model: NumberModel, X: Features, means: np.ndarray, pending: Features, n: int
) -> np.ndarray:
    """Return `n` rows of `X`, by upper bounds that shrink around `pending` and earlier picks.

    This is GP-BUCB (Desautels, Krause & Burdick 2014). Near copies of those rows come last.
    """
    covariance = covariance_after(model.kernels.process, pending, X)[0]
    weights, picks = prior_kernel(X).weights, list[int]()
    copied = (distances(pending, X, weights, "stumps") < _NEAR_COPY).any(axis=0)
    for _ in range(n):
        spreads = model.kernels.noise * np.sqrt(np.maximum(covariance.diagonal(), 0))
        bounds = means + _BOLDNESS * spreads
        bounds[copied] -= np.ptp(bounds) + 1
        bounds[picks] = -np.inf
        picks.append(row := int(bounds.argmax()))
        observe(covariance, row)
        copied |= distances(X[row : row + 1], X, weights, "stumps")[0] < _NEAR_COPY
    return np.array(picks)


def contenders(model: NumberModel, posteriors: np.ndarray, best: float) -> tuple[np.ndarray, float]:
    """Return the rows likeliest to beat `best`, and the chance that none of the others does."""
    from scipy.special import log_ndtr

    z = (best - posteriors[:, 0]) / np.hypot(posteriors[:, 1], model.kernels.noise)
    order = np.argsort(z, kind="stable")
    return order[:_CONTENDERS], float(np.exp(log_ndtr(z[order[_CONTENDERS:]]).sum()))


def chance_none_better(
    model: NumberModel, X: Features, means: np.ndarray, best: float, rng: np.random.Generator
) -> float:
    """Return the chance that no answer for a row of `X` would beat `best`, noise included."""
    covariance = covariance_after(model.kernels.process, X[:0], X)[0] + np.eye(len(X))
    draws = rng.standard_normal((_DRAWS, len(X))) @ np.linalg.cholesky(covariance).T
    return float(np.mean((means + model.kernels.noise * draws).max(axis=1) <= best))
