"""Read a table from a file or a frame, with its cells as they are written."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import Table, count, fold, quote, quote_some
from actboost.io.frames import to_polars
from actboost.io.readers.archives import unpack
from actboost.io.readers.delimited import open_text, read_delimited
from actboost.io.readers.grid import HeaderHints
from actboost.io.readers.json_rows import read_json
from actboost.io.readers.parquet import read_arrow, read_parquet
from actboost.io.readers.references import holds_references, read_references
from actboost.io.typed import read_frame

__all__ = ["Table", "align_columns", "find_column", "read_table"]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FRAMES = {".parquet": read_parquet, ".pq": read_parquet}
_FRAMES |= dict.fromkeys((".arrow", ".feather"), read_arrow)
_JSON = (".json", ".jsonl", ".ndjson")
# Formats that are not read, and would otherwise be taken for broken text.
_OTHER_REFERENCES = {"a BibTeX": ".bib .bibtex", "an EndNote": ".enw .enl .enlx"}
_OTHER_FORMATS = _OTHER_REFERENCES | {
    "an ARFF": ".arff",
    "an SPSS": ".sav .zsav .por",
    "a Stata": ".dta",
    "a SAS": ".sas7bdat .xpt",
    "an R": ".rds .rda .rdata",
    "a MATLAB": ".mat",
    "a NumPy": ".npy .npz",
    "a pickle": ".pkl .pickle",
    "an HDF5": ".h5 .hdf5",
    "an Avro": ".avro",
    "an ORC": ".orc",
    "a database": ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf .sql",
    "an Apple Numbers": ".numbers",
    "an HTML": ".html .htm",
    "an XML": ".xml .fods",
    "a YAML": ".yaml .yml",
    "a LIBSVM": ".libsvm .svm",
}
_TABLE_SUFFIXES = ".ris .nbib .medline .txt .csv .tsv .xlsx .parquet .jsonl .json .gz .zip"


def read_table(
    source: Any,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header_row: int | None = None,
    no_header: bool | None = None,
    expect: Sequence[str] = (),
    keep_types: bool = False,
) -> Table:
    """Read a table. Empty records are dropped, and no cell is changed.

    Parameters
    ----------
    source
        A path, whose extension gives the format; a list of paths; "-" for CSV on standard input;
        a frame; or a `Table`, which is returned as it is.
    sheet
        A workbook's sheet, by name or by number from 1.
    encoding, delimiter, header_row
        What would otherwise be worked out from the file. `header_row` counts from 1.
    no_header
        The first row is data. The columns are named `column_1`, `column_2` and so on.
    expect
        Column names that the table should have. They help to find the sheet and the header.
    keep_types
        Leave the numbers and dates of a frame, Parquet or Arrow as they are, and not as text.
    """
    if isinstance(source, Table):
        return source
    if is_file_list(source):
        options: dict[str, Any] = {"sheet": sheet, "encoding": encoding, "delimiter": delimiter}
        options |= {"header_row": header_row, "no_header": no_header, "expect": expect}
        return join_tables([read_table(file, **options) for file in source])
    if not isinstance(source, str | os.PathLike):
        return _checked(read_frame(to_polars(source), "the table", keep_types=keep_types))
    if header_row is not None and (no_header or header_row < 1):
        raise ActboostError(
            "`header_row=` counts from 1. For a table with no header, use `no_header=True` alone."
        )

    name = "standard input" if source == "-" else Path(source).name
    data = sys.stdin.buffer.read(limits.MAX_BYTES + 1) if source == "-" else load(Path(source))
    limits.check_bytes(len(data), name)
    data, suffix = unpack(data, name)
    _check_format(name, suffix, sheet)
    if not data:
        raise ActboostError(f"{name} is empty. It needs a header and rows of data.")

    hints = HeaderHints(header_row, bool(no_header), expect)
    if suffix in _WORKBOOKS:
        from actboost.io.readers.workbook import read_workbook

        table = read_workbook(data, name, hints, sheet=sheet)
    elif suffix in _FRAMES:
        table = read_frame(_FRAMES[suffix](data, name), name, keep_types=keep_types)
    elif holds_references(data, suffix):
        table = read_references(data, name, encoding)
    elif suffix in _JSON:
        text, _ = open_text(data, name, encoding or json.detect_encoding(data))
        answers = tuple(expect) == ("row_id", "label")
        table = read_json(text, name, one_per_line=suffix != ".json", by_person=answers)
    else:
        prose = suffix == ".txt"
        table = read_delimited(
            data, name, hints, encoding=encoding, delimiter=delimiter, may_be_prose=prose
        )
    return _checked(table)


def _check_format(name: str, suffix: str, sheet: str | int | None) -> None:
    if sheet is not None and suffix not in _WORKBOOKS:
        raise ActboostError(f"{name} is not a workbook, so it has no sheets. Leave out `sheet=`.")
    for kind, suffixes in _OTHER_FORMATS.items():
        if suffix in suffixes.split():
            table = "its table as CSV, Parquet or .xlsx"
            wanted = "its references as RIS" if kind in _OTHER_REFERENCES else table
            raise ActboostError(
                f"{name} is {kind} file, which actboost does not read. Export {wanted}."
            )


@overload
def find_column(names: Iterable[str], wanted: str) -> str: ...
@overload
def find_column(names: Iterable[str], wanted: str, *, required: bool) -> str | None: ...
def find_column(names: Iterable[str], wanted: str, *, required: bool = True) -> str | None:
    """The name among `names` that the user means by `wanted`, whatever its case and padding."""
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
    """A later table with exactly the columns `names`; those in `optional` are blank if absent."""
    cells, optional = table.cells, set(optional)
    if table.no_header:
        cells = _named_by_position(cells, names, optional)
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


def _named_by_position(
    cells: pl.DataFrame, names: Sequence[str], optional: set[str]
) -> pl.DataFrame:
    for wanted in (names, [name for name in names if name not in optional]):
        if len(wanted) == cells.width:
            return cells.rename(dict(zip(cells.columns, wanted, strict=True)))
    return cells


def load(path: Path) -> bytes:
    """The bytes of a file, within the limit."""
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
    for column in table.cells:
        if column.dtype == pl.String and (column.str.len_bytes() > limits.MAX_CELL_LENGTH).any():
            too_long = (column.str.len_chars() > limits.MAX_CELL_LENGTH).arg_true()
            if len(too_long):
                raise limits.long_cell(table.place(too_long[0]))
    return table


def is_file_list(source: Any) -> bool:
    """Tell a list of files from a list of rows or of texts."""
    return (
        isinstance(source, list | tuple)
        and len(source) > 0
        and all(
            isinstance(item, os.PathLike)
            or (isinstance(item, str) and Path(item).suffix.lower() in _TABLE_SUFFIXES.split())
            for item in source
        )
    )


def join_tables(tables: Sequence[Table]) -> Table:
    """Return the rows of all the tables, in order. Columns that one of them lacks are blank."""
    first, *others = tables
    if not others:
        return first
    names = {fold(name): name for name in first.cells.columns}
    frames, notes = [first.cells], [note for table in tables for note in table.notes]
    for table in others:
        if not names.keys() & set(map(fold, table.cells.columns)):
            raise ActboostError(
                f"{table.name} has no column in common with {first.name}: it has "
                f"{quote_some(table.cells.columns)}. Name files that hold the same kind of rows."
            )
        spelt = {c: names.setdefault(fold(c), c) for c in table.cells.columns}
        same = {c: name for c, name in spelt.items() if name not in table.cells.columns}
        frames.append(table.cells.rename(same))
    cells = pl.concat(frames, how="diagonal_relaxed").with_columns(pl.col(pl.String).fill_null(""))
    sizes = ", ".join(f"{len(table.cells):,} from {table.name}" for table in tables)
    return replace(
        first,
        cells=cells,
        name=f"{first.name} and {count(len(others), 'more file')}",
        lines=None,
        unit="row",
        notes=[*notes, f"Read {count(len(cells), 'row')}: {sizes}."],
        types={name: kind for table in tables for name, kind in table.types.items()},
    )
