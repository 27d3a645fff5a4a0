"""Whether strings are categories, text or identifiers, and which columns cannot help a model."""

import re

import numpy as np
import polars as pl

from actboost.features.schema.values import as_strings, tidy

# Fewer cells than this are too few to tell an identifier or free text from a category.
_ENOUGH_CELLS = 20
_FIRST_CELLS, _INSPECTED_CELLS = 200, 5000
_MOST_PHRASES = 50  # more different phrases than this are free text, however often each recurs
_DISTINCT_SHARE = 0.95  # of an identifier's cells differ
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|hash|md5|sha[0-9]+|checksum)$"
    r"|^(index|row|unnamed: 0|#)$)|[a-z]I[dD]$"
)
# Only 64-bit hashes lie this far from their centre: timestamps in nanoseconds would span 146 years.
_HASH_SPAN = 2.0**61
_SHORTEST_HASH = 8
# Some scripts have no spaces. A word is then two characters of Chinese or Japanese, or four of
# Thai and its neighbours.
_CJK, _THAI = r"\p{Han}\p{Hiragana}\p{Katakana}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{_CJK}]{{2}}|[{_THAI}]{{4}}|\S*?\p{{L}}[^\s{_CJK}{_THAI}]*"
# "a", "in" and "or" alone may be grades or states, so one of the first three must occur too.
_SURE_STOP_WORDS = {"the", "and", "of"}
_STOP_WORDS = _SURE_STOP_WORDS | set(
    "a an are as at be but by for from i in is it on or that this to was with".split()  # noqa: SIM905
)


def is_vector(series: pl.Series) -> bool:
    """Whether each cell is a list of numbers."""
    return isinstance(series.dtype, pl.List | pl.Array) and series.dtype.inner.is_numeric()


def string_type(series: pl.Series) -> str:
    """Say whether a column of strings is a "category", "text" or an "identifier"."""
    step = max(1, len(series) // _INSPECTED_CELLS)
    written, times = as_strings(series.gather_every(step)).rename("cell").value_counts()
    tidied = tidy(written, "category")
    distinct, n_cells = tidied.drop_nulls().unique(), int(times.filter(tidied.is_not_null()).sum())
    if distinct.is_empty() or len(distinct) <= min(_MOST_PHRASES, n_cells / 2):
        return "category"
    words = distinct.str.count_matches(_WORD).to_numpy().mean()
    share = len(distinct) / n_cells
    if words >= 3 and (share > 0.5 or len(distinct) > _MOST_PHRASES):
        return "text"
    if n_cells < _ENOUGH_CELLS or share <= 0.5:
        return "category"
    is_code = distinct.str.contains(r"\d").to_numpy().mean() > 0.5 and words < 2
    lengths = distinct.str.len_chars()
    is_hash = lengths.n_unique() == 1 and lengths[0] >= _SHORTEST_HASH and words <= 1
    if share > _DISTINCT_SHARE and (is_code or is_hash or _ID_NAME.search(series.name)):
        return "identifier"
    return "category" if is_code else "text"


def why_unused(series: pl.Series) -> str | None:
    """Say why a column cannot help: "empty", "constant", "identifier" or "stop words"."""
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if series.null_count() == len(series):
        return "empty"
    if is_vector(series):
        return None
    if series.dtype.is_numeric() or series.dtype.is_temporal():
        if not series.has_nulls() and series.min() == series.max():
            return "constant"
        return "identifier" if _is_row_number(series) else None
    # The first cells settle it for most columns, and tidying them all can take seconds.
    for cells in (series.head(_FIRST_CELLS), series):
        distinct = tidy(as_strings(cells).unique(), "category").unique()
        repeats = 1 < distinct.count() < as_strings(cells.head(_FIRST_CELLS)).count() / 5
        if (repeats or len(distinct) >= _ENOUGH_CELLS) and not _only_stop_words(distinct.head(100)):
            break
    if len(distinct) == 1:
        return "empty" if distinct.has_nulls() else "constant"
    if _only_stop_words(distinct.drop_nulls().head(100)) and _only_stop_words(distinct):
        return "stop words"
    if len(distinct) < _DISTINCT_SHARE * _ENOUGH_CELLS or string_type(cells) == "text":
        return None
    return "identifier" if string_type(series) == "identifier" else None


def _is_row_number(series: pl.Series) -> bool:
    """Whether the cells are distinct whole numbers that are named as an id or count the rows."""
    if not series.dtype.is_numeric() or series.has_nulls():
        return False
    values = series.cast(pl.Float64).to_numpy()
    enough = len(values) >= _ENOUGH_CELLS
    is_hash = enough and _HASH_SPAN < values.max() / 2 - values.min() / 2 < 2.0**63
    if _ID_NAME.search(series.name) or is_hash:
        return bool(np.all(values == np.round(values))) and series.n_unique() == len(series)
    return enough and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _only_stop_words(cells: pl.Series) -> bool:
    words = set(re.findall(r"\w+", " ".join(cells.drop_nulls()).lower()))
    return words <= _STOP_WORDS and bool(words & _SURE_STOP_WORDS)
