"""Turn a typed table into features, with statistics learnt from the unlabelled pool."""

import re
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError, ActboostWarning
from actboost.features.arrays import Features, Layout
from actboost.features.schema.columns import adapt_columns, by_column, infer_columns
from actboost.features.schema.kinds import is_vector, why_unused
from actboost.features.schema.levels import Levels
from actboost.features.schema.values import Column, as_strings, is_typed, parse_column
from actboost.features.text import Memo, TextVectors
from actboost.io.cells import Table, is_missing
from actboost.io.frames import has_names, to_polars

# Outside a project, nothing takes the options that such a sentence names.
_OPTION_ADVICE = re.compile(r"Use `(?:decimal|dates)=`.*")
_DATE_PARTS = ("epoch", "month", "weekday", "hour")
_SAMPLE = 20_000
_KNOTS = 256
_LARGEST = 1e150  # squares of larger numbers overflow
_FARTHEST_SCORE = 6.0
_MINOR_WEIGHT = 0.25  # for features derived from a column: its gaps, a date's weekday


def _numbers(series: pl.Series) -> np.ndarray:
    """Return numbers or moments as floats, with NaN where missing or infinite."""
    plain = series.to_physical() if series.dtype.is_temporal() else series
    values = plain.cast(pl.Float64).to_numpy()
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _read(series: pl.Series, part: str) -> np.ndarray:
    """Return one numeric aspect of a column of numbers or dates."""
    if part == "number":
        return _numbers(series)
    if part == "gaps":
        return np.isnan(_numbers(series)).astype(float)
    return _numbers(getattr(series.cast(pl.Datetime("us")).dt, part)())


def _texts(series: pl.Series) -> pl.Series:
    """Return the cells as strings, null where missing. Counting their terms normalises them."""
    texts = as_strings(series)
    return texts.set(is_missing(texts), None)


class _Number:
    """A number, as its rank and a score. A missing one stands at the median.

    The score is the standardised sum of the standard score and the standardised rank: it keeps
    the gaps between clusters, while a long tail cannot squeeze the other rows together.
    """

    levels = 0

    def __init__(self, name: str, part: str, sample: np.ndarray) -> None:
        self.name, self.part = name, part
        self.weight = 1.0 if part in ("number", "epoch") else _MINOR_WEIGHT
        known = np.sort(sample[~np.isnan(sample)]) if not np.isnan(sample).all() else np.zeros(1)
        self._median = known[len(known) // 2]
        self._mean, self._spread = known.mean(), known.std() or 1.0
        self._knots = np.unique(known[np.linspace(0, len(known) - 1, _KNOTS).round().astype(int)])
        below, through = (np.searchsorted(known, self._knots, side) for side in ("left", "right"))
        self._ranks = (below + through) / (2 * len(known))
        blend = self._blend(known)[0]
        self._blend_mean, self._blend_spread = blend.mean(), blend.std() or 1.0

    def _blend(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ranks = np.interp(values, self._knots, self._ranks)
        standard = (values - self._mean) / self._spread
        scores = np.clip(standard, -_FARTHEST_SCORE, _FARTHEST_SCORE)
        return scores + np.sqrt(12) * ranks, ranks, standard - scores

    def encode(self, series: pl.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values = _read(series, self.part)
        values[np.isnan(values)] = self._median
        blend, ranks, excess = self._blend(values)
        return (blend - self._blend_mean) / self._blend_spread, ranks, excess.clip(-1e30, 1e30)


class _Category:
    """A category, as its code. A missing cell is a category of its own."""

    weight = 1.0

    def __init__(self, sample: pl.Series) -> None:
        self.name = sample.name
        self._levels = Levels(sample)
        self.levels = len(self._levels)

    def encode(self, series: pl.Series) -> tuple[np.ndarray, np.ndarray, float]:
        codes = self._levels.codes(series)
        return codes, codes, 0.0


class _Vector:
    """A list of numbers or a text, as a direction from the pool's centre."""

    def __init__(self, sample: pl.Series, seed: int) -> None:
        self.name = sample.name
        self.memo: Memo | None = None
        self._unfitted: tuple[pl.Series, int] | None = sample, seed
        if is_vector(sample):
            self.fitted()

    def fitted(self) -> "_Vector":
        """Fit on first use: text takes seconds, and a search for one class never needs it."""
        if unfitted := self._unfitted:
            self._fit(*unfitted)
            self._unfitted = None
        return self

    def __getstate__(self) -> dict[str, Any]:
        # A saved model must hold neither the pool's text nor a project's cache.
        return vars(self.fitted()) | {"memo": None}

    def _fit(self, sample: pl.Series, seed: int) -> None:
        self._text = None
        if is_vector(sample):
            self.width = len(sample[0])
        else:
            self._text = TextVectors(sample, seed, self.memo)
        vectors = self._directions(sample)
        self.width = vectors.shape[1]
        self._centre = vectors.sum(axis=0) / max(1, vectors.any(axis=1).sum())

    def _directions(self, series: pl.Series) -> np.ndarray:
        if self._text:
            return _unit(self._text.transform(_texts(series).fill_null("")))
        vectors = np.zeros((len(series), self.width), np.float32)
        known = series.drop_nulls()
        if len(known):
            lists = known.cast(pl.List(pl.Float32)) if is_vector(known) else None
            if lists is None or (lists.list.len() != self.width).any():
                raise ActboostError(
                    f"Each cell of column {self.name!r} must be a list of {self.width} numbers. "
                    "Make all its vectors with one model."
                )
            vectors[series.is_not_null().to_numpy()] = lists.list.to_array(self.width).to_numpy()
        return _unit(np.nan_to_num(vectors, posinf=0, neginf=0))

    def encode(self, series: pl.Series) -> np.ndarray:
        vectors = self._directions(series)
        return _unit(vectors - self._centre) * vectors.any(axis=1, keepdims=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _sample(n_rows: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice(n_rows, min(n_rows, _SAMPLE), replace=False)


def _untyped(frame: pl.DataFrame, records: Iterable[Column]) -> list[Column]:
    """Return the records of the numbers and dates that the frame holds as text."""
    dtypes = frame.schema
    return [r for r in records if not is_typed(dtypes[r["name"]], r["type"])]


def _parse(frame: pl.DataFrame, records: list[Column]) -> pl.DataFrame:
    if not records:
        return frame
    return frame.with_columns(parse_column(frame[record["name"]], record) for record in records)


def _warn_of(records: Iterable[Column]) -> None:
    for note in (note for record in records for note in record["notes"]):
        advice = _OPTION_ADVICE.sub("If that is wrong, convert the column first.", note)
        warnings.warn(advice, ActboostWarning, stacklevel=5)


class Encoder:
    """Learns from a pool how to encode its rows, and any later rows with the same columns.

    Attributes
    ----------
    all_columns, columns
        The names of all the pool's columns, and of those in use.
    types
        The type of each of those.
    left_out
        Why each other column is not, unless `column_types` said to ignore it.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        column_types: Mapping[str, str] | None = None,
        seed: int = 0,
        *,
        named: bool = True,
    ) -> None:
        self.all_columns, self._named = frame.columns, named
        self.n_columns = frame.width
        self.left_out: dict[str, str] = {}
        self._parsed: list[Column] = []
        self.types = types = self._choose_types(frame, column_types or {})
        frame = self.parse(frame)
        self.columns = list(types)
        order = _sample(len(frame), seed)
        self._scalars: list[_Number | _Category] = []
        self._vectors: list[_Vector] = []
        for name, kind in types.items():
            sample = frame[name].gather(order)
            if kind in ("text", "vector"):
                known = (frame[name] if kind == "vector" else _texts(frame[name])).drop_nulls()
                self._vectors.append(_Vector(known.gather(_sample(len(known), seed)), seed))
            elif kind == "category":
                self._scalars.append(_Category(sample))
            else:
                parts = ("number", "gaps") if kind == "number" else _DATE_PARTS
                for part in parts:
                    values = _read(sample, part)
                    if part == parts[0] or len(np.unique(values[~np.isnan(values)])) > 1:
                        self._scalars.append(_Number(name, part, values))

    def use_memo(self, memo: Memo) -> None:
        """Let `memo` keep what is learnt about each column of text, which takes seconds."""
        for column in self._vectors:
            column.memo = memo

    @cached_property
    def layout(self) -> Layout:
        """What the features are."""
        # A text or an embedding usually says as much as all the plain columns together.
        weights = [column.weight for column in self._scalars]
        return Layout(
            sources=tuple(column.name for column in (*self._scalars, *self._vectors)),
            weights=np.array(weights + [max(1.0, sum(weights))] * len(self._vectors)),
            levels=np.array([column.levels for column in self._scalars], dtype=np.int64),
            widths=tuple(column.fitted().width for column in self._vectors),
        )

    def _choose_types(self, frame: pl.DataFrame, given: Mapping[str, str]) -> dict[str, str]:
        # An array's columns, a lone column and one given a type are meant as features.
        meant = not self._named or frame.width == 1
        table = Table(frame, typed=True)
        given = by_column(frame.columns, given.items())
        types = {n: k for n, k in given.items() if k == "ignore" or not is_vector(frame[n])}
        used = []
        for record in infer_columns(table, types=types, identifiers=meant):
            name, reason = record["name"], record.get("reason")
            if not reason and (name in given or record["type"] == "vector"):
                reason = why_unused(frame[name])
                reason = None if reason == "identifier" else reason
            if not reason:
                used.append(record)
            elif reason != "ignored":
                self.left_out[name] = reason
        _warn_of(used)
        # The notes quote cells, which a saved model must not hold.
        self._parsed = [r | {"notes": []} for r in used if r["type"] not in ("category", "text")]
        return {record["name"]: record["type"] for record in used}

    def parse(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return a frame that is written as the pool is, with its numbers and dates parsed."""
        return _parse(frame, _untyped(frame, self._parsed))

    def align(self, X: Any) -> pl.DataFrame:
        """Return later rows with the pool's columns, typed though they are spelled otherwise."""
        frame = self._with_columns(X)
        if records := _untyped(frame, self._parsed):
            table = Table(frame, "the new rows", typed=True)
            records = adapt_columns(table, records)
            _warn_of(records)
        return _parse(frame, records)

    def _with_columns(self, X: Any) -> pl.DataFrame:
        """Match the columns by name, or by position for an array."""
        frame = to_polars(X)
        if has_names(X) and (self._named or set(self.columns) <= set(frame.columns)):
            if missing := [name for name in self.columns if name not in frame.columns]:
                raise ActboostError(
                    f"These rows lack the column {', '.join(map(repr, missing[:10]))}. "
                    "Add it, empty if its values are unknown."
                )
            return frame
        if frame.width != len(self.all_columns):
            raise ActboostError(
                f"These rows have {frame.width} columns, but the pool has "
                f"{len(self.all_columns)}. Pass the same columns in the same order."
            )
        return frame.rename(dict(zip(frame.columns, self.all_columns, strict=True)))

    def transform(self, frame: pl.DataFrame) -> Features:
        """Encode the rows of a frame that has the pool's columns."""
        frame = self.parse(frame)
        scores, ranks, excess = np.empty((3, len(self._scalars), len(frame)), np.float32)
        for j, column in enumerate(self._scalars):
            scores[j], ranks[j], excess[j] = column.encode(frame.get_column(column.name))
        vectors = [each.fitted().encode(frame.get_column(each.name)) for each in self._vectors]
        return Features(
            np.ascontiguousarray(scores.T),
            np.ascontiguousarray(ranks.T),
            np.hstack([np.empty((len(frame), 0)), *vectors], dtype=np.float32),
            self.layout,
            excess=np.ascontiguousarray(excess.T),
        )
