"""The guesses that a learner was given, source by source."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from actboost.engine.guesses.student import Student
from actboost.errors import ActboostError
from actboost.features.pool import Pool
from actboost.io.guesses import (
    is_missing,
    likely_classes,
    match_guesses,
    read_confidences,
    stray_note,
)

_STUDIED_ROWS = 3000
_FEWEST_STUDIED = 20
# With this many guesses, a source that bears on the table lets its student reach this skill.
_TELLING_ROWS, _LEAST_SKILL = 200, 0.01


class Source:
    """One column of guesses.

    Attributes
    ----------
    values, codes
        The distinct guesses as given, and each row's place among them, or -1.
    classes
        The classes that it names: those of `declared`, or else the values that look like classes.
    coverage
        The share of the rows that have a guess which is a class.
    ranks
        Where each row's confidence stands among the source's, from -1 to 1; 0 if it has none.
        Ranks serve any scale, and a language model's confidence is seldom calibrated anyway.
    confidences
        The sorted confidences that set those ranks: its own, or those of the source it is `like`.
    notes
        What could not be used, with counts.
    """

    def __init__(
        self,
        name: str,
        guesses: Any,
        confidence: Any,
        declared: Sequence[Hashable],
        like: "Source | None" = None,
    ) -> None:
        self.name = name
        self.values, self.codes = _factorise(guesses, name)
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))
        counts = dict(zip(self.values, sizes.tolist(), strict=True))
        known = list(declared) or likely_classes(counts)
        places = match_guesses(self.values, known)
        self.classes = [known[place] for place in sorted(set(places) - {-1})]
        strays = {v: counts[v] for v, place in zip(self.values, places, strict=True) if place < 0}
        self.coverage = (sizes.sum() - sum(strays.values())) / max(1, len(self.codes))
        self.notes = [stray_note(name, strays)] if strays else []
        self.ranks, self.confidences = np.zeros(len(self.codes), np.float32), np.zeros(0)
        if confidence is not None:
            shares, notes = read_confidences(confidence, name)
            rated = (self.codes >= 0) & ~np.isnan(shares)
            self.confidences = scale = like.confidences if like else np.sort(shares[rated])
            below, through = (np.searchsorted(scale, shares[rated], s) for s in ("left", "right"))
            self.ranks[rated] = (below + through - len(scale)) / max(1, len(scale))
            self.notes += notes
        self._matched: tuple[list[Any], np.ndarray] | None = None

    def places(self, classes: list[Any], rows: Any = slice(None)) -> np.ndarray:
        """Return the place in `classes` of these rows' guesses, or -1 where there is none."""
        matched = self._matched
        if matched is None or matched[0] != classes:
            matched = self._matched = classes, np.array([*match_guesses(self.values, classes), -1])
        return matched[1][self.codes[rows]]


class Guesses:
    """Every source of guesses about a pool, and their students, which are fitted on first use.

    `guesses` and `confidence` are as `ActiveLearner` takes them.
    """

    def __init__(
        self, guesses: Any, confidence: Any, declared: Sequence[Hashable], pool: Pool, seed: int
    ) -> None:
        self._pool, self._seed = pool, seed
        columns = _paired(guesses, confidence, len(pool))
        self.sources = [Source(name, *pair, declared) for name, pair in columns.items()]

    def about(self, n_rows: int, guesses: Any, confidence: Any, classes: list[Any]) -> list[Source]:
        """Return what each of the sources says about `n_rows` rows from outside the pool."""
        columns, names = _paired(guesses, confidence, n_rows), [s.name for s in self.sources]
        if len(columns) == len(names) == 1:
            columns = dict(zip(names, columns.values(), strict=True))
        if unknown := [name for name in columns if name not in names]:
            raise ActboostError(
                f"There is no source {unknown[0]!r}. Give `guesses=` as a dict by {names}."
            )
        silent = [None] * n_rows, None
        return [Source(s.name, *columns.get(s.name, silent), classes, s) for s in self.sources]

    def labels(self, classes: list[Any]) -> dict[str, np.ndarray]:
        """Return each source's guess for every row, spelled as in `classes`, or None."""
        names = np.fromiter([*classes, None], object)
        return {source.name: names[source.places(classes)] for source in self.sources}

    def classes(self, known: Sequence[Hashable]) -> list[Hashable]:
        """Return the `known` classes, then those that only the guesses name."""
        classes = list(known)
        for source in self.sources:
            places = match_guesses(source.classes, classes)
            classes += [c for c, place in zip(source.classes, places, strict=True) if place < 0]
        return classes

    @cached_property
    def students(self) -> list[tuple[Student | None, list[Hashable], bool]]:
        """For each source: its student, the classes that it predicts, and whether to expect help.

        Guesses that the table cannot predict at all are most likely noise, or out of order.
        """
        return [self._study(source) for source in self.sources]

    def _study(self, source: Source) -> tuple[Student | None, list[Hashable], bool]:
        rng, places = np.random.default_rng(self._seed), source.places(source.classes)
        rows = np.sort(rng.permutation(np.flatnonzero(places >= 0))[:_STUDIED_ROWS])
        named, y = np.unique(places[rows], return_inverse=True)
        if len(named) < 2 or len(rows) < _FEWEST_STUDIED or not self._pool.encoder.columns:
            return None, [], True
        student = Student(self._pool.features(rows), y, rng)
        if student.skill < _LEAST_SKILL:
            return None, [], len(rows) < _TELLING_ROWS
        return student, [source.classes[place] for place in named], True


def _paired(guesses: Any, confidence: Any, n_rows: int) -> dict[str, tuple[Any, Any]]:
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


def _columns(given: Any, n_rows: int, argument: str) -> dict[str, list[Any]]:
    """Return one column, or a dict, frame or matrix of several, as lists by name."""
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
    return {
        str(name): [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        for name, cells in columns.items()
    }


def _factorise(cells: list[Any], name: str) -> tuple[list[Any], np.ndarray]:
    places: dict[Any, int] = {}
    try:
        codes = [-1 if is_missing(c) else places.setdefault(c, len(places)) for c in cells]
    except TypeError:
        raise ActboostError(
            f"Each guess of {name} must be one class. For several sources, give a dict of columns."
        ) from None
    values = list(places)
    # A column of whole numbers turns into floats as soon as one is missing.
    if -1 in codes and all(isinstance(v, float) and v.is_integer() for v in values):
        values = [int(v) for v in values]
    return values, np.array(codes, np.int64)
