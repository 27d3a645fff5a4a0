"""Excel and OpenDocument workbooks."""

import datetime as dt
import io
import re
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import Record, Table, cell_text, fold, quote, quote_some
from actboost.io.formats.base import File, Format, ReadOptions, WriteOptions, vectors_as_text
from actboost.io.formats.grid import build_table
from actboost.io.formats.number_formats import Show, formatted_cells

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_MAX_ROWS, _MAX_COLUMNS, _MAX_LENGTH = 1_048_576, 16_384, 32_767
_SHARED = "xl/sharedStrings.xml"
_USE_OF_SHARED = re.compile(rb't="s"[^<]{1,200}<v>([0-9]{1,9})</v>')
# An .xlsx with a password is a container of another kind, with a stream of this name.
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_SHORTEST_USE = len('<c t="s"><v>0</v></c>')


class Workbook(Format):
    """One sheet of a workbook. It is written with a drop-down in each column of choices."""

    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
    written = (".xlsx",)
    packable = False

    def read(self, file: File, options: ReadOptions) -> Table:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        name, shown = file.name, (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        merges = b"opendocument" not in file.data[:200]  # calamine cannot tell those of an .ods.
        with _opened(file) as book:
            visible = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown]
            named = [] if options.sheet is None else [_sheet_name(book, name, options.sheet)]
            sheets = (book.get_sheet_by_name(s, load_merged_cells=merges) for s in named or visible)
            sheet, others = _likeliest_sheet(sheets, options.expect)
            if sheet is None and not named:
                raise ActboostError(f"Every visible sheet of {name} is empty. One needs rows.")
            if sheet is None:
                raise ActboostError(
                    f"The sheet {quote(named[0])} of {name} is empty. "
                    f"Choose another with `sheet=`: its sheets are {quote_some(visible)}."
                )
            merged = sheet.merged_cell_ranges if merges else []
            records = _records(sheet, merged, formatted_cells(file.data, sheet.name))
        table = build_table(records, name, options, unit="row", length=sheet.height)
        table.typed, table.sheet, table.sheets = True, sheet.name, visible
        if others:
            file.note(f"read the sheet {quote(sheet.name)}. Use `sheet=` for {quote_some(others)}.")
        return table

    def write(self, chunks: Iterable[pl.DataFrame], out: IO[bytes], options: WriteOptions) -> None:
        import xlsxwriter

        frame = pl.concat(map(vectors_as_text, chunks), how="vertical_relaxed")
        _check_fits(frame)
        with tempfile.TemporaryDirectory() as scratch:
            settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
            try:
                with xlsxwriter.Workbook(out, settings) as book:
                    _fill(book, frame, options.choices or {})
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None


@contextmanager
def _opened(file: File) -> Iterator["CalamineWorkbook"]:
    """Open a workbook, and explain any failure to read it."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    # zipfile answers an unknown version or compression with NotImplementedError.
    unzipping = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError)
    data, name = file.data, file.name
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                _check_size(archive, name)
        elif _ENCRYPTED in data:
            raise PasswordError
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            yield book
    except PasswordError:
        raise ActboostError(f"{name} has a password. Save a copy without one.") from None
    except (CalamineError, ParseError, KeyError, *unzipping) as error:
        if file.start.startswith(b"<"):
            raise ActboostError(
                f"{name} is a web page or XML under a workbook's name. "
                "Open it in a spreadsheet, and save it as .xlsx or CSV."
            ) from None
        if "limit" in str(error):
            raise ActboostError(
                f"{name}: a sheet spans more cells than the limit of 100,000,000. "
                "Delete any stray cell far from the table, or save the table as CSV."
            ) from None
        raise ActboostError(
            f"{name} is damaged or is not a workbook ({error}). Save it again, or as CSV."
        ) from None


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    """Measure the archive unpacked, with a text that cells share counted for each of them."""
    parts = archive.infolist()
    size = sum(part.file_size for part in parts)
    limits.check_bytes(size, name)
    if _SHARED not in archive.namelist():
        return
    lengths = dict(enumerate(map(len, archive.read(_SHARED).split(b"<si")[1:])))
    if max(lengths.values(), default=0) * size // _SHORTEST_USE < limits.MAX_BYTES:
        return
    for part in parts:
        if part.filename.startswith("xl/worksheets/"):
            with archive.open(part) as sheet:
                while block := sheet.read(1 << 22):
                    size += sum(lengths.get(int(i), 0) for i in _USE_OF_SHARED.findall(block))
                    limits.check_bytes(size, name)


def _sheet_name(book: "CalamineWorkbook", name: str, wanted: str | int) -> str:
    names = book.sheet_names
    for candidate in names:
        if fold(candidate) == fold(str(wanted)):
            return candidate
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ActboostError(
        f"{name} has no sheet {quote(str(wanted))}. Its sheets are {quote_some(names)}."
    )


def _likeliest_sheet(
    sheets: Iterable["CalamineSheet"], expect: Sequence[str]
) -> tuple["CalamineSheet | None", list[str]]:
    """Return the sheet with most expected names, or else most cells, and the others' names."""
    best, best_score, names = None, (0, 0), []
    for sheet in (sheet for sheet in sheets if sheet.height):
        names.append(sheet.name)
        top = {fold(cell_text(cell)) for row in sheet.to_python(nrows=30) for cell in row}
        score = (len(top.intersection(map(fold, expect))), sheet.height * sheet.width)
        if score > best_score:
            best, best_score = sheet, score
    return best, [name for name in names if best is not None and name != best.name]


def _records(
    sheet: "CalamineSheet", merges: Iterable[Any], formatted: list[tuple[int, set[int], Show]]
) -> Iterator[Record]:
    """Yield the rows. A cell that is merged downwards stands in each of the rows that it spans."""
    margin = sheet.start[1] if sheet.start else 0
    formatted = [(c - margin, r, s) for c, r, s in formatted if 0 <= c - margin < sheet.width]
    starting = defaultdict(list)
    for (top, left), (bottom, _) in merges:
        if top < bottom and 0 <= left - margin < sheet.width:
            starting[top].append((left - margin, bottom))
    merged: list[tuple[int, int, str]] = []
    for row, values in enumerate(sheet.iter_rows()):
        for column, rows, show in formatted:
            if row in rows and isinstance(number := values[column], float):
                values[column] = show(number)
        # A spreadsheet shows 15 digits. Any further ones are the noise of binary fractions.
        cells = [
            v if type(v) is str else f"{v:.15g}" if type(v) is float and abs(v) < 1e15 else _text(v)
            for v in values
        ]
        if (merged or row in starting) and any(cells):
            merged = [span for span in merged if span[1] >= row]
            for column, _, text in merged:
                cells[column] = text
            merged += [(column, last, cells[column]) for column, last in starting.get(row, ())]
        yield row + 1, cells


def _text(value: object) -> str:
    if isinstance(value, dt.timedelta) and value >= dt.timedelta():
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell_text(value)


def _check_fits(frame: pl.DataFrame) -> None:
    remedy = "Write .csv or .parquet instead."
    if frame.height >= _MAX_ROWS or frame.width > _MAX_COLUMNS:
        raise ActboostError(
            f"A sheet holds at most {_MAX_ROWS - 1:,} rows and {_MAX_COLUMNS:,} columns. {remedy}"
        )
    for cells in frame.select(pl.selectors.string()):
        for row in (cells.str.len_chars() > _MAX_LENGTH).arg_true()[:1]:
            key = frame.to_series(0)
            raise ActboostError(
                f"Where {key.name} is {quote(cell_text(key[row]))}, the column {quote(cells.name)} "
                f"has {len(cells[row]):,} characters, and a sheet holds at most {_MAX_LENGTH:,} in "
                f"a cell. {remedy}"
            )


def _fill(book: Any, frame: pl.DataFrame, choices: Mapping[str, Sequence[str]]) -> None:
    sheet = book.add_worksheet("rows")
    # The text format also keeps a label typed as 007 or 1-2 from becoming a number or a date.
    text = book.add_format({"num_format": "@"})
    bold = book.add_format({"num_format": "@", "bold": True})
    for column, cells in enumerate(frame.head(50)):
        longest = max(map(len, [cells.name, *map(cell_text, cells.to_list())]))
        style = None if cells.dtype.is_numeric() else text
        sheet.set_column(column, column, min(60, max(10, longest + 3)), style)
        _write_text(sheet, 0, column, cells.name, bold)
    for row, values in enumerate(frame.iter_rows(), 1):
        for column, value in enumerate(values):
            if type(value) in (int, float) and abs(value) < 1e15:  # NaN is not.
                sheet.write_number(row, column, value)
            elif content := cell_text(value):
                _write_text(sheet, row, column, content, text)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, frame.height, max(0, frame.width - 1))
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})

    for number, (name, answers) in enumerate(choices.items(), 1):
        if frame.height and len(answers):
            # A list written into the rule itself could hold neither commas nor many classes.
            listing = book.add_worksheet(f"choices{number}")
            listing.hide()
            for position, answer in enumerate(answers):
                _write_text(listing, position, 0, str(answer), text)
            rule = {
                "validate": "list",
                "source": f"=choices{number}!$A$1:$A${len(answers)}",
                "error_type": "warning",
                "error_message": "This is not one of the classes so far. Keep it as a new class?",
            }
            column = frame.get_column_index(name)
            sheet.data_validation(1, column, frame.height, column, rule)


def _write_text(sheet: Any, row: int, column: int, content: str, style: Any) -> None:
    if content.startswith("<r>") and content.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup, and would not escape it.
        sheet.write_rich_string(row, column, content[0], content[1], content[2:], style)
    else:
        sheet.write_string(row, column, content, style)
