"""The model for a number: a Gaussian process and a forest, with intervals from held-out errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import cast

import numpy as np
import polars as pl
from scipy.special import stdtrit

from actboost.engine.chunks import predict_frame
from actboost.engine.ensemble import Ensemble, Member, Training
from actboost.engine.fit import FitContext
from actboost.engine.members.forest import Forest
from actboost.engine.members.process import (
    Process,
    ProcessFit,
    SumKernel,
    fit_kernel,
    fit_process,
    prior_kernel,
)
from actboost.engine.scales import Scale, believe_groups, is_wild, scales_for, tame, weigh_scales
from actboost.errors import ActboostError
from actboost.features.arrays import Features

LEVEL = 0.9  # of the interval in a row's scores, and in exports
_FARTHEST_LOG = 1.0  # how far beyond the answers a logarithm may extrapolate
# The kernel has seen the labels that are held out, so their errors are too small by a factor of
# about 1 + this / labels.
_OPTIMISM = 8.0
_TAIL_ERRORS = 5  # held-out errors beyond an interval, at which their quantile counts for half
# The forest's share of the vote grows to the second as the kernels see less of many labels.
_FOREST_SHARE, _MOST_FOREST = 0.4, 0.7
_FOREST_REACH = 0.5  # it moves a prediction by under this many deviations, so a close fit stays so
_PRECISION = 1e-3  # of two deviations: finer digits of a prediction mean nothing
# Outside the labelled range, a prediction may drift by this many of the answers' standard
# deviations for each standard deviation of the columns.
_DRIFT = 0.7


def check_level(level: object) -> None:
    """Raise ActboostError unless this is a share of the answers that an interval can hold."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ActboostError(f"{level!r} is not a level. Give a share between 0 and 1, such as 0.9.")


def _likeliest_kernel(X: Features, y: np.ndarray) -> SumKernel:
    scales = scales_for(y)
    targets = np.column_stack([scale.forward(y) for scale in scales])
    weights = weigh_scales(scales, targets, Process.fit(prior_kernel(X), X).precision @ targets)
    return fit_kernel(X, targets * np.sqrt(weights))


def _robust_kernel(X: Features, y: np.ndarray) -> SumKernel:
    """Return the likeliest kernel, once wild answers are tamed.

    The prior kernel finds those, because a fitted one would bend to excuse them. Only a fitted one
    can tell whether they are a group of similar rows, though.
    """
    kernel, tamed = _likeliest_kernel(X, y), tame(y, Process.fit(prior_kernel(X), X).precision)
    if np.array_equal(tamed, y):
        return kernel
    return _likeliest_kernel(X, believe_groups(y, tamed, Process.fit(kernel, X).precision))


class NumberKernels(Member):
    """A Gaussian process on each scale of the answers, weighed by their evidence.

    Attributes
    ----------
    y
        The answers. If `robust`, wild ones are brought back near what the others predict.
    scale, noise
        The likeliest scale, and the noise's deviation on it.
    coverage
        The share of the labelled rows that the process saw.
    held_out_variances
        The variance of each held-out vote, with the noise, in units of the noise's.
    """

    held_out: np.ndarray

    def __init__(self, training: Training, robust: bool = True) -> None:
        self.process, seen = fit_process(training, _robust_kernel if robust else _likeliest_kernel)
        precision, self.y, y = self.process.precision, training.y.copy(), training.y[seen]
        if robust:
            self.y[seen] = y = believe_groups(y, tame(y, precision), precision)
        self.coverage, self._scales = len(seen) / len(self.y), scales_for(y)
        targets = np.column_stack([scale.forward(y) for scale in self._scales])
        self._alpha = precision @ targets
        self._weights = weigh_scales(self._scales, targets, self._alpha)
        residuals, best = self.process.held_out_residuals(self._alpha), self._weights.argmax()
        self._variances, self._highest = residuals.var(axis=0), targets.max(axis=0)
        self.scale: Scale = self._scales[best]
        self._errors = np.abs(self._alpha[:, best]) / np.sqrt(precision.diagonal())
        self.noise = float(np.sqrt(np.mean(self._errors**2)) * (1 + _OPTIMISM / len(y)))

        self.held_out, self.held_out_variances = np.empty((len(self.y), 1)), np.empty(len(self.y))
        self.held_out[seen] = self._combine(targets - residuals)
        self.held_out_variances[seen] = 1 / precision.diagonal()
        if len(unseen := np.setdiff1d(np.arange(len(self.y)), seen)):
            self.held_out[unseen], variances = self.posterior(training.X[unseen])
            self.held_out_variances[unseen] = variances + 1
            answers, means = self.y[unseen], self.held_out[unseen]
            errors = (self.scale.forward(answers) - self.scaled(means)) / np.sqrt(variances + 1)
            wild = robust & is_wild(answers, means[:, 0], errors / self.noise)
            self.y[unseen[wild]] = means[wild, 0]

    def predict(self, X: Features) -> np.ndarray:
        return self._combine(self.process.cross(X) @ self._alpha)

    def posterior(self, X: Features) -> tuple[np.ndarray, np.ndarray]:
        """Return the vote on each row, and its variance in units of the noise's and without it."""
        cross = self.process.cross(X)
        return self._combine(cross @ self._alpha), self.process.variances(X, cross)

    def scaled(self, votes: np.ndarray) -> np.ndarray:
        """Put a column of votes on the likeliest scale, keeping them within a logarithm's reach."""
        shift, least = self.scale.shift, self.y.min()
        floor = -np.inf if shift is None else (least + shift) / np.exp(_FARTHEST_LOG) - shift
        return self.scale.forward(np.maximum(votes[:, 0], floor))

    def half_width(self, level: float) -> float:
        """Return the half-width of an interval at unit variance, on the likeliest scale.

        Student's t gives it while the held-out errors are too few for this level, and their own
        quantile takes over as they grow, as in conformal prediction.
        """
        n = len(self._errors)
        student = stdtrit(max(n - 1, 1), (1 + level) / 2) * self.noise
        observed = np.quantile(self._errors, min(1, level * (n + 1) / n)) * (1 + _OPTIMISM / n)
        beyond = n * (1 - level)
        trust = beyond / (beyond + _TAIL_ERRORS)
        return float(trust * observed + (1 - trust) * student)

    def _combine(self, latent: np.ndarray) -> np.ndarray:
        """Return the weighted mean of predictions that have a column for each scale."""
        columns = []
        for k, scale in enumerate(self._scales):
            z = latent[:, k]
            if scale.shift is not None:
                # A log-normal's mean lies above its median, by half the variance of the logarithm.
                z = z + min(self._variances[k] * scale.spread / 2, 1 / scale.spread)
                z = np.minimum(z, self._highest[k] + _FARTHEST_LOG / scale.spread)
            columns.append(scale.backward(z))
        return np.column_stack(columns) @ self._weights[:, None]


@dataclass(frozen=True)
class Constant:
    """Predicts while the `n` labels all equal `value`. Nothing is known of the spread yet."""

    value: float
    n: int

    def scores(self, X: Features, level: float = LEVEL) -> np.ndarray:
        return np.tile([self.value, -np.inf, np.inf], (len(X), 1))

    def held_out(self) -> np.ndarray:
        return np.tile([self.value, -np.inf, np.inf], (self.n, 1))


class NumberModel:
    """Predictions and intervals, from the `kernels` of labels that are not all equal."""

    def __init__(self, training: Training, kernels: NumberKernels) -> None:
        share = min(1 - (1 - _FOREST_SHARE) * kernels.coverage, _MOST_FOREST)
        forest = Forest(training.X, kernels.y, training.seed, share)
        self.kernels, self.ensemble = kernels, Ensemble({"kernels": kernels, "forest": forest})
        positions = _positions(training.X)
        self._lowest, self._highest = positions.min(axis=0), positions.max(axis=0)

    def posterior(self, X: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's prediction on `kernels.scale`, the forest's part in it, and a variance.

        The variance is the kernels', in units of the noise's and without it.
        """
        kernels = self.kernels
        means, variances = kernels.posterior(X)
        own = kernels.scaled(means)
        pull = kernels.scaled(self.ensemble.predict(X, known={"kernels": means})) - own
        reach = _FOREST_REACH / kernels.coverage * kernels.noise * np.sqrt(variances + 1)
        pull /= np.hypot(1, pull / reach)
        return own + pull, pull, variances

    def scores(self, X: Features, level: float = LEVEL) -> np.ndarray:
        """Return each row's prediction, and the low and high ends of its interval."""
        centres, pulls, variances = self.posterior(X)
        variances += 1 + (pulls**2 + self._drifts(X) ** 2) / self.kernels.noise**2
        return self._intervals(centres, variances, level)

    def held_out(self) -> np.ndarray:
        """Return the kernels' `scores` for each labelled row, without its own label."""
        centres = self.kernels.scaled(self.kernels.held_out)
        return self._intervals(centres, self.kernels.held_out_variances, LEVEL)

    def _drifts(self, X: Features) -> np.ndarray:
        """Return a further deviation, on `kernels.scale`, for rows outside the labelled range.

        The process cannot supply it, because the encoder compresses far values.
        """
        positions, is_number = _positions(X), X.layout.levels == 0
        gaps = np.maximum(self._lowest - positions, positions - self._highest).clip(0) * is_number
        gaps *= gaps / (gaps + 1)  # the process allows for a short step outside
        weights, scale = self.kernels.process.kernel.weights[: len(is_number)], self.kernels.scale
        drifts = _DRIFT * np.sqrt(gaps**2 @ weights)
        # On a logarithmic scale, a drift in proportion to the gap would widen exponentially.
        return drifts if scale.shift is None else np.log1p(scale.spread * drifts) / scale.spread

    def _intervals(self, centres: np.ndarray, variances: np.ndarray, level: float) -> np.ndarray:
        def around(half_width: float) -> np.ndarray:
            halves = np.outer(half_width * np.sqrt(variances), [0, -1, 1])
            return self.kernels.scale.backward(centres[:, None] + halves)

        precision = _PRECISION * np.ptp(around(self.kernels.noise), axis=1)
        return _round(around(self.kernels.half_width(level)), precision)


def _positions(X: Features) -> np.ndarray:
    """Return the numbers on a scale that, at a column's ends, is in its standard deviations."""
    return 2.0 * X.scores.astype(float) + (0 if X.excess is None else X.excess)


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
    def kernels(self) -> NumberKernels:
        return NumberKernels(self.training)

    @cached_property
    def model(self) -> NumberModel | Constant:
        if not self.ready:
            return Constant(self.y[0] if len(self.y) else np.nan, len(self.y))
        return NumberModel(self.training, self.kernels)

    def search_model(self, sign: int) -> NumberModel:
        """Return the model for seeking the largest of `sign` times the number. It needs `ready`.

        A search hopes for an outlier, so the best answer is believed even if it looks wild.
        """
        best = np.argmax(sign * self.y)
        believed = self.kernels.y[best] == self.y[best]
        return cast(NumberModel, self.model) if believed else self._literal_model

    @cached_property
    def _literal_model(self) -> NumberModel:
        return NumberModel(self.training, NumberKernels(self.training, robust=False))

    def interval(self, frame: pl.DataFrame, level: float) -> np.ndarray:
        check_level(level)
        model, encoder = self.standalone(), self.context.pool.encoder
        return predict_frame(lambda X: model.scores(X, level)[:, 1:], encoder, frame)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0].copy()

    def held_out(self) -> np.ndarray:
        return self.model.held_out()
