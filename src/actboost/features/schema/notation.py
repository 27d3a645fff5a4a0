"""Work out how one table writes its numbers and dates.

A cell such as 1,234 or 01/02/2024 has two readings. The first of these that gives an answer
decides: the user's option, the rest of the column, the table's other columns, the project's first
table, and the file's format. The last two are guesses, so a note reports them.
"""

from functools import cached_property
from typing import Any

import polars as pl

from actboost.errors import ActboostError
from actboost.features.schema.dates import date_readings
from actboost.io.cells import Table, quote, quote_some
from actboost.io.numerals import number_parts, parse_numbers

_MARKS = {".": "point", ",": "comma"}
_ORDERS = {"dmy": "day first", "mdy": "month first"}
# 1,234 or 1.234, but not 0.234, 1234.567 or 1.234.567.
_AMBIGUOUS_NUMBER = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}(?:[^0-9.,eE][^0-9]*)?$"
_NUMERIC_DATE = r"^\s*(?:\p{L}+\.?,? )?([0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{2,4})"


def spread(cells: pl.Series, size: int = 1_000) -> pl.Series:
    """Return about `size` cells, evenly spread."""
    return cells.gather_every(max(1, len(cells) // size))


class Notation:
    """The decimal mark and the order of dates in each column of a table."""

    def __init__(self, table: Table, decimal: str | None, dates: str | None) -> None:
        self.table = table
        self._decimal = {"point": ".", "comma": ","}.get(decimal or "", decimal)
        self._order = dates and dates.lower()
        if self._decimal not in (None, *_MARKS):
            raise ActboostError(f"`decimal=` takes . or , and not {decimal!r}.")
        if self._order not in (None, *_ORDERS):
            raise ActboostError(f"`dates=` takes dmy (day first) or mdy, and not {dates!r}.")

    def of_numbers(self, cells: pl.Series, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return the keys of a column's record that say how its numbers are written."""
        decimal, notes = self._decimal_mark(cells, earlier)
        record: dict[str, Any] = {"decimal": decimal, "notes": notes}
        record |= {"unit": earlier["unit"]} if earlier.get("unit") else {}
        plain = cells.cast(pl.Float64, strict=False).is_not_null()
        if len(formatted := spread(cells.filter(~plain & (cells != "")), 5_000)):
            parts = number_parts(formatted).filter(pl.coalesce("point", "comma").is_not_null())
            record |= {"percent": True} if parts["percent"].any() else {}
            currencies = set(parts["currency"].drop_nulls())
            record |= {"currency": _only(currencies)} if len(currencies) == 1 else {}
            if len(currencies := {*currencies, earlier.get("currency")} - {None}) > 1:
                notes.append(
                    f"Column {quote(cells.name)}: {quote_some(sorted(currencies))} are read as one "
                    "currency."
                )
            mostly_formatted = len(parts) * int((~plain).sum()) > len(formatted) * int(plain.sum())
            if mostly_formatted and (unit := _unit_in(parts)):
                record.setdefault("unit", unit)
        if record.get("percent") or earlier.get("percent"):
            signed = cells.str.contains("%", literal=True)
            values = parse_numbers(cells, decimal)
            record["typical"] = earlier.get("typical") or _typical_size(values.filter(signed))
            record |= percent_scale(values.filter(~signed), record)
        return record

    def _decimal_mark(self, cells: pl.Series, earlier: dict[str, Any]) -> tuple[str, list[str]]:
        """Return a column's decimal mark, and a note if it is a guess that may surprise."""
        ambiguous = cells.str.contains(_AMBIGUOUS_NUMBER)
        marks = _decimal_marks(cells.filter(~ambiguous))
        if self._decimal or len(marks) == 1 or not ambiguous.any():
            return self._decimal or _only(marks) or ".", []
        example = cells.filter(ambiguous)[0]
        decimal = None if marks else _only(self._table_marks)
        # A workbook's own numbers have a point, so commas in other columns are only a hint.
        typed = self.table.typed and not marks and "." in example
        if typed and decimal != ",":
            return ".", []
        if decimal and not typed:
            return decimal, []
        by_style = "." if "." in example and ambiguous.all() else self.table.decimal
        decimal = decimal or (earlier.get("decimal", ".") if earlier else by_style)
        if not marks and "," not in example + decimal + self.table.decimal:
            return decimal, []  # 1.234 in a comma-separated file surprises nobody.
        return decimal, [
            f"Column {quote(cells.name)}: {quote(example)} could have a decimal mark or a "
            f"thousands separator. It was read with a decimal {_MARKS[decimal]}. "
            "Use `decimal=` to choose."
        ]

    def of_dates(self, cells: pl.Series, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return the keys of a column's record that say how its dates are written."""
        orders, example = _date_orders(cells)
        if not orders and example is None:
            return {"order": None, "notes": []}
        order = self._order or _only(orders) or (None if orders else _only(self._table_orders))
        notes = []
        if order is None:
            dotted = "." in (example or "") or self.table.decimal == ","
            order = earlier.get("order") or ("dmy" if dotted else "mdy")
            if example is not None:
                notes.append(
                    f"Column {quote(cells.name)}: {quote(example)} could have the day or the month "
                    f"first. It was read {_ORDERS[order]}. Use `dates=` with dmy or mdy to choose."
                )
        if orders - {order}:
            notes.append(
                f"Column {quote(cells.name)}: some dates cannot be {_ORDERS[order]}, "
                "and were read the other way round."
            )
        return {"order": order, "notes": notes}

    @cached_property
    def _samples(self) -> list[pl.Series]:
        return [spread(cells) for cells in self.table.cells[:, :200] if cells.dtype == pl.String]

    @cached_property
    def _table_marks(self) -> set[str]:
        marks = set()
        for cells in self._samples:
            if 2 * cells.str.contains(r"^\W*[0-9][\W0-9]*$").sum() > (cells != "").sum():
                marks |= _decimal_marks(cells.filter(~cells.str.contains(_AMBIGUOUS_NUMBER)))
        return marks

    @cached_property
    def _table_orders(self) -> set[str]:
        return {order for cells in self._samples for order in _date_orders(cells)[0]}


def common_unit(cells: pl.Series) -> str | None:
    """Return the unit that most of these cells have, as in "12 kg", if there is only one."""
    mostly_plain = 2 * cells.cast(pl.Float64, strict=False).count() >= len(cells)
    return None if mostly_plain else _unit_in(number_parts(cells))


def _unit_in(parts: pl.DataFrame) -> str | None:
    units = parts["unit"].drop_nulls()
    return units[0] if units.n_unique() == 1 and 2 * len(units) > len(parts) else None


def percent_scale(bare: pl.Series, record: dict[str, Any]) -> dict[str, Any]:
    """Decide whether numbers without a sign, in a column of percentages, mean 15% by 15 or by 0.15.

    The scale that brings them nearer to the column's `typical` value wins. Return the keys to
    change in the record.
    """
    size = _typical_size(bare)
    if not size or size <= 10 * (record.get("typical") or 0.1):
        return {"points": False}
    example = bare.filter(bare.abs() >= size)[0]
    note = (
        f"Column {quote(bare.name)} holds percentages, so numbers without the sign, such as "
        f"{example:g}, were read as {example:g}%."
    )
    return {"points": True, "notes": [*record["notes"], note]}


def _typical_size(values: pl.Series) -> float:
    """Return the median size of the values that are not zero, or 0."""
    return float(values.filter(values != 0).abs().median() or 0)  # type: ignore[arg-type]


def _only(options: set[str]) -> str | None:
    return next(iter(options)) if len(options) == 1 else None


def _decimal_marks(cells: pl.Series) -> set[str]:
    """Return each decimal mark that is the only way to read one of these cells."""
    plain = cells.cast(pl.Float64, strict=False).is_not_null()
    marks = {"."} if cells.filter(plain).str.contains(".", literal=True).any() else set()
    if len(formatted := cells.filter(~plain & cells.str.contains("[0-9][.,]"))):
        read = number_parts(spread(formatted, 5_000)).select(pl.col("point", "comma").is_not_null())
        marks |= {"." if point else "," for point, comma in read.unique().rows() if point != comma}
    return marks


def _date_orders(cells: pl.Series) -> tuple[set[str], str | None]:
    """Return each order that is the only way to read some cell, and a cell that fits both."""
    days = cells.str.extract(_NUMERIC_DATE).drop_nulls().unique(maintain_order=True)
    if not len(days):
        return set(), None
    dmy, mdy = date_readings(days)
    only = {"dmy": dmy.is_not_null() & mdy.is_null(), "mdy": mdy.is_not_null() & dmy.is_null()}
    undecided = days.filter(dmy != mdy)
    return {order for order in only if only[order].any()}, undecided[0] if len(undecided) else None
