"""Write a table to standard output or, atomically, to a file."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import printable
from actboost.io.formats import FORMATS, Format
from actboost.io.formats.base import WriteOptions
from actboost.io.formats.delimited import csv_texts

StrPath = str | os.PathLike[str]

_CELLS_PER_CHUNK = 1_000_000
# Other batches are for people. Nobody labels by reading a vector, and it overflows a cell.
_BATCHES_WITH_VECTORS = (".parquet", ".pq", ".jsonl", ".ndjson")


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: StrPath | None = None,
    *,
    protect: Iterable[StrPath | None] = (),
    choices: Mapping[str, Sequence[str]] | None = None,
    raw: bool = False,
) -> int:
    """Write a frame, or frames with the same columns one after another, and count the rows.

    Parameters
    ----------
    path
        Its extension gives the format. None or "-" is standard output, which takes UTF-8 CSV.
    protect
        Files that must not be replaced, under whatever name.
    choices
        For a batch, the answers on offer in each column that is to be filled in. Excel shows
        them in a drop-down, and JSON becomes Label Studio's tasks. These and CSV files
        leave out vectors.
    raw
        Write CSV for a program: no apostrophe before a formula, and no byte-order mark.
    """
    heights: list[int] = []
    chunks = _chunks([table] if isinstance(table, pl.DataFrame) else table, heights)
    if path is None or path == "-":
        _print(chunks)
        return sum(heights)
    check_destination(path, protect)
    path = Path(path)
    if choices is not None and _suffix(path) not in _BATCHES_WITH_VECTORS:
        chunks = (chunk.drop(pl.selectors.list()) for chunk in chunks)
    try:
        with replacing(path) as file, ExitStack() as stack:
            out: Any = file
            if path.suffix.lower() == ".gz":
                out = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            _format_for(path).write(chunks, out, WriteOptions(_suffix(path), choices, raw))
    except (OSError, pl.exceptions.ComputeError) as error:
        raise ActboostError(
            f"Cannot write {path}: {getattr(error, 'strerror', None) or error}. "
            "Check that there is room, and that no other program has the file open."
        ) from None
    return sum(heights)


def check_destination(path: StrPath | None, protect: Iterable[StrPath | None] = ()) -> None:
    """Refuse a path that `write_table` would refuse, before any slow work is done."""
    if path is None or path == "-":
        return
    path = Path(path)
    for kept in (Path(kept) for kept in protect if kept is not None):
        if path.exists() and kept.exists() and path.samefile(kept):
            raise ActboostError(
                f"Writing to {path} would destroy {kept.name}. Choose another name."
            )
    if path.is_dir():
        raise ActboostError(f"{path} is a folder. Name a file, such as {path / 'rows.csv'}.")
    if not path.parent.is_dir():
        raise ActboostError(f"There is no folder {path.parent}. Create it, or choose another.")
    _format_for(path)
    if path.is_file():
        with path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":
                raise ActboostError(f"{path} is a project or a database. Choose another name.")


def _chunks(frames: Iterable[pl.DataFrame], heights: list[int]) -> Iterator[pl.DataFrame]:
    """Yield the frames in slices of bounded size, even empty ones, and record their `heights`."""
    for frame in frames:
        heights.append(frame.height)
        lists = (c.list.len().max() for c in frame if isinstance(c.dtype, pl.List))
        width = frame.width + sum(size for size in lists if isinstance(size, int))
        step = max(1, _CELLS_PER_CHUNK // max(1, width))
        yield from frame.iter_slices(step) if frame.height else [frame]


def is_ris(path: StrPath | None) -> bool:
    """Tell whether this name asks for references."""
    return path is not None and _suffix(Path(path)) == ".ris"


def _format_for(path: Path) -> Format:
    for format in FORMATS:
        if _suffix(path) in format.written and (format.packable or path.suffix.lower() != ".gz"):
            return format
    raise ActboostError(
        f"Cannot write a file named {path.name}. "
        "End the name with .csv, .tsv, .xlsx, .parquet, .jsonl, .json or .ris."
    )


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole and on the disk."""
    if path.exists() and not path.is_file():
        # A device or a pipe must be written to, not replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".actboost-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _print(chunks: Iterable[pl.DataFrame]) -> None:
    out = sys.stdout
    try:
        out.flush()
        for text in csv_texts(chunks, ",", guarded=False):
            if out.isatty() or not hasattr(out, "buffer"):
                encoding, text = out.encoding or "utf-8", printable(text) if out.isatty() else text
                out.write(text.encode(encoding, "backslashreplace").decode(encoding))
                continue
            # An unbuffered stream may take only a part, and fails only when asked for the rest.
            rest = memoryview(text.encode())
            while rest:
                rest = rest[out.buffer.write(rest) or 0 :]
        out.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` has.
        raise
    except OSError as error:
        raise ActboostError(
            f"Standard output took only part of the table: {error.strerror}. "
            "Check that there is room where it goes."
        ) from None
