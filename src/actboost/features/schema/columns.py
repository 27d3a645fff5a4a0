"""Decide what each column holds. Projects and `ActiveLearner` both come through here."""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from actboost.errors import ActboostError
from actboost.features.schema.kinds import is_vector, string_type, why_unused
from actboost.features.schema.notation import Notation, percent_scale, spread
from actboost.features.schema.quantities import as_quantity, other_notation, read_quantity
from actboost.features.schema.values import (
    Column,
    as_strings,
    flag_aliases,
    is_typed,
    parse_column,
    tidy,
)
from actboost.io.cells import Table, fold, quote
from actboost.io.exports import added_columns
from actboost.io.numerals import number_parts
from actboost.io.read import find_column
from actboost.io.typed import as_text, parse_vectors
from actboost.words import count

__all__ = ["Column"]

TYPES = ("number", "date", "category", "text", "vector", "ignore")
_MANY_MARKS = 20  # so many cells of one new word, and few numbers, mean a wrong column


def infer_columns(
    table: Table,
    *,
    types: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
    identifiers: bool = False,
) -> list[Column]:
    """Return a record for each column that says how to read it.

    Parameters
    ----------
    types
        The user's choice among `TYPES` for some columns.
    ignore
        Columns that are not features.
    decimal, dates
        The decimal mark ("." or ",") and the order of dates ("dmy" or "mdy"), if the user knows.
    identifiers
        Keep the columns that seem to name the rows.
    """
    ignored = dict.fromkeys(ignore, "ignore")
    chosen = by_column(table.cells.columns, [*(types or {}).items(), *ignored.items()])
    notation = Notation(table, decimal, dates)
    exported = set(added_columns(table.cells)).difference(chosen)
    return [
        {"name": cells.name, "type": "ignore", "notes": [], "reason": "added by an export"}
        if cells.name in exported
        else _infer(cells, chosen.get(cells.name), notation, identifiers)
        for cells in table.cells
    ]


def by_column(names: Sequence[str], types: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Check the types that a user chose, and return them under the columns' exact names."""
    exact, chosen = set(names), {}
    for name, kind in types:
        if fold(str(kind)) not in TYPES:
            raise ActboostError(
                f"{quote(str(kind))} is not a column type. Choose from {', '.join(TYPES)}."
            )
        chosen[name if name in exact else find_column(names, str(name))] = fold(kind)
    return chosen


def adapt_columns(
    table: Table, columns: Sequence[Column], *, decimal: str | None = None, dates: str | None = None
) -> list[Column]:
    """Return the records for a later table: the same types, in that table's own notation."""
    notation = Notation(table, decimal, dates)
    adapted = []
    for column in columns:
        record = {**column, "notes": []}
        if column["type"] != "ignore":
            cells = table.cells[column["name"]]
            if column["type"] == "vector":
                _vector_size(table, cells, column["size"])
            elif is_vector(cells):
                raise _wrong_type(table, cells.name, f"{column['type']} values", "it holds vectors")
            elif column["type"] in ("number", "date"):
                record = _required(cells, column["type"], notation, column)
        adapted.append(record)
    return adapted


def parse_cells(cells: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    """Return the typed values of the columns in use. What is missing or unreadable becomes null."""
    used = (column for column in columns if column["type"] != "ignore")
    return pl.DataFrame([parse_column(cells[column["name"]], column) for column in used])


def learner_types(columns: Sequence[Column]) -> dict[str, str]:
    """Return the `column_types` that make a learner read the parsed cells as the records say."""
    return {c["name"]: c["type"] for c in columns if c["type"] not in ("ignore", "vector")}


def describe_column(column: Column) -> str:
    """Say how the column is read, in a few words."""
    if column["type"] == "ignore":
        return f"left out: {column['reason']}"
    details = [
        column["type"],
        column.get("decimal") == "," and "decimal comma",
        column.get("percent") and "percent",
        column.get("currency") and f"in {column['currency']}",
        column.get("unit") and f"in {column['unit']}",
        column.get("also") == "durations" and "in hours",
        {"dmy": "day first", "mdy": "month first"}.get(column.get("order") or ""),
        column.get("size") and count(column["size"], "number"),
    ]
    return ", ".join(str(detail) for detail in details if detail)


def _infer(cells: pl.Series, kind: str | None, notation: Notation, identifiers: bool) -> Column:
    table = notation.table
    base: Column = {"name": cells.name, "type": kind, "notes": []}
    if kind is None and (implied := table.types.get(cells.name)):
        if implied == "ignore":
            return {**base, "type": "ignore", "reason": "bibliographic"}
        if (cells != cells[0]).any():  # otherwise it is left out below, with the reason
            return {**base, "type": implied}
    if kind == "ignore":
        return {**base, "reason": "ignored"}
    if is_vector(cells) or kind == "vector":
        if kind not in (None, "vector"):
            raise _wrong_type(table, cells.name, f"{kind} values", "it holds vectors")
        return {**base, "type": "vector", "size": _vector_size(table, cells, None)}
    if kind in ("number", "date"):
        return _required(cells, kind, notation, {})
    if kind is not None:
        return base

    record, values = _likeliest(cells, notation)
    reason = why_unused(values)
    if reason and (reason != "identifier" or not identifiers):
        return {**base, "type": "ignore", "reason": reason}
    return record


def _likeliest(cells: pl.Series, notation: Notation) -> tuple[Column, pl.Series]:
    """Return the record that suits the cells best, and their values under it."""
    for kind in ("date", "number"):
        if is_typed(cells.dtype, kind):
            return _typed_record(cells.name, kind), cells
    record: Column = {"name": cells.name, "type": "category", "notes": []}
    if cells.dtype not in (pl.Categorical, pl.Enum, pl.Boolean):
        if isinstance(found := as_quantity(as_text(cells), notation), tuple):
            return found
        record["notes"] = found
    if cells.dtype == pl.String and string_type(cells) == "text":
        record["type"] = "text"
    elif flag_aliases(words := tidy(as_strings(spread(cells)).unique(), "category").drop_nulls()):
        record["flags"] = sorted(set(words))
    return record, cells


def _typed_record(name: str, kind: str) -> Column:
    notation = {"decimal": "."} if kind == "number" else {"order": None}
    return {"name": name, "type": kind, **notation, "notes": []}


def _required(cells: pl.Series, kind: str, notation: Notation, earlier: Column) -> Column:
    """Return the record of a column that has to hold numbers or dates."""
    # Asked for at the start, a date's number is what is wanted. In a later table it is a mistake.
    mistaken = earlier and kind == "number" and cells.dtype.is_temporal()
    if is_typed(cells.dtype, kind) and not mistaken:
        record = {**_typed_record(cells.name, kind), **earlier, "notes": []}
        if earlier.get("percent"):
            record |= percent_scale(parse_column(cells, record | {"points": False}), record)
        return record
    cells, table = as_text(cells), notation.table
    record, values, unreadable = read_quantity(cells, kind, notation, earlier)
    if kind == "number" and len(unreadable) and (also := other_notation(cells.gather(unreadable))):
        record, values, unreadable = read_quantity(cells, kind, notation, earlier, also)
    if len(unreadable) > values.count() and (
        _is_another_kind(cells.gather(unreadable), earlier) if earlier else not values.count()
    ):
        found = f"one cell is {quote(cells[unreadable[0]])}, on {table.line(unreadable[0])}"
        raise _wrong_type(table, cells.name, f"{kind}s", found)
    return record


def _is_another_kind(unreadable: pl.Series, earlier: Column) -> bool:
    """Tell a later column that holds something else from one with marks such as T for "trace".

    A mark counts as missing however few rows come with it, so one row is read as a batch is.
    """
    distinct = unreadable.unique()
    in_another_unit = "unit" in earlier and number_parts(distinct)["unit"].count() > 0
    unexpected = len(distinct) - earlier.get("unreadable", 0)
    return in_another_unit or unexpected > (len(unreadable) < _MANY_MARKS)


def _vector_size(table: Table, cells: pl.Series, size: int | None) -> int:
    vectors: pl.Series | None = cells.arr.to_list() if cells.dtype == pl.Array else cells
    if not is_vector(cells):
        if size is not None and (as_text(cells) == "").all():
            return size
        vectors = parse_vectors(as_text(cells))
    if vectors is None:
        raise _wrong_type(table, cells.name, "vectors", "its cells are not lists of one length")
    found = int(vectors.list.len().max() or 0)  # type: ignore[arg-type]
    if size not in (None, found):
        raise _wrong_type(table, cells.name, f"vectors of {size}", f"it holds vectors of {found}")
    return found


def _wrong_type(table: Table, name: str, wanted: str, found: str) -> ActboostError:
    return ActboostError(
        f"{table.name}: the column {quote(name)} should hold {wanted}, but {found}. "
        "Mend the column, or start again and give it another type with `column_types=`."
    )
