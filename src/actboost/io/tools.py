"""The exports of labelling tools: Prodigy, Argilla, doccano and Mechanical Turk.

Label Studio, which also takes our batches, has a module of its own.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import Table, fold, quote_some
from actboost.io.lists import listed
from actboost.io.typed import all_as_text


def as_batch(table: Table) -> Table:
    """Give a tool's export the columns `row_id` and `label`. Leave any other table as it is."""
    cells, names = table.cells, table.cells.columns
    if "WorkerId" in names and (answers := [n for n in names if n.startswith("Answer.")]):
        label = cells[_question(table, answers)].alias("label")
        inputs = cells.select("^Input[.].*$").rename(lambda name: name.removeprefix("Input."))
        cells = inputs.with_columns(label, *cells.select("^(WorkerId|AssignmentStatus)$"))
    elif "_task_hash" in names:
        if "accept" in names:
            cells = cells.drop("label", strict=False).rename({"accept": "label"})
        if "row_id" not in names and "meta" in names:
            cells = cells.with_columns(row_id=pl.col("meta").str.json_path_match("$.row_id"))
            cells = cells.with_columns(pl.col("row_id").fill_null(""))
    elif answers := [name for name in names if name.endswith(".responses")]:
        return _one_row_a_response(table, _question(table, answers))
    return replace(table, cells=cells)


def status_column(cells: pl.DataFrame) -> str | None:
    """Return the column in which Prodigy or Mechanical Turk says whether an answer stands."""
    if {"_task_hash", "answer"} <= set(cells.columns):
        return "answer"
    return "AssignmentStatus" if "AssignmentStatus" in cells else None


def withdrawn(cells: pl.DataFrame, labels: pl.Series) -> pl.Series:
    """Tell which labels are no answers: they were rejected or ignored, or nobody saw the row."""
    if status := status_column(cells):
        return _words(cells[status]).is_in(["reject", "rejected", "ignore"])
    # doccano exports the rows that have not been labelled yet with an empty list.
    return (labels == "[]") & ({"id", "Comments"} <= set(cells.columns))


def with_rejections_as_labels(table: Table, column: str, classes: Sequence[str]) -> Table:
    """Read Prodigy's "reject" of one of two classes as the other class."""
    if len(classes) != 2 or status_column(table.cells) != "answer":
        return table
    others = {fold(name): other for name, other in zip(classes, classes[::-1], strict=True)}
    other = _words(table.cells[column]).replace_strict(others, default=None)
    rejected = (pl.col("answer") == "reject") & other.is_not_null()
    label = pl.when(rejected).then(other).otherwise(all_as_text(table.cells[column])).alias(column)
    answer = pl.when(rejected).then(pl.lit("accept")).otherwise("answer").alias("answer")
    return replace(table, cells=table.cells.with_columns(label, answer))


def _words(column: pl.Series) -> pl.Series:
    return all_as_text(column).str.strip_chars().str.to_lowercase()


def _question(table: Table, columns: list[str]) -> str:
    """Return the column of answers: the only one, or the one whose question is called "label"."""
    found = [name for name in columns if "label" in name.split(".")] or columns
    if len(found) > 1:
        raise ActboostError(
            f"{table.name}: the labels could be in {quote_some(found)}. Delete all but one of them."
        )
    return found[0]


def _one_row_a_response(table: Table, column: str) -> Table:
    """Spread Argilla's lists of responses, and of their users, over a row for each."""
    parts = {"label": column, "who": f"{column}.users", "status": f"{column}.status"}
    parts = {part: name for part, name in parts.items() if name in table.cells}
    texts = table.cells.select(**{p: all_as_text(table.cells[name]) for p, name in parts.items()})
    responses = [
        {"row": row, "who": "", "status": "submitted"} | dict(zip(parts, response, strict=True))
        for row, cells in enumerate(texts.iter_rows())
        for response in zip(*(listed(cell) or () for cell in cells), strict=False)
    ]
    given = pl.DataFrame(
        responses, {"row": pl.Int64, **dict.fromkeys(("label", "who", "status"), pl.String)}
    )
    if drafts := int((given["status"] != "submitted").sum()):
        table.note(f"passed over {drafts:,} of its responses, which were not submitted.")
    given = given.filter(status="submitted")
    cells = table.cells.drop(parts.values())[given["row"]].with_columns(given["label", "who"])
    lines = None if table.lines is None else table.lines.gather(given["row"])
    return replace(table, cells=cells, lines=lines, places=None)
