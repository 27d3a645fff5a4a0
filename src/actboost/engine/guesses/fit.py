"""The fit for one class a row, with guesses. The engine itself learns from the answers alone."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from actboost.engine import query
from actboost.engine.chunks import Progress, predict_frame
from actboost.engine.classes import ClassFit
from actboost.engine.coding import Coding
from actboost.engine.fit import FitContext, RowRequest
from actboost.engine.guesses.sources import Guesses, Source
from actboost.engine.guesses.stack import Evidence, Stack
from actboost.engine.guesses.student import Student
from actboost.engine.numerics import margins
from actboost.features.arrays import Features
from actboost.io.guesses import match_guesses


class GuessedFit(ClassFit):
    """A `ClassFit` whose probabilities are stacked with the guesses, and which needs no label."""

    def __init__(
        self,
        context: FitContext,
        labels: Mapping[int, Hashable],
        ready: bool,
        declared: Sequence[Hashable],
        guesses: Guesses,
    ) -> None:
        known = guesses.classes(list(dict.fromkeys([*declared, *labels.values()])))
        super().__init__(context, labels, ready, Coding(known, declared).classes.tolist())
        self.guesses, self._names = guesses, self.classes.tolist()
        place = {name: i for i, name in enumerate(self._names)}
        self._answers = np.array([place[label] for label in labels.values()], np.int64)

    @property
    def can_predict(self) -> bool:
        return bool(len(self.rows)) or any(source.classes for source in self.guesses.sources)

    @property
    def trusted(self) -> list[str]:
        """The names of the sources that have a say."""
        return [self.guesses.sources[source].name for source in self._stack.trusted]

    def predict(self, X: Features) -> np.ndarray:
        if X.rows is None:
            return self._new_rows.predict_proba(X)
        return self._stacked(self._engine.predict_proba(X), X)

    def predict_guessed(
        self, frame: pl.DataFrame, guesses: Any, confidence: Any, progress: Progress | None
    ) -> np.ndarray:
        """Return the scores of rows from outside the pool, given the guesses about them."""
        sources = self.guesses.about(frame.height, guesses, confidence, self._names)
        return self._predict_outside(frame, sources, np.arange(frame.height), progress)

    def predict_variants(self, frame: pl.DataFrame, row: int) -> np.ndarray:
        """Return the scores of altered copies of a row of the pool, which keep its guesses."""
        return self._predict_outside(frame, self.guesses.sources, np.full(frame.height, row), None)

    def guesses_of(self, row: int) -> dict[str, Hashable]:
        """Return the guess of each trusted source that has one about a row."""
        sources = (self.guesses.sources[source] for source in self._stack.trusted)
        places = {source.name: source.places(self._names, row) for source in sources}
        return {name: self._names[place] for name, place in places.items() if place >= 0}

    def standalone(self) -> tuple[Coding, Any]:
        return Coding(self._names, self._names), self._new_rows

    def held_out(self) -> np.ndarray:
        if not len(self.rows):
            return super().held_out()
        return self._stacked(super().held_out(), self.context.pool.features(self.rows))

    def margins(self, X: Features) -> np.ndarray:
        return margins(self.predict(X))

    def leads(self, X: Features) -> np.ndarray | None:
        unseen = np.setdiff1d(np.arange(len(self._names)), self._answers)
        if not len(unseen) or not any(expected for *_, expected in self.guesses.students):
            return None
        return self.predict(X)[:, unseen].sum(axis=1)

    def choose_rows(self, request: RowRequest) -> np.ndarray:
        if not self._stack.trusted:
            return super().choose_rows(request)

        def adjust(by_code: np.ndarray, rows: Features) -> np.ndarray:
            return self._stacked(self.coding.spread(by_code), rows)

        return query.choose_rows(self.ensemble, request, adjust)

    def _predict_outside(
        self,
        frame: pl.DataFrame,
        sources: list[Source],
        entries: np.ndarray,
        progress: Progress | None,
    ) -> np.ndarray:
        """Return the scores of rows outside the pool, whose guesses are `entries` of `sources`."""

        def predict(X: Features) -> np.ndarray:
            evidence = self._evidence(replace(X, rows=None), sources, X.rows)
            return self._stack.predict(self._engine.predict_proba(replace(X, rows=None)), evidence)

        self.require_labels()
        return predict_frame(predict, self.context.pool.encoder, frame, progress, entries)

    def _stacked(self, engine: np.ndarray, X: Features) -> np.ndarray:
        return self._stack.predict(engine, self._evidence(X)) if self._stack.trusted else engine

    def _evidence(
        self, X: Features, sources: list[Source] | None = None, rows: np.ndarray | None = None
    ) -> list[Evidence]:
        """Return what the pool's sources say about `X`, or else what `sources` say at `rows`."""
        sources, rows = (self.guesses.sources, X.rows) if sources is None else (sources, rows)
        evidence, one_hot = [], np.eye(len(self._names) + 1)[:, :-1]
        for source, student, own in zip(sources, self._students, self.guesses.sources, strict=True):
            guessed, named = (
                source.places(self._names, rows),
                match_guesses(own.classes, self._names),
            )
            found = replace(student.evidence(X), guessed=one_hot[guessed], ranks=source.ranks[rows])
            lone = named[0] if len(named) == 1 else None
            evidence.append(replace(found, lone=lone, coverage=own.coverage))
        return evidence

    @cached_property
    def _engine(self) -> "_Engine":
        return _Engine(self.coding, self.model if len(self.rows) else None)

    @cached_property
    def _students(self) -> list["_Aligned"]:
        one_hot = np.eye(len(self._names))
        return [
            _Aligned(student, one_hot[match_guesses(classes, self._names)])
            for student, classes, _ in self.guesses.students
        ]

    @cached_property
    def _answered(self) -> tuple[Features, np.ndarray, np.ndarray]:
        """The answered rows that the kernels saw, their held-out probabilities, and the answers."""
        X = self.context.pool.features(self.rows)
        if not self.ready:
            return X, super().held_out(), self._answers
        kernels = self.ensemble.members["kernels"]
        held_out = self.coding.spread(kernels.committee.held_out_proba())
        return X[kernels.seen], held_out, self._answers[kernels.seen]

    @cached_property
    def _stack(self) -> Stack:
        X, held_out, y = self._answered
        expected = {
            i: self.guesses.students[i][2]
            for i, source in enumerate(self.guesses.sources)
            if source.places(self._names).max() >= 0
        }
        return Stack(held_out, y, self._evidence(X), expected)

    @cached_property
    def _new_rows(self) -> "_NewRows":
        """Rows from outside the pool have no guess, so the students are weighed afresh, alone."""
        X, held_out, y = self._answered
        students = [self._students[source] for source in self._stack.trusted]
        students = [student for student in students if student.student]
        evidence = [student.evidence(X) for student in students]
        return _NewRows(
            self._engine,
            students,
            Stack(held_out, y, evidence, dict.fromkeys(range(len(evidence)), True)),
        )


@dataclass(frozen=True)
class _Engine:
    """The probability of each class by the answers alone; equal if there is no `model` yet."""

    coding: Coding
    model: Any

    def predict_proba(self, X: Features) -> np.ndarray:
        by_code = np.zeros((len(X), 0)) if self.model is None else self.model.predict_proba(X)
        return self.coding.spread(by_code)


@dataclass(frozen=True)
class _Aligned:
    """A source's `student`, if it has one, and the matrix from its classes to the fit's."""

    student: Student | None
    to_classes: np.ndarray

    def evidence(self, X: Features) -> Evidence:
        """Return the source's evidence about rows whose guesses are unknown."""
        none = np.zeros((len(X), self.to_classes.shape[1]))
        if self.student is None:
            return Evidence(none, none[:, 0], none + 1 / none.shape[1], 0.0)
        shares = self.student.predict(X) @ self.to_classes
        return Evidence(none, none[:, 0], shares, self.student.skill)


@dataclass(frozen=True)
class _NewRows:
    """The model for rows outside the pool, to which it holds no reference."""

    engine: _Engine
    students: list[_Aligned]
    stack: Stack

    def predict_proba(self, X: Features) -> np.ndarray:
        evidence = [student.evidence(X) for student in self.students]
        return self.stack.predict(self.engine.predict_proba(X), evidence)
