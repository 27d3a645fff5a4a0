"""Row ids, and finding them again after a spreadsheet has changed them."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import Table, quote
from actboost.io.formulas import unguard
from actboost.io.numerals import parse_numbers
from actboost.io.typed import as_text

_EXPONENT = re.compile(r"[+-]?[0-9](?:[.,]([0-9]+))?[eE]\+?([0-9]{1,3})")
# Text that a spreadsheet would not have left as it is, had it read the column as numbers.
_FRAGILE = r"^(?:0[0-9]+|\+[0-9]+|[0-9]{15,}[1-9]0*)$"
_RESPELLED = r"^[0-9]+(?:\.0|(?:[.,][0-9]+)?E\+[0-9]+)$"  # as pandas or a spreadsheet shows an id


def check_ids(table: Table, column: str) -> pl.Series:
    """A column's cells without padding, provided that they can serve as ids."""
    ids = as_text(table.cells[column])
    if ids.dtype != pl.String:
        raise ActboostError(f"The column {quote(column)} holds vectors, which cannot be ids.")
    ids = ids.str.strip_chars()
    remedy = "Mend the file, choose another `id=` column, or leave out `id=` to number the rows."
    if (ids == "").any():
        row = (ids == "").arg_true()[0]
        raise ActboostError(f"{table.place(row)}: the id in {quote(column)} is blank. {remedy}")
    if ids.n_unique() < len(ids):
        row = (~ids.is_first_distinct()).arg_true()[0]
        raise ActboostError(
            f"{table.place(row)}: the id {quote(ids[row])} is also on "
            f"{table.line((ids == ids[row]).arg_true()[0])}. {remedy}"
        )
    return ids


def looks_intact(given: pl.Series) -> bool:
    """Whether these ids show that no spreadsheet has read them as numbers."""
    return bool(given.str.contains(_FRAGILE).any())


def restore_ids(given: pl.Series, ids: pl.Series) -> pl.Series:
    """A later table's ids, with any that a spreadsheet made of one of `ids` spelled as that is."""
    if looks_intact(given) == looks_intact(ids) and not given.str.contains(_RESPELLED).any():
        return given
    found = id_candidates(given, ids, most=1)
    known = [ids[rows[0]] if rows else None for rows in found]
    return given.zip_with(
        given.is_in(ids.implode()), pl.Series(known, dtype=pl.String).fill_null(given)
    )


def sure_positions(given: pl.Series, ids: pl.Series) -> pl.Series:
    """The position of each given id, or of the only one that it could have been; else null."""
    numbers = pl.int_range(len(ids), dtype=pl.UInt32, eager=True)
    positions = given.replace_strict(ids, numbers, default=None)
    lost = positions.is_null().arg_true()
    if not len(lost):
        return positions
    found = id_candidates(given.gather(lost), ids, most=1)
    return positions.scatter(lost, [rows[0] if len(rows) == 1 else None for rows in found])


def id_candidates(given: pl.Series, ids: pl.Series, most: int = 10_000) -> list[Sequence[int]]:
    """For each given id, the positions of the `ids` that it could have been.

    An id could have been itself, itself before a guarding apostrophe, or any id of the same
    numeric value to the digits shown. Failing those, it could differ in case or accent form. At
    most `most` + 1 are listed.
    """
    pool = pl.DataFrame({"id": ids}).with_row_index("position")
    same, bare = _equal(given, pool), _equal(unguard(given), pool)
    values = _values(given).to_numpy()
    first = last = np.zeros(len(given), dtype=int)
    order = first
    if not np.isnan(values).all():
        numbered = pool.with_columns(value=_values(ids)).drop_nulls("value").sort("value")
        order, known = numbered["position"].to_numpy(), numbered["value"].to_numpy()
        slack = np.array([_slack(*pair) for pair in zip(given, values, strict=True)])
        first = np.searchsorted(known, values - slack, "left")
        last = np.minimum(np.searchsorted(known, values + slack, "right"), first + most + 1)

    found: list[Sequence[int]] = []
    for i, text in enumerate(given):
        near = order[first[i] : last[i]].tolist()
        # Such an id was not changed, unless it is a long one that a float's digits spell.
        if re.match(_FRAGILE, text) and (
            same[i] or (len(text) > 15 and text != f"{values[i]:.0f}")
        ):
            near = []
        found.append(sorted({*same[i], *bare[i], *near}))
    lost = [i for i, positions in enumerate(found) if not positions]
    if lost:
        folded = pool.with_columns(id=_folded(ids))
        for i, positions in zip(lost, _equal(_folded(given.gather(lost)), folded), strict=True):
            found[i] = positions
    return found


def _equal(texts: pl.Series, pool: pl.DataFrame) -> list[list[int]]:
    matches = pool.filter(pl.col("id").is_in(texts.implode()))
    positions: dict[str, list[int]] = {}
    for position, text in matches.select("position", "id").iter_rows():
        positions.setdefault(text, []).append(position)
    return [positions.get(text, []) for text in texts]


def _folded(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars_start("'")


def _values(texts: pl.Series) -> pl.Series:
    numeric = texts.str.contains(r"^[+-]?[0-9.,][0-9.,\s]*(?:[eE][+-]?[0-9]+)?$")
    return parse_numbers(texts.set(~numeric, ""))


def _slack(text: str, value: float) -> float:
    """How far the number that was written may lie from the one now shown."""
    # A spreadsheet keeps 15 digits, and cuts or rounds the rest.
    cut = abs(value) >= 1e15 and not re.match(_FRAGILE, text)
    slack = 10.0 ** (len(str(int(abs(value)))) - 15) if cut else 0.0
    if value == value and (match := _EXPONENT.fullmatch(text)):
        # 1.2E+15 may be 1.20E+15 with its last zero dropped, but hardly shorter than that.
        decimals = max(2, len(match[1] or ""))
        slack = max(slack, 0.5000001 * 10.0 ** (min(300, int(match[2])) - decimals))
    return slack
