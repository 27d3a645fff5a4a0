"""Lists of classes as people give them: between commas, or in a file."""

import csv
from collections.abc import Iterable
from pathlib import Path

from actboost.io.formats.base import File
from actboost.io.lists import listed
from actboost.io.read import load

_LIST_FILES = (".txt", ".csv", ".tsv", ".json")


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
            names += [
                n for row in csv.reader(text.splitlines(), skipinitialspace=True) for n in row
            ]
    return [name.strip() for name in names if name.strip()]


def read_classes(path: Path) -> list[str]:
    """Read a file of classes: one a line, or all on one line between commas, or a JSON list."""
    text = File(load(path), path.name).text().read().strip()
    if (items := listed(text)) is not None:
        return items
    lines = text.splitlines()
    if len(lines) > 1 and path.suffix.lower() == ".txt":
        return lines
    rows = list(csv.reader(lines, delimiter="\t" if "\t" in text else ",", skipinitialspace=True))
    return rows[0] if len(rows) == 1 else [row[0] for row in rows if row]
