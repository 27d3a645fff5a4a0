"""Fits that combine the engine with guesses. The engine itself learns from the answers alone."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from actboost.engine import query
from actboost.engine.chunks import Progress, predict_frame
from actboost.engine.classes import ClassFit
from actboost.engine.coding import Coding
from actboost.engine.fit import Fit, FitContext, RowRequest
from actboost.engine.guesses.sources import GuessColumn, Guesses, paired_columns
from actboost.engine.guesses.stack import ClassStack, Evidence, Stack, TagStack
from actboost.engine.guesses.student import Student
from actboost.engine.numerics import margins
from actboost.engine.tags import TagCoding, TagFit, best_cut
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
class _Engine:
    """The probability of each class by the answers alone. They are equal if there is no `model`."""

    coding: Coding
    model: Any

    def predict_proba(self, X: Features) -> np.ndarray:
        by_code = np.zeros((len(X), 0)) if self.model is None else self.model.predict_proba(X)
        return self.coding.spread(by_code)


@dataclass(frozen=True)
class _TagEngine:
    """The probability of each tag by the answers alone. It is a half if there is no `model`."""

    n_tags: int
    model: Any

    def predict_proba(self, X: Features) -> np.ndarray:
        return self.model.scores(X)[:, :-1] if self.model else np.full((len(X), self.n_tags), 0.5)


@dataclass(frozen=True)
class GuessedModel:
    """Predicts rows from outside the pool, with or without guesses about them.

    It holds no reference to the pool, so it can be saved.

    Attributes
    ----------
    stack, students_stack
        The weights for rows that come with guesses, and for rows that come without.
    cut
        For tags, the probability above which one is predicted. It follows the probabilities in a
        row of scores.
    """

    coding: Any
    reader: GuessReader
    engine: _Engine | _TagEngine
    profiles: list[_Profile]
    stack: Stack
    students_stack: Stack
    cut: float | None

    def predict_proba(self, X: Features) -> np.ndarray:
        """Return the probabilities of encoded rows that have no guesses."""
        evidence = _evidence(self.profiles, self.coding.classes.tolist(), replace(X, rows=None))
        return self.students_stack.predict(self.engine.predict_proba(X), evidence)

    def scores(self, X: Features) -> np.ndarray:
        """Return the scores of encoded rows that have no guesses."""
        return _with_cut(self.predict_proba(X), self.cut)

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
        silent = [None] * frame.height, None
        columns = [
            GuessColumn(p.name, *given.get(p.name, silent), self.reader, classes, p.scale)
            for p in self.profiles
        ]
        return self.scores_at(encoder, frame, columns, np.arange(frame.height), progress)

    def scores_at(
        self,
        encoder: Encoder,
        frame: pl.DataFrame,
        columns: list[GuessColumn],
        entries: np.ndarray,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Return the scores of a table whose rows have these `entries` of `columns` as guesses."""

        def predict(X: Features) -> np.ndarray:
            new, classes = replace(X, rows=None), self.coding.classes.tolist()
            evidence = _evidence(self.profiles, classes, new, columns, X.rows)
            return _with_cut(self.stack.predict(self.engine.predict_proba(new), evidence), self.cut)

        return predict_frame(predict, encoder, frame, progress, entries)


class GuessedFit(Fit):
    """A fit whose probabilities are stacked with the guesses, and which needs no label."""

    guesses: Guesses
    coding: Any
    _stack_type: Callable[..., Stack]

    @property
    def can_predict(self) -> bool:
        return bool(len(self.rows)) or any(source.classes for source in self.guesses.sources)

    @property
    def trusted(self) -> list[str]:
        """The names of the sources that have a say."""
        return [self.guesses.sources[source].name for source in self._stack.trusted]

    def predict(self, X: Features) -> np.ndarray:
        if X.rows is None:
            return self._new_rows.scores(X)
        return _with_cut(self._stacked(self._engine.predict_proba(X), X), self._cut)

    def predict_guessed(
        self, frame: pl.DataFrame, guesses: Any, confidence: Any, progress: Progress | None
    ) -> np.ndarray:
        """Return the scores of rows from outside the pool, given the guesses about them."""
        self.require_labels()
        encoder = self.context.pool.encoder
        return self._new_rows.scores_with_guesses(encoder, frame, guesses, confidence, progress)

    def predict_variants(self, frame: pl.DataFrame, row: int) -> np.ndarray:
        """Return the scores of altered copies of a row of the pool, which keep its guesses."""
        encoder, entries = self.context.pool.encoder, np.full(frame.height, row)
        return self._new_rows.scores_at(encoder, frame, self.guesses.sources, entries)

    def guesses_of(self, row: int) -> dict[str, Any]:
        """Return the guess of each trusted source that has one about a row."""
        found = self.guesses.labels(self.classes.tolist())
        return {name: found[name][row] for name in self.trusted if found[name][row] is not None}

    def standalone(self) -> GuessedModel:
        return self._new_rows

    @property
    @abstractmethod
    def _engine(self) -> _Engine | _TagEngine:
        """The model of the answers alone."""

    @property
    @abstractmethod
    def _answered(self) -> tuple[Features, np.ndarray, np.ndarray]:
        """The rows that weigh the sources, their held-out probabilities, and their answers."""

    @abstractmethod
    def _all_classes(self) -> Any:
        """Return a coding that has all of the fit's classes, in order."""

    @cached_property
    def _cut(self) -> float | None:
        return None

    def _stacked(self, engine: np.ndarray, X: Features) -> np.ndarray:
        return self._stack.predict(engine, self._evidence(X)) if self._stack.trusted else engine

    def _evidence(self, X: Features) -> list[Evidence]:
        return _evidence(self._profiles, self.classes.tolist(), X, self.guesses.sources, X.rows)

    @cached_property
    def _profiles(self) -> list[_Profile]:
        profiles, classes = [], self.classes.tolist()
        for source, (student, _) in zip(self.guesses.sources, self.guesses.studies, strict=True):
            places = [found[0] for found in ClassReader().places(source.classes, classes) if found]
            to_classes, step = np.eye(len(classes))[places], len(source.scale) // _SCALE_POINTS + 1
            scale = source.scale[step // 2 :: step].copy()
            profiles.append(_Profile(source.name, student, to_classes, source.coverage, scale))
        return profiles

    @cached_property
    def _stack(self) -> Stack:
        X, held_out, y = self._answered
        expected = {
            i: self.guesses.studies[i].is_promising
            for i, source in enumerate(self.guesses.sources)
            if source.indicators(self.classes.tolist()).any()
        }
        return self._stack_type(held_out, y, self._evidence(X), expected)

    @cached_property
    def _new_rows(self) -> GuessedModel:
        """The model for rows outside the pool. Without guesses, they rely on the students."""
        (X, held_out, y), profiles = self._answered, self._profiles
        expected = {i: True for i in self._stack.trusted if profiles[i].student}
        alone = self._stack_type(
            held_out, y, _evidence(profiles, self.classes.tolist(), X), expected
        )
        profiles = [replace(p, student=p.student and p.student.without_rows()) for p in profiles]
        reader, coding = self.guesses.reader, self._all_classes()
        return GuessedModel(coding, reader, self._engine, profiles, self._stack, alone, self._cut)


class GuessedClassFit(GuessedFit, ClassFit):
    """The fit for one class a row, with guesses."""

    _stack_type = ClassStack

    def __init__(
        self,
        context: FitContext,
        labels: Mapping[int, Hashable],
        ready: bool,
        declared: Sequence[Hashable] = (),
    ) -> None:
        self.guesses = context.guesses
        known = self.guesses.classes(list(dict.fromkeys([*declared, *labels.values()])))
        super().__init__(context, labels, ready, Coding(known, declared).classes.tolist())
        place = {name: i for i, name in enumerate(self.classes.tolist())}
        self._answers = np.array([place[label] for label in labels.values()], np.int64)

    def held_out(self) -> np.ndarray:
        if not len(self.rows):
            return super().held_out()
        return self._stacked(super().held_out(), self.context.pool.features(self.rows))

    def margins(self, X: Features) -> np.ndarray:
        return margins(self.predict(X))

    def leads(self, X: Features) -> np.ndarray | None:
        unseen = np.setdiff1d(np.arange(len(self.classes)), self._answers)
        if not len(unseen) or not any(study.is_promising for study in self.guesses.studies):
            return None
        return self.predict(X)[:, unseen].sum(axis=1)

    def choose_rows(self, request: RowRequest) -> np.ndarray:
        if not self._stack.trusted:
            return super().choose_rows(request)

        def adjust(by_code: np.ndarray, rows: Features) -> np.ndarray:
            return self._stacked(self.coding.spread(by_code), rows)

        return query.choose_rows(self.ensemble, request, adjust)

    def _all_classes(self) -> Coding:
        return Coding(self.classes.tolist(), self.classes.tolist())

    @cached_property
    def _engine(self) -> _Engine:
        return _Engine(self.coding, self.model if len(self.rows) else None)

    @cached_property
    def _answered(self) -> tuple[Features, np.ndarray, np.ndarray]:
        X = self.context.pool.features(self.rows)
        if not self.ready:
            return X, super().held_out(), self._answers
        kernels = self.kernels
        held_out = self.coding.spread(kernels.committee.held_out_proba())
        return X[kernels.seen], held_out, self._answers[kernels.seen]


class GuessedTagFit(GuessedFit, TagFit):
    """The fit for tags, with guesses. Rows are chosen as they would be without guesses."""

    _stack_type = TagStack

    def __init__(
        self,
        context: FitContext,
        labels: Mapping[int, Any],
        ready: bool,
        declared: Sequence[Hashable] = (),
    ) -> None:
        self.guesses, self._labels = context.guesses, list(labels.values())
        given = [tag for tags in self._labels for tag in tags]
        known = self.guesses.classes(list(dict.fromkeys([*declared, *given])))
        super().__init__(context, labels, ready, Coding(known, declared).classes.tolist())

    def held_out(self) -> np.ndarray:
        X, held_out, _ = self._answered
        return _with_cut(self._stacked(held_out, X), self._cut)

    def _all_classes(self) -> TagCoding:
        return TagCoding([], self.classes.tolist())

    @cached_property
    def _engine(self) -> _TagEngine:
        return _TagEngine(len(self.classes), self.model if len(self.rows) else None)

    @cached_property
    def _answered(self) -> tuple[Features, np.ndarray, np.ndarray]:
        y = np.zeros((len(self.rows), len(self.classes)))
        y[:, self.coding.places] = self.coding.y
        for i, tags in enumerate(self._labels):
            y[i, np.isin(self.classes, list(getattr(tags, "unknown", ())))] = np.nan
        return self.context.pool.features(self.rows), super().held_out()[:, :-1], y

    @cached_property
    def _cut(self) -> float:
        if not self._stack.trusted and len(self.rows):
            return self.model.cut
        if not self.ready:
            return 0.5
        pool = self.context.pool
        X = pool.features(np.arange(0, len(pool), len(pool) // _CUT_ROWS + 1))
        return best_cut(self._stacked(self._engine.predict_proba(X), X))


def _evidence(
    profiles: list[_Profile],
    classes: list[Any],
    X: Features,
    columns: list[GuessColumn] | None = None,
    entries: np.ndarray | None = None,
) -> list[Evidence]:
    """Return what each source says about `X`, whose guesses, if any, are `entries` of `columns`."""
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
                guessed=columns[i].indicators(classes, entries).astype(float),
                has_guess=columns[i].has_guess(classes, entries)[:, None].astype(float),
                ranks=columns[i].ranks[entries][:, None],
                coverage=profile.coverage,
            )
        evidence.append(found)
    return evidence


def _with_cut(probabilities: np.ndarray, cut: float | None) -> np.ndarray:
    if cut is None:
        return probabilities
    return np.column_stack([probabilities, np.full(len(probabilities), cut)])
