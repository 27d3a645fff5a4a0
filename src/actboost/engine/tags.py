"""The model for tags: one Gaussian process and one forest for all of them, calibrated together.

Targets are 1 where a tag applies, 0 where it does not, and NaN where that is unknown.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from actboost.engine.coding import Coding
from actboost.engine.fit import FitContext
from actboost.engine.members.base import Member, Training
from actboost.engine.members.process import Process, ProcessFit, SumKernel, fit_kernel, fit_process
from actboost.engine.members.regression_forest import RegressionForest
from actboost.features.arrays import Features

# A tag that was added late starts as rare: up to this many unknown answers count at this rate.
_PRIOR_ANSWERS, _PRIOR_RATE = 5, 0.05
_PLAUSIBLE = 0.2  # the chance that no earlier row has a late tag, above which that is presumed
# The Gaussian prior on the calibration's coefficients, in the order of `TagModel._terms`.
_PRIOR_COEFFICIENTS = np.array([-2.0, 5.0, 1.0, 0.0, 0.0])
_PRIOR_PRECISIONS = np.array([0.3, 0.2, 0.3, 3.0, 1.0])
_NEWTON_STEPS = 5
_CALIBRATION_LABELS = 400  # the latest; five coefficients need no more
_CUT_DISCOUNT = 0.9  # the model overrates its F1, as it knows nothing of tags not yet seen
_CUT_SAMPLE = 500  # rows of the pool on which the cut is chosen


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
    """A least-squares fit to each tag, under one shared kernel.

    Attributes
    ----------
    filled
        The targets, with each unknown one replaced by its prediction.
    """

    name = "kernels"
    share = 1.0

    def __init__(self, training: Training) -> None:
        self.process, self.seen = fit_process(training, _choose_kernel)
        self.rates, precision = _rates(training.y), self.process.precision
        centred = training.y[self.seen] - self.rates
        diagonals = np.repeat(precision.diagonal()[:, None], len(self.rates), axis=1)
        while len(tags := np.flatnonzero(np.isnan(centred).any(axis=0))):
            done, filled, diagonal = _fill_in(precision, centred[:, tags])
            centred[:, tags[done]], diagonals[:, tags[done]] = filled, diagonal
        self._alpha = precision @ centred
        self._held_out = np.empty(training.y.shape)
        self._held_out[self.seen] = self.rates + centred - self._alpha / diagonals
        if len(rest := np.setdiff1d(np.arange(len(training.y)), self.seen)):
            self._held_out[rest] = self.predict(training.X[rest])
        self.filled = np.where(np.isnan(training.y), self._held_out.clip(0, 1), training.y)

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training)

    def predict(self, X: Features) -> np.ndarray:
        return self.means(self.process.cross(X))

    def means(self, cross: np.ndarray) -> np.ndarray:
        """Return the uncalibrated votes at rows with these prior covariances."""
        return self.rates + cross @ self._alpha

    def held_out(self) -> np.ndarray:
        return self._held_out


class TagModel:
    """Each tag's probability, from a logistic model of the votes that all tags share."""

    def __init__(self, training: Training) -> None:
        training = replace(training, y=_presume_rare(training.y))
        self._training, self.kernels = training, TagKernels.fit(training)
        filled = self.kernels.filled
        centred = filled - filled.mean(axis=0)
        products = centred.T @ centred
        # The slope of each tag on each other one, shrunk while the other has been seen little.
        self._together = products / (products.diagonal()[:, None] + _PRIOR_ANSWERS)
        np.fill_diagonal(self._together, 0)
        self._coefficients = self._calibrate()

    @cached_property
    def forest(self) -> RegressionForest:
        training = self._training
        return RegressionForest.fit(Training(training.X, self.kernels.filled, training.seed))

    def predict_proba(self, X: Features) -> np.ndarray:
        """Return each row's probability of each tag."""
        share = self.forest.share
        return self.calibrated(
            (1 - share) * self.kernels.predict(X) + share * self.forest.predict(X)
        )

    def held_out(self) -> np.ndarray:
        """Return the kernels' probabilities for each labelled row, without its own label."""
        return self.calibrated(self.kernels.held_out())

    def calibrated(self, votes: np.ndarray) -> np.ndarray:
        """Return the probabilities that go with these votes."""
        return _logistic(self._terms(votes, self.kernels.rates) @ self._coefficients)

    def _terms(self, votes: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Return 1, the vote, its lag behind the row's best, the tag's rarity, and its company."""
        terms = np.ones((*votes.shape, len(_PRIOR_COEFFICIENTS)))
        terms[..., 1] = votes
        terms[..., 2] = votes - votes.max(axis=1, keepdims=True)
        terms[..., 3] = np.log(rates + 0.01)
        terms[..., 4] = (votes - self.kernels.rates) @ self._together
        return terms

    def _calibrate(self) -> np.ndarray:
        """Fit the coefficients to the held-out votes, by Newton's method."""
        Y, n = self._training.y[-_CALIBRATION_LABELS:], len(self._training.y)
        own = self.kernels.filled[-_CALIBRATION_LABELS:]
        rates = np.maximum(self.kernels.rates + (self.kernels.rates - own) / max(n - 1, 1), 0)
        known = ~np.isnan(Y)
        terms = self._terms(self.kernels.held_out()[-_CALIBRATION_LABELS:], rates)[known]
        coefficients = _PRIOR_COEFFICIENTS.copy()
        for _ in range(_NEWTON_STEPS):
            p = _logistic(terms @ coefficients)
            pull = _PRIOR_PRECISIONS * (coefficients - _PRIOR_COEFFICIENTS)
            curvature = (terms.T * (p * (1 - p))) @ terms + np.diag(_PRIOR_PRECISIONS)
            step = np.linalg.solve(curvature, terms.T @ (Y[known] - p) - pull)
            coefficients += step / max(1, np.abs(step).max() / 2)  # a full step can overshoot
        return coefficients

    def cut(self, sample: Features) -> float:
        """Return the probability above which a tag is predicted, chosen on a sample of the pool."""
        some = sample[:: len(sample) // _CUT_SAMPLE + 1]
        return _CUT_DISCOUNT * best_cut(self.predict_proba(some))


def best_cut(probabilities: np.ndarray) -> float:
    """Return the cut with the highest expected micro-averaged F1, which is half of that F1.

    See Lipton, Elkan & Naryanaswamy (2014).
    """
    ranked = np.sort(probabilities, axis=None)[::-1]
    return float(np.max(np.cumsum(ranked) / (ranked.sum() + np.arange(1, len(ranked) + 1))))


def _logistic(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


class TagCoding:
    """Codes lists of tags. A list's attribute `unknown`, if any, has tags that it is silent on.

    Attributes
    ----------
    y
        A column for each tag that occurs, in order of first appearance: 1, 0, or NaN if unknown.
    classes
        The declared tags, then the others, sorted.
    places
        The position in `classes` of each column of `y`.
    """

    def __init__(self, answers: Sequence[Any], declared: Sequence[Hashable] = ()) -> None:
        given = [tag for tags in answers for tag in tags]
        coding, codes = Coding(given, declared), {t: k for k, t in enumerate(dict.fromkeys(given))}
        self.classes = coding.classes
        place = {tag: k for k, tag in enumerate(self.classes.tolist())}
        self.places = [place[tag] for tag in codes]
        self.y = np.zeros((len(answers), len(codes)))
        self.y[np.repeat(np.arange(len(answers)), list(map(len, answers))), coding.y] = 1
        for i, tags in enumerate(answers):
            if unknown := getattr(tags, "unknown", ()):
                self.y[i, [codes[tag] for tag in unknown if tag in codes]] = np.nan

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Return the list of tags above the cut, for each row of scores."""
        chosen = scores[:, :-1] > scores[:, -1:]
        return np.fromiter((self.classes[row].tolist() for row in chosen), object, len(scores))


class Tagger:
    """Gives scores: a probability for each of `coding.classes`, then the cut for them all.

    The cut is chosen on `sample`, which stands for the pool.
    """

    def __init__(self, coding: TagCoding, training: Training, sample: Features) -> None:
        self.coding, self._sample = coding, sample
        self._model = None if np.all(coding.y == 1) else TagModel(training)

    @property
    def tags(self) -> TagModel:
        """The model, once the answers differ."""
        assert self._model is not None
        return self._model

    @cached_property
    def cut(self) -> float:
        """The probability above which a tag is predicted."""
        return self._model.cut(self._sample) if self._model else 0.5

    def scores(self, X: Features) -> np.ndarray:
        """Return the scores of encoded rows."""
        return self._spread(self._model.predict_proba(X) if self._model else self._alike(len(X)))

    def held_out(self) -> np.ndarray:
        """Return each labelled row's scores by the other labels."""
        n = len(self.coding.y)
        return self._spread(self._model.held_out() if self._model else self._alike(n))

    def _alike(self, n_rows: int) -> np.ndarray:
        """Return the probabilities while all answers agree, by Laplace's rule of succession."""
        n, n_seen = self.coding.y.shape
        return np.full((n_rows, n_seen), (n + 1) / (n + 2))

    def _spread(self, by_code: np.ndarray) -> np.ndarray:
        # Declared tags that no answer has share the chance of one that was never seen.
        n_classes = len(self.coding.classes)
        unseen = min(1 / (len(self.coding.y) + 2) / max(1, n_classes), self.cut / 2)
        scores = np.full((len(by_code), n_classes + 1), unseen)
        scores[:, self.coding.places], scores[:, -1] = by_code, self.cut
        return scores


_LEAST_STAKE = 1e-3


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
        self.coding = coding = TagCoding(list(labels.values()), declared)
        self.y, self.classes, self.n_classes = coding.y, coding.classes, len(coding.places)

    @cached_property
    def model(self) -> Tagger:
        return Tagger(self.coding, self._training(), self.context.pool.sample)

    @property
    def process(self) -> Process:
        return self.model.tags.kernels.process

    def predict(self, X: Features) -> np.ndarray:
        return self.model.scores(X)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return self.coding.decode(scores)

    def held_out(self) -> np.ndarray:
        return self.model.held_out() if len(self.rows) else np.zeros((0, len(self.classes) + 1))

    def _stakes(self, cross: np.ndarray) -> np.ndarray:
        p = self.model.tags.calibrated(self.model.tags.kernels.means(cross))
        return (p * (1 - p)).sum(axis=1) + _LEAST_STAKE
