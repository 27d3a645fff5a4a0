"""The model for tags: one Gaussian process and one forest for all of them, calibrated together.

Targets are 1 where a tag applies, 0 where it does not, and NaN where that is unknown.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from actboost.engine.coding import Coding
from actboost.engine.ensemble import Ensemble, Member, Training
from actboost.engine.fit import FitContext
from actboost.engine.members.forest import Forest
from actboost.engine.members.process import ProcessFit, SumKernel, fit_kernel, fit_process
from actboost.engine.numerics import fit_logistic, logistic
from actboost.features.arrays import Features

# A tag that was added late starts as rare: up to this many unknown answers count at this rate.
_PRIOR_ANSWERS, _PRIOR_RATE = 5, 0.05
_PLAUSIBLE = 0.2  # the chance that no earlier row has a late tag, above which that is presumed
# The Gaussian prior on the calibration's coefficients, in the order of `TagKernels._terms`.
_PRIOR_COEFFICIENTS = np.array([-2.0, 5.0, 1.0, 0.0, 0.0])
_PRIOR_SPREADS = np.array([0.3, 0.2, 0.3, 3.0, 1.0]) ** -0.5
_CALIBRATION_LABELS = 400  # the latest; five coefficients need no more
_CUT_DISCOUNT = 0.9  # the model overrates its F1, as it knows nothing of tags not yet seen
_CUT_SAMPLE = 500  # rows of the pool on which the cut is chosen
_FOREST_SHARE = 0.3
_LEAST_WEIGHT = 1e-3  # keeps rows in play where the model is sure of every tag


def _presume_rare(Y: np.ndarray) -> np.ndarray:
    """Take a late tag as absent from the earlier rows, while it is so rare that it may well be.

    A tag is usually added on the first row that has it. Left unknown before that, it would look
    common, from that one row and the few after it.
    """
    gaps = np.isnan(Y)
    hits, misses = np.nansum(Y, axis=0) - 0.5, (Y == 0).sum(axis=0) + _PRIOR_ANSWERS
    none_earlier = (misses / (misses + gaps.sum(axis=0))) ** hits  # under a gamma posterior
    return np.where(gaps & (none_earlier > _PLAUSIBLE), 0, Y)


def _rates(Y: np.ndarray) -> np.ndarray:
    unknown = np.isnan(Y).sum(axis=0)
    extra = np.minimum(unknown, _PRIOR_ANSWERS)
    return (np.nansum(Y, axis=0) + _PRIOR_RATE * extra) / (len(Y) - unknown + extra)


def _choose_kernel(X: Features, Y: np.ndarray) -> SumKernel:
    centred = np.nan_to_num(Y - _rates(Y))
    variances = centred.var(axis=0) + 1e-12
    # Tags are far from independent, so they count as the root of their effective number.
    return fit_kernel(X, centred, float(variances.sum() / np.linalg.norm(variances)))


def _fill_in(precision: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Replace unknown targets by their conditional means, which is as if they were left out.

    Returns a mask of the columns done, the first among them; those columns; and the diagonal of
    each one's precision among its known rows. Tags are added one after another, so in some order
    of the rows their unknown targets all come first. One Cholesky factor L then serves them all:
    the precision of the rows from k on is L[k:, k:] times its transpose.
    """
    gaps = np.isnan(Y)
    order = np.lexsort((-gaps.sum(axis=1), ~gaps[:, 0]))
    known = ~gaps[order]
    done = (known[1:] >= known[:-1]).all(axis=0)
    known, L = known[:, done], np.linalg.cholesky(precision[np.ix_(order, order)])
    filled = np.linalg.solve(L.T, known * (L.T @ np.nan_to_num(Y[np.ix_(order, done)])))
    back = np.argsort(order)
    return done, filled[back], np.where(known, L**2 @ known, 1)[back]


class TagKernels(Member):
    """A least-squares fit to each tag under one shared kernel, and a logistic model of its votes.

    Attributes
    ----------
    filled
        The targets, with each unknown one replaced by its prediction.
    """

    held_out: np.ndarray

    def __init__(self, training: Training) -> None:
        Y = _presume_rare(training.y)
        self.process, seen = fit_process(replace(training, y=Y), _choose_kernel)
        self.rates, precision = _rates(Y), self.process.precision
        centred = Y[seen] - self.rates
        diagonals = np.repeat(precision.diagonal()[:, None], len(self.rates), axis=1)
        while len(tags := np.flatnonzero(np.isnan(centred).any(axis=0))):
            done, filled, diagonal = _fill_in(precision, centred[:, tags])
            centred[:, tags[done]], diagonals[:, tags[done]] = filled, diagonal
        self._alpha = precision @ centred
        self.held_out = np.empty(Y.shape)
        self.held_out[seen] = self.rates + centred - self._alpha / diagonals
        if len(unseen := np.setdiff1d(np.arange(len(Y)), seen)):
            self.held_out[unseen] = self.predict(training.X[unseen])
        self.filled = np.where(np.isnan(Y), self.held_out.clip(0, 1), Y)
        self._calibrate(Y)

    def predict(self, X: Features) -> np.ndarray:
        return self.means(self.process.cross(X))

    def means(self, cross: np.ndarray) -> np.ndarray:
        """Return the uncalibrated votes at rows with these prior covariances."""
        return self.rates + cross @ self._alpha

    def calibrated(self, votes: np.ndarray) -> np.ndarray:
        """Return the probabilities that go with these votes."""
        return logistic(self._terms(votes, self.rates) @ self._coefficients)

    def _terms(self, votes: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Return 1, the vote, its gap to the row's best, the tag's rate, and related votes."""
        terms = np.ones((*votes.shape, len(_PRIOR_COEFFICIENTS)))
        terms[..., 1] = votes
        terms[..., 2] = votes - votes.max(axis=1, keepdims=True)
        terms[..., 3] = np.log(rates + 0.01)
        terms[..., 4] = (votes - self.rates) @ self._together
        return terms

    def _calibrate(self, Y: np.ndarray) -> None:
        """Fit one logistic model, which all tags share, to the latest held-out votes."""
        centred = self.filled - self.filled.mean(axis=0)
        products = centred.T @ centred
        # The slope of each tag on each other one, shrunk while the other has been seen little.
        self._together = products / (products.diagonal()[:, None] + _PRIOR_ANSWERS)
        np.fill_diagonal(self._together, 0)
        latest = slice(-_CALIBRATION_LABELS, None)
        rates = np.maximum(self.rates + (self.rates - self.filled[latest]) / max(len(Y) - 1, 1), 0)
        known = ~np.isnan(Y[latest])
        terms, answers = self._terms(self.held_out[latest], rates)[known], Y[latest][known]
        self._coefficients = fit_logistic(terms, answers, _PRIOR_COEFFICIENTS, _PRIOR_SPREADS)[0]


def best_cut(probabilities: np.ndarray) -> float:
    """Return the cut with the highest expected micro-averaged F1, which is half of that F1.

    See Lipton, Elkan & Naryanaswamy (2014).
    """
    ranked = np.sort(probabilities, axis=None)[::-1]
    return float(np.max(np.cumsum(ranked) / (ranked.sum() + np.arange(1, len(ranked) + 1))))


class TagCoding(Coding):
    """Codes lists of tags. A list's attribute `unknown`, if any, has tags that it is silent on.

    Attributes
    ----------
    flags
        For each answer and each of `classes`: 1, 0, or NaN if unknown.
    y
        The columns of `flags` for the tags that occur, in order of first appearance.
    """

    def __init__(self, answers: Collection[Any], declared: Sequence[Hashable] = ()) -> None:
        super().__init__((tag for tags in answers for tag in tags), declared)
        place = {tag: k for k, tag in enumerate(self.classes.tolist())}
        self.flags = np.zeros((len(answers), len(place)))
        for row, tags in zip(self.flags, answers, strict=True):
            row[[place[tag] for tag in tags]] = 1
            row[[place[tag] for tag in getattr(tags, "unknown", ()) if tag in place]] = np.nan
        self.y = self.flags.take(self.places, axis=1)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Return the list of tags above the cut, for each row of scores."""
        chosen = scores[:, :-1] > scores[:, -1:]
        return np.fromiter((self.classes[row].tolist() for row in chosen), object, len(scores))


class TagModel:
    """Gives scores: a probability for each of `coding.classes`, then the cut for them all.

    `kernels` is None while all the answers agree. The cut, above which a tag is predicted, is
    chosen on a `sample` of the pool.
    """

    def __init__(
        self, coding: TagCoding, training: Training, kernels: TagKernels | None, sample: Features
    ) -> None:
        self.coding, self._kernels, self.cut = coding, kernels, 0.5
        if kernels:
            forest = Forest(training.X, kernels.filled, training.seed, _FOREST_SHARE)
            self.ensemble = Ensemble({"kernels": kernels, "forest": forest})
            votes = self.ensemble.predict(sample[:: len(sample) // _CUT_SAMPLE + 1])
            self.cut = _CUT_DISCOUNT * best_cut(kernels.calibrated(votes))

    def scores(self, X: Features) -> np.ndarray:
        """Return the scores of encoded rows."""
        return self._scores(len(X), self.ensemble.predict(X) if self._kernels else None)

    def held_out(self) -> np.ndarray:
        """Return each labelled row's scores by the other labels."""
        return self._scores(len(self.coding.y), self._kernels.held_out if self._kernels else None)

    def _scores(self, n_rows: int, votes: np.ndarray | None) -> np.ndarray:
        n, n_classes = len(self.coding.y), len(self.coding.classes)
        # Declared tags that no answer has share the chance of one that was never seen.
        unseen = min(1 / (n + 2) / max(1, n_classes), self.cut / 2)
        scores = np.full((n_rows, n_classes + 1), unseen)
        scores[:, self.coding.places] = (n + 1) / (n + 2)  # Laplace's rule of succession
        if self._kernels and votes is not None:
            scores[:, self.coding.places] = self._kernels.calibrated(votes)
        scores[:, -1] = self.cut
        return scores


class TagFit(ProcessFit):
    """A tagger. Its scores are a probability for each of `classes`, then the cut for them all."""

    def __init__(
        self,
        context: FitContext,
        labels: Mapping[int, Any],
        ready: bool,
        declared: Sequence[Hashable] = (),
    ) -> None:
        super().__init__(context, labels, ready)
        self.coding = coding = TagCoding(labels.values(), declared)
        self.y, self.classes, self.n_classes = coding.y, coding.classes, coding.n_seen

    @cached_property
    def kernels(self) -> TagKernels:
        """The member that chooses rows. It needs answers that differ."""
        return TagKernels(self.training)

    @cached_property
    def model(self) -> TagModel:
        kernels = None if np.all(self.y == 1) else self.kernels
        return TagModel(self.coding, self.training, kernels, self.context.pool.sample)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return self.coding.decode(scores)

    def held_out(self) -> np.ndarray:
        return self.model.held_out()

    def _row_weights(self, cross: np.ndarray) -> np.ndarray:
        p = self.kernels.calibrated(self.kernels.means(cross))
        return (p * (1 - p)).sum(axis=1) + _LEAST_WEIGHT
