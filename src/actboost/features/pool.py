"""The rows that may be labelled: which are copies of each other, and a shortlist of the rest."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features.arrays import Features
from actboost.features.encoder import Encoder
from actboost.io.frames import has_names, to_polars
from actboost.io.read import find_column

SHORTLIST = 4096
_SHORTLIST_CELLS, _SHORTEST_LIST = 1_000_000, 512
_SAMPLE, _HASHED_ROWS = 2000, 5000


def sample_rows(n_rows: int, seed: int) -> np.ndarray:
    """Return the rows, ascending, that stand for a table where all of it would cost too much."""
    return np.sort(np.random.default_rng(seed).choice(n_rows, min(n_rows, _SAMPLE), replace=False))


class Pool:
    """A table and its encoder. Rows are encoded when needed, so a step never reads a large pool.

    Attributes
    ----------
    given, frame
        The table as it was given, and the typed columns that the model uses.
    """

    def __init__(self, X: Any, column_types: Mapping[str, str] | None, seed: int) -> None:
        self.given = frame = to_polars(X)
        if not frame.height or not frame.width:
            raise ActboostError("The table is empty. Pass one with at least a row and a column.")
        self.encoder = Encoder(frame, column_types, seed, named=has_names(X))
        self.frame = self.encoder.parse(frame).select(
            pl.nth([frame.get_column_index(c) for c in self.encoder.columns] or [0])
        )
        self._seed = seed

    def column(self, name: str) -> np.ndarray:
        """Return a column of the table as given, whether or not the model uses it."""
        cells = self.given[find_column(self.given.columns, name)]
        return np.fromiter(cells.to_list(), object, len(cells))

    @cached_property
    def table_hash(self) -> str:
        """The SHA-256 of the table as given, written as JSON Lines."""
        digest = hashlib.sha256()
        for part in self.given.iter_slices(_HASHED_ROWS):
            binary = pl.selectors.binary().bin.encode("hex")
            digest.update(part.with_columns(binary).write_ndjson().encode())
        return digest.hexdigest()

    @cached_property
    def page_size(self) -> int:
        """How many rows a shortlist has."""
        by_width = _SHORTLIST_CELLS // max(1, self.encoder.layout.width)
        return min(SHORTLIST, max(_SHORTEST_LIST, by_width))

    @cached_property
    def _encoded(self) -> tuple[np.ndarray, Features]:
        """The rows whose features are kept, and those features."""
        none = np.zeros(0, int)
        return none, replace(self.encoder.transform(self.frame.clear()), rows=none)

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def sample(self) -> Features:
        """A random sample of the rows."""
        return self.features(sample_rows(len(self), self._seed))

    @cached_property
    def _copies(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row the first row equal to it, and those first rows in a random order."""
        hashes = self.frame.hash_rows().to_numpy() if self.encoder.columns else np.zeros(len(self))
        _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
        return firsts[groups], np.random.default_rng(self._seed).permutation(np.sort(firsts))

    def n_copies(self, rows: np.ndarray) -> np.ndarray:
        """Return how many rows of the pool equal each of these, itself included."""
        return self._counts[self._copies[0][rows]]

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self._copies[0])

    def shortlist(self, taken: np.ndarray, page: int) -> np.ndarray:
        """Return up to `page_size` rows, ascending, that differ from `taken` and from each other.

        Successive pages go round a large pool in a fixed random order.
        """
        original, order = self._copies
        size = self.page_size
        # A page is topped up only when half spent, as new rows must be encoded.
        for reach in (size, size + len(taken)):
            rows = order.take(page * size + np.arange(min(reach, len(order))), mode="wrap")
            rows = rows[~np.isin(rows, original[taken])][:size]
            if len(rows) >= size // 2:
                break
        return np.sort(rows)

    def leftovers(self, taken: np.ndarray, answered: np.ndarray) -> np.ndarray:
        """Return every row not in `taken`: copies of `answered` rows last, and equal rows apart."""
        original = self._copies[0]
        rows = np.setdiff1d(np.arange(len(self)), taken)
        turn = pl.DataFrame({"of": original[rows]}).select(pl.int_range(pl.len()).over("of"))
        return rows[
            np.lexsort((turn.to_numpy()[:, 0], np.isin(original[rows], original[answered])))
        ]

    def features(self, rows: np.ndarray, keep: bool = False) -> Features:
        """Encode these rows. With `keep`, they are ascending, and replace those kept before."""
        kept, encoded = self._encoded
        if np.array_equal(rows, kept):
            return encoded
        places, known = np.searchsorted(kept, rows), np.isin(rows, kept)
        if not known.all():
            places[~known] = len(kept) + np.arange(np.sum(~known))
            encoded = encoded + self.encoder.transform(self.frame[rows[~known]])
        features = replace(encoded[places], rows=np.array(rows))
        if keep:
            self._encoded = (rows, features)
        return features
