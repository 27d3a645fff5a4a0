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
        self._table = table
        self._decimal = {"point": ".", "comma": ","}.get(decimal or "", decimal)
        self._order = dates and dates.lower()
        if self._decimal not in (None, *_MARKS):
            raise ActboostError(f"`decimal=` takes . or , and not {decimal!r}.")
        if self._order not in (None, *_ORDERS):
            raise ActboostError(f"`dates=` takes dmy (day first) or mdy, and not {dates!r}.")

    @staticmethod
    def unit(cells: pl.Series) -> str | None:
        """Return the unit that most of these cells have, as in "12 kg", if there is only one."""
        if 2 * cells.cast(pl.Float64, strict=False).count() >= len(cells):
            return None
        units = number_parts(cells)["unit"].drop_nulls()
        return units[0] if units.n_unique() == 1 and 2 * len(units) > len(cells) else None

    def of_numbers(self, cells: pl.Series, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return the keys of a column's record that say how its numbers are written."""
        name, notes = quote(cells.name), []
        is_ambiguous = cells.str.contains(_AMBIGUOUS_NUMBER)
        marks = _decimal_marks(cells.filter(~is_ambiguous))
        decimal = self._decimal or _only(marks)
        if is_ambiguous.any() and not self._decimal:
            example = cells.filter(is_ambiguous)[0]
            # A workbook's own numbers have a point, so commas beside them are no more than a hint.
            typed = self._table.typed and not marks and "." in example
            if not marks:
                decimal = "." if typed and self._table_marks != {","} else _only(self._table_marks)
            if decimal is None or (typed and decimal == ","):
                if decimal is None and earlier:
                    decimal = earlier.get("decimal", ".")
                elif decimal is None:
                    decimal = "." if "." in example and is_ambiguous.all() else self._table.decimal
                # 1.234 in a comma-separated file surprises nobody.
                if marks or "," in example or "," in (decimal, self._table.decimal):
                    notes.append(
                        f"Column {name}: {quote(example)} could have a decimal mark or a thousands "
                        f"separator. It was read with a decimal {_MARKS[decimal]}. "
                        "Use `decimal=` to choose."
                    )
        record: dict[str, Any] = {"decimal": decimal or ".", "notes": notes}

        plain = cells.cast(pl.Float64, strict=False).is_not_null()
        formatted = spread(cells.filter(~plain & (cells != "")), 5_000)
        if earlier.get("unit"):
            record["unit"] = earlier["unit"]
        percent = False
        if len(formatted):
            parts = number_parts(formatted)
            readable = parts.select(pl.coalesce("point", "comma").is_not_null()).to_series()
            parts = parts.filter(readable)
            percent = parts["percent"].any()
            currencies = parts["currency"].drop_nulls().unique().sort().to_list()
            if len(currencies) == 1:
                record["currency"] = currencies[0]
            currencies = sorted({*currencies, earlier.get("currency")} - {None})
            if len(currencies) > 1:
                notes.append(f"Column {name}: {quote_some(currencies)} are read as one currency.")
            unit = None if "unit" in record else self.unit(formatted.filter(readable))
            if unit and len(parts) * int((~plain).sum()) > int(plain.sum()) * len(formatted):
                record["unit"] = unit
        if percent:
            record["percent"] = True
        if percent or earlier.get("percent"):
            signed = cells.str.contains("%", literal=True)
            values = parse_numbers(cells, record["decimal"])
            record["typical"] = earlier.get("typical") or _typical_size(values.filter(signed))
            record |= percent_scale(values.filter(~signed), record)
        return record

    def of_dates(self, cells: pl.Series, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return the keys of a column's record that say how its dates are written."""
        orders, example = _date_orders(cells)
        if not orders and example is None:
            return {"order": None, "notes": []}
        order = self._order or _only(orders) or (None if orders else _only(self._table_orders))
        notes = []
        if order is None:
            dotted = "." in (example or "") or self._table.decimal == ","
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
        return [spread(cells) for cells in self._table.cells[:, :200] if cells.dtype == pl.String]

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
    formatted = cells.filter(~plain)
    formatted = formatted.filter(formatted.str.contains("[0-9][.,]"))
    if len(formatted):
        parts = number_parts(spread(formatted, 5_000))
        point, comma = parts["point"].is_not_null(), parts["comma"].is_not_null()
        marks |= {
            mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()
        }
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
