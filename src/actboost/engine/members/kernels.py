"""The kernel members for classes: Gaussian process classifiers, fitted by expectation propagation.

The costly work, choosing the kernels and running EP, is done at fixed label counts, from that
prefix of the labels. Later labels enter by rank-one updates. So a fit never depends on how the
labels were batched, and a step between two checkpoints is cheap.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from actboost.engine.ensemble import Member, Training
from actboost.engine.members.committee import Committee, FastCommittee, Kernel, Plan, make_plan
from actboost.engine.members.views import plain_view
from actboost.features.arrays import Features

# These bound the cubic costs. The forest that predicts always sees every label.
PLANNING_LABELS = 250
KERNEL_LABELS = 1000
# Each pair is a count of labels, and the value that holds below it.
_REFIT_INTERVALS = ((10, 1), (120, 5), (240, 10), (600, 20), (np.inf, 50))
_COMMITTEE_SIZES = ((401, 8), (801, 5), (np.inf, 3))
_KEPT_WEIGHT = 0.98  # the lightest kernels are dropped, to save time
_RESERVED_SHARE = 0.25  # of a subset, split equally among the classes so that none is lost

# With so short a reach the kernel is linear, with votes of twice the noise's variance.
_TREND = Kernel(0, "smooth", reach=0.05, scale=40.0)
# Chosen on benchmarks/labels.py. The trend's share is this multiple of the cubed error rate:
_TREND_PER_ERROR = 6.0
_LEAST_TREND, _MOST_TREND = 0.02, 0.5  # below the least it is not worth its time
_TREND_FADES = (125, 250)  # labels, by when the other members can tell noise from shape
# A term of the calibration: held-out votes leave out the trend, which mends some of their errors.
_TREND_CORRECTION = 0.3


def _scheduled(schedule: tuple[tuple[float, int], ...], n_labels: int) -> int:
    return next(value for limit, value in schedule if n_labels < limit)


def last_refit(n_labels: int) -> int:
    """Return the latest count of labels at which the schedule calls for a full refit."""
    return n_labels - n_labels % _scheduled(_REFIT_INTERVALS, n_labels)


def checkpoint(y: np.ndarray) -> int:
    """Return how many of these labels the latest full refit saw. A new class forces one."""
    return max(last_refit(len(y)), int(np.argmax(y)) + 1)


def _subset(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return up to `size` positions at random, ascending, with a few labels of every class."""
    if len(y) <= size:
        return np.arange(len(y))
    keys = np.random.default_rng(seed).random(len(y))
    reserved = max(1, int(_RESERVED_SHARE * size) // (y.max() + 1))
    for c in range(y.max() + 1):
        keys[np.flatnonzero(y == c)[:reserved]] -= 1
    return np.sort(np.argsort(keys)[:size])


def _plan(X: Features, y: np.ndarray, seed: int) -> Plan:
    rows = _subset(y, PLANNING_LABELS, seed)
    codes = np.unique(y[rows], return_inverse=True)[1]
    return make_plan(X[rows], codes, _scheduled(_COMMITTEE_SIZES, len(y)))


class Kernels(Member):
    """A `committee` of the kernels that suit the labels, of which it saw those at `seen`."""

    def __init__(self, training: Training) -> None:
        X, y, seed, cache = training.X, training.y, training.seed, training.cache
        n = checkpoint(y)
        key, rows = training.digest(n), _subset(y[:n], KERNEL_LABELS, seed)
        # Only the plan is stored: running EP again costs less than storing its result.
        plan = cache.persistent("plan", key, lambda: _plan(X[:n], y[:n], seed).to_record())
        base = cache.in_memory(
            "committee",
            key,
            lambda: Committee.fit(X[rows], y[rows], y.max() + 1, Plan.from_record(plan)),
        )
        self.committee = base.learn(X[n:], y[n:]).leaders(len(base.weights), _KEPT_WEIGHT)
        self.seen, self.n_labels = np.append(rows, np.arange(n, len(y))), len(y)

    def predict(self, X: Features) -> np.ndarray:
        return self.committee.predict_proba(X)

    def held_out_votes(self, X: Features, predict: Callable[[Features], np.ndarray]) -> np.ndarray:
        """Return the held-out vote on the labelled rows `X`, by `predict` for any not `seen`."""
        own = self.committee.held_out_proba()
        votes = np.empty((len(X), own.shape[1]))
        votes[self.seen] = own
        if len(unseen := np.setdiff1d(np.arange(len(X)), self.seen)):
            votes[unseen] = predict(X[unseen])
        return votes

    def importances(self) -> np.ndarray:
        """Return how much each feature matters, by the weights fitted to the labels."""
        views = self.committee.plan.views
        return views[min(1, len(views) - 1)].weights


class FastKernels(FastCommittee):
    """`kernels` in the form that predicts a large table.

    `X` holds the labelled rows. It and the pool's `sample` may have further numbers, such as
    contrasts, which get no weight.
    """

    def __init__(self, kernels: Kernels, X: Features, sample: Features) -> None:
        committee, d = kernels.committee, len(kernels.committee.X.layout.levels)
        further = np.zeros(len(X.layout.levels) - d)
        views = [v._replace(weights=np.insert(v.weights, d, further)) for v in committee.plan.views]
        wide = replace(committee, X=X[kernels.seen], plan=replace(committee.plan, views=views))
        super().__init__(wide, sample)
        self.held_out = kernels.held_out_votes(X, self.predict)


class Trend(FastCommittee):
    """A nearly linear classifier with much slack, for noisy classes.

    Queries crowd around the boundary, where a flexible model mistakes noise for shape. So the less
    sure the other members are, the larger is the share of a straight boundary.
    """

    def __init__(self, X: Features, y: np.ndarray, sample: Features, share: float) -> None:
        super().__init__(Committee.fit(X, y, y.max() + 1, Plan([plain_view(X)], [_TREND])), sample)
        self.share = share

    @classmethod
    def fit(cls, training: Training, sample: Features, votes: np.ndarray) -> "Trend | None":
        """Return the member, or None if it would add nothing to these `votes` on the `sample`."""
        share = min(_MOST_TREND, _TREND_PER_ERROR * (1 - votes.max(axis=1).mean()) ** 3)
        share *= np.interp(len(training.y), _TREND_FADES, (1, 0))
        if share <= _LEAST_TREND or sample.layout.widths:  # on text it lost accuracy
            return None
        return cls(training.X, training.y, sample, float(share))

    def accuracy_correction(self, support: float) -> float:
        return _TREND_CORRECTION * self.share
