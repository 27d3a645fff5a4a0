"""Read a filled-in batch: which rows were given which labels."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from actboost.errors import ActboostError
from actboost.io import label_studio
from actboost.io.batches.compare import CellsOf, agreeing_rows, check_same_rows
from actboost.io.cells import Table, fold, quote, quote_some
from actboost.io.exports import added_columns, predicted_rows
from actboost.io.formulas import unguard
from actboost.io.ids import id_candidates, looks_intact
from actboost.io.labels import KnownLabels, known_labels, suggest_class, typed_labels
from actboost.io.lists import listed
from actboost.io.read import align_columns, find_column, read_table
from actboost.words import count

_MOST_CANDIDATES = 10_000
_ROWS_COMPARED = 200
_SKIP = ("skip", "skipped")
# The name of a column of people, in lower case and without spaces or punctuation.
_PEOPLE = re.compile(
    r"(?:annotator|rater|coder|label+er|tagger|reviewer|screener|assessor|evaluator|grader|judge"
    r"|scorer|observer|worker|contributor|person|user|reader|expert|analyst|volunteer|assignee"
    r"|participant|respondent|student|(?:team)?member)s?(?:id|name|email|initials)?"
    r"|(?:annotated|label+ed|rated|coded|tagged|reviewed|screened|answered|completed|created|done)?by"
    r"|who|(?:your)?(?:name|initials|email(?:address)?)"
)
# A second column called label, as we, pandas and R rename it.
_LABEL_AGAIN = re.compile(r"label(?:_2|\.1)")


class Answers(NamedTuple):
    """Positions in the pool, their labels, the classes that are new, and notes.

    `typed` has each label as it stood in the file, and `who` the person, if the file says. A row
    comes once for each person. `skipped` has the row and the person of each "skip".
    """

    rows: list[int]
    labels: list[str]
    new_classes: list[str]
    notes: list[str]
    typed: list[str]
    who: list[str | None]
    skipped: list[tuple[int, str | None]]


def read_answers(
    source: Any,
    ids: pl.Series,
    classes: Sequence[str],
    *,
    columns: Sequence[str] = (),
    cells_of: CellsOf | None = None,
    handed_out: Collection[int] = (),
    closed: bool = False,
    labels_in: Callable[..., KnownLabels] = known_labels,
    noun: str | None = "class",
    **reading: Any,
) -> Answers:
    """Read the columns `row_id` and `label`. Any doubt about any row is an error.

    Parameters
    ----------
    ids
        Every row's id, in the pool's order.
    classes
        The classes so far.
    columns
        The batch's columns, which tell a Label Studio export's answers from its data.
    cells_of
        Gives the cells of the rows at some positions. They settle an id that fits several rows,
        and give away a file whose ids mean other rows.
    handed_out
        Positions that went out in batches, and so may have been through a spreadsheet.
    closed
        Refuse a label that is not among `classes`.
    labels_in
        Reads the column of labels.
    noun
        What the `classes` are called. If it is None labels have no names, so "skip" skips a row.
    reading
        Passed to `read_table`.
    """
    table = read_table(source, expect=("row_id", "label"), **reading)
    if table.no_header:
        table = align_columns(table, ["row_id", "label"] if table.cells.width == 2 else columns)
    id_column, label_column = _answer_columns(table, columns)
    table = _without_predictions(table)
    written = typed_labels(table, label_column, classes)
    skips = written.str.to_lowercase().is_in([] if noun else _SKIP)
    filled = replace(table, cells=table.cells.with_columns(written.set(skips, "")))
    lines, labels, new, notes = labels_in(
        filled if skips.any() else table, label_column, classes, closed=closed
    )
    named = [name for label in labels for name in (label, *label.split("|"))]
    notes += _check_tag(table, table.label_tag or label_column, named, classes)
    lines, labels = lines + skips.arg_true().to_list(), labels + [_SKIP[0]] * int(skips.sum())
    rows, changed = find_rows(table, id_column, lines, ids, cells_of, set(handed_out))
    who_column = _people_column(table, lines, rows, columns, cells_of)
    people = _names_in(table, who_column, lines) if who_column else [None] * len(lines)
    if who_column and fold(who_column) != "who" and not label_studio.is_export(table.cells.columns):
        notes.append(f"{table.name}: took the column {quote(who_column)} to say who answered.")
    if cells_of is not None and rows:
        ours = [id_column, label_column, *filter(None, [who_column])]
        others = replace(table, cells=table.cells.drop(ours))
        check_same_rows(others, lines, rows, cells_of)

    answers: dict[tuple[int, str | None], tuple[int, str]] = {}
    revised = 0
    for line, row, label, who in zip(lines, rows, labels, people, strict=True):
        earlier_line, earlier = answers.pop((row, who), (line, label))
        if label != earlier and who is None:
            raise ActboostError(
                f"{table.place(line)}: row_id {quote(ids[row])} is labelled {quote(label)} here "
                f"and {quote(earlier)} on {table.line(earlier_line)}. Keep one of the two; "
                "or, if two people gave them, name the people in a column called who."
            )
        answers[row, who], revised = (line, label), revised + (label != earlier)
    notes = table.notes + notes + changed
    if revised:
        notes.append(
            f"{table.name}: passed over {count(revised, 'answer')} that the same person changed "
            "further down."
        )
    for name in new if classes else []:
        close = suggest_class(name, classes)
        line = next(at for at, y in zip(lines, labels, strict=True) if name in (y, *y.split("|")))
        notes.append(
            f"{table.place(line)}: {quote(name)} is a new {noun}."
            + (f" Is it a slip for {quote(close)}?" if close else "")
        )
    skipped = [key for key, (_, label) in answers.items() if label == _SKIP[0] and not noun]
    for key in skipped:
        del answers[key]
    texts = written.gather(pl.Series([line for line, _ in answers.values()], dtype=pl.UInt32))
    labels = [label for _, label in answers.values()]
    typed = [text if listed(text) is None else y for text, y in zip(texts, labels, strict=True)]
    rows, people = [row for row, _ in answers], [who for _, who in answers]
    return Answers(rows, labels, new, notes, typed, people, skipped)


def names_people(column: str) -> bool:
    """Tell whether a column's name is one that is given to the people who answered."""
    return bool(_PEOPLE.fullmatch(re.sub(r"[\W_]", "", fold(column))))


def _people_column(
    table: Table, lines: list[int], rows: list[int], known: Sequence[str], cells_of: CellsOf | None
) -> str | None:
    """Return the column that names the people, given the pool's `rows` on the table's `lines`.

    One of the `known` columns is data and names no one, unless it is a `who` with other cells.
    """
    cells = table.cells.select(pl.selectors.string())
    if column := find_column(cells.columns, "who", required=False):
        ours = cells_of(rows[:_ROWS_COMPARED]) if cells_of and rows else pl.DataFrame()
        own = find_column(ours.columns, "who", required=False)
        if own is None or not _mostly_same(ours[own], cells[column].gather(lines[:_ROWS_COMPARED])):
            return column
    if label_studio.is_export(cells.columns):
        return label_studio.ANNOTATOR
    if added_columns(cells):
        return None  # An export has columns that no batch has, such as the old labels.
    found = [c for c in cells if names_people(c.name) and fold(c.name) not in map(fold, known)]
    found = [c for c in found if (c.str.strip_chars() != "").any()]
    # A number and a name for the same people are no conflict.
    if found and any(pl.DataFrame(found).n_unique() > column.n_unique() for column in found):
        raise ActboostError(
            f"{table.name}: who answered could be in {quote_some(c.name for c in found)}. "
            "Rename the right column to who."
        )
    return min((c.name for c in found), key=lambda name: fold(name).endswith("id"), default=None)


def _names_in(table: Table, column: str, lines: list[int]) -> list[str | None]:
    """Return the name on each line, or None where it is blank. One name has one spelling."""
    spellings: dict[str, str] = {}
    cells = unguard(table.cells[column].gather(pl.Series(lines, dtype=pl.UInt32)))
    return [spellings.setdefault(fold(name), " ".join(name.split())) or None for name in cells]


def _mostly_same(ours: pl.Series, theirs: pl.Series) -> bool:
    if ours.dtype != pl.String:
        return True
    # A spreadsheet respells numbers and accents, so only the plain letters are compared.
    a, b = (cells.str.replace_all("[^A-Za-z]", "").str.to_lowercase() for cells in (ours, theirs))
    return 2 * int((a == b).sum()) >= len(a)


def check_holds_no_answers(path: Path | None) -> None:
    """Refuse to write over a filled-in batch, where there is no project to compare it with."""
    if path is None or not path.is_file():
        return
    try:
        table = read_table(path, expect=("row_id", "label"))
        labels = table.cells[_answer_columns(table, ())[1]]
    except ActboostError:
        return
    if labels.dtype != pl.String or (labels != "").any():
        raise ActboostError(f"{path} holds labels. Choose another name.")


def find_id_column(names: Sequence[str], known: Sequence[str]) -> str | None:
    """Return the column `row_id`. "Row ID" is ours retyped, unless it is a `known` column."""
    found = find_column(names, "row_id", required=False)
    if found is None and "row id" not in map(fold, known):
        return find_column(names, "row id", required=False)
    return found


def _answer_columns(table: Table, known: Sequence[str]) -> tuple[str, str]:
    names = table.cells.columns
    id_column = find_id_column(names, known)
    label_column = find_column(names, "label", required=False) or label_studio.answer_column(
        names, ["row_id", *known]
    )
    if id_column is None or label_column is None or table.cells[id_column].dtype != pl.String:
        raise ActboostError(
            f"{table.name} needs the columns row_id and label, as `next()` writes them. "
            f"It has {quote_some(names, 30)}."
        )
    for name in set(names).difference(known):
        if _LABEL_AGAIN.fullmatch(fold(name)) and (typed_labels(table, name) != "").any():
            raise ActboostError(f"{table.name} has a second column of labels. Delete one of them.")
    return id_column, label_column


def _without_predictions(table: Table) -> Table:
    """Drop an export's predicted rows, which would turn predictions into given labels."""
    predicted = predicted_rows(table.cells)
    if not predicted.any():
        return table
    table = table.filter(~predicted)
    table.note(
        f"passed over {count(int(predicted.sum()), 'row')} whose source is 'predicted' or "
        "'model-labelled'. To teach such a row, change its source to 'given'."
    )
    return table


def _check_tag(table: Table, tag: str, labels: list[str], classes: Sequence[str]) -> list[str]:
    """Refuse the answers to a Label Studio tag of another name, if none of them is a class."""
    if fold(tag) == "label" or not labels:
        return []
    if len(classes) > 1 and set(labels).isdisjoint(classes):
        raise ActboostError(
            f"{table.name}: only the tag {quote(tag)} is answered, and {quote(labels[0])} is not "
            f'one of the classes, {quote_some(classes)}. If it is the right tag, name it "label".'
        )
    return [f"{table.name}: took the labels from the tag {quote(tag)}."]


def find_rows(
    table: Table,
    id_column: str,
    lines: list[int],
    ids: pl.Series,
    cells_of: CellsOf | None,
    handed_out: set[int],
) -> tuple[list[int], list[str]]:
    """Return the pool position for each of the table's rows `lines`, and a note on changed ids."""
    all_given = table.cells[id_column].str.strip_chars()
    given = all_given.gather(pl.Series(lines, dtype=pl.UInt32))
    intact = looks_intact(all_given)
    rows = []
    candidates = id_candidates(given, ids, _MOST_CANDIDATES)
    for line, text, found in zip(lines, given, candidates, strict=True):
        if not text:
            raise ActboostError(f"{table.place(line)}: there is a label but no row_id. Fill it in.")
        if not found:
            raise ActboostError(
                f"{table.place(line)}: the project has no row_id {quote(text)}. Check that the "
                "file belongs to this project and that a spreadsheet has not changed the id; "
                "a batch written as .xlsx keeps its ids."
            )
        if len(found) > 1:
            exact = [row for row in found if ids[row] == text]
            agreeing = []
            if cells_of is not None and len(found) <= _MOST_CANDIDATES:
                agreeing = agreeing_rows(table, line, id_column, list(found), cells_of)
            suspects = handed_out.intersection(agreeing or found).difference(exact)
            if len(agreeing) == 1 and not (exact and intact):
                found = agreeing
            elif exact and (intact or not suspects) and (not agreeing or exact[0] in agreeing):
                found = exact
            else:
                raise ActboostError(
                    f"{table.place(line)}: row_id {quote(text)} could be any of "
                    f"{quote_some([ids[row] for row in found], 3)}, as a spreadsheet may have "
                    "changed it. Restore the ids, or use an .xlsx batch, which keeps them."
                )
        rows.append(found[0])

    actual = ids.gather(pl.Series(rows, dtype=pl.UInt32))
    changed = ((actual != given) & (actual != unguard(given))).arg_true()
    if not len(changed):
        return rows, []
    return rows, [
        f"{table.name}: matched {count(len(changed), 'id')} that a spreadsheet had changed, "
        f"such as {quote(given[changed[0]])} for {quote(actual[changed[0]])}."
    ]
