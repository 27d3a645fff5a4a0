"""Checks of the arguments that goals are given."""

import numbers
import sys
from typing import Any

import numpy as np

from actboost.errors import ActboostError

MOST_GROUPS = 100


def check_share(value: Any, name: str, *, allow_one: bool = False) -> float:
    """Return a number between 0 and 1, or raise."""
    number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if number and (0 < value < 1 or (allow_one and value == 1)):
        return float(value)
    limit = "at most 1" if allow_one else "below 1"
    hint = f" For {value:g}%, give {value / 100:g}." if number and 1 < value < 100 else ""
    raise ActboostError(f"The {name} must be above 0 and {limit}, not {value!r}.{hint}")


def check_count(n: Any) -> int:
    """Return a number of rows, or raise."""
    if isinstance(n, bool) or not isinstance(n, numbers.Integral) or n < 0:
        raise ActboostError(f"n must be a whole number of rows, 0 or more, not {n!r}.")
    return min(int(n), sys.maxsize)


def check_rows(rows: Any, size: int) -> np.ndarray:
    """Return positions among `size` rows as a flat array, or raise."""
    positions = np.atleast_1d(sorted(rows) if isinstance(rows, set | frozenset) else rows)
    if not positions.size:
        return np.empty(0, int)
    if positions.ndim != 1 or positions.dtype.kind not in "iu":
        raise ActboostError("Rows must be whole numbers: the positions that query() returned.")
    outside = positions[(positions < 0) | (positions >= size)]
    if len(outside):
        raise ActboostError(f"There is no row {outside[0]}: positions go from 0 to {size - 1}.")
    return positions


def is_missing(value: Any) -> bool:
    """Tell whether a value is None, NaN or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # NA has no truth value.
        return True


def check_groups(learner: Any, by: Any) -> tuple[list[Any], np.ndarray]:
    """Return the groups in order of first appearance, and the number of each row's group.

    `by` is the name of a column, or a group for each row. Rows with a blank form a group too.
    Without `by`, all rows are in one group, which is named None.
    """
    if by is None:
        return [None], np.zeros(len(learner), np.int8)
    values = learner.column(by) if isinstance(by, str) else by
    if np.ndim(values) != 1 or len(values) != len(learner):
        raise ActboostError(
            f"`by=` must be a column's name, or a group for each of the {len(learner):,} rows."
        )
    cells, numbers = np.asarray(values, object).tolist(), dict[Any, int]()
    codes = dict.fromkeys(cells, 0)
    for cell in codes:
        group = "(blank)" if is_missing(cell) or cell == "" else cell
        codes[cell] = numbers.setdefault(group, len(numbers))
    if len(numbers) > MOST_GROUPS and not is_by_batch(by):
        raise ActboostError(
            f"`by=` gives {len(numbers):,} groups, and the limit is {MOST_GROUPS}. Choose a column "
            "with fewer values."
        )
    return list(numbers), np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells))


def is_by_batch(by: Any) -> bool:
    """Tell whether the groups are the batches in which rows were added."""
    return isinstance(by, str) and by == "added"
