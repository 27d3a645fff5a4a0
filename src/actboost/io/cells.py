"""A table's cells as text, and the small rules about text that readers and writers share."""

import datetime
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from actboost.words import count

# Compared in lower case. "none" is absent because it is so often a real category.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "(null)", "(blank)", "\\n"),
    *("?", "-", "--", "–", "—", ".", "#n/a", "#na", "#value!", "#div/0!", "#ref!", "#num!"),
    *("#name?", "#null!", "#spill!", "#calc!", "#nv", "#wert!", "#valeur!", "#n/d", "#¡valor!"),
    *("#" * width for width in range(3, 31)),  # a number in a spreadsheet column too narrow for it
)
# A spreadsheet saves true and false in the language of its menus.
_TRUE = "true wahr vrai verdadero vero waar verdadeiro sant sand sann tosi prawda pravda истина"
_FALSE = "false falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda ложь"
FLAGS = dict.fromkeys(_TRUE.split(), "true") | dict.fromkeys(_FALSE.split(), "false")
_INVISIBLE = re.compile(r"[\0\ufeff\u200b]|\x1b\[[0-9;]*m")  # The last is a terminal's colour code.

# The line on which a record of a text file or a sheet starts, and its cells.
Record = tuple[int, list[str]]


@dataclass
class Table:
    """What was read from one source.

    Attributes
    ----------
    cells
        String columns with "" for a blank, and list columns of floats for vectors. A table read
        with `keep_types` may also have columns of numbers and dates.
    name
        What messages call the source.
    lines
        Where each row starts in the source, counted from 1 in `unit`s.
    notes
        Sentences for the user about choices made while reading.
    decimal
        The decimal mark that the format suggests, for numbers that leave it open.
    typed
        Whether the format tells numbers from text, which makes `decimal` a fact.
    sheet, sheets
        The sheet that was read, and all the visible ones, if the source is a workbook.
    header_row, no_header
        The line that gave the column names, in a text file or a sheet; or that none did.
    top
        The first records of a text file or a sheet, among which the header was sought.
    label_tag
        The Label Studio tag whose answers are in the column `label`.
    types
        The types of columns, where the format says what they are.
    places
        Each row's number, if some numbers are taken by blank rows that were passed over.
    """

    cells: pl.DataFrame
    name: str = "the table"
    lines: pl.Series | None = None
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    decimal: str = "."
    typed: bool = False
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    header_row: int | None = None
    no_header: bool = False
    top: list[Record] = field(default_factory=list)
    label_tag: str | None = None
    types: dict[str, str] = field(default_factory=dict)
    places: pl.Series | None = None

    @property
    def numbers(self) -> pl.Series:
        """Each row's number, from 1. It is the row's id unless a column gives one."""
        return (
            pl.int_range(1, len(self.cells) + 1, eager=True) if self.places is None else self.places
        )

    @property
    def options(self) -> dict[str, Any]:
        """The options of `read_table` that find this very table again."""
        found = {"sheet": self.sheet, "header_row": self.header_row, "no_header": self.no_header}
        return {name: value for name, value in found.items() if value}

    def note(self, text: str) -> None:
        """Tell the user of a choice that was made in reading the table."""
        self.notes.append(f"{self.name}: {text}")

    def filter(self, keep: pl.Series) -> "Table":
        """Return the table with only the rows for which `keep` is true."""
        lines = pl.int_range(1, len(keep) + 1, eager=True) if self.lines is None else self.lines
        places = None if self.places is None else self.places.filter(keep)
        cells, notes = self.cells.filter(keep), list(self.notes)
        return replace(self, cells=cells, lines=lines.filter(keep), places=places, notes=notes)

    def pass_over(self, blank: Sequence[int], *, numbered: bool) -> None:
        """Note that blank rows stood on these lines. If `numbered`, each takes a row number."""
        if not blank:
            return
        self.note(f"passed over {count(len(blank), 'blank row')}, first on {self.unit} {blank[0]}.")
        if numbered and self.lines is not None:
            self.places = self.numbers + pl.Series(blank).search_sorted(self.lines.cast(pl.Int64))

    def line(self, row: int) -> str:
        """Say where the row at this position stands, such as "line 7"."""
        return f"{self.unit} {row + 1 if self.lines is None else self.lines[int(row)]}"

    def place(self, row: int) -> str:
        """Return the source and line of the row at this position."""
        return f"{self.name}, {self.line(row)}"


def fold(text: str) -> str:
    """Return a name or label as it is compared: without case, padding or Unicode variants."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(visible.casefold().split())


def is_missing(cells: pl.Series, words: Sequence[str] = MISSING) -> pl.Series:
    """Tell which cells are null or, but for case and padding, one of the `words` for missing."""
    # No such word is this long, and lowering the case of a whole document would be slow.
    start = pl.first().str.strip_chars().str.head(100).str.to_lowercase()
    return cells.to_frame().select(start.is_in(list(words)).fill_null(True)).to_series()


def cell_text(value: object) -> str:
    """Return a typed value from a workbook or JSON, as a person would write it."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def unique_names(header: Iterable[str]) -> list[str]:
    """Return column names without padding. A blank becomes `column_3` and a repeat `name_2`."""
    written = [unicodedata.normalize("NFC", name).lstrip("\ufeff").strip() for name in header]
    taken = set(written)
    names: dict[str, None] = {}
    for position, name in enumerate(written, 1):
        if not name or name in names:
            stem, number = (name, 2) if name else ("column", position)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
        names[name] = None
    return list(names)


def printable(text: str) -> str:
    """Return the text with control codes spelled out, so that a terminal cannot act on them."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]",
        lambda code: code[0].encode("unicode_escape").decode(),
        text,
    )


def quote(text: str) -> str:
    """Return a user's text, made short and harmless for a message."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def quote_some(texts: Iterable[str], most: int = 12) -> str:
    """Return the first few texts, quoted, and a count of the rest."""
    texts = list(texts)
    shown = ", ".join(map(quote, texts[:most]))
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
