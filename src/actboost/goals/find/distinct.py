"""A table's distinct rows. Copies are asked once, count as one, and are exported together."""

from typing import Any

import numpy as np

from actboost.engine.numerics import without_repeats
from actboost.goals.records import ExportPlan


class DistinctRows:
    """Knows each row's first copy, among the rows that have been compared.

    Attributes
    ----------
    originals
        Each row's first copy. It is replaced when it changes, never written into.
    n_compared
        The rows from this position on have not been compared, and count as distinct.

    Examples
    --------
    >>> rows = DistinctRows(4)
    >>> rows.extend(np.array([0, 1, 0, 3]))
    >>> read, wanted = rows.merge(np.array([3, 0, 2]), np.array([False, False, True]))
    >>> read.tolist(), wanted.tolist()
    ([3, 0], [False, True])
    """

    def __init__(self, n_rows: int, offsets: Any = ()) -> None:
        self.originals, self.n_compared = np.arange(n_rows), len(offsets)
        self.originals[: self.n_compared] -= np.asarray(offsets, np.int64)

    @property
    def offsets(self) -> np.ndarray:
        """How far above each compared row its original lies: mostly zeros, which compress well."""
        return (np.arange(self.n_compared) - self.originals[: self.n_compared]).astype(np.int32)

    @property
    def is_copy(self) -> np.ndarray:
        """A mask of the rows that repeat an earlier one."""
        return self.originals != np.arange(len(self.originals))

    def extend(self, first: np.ndarray) -> None:
        """Take the new rows' originals from `first`. Older rows may have stakes, and stay."""
        n, self.n_compared = self.n_compared, len(first)
        self.originals = np.append(self.originals[:n], self.originals[first[n:]])

    def merge(self, rows: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the originals of `rows`, once each and in order, and if any copy is wanted."""
        rows, any_wanted = self.originals[rows], np.zeros(len(self.originals), bool)
        any_wanted[rows[wanted]] = True
        rows = without_repeats(rows)
        return rows, any_wanted[rows]


def export_plan(
    unread: np.ndarray,
    read: np.ndarray,
    wanted: np.ndarray,
    askable: np.ndarray,
    originals: np.ndarray,
) -> ExportPlan:
    """Put the found rows first, then the unread, then the others read, each with its copies.

    Parameters
    ----------
    unread
        The distinct rows without an answer, by rank. Those that are not `askable` were skipped.
    read, wanted
        The distinct rows with one, and whether each is wanted.
    originals
        Each row's first copy.
    """
    n_rows, distinct = len(originals), np.concatenate([read[wanted], unread, read[~wanted]])
    places, status = np.zeros(n_rows, np.int64), np.full(n_rows, "unread", object)
    places[distinct] = np.arange(len(distinct))
    status[~askable], status[read] = "skipped", np.where(wanted, "found", "excluded")
    ranks, copy_of = np.full((2, n_rows), None, object)
    ranks[unread] = range(1, len(unread) + 1)
    copies = originals != np.arange(n_rows)
    copy_of[copies] = originals[copies].tolist()
    return ExportPlan(
        order=np.argsort(places[originals], kind="stable"),
        columns={"screening": status[originals], "rank": ranks[originals], "copy_of": copy_of},
        references=("copy_of",),
        predicts=False,
        result=read[wanted],
        originals=originals,
    )
