"""The levels of a category, recognised however a spreadsheet has respelled them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from actboost.features.schema.values import as_strings, flag_aliases, tidy

UNSEEN = -1


class Levels:
    """Gives each distinct value a code, the most common first. Missing is a level too.

    A later cell may differ from its level in case and padding, lack its leading zeros, as 2134 for
    02134, or spell a flag in another way, as WAHR or 1 for true. Levels are kept as hashes, so
    that a saved model does not list the values of unlabelled rows.

    Attributes
    ----------
    counts
        How many of the cells have each code.
    """

    def __init__(self, cells: pl.Series) -> None:
        written, times = _text(cells).rename("level").value_counts()
        keys = _keys(written)
        aliases = _without_zeros(keys) | flag_aliases(keys)
        counts: Counter[str] = Counter()
        first: dict[str, str] = {}
        for text, key, n in sorted(zip(map(str.strip, written), keys, times, strict=True)):
            key = aliases.get(key, key)
            counts[key] += n
            first.setdefault(key, text)
        order = sorted(counts, key=lambda key: (-counts[key], first[key]))
        codes = {key: code for code, key in enumerate(order)}
        codes |= {alias: codes[key] for alias, key in aliases.items()}
        self.counts = np.array([counts[key] for key in order])
        self._codes = {_digest(key): code for key, code in codes.items()}
        # A shortcut for the spellings that were seen.
        self._seen: tuple[Any, Any] = written, pl.Series([codes[k] for k in keys], dtype=pl.Int64)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_seen": ([""], self._look_up([""]))}

    def __len__(self) -> int:
        return len(self.counts)

    def codes(self, cells: pl.Series) -> np.ndarray:
        """Return the code of each cell, or `UNSEEN`."""
        text = _text(cells)
        codes = text.replace_strict(*self._seen, default=None, return_dtype=pl.Int64)
        if codes.has_nulls():
            others = text.filter(codes.is_null()).unique()
            found = self._look_up(_keys(others))
            codes = codes.fill_null(text.replace_strict(others, found, default=UNSEEN))
        return codes.to_numpy()

    def _look_up(self, keys: Iterable[str]) -> list[int]:
        return [self._codes.get(_digest(key), UNSEEN) for key in keys]


def _text(cells: pl.Series) -> pl.Series:
    return (cells if cells.dtype == pl.String else as_strings(cells)).fill_null("")


def _keys(written: pl.Series) -> list[str]:
    # pandas writes the code 7 as 7.0 in a column that has gaps.
    return tidy(written, "category").fill_null("").str.replace(r"^([0-9]+)\.0$", "$1").to_list()


def _digest(key: str) -> str:
    return hashlib.blake2b(key.encode(), digest_size=8).hexdigest()


def _without_zeros(keys: list[str]) -> dict[str, str]:
    """Map a number to the code that it is without leading zeros, if there is only one such code."""
    padded = defaultdict(set)
    for key in keys:
        if key.startswith("0") and key.isdecimal() and key != "0":
            padded[key.lstrip("0") or "0"].add(key)
    return {bare: codes.pop() for bare, codes in padded.items() if len(codes) == 1}
