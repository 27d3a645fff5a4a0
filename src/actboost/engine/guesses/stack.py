"""How far to trust each source: Bayesian stacking (Wolpert 1992) of the engine and the guesses.

A class's log-odds are a weighted sum of terms: the engine's log-probability, and each source's
evidence. The weights have Gaussian priors, and are fitted to the answers, with the engine's
leave-one-out probabilities in place of its own. The likelihood is of the answer given the row, so
it does not matter that the rows were chosen for being hard.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from actboost.engine.numerics import fit_logistic, logistic, softmax

# The prior mean and standard deviation of each term's weight. benchmarks/guesses.py chose them.
_ENGINE = 1.1, 0.1  # a little above 1, as leave-one-out on queried rows underrates the engine
_BASE_RATE = 0.0, 0.5  # of each class
_STUDENT = 0.5, 0.3
_CONFIDENCE = 0.6, 0.5
_BY_CLASS = 0.0, 0.5  # how a guess of one class differs from the others, and what silence says
_GUESS_SPREAD = 0.6
_ASSUMED_ODDS = 9.0  # that a guess is right, before any answer

_TAG_ENGINE = 0.8, 0.3
_TAG_FLOOR = 0.002
_CLEAR_WEIGHT = 3  # standard errors

_FLOOR = 0.1  # spread over the classes before a logarithm, so that no term has a veto
_ODDS_IF_EXPECTED, _ODDS_OTHERWISE = 50.0, 1 / 9  # that a source helps, before any answer
_MOST_CAUGHT = 0.9  # of its class, by a source that guesses only that one
_OWN_WEIGHTS = 20  # classes, the commonest, that get weights of their own
_ONE_CLASS_ANSWERS = 10  # answers of a single class at which the engine is half believed
_FEW_ANSWERS = 15  # below this the engine's calibration is a guess, so it is believed less
_NEWTON_STEPS, _TOLERANCE, _LONGEST_STEP = 30, 1e-3, 1.0


class Term(NamedTuple):
    """A value for each row and class, and the mean and standard deviation of its weight's prior."""

    values: np.ndarray
    mean: float
    spread: float


@dataclass(frozen=True)
class Evidence:
    """What one source says about some rows.

    Attributes
    ----------
    guessed
        For each row and class, 1 if the guess names the class.
    has_guess
        For each row, 1 if it has a guess, as a column.
    ranks
        Each guess's confidence, from -1 to 1, as a column.
    student, skill
        The student's probabilities and its skill; uniform and 0 if there is no student.
    named
        Which classes the source ever guesses.
    coverage
        The share of the pool's rows about which it has a guess.
    """

    guessed: np.ndarray
    has_guess: np.ndarray
    ranks: np.ndarray
    student: np.ndarray
    skill: float
    named: np.ndarray
    coverage: float


class Stack(ABC):
    """Weights fitted to the answers `y`, from the engine's `held_out` probabilities of them.

    Parameters
    ----------
    evidence
        What each source says about the answered rows.
    expected
        The positions of the sources to weigh, and whether each is expected to help.

    Attributes
    ----------
    trusted
        The positions of the sources that more likely help than not. The others get no weight.
    """

    trusted: list[int]
    _weights: np.ndarray
    _link: Callable[[np.ndarray], np.ndarray]  # from log-odds to probabilities

    def predict(self, engine: np.ndarray, evidence: Sequence[Evidence]) -> np.ndarray:
        """Return probabilities, given the engine's and every source's evidence."""
        if not self.trusted:
            return engine
        pairs = zip(self._weights, self._terms(engine, evidence), strict=True)
        return self._link(np.asarray(sum(weight * term.values for weight, term in pairs)))

    def _terms(self, engine: np.ndarray, evidence: Sequence[Evidence]) -> Iterator[Term]:
        yield from self._engine_terms(engine)
        # Sources tend to err together, so several count for less than their sum.
        per_row = max(1, sum(evidence[source].coverage for source in self.trusted))
        for source in self.trusted:
            for term in self._source_terms(source, evidence[source]):
                yield term._replace(mean=term.mean / np.sqrt(per_row))

    @abstractmethod
    def _engine_terms(self, engine: np.ndarray) -> Iterator[Term]:
        """Yield the terms that do not depend on any source."""

    @abstractmethod
    def _source_terms(self, source: int, says: Evidence) -> Iterator[Term]:
        """Yield one source's terms."""


class ClassStack(Stack):
    """The stack for one class a row. `y` has each answer's position among the classes."""

    _link = staticmethod(softmax)

    def __init__(
        self,
        held_out: np.ndarray,
        y: np.ndarray,
        evidence: Sequence[Evidence],
        expected: Mapping[int, bool],
    ) -> None:
        self.trusted = list(expected)
        counts = np.bincount(y, minlength=held_out.shape[1])
        ready = np.count_nonzero(counts) > 1
        # Answers of one class give the engine only a base rate, which the guesses have too.
        n = len(y)
        self._engine_share = min(1, n / _FEW_ANSWERS) if ready else n / (n + _ONE_CLASS_ANSWERS)
        self._own = np.argsort(-counts, kind="stable")[:_OWN_WEIGHTS].tolist()
        self._weights, with_all = self._fit(held_out, y, evidence)
        for source in sorted(self.trusted, key=lambda source: expected[source]):
            before = self.trusted
            self.trusted = [other for other in before if other != source]
            weights, without = self._fit(held_out, y, evidence)
            prior = _ODDS_IF_EXPECTED if expected[source] else _ODDS_OTHERWISE
            if with_all + np.log(prior) < without and ready:
                self._weights, with_all = weights, without
            else:
                self.trusted = before

    def _engine_terms(self, engine: np.ndarray) -> Iterator[Term]:
        yield Term(self._engine_share * _log(engine), *_ENGINE)
        for column in np.eye(engine.shape[1])[self._own]:
            yield Term(np.broadcast_to(column, engine.shape), *_BASE_RATE)

    def _source_terms(self, source: int, says: Evidence) -> Iterator[Term]:
        guessed, n_classes = says.guessed, says.guessed.shape[1]
        silent, student = 1 - says.has_guess, _log(says.student)
        # The student speaks for the part of a guess that the table explains.
        log_odds = (1 - says.skill) * np.log(_ASSUMED_ODDS * max(1, n_classes - 1))
        yield Term(guessed, log_odds, _GUESS_SPREAD)
        yield Term(guessed * says.ranks, *_CONFIDENCE)
        yield Term(student * says.has_guess, *_STUDENT)
        yield Term(student * silent, *_STUDENT)
        # If a source guesses only one class, its silence speaks against that class.
        if says.named.sum() == 1:
            missed = 1 - min(says.coverage * n_classes, _MOST_CAUGHT)  # if classes are even
            yield Term(silent * says.named, np.log(missed), _GUESS_SPREAD)
        for column in np.eye(n_classes)[self._own]:
            yield Term(guessed * column, *_BY_CLASS)
            yield Term(silent * column, *_BY_CLASS)

    def _fit(
        self, held_out: np.ndarray, y: np.ndarray, evidence: Sequence[Evidence]
    ) -> tuple[np.ndarray, float]:
        """Return the likeliest weights, and the log marginal likelihood by Laplace's method."""
        values, means, spreads = map(np.array, zip(*self._terms(held_out, evidence), strict=True))
        offset, rows = np.tensordot(means, values, 1), np.arange(len(y))
        used = values.any(axis=(1, 2))  # A term that is 0 on every answer keeps its prior.
        # In these units the weights' prior is a standard normal about `z = 0`.
        design, z = np.moveaxis(values[used], 0, 2) * spreads[used], np.zeros(used.sum())
        flat = design.reshape(offset.size, len(z))
        for _ in range(_NEWTON_STEPS):
            p = softmax(offset + design @ z)
            centres = np.einsum("ik,ikf->if", p, design)
            hessian = (flat.T * p.ravel()) @ flat - centres.T @ centres + np.eye(len(z))
            step = np.linalg.solve(hessian, (design[rows, y] - centres).sum(axis=0) - z)
            if (length := np.abs(step).max(initial=0)) < _TOLERANCE:
                break
            z += step * min(1, _LONGEST_STEP / length)
        fit = np.log(p[rows, y]).sum() - z @ z / 2 - np.linalg.slogdet(hessian)[1] / 2
        means[used] += spreads[used] * z
        return means, float(fit)


class TagStack(Stack):
    """The stack for tags: one logistic model of whether a tag applies, which all tags share.

    `y` has a column for each tag, with NaN where an answer says nothing of it. A source that is not
    expected to help starts with no weight, and is trusted once the answers clearly give it some.
    """

    _link = staticmethod(logistic)

    def __init__(
        self,
        held_out: np.ndarray,
        y: np.ndarray,
        evidence: Sequence[Evidence],
        expected: Mapping[int, bool],
    ) -> None:
        # Before the first answer there is nothing else to go by, so every source is believed.
        expected = {source: hoped or not len(y) for source, hoped in expected.items()}
        self.trusted, self._expected = list(expected), expected
        self._engine_share = min(1, len(y) / _FEW_ANSWERS)
        weights, errors = self._fit(held_out, y, evidence)
        on_guess = (weights / errors)[2:].reshape(len(expected), -1)[:, 0] if expected else ()
        pairs = zip(expected, on_guess, strict=True)
        self.trusted = [i for i, z in pairs if z > (0 if expected[i] else _CLEAR_WEIGHT)]
        self._weights = self._fit(held_out, y, evidence)[0]

    def _engine_terms(self, engine: np.ndarray) -> Iterator[Term]:
        yield Term(self._engine_share * _log_odds(engine), *_TAG_ENGINE)
        yield Term(np.ones_like(engine), *_BASE_RATE)

    def _source_terms(self, source: int, says: Evidence) -> Iterator[Term]:
        votes = (2 * says.guessed - 1) * says.has_guess * says.named
        student = _log_odds(says.student) * says.named * (says.skill > 0)
        for values, mean, spread in (
            (votes, (1 - says.skill) * np.log(_ASSUMED_ODDS), _GUESS_SPREAD),
            (says.has_guess * says.named, *_BY_CLASS),
            (votes * says.ranks, *_CONFIDENCE),
            (student * says.has_guess, *_STUDENT),
            (student * (1 - says.has_guess), *_STUDENT),
        ):
            yield Term(values, mean * self._expected[source], spread)

    def _fit(
        self, held_out: np.ndarray, y: np.ndarray, evidence: Sequence[Evidence]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the likeliest weights, and their standard errors."""
        values, means, spreads = map(np.array, zip(*self._terms(held_out, evidence), strict=True))
        known = ~np.isnan(y)
        weights, covariance = fit_logistic(values[:, known].T, y[known], means, spreads)
        return weights, np.sqrt(covariance.diagonal())


def _log_odds(p: np.ndarray) -> np.ndarray:
    return np.log(p + _TAG_FLOOR) - np.log(1 - p + _TAG_FLOOR)


def _log(shares: np.ndarray) -> np.ndarray:
    return np.log(shares + _FLOOR / shares.shape[1])
