"""Read the confidences that come with guesses, on whatever scale they are written."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import is_missing, quote_some
from actboost.io.guesses import guess_texts
from actboost.io.numerals import parse_numbers
from actboost.words import count

_LEVELS = {
    "10%": ("very low", "very unsure"),
    "30%": ("low", "l", "unsure", "uncertain", "not sure", "not confident"),
    "45%": ("medium low", "low medium"),
    "60%": ("medium", "m", "med", "mid", "moderate", "somewhat confident", "somewhat sure"),
    "75%": ("medium high", "fairly sure", "fairly confident"),
    "90%": ("high", "h", "sure", "confident"),
    "97%": ("very high", "very sure", "very confident", "certain"),
}
_CONFIDENCE_WORDS = {word: level for level, words in _LEVELS.items() for word in words}
_STATED_CONFIDENCE = (
    r"(?i)\bconfidence\W{1,6}?((?:100|\d\d?)(?:\.\d+)?\b(?: ?%|/\d+)?"
    r"|(?:very )?(?:high|low)|medium)"
)
_HIGHEST_RATING = 10


def stated_confidences(replies: pl.Series) -> pl.Series:
    """Return the confidence that each reply gives beside its class, as text, or null."""
    return replies.str.extract(_STATED_CONFIDENCE)


def read_confidences(values: Iterable[Any], source: str) -> tuple[np.ndarray, list[str]]:
    """Return each confidence as a probability, or NaN, and a note on those that cannot be read.

    A confidence is a probability, a percentage, a log-probability, a rating such as 4 or 4/5, or a
    word such as "high". One column may mix them, except for log-probabilities.

    Examples
    --------
    >>> read_confidences(["80%", None, 55, 0.9, "low"], "llm")[0].tolist()
    [0.8, nan, 0.55, 0.9, 0.3]
    """
    if isinstance(values, pl.Series) and (values.dtype.is_numeric() or values.dtype == pl.String):
        given = values.cast(pl.String).fill_null("").str.strip_chars()
    else:
        given = guess_texts(values)
    words = given.str.to_lowercase().str.replace_all(r"[\W_]+|confidence", " ").str.strip_chars()
    text = words.replace_strict(_CONFIDENCE_WORDS, default=given, return_dtype=pl.String)
    text = text.str.replace_all(r"^[~≈<>≥≤]=?| \(\D*\)$", "").str.replace(" out of ", "/")
    parts = text.str.replace("%$", "/100").str.splitn("/", 2).struct.unnest()
    numbers, scales = (_numbers(part.str.strip_chars()) for part in parts)
    bare = parts.to_series(1).is_null().to_numpy()
    shares = numbers / np.where(scales > 0, scales, np.nan)
    shares[bare] = _probabilities(numbers[bare], source)
    unread = given.filter(pl.Series(np.isnan(shares)) & ~is_missing(given))
    note = (
        f"{source}: took {count(len(unread), 'row')} as having no confidence, since it is not a "
        f"number on the column's scale: {quote_some(unread.unique(maintain_order=True)[:3])}."
    )
    return np.clip(shares, 0, 1), [note] if len(unread) else []


def _numbers(text: pl.Series) -> np.ndarray:
    parsed = text.cast(pl.Float64, strict=False).fill_null(parse_numbers(text.fill_null("")))
    return parsed.to_numpy().astype(float)


def _probabilities(numbers: np.ndarray, source: str) -> np.ndarray:
    """Turn confidences that have no unit into probabilities. Their range tells their scale."""
    # Rounding can leave a probability just above 1, or its logarithm just above 0.
    rounded = np.round(numbers, 3)
    if (rounded > 0).any():  # Scripts write -1 where a call failed.
        numbers, rounded = (np.where(numbers == -1, np.nan, x) for x in (numbers, rounded))
    low, high = np.nanmin(rounded, initial=np.inf), np.nanmax(rounded, initial=-np.inf)
    if low < 0 and high <= 0:
        return np.exp(numbers)
    if low < 0 or high > 100:
        raise ActboostError(
            f"The confidences of {source} run from {low:g} to {high:g}. Give probabilities "
            "(0 to 1), percentages (0 to 100) or log-probabilities (0 or less), or leave them out."
        )
    small = (rounded > 1) & (rounded <= _HIGHEST_RATING)
    # On a single scale to 10 or 100, values from 1 to 10 would outnumber those up to 1. Nor do
    # whole ratings come with fractions.
    n_fractions, n_ones = np.sum((rounded > 0) & (rounded < 1)), np.sum(rounded == 1)
    if high > _HIGHEST_RATING:
        mixed = n_fractions + max(0, n_ones - 1) > small.sum()
    else:
        mixed = n_fractions > (0 if (rounded[small] % 1 == 0).all() else small.sum())
    if high <= 1 or mixed:
        return np.where(small, np.nan, np.where(rounded > 1, numbers / 100, numbers))
    return numbers / next(top for top in (5, _HIGHEST_RATING, 100) if high <= top)
