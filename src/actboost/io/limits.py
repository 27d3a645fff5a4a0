"""The sizes past which a table is refused. docs/reference/files.md lists them."""

from actboost.errors import ActboostError

MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 16_384
MAX_CELLS = 200_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_LINE_LENGTH = 16_000_000
MAX_CLASSES = 1_000
MAX_PEOPLE = 1_000
MAX_NAME_LENGTH = 100  # of a person
MAX_CLASS_LENGTH = 500
MAX_DESCRIPTION_LENGTH = 5_000


def check_length(text: str, most: int, what: str) -> None:
    """Refuse a name or a description that is longer than `most` characters."""
    if len(text) > most:
        raise ActboostError(
            f"{what} may have {most:,} characters, but {text[:30]!r}… has {len(text):,}. "
            "Shorten it."
        )


def check_bytes(size: int, name: str) -> None:
    """Refuse a file of `size` bytes, unpacked, if that is past the limit."""
    if size > MAX_BYTES:
        raise ActboostError(
            f"{name} holds more than {MAX_BYTES / 1024**3:g} GB of data, which is the limit. "
            "Split it, or leave out columns."
        )


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table with too many columns or cells."""
    if columns > MAX_COLUMNS:
        raise ActboostError(
            f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Leave some out, or store vectors as one list column in Parquet."
        )
    if rows * columns > MAX_CELLS:
        raise ActboostError(
            f"{name} has {rows:,} rows of {columns:,} columns; the limit is {MAX_CELLS:,} cells. "
            "Split it, or leave out columns."
        )


def long_cell(place: str) -> ActboostError:
    """The error for a cell past the limit."""
    return ActboostError(
        f"{place}: a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters. "
        "Shorten it, or look there for a quote that is never closed."
    )
