"""One number for each row."""

import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from statistics import median
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import Table, quote
from actboost.io.labels import KnownLabels, filled_cells, single_labels
from actboost.io.number_answers import EarlierNumbers
from actboost.io.numerals import number_parts, parse_numbers
from actboost.tasks.base import Input, Reading, Task, place_of
from actboost.tasks.predictions import Predictions

if TYPE_CHECKING:
    from actboost.engine.fit import FitContext
    from actboost.engine.numbers import NumberFit

LARGEST = 1e100  # sums of squares of larger numbers overflow
_PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?")
# Dollars and pounds take no decimal comma, whatever other answers do.
_THOUSANDS = r"^(-?[$£] ?[1-9][0-9]{0,2}),([0-9]{3})$"
_ROUNDING = 1e-9  # so that 1.1 is within 0.1 of 1.0, as floats alone would deny
_LOGIT_95 = math.log(0.95 / 0.05)  # where a 90% interval ends, on a logistic distribution
_DISPUTED = 0.02  # a number is disputed if held-out answers lie this seldom so far out
_AGREEING = 0.1  # two people agree within this share of the spread of the rows' numbers
# An answer is questioned once there are this many others, if it lies this many of their spans
# beyond them, or, among positive ones, this many times lower and a span of logarithms away.
_FEWEST_OTHERS, _FAR_SPANS, _FAR_RATIO = 5, 4.0, 20.0
# It is also questioned outside the model's interval, if it is this many times higher or lower than
# the prediction, as after a dropped zero, or this many times as far from it as the interval's end.
_SLIP_RATIO, _SLIP_REACHES = 4.5, 8.0


@dataclass(frozen=True)
class Tolerance:
    """A distance in the answers' units or, if `relative`, as a share of the answer."""

    size: float
    relative: bool = False

    @classmethod
    def of(cls, given: Any) -> "Tolerance":
        """Read a number such as 5, or a text such as "5" or "10%".

        Examples
        --------
        >>> Tolerance.of("10%")
        Tolerance(size=0.1, relative=True)
        """
        if isinstance(given, cls):
            return given
        try:
            size = parse_number(str(given).strip().lstrip("±"))
        except ActboostError:
            size = math.nan
        if not size > 0:
            raise ActboostError(
                f"{given!r} is not a tolerance. Give a distance above 0, as in `tolerance=5`, "
                'or a share of the answer, as in `tolerance="10%"`.'
            )
        return cls(size, "%" in str(given))

    def holds(self, predicted: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Return whether each prediction is close enough to its answer."""
        allowed = self.size * (np.abs(answers) if self.relative else 1)
        return np.abs(predicted - answers) <= allowed * (1 + _ROUNDING)

    def answers_near(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and greatest answers of its own sign that each prediction suits."""
        if not self.relative:
            return predicted - self.size, predicted + self.size
        ends = predicted / (1 + self.size), predicted / max(1 - self.size, _ROUNDING)
        return np.minimum(*ends), np.maximum(*ends)

    def __str__(self) -> str:
        return f"{100 * self.size:.10g}%" if self.relative else format_number(self.size)


class NumberPredictions(Predictions):
    """`scores` holds each row's number, then the low and high end of its interval."""

    mark = "low"

    def _blank_scores(self, n_rows: int) -> np.ndarray:
        return np.full((n_rows, 3), np.nan)

    def fill(self, rows: np.ndarray | slice, classes: Sequence[str], scores: np.ndarray) -> None:
        self.scores[rows], self.chosen[rows] = scores, 0

    def put(self, rows: np.ndarray, labels: Sequence[Any]) -> None:
        # An interval moves with its prediction.
        numbers, old = np.array(labels, float)[:, None], self.scores[rows]
        self.scores[rows], self.chosen[rows] = old + (numbers - old[:, :1]), 0
        self.scores[rows, :1] = numbers

    def _make_certain(self, rows: np.ndarray, labels: Mapping[int, Any]) -> None:
        self.scores[rows] = self.scores[rows, :1]

    def confidence(self, rows: np.ndarray) -> np.ndarray:
        """Return a number that is lowest where the interval is widest."""
        return self.scores[rows, 1] - self.scores[rows, 2]

    def columns(
        self, rows: np.ndarray, *, probabilities: bool, tag_columns: bool = False
    ) -> list[pl.Series]:
        if probabilities or tag_columns:
            raise ActboostError(
                "A number has `low` and `high`, and no column for each class or tag. Leave out "
                f"`{'probabilities' if probabilities else 'tag_columns'}=True`."
            )
        block = self.scores[rows]
        label, low, high = (
            pl.Series(name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
            for name, values in zip(("label", "low", "high"), block.T, strict=True)
        )
        return [label, self.sources(rows), low, high]

    @staticmethod
    def edited_lines(returned: pl.DataFrame, exports: list[pl.DataFrame]) -> list[int]:
        """A number that may only have been rounded counts as unchanged."""
        changed = []
        for export in exports:
            both = returned.join(export, on="row", suffix="_sent")
            same = _may_show(both["low"], both["low_sent"])
            if both.height == returned.height and 2 * same.sum() > len(same):
                changed.append(
                    set(both["line"].filter(~_may_show(both["label"], both["label_sent"])))
                )
        return sorted(set.intersection(*changed)) if changed else []


class Numbers(Task):
    """A label is a finite float. Scores are the prediction, then the ends of its 90% interval.

    Attributes
    ----------
    tolerance
        Within which a prediction counts as right. `loss` and `error_probability` need one.
    """

    name = "number"
    ordered = True
    requirement = "two different numbers"
    input = Input("Which number?", numeric=True, title="A number", example="a price or a yield")
    distance = "interval"
    layout = NumberPredictions

    def __init__(self, classes: Iterable[Hashable] | None = None, tolerance: Any = None) -> None:
        super().__init__(classes)
        self.tolerance = None if tolerance is None else Tolerance.of(tolerance)

    @property
    def settings(self) -> dict[str, str]:
        return {"tolerance": str(self.tolerance)} if self.tolerance else {}

    @property
    def right(self) -> str:
        return f"within {self._tolerance()} of the true number"

    def within(self, tolerance: Any = None) -> "Numbers":
        return type(self)(tolerance=self._tolerance() if tolerance is None else tolerance)

    def check(self, label: Any) -> float:
        if isinstance(label, str):
            return self.parse(label)
        if label is None or (isinstance(label, float) and math.isnan(label)):
            raise ActboostError(f"A label is missing ({label!r}). Leave out rows that have none.")
        return require_number(label if isinstance(label, Real | Decimal) else None, label)

    def parse(self, text: str) -> float:
        return parse_number(text)

    def format(self, label: Any) -> str:
        return format_number(label)

    def read_labels(
        self, table: Table, column: str, classes: Sequence[str] = (), **options: Unpack[Reading]
    ) -> KnownLabels:
        from actboost.features.schema.notation import Notation

        rows, texts, notes = filled_cells(table, column)
        texts = single_labels(table, rows, texts)
        rows = [row for row, text in zip(rows, texts, strict=True) if text]  # It was an empty list.
        texts, before = texts.filter(texts != ""), EarlierNumbers(options.get("earlier", ()))
        plain = texts.str.replace(_THOUSANDS, "${1}${2}")
        decimal = options.get("decimal") or before.decimal_mark(plain, table.decimal)
        spelling = Notation(table, decimal, None).of_numbers(plain.str.replace("%", ""), {})
        values = parse_numbers(plain, spelling["decimal"])
        for row, text, value in zip(rows, texts, values, strict=True):
            try:
                require_number(value, text)
            except ActboostError as error:
                advice = " If the row has no result, leave it blank, or write skip in a batch."
                raise ActboostError(f"{place_of(table, row)}: {error}{advice}") from None
        scaled, changes = before.on_one_scale(plain, values.to_numpy())
        notes += [f"{table.name}: {change}" for change in changes]
        # A batch has no option for its decimal mark, so the advice to use one is left off.
        notes += [
            note.partition(" Use `decimal=")[0].rstrip(".") + "." for note in spelling["notes"]
        ]
        return KnownLabels(rows, [self.format(value + 0.0) for value in scaled], [], notes)

    def to_stored(self, label: Any, ids: Mapping[Any, int], newest: int) -> float:
        return float(label)

    def from_stored(self, stored: Any, names: Mapping[int, str]) -> tuple[str, None]:
        return self.format(stored), None

    def combine(self, answers: Sequence[Sequence[Any]]) -> list[tuple[Any, float | None]]:
        """Take the median. If the middle two disagree, their mean is nobody's number and one may be
        a slip, so take the one that is more like the other answers.
        """
        agree, everything = self.agreement(answers), [y for given in answers for y in given]
        typical = median(everything or [0.0])

        def middle(ranked: list[float]) -> float:
            low, high = ranked[(len(ranked) - 1) // 2], ranked[len(ranked) // 2]
            if low != high and agree(low, high):
                return float(f"{(low + high) / 2:.12g}")  # Twelve digits drop the float noise.
            return low if typical <= (low + high) / 2 else high

        return [(middle(sorted(given)), None) for given in answers]

    def agreement(self, answers: Sequence[Sequence[Any]]) -> Callable[[Any, Any], bool]:
        # The spread is taken from the quartiles, so that one slip does not excuse the next.
        numbers = [min(given, key=abs) for given in answers] or [0.0]
        low, high = np.quantile(numbers, [0.25, 0.75], method="lower")
        slack = _AGREEING * float(high - low) / 1.35  # a normal distribution's standard deviation
        return lambda a, b: abs(a - b) <= slack

    def questions(
        self, labels: Sequence[Any], others: Collection[Any], scores: np.ndarray | None = None
    ) -> list[str | None]:
        numbers = np.fromiter(labels, float)
        least, most = _usual_range(np.concatenate([np.fromiter(others, float), numbers]))
        predicted, low, high = np.full((3, len(numbers)), np.nan) if scores is None else scores.T
        reach = np.where(numbers < predicted, predicted - low, high - predicted)
        far = (reach > 0) & (abs(numbers - predicted) > _SLIP_REACHES * reach)
        sizes = np.sort(abs(np.stack([numbers, predicted])), axis=0)
        # A ratio says nothing where the answer may be zero.
        shifted = (low * high > 0) & (numbers != 0) & (sizes[1] > _SLIP_RATIO * sizes[0])
        expected = (low <= numbers) & (numbers <= high)
        found: list[str | None] = [None] * len(numbers)
        for i in np.flatnonzero((far | shifted) & ~expected):
            side = "lower" if numbers[i] < predicted[i] else "higher"
            found[i] = f"{numbers[i]:,.12g} is much {side} than the answers for similar rows."
        for i in np.flatnonzero(((numbers < least) | (numbers > most)) & ~expected):
            found[i] = (
                f"{numbers[i]:,.12g} is far outside the other answers, which run from "
                f"{least:,.12g} to {most:,.12g}."
            )
        return found

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        raise ActboostError("A number has no probabilities. Use `predict_interval()`.")

    def decode(self, scores: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        return scores[:, 0]

    def error_probability(self, scores: np.ndarray) -> np.ndarray:
        least, greatest = self._tolerance().answers_near(scores[:, 0])
        return chance_beyond(scores, least) + chance_beyond(scores, greatest)

    def label_error_probability(
        self, labels: Collection[Any], scores: np.ndarray, classes: Sequence[Any]
    ) -> np.ndarray:
        """Without a tolerance, this is the chance of an answer that lies nearer the prediction."""
        numbers = np.fromiter(labels, float)
        if self.tolerance is None:
            return 1 - 2 * chance_beyond(scores, numbers)
        least, greatest = self.tolerance.answers_near(numbers)
        return _chance_below(scores, least) + 1 - _chance_below(scores, greatest)

    def disputes(self, label: Any, predicted: Any, belief: float) -> bool:
        return belief < _DISPUTED

    def certainty(self, scores: np.ndarray) -> dict[str, Any]:
        return {"interval": [self.format(end) for end in scores[1:]]}

    def opinion(self, scores: np.ndarray) -> tuple[float | None, str]:
        half = float(f"{np.median(scores[:, 2] - scores[:, 1]) / 2:.2g}")
        return (
            None,
            f"A typical 90% interval reaches {half:,.10g} to either side of its prediction.",
        )

    def loss(self, predicted: Collection[Any], answers: Collection[Any]) -> np.ndarray:
        pair = np.fromiter(predicted, float), np.fromiter(answers, float)
        return 1.0 - self._tolerance().holds(*pair)

    def _tolerance(self) -> Tolerance:
        if self.tolerance is None:
            raise ActboostError(
                "Say how close a number must be to count as right, as in `tolerance=5` or "
                '`tolerance="10%"`.'
            )
        return self.tolerance

    def describe(self, labels: Collection[Any]) -> dict[str, str]:
        if not labels:
            return {}
        figures = np.quantile(np.fromiter(labels, float), [0, 0.5, 1])
        return {
            k: f"{v:,.10g}" for k, v in zip(("Lowest", "Median", "Highest"), figures, strict=True)
        }

    def check_estimator(self, estimator: Any) -> None:
        raise ActboostError("Only the engine gives intervals for numbers. Leave out `model=`.")

    def fit(self, context: "FitContext", labels: Mapping[int, Any]) -> "NumberFit":
        from actboost.engine.numbers import NumberFit

        return NumberFit(context, labels, self.is_ready(labels.values()))

    def to_estimator(self, fit: "NumberFit") -> Any:
        from actboost.models.version_space import VersionSpaceRegressor

        context = fit.context
        return VersionSpaceRegressor(context.seed).set_fitted(
            context.pool.encoder, fit.standalone()
        )


def _usual_range(numbers: np.ndarray) -> tuple[float, float]:
    """Return the least and greatest number, leaving out any few that lie far beyond the rest.

    A group is left out together, so that one slip cannot hide the next.
    """
    ranked, n = np.sort(numbers), len(numbers)
    if n <= _FEWEST_OTHERS:
        return -math.inf, math.inf
    low, high = ranked[n // 10], ranked[-1 - n // 10]
    least, most = ranked[0], ranked[-1]
    for k in range(1, min(n - _FEWEST_OTHERS, max(3, n // 10)) + 1):
        bottom, top = ranked[k], ranked[-k - 1]
        if ranked[-k] - top > _FAR_SPANS * (top - low) > 0:
            most = top
        tiny = 0 < ranked[k - 1] < bottom / max(_FAR_RATIO, high / bottom) if bottom > 0 else False
        if tiny or bottom - ranked[k - 1] > _FAR_SPANS * (high - bottom) > 0:
            least = bottom
    return least, most


def chance_beyond(scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return the chance that each answer lies beyond its limit, seen from the prediction.

    Each side of an interval is taken as half of a logistic distribution.
    """
    predicted, low, high = scores.T
    spread = np.where(limits < predicted, predicted - low, high - predicted)
    widths = np.abs(limits - predicted) / np.maximum(spread, 1e-150)
    return (1 - np.tanh(_LOGIT_95 * widths / 2)) / 2


def _chance_below(scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
    beyond = chance_beyond(scores, limits)
    return np.where(limits < scores[:, 0], beyond, 1 - beyond)


def parse_number(text: str) -> float:
    """Return the number that a person typed, or raise ActboostError.

    A comma before three digits parts thousands. A unit is not dropped, because 12k is not 12.

    Examples
    --------
    >>> [parse_number(text) for text in ("1,5", "$1,200", "12%")]
    [1.5, 1200.0, 0.12]
    """
    if _PLAIN.fullmatch(text.strip()):
        return require_number(float(text), text)
    return require_number(parse_numbers(pl.Series([text]))[0], text)


def require_number(value: Any, given: object) -> float:
    """Return the `value` read from what was `given`, if it is a usable number."""
    if value is not None and value == value and abs(value) > LARGEST:
        raise ActboostError(
            f"{quote(str(given))} is too large: the limit is {LARGEST:g}, of either sign. "
            "Use a larger unit."
        )
    if value is None or value != value:
        raise ActboostError(
            f"{given!r} is not a number. Give one such as 12.5, $1,200 or 12%, without a unit."
        )
    return float(value) + 0.0  # no negative zero


def format_number(value: float) -> str:
    """Return the shortest text that reads back as this very number."""
    return repr(float(value)).removesuffix(".0")


def _may_show(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Tell whether each text may be its number, rounded and written as a spreadsheet would."""
    parts, shown = number_parts(texts), pl.repeat(False, len(texts), eager=True)
    exponent = texts.str.extract(r"[eE]([+-]?[0-9]{1,3})").cast(pl.Float64).fill_null(0)
    for reading, mark in (("point", r"\."), ("comma", ",")):
        places = texts.str.extract(mark + "([0-9]+)").str.len_bytes().fill_null(0)
        last_digit = 10.0 ** (exponent - places - 2 * parts["percent"].cast(pl.Float64))
        slack = 0.51 * last_digit + 1e-14 * numbers.abs()  # a spreadsheet keeps 15 digits
        shown |= ((parts[reading] - numbers).abs() <= slack).fill_null(False)
    return shown | (numbers.is_null() & (texts == ""))
