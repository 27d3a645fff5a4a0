"""A table whose labels are known, read as a project would read it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import polars as pl

from actboost.io.guesses import guess_texts
from actboost.io.read import find_column
from actboost.project.guesses.adding import guess_columns
from actboost.project.reading import Progress, TableOptions, features, notify, read_rows, reader_for
from actboost.tasks import get_task


class LabelledTable(NamedTuple):
    """A table as a project would give it to its learner, and its labels; None where blank.

    `guesses` has the learner's arguments for any guesses, about the labelled rows alone.
    `texts` has the columns that are embeddings in `X`, and `cells` has the labelled rows as
    they were read.
    """

    X: pl.DataFrame
    y: list[str | None]
    column_types: dict[str, str]
    unused: list[str]
    guesses: dict[str, Any]
    texts: pl.DataFrame
    cells: pl.DataFrame


def read_labelled(
    data: Any,
    label: str,
    *,
    ignore: Sequence[str] = (),
    column_types: Mapping[str, str] | None = None,
    embed: str | None = None,
    task: str = "class",
    guess: Sequence[str] = (),
    guess_confidence: Sequence[str] = (),
    progress: Progress | None = None,
    **options: Unpack[TableOptions],
) -> LabelledTable:
    """Read a table whose labels are known, to replay it. The options are `Project.create`'s."""
    table = read_rows(data, [label, *ignore], keep_types=True, **options)
    label = find_column(table.cells.columns, label)
    guessed = guess_columns(table.cells.columns, guess, guess_confidence, [label])
    roles = [label, *guessed, *filter(None, guessed.values())]
    reader = reader_for(table, roles, ignore, column_types or {}, embed, **options)
    rows, labels, classes, notes = get_task(task).read_labels(
        table, label, decimal=options.get("decimal")
    )
    notify([*(note for column in reader.columns for note in column["notes"]), *notes])
    known = dict(zip(rows, labels, strict=True))
    cells = table.cells[list(rows)]
    guesses = {
        "classes": sorted(classes) or None,
        "guesses": {name: guess_texts(cells[name]) for name in guessed},
        "guess_confidence": {name: cells[sure] for name, sure in guessed.items() if sure},
    }
    return LabelledTable(
        features(table.cells, reader.columns, reader.vectors(table.cells, progress)),
        [known.get(row) for row in range(table.cells.height)],
        reader.learner_types,
        [c["name"] for c in reader.columns if c["type"] == "ignore" and c["name"] not in roles],
        guesses if guessed else {},
        table.cells[list(rows), reader.embedded],
        cells,
    )
