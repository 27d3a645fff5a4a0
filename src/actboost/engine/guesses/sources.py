"""The guesses that a learner was given, source by source."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from actboost.engine.coding import Coding
from actboost.engine.guesses.student import Landmarks, Student, TagStudent
from actboost.errors import ActboostError
from actboost.features.pool import Pool
from actboost.io.confidences import read_confidences
from actboost.io.guesses import GuessReader, plain_guess, reader_for, stray_note
from actboost.io.labels import class_key

_STUDIED_ROWS = 3000
_FEWEST_STUDIED = 20
_SHARED_COVERAGE = 0.8  # Sources that cover this share of the pool share their landmarks.
# With this many guesses, a source that bears on the table lets its student reach this skill.
_TELLING_ROWS, _LEAST_SKILL = 200, 0.01


class GuessColumn:
    """One source's guesses about some rows.

    Parameters
    ----------
    declared
        The known classes. Without any, the guesses that look like classes are taken as such.
    scale
        The sorted confidences among which to rank these. By default, they are the column's own.

    Attributes
    ----------
    classes
        The classes that the guesses name.
    coverage
        The share of the rows that have a guess.
    ranks
        Where each row's confidence stands on the `scale`, from -1 to 1, or 0 if it has none.
        Ranks are used because a language model's confidence is seldom calibrated.
    notes
        Sentences about what could not be used.
    """

    def __init__(
        self,
        name: str,
        guesses: Any,
        confidence: Any,
        reader: GuessReader,
        declared: Sequence[Hashable],
        scale: np.ndarray | None = None,
    ) -> None:
        self.name, self._reader = name, reader
        self._values, self._codes = _factorise(guesses)
        lists = (v for v in self._values if isinstance(v, tuple) and v[1:] and v not in declared)
        if not reader.several and any(lists):
            raise ActboostError(
                f"Each guess of {name} must be one class. For several sources, give a dict of "
                "columns."
            )
        sizes = np.bincount(self._codes[self._codes >= 0], minlength=len(self._values))
        counts = dict(zip(self._values, sizes.tolist(), strict=True))
        known = list(declared) or reader.likely_classes(counts)
        found = reader.places(self._values, known)
        self.classes = [known[i] for i in sorted({i for places in found for i in places or ()})]
        strays = {
            v: n for (v, n), places in zip(counts.items(), found, strict=True) if places is None
        }
        self.coverage = (sizes.sum() - sum(strays.values())) / max(1, len(self._codes))
        self.notes = [stray_note(name, strays)] if strays else []
        self.ranks, self.scale = np.zeros(len(self._codes), np.float32), np.zeros(0)
        if confidence is not None:
            shares, notes = read_confidences(confidence, name)
            rated = (self._codes >= 0) & ~np.isnan(shares)
            self.scale = scale = np.sort(shares[rated]) if scale is None else scale
            below, through = (np.searchsorted(scale, shares[rated], s) for s in ("left", "right"))
            self.ranks[rated] = (below + through - len(scale)) / max(1, len(scale))
            self.notes += notes
        self._tables: dict[tuple[Any, ...], np.ndarray] = {}

    def indicators(self, classes: list[Any], rows: Any = slice(None)) -> np.ndarray:
        """Return, for each of these rows and classes, whether the row's guess names the class."""
        return self._table(classes)[self._codes[rows], :-1]

    def has_guess(self, classes: list[Any], rows: Any = slice(None)) -> np.ndarray:
        """Return whether each of these rows has a guess, which for tags may name none."""
        return self._table(classes)[self._codes[rows], -1]

    def places(self, classes: list[Any], rows: Any = slice(None)) -> np.ndarray:
        """Return the position of the first of `classes` that each row's guess names, or -1."""
        named = self._table(classes)[:, :-1]
        first = np.column_stack([named, np.ones(len(named), bool)]).argmax(axis=1)
        return np.where(first < len(classes), first, -1)[self._codes[rows]]

    def labels(self, classes: list[Any]) -> np.ndarray:
        """Return an object array of each row's guess, spelled as in `classes`, or None."""
        labels = [*self._reader.labels(self._values, classes), None]
        return np.fromiter(labels, object, len(labels))[self._codes]

    def _table(self, classes: list[Any]) -> np.ndarray:
        """Return which classes each distinct guess names, and last whether it is a guess at all."""
        if (table := self._tables.get(key := tuple(classes))) is None:
            # Its own classes take part, or "Other (misc)" could be read as the class "Other".
            known = _with_classes(classes, self.classes)
            table = np.zeros((len(self._values) + 1, len(known) + 1), bool)
            for value, places in enumerate(self._reader.places(self._values, known)):
                table[value, [*places, -1] if places is not None else []] = True
            self._tables[key] = table = table[:, [*range(len(classes)), -1]]
        return table


class Study(NamedTuple):
    """A source's student, if it has one, and whether to expect the source to help."""

    student: Student | None
    is_promising: bool


class Guesses:
    """Every source of guesses about a pool. The arguments are those of `ActiveLearner`."""

    def __init__(self, guesses: Any, confidence: Any, task: Any, pool: Pool, seed: int) -> None:
        self.reader, self._pool, self._seed = reader_for(task), pool, seed
        self.sources = [
            GuessColumn(name, *pair, self.reader, task.declared)
            for name, pair in paired_columns(guesses, confidence, len(pool)).items()
        ]

    def labels(self, classes: list[Any]) -> dict[str, np.ndarray]:
        """Return each source's guess for every row, spelled as in `classes`, or None."""
        return {source.name: source.labels(classes) for source in self.sources}

    def classes(self, declared: Sequence[Hashable], given: Iterable[Hashable]) -> list[Hashable]:
        """Return the `declared` classes, then those `given` in answers or guessed, sorted."""
        guessed = [name for source in self.sources for name in source.classes]
        known = _with_classes(list(dict.fromkeys([*declared, *given])), guessed)
        return Coding(known, declared).classes.tolist()

    @cached_property
    def studies(self) -> list[Study]:
        """A student of each source, which predicts the source's own `classes`.

        Guesses that the table cannot predict at all are most likely noise, or out of order.
        """
        order = np.random.default_rng(self._seed).permutation(len(self._pool))
        kind, kernels, studies = TagStudent if self.reader.several else Student, {}, []
        for source in self.sources:
            has_guess = source.has_guess(source.classes)
            rows = order if source.coverage >= _SHARED_COVERAGE else order[has_guess[order]]
            rows = rows[:_STUDIED_ROWS]
            guessed = has_guess[rows]
            targets = source.indicators(source.classes, rows[guessed]).astype(float)
            is_varied = len(targets) >= _FEWEST_STUDIED and np.ptp(targets, axis=0).any()
            if not is_varied or not self._pool.encoder.columns:
                studies.append(Study(None, True))
                continue
            if (key := rows.tobytes()) not in kernels:
                landmarks = Landmarks(X := self._pool.features(rows))
                kernels[key] = landmarks, landmarks.kernel(X)
            landmarks, kernel = kernels[key]
            student = kind(landmarks, rows[guessed], kernel[guessed], targets)
            if student.skill < _LEAST_SKILL:
                studies.append(Study(None, len(targets) < _TELLING_ROWS))
            else:
                studies.append(Study(student, True))
        return studies


def _with_classes(classes: Sequence[Hashable], more: Sequence[Hashable]) -> list[Hashable]:
    """Return `classes`, then those of `more` that are not another spelling of one before them."""
    by_key = {class_key(str(name)): name for name in reversed([*classes, *more])}
    others = (by_key[class_key(str(name))] for name in more if name not in classes)
    return list(dict.fromkeys([*classes, *others]))


def paired_columns(guesses: Any, confidence: Any, n_rows: int) -> dict[str, tuple[Any, Any]]:
    """Return each source's guesses and its confidences, or None for these."""
    columns = _columns(guesses, n_rows, "guesses")
    rated = {} if confidence is None else _columns(confidence, n_rows, "guess_confidence")
    if not set(rated) <= set(columns):
        if len(rated) != len(columns) or isinstance(confidence, Mapping):
            raise ActboostError(
                f"Cannot tell which of the sources {list(columns)} the confidences belong to. "
                "Give `guess_confidence=` as a dict by the sources' names."
            )
        rated = dict(zip(columns, rated.values(), strict=True))
    return {name: (cells, rated.get(name)) for name, cells in columns.items()}


def _columns(given: Any, n_rows: int, argument: str) -> dict[str, Any]:
    """Return one column, or a dict, frame or matrix of several, as columns by name."""
    if isinstance(given, Mapping):
        columns = dict(given)
    elif hasattr(given, "columns"):
        columns = {name: given[name] for name in given.columns}
    elif getattr(given, "ndim", 1) == 2:
        columns = {f"guess {j + 1}": column for j, column in enumerate(given.T)}
    else:
        columns = {getattr(given, "name", None) or "guess": given}
    for cells in columns.values():
        size = len(cells) if hasattr(cells, "__len__") and not isinstance(cells, str) else 1
        if size != n_rows:
            raise ActboostError(
                f"`{argument}=` has {size:,} entries for {n_rows:,} rows. Give one for each row, "
                "None where there is none; for several sources, give a dict of such columns."
            )
    return {str(name): cells for name, cells in columns.items()}


def _factorise(cells: Any) -> tuple[list[Any], np.ndarray]:
    """Return the distinct guesses, and each row's position among them, or -1 if it has none."""
    places: dict[Any, int] = {}
    plain = (cell if type(cell) is str and cell.strip() else plain_guess(cell) for cell in cells)
    codes = [-1 if cell is None else places.setdefault(cell, len(places)) for cell in plain]
    values = list(places)
    # A column of whole numbers turns into floats as soon as one is missing.
    if -1 in codes and all(isinstance(v, float) and v.is_integer() for v in values):
        values = [int(v) for v in values]
    return values, np.array(codes, np.int64)
