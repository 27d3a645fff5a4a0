"""CSV and its relatives."""

import codecs
import csv
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, TextIO

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import Record, Table, quote
from actboost.io.formats.base import File, Format, ReadOptions, WriteOptions, vectors_as_text
from actboost.io.formats.grid import build_table
from actboost.io.formulas import guard

# csv.reader needs a separator even for one column. This one is a Unicode noncharacter.
_NO_DELIMITER = "\ufdd0"
_UNQUOTED_TAB = "unquoted-tab"
_DELIMITERS = {"tab": "\t", "\\t": "\t", _UNQUOTED_TAB: "\t", "space": " ", "none": _NO_DELIMITER}
_SAMPLE = 20_000
_HEADER_LINES = 30
_QUOTED = re.compile(r'"[^"]*"')
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
# Web of Science writes tab-delimited files in which a quote is ordinary text.
_WEB_OF_SCIENCE = "PT\tAU\t"
# A column's name is one or two words with no full stop, and a sentence is not.
_NAME = re.compile(r"\S{1,20}(?: \S{1,20})?(?<![.!?。])")
_SENTENCE_ENDS = (".", "!", "?", "。")
_REGULAR_SHARE = 0.8  # In a table, this share of the lines have the same number of separators.
_PLAIN_BYTES = bytes(range(32, 127)) + b"\t\r\n"


class Delimited(Format):
    """Text with a separator between its cells. clevercsv tells which, unless it is named."""

    written = (".csv", ".tsv", ".txt", "")

    def read(self, file: File, options: ReadOptions) -> Table:
        from clevercsv import Detector

        text = file.text(options.encoding)
        sample = _peek(text).replace("\0", "")
        if declared := _SEP_LINE.match(sample):
            sample = sample[len(text.readline()) :]
        given = options.delimiter if options.delimiter is not None else declared and declared[1]
        if given is None:
            dialect = Detector().detect(sample, delimiters=",;\t|")
            given = (dialect and dialect.delimiter) or ","
        delimiter = _DELIMITERS.get(given.lower(), given)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise ActboostError(
                f"`delimiter=` takes one character, tab, {_UNQUOTED_TAB}, space or none, "
                f"not {quote(given)}."
            )
        quoted = given.lower() != _UNQUOTED_TAB and not sample.startswith(_WEB_OF_SCIENCE)
        spaced = _is_spaced(sample, delimiter)
        records = _records(text, file.name, delimiter, spaced, quoted, lines_read=bool(declared))
        table = build_table(records, file.name, options, unit="line", length=_n_lines(file))
        table.decimal = "," if delimiter == ";" else "."
        return table

    def write(self, chunks: Iterable[pl.DataFrame], out: IO[bytes], options: WriteOptions) -> None:
        texts = csv_texts(chunks, "\t" if options.suffix == ".tsv" else ",", not options.raw)
        if options.raw:
            out.writelines(text.encode() for text in texts)
            return
        # Excel garbles UTF-8 that has no byte-order mark, and some programs trip over one. So only
        # a file that is more than plain ASCII gets it, which is known once the last row is written.
        plain = True
        with tempfile.SpooledTemporaryFile(max_size=1 << 28) as body:
            for data in map(str.encode, texts):
                plain = plain and not data.translate(None, _PLAIN_BYTES)
                body.write(data)
            body.seek(0)
            out.write(b"" if plain else codecs.BOM_UTF8)
            shutil.copyfileobj(body, out)


class Sentences(Format):
    """One text on each line, in which commas and quotes are punctuation."""

    def recognises(self, file: File) -> bool:
        start = _QUOTED.sub('""', file.start.decode(errors="replace"))
        lines = [line.strip(" ") for line in start.splitlines() if line.strip()]
        # Punctuation has a space after it, and a separator seldom has.
        if 2 * sum(bool(re.search(r"[,;|](?! )|\t", line)) for line in lines) >= len(lines):
            return False
        counts = Counter((m, line.count(m)) for line in lines for m in ",;|" if m in line)
        regular = max(counts.values(), default=0) >= _REGULAR_SHARE * len(lines)
        ended = [line.endswith(_SENTENCE_ENDS) for line in lines]
        named = bool(re.fullmatch(r"\w+", lines[0]))
        prose = (named or ended[0]) and 2 * sum(ended) > len(lines)
        return sum([named or file.suffix == ".txt", prose, not regular]) >= 2

    def read(self, file: File, options: ReadOptions) -> Table:
        text = file.text(options.encoding)
        quoted = not (options.no_header and file.suffix == ".txt")
        first = next(iter(_peek(text).lstrip().splitlines()), "").strip()
        if not (options.header_row or options.no_header or re.fullmatch(r"(?a)\w+", first)):
            if _NAME.fullmatch(first):
                file.note(f"took {quote(first)} as a header. If it is none, use `no_header=True`.")
            else:
                file.note(
                    "read each line as one row. If the first is a header, use `header_row=1`."
                )
                options, quoted = replace(options, no_header=True), False
        records = _records(text, file.name, _NO_DELIMITER, False, quoted, 0)
        table = build_table(records, file.name, options, unit="line", length=_n_lines(file))
        if table.no_header:
            table.cells.columns = ["text"]
        return table


def csv_texts(chunks: Iterable[pl.DataFrame], separator: str, guarded: bool) -> Iterator[str]:
    """Yield the header and then each chunk as CSV. If `guarded`, no cell runs as a formula."""
    for number, chunk in enumerate(chunks):
        header = [pl.DataFrame([chunk.columns], orient="row")] if number == 0 else []
        for frame in [*header, vectors_as_text(chunk)]:
            frame = frame.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
            texts = (guard(c) if guarded else c for c in frame if c.dtype == pl.String)
            # polars would write an empty string as "".
            frame = frame.with_columns(column.replace("", None) for column in texts)
            yield frame.write_csv(separator=separator, include_header=False)


def _peek(text: TextIO) -> str:
    """Return the first lines, and leave them to be read again."""
    start = text.tell()
    sample = text.read(_SAMPLE) + text.readline(_SAMPLE)
    text.seek(start)
    return sample


def _n_lines(file: File) -> int:
    return file.data.count(b"\n") or file.data.count(b"\r")


def _is_spaced(sample: str, delimiter: str) -> bool:
    """Tell whether a space after a separator is layout: the header has one after each."""
    rows = (line.split(delimiter) for line in _QUOTED.sub("x", sample).splitlines()[:_HEADER_LINES])
    header = max((list(filter(str.strip, row)) for row in rows), key=len, default=[])
    return delimiter == " " or (len(header) > 1 and all(name[0] == " " for name in header[1:]))


def _records(
    text: TextIO, name: str, delimiter: str, spaced: bool, quoted: bool, lines_read: int
) -> Iterator[Record]:
    def lines() -> Iterator[str]:
        while content := text.readline(limits.MAX_LINE_LENGTH + 1):
            if len(content) > limits.MAX_LINE_LENGTH:
                raise ActboostError(
                    f"{name}, line {line}: the line is longer than the limit of "
                    f"{limits.MAX_LINE_LENGTH:,} characters. Check that the file is a table."
                )
            yield content

    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH))
    reader = csv.reader(
        lines(),
        delimiter=delimiter,
        skipinitialspace=spaced,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    line = lines_read + 1
    try:
        for cells in reader:
            if len(cells) > limits.MAX_COLUMNS:
                limits.check_shape(1, len(cells), f"{name}, line {line}")
            yield line, cells
            line = lines_read + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.long_cell(f"{name}, line {line}") from None
        raise ActboostError(
            f"{name}, line {line}: a quote is never closed, or text follows the closing quote. "
            'Close it, and write a quote inside a quoted cell as "". If tabs separate the cells '
            f'and quotes are ordinary text, use `delimiter="{_UNQUOTED_TAB}"`; if spaces do, space.'
        ) from None
