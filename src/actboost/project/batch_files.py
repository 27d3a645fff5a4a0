"""The form of a batch: rows laid out to be labelled, and the labels read back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

import polars as pl

from actboost.errors import ActboostError
from actboost.io import label_studio, tools
from actboost.io.batches.answers import Answers, find_id_column, names_people, read_answers
from actboost.io.cells import Table, fold, quote, quote_some
from actboost.io.exports import predicted_rows
from actboost.io.formulas import unguard
from actboost.io.ids import sure_positions
from actboost.io.labels import find_class
from actboost.io.read import find_column
from actboost.project import reading
from actboost.project.layout import OutputLayout
from actboost.project.reading import FileOptions, FilePath
from actboost.project.storage import written
from actboost.project.storage.answers import Answer
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

Kind = Literal["batch", "cut batch", "export", "review", "conflicts", "history", "foreign"]


class _Typed(Table):
    """Labels that came in no file. `lines` has the id of each one's row."""

    def place(self, row: int) -> str:
        return self.line(row).replace("row", "Row", 1)


def batch_frame(project: "Project", rows: Sequence[int], *added: pl.Series) -> pl.DataFrame:
    """Return `row_id`, the cells, and the `added` columns or else an empty `label`."""
    columns = added or [text_column("label", [""] * len(rows))]
    layout = OutputLayout.of(project.rows)
    return layout.batch(project.rows.row_ids(rows), project.rows.cells(rows), columns)


def answers_frame(project: "Project", answers: list[Answer], *fields: str) -> pl.DataFrame:
    """Return a table with the `row_id` and these fields of each answer."""
    columns = {name: [getattr(answer, name) for answer in answers] for name in fields}
    types = {name: pl.Boolean if name == "undone" else pl.String for name in fields}
    ids = project.rows.row_ids([answer.row for answer in answers])
    return pl.DataFrame(columns, types).insert_column(0, ids)


def text_column(name: str, texts: Iterable[str | None]) -> pl.Series:
    """Return a column that is text even if it is empty."""
    return pl.Series(name, list(texts), pl.String)


def write_batch(
    project: "Project", frame: pl.DataFrame, output: FilePath | None, raw: bool
) -> pl.DataFrame:
    """Write a table whose `label` column is to be filled in, and return it."""
    project.outputs.write(frame, output, raw=raw, batch=True)
    return frame


def read_returned(project: "Project", source: Any, **options: Unpack[FileOptions]) -> Table:
    """Read a file or a frame that may hold answers. Its ids, if any, are called `row_id`."""
    table = reading.read(source, expect=("row_id", "label"), **options)
    ids = find_id_column(table.cells.columns, batch_frame(project, []).columns)
    return replace(table, cells=table.cells.rename({ids: "row_id"})) if ids else table


def answers_in(project: "Project", table: Table) -> Answers:
    """Return the answers in a table that has come back, its changed predictions among them.

    Each class has its present name.
    """
    task, classes = project.task, project.classes
    if has(table, "row_id", "label", "source"):
        task.layout.check_returned(table, partial(_labels_of, project))
        table = _with_edits_given(project, table)
    found = _read(project, table, classes)
    if names := _outdated_names(project, found):
        found = _read(project, table, [*classes, *names])
        found.labels[:] = [task.format(task.renamed(task.restore(y), names)) for y in found.labels]
        found.notes.extend(
            f"{table.name}: took {quote(old)} for {quote(new)}, as it is now called. To have "
            "both, add it with `set_classes()` and teach the file again."
            for old, new in names.items()
        )
    is_plain = kind_of(project, table) in ("batch", "cut batch", "foreign")
    if is_plain and not label_studio.is_export(table.cells.columns):
        known = set(map(fold, [*project.rows.reader.names, tools.status_column(table.cells) or ""]))
        added = [name for name in added_columns(project, table) if fold(name) not in known]
        if unread := [name for name in added if not names_people(name)]:
            found.notes.append(f"{table.name}: passed over the columns {quote_some(unread)}.")
    return found


def _labels_of(project: "Project", row_ids: pl.Series) -> list[Collection[str] | None]:
    """Return the labels that each row has had, given or in one of the latest exports."""
    known: dict[int, set[str]] = defaultdict(set)
    pairs = [(answer.row, answer.label) for answer in project.ledger.history()]
    for export in written.predictions(project.store):
        pairs += export.select("row", "label").rows()
    for row, label in pairs:
        known[row].add(label or "")
    positions = sure_positions(row_ids, project.rows.row_ids())
    return [None if row is None else known.get(row, [""]) for row in positions]


def _with_edits_given(project: "Project", table: Table) -> Table:
    """Return an export with the source "given" on each row whose prediction was changed.

    The model's predictions of today cannot tell, because they may have moved since. So the file is
    compared with the exports that the project remembers, and known by its confidences or intervals.
    """
    layout = project.task.layout
    if not has(table, layout.mark):
        return table
    found = {
        n: find_column(table.cells.columns, n) for n in ("row_id", "label", "source", layout.mark)
    }
    if any(table.cells[column].dtype != pl.String for column in found.values()):
        return table
    cells = pl.DataFrame({n: unguard(table.cells[c].str.strip_chars()) for n, c in found.items()})
    returned = cells.with_row_index("line").filter(predicted_rows(cells), pl.col("label") != "")
    returned = returned.with_columns(row=sure_positions(returned["row_id"], project.rows.row_ids()))
    returned, sent = returned.drop_nulls("row"), written.predictions(project.store)
    if returned.is_empty() or not (lines := layout.edited_lines(returned, sent)):
        return table
    source = table.cells[found["source"]].clone().scatter(lines, "given")
    note = f"{table.name}: took {count(len(lines), 'changed prediction')} as given labels."
    return replace(table, cells=table.cells.with_columns(source), notes=[*table.notes, note])


def read_typed(project: "Project", labels: Mapping[Any, Any]) -> tuple[list[Any], list[str]]:
    """Return the labels given by `row_id`, each text read as a batch's would be, and notes."""
    task, classes = project.task, project.classes
    texts = {k: str(y) for k, y in labels.items() if task.single_class or isinstance(y, str)}
    cells = pl.DataFrame({"label": texts.values()}, {"label": pl.String})
    table = _Typed(cells, "Your answers", pl.Series(map(str, texts), dtype=pl.String))
    earlier, ids = earlier_labels(project), list(texts)
    rows, read, _, notes = task.read_labels(table, "label", classes, earlier=earlier)
    found = {ids[row]: label for row, label in zip(rows, read, strict=True)}
    for row_id, label in labels.items():
        if row_id not in texts:
            try:
                found[row_id] = task.check(label)
            except ActboostError as error:
                raise ActboostError(f"Row {row_id}: {error}") from None
        elif row_id not in found:
            remedy = f" If it is a {task.nouns[0]}, add it with `set_classes()`."
            raise ActboostError(
                f"Row {row_id}: {quote(str(label))} spells a missing value, and is no label. To "
                f"leave the row without one, use `skip()`.{remedy if task.has_classes else ''}"
            )
    return [found[row_id] for row_id in labels], notes


def earlier_labels(project: "Project", without: Collection[int] = ()) -> Iterator[tuple[str, Any]]:
    """Yield the labels in force, as written and as read, but for the rows `without`."""
    state = project.ledger.state()
    for row, value in state.values.items():
        if row not in without:
            yield state.answers[row].given or "", value


def _read(project: "Project", table: Table, classes: Sequence[str]) -> Answers:
    task = project.task
    return read_answers(
        table,
        project.rows.row_ids(),
        classes,
        columns=batch_frame(project, []).columns,
        cells_of=partial(batch_frame, project),
        handed_out=project.ledger.state().pending,
        closed=project.ledger.closed,
        labels_in=partial(task.read_labels, earlier=earlier_labels(project)),
        noun=task.nouns[0] if task.has_classes else None,
    )


def _outdated_names(project: "Project", found: Answers) -> dict[str, str]:
    """Return today's name for each class that is new in a file only because it is old.

    An old name may also be used again on purpose. So it counts as outdated only if the file
    gives it to a row that has the renamed class, or that was in a batch during the rename.
    """
    task, state, names = project.task, project.ledger.state(), project.ledger.class_names()
    renames = project.setting("renames") or {}  # each old name's class, and the batches out then
    batch_of = {held.row: held.batch for held in state.reserved}
    outdated = {}
    for name in found.new_classes:
        if (former := find_class(name, renames)) is None:
            continue
        today, batches = names[renames[former][0]], renames[former][1]
        answers = zip(found.rows, map(task.restore, found.labels), strict=True)
        rows = [row for row, label in answers if name in task.classes_in(label)]
        has_it = (today in task.classes_in(state.values[r]) for r in rows if r in state.values)
        if any(has_it) or any(batch_of.get(row) in batches for row in rows):
            outdated[name] = today
    return outdated


def kind_of(project: "Project", table: Table) -> Kind:
    """Tell by its columns which of our tables this is. A "cut batch" has lost some of them."""
    cells = batch_frame(project, []).drop(pl.selectors.list()).columns
    marks: dict[Kind, list[str]] = {
        "export": ["source"],
        "review": ["suggested", "belief"],
        "conflicts": ["team_answers", "resolved"],
        "batch": cells,
        "history": ["action", "undone"],
    }
    is_cut = any(has(table, name) for name in cells if name not in ("row_id", "label"))
    found = (kind for kind, names in marks.items() if has(table, *names))
    return next(found, "cut batch" if is_cut else "foreign")


def added_columns(project: "Project", table: Table) -> list[str]:
    """Return the columns that have something in them, and that no batch has."""
    ours = set(map(fold, batch_frame(project, []).columns))
    texts = table.cells.select(pl.selectors.string())
    return [c.name for c in texts if fold(c.name) not in ours and (c != "").any()]


def has(table: Table, *names: str) -> bool:
    """Tell whether a table has all these columns, however their names were respelled."""
    return all(find_column(table.cells.columns, name, required=False) for name in names)
