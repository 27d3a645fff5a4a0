"""What every file format provides, and what it is given."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, TextIO

import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import Table, quote

_START_BYTES = 20_000
_ACCENTED_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}")


@dataclass
class File:
    """The unpacked bytes of a file, its name and its extension in lower case."""

    data: bytes
    name: str
    suffix: str = ""
    notes: list[str] = field(default_factory=list)

    @cached_property
    def start(self) -> bytes:
        """The first bytes, without a byte-order mark, leading space or the zeros of UTF-16."""
        return self.data[:_START_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")

    def note(self, text: str) -> None:
        """Tell the user of a choice that was made in reading the file."""
        self.notes.append(f"{self.name}: {text}")

    def text(self, encoding: str | None = None) -> TextIO:
        """Return the file as a stream of text. Without an `encoding`, chardet names one."""
        import chardet

        data, kind, guessed = self.data, "text/plain", encoding is None
        if encoding is None:
            guess = chardet.detect(data, prefer_superset=True, max_bytes=len(data) + 1)
            encoding, kind = guess["encoding"] or "utf-8", guess["mime_type"] or kind
        try:
            whole = data.decode(encoding)
        except LookupError:
            raise ActboostError(
                f'{quote(encoding)} is not an encoding. Try `encoding="utf-8"` or windows-1252.'
            ) from None
        except UnicodeError as error:
            line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
            found = "" if kind.startswith("text/") else f", but of the type {kind}"
            raise ActboostError(
                f"{self.name}, line {line}: this is not {encoding} text{found}. Name its encoding "
                "with `encoding=`; or, if it is a workbook or an archive, give it that extension."
            ) from None
        legacy = guessed and not encoding.lower().startswith("utf") and not whole.isascii()
        if legacy and (word := _ACCENTED_WORD.search(whole)):
            self.note(
                f"guessed the encoding {encoding}, which gives {quote(word[0])}. If that looks "
                'wrong, name the right one, as in `encoding="windows-1252"`.'
            )
        # As a stream, a large file takes far less memory than as a string.
        text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        if text.read(1) != "\ufeff":
            text.seek(0)
        return text


@dataclass(frozen=True)
class ReadOptions:
    """What the caller knows about a file.

    Attributes
    ----------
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

    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    no_header: bool | None = None
    expect: Sequence[str] = ()
    keep_types: bool = False

    @property
    def is_batch(self) -> bool:
        """Whether the file is read for its answers."""
        return tuple(self.expect) == ("row_id", "label")


@dataclass(frozen=True)
class WriteOptions:
    """The extension of the file to write, and `choices` and `raw` as `write_table` takes them."""

    suffix: str
    choices: Mapping[str, Sequence[str]] | None
    raw: bool


class Format:
    """Recognises, reads and writes one kind of file.

    Attributes
    ----------
    suffixes, written
        The extensions that always mean this format, and those under which it is written.
    signature
        A pattern for how such a file begins, by which it is recognised under another extension.
    packable
        Whether it can be written inside a .gz.
    """

    suffixes: Sequence[str] = ()
    written: Sequence[str] = ()
    signature = b""
    packable = True

    def recognises(self, file: File) -> bool:
        """Tell whether a file's content is in this format."""
        return bool(self.signature and re.match(self.signature, file.start))

    def read(self, file: File, options: ReadOptions) -> Table:
        """Return the file's table, or raise an ActboostError that names the cause."""
        raise NotImplementedError

    def write(self, chunks: Iterable[pl.DataFrame], out: IO[bytes], options: WriteOptions) -> None:
        """Write frames with the same columns as one table."""
        raise NotImplementedError


class Unsupported(Format):
    """A format that is recognised only so that it is not taken for broken text."""

    def __init__(self, kind: str, suffixes: str, signature: bytes = b"") -> None:
        self._kind, self.suffixes, self.signature = kind, suffixes.split(), signature

    def read(self, file: File, options: ReadOptions) -> Table:
        raise ActboostError(
            f"{file.name} is {self._kind} file, which actboost does not read. Export a table as "
            "CSV, Parquet or .xlsx, and references as RIS or in PubMed's format."
        )


def vectors_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with each vector as a text such as [0.5, 1.0]."""
    numbers = pl.element().cast(pl.String).fill_null("null")
    return frame.with_columns(
        ("[" + pl.selectors.list().list.eval(numbers).list.join(", ") + "]").name.keep()
    )
