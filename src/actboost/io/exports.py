"""Recognise a table that actboost exported, so that its predictions are never taken for facts."""

import re

import polars as pl

from actboost.io.cells import fold

MODEL_LABELLED = "model-labelled"
OLD = "old"  # a label that came with the table to be checked, and was not
_SOURCES = ("given", "predicted", MODEL_LABELLED, OLD)
_AFTER_LABEL = re.compile(
    "low|high|answers|screening|rank|copy_of|included|old_label|check|p_.*|tag_.*"
)


def predicted_rows(cells: pl.DataFrame) -> pl.Series:
    """Return which rows have a label that no person gave, going by their `source`."""
    return _sources(cells).is_in(["predicted", MODEL_LABELLED, OLD])


def added_columns(cells: pl.DataFrame) -> list[str]:
    """The columns that an export added to the user's, or none if this is no export."""
    keys = {name: fold(name) for name in cells.columns}
    if "label" not in keys.values() or not _sources(cells).is_in(_SOURCES).any():
        return []
    label = list(keys.values()).index("label")
    return [
        name
        for position, (name, key) in enumerate(keys.items())
        if key in ("row_id", "label", "source", "confidence")
        or (position > label and _AFTER_LABEL.fullmatch(key))
    ]


def _sources(cells: pl.DataFrame) -> pl.Series:
    for column in cells:
        if fold(column.name) == "source" and column.dtype == pl.String:
            word = column.str.strip_chars().str.head(100).str.normalize("NFKC")
            return word.str.to_lowercase().str.replace_all(r"^\W+|\W+$", "")
    return pl.repeat("", cells.height, eager=True)
