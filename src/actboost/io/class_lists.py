"""Lists of classes as people give them: between commas, or in a file."""

import csv
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from actboost.io.cells import fold
from actboost.io.formats.base import File
from actboost.io.lists import listed
from actboost.io.read import load, read_table

_LIST_FILES = (".txt", ".csv", ".tsv", ".json")
_HEADERS = ("label", "labels", "class", "classes", "tag", "tags", "category")


def split_classes(lists: Iterable[str]) -> list[str]:
    """Return the classes in some lists. Each is a file, or names between commas as in CSV.

    Examples
    --------
    >>> split_classes(['"Photo, colour",Etching', "Print"])
    ['Photo, colour', 'Etching', 'Print']
    """
    names: list[str] = []
    for text in lists:
        if text.lower().endswith(_LIST_FILES) and "," not in text:
            names += read_classes(Path(text))
        else:
            names += chain(*csv.reader(text.splitlines(), skipinitialspace=True))
    return [name.strip() for name in names if name.strip()]


def read_classes(path: Path) -> list[str]:
    """Read a file of classes: one a line, all on one line, a JSON list or a table's column."""
    text = File(load(path), path.name).text().read().strip()
    if (items := listed(text)) is not None:
        return items
    if len(lines := text.splitlines()) > 1 and path.suffix.lower() == ".txt":
        return lines
    if any(word in fold(text) for word in _HEADERS):
        for column in read_table(path, expect=_HEADERS).cells:
            if fold(column.name) in _HEADERS and len(column):
                return column.to_list()
    cells = read_table(path, no_header=True).cells
    return list(cells.row(0) if cells.height == 1 else cells.to_series())
