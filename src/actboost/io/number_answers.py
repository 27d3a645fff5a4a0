"""Read numbers given as answers in the light of the earlier ones.

91% is 0.91 beside answers such as 0.45, and 91 beside answers such as 45. 1,250 is 1250 beside 980,
and 1.25 beside 1,5.
"""

from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import quote
from actboost.io.numerals import number_parts

_CLEARLY = np.log(10)  # A reading is clearly better if it is this much nearer the earlier answers.
_FEWEST = 3  # answers, to show a scale
_FAR = 5  # times beyond every earlier answer


class EarlierNumbers:
    """The answers so far, each as it was written and as it was read."""

    def __init__(self, answers: Iterable[tuple[str, float]]) -> None:
        frame = pl.DataFrame(answers, {"text": pl.String, "value": pl.Float64}, orient="row")
        self._values = _sizes(frame["value"].to_numpy())
        written = frame.filter(pl.col("text").str.contains("[,.%]"), pl.col("value") != 0)
        self._written = number_parts(written["text"]).with_columns(written["value"])

    def decimal_mark(self, texts: pl.Series, default: str) -> str | None:
        """Return the mark with which to read such as 1,250, or None if these answers don't tell.

        `default` is the mark that the file's format suggests.
        """
        parts = number_parts(texts)
        point, comma = pl.col("point"), pl.col("comma")
        twofold = parts.with_columns(text=texts).filter(point != comma)
        if twofold.is_empty() or (parts["point"].is_null() != parts["comma"].is_null()).any():
            return None  # The texts themselves tell.
        value, mark = pl.col("value"), None
        if len(told := self._written.filter(point.ne_missing(comma))):
            with_comma = (
                told.select((comma == value) | ((100 * comma).is_close(value))).sum().item()
            )
            mark = "," if 2 * with_comma > len(told) else "."
        if "." in twofold["text"][0] and "," not in (mark, default):
            return None
        far = [
            _distance(twofold[reading].to_numpy(), self._values) for reading in ("point", "comma")
        ]
        gap = far[0] - far[1]
        return mark if abs(gap) < _CLEARLY else "," if gap > 0 else "."

    def on_one_scale(self, texts: pl.Series, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Put numbers with and without a percent sign on the project's scale, and note any change.

        In `values`, 91% is 0.91.
        """
        signed = texts.str.contains("[%％]").to_numpy()
        shares = pl.col("value") / pl.coalesce("point", "comma")
        before = self._written.filter("percent").select(shares).to_numpy()
        bare, known = values[~signed], self._values
        if len(before):
            in_points = bool(np.median(before) > 10)
        elif not signed.any() or (not len(known) and _over_one(bare / 100)):
            return values, []
        elif len(known):
            in_points = _choose(texts.filter(signed), values[signed], 100, _over_one(known), known)
        elif 2 * signed.sum() >= len(signed):  # A first batch follows most of its own answers.
            in_points, known, before = False, _sizes(values[signed]), values[signed]
        else:
            in_points = _distance(100 * values[signed], bare) < _distance(values[signed], bare)
        shifts = np.where(signed, 2 * in_points, 0)
        if len(before) and not in_points:
            likely = _over_one(bare) and not _over_one(known)
            shifts[~signed] = -2 * _choose(texts.filter(~signed), bare, 0.01, likely, known)
        changed = np.flatnonzero(shifts).tolist()
        values = values.copy()
        # Moving the decimal point gives exactly 7 for 7%, which multiplying would not.
        values[changed] = [Decimal(str(values[i])).scaleb(int(shifts[i])) for i in changed]
        return values, [
            f"took {quote(texts[i])} for {values[i]:g}, on the scale of the other answers."
            for i in changed[:1]
        ]

    def other_unit(self, values: np.ndarray) -> str | None:
        """Describe a batch that is all about 100 or 1,000 times off the earlier answers."""
        new, old = _sizes(values), self._values
        if len(new) < _FEWEST or len(old) < 2 * _FEWEST:
            return None
        apart = _FAR * new.max() < old.min() or new.min() > _FAR * old.max()
        nearest = min(_distance(new * factor, old) for factor in (1e-3, 1e-2, 1e2, 1e3))
        if not apart or nearest > np.log(2):
            return None
        return (
            f"its numbers, {new.min():g} to {new.max():g} in size, seem to be in another unit than "
            f"the earlier answers, {old.min():g} to {old.max():g}"
        )


def _choose(
    texts: pl.Series, values: np.ndarray, factor: float, likely: bool, known: np.ndarray
) -> bool:
    """Tell whether to multiply by `factor`. It is as `likely` unless `known` clearly says not."""
    gain = _distance(values, known) - _distance(values * factor, known)
    if (-gain if likely else gain) < _CLEARLY:
        return likely
    if len(values) >= _FEWEST:
        return not likely
    raise ActboostError(
        f"{quote(texts[0])} could mean {values[0]:g} or {values[0] * factor:g}, beside answers "
        f"from {known.min():g} to {known.max():g}. Write it as they were, with or without a "
        "percent sign."
    )


def _distance(values: np.ndarray, known: np.ndarray) -> float:
    """Return the median logarithm of how many times outside the `known` range values lie."""
    logs, known = np.log(_sizes(values)), np.log(_sizes(known))
    if not len(logs) or not len(known):
        return 0.0
    return float(np.median(np.abs(logs - logs.clip(known.min(), known.max()))))


def _sizes(values: np.ndarray) -> np.ndarray:
    return np.abs(values[values != 0])


def _over_one(sizes: np.ndarray) -> bool:
    """Tell whether numbers are too large to be shares. One slip among many shares is not."""
    return bool(len(sizes) and (abs(sizes) > 1).mean() > 0.2)
