"""The model for a number: a Gaussian process and a forest, with intervals from held-out errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from actboost.engine.chunks import predict_frame
from actboost.engine.fit import FitContext
from actboost.engine.members.base import Member, Training
from actboost.engine.members.process import (
    Process,
    ProcessFit,
    SumKernel,
    fit_kernel,
    fit_process,
    prior_kernel,
)
from actboost.engine.members.regression_forest import RegressionForest
from actboost.errors import ActboostError
from actboost.features.arrays import Features

LEVEL = 0.9  # of the interval in a row's scores, and in exports
_SHARPNESS = 0.5  # of the scales' weights: 1 would take the evidence at its word
_FARTHEST_LOG = 1.0  # how far beyond the answers a logarithm may extrapolate
# The kernel has seen the labels that are held out, so their errors are too small by a factor of
# about 1 + this / labels.
_OPTIMISM = 8.0
_TAIL_ERRORS = 5  # held-out errors beyond an interval, at which their quantile counts for half
# The forest's share of the vote grows to the second as the kernels see less of many labels.
_FOREST_SHARE, _MOST_FOREST = 0.4, 0.7
_FOREST_REACH = 0.5  # it moves a prediction by under this many deviations, so a close fit stays so
_PRECISION = 1e-3  # of two deviations: finer digits of a prediction mean nothing


def check_level(level: object) -> None:
    """Raise ActboostError unless this is a share of the answers that an interval can hold."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ActboostError(f"{level!r} is not a level. Give a share between 0 and 1, such as 0.9.")


@dataclass(frozen=True)
class Scale:
    """A standardised scale for the targets: plain if `shift` is None, and else log(y + shift)."""

    shift: float | None
    centre: float = 0.0
    spread: float = 1.0

    def forward(self, y: np.ndarray) -> np.ndarray:
        if self.shift is not None:
            y = np.log(np.maximum(y + self.shift, np.finfo(float).tiny))
        return (y - self.centre) / self.spread

    def backward(self, z: np.ndarray) -> np.ndarray:
        y = z * self.spread + self.centre
        return y if self.shift is None else np.exp(np.minimum(y, 700)) - self.shift

    @property
    def mean_log_slope(self) -> float:
        """The mean over the targets of log d forward / dy, which makes evidences comparable."""
        return -np.log(self.spread) - (0 if self.shift is None else self.centre)


def scales_for(y: np.ndarray) -> list[Scale]:
    """Return the plain scale and, if no target is negative, the logarithmic one."""
    raw = [Scale(None)]
    if 0 <= y.min() < y.max():
        raw.append(Scale(0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.1))))
    return [Scale(s.shift, (z := s.forward(y)).mean(), z.std() or 1.0) for s in raw]


def _weigh(scales: list[Scale], targets: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return each scale's weight, by the evidence for the answers as given."""
    slopes = np.array([scale.mean_log_slope for scale in scales])
    evidence = (len(alpha) - 1) * (slopes - np.log((alpha * targets).sum(axis=0) + 1e-12) / 2)
    weights = np.exp(_SHARPNESS * (evidence - evidence.max()))
    return weights / weights.sum()


def _choose_kernel(X: Features, y: np.ndarray) -> SumKernel:
    scales = scales_for(y)
    targets = np.column_stack([scale.forward(y) for scale in scales])
    weights = _weigh(scales, targets, Process.fit(prior_kernel(X), X).precision @ targets)
    return fit_kernel(X, targets * np.sqrt(weights))


class NumberKernels(Member):
    """A Gaussian process on each scale of the targets, weighed by their evidence.

    Attributes
    ----------
    scale, alpha, noise
        The likeliest scale; on it, the weights of the labelled rows and the noise's deviation.
    errors
        Each seen row's held-out error on that scale, over its predicted deviation at unit noise.
    """

    name = "kernels"
    share = 1.0

    def __init__(self, training: Training) -> None:
        self._X = training.X
        self.process, self.seen = fit_process(training, _choose_kernel)
        y = training.y[self.seen]
        self._scales = scales_for(y)
        targets = np.column_stack([scale.forward(y) for scale in self._scales])
        self._alpha = self.process.precision @ targets
        self._weights = _weigh(self._scales, targets, self._alpha)
        self._residuals = self.process.held_out_residuals(self._alpha)
        self._targets, best = targets, int(self._weights.argmax())
        self.scale, self.alpha = self._scales[best], self._alpha[:, best]
        self.errors = self.alpha / np.sqrt(self.process.precision.diagonal())
        self.noise = float(np.sqrt(np.mean(self.errors**2)) * (1 + _OPTIMISM / len(y)))

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training)

    def predict(self, X: Features) -> np.ndarray:
        return self.means(self.process.cross(X))

    def means(self, cross: np.ndarray) -> np.ndarray:
        """Return the predictions, as a column, at rows with these prior covariances."""
        return self._combine(cross @ self._alpha)

    def held_out(self) -> np.ndarray:
        means = self.predict(self._X) if len(self.seen) < len(self._X) else self._targets[:, :1] * 0
        means[self.seen] = self._combine(self._targets - self._residuals)
        return means

    def _combine(self, latent: np.ndarray) -> np.ndarray:
        columns = []
        for k, scale in enumerate(self._scales):
            z = latent[:, k]
            if scale.shift is not None:
                # A log-normal's mean lies above its median, by half the variance of the logarithm.
                z = z + min(self._residuals[:, k].var() * scale.spread / 2, 1 / scale.spread)
                z = np.minimum(z, self._targets[:, k].max() + _FARTHEST_LOG / scale.spread)
            columns.append(scale.backward(z))
        return np.column_stack(columns) @ self._weights[:, None]


class Constant:
    """Predicts while the labels are all equal. Nothing is known of the spread yet."""

    def __init__(self, training: Training) -> None:
        self._training = training

    def scores(self, X: Features, level: float = LEVEL) -> np.ndarray:
        return np.tile([self._training.y[0], -np.inf, np.inf], (len(X), 1))

    def held_out(self) -> np.ndarray:
        return self.scores(self._training.X)


class NumberModel:
    """Predictions and intervals from labels that are not all equal."""

    def __init__(self, training: Training) -> None:
        self._training, self.kernels = training, NumberKernels.fit(training)

    @cached_property
    def forest(self) -> RegressionForest:
        X, y = self._training.X, self._training.y
        return RegressionForest.fit(Training(X, y - y.mean(), self._training.seed))

    def posterior(self, X: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's prediction on `kernels.scale`, the forest's part in it, and a variance.

        The variance is the kernels', in units of the noise's and without it.
        """
        kernels, y = self.kernels, self._training.y
        cross = kernels.process.cross(X)
        means, variances = kernels.means(cross), kernels.process.variances(X, cross)
        seen = len(kernels.seen) / len(y)
        share = min(1 - (1 - _FOREST_SHARE) * seen, _MOST_FOREST)
        trees, own = self.forest.predict(X) + y.mean(), self._scaled(means)
        pull = self._scaled((1 - share) * means + share * trees) - own
        pull /= np.hypot(1, pull / (_FOREST_REACH / seen * kernels.noise * np.sqrt(variances + 1)))
        return own + pull, pull, variances

    def scores(self, X: Features, level: float = LEVEL) -> np.ndarray:
        """Return each row's prediction, and the low and high ends of its interval."""
        centres, pulls, variances = self.posterior(X)
        return self._bounds(centres, variances + 1 + (pulls / self.kernels.noise) ** 2, level)

    def held_out(self) -> np.ndarray:
        """Return the kernels' `scores` for each labelled row, without its own label."""
        X, process, seen = self._training.X, self.kernels.process, self.kernels.seen
        variances = np.ones(len(X))
        if len(seen) < len(X):
            variances += process.variances(X, process.cross(X))
        variances[seen] = 1 / process.precision.diagonal()
        return self._bounds(self._scaled(self.kernels.held_out()), variances, LEVEL)

    def _scaled(self, column: np.ndarray) -> np.ndarray:
        """Put predictions on the likeliest scale, keeping them within reach of a logarithm."""
        scale, least = self.kernels.scale, self._training.y.min()
        shift = scale.shift
        floor = -np.inf if shift is None else (least + shift) / np.exp(_FARTHEST_LOG) - shift
        return scale.forward(np.maximum(column[:, 0], floor))

    def _bounds(self, centres: np.ndarray, variances: np.ndarray, level: float) -> np.ndarray:
        def around(multiplier: float) -> np.ndarray:
            halves = np.outer(multiplier * np.sqrt(variances), [0, -1, 1])
            return self.kernels.scale.backward(centres[:, None] + halves)

        precision = _PRECISION * np.ptp(around(self.kernels.noise), axis=1)
        return _round(around(self._multiplier(level)), precision)

    def _multiplier(self, level: float) -> float:
        """Return the half-width at unit variance.

        Student's t gives it while the held-out errors are too few for this level, and their own
        quantile takes over as they grow, as in conformal prediction.
        """
        from scipy.special import stdtrit

        errors, n = np.abs(self.kernels.errors), len(self.kernels.errors)
        student = stdtrit(max(n - 1, 1), (1 + level) / 2) * self.kernels.noise
        observed = np.quantile(errors, min(1, level * (n + 1) / n)) * (1 + _OPTIMISM / n)
        beyond = n * (1 - level)
        trust = beyond / (beyond + _TAIL_ERRORS)
        return float(trust * observed + (1 - trust) * student)


def _round(values: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Round each row to the power of ten below its `precision`, so that it prints short."""
    powers = np.floor(np.log10(np.clip(precision, 1e-150, 1e150)))[:, None]
    up, down = 10.0 ** np.maximum(-powers, 0), 10.0 ** np.maximum(powers, 0)
    return np.round(values * up / down) * down / up + 0.0


class NumberFit(ProcessFit):
    """A regressor. Its scores are the prediction, then the ends of its 90% interval."""

    def __init__(self, context: FitContext, labels: Mapping[int, float], ready: bool) -> None:
        super().__init__(context, labels, ready)
        self.y = np.fromiter(labels.values(), float, len(labels))

    @cached_property
    def model(self) -> Any:
        return (NumberModel if self.ready else Constant)(self._training())

    @property
    def process(self) -> Process:
        return self.model.kernels.process

    def predict(self, X: Features) -> np.ndarray:
        return self.model.scores(X)

    def interval(self, frame: pl.DataFrame, level: float) -> np.ndarray:
        check_level(level)
        model, encoder = self.model, self.context.pool.encoder
        return predict_frame(lambda X: model.scores(X, level)[:, 1:], encoder, frame)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0].copy()

    def held_out(self) -> np.ndarray:
        return self.model.held_out() if len(self.rows) else np.zeros((0, 3))
