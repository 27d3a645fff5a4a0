"""Detect drift: how new rows differ from a project's rows.

Every check asks whether some property, such as a blank or a value above the old maximum, is more
common among the new rows. Fisher's exact test answers that for any number of rows, and the checks
share one false-alarm rate (Bonferroni). A difference must also be large to be reported.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from actboost.features.schema.levels import UNSEEN, Levels
from actboost.io.cells import quote, quote_some

# For each kind of check: its part of the false alarms, which sum to 1 file in 20, and how much
# more common its property must be, as a share of the rows.
_KINDS = {
    "unseen": (0.02, 0.2),
    "gaps": (0.01, 0.2),
    "shift": (0.01, 0.35),
    "unit": (0.01, 0.2),  # made only where a conversion fits, so it adds few false alarms
    "confidence": (0.01, 0.25),
}
OLD_ROWS, _NEW_ROWS = 5_000, 2_000
_QUANTILES = 256  # kept of each column of numbers
_LEVELS = 20  # the most common levels of a category, whose shares are compared
_OLD_TEXTS, _CHARACTERS = 2_000, 1_000
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # each such character counts as a word
_WORD = rf"[{_UNSPACED}]|[\w&&[^{_UNSPACED}]]+"
_FINDINGS_SHOWN = 5

_UNIT_RATIO = 1.5  # miles and kilometres are about the closest pair of units in use
# Even one row is suspect if it lies this many ranges beyond the range of enough old rows.
_FAR, _FAR_FOR_A_UNIT, _ROWS_FOR_A_RANGE = 10, 3, 30
_WORDS = ("higher", "lower")
# Conversions between units, as (factor, offset): metric prefixes; lengths, weights, volumes,
# energy, pressure and blood sugar; times and bytes; and temperatures.
_FACTORS = (
    *(10.0**power for power in (1, 2, 3, 4, 6, 9)),
    *(1.609, 2.205, 2.54, 3.281, 3.6, 3.785, 4.184, 10.76, 14.5, 18, 25.4, 28.35, 39.37, 453.6),
    *(7, 12, 24, 30.44, 60, 365.25, 3600, 86_400, 2**20),
)
_CONVERSIONS = (*((f, 0) for f in _FACTORS), (1.8, 32), (1, 273.15), (1.8, -459.67))
_SAME_SHAPE = 0.3  # the largest Kolmogorov-Smirnov distance at which converted values match


class Finding(NamedTuple):
    """One difference. `column` is None if it is about the model's confidence."""

    column: str | None
    text: str
    other_unit: bool = False


class _Check(NamedTuple):
    """How many of the `n_new` new rows and of the `n_old` old ones have a property."""

    kind: str
    new: int
    n_new: int
    old: int
    n_old: int
    text: str
    certain: bool = False

    @property
    def rise(self) -> float:
        return self.new / self.n_new - self.old / self.n_old


class Profile:
    """A summary of each column of a table, against which new rows are compared.

    Parameters
    ----------
    old, types
        A typed frame, and the type of each column. A column that is not named holds vectors.
    errors
        The model's error probability on a sample of those rows.
    """

    def __init__(
        self, old: pl.DataFrame, types: Mapping[str, str], errors: np.ndarray | None = None
    ) -> None:
        old = _sample(old, OLD_ROWS)
        self._n_rows, self._blanks = old.height, {c.name: c.null_count() for c in old}
        self._errors = _Distribution(errors) if errors is not None and len(errors) else None
        self._columns: dict[str, _Quantity | _Category | _Text | _Vectors] = {}
        for column in old:
            kind, filled = types.get(column.name, "vector"), column.drop_nulls()
            if len(filled):
                self._columns[column.name] = _SUMMARIES[kind](filled)

    def __getstate__(self) -> dict[str, Any]:
        # A saved model must not hold the words or the vectors of rows.
        kept = {n: c for n, c in self._columns.items() if isinstance(c, _Quantity | _Category)}
        return vars(self) | {"_columns": kept}

    @property
    def has_errors(self) -> bool:
        """Whether `compare` has a use for the model's error probabilities on the new rows."""
        return self._errors is not None

    def compare(self, new: pl.DataFrame, errors: np.ndarray | None = None) -> list[Finding]:
        """Return how the new rows differ: at most one finding for a column, the largest first."""
        new = _sample(new, _NEW_ROWS)
        checks: list[tuple[str | None, _Check]] = [
            (name, check) for name in self._blanks if new.height for check in self._check(new[name])
        ]
        if self._errors and errors is not None and len(errors):
            text = "the model is less sure of them than of the project's rows"
            checks += [(None, check) for check in self._errors.above("confidence", errors, text)]
        per_kind = Counter(check.kind for _, check in checks)
        findings: dict[str | None, Finding] = {}
        for column, check in sorted(checks, key=lambda c: (c[1].kind != "unit", -c[1].rise)):
            alarms, least_rise = _KINDS[check.kind]
            if column in findings or check.rise < least_rise:
                continue
            tests = per_kind[check.kind] if check.kind != "unit" else per_kind["shift"]
            if check.certain or _p_value(check) <= alarms / tests:
                findings[column] = Finding(column, check.text, check.kind == "unit")
        return list(findings.values())

    def _check(self, new: pl.Series) -> Iterator[_Check]:
        now, before = new.null_count(), self._blanks[new.name]
        shares = f"{now / len(new):.0%} of them, against {before / self._n_rows:.0%}"
        text = f"{quote(new.name)} is blank in {shares}"
        yield _Check("gaps", now, len(new), before, self._n_rows, text)
        if new.name in self._columns and now < len(new):
            yield from self._columns[new.name].checks(new.drop_nulls())


def listing(findings: list[Finding]) -> str:
    """Return the first few findings as a list, each on a new line."""
    lines = [finding.text for finding in findings[:_FINDINGS_SHOWN]]
    if more := findings[_FINDINGS_SHOWN:]:
        lines.append(f"and {len(more):,} more")
    return "".join(f"\n  - {line}" for line in lines)


def _sample(frame: pl.DataFrame, size: int) -> pl.DataFrame:
    return frame if frame.height <= size else frame.sample(size, seed=0)


class _Distribution:
    """The quantiles of `n` numbers."""

    def __init__(self, values: np.ndarray) -> None:
        self.n = len(values)
        places = np.linspace(0, self.n - 1, min(self.n, _QUANTILES)).round().astype(int)
        self.quantiles = np.sort(values)[places]

    def above(self, kind: str, new: np.ndarray, text: str, sign: int = 1) -> Iterator[_Check]:
        """Count the values above the median, the ninth decile and the maximum; below if -1."""
        old, new = sign * self.quantiles, sign * new
        for cut in np.quantile(old, (0.5, 0.9, 1.0), method="higher"):
            before = round(float(np.mean(old > cut)) * self.n)
            yield _Check(kind, int((new > cut).sum()), len(new), before, self.n, text)

    def distance(self, new: np.ndarray) -> float:
        """Return the Kolmogorov-Smirnov distance to other numbers."""
        points = np.append(self.quantiles, new)
        ours, theirs = (
            np.searchsorted(v, points, "right") / len(v) for v in (self.quantiles, np.sort(new))
        )
        return float(np.abs(ours - theirs).max())


class _Quantity:
    """A column of numbers or dates."""

    def __init__(self, cells: pl.Series) -> None:
        values = _floats(cells)
        self._all, self._nonzero = _Distribution(values), None
        # Where most cells are zero, only the others can show a change of unit.
        if np.median(values) == 0 and values.any():
            self._nonzero = _Distribution(values[values != 0])

    def checks(self, new: pl.Series) -> Iterator[_Check]:
        yield from _quantity_checks(self._all, new)
        if self._nonzero and (nonzero := _floats(new) != 0).any():
            yield from _quantity_checks(self._nonzero, new.filter(nonzero))


def _floats(cells: pl.Series) -> np.ndarray:
    return cells.to_physical().cast(pl.Float64).to_numpy()


def _quantity_checks(old: _Distribution, cells: pl.Series) -> Iterator[_Check]:
    new, is_date = _floats(cells), cells.dtype.is_temporal()
    usual, typical = (float(np.quantile(v, 0.5, method="lower")) for v in (old.quantiles, new))
    show = _day if is_date else _rounded
    for sign, word in zip((1, -1), ("later", "earlier") if is_date else _WORDS, strict=True):
        text = f"{quote(cells.name)} is {word} (typically {show(typical)}, against {show(usual)})"
        # How far each value lies beyond the old range, in lengths of that range.
        span = np.ptp(old.quantiles) if old.n >= _ROWS_FOR_A_RANGE else 0
        excess = (sign * new - (sign * old.quantiles).max()) / (span or np.inf)
        if not is_date and (counts := _in_another_unit(old, new, sign)):
            unit, certain = f"{text}, as if in another unit", np.median(excess) > _FAR_FOR_A_UNIT
            yield _Check("unit", counts[0], len(new), counts[1], old.n, unit, certain)
        ratio = 0 if is_date or not usual * typical else abs(typical / usual)
        if ratio and max(ratio, 1 / ratio) >= _UNIT_RATIO:
            text += ", perhaps in another unit"
        yield from old.above("shift", new, text, sign)
        if 2 * (far := int((excess > _FAR).sum())) > len(new):
            yield _Check("shift", far, len(new), 0, old.n, text, certain=True)


def _in_another_unit(old: _Distribution, new: np.ndarray, sign: int) -> tuple[int, int] | None:
    """Count the new and old values that are too high (or low), if a conversion explains them.

    Either most values lie beyond nearly all the old ones, and have the old distribution once
    converted. Or some lie far outside the old range, and inside it once converted.
    """
    if len(np.unique(old.quantiles)) < 3:  # a flag has no unit
        return None
    signed, (low, high) = sign * old.quantiles, old.quantiles[[0, -1]]
    edge = np.quantile(signed, 0.95, method="higher")
    beyond = int((sign * new > edge).sum())
    if 2 * beyond > len(new) and any(old.distance(v) <= _SAME_SHAPE for v in _converted(new)):
        return beyond, round(float(np.mean(signed > edge)) * old.n)
    gap = high - low if sign > 0 or low <= 0 else min(high - low, low / 2)
    if len(far := new[sign * new > signed.max() + gap]):
        for values in _converted(far):
            # Converted to a far narrower spread, any numbers would fit somewhere.
            narrow = len(np.unique(far)) >= 5 and 8 * np.ptp(values) < old.quantiles.std()
            if np.mean((values >= low) & (values <= high)) >= 0.9 and not narrow:
                return len(far), 0
    return None


def _converted(values: np.ndarray) -> Iterator[np.ndarray]:
    for factor, offset in _CONVERSIONS:
        yield values * factor + offset
        yield (values - offset) / factor


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 9_999.5 else f"{value:.4g}"


def _day(microseconds: float) -> str:
    return str(np.datetime64(int(microseconds), "us").astype("datetime64[D]"))


class _Category:
    """A column of categories."""

    def __init__(self, cells: pl.Series) -> None:
        self._levels = Levels(cells)

    def checks(self, new: pl.Series) -> Iterator[_Check]:
        name, codes, counts = quote(new.name), self._levels.codes(new), self._levels.counts
        unseen, n_old = new.filter(codes == UNSEEN), int(counts.sum())
        examples = quote_some(unseen.unique(maintain_order=True)[:3])
        share = len(unseen) / len(new)
        text = f"{name} has values that are new in {share:.0%} of them ({examples})"
        # A value that occurs once would have been new, had its row come later (Good-Turing).
        yield _Check("unseen", len(unseen), len(new), int((counts == 1).sum()), n_old, text)
        for code, before in enumerate(counts[:_LEVELS]):
            rows = np.flatnonzero(codes == code)
            shares = f"{len(rows) / len(new):.0%} of them, against {before / n_old:.0%}"
            text = f"{name} is {quote(new[int(rows[0])])} in {shares}" if len(rows) else ""
            yield _Check("shift", len(rows), len(new), before, n_old, text)


class _Text:
    """A column of text. A text's novelty is the share of its words that no other old text has."""

    def __init__(self, cells: pl.Series) -> None:
        texts = _words(_sample(cells.to_frame(), _OLD_TEXTS).to_series())
        self._known, times = texts.explode().drop_nulls().rename("word").value_counts()
        self._novelty = _Distribution(_unknown_share(texts, self._known.filter(times > 1)))

    def checks(self, new: pl.Series) -> Iterator[_Check]:
        text = f"{quote(new.name)} has words that are new"
        return self._novelty.above("shift", _unknown_share(_words(new), self._known), text)


def _words(texts: pl.Series) -> pl.Series:
    return texts.str.head(_CHARACTERS).str.to_lowercase().str.extract_all(_WORD).list.unique()


def _unknown_share(texts: pl.Series, known: pl.Series) -> np.ndarray:
    is_new = ~pl.element().is_in(known.implode())
    return texts.list.eval(is_new).list.mean().fill_null(0).to_numpy()


class _Vectors:
    """A column of vectors. A vector's novelty is its cosine distance to the nearest old one."""

    def __init__(self, cells: pl.Series) -> None:
        self._old = _directions(_sample(cells.to_frame(), _OLD_TEXTS).to_series())
        within = self._old @ self._old.T
        np.fill_diagonal(within, -1)
        self._novelty = _Distribution(1 - within.max(axis=1))

    def checks(self, new: pl.Series) -> Iterator[_Check]:
        novelty = 1 - (_directions(new) @ self._old.T).max(axis=1)
        return self._novelty.above("shift", novelty, f"{quote(new.name)} is unfamiliar")


def _directions(cells: pl.Series) -> np.ndarray:
    vectors = np.nan_to_num(cells.cast(pl.Array(pl.Float32, len(cells[0]))).to_numpy())
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


_SUMMARIES: dict[str, type[_Quantity | _Category | _Text | _Vectors]] = {
    "number": _Quantity,
    "date": _Quantity,
    "category": _Category,
    "text": _Text,
    "vector": _Vectors,
}


def _p_value(check: _Check) -> float:
    """Return the chance that so many of the rows with the property are new, if all are alike."""
    having, total = check.new + check.old, check.n_new + check.n_old
    return sum(
        math.exp(
            _log_choose(having, k)
            + _log_choose(total - having, check.n_new - k)
            - _log_choose(total, check.n_new)
        )
        for k in range(check.new, min(having, check.n_new) + 1)
    )


def _log_choose(n: int, k: int) -> float:
    # scipy.stats would take longer to import than all the checks take to run.
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
