"""Encoded rows, in the forms that the kernels, the forest and other classifiers need."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

# Rarer categories share an all-zero code when they are spread over columns.
_ONE_HOT_LEVELS = 50


@dataclass(frozen=True)
class Layout:
    """What the features are. Scalar features come first, then one feature per vector column.

    Attributes
    ----------
    sources
        The table's column behind each feature.
    weights
        How much each feature counts before any label is seen; 1 for an ordinary column.
    levels
        For each scalar feature, its number of categories, or 0 for a number.
    widths
        The length of each vector column.
    """

    sources: tuple[str, ...]
    weights: np.ndarray
    levels: np.ndarray
    widths: tuple[int, ...]

    @property
    def width(self) -> int:
        """How many numbers a row holds."""
        return len(self.levels) + sum(self.widths)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each vector column lies in `Features.vectors`."""
        ends = np.cumsum(self.widths, dtype=int)
        return [slice(end - width, end) for end, width in zip(ends, self.widths, strict=True)]


@dataclass(frozen=True)
class Features:
    """Rows of a table as finite float32 arrays.

    Attributes
    ----------
    scores
        Standardised numbers. A category is its code, commonest first, or -1 if unseen.
    ranks
        The share of the pool below each number. Categories as in `scores`.
    vectors
        The vector columns side by side, each centred and of unit length, or zero if missing.
    rows
        The rows' positions in the pool, or None if they come from outside it.
    excess
        By how many standard deviations each number lies beyond the range that `scores` can show.
    """

    scores: np.ndarray
    ranks: np.ndarray
    vectors: np.ndarray
    layout: Layout
    rows: np.ndarray | None = None
    excess: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice) -> "Features":
        return replace(self, **{name: array[rows] for name, array in self._arrays().items()})

    def __add__(self, more: "Features") -> "Features":
        ours, theirs = self._arrays(), more._arrays()
        both = {n: np.concatenate([ours[n], theirs[n]]) for n in ours if n in theirs}
        return Features(layout=self.layout, **both)

    def _arrays(self) -> dict[str, Any]:
        names = ("scores", "ranks", "vectors", "rows", "excess")
        return {name: array for name in names if (array := getattr(self, name)) is not None}

    @cached_property
    def values(self) -> np.ndarray:
        """A plain matrix for any classifier: numbers, then categories one-hot, then vectors."""
        layout = self.layout
        parts = [self.scores[:, layout.levels == 0]]
        for j in np.flatnonzero(layout.levels):
            parts.append(self.scores[:, [j]] == np.arange(min(layout.levels[j], _ONE_HOT_LEVELS)))
        for span, weight in zip(layout.spans, layout.weights[len(layout.levels) :], strict=True):
            parts.append(self.vectors[:, span] * np.sqrt(weight))
        return np.hstack(parts, dtype=float)
