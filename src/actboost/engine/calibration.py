"""Calibrated class probabilities. Calibration changes no prediction.

It first estimates the accuracy on the pool from held-out votes, then raises the ensemble's vote to
the power at which the mean confidence equals that. Copies of labelled rows are treated apart.
"""

import numpy as np

from actboost.engine.ensemble import Ensemble, Training, Votes
from actboost.engine.numerics import logistic, normalised
from actboost.features.arrays import Features

_LOG_POWERS = np.linspace(-2, 1.6, 13)  # the temperatures that the held-out predictions weigh
_LOG_POWER_SPREAD = 0.7  # of their prior
_LEAST_VOTE = 0.003
# Queried rows say little about the rest, so the held-out estimate is corrected. These are the
# terms of a logistic regression of the accuracy, fitted on the tables of benchmarks/forecast.py.
_INTERCEPT = -0.22
_HELD_OUT = 0.73  # the log odds of the held-out estimate
_SUPPORT = 0.28  # the same before tempering; each member adds its own `accuracy_correction`
_CORRECTED_LABELS = 400  # the most that the regression saw; beyond, the correction fades
# Errors that no confidence foresees, as shares of all errors: from label noise, and at most.
_NOISE_SHARE, _MOST_UNFORESEEN = 0.15, 0.8
# Good and Turing put the classes not yet seen at the share of labels whose class occurs once.
# Queries seek out rare classes, so the true share is about this much of that.
_UNSEEN_PER_SINGLETON = 0.4
_COPY_WEIGHT = 0.01  # copies set the level only where the sample has hardly any other row
_POWER_RANGE, _BISECTIONS = (0.1, 12.0), 10
# The chance that a copy's label is a fresh draw rather than a repeat. Its prior is the mean on
# tables cut to a few coarse columns, and weighs as much as one expected conflict.
_PRIOR_FRESH, _PRIOR_CONFLICTS = 0.75, 1.0
_MOST_FRESH = 0.95
_LEAST_KEPT = 0.05  # of a vote, so that its classes stay in order


class Calibration:
    """Turns an `ensemble`'s votes into probabilities, given its members' `votes` on a `sample`."""

    def __init__(
        self, ensemble: Ensemble, training: Training, sample: Features, votes: Votes
    ) -> None:
        X, y = training.X, training.y
        checked = {
            name: m.held_out for name, m in ensemble.members.items() if m.held_out is not None
        }
        held_out = np.mean(list(checked.values()), axis=0)
        power = _likeliest_power(held_out, y)
        self._copies = LabelledCopies(X, y, _tempered(held_out, power))
        weights = np.where(self._copies.find(sample) < 0, 1, _COPY_WEIGHT)
        joint = ensemble.mix(votes)

        def log_odds(p: np.ndarray) -> float:
            """Return the log-odds of the mean probability that `p` gives the predictions."""
            given = p[np.arange(len(p)), joint.argmax(axis=1)]
            mean = np.average(given, weights=weights).clip(0.005, 0.999)
            return float(np.log(mean / (1 - mean)))

        plain = np.mean([votes[name] for name in checked], axis=0)
        estimate, support = log_odds(_tempered(plain, power)), log_odds(plain)
        corrected = _INTERCEPT + _HELD_OUT * estimate + _SUPPORT * support
        for name, member in ensemble.members.items():
            corrected += member.accuracy_correction(log_odds(votes[name]) - support)
        trust = min(1, _CORRECTED_LABELS / len(y))
        accuracy = float(logistic(np.array(trust * corrected + (1 - trust) * estimate)))

        self._evened = _evened_share(y, 1 - accuracy)
        low, high = _POWER_RANGE
        for _ in range(_BISECTIONS):
            self._power = float(np.sqrt(low * high))
            too_sure = np.average(self._scaled(joint).max(axis=1), weights=weights) > accuracy
            low, high = (low, self._power) if too_sure else (self._power, high)

    def probabilities(self, X: Features, joint: np.ndarray) -> np.ndarray:
        """Return each row's probability of each class, given the ensemble's `joint` vote."""
        return self._copies.limit(X, self._scaled(joint))

    def _scaled(self, joint: np.ndarray) -> np.ndarray:
        return (1 - self._evened) * normalised(joint**self._power) + self._evened / joint.shape[1]


def _tempered(votes: np.ndarray, power: float) -> np.ndarray:
    return normalised((votes + _LEAST_VOTE) ** power)


def _likeliest_power(held_out: np.ndarray, y: np.ndarray) -> float:
    """Return the power of the held-out votes that best predicts the labels: a posterior mean."""
    fits = -((_LOG_POWERS / _LOG_POWER_SPREAD) ** 2) / 2
    for i, power in enumerate(np.exp(_LOG_POWERS)):
        fits[i] += np.log(_tempered(held_out, power)[np.arange(len(y)), y] + 1e-3).sum()
    return float(np.exp(np.average(_LOG_POWERS, weights=np.exp(fits - fits.max()))))


def _evened_share(y: np.ndarray, error: float) -> float:
    """Return how much of every vote to spread evenly, for noise and for classes not yet seen."""
    counts = np.bincount(y)
    unseen = _UNSEEN_PER_SINGLETON * np.sum(counts == 1) / len(y)
    unforeseen = np.clip(unseen, _NOISE_SHARE * error, _MOST_UNFORESEEN * error)
    return float(min(unforeseen * len(counts) / (len(counts) - 1), _MOST_UNFORESEEN))


def _hashes(X: Features) -> np.ndarray:
    bits = np.hstack([X.scores, X.vectors], dtype=np.float32).view(np.uint32)
    factors = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64)
    return np.einsum("ij,j->i", bits, factors)


class LabelledCopies:
    """The groups of equal rows among the labelled rows `X`, given their `held_out` probabilities.

    Equal rows may have different labels, when the columns do not settle the class. The labels of
    one group are modelled as a Pólya urn, which starts from the held-out prediction.

    Attributes
    ----------
    fresh
        The chance that a copy's label is drawn afresh, learnt from the labelled copies.
    """

    def __init__(self, X: Features, y: np.ndarray, held_out: np.ndarray) -> None:
        self._hashes, groups, sizes = np.unique(_hashes(X), return_inverse=True, return_counts=True)
        counts, priors = np.zeros((2, len(sizes), held_out.shape[1]))
        np.add.at(counts, (groups, y), 1)
        np.add.at(priors, groups, held_out / sizes[groups, None])
        # A group of m labels is m - 1 trials. Two of them differ with the chance `differing`.
        differing = (sizes**2 - (counts**2).sum(axis=1)) / np.maximum(sizes * (sizes - 1), 1)
        conflicts = differing @ (sizes - 1)
        expected = (1 - held_out[np.arange(len(y)), y].mean()) * (sizes - 1).sum()
        fresh = (conflicts + _PRIOR_FRESH * _PRIOR_CONFLICTS) / (expected + _PRIOR_CONFLICTS)
        self.fresh = float(min(fresh, _MOST_FRESH))
        concentration = self.fresh / (1 - self.fresh)
        self._chances = (counts + concentration * priors) / (sizes[:, None] + concentration)

    def find(self, X: Features) -> np.ndarray:
        """Return the group that each row equals, or -1."""
        hashes = _hashes(X)
        groups = np.searchsorted(self._hashes, hashes) % len(self._hashes)
        return np.where(self._hashes[groups] == hashes, groups, -1)

    def limit(self, X: Features, p: np.ndarray) -> np.ndarray:
        """Flatten the probabilities `p` of copies until they are no surer than the urn."""
        groups = self.find(X)
        rows, even = np.flatnonzero(groups >= 0), 1 / p.shape[1]
        best = p[rows].argmax(axis=1)
        kept = (self._chances[groups[rows], best] - even) / np.maximum(p[rows, best] - even, 1e-9)
        p = p.copy()
        p[rows] = even + kept.clip(_LEAST_KEPT, 1)[:, None] * (p[rows] - even)
        return p
