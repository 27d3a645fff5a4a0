"""Read a table from a file or a frame, with its cells as they are written."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, overload

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits, references, tools
from actboost.io.archives import unpack
from actboost.io.cells import Table, fold, quote, quote_some
from actboost.io.formats import FORMATS, format_of
from actboost.io.formats.base import File, ReadOptions, Unsupported
from actboost.io.frames import to_polars
from actboost.io.typed import read_frame
from actboost.words import count

__all__ = ["Table", "align_columns", "find_column", "read_table"]


def read_table(source: Any, **settings: Any) -> Table:
    """Read a table. Blank rows are passed over, and no cell is changed.

    Parameters
    ----------
    source
        A path, whose extension gives the format; a list of paths; "-" for standard input; a frame;
        or a `Table`, which is returned as it is.
    settings
        The fields of `ReadOptions`.
    """
    options = ReadOptions(**settings)
    if isinstance(source, Table):
        return source
    if is_file_list(source):
        return _joined([read_table(file, **settings | {"keep_types": False}) for file in source])
    if not isinstance(source, str | os.PathLike):
        return _checked(read_frame(to_polars(source), "the table", keep_types=options.keep_types))
    if options.header_row is not None and (options.no_header or options.header_row < 1):
        raise ActboostError(
            "`header_row=` counts from 1. For a table with no header, use `no_header=True` alone."
        )
    name = "standard input" if source == "-" else Path(source).name
    data = sys.stdin.buffer.read(limits.MAX_BYTES + 1) if source == "-" else load(Path(source))
    limits.check_bytes(len(data), name)
    data, suffix = unpack(data, name)
    if not data:
        raise ActboostError(f"{name} is empty. It needs a header and rows of data.")
    file = File(data, name, suffix)
    table = format_of(file, by_content=options.delimiter is None).read(file, options)
    if options.sheet is not None and table.sheet is None:
        raise ActboostError(f"{name} is not a workbook, so it has no sheets. Leave out `sheet=`.")
    table.notes[:0] = file.notes
    return _checked(tools.as_batch(table) if options.is_batch else table)


@overload
def find_column(names: Iterable[str], wanted: str) -> str: ...
@overload
def find_column(names: Iterable[str], wanted: str, *, required: bool) -> str | None: ...
def find_column(names: Iterable[str], wanted: str, *, required: bool = True) -> str | None:
    """Return the name that the user means by `wanted`, whatever its case and padding."""
    names = list(names)
    if wanted in names:
        return wanted
    key = fold(wanted)
    found = [name for name in names if fold(name) == key]
    if len(found) > 1:
        raise ActboostError(
            f"{quote(wanted)} could mean the columns {quote_some(found)}. Spell it exactly."
        )
    if not found and required:
        raise ActboostError(
            f"There is no column {quote(wanted)}. The columns are {quote_some(names, 30)}."
        )
    return found[0] if found else None


def align_columns(table: Table, names: Sequence[str], *, optional: Iterable[str] = ()) -> Table:
    """Give a later table exactly the columns `names`. Those in `optional` are blank if absent."""
    cells, optional = table.cells, set(optional)
    for wanted in (names, [name for name in names if name not in optional]):
        if table.no_header and len(wanted) == cells.width:
            cells = table.cells.rename(dict(zip(table.cells.columns, wanted, strict=True)))
    if (renamed := references.named_like(cells, names)) is not None:
        # No two databases export the same fields.
        cells, optional = renamed, set(names) - {references.columns_for(names)["title"][0]}
    present = set(cells.columns)
    spare = sorted(present.difference(names))
    columns, missing = [], []
    for name in names:
        found = name if name in present else find_column(spare, name, required=False)
        if found is None:
            columns.append(pl.repeat("", cells.height, eager=True).alias(name))
            missing += [] if name in optional else [name]
        else:
            columns.append(cells[found].alias(name))
            spare = [other for other in spare if other != found]
    if missing:
        raise ActboostError(
            f"{table.name} lacks columns that the project uses: {quote_some(missing)}. "
            f"It has {quote_some(cells.columns, 30)}. Add or rename them; their cells may be blank."
        )
    notes = list(table.notes)
    if spare:
        notes.append(f"{table.name}: passed over columns new to the project: {quote_some(spare)}.")
    return replace(table, cells=pl.DataFrame(columns), notes=notes)


def load(path: Path) -> bytes:
    """Return the bytes of a file, unless it is past the limit."""
    try:
        if path.is_dir():
            raise ActboostError(f"{path} is a folder. Name a file in it.")
        limits.check_bytes(path.stat().st_size, path.name)
        with path.open("rb") as file:
            # A pipe has no size to check beforehand.
            return file.read() if path.is_file() else file.read(limits.MAX_BYTES + 1)
    except FileNotFoundError:
        raise ActboostError(f"There is no file {path}. Check the name and the folder.") from None
    except OSError as error:
        raise ActboostError(f"Cannot read {path}: {error.strerror}.") from None


def _checked(table: Table) -> Table:
    for column in table.cells.select(pl.selectors.string()):
        if (column.str.len_bytes() > limits.MAX_CELL_LENGTH).any():
            for row in (column.str.len_chars() > limits.MAX_CELL_LENGTH).arg_true():
                raise limits.long_cell(table.place(row))
    return table


def is_file_list(source: Any) -> bool:
    """Tell a list of files from a list of rows or of texts."""
    formats = [format for format in FORMATS if not isinstance(format, Unsupported)]
    suffixes = {s for f in formats for s in (*f.suffixes, *f.written, ".gz", ".zip") if s}
    return (
        isinstance(source, list | tuple)
        and len(source) > 0
        and all(
            isinstance(item, os.PathLike)
            or (isinstance(item, str) and Path(item).suffix.lower() in suffixes)
            for item in source
        )
    )


def _joined(tables: Sequence[Table]) -> Table:
    """Return the rows of all the tables, in order. Columns that one of them lacks are blank."""
    first, *others = tables
    if not others:
        return first
    names = {fold(name): name for name in first.cells.columns}
    frames, notes = [first.cells], [note for table in tables for note in table.notes]
    for table in others:
        if (renamed := references.named_like(table.cells, list(names.values()))) is not None:
            table = replace(table, cells=renamed)
        if not names.keys() & set(map(fold, table.cells.columns)):
            raise ActboostError(
                f"{table.name} has no column in common with {first.name}: it has "
                f"{quote_some(table.cells.columns)}. Name files that hold the same kind of rows."
            )
        spelt = {c: names.setdefault(fold(c), c) for c in table.cells.columns}
        same = {c: name for c, name in spelt.items() if name not in table.cells.columns}
        frames.append(table.cells.rename(same))
    cells = pl.concat(frames, how="diagonal_relaxed").with_columns(pl.col(pl.String).fill_null(""))
    starts = accumulate((max(table.numbers.tail(1), default=0) for table in tables), initial=0)
    sizes = ", ".join(f"{len(table.cells):,} from {table.name}" for table in tables)
    return replace(
        first,
        cells=cells,
        name=f"{first.name} and {count(len(others), 'more file')}",
        lines=None,
        places=pl.concat(
            table.numbers + start for table, start in zip(tables, starts, strict=False)
        ),
        unit="row",
        notes=[*notes, f"Read {count(len(cells), 'row')}: {sizes}."],
        types={n: kind for table in tables for n, kind in table.types.items() if n in cells},
    )
