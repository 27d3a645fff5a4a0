"""A table that awaits its set-up, as the page previews it."""

import re
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import polars as pl

from actboost.errors import ActboostError
from actboost.features import embedding
from actboost.features.schema.columns import Column, describe_column, infer_columns
from actboost.io.guesses import guess_texts, reader_for
from actboost.io.ids import check_ids
from actboost.io.read import find_column
from actboost.project import offers
from actboost.project.reading import TableOptions, read
from actboost.tasks import TASKS, get_task
from actboost.web.cards import Json
from actboost.web.presenter import describe_input
from actboost.web.remedies import for_page

_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|key|uuid))|.*[a-z](Id|ID)")
_LABEL_NAMES = ("label", "labels", "target")
_EXAMPLES, _EXAMPLE_LENGTH = 4, 80


class Draft:
    """A table that has been read, and how its columns would be taken.

    Attributes
    ----------
    reading
        The options that give this very table again, whichever columns are then named.
    stamp
        Changes when the file does.
    """

    def __init__(self, data: Path, project: Path, options: TableOptions) -> None:
        self.data, self._project, self._asked = data, project, options
        self.stamp = _stamp(data)
        self._table = read(data, **options)
        if not self._table.cells.height:
            raise ActboostError(f"{self._table.name} has no rows to label.")
        self._columns = infer_columns(
            self._table, decimal=options.get("decimal"), dates=options.get("dates")
        )
        given = {name: value for name, value in options.items() if value is not None}
        self.reading = cast(TableOptions, given | self._table.options)

    def is_current(self, options: TableOptions) -> bool:
        """Tell whether reading the file now, with these options, would give this table."""
        return options in (self._asked, self.reading) and self.stamp == _stamp(self.data)

    def preview(self) -> Json:
        """Return each column's reading, and the likely id and label columns."""
        names = self._table.cells.columns
        return {
            "file": self.data.name,
            "project": self._project.name,
            "rows": self._table.cells.height,
            "notes": list(map(for_page, self._table.notes)),
            "reading": self.reading,
            "stamp": self.stamp,
            "tasks": [
                {"name": task.name, "goals": offers(task), **describe_input(task)}
                | {"goals_if_checking": offers(task, checking=True)}
                for task in map(get_task, TASKS)
            ],
            "embedding": {"offer": embedding.OFFER, "installed": bool(find_spec("fastembed"))},
            "sheets": self._table.sheets,
            "top": [(line, _examples(cells)) for line, cells in self._table.top],
            "id": next(filter(self._is_id, names), None),
            "label": next((name for name in names if name.lower() in _LABEL_NAMES), None),
            "columns": [self._describe(column) for column in self._columns],
        }

    def labels(self, column: str, classes: list[str], task: str) -> Json:
        """Return the classes that a column would give, commonest first, and what is left out."""
        name = find_column(self._table.cells.columns, column)
        kind, decimal = get_task(task), self.reading.get("decimal")
        _, labels, _, notes = kind.read_labels(self._table, str(name), classes, decimal=decimal)
        return {"counts": Counter(labels).most_common(), "notes": list(map(for_page, notes))}

    def guesses(self, column: str, classes: list[str], task: str) -> Json:
        """Return how often a column guesses each label, and how many cells have other text."""
        cells = self._table.cells[find_column(self._table.cells.columns, column)]
        texts, counts = Counter(filter(None, guess_texts(cells))), Counter[str]()
        kind = get_task(task)
        reader = reader_for(kind)
        known = classes if len(classes) > 1 else [*classes, *reader.likely_classes(texts)]
        for n, label in zip(texts.values(), reader.labels(texts, known), strict=True):
            if label is not None:
                counts[kind.format(label)] += n
        return {"counts": counts.most_common(), "stray": texts.total() - counts.total()}

    def _is_id(self, name: str) -> bool:
        try:
            return bool(_ID_NAME.fullmatch(name) and len(check_ids(self._table, name)))
        except ActboostError:
            return False

    def _describe(self, column: Column) -> Json:
        cells = self._table.cells[column["name"]].head(1000)
        examples = []
        if cells.dtype == pl.String:
            examples = cells.filter(cells != "").unique(maintain_order=True).to_list()
        reading = describe_column(column)
        details = [reading] if reading != column["type"] else []
        return {
            "name": column["name"],
            "type": column["type"],
            "examples": _examples(examples),
            "note": for_page(" ".join(column["notes"] or details)),
        }


def _examples(cells: list[str]) -> list[str]:
    return [cell[:_EXAMPLE_LENGTH] for cell in cells if cell][:_EXAMPLES]


def _stamp(path: Path) -> str:
    try:
        found = path.stat()
    except OSError:  # reading it says why
        return ""
    return f"{found.st_mtime_ns}-{found.st_size}"
