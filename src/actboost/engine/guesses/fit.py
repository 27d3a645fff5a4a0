"""Fits that combine the engine with guesses. The engine itself learns from the answers alone."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from actboost.engine import query
from actboost.engine.chunks import Progress, predict_frame
from actboost.engine.classes import ClassFit
from actboost.engine.fit import Fit, RowRequest
from actboost.engine.guesses.sources import GuessColumn, paired_columns
from actboost.engine.guesses.stack import ClassStack, Evidence, Stack, TagStack
from actboost.engine.guesses.student import Student
from actboost.engine.numerics import margins
from actboost.engine.tags import TagFit, best_cut
from actboost.errors import ActboostError
from actboost.features.arrays import Features
from actboost.features.encoder import Encoder
from actboost.io.guesses import ClassReader, GuessReader

_SCALE_POINTS = 1000  # the confidences of a source that are kept, to rank those of new rows
_CUT_ROWS = 500  # the rows of the pool on which the cut for tags is chosen


@dataclass(frozen=True)
class _Profile:
    """What is known of a source as a whole. `to_classes` maps its own classes to the fit's."""

    name: str
    student: Student | None
    to_classes: np.ndarray
    coverage: float
    scale: np.ndarray


@dataclass(frozen=True)
class GuessedModel:
    """Predicts rows from outside the pool, with or without guesses about them.

    It holds no reference to the pool, so it can be saved.

    Attributes
    ----------
    engine
        The model of the answers alone.
    stack, students_stack
        The weights for rows that come with guesses, and for rows that come without.
    cut
        For tags, the probability above which one is predicted. It follows the probabilities in a
        row of scores.
    """

    coding: Any
    reader: GuessReader
    engine: Any
    profiles: list[_Profile]
    stack: Stack
    students_stack: Stack
    cut: float | None

    def scores(self, X: Features, columns: Sequence[GuessColumn] = ()) -> np.ndarray:
        """Return the scores of encoded rows. Their guesses, if any, are `X.rows` of `columns`."""
        classes = self.coding.classes.tolist()
        engine = self.engine.scores(X)[:, : len(classes)]
        evidence = _evidence(self.profiles, classes, X, columns)
        stack = self.stack if columns else self.students_stack
        return _with_cut(stack.predict(engine, evidence), self.cut)

    def scores_with_guesses(
        self,
        encoder: Encoder,
        frame: pl.DataFrame,
        guesses: Any,
        confidence: Any = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Return the scores of a table, given guesses about it as `ActiveLearner` takes them."""
        given = paired_columns(guesses, confidence, frame.height)
        names, classes = [profile.name for profile in self.profiles], self.coding.classes.tolist()
        if len(given) == len(names) == 1:
            given = dict(zip(names, given.values(), strict=True))
        if unknown := [name for name in given if name not in names]:
            raise ActboostError(
                f"There is no source {unknown[0]!r}. Give `guesses=` as a dict by {names}."
            )
        silent, rows = ([None] * frame.height, None), np.arange(frame.height)
        columns = [
            GuessColumn(p.name, *given.get(p.name, silent), self.reader, classes, p.scale)
            for p in self.profiles
        ]
        return predict_frame(lambda X: self.scores(X, columns), encoder, frame, progress, rows)


class GuessedFit(Fit):
    """A fit whose probabilities are stacked with the guesses, and which needs no label.

    It is mixed with a task's plain fit, which `super()` then reaches.
    """

    coding: Any
    _stack_type: Callable[..., Stack]
    _cut: float | None = None

    @property
    def _sources(self) -> list[GuessColumn]:
        return self.context.guesses.sources

    @property
    def can_predict(self) -> bool:
        return bool(len(self.rows)) or any(source.classes for source in self._sources)

    @property
    def trusted(self) -> list[str]:
        """The names of the sources that have a say."""
        return [self._sources[source].name for source in self._stack.trusted]

    def predict(self, X: Features) -> np.ndarray:
        if X.rows is None:
            return self.standalone().scores(X)
        return _with_cut(self._stacked(self._by_answers(X), X), self._cut)

    def predict_variants(self, frame: pl.DataFrame, row: int) -> np.ndarray:
        """Return the scores of altered copies of a row of the pool, which keep its guesses."""
        X = replace(self.context.pool.encoder.transform(frame), rows=np.full(frame.height, row))
        return self.standalone().scores(X, self._sources)

    def guesses_of(self, row: int) -> dict[str, Any]:
        """Return the guess of each trusted source that has one about a row."""
        found = self.context.guesses.labels(self.classes.tolist())
        return {name: found[name][row] for name in self.trusted if found[name][row] is not None}

    def standalone(self) -> GuessedModel:
        self.require_labels()
        return self._for_new_rows

    @property
    @abstractmethod
    def _answered(self) -> tuple[Features, np.ndarray, np.ndarray]:
        """The rows that weigh the sources, their held-out probabilities, and their answers."""

    def _by_answers(self, X: Features) -> np.ndarray:
        """Return the probability of each class by the answers alone."""
        return super().standalone().scores(X)[:, : len(self.classes)]

    def _stacked(self, engine: np.ndarray, X: Features) -> np.ndarray:
        return self._stack.predict(engine, self._evidence(X)) if self._stack.trusted else engine

    def _evidence(self, X: Features) -> list[Evidence]:
        return _evidence(self._profiles, self.classes.tolist(), X, self._sources)

    @cached_property
    def _profiles(self) -> list[_Profile]:
        profiles, classes = [], self.classes.tolist()
        for source, (student, _) in zip(self._sources, self.context.guesses.studies, strict=True):
            places = [found[0] for found in ClassReader().places(source.classes, classes) if found]
            to_classes, step = np.eye(len(classes))[places], len(source.scale) // _SCALE_POINTS + 1
            scale = source.scale[step // 2 :: step].copy()
            profiles.append(_Profile(source.name, student, to_classes, source.coverage, scale))
        return profiles

    @cached_property
    def _stack(self) -> Stack:
        X, held_out, y = self._answered
        expected = {
            i: self.context.guesses.studies[i].is_promising
            for i, source in enumerate(self._sources)
            if source.indicators(self.classes.tolist()).any()
        }
        return self._stack_type(held_out, y, self._evidence(X), expected)

    @cached_property
    def _for_new_rows(self) -> GuessedModel:
        (X, held_out, y), profiles = self._answered, self._profiles
        expected = {i: True for i in self._stack.trusted if profiles[i].student}
        evidence = _evidence(profiles, self.classes.tolist(), X)
        students = self._stack_type(held_out, y, evidence, expected)
        profiles = [replace(p, student=p.student and p.student.without_rows()) for p in profiles]
        reader, engine = self.context.guesses.reader, super().standalone()
        return GuessedModel(self.coding, reader, engine, profiles, self._stack, students, self._cut)


class GuessedClassFit(GuessedFit, ClassFit):
    """The fit for one class a row, with guesses."""

    _stack_type = ClassStack

    def held_out(self) -> np.ndarray:
        if not len(self.rows):
            return super().held_out()
        return self._stacked(super().held_out(), self.training.X)

    def margins(self, X: Features) -> np.ndarray:
        return margins(self.predict(X))

    def new_class_probability(self, X: Features) -> np.ndarray | None:
        unseen = np.setdiff1d(np.arange(len(self.classes)), self.coding.places)
        if not len(unseen) or not any(study.is_promising for study in self.context.guesses.studies):
            return None
        return self.predict(X)[:, unseen].sum(axis=1)

    def choose_rows(self, request: RowRequest) -> np.ndarray:
        if not self._stack.trusted:
            return super().choose_rows(request)

        def adjust(by_code: np.ndarray, rows: Features) -> np.ndarray:
            return self._stacked(self.coding.spread(by_code), rows)

        return query.choose_rows(self.ensemble, request, adjust)

    @cached_property
    def _answered(self) -> tuple[Features, np.ndarray, np.ndarray]:
        X, answers = self.training.X, self.coding.places[self.y]
        if not self.ready:
            return X, super().held_out(), answers
        held_out = self.coding.spread(self.kernels.committee.held_out_proba())
        return X[self.kernels.seen], held_out, answers[self.kernels.seen]


class GuessedTagFit(GuessedFit, TagFit):
    """The fit for tags, with guesses. Rows are chosen as they would be without guesses."""

    _stack_type = TagStack

    def held_out(self) -> np.ndarray:
        X, held_out, _ = self._answered
        return _with_cut(self._stacked(held_out, X), self._cut)

    @cached_property
    def _answered(self) -> tuple[Features, np.ndarray, np.ndarray]:
        return self.training.X, super().held_out()[:, :-1], self.coding.flags

    @cached_property
    def _cut(self) -> float:  # type: ignore[override]
        if not self._stack.trusted and len(self.rows):
            return self.model.cut
        if not self.ready:
            return 0.5
        pool = self.context.pool
        X = pool.features(np.arange(0, len(pool), len(pool) // _CUT_ROWS + 1))
        return best_cut(self._stacked(self._by_answers(X), X))


def _evidence(
    profiles: list[_Profile], classes: list[Any], X: Features, columns: Sequence[GuessColumn] = ()
) -> list[Evidence]:
    """Return what each source says about `X`, whose guesses, if any, are `X.rows` of `columns`."""
    evidence, kernels, none = [], {}, np.zeros((len(X), len(classes)))
    for i, profile in enumerate(profiles):
        named, column = profile.to_classes.sum(axis=0) > 0, none[:, :1]
        found = Evidence(none, column, column, none + 1 / len(classes), 0, named, 1)
        if student := profile.student:
            if student.landmarks not in kernels:
                kernels[student.landmarks] = student.landmarks.kernel(X)
            shares = student.predict(kernels[student.landmarks], X.rows) @ profile.to_classes
            found = replace(found, student=shares, skill=student.skill)
        if columns:
            found = replace(
                found,
                guessed=columns[i].indicators(classes, X.rows).astype(float),
                has_guess=columns[i].has_guess(classes, X.rows)[:, None].astype(float),
                ranks=columns[i].ranks[X.rows][:, None],
                coverage=profile.coverage,
            )
        evidence.append(found)
    return evidence


def _with_cut(probabilities: np.ndarray, cut: float | None) -> np.ndarray:
    if cut is None:
        return probabilities
    return np.column_stack([probabilities, np.full(len(probabilities), cut)])
