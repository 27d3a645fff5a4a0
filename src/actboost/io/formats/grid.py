"""Build a table from the records of a text file or a sheet."""

from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import Record, Table, unique_names
from actboost.io.formats.base import ReadOptions
from actboost.io.formats.header import split_header
from actboost.io.formats.suspect_rows import suspect_rows
from actboost.words import count

_HEAD_RECORDS = 100
_TOP_RECORDS = 12
_CELLS_PER_CHUNK = 100_000


def build_table(
    records: Iterator[Record], name: str, options: ReadOptions, *, unit: str, length: int
) -> Table:
    """Find the header among about `length` records, and gather the rows below it."""
    top = list(islice(records, _TOP_RECORDS))
    table = Table(pl.DataFrame(), name, unit=unit, no_header=bool(options.no_header))
    table.top = [(line, list(cells)) for line, cells in top if any(cells)]
    blank: list[tuple[int, int]] = []
    records = _filled_records(chain(top, records), options.header_row or 1, blank)
    head: list[Record] = []
    for record in islice(records, _HEAD_RECORDS):
        limits.check_shape(1, len(record[1]), name)
        head.append(record)
    if options.header_row is not None and (not head or head[0][0] != options.header_row):
        raise ActboostError(
            f"{name} has no column names on {unit} {options.header_row} (`header_row=`)."
        )
    if not head:
        raise ActboostError(f"{name} is empty. It needs a header and rows of data.")

    if options.no_header:
        header, body = [""] * max(len(cells) for _, cells in head), head
    else:
        header, body = split_header(table, head, options)
    limits.check_shape(length, len(header), name)
    # A separator after every row is a habit of some exporters. After one row it is a stray
    # separator that has shifted the cells, even when the cell pushed out is blank.
    trailing = len(body) > 1 and all(len(cells) > len(header) for _, cells in body)
    _gather(table, chain(body, records), unique_names(header), trailing)

    unnamed = [c for c, written in zip(table.cells, header, strict=True) if not written.strip()]
    table.cells = table.cells.drop(c.name for c in unnamed if (c.str.strip_chars() == "").all())
    if rows := _blank_rows(table, blank, len(header)):
        # Where most rows have one cell, a blank row is one that lacks it. Elsewhere it is spacing.
        lone = table.cells.select(pl.sum_horizontal(pl.all() != "") == 1).to_series()
        table.pass_over(rows, numbered=2 * lone.sum() > len(lone))
    table.notes += suspect_rows(table)
    return table


def _filled_records(
    records: Iterator[Record], start: int, blank: list[tuple[int, int]]
) -> Iterator[Record]:
    """Yield the records from line `start` on. Add each blank one's line and width to `blank`."""
    for record in records:
        if record[0] < start:
            continue
        if any(map(str.strip, record[1])):
            yield record
        else:
            blank.append((record[0], len(record[1])))


def _blank_rows(table: Table, blank: list[tuple[int, int]], width: int) -> list[int]:
    """Return the lines of the blank records that are rows, and not mere space between lines."""
    if table.lines is None or table.lines.is_empty():
        return []
    first, last = table.header_row or table.lines[0], table.lines[-1]
    if width == 1:
        return [line for line, _ in blank if first < line < last]
    return [line for line, cells in blank if line > first and cells > 1]


def _gather(table: Table, records: Iterator[Record], names: list[str], trailing: bool) -> None:
    """Fill the table a chunk at a time, so that few cells are ever Python objects."""
    width = len(names)
    schema = dict.fromkeys(names, pl.String)
    chunks = [pl.DataFrame(schema=schema)]
    lines = pl.Series(dtype=pl.UInt32)
    short, first_short = 0, 0
    while chunk := list(islice(records, max(500, _CELLS_PER_CHUNK // width))):
        flat: list[str] = []
        for line, cells in chunk:
            if len(cells) < width:
                short, first_short = short + 1, first_short or line
                cells += [""] * (width - len(cells))
            elif len(cells) > width:
                if not trailing or any(map(str.strip, cells[width:])):
                    raise ActboostError(
                        f"{table.name}, {table.unit} {line}: this row has {len(cells)} cells but "
                        f"the header has {width}. Put quotes around a cell that holds the "
                        "separator; or, if the file was misread, use `delimiter=` or `header_row=`."
                        + " If the first cells are R's row names, give them a header."
                        * trailing
                    )
                del cells[width:]
            flat += cells
        columns = [pl.Series(name, flat[i::width], pl.String) for i, name in enumerate(names)]
        chunks.append(pl.DataFrame(columns))
        lines.append(pl.Series([line for line, _ in chunk], dtype=pl.UInt32))
    table.cells, table.lines = pl.concat(chunks), lines.rechunk()
    if short:
        table.note(
            f"{count(short, 'row')} had fewer cells than the header, first on {table.unit} "
            f"{first_short}. The missing cells were read as blank."
        )
