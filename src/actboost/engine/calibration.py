"""Calibrated class probabilities. Calibration changes no prediction.

It first estimates the accuracy on the pool from held-out predictions, then raises the ensemble's
vote to the power at which the mean confidence equals that. Copies of labelled rows are set apart.
"""

import numpy as np

from actboost.engine.copies import LabelledCopies
from actboost.engine.ensemble import Ensemble, Scores
from actboost.engine.numerics import normalised
from actboost.features.arrays import Features

_LOG_POWERS = np.linspace(-2, 1.6, 13)  # the temperatures that the held-out predictions weigh
_LOG_POWER_SPREAD = 0.7  # of their prior
_LEAST_VOTE = 0.003
# Queried rows say little about the rest, so the held-out estimate is corrected. These are the
# terms of a logistic regression of the accuracy, fitted on the tables of benchmarks/forecast.py.
_INTERCEPT = -0.22
_HELD_OUT = 0.73  # the log odds of the held-out estimate
_CLUSTER_SUPPORT = 0.28  # the log odds that the clusters give the predictions
_CLUSTER_SHARE = -1.11  # their share of the vote, which is large while labels are few
_TREND_SHARE = 0.3  # the held-out votes leave out the trend, which mends some of their errors
_NOISY_CLASSES = -0.61  # log(classes / 2), times the forest's shrinkage and n / (n + 100)
_NOISY_CLASSES_LABELS = 100
_CORRECTED_LABELS = 400  # the most that the regression saw; beyond, the correction fades
# Errors that no confidence foresees, as shares of all errors: from label noise, and at most.
_NOISE_SHARE, _MOST_UNFORESEEN = 0.15, 0.8
# Good and Turing put the classes not yet seen at the share of labels whose class occurs once.
# Queries seek out rare classes, so the true share is about this much of that.
_UNSEEN_PER_SINGLETON = 0.4
_COPY_WEIGHT = 0.01  # copies set the level only where the sample has hardly any other row
_POWER_RANGE, _BISECTIONS = (0.1, 12.0), 10


class CalibratedEnsemble:
    """Class probabilities from a fitted `ensemble` and a random `sample` of the pool."""

    def __init__(self, ensemble: Ensemble, sample: Features) -> None:
        self.ensemble, scores = ensemble.extend(sample)
        X, y = ensemble.training.X, ensemble.training.y
        held_out, seen = _held_out(self.ensemble)
        power = _likeliest_power(held_out, y[seen])
        self._copies = LabelledCopies(X[seen], y[seen], _tempered(held_out, power))
        weights = np.where(self._copies.find(sample) < 0, 1, _COPY_WEIGHT)
        votes = self.ensemble.mix(scores)
        accuracy = _accuracy(self.ensemble, scores, votes.argmax(axis=1), weights, power)
        self._evened = _evened_share(y, 1 - accuracy)
        low, high = _POWER_RANGE
        for _ in range(_BISECTIONS):
            self._power = float(np.sqrt(low * high))
            too_sure = np.average(self._scaled(votes).max(axis=1), weights=weights) > accuracy
            low, high = (low, self._power) if too_sure else (self._power, high)

    def predict_proba(self, X: Features) -> np.ndarray:
        """Return each row's probability of each class."""
        return self._copies.limit(X, self._scaled(self.ensemble.predict(X)))

    def predict(self, X: Features) -> np.ndarray:
        """Return the code of each row's likeliest class."""
        return self.predict_proba(X).argmax(axis=1)

    def _scaled(self, votes: np.ndarray) -> np.ndarray:
        return (1 - self._evened) * normalised(votes**self._power) + self._evened / votes.shape[1]


def _held_out(ensemble: Ensemble) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean held-out vote on the labels that the kernels saw, and their positions."""
    kernels, forest = ensemble.members["kernels"], ensemble.members["forest"]
    return (kernels.committee.held_out_proba() + forest.held_out()[kernels.seen]) / 2, kernels.seen


def _tempered(votes: np.ndarray, power: float) -> np.ndarray:
    return normalised((votes + _LEAST_VOTE) ** power)


def _likeliest_power(held_out: np.ndarray, y: np.ndarray) -> float:
    """Return the power of the held-out votes that best predicts the labels: a posterior mean."""
    fits = -((_LOG_POWERS / _LOG_POWER_SPREAD) ** 2) / 2
    for i, power in enumerate(np.exp(_LOG_POWERS)):
        fits[i] += np.log(_tempered(held_out, power)[np.arange(len(y)), y] + 1e-3).sum()
    return float(np.exp(np.average(_LOG_POWERS, weights=np.exp(fits - fits.max()))))


def _accuracy(
    ensemble: Ensemble, scores: Scores, predicted: np.ndarray, weights: np.ndarray, power: float
) -> float:
    """Estimate the weighted share of the sample's `predicted` classes that are right."""

    def log_odds(p: np.ndarray) -> float:
        mean = np.average(p[np.arange(len(p)), predicted], weights=weights).clip(0.005, 0.999)
        return float(np.log(mean / (1 - mean)))

    y, shares = ensemble.training.y, {name: m.share for name, m in ensemble.members.items()}
    votes = (scores["kernels"] + scores["forest"]) / 2
    held_out = log_odds(_tempered(votes, power))
    noisy_classes = np.log(votes.shape[1] / 2) * ensemble.members["forest"].shrinkage
    corrected = (
        _INTERCEPT
        + _HELD_OUT * held_out
        + _CLUSTER_SUPPORT * log_odds(scores.get("clusters", votes))
        + _CLUSTER_SHARE * shares.get("clusters", 0)
        + _TREND_SHARE * shares.get("trend", 0)
        + _NOISY_CLASSES * noisy_classes * len(y) / (len(y) + _NOISY_CLASSES_LABELS)
    )
    trust = min(1, _CORRECTED_LABELS / len(y))
    return float(1 / (1 + np.exp(-(trust * corrected + (1 - trust) * held_out))))


def _evened_share(y: np.ndarray, error: float) -> float:
    """Return how much of every vote to spread evenly, for noise and for classes not yet seen."""
    counts = np.bincount(y)
    unseen = _UNSEEN_PER_SINGLETON * np.sum(counts == 1) / len(y)
    unforeseen = np.clip(unseen, _NOISE_SHARE * error, _MOST_UNFORESEEN * error)
    return float(min(unforeseen * len(counts) / (len(counts) - 1), _MOST_UNFORESEEN))
