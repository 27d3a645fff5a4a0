"""Bring guesses into a project, and keep them in step with its rows and classes."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from actboost.errors import ActboostError
from actboost.io.batches.answers import find_rows
from actboost.io.batches.compare import check_same_rows
from actboost.io.cells import MISSING, Table, fold, quote, quote_some
from actboost.io.guesses import guess_texts, reader_for, stray_note
from actboost.io.labels import find_class, not_a_class
from actboost.io.read import find_column
from actboost.io.rules import KEYWORD_COLUMNS, first_column, read_rules
from actboost.io.typed import text_cells
from actboost.project import reading
from actboost.project.guesses.sources import (
    ColumnSource,
    DescriptionSource,
    FileSource,
    PortableSources,
    RuleSource,
    Source,
    read_guesses,
)
from actboost.project.reading import FileOptions, notify
from actboost.project.storage.store import default_path

if TYPE_CHECKING:
    from actboost.project.project import Project

_DESCRIPTIONS = DescriptionSource("descriptions")
_GUESS_COLUMNS = ("label", "guess", "prediction")  # the first that is filled is read


def guess_columns(
    names: Sequence[str], guess: Sequence[str], confidence: Sequence[str], taken: Sequence[str]
) -> dict[str, str | None]:
    """Return each column of guesses with its column of confidences, paired in order."""
    if len(confidence) > len(guess):
        raise ActboostError("Each `guess_confidence=` needs a `guess=` column that it is about.")
    found = [find_column(names, name) for name in (*guess, *confidence)]
    for name, n in Counter([*found, *taken]).items():
        if n > 1:
            raise ActboostError(
                f"The column {quote(name)} is named twice, among `id=`, `label=`, `guess=` and "
                "`guess_confidence=`. Give it one role."
            )
    rated: list[str | None] = [*found[len(guess) :], *[None] * len(guess)]
    return dict(zip(found[: len(guess)], rated, strict=False))


def guess(
    project: "Project", guesses: Any, *, source: str | None = None, **options: Unpack[FileOptions]
) -> dict[str, Any]:
    """Bring in guesses, which are evidence and never labels. Return their record in `guesses`.

    Parameters
    ----------
    guesses
        `{row_id: label}`; a table with `row_id`, `label` and perhaps `confidence`; or a table
        of rules, with `keyword` and `label`.
    source
        Whose guesses they are; by default the file's name. A known source is updated.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from actboost import Project
    >>> with TemporaryDirectory() as folder:
    ...     table = pl.DataFrame({"links": [9, 0, 1, 0]})
    ...     project = Project.create(table, f"{folder}/mail.actboost", classes=["spam", "ham"])
    ...     project.guess({1: "spam", 2: "ham"}, source="llm")["guesses"]
    2
    """
    if isinstance(guesses, Mapping):
        texts = guess_texts(guesses.values())
        guesses = pl.DataFrame({"row_id": [str(key) for key in guesses], "label": texts})
    is_file = isinstance(guesses, str | os.PathLike) and str(guesses) != "-"
    known = _portable(project, [])
    table = reading.read_rows(guesses, ("row_id", "label", "keyword"), **options)
    ids = first_column(table, ("row_id", "row id", project.rows.id_column or "row_id"))
    is_rules = not ids and first_column(table, KEYWORD_COLUMNS)
    name = (source or "").strip() or (default_path(guesses).stem if is_file else "")
    old = project.sources.named(name := name or ("rules" if is_rules else "guess"))
    fits = old is None or (isinstance(old, RuleSource) if is_rules else old.takes_files)
    if fold(name) == _DESCRIPTIONS.name or not fits:
        raise ActboostError(
            f"{quote(name)} names a source of another kind. Choose another with `source=`."
        )
    with project.store.write():
        if is_rules:
            keywords, labels = zip(*read_rules(table), strict=True)
            rules = list(zip(keywords, declare_classes(project, labels), strict=True))
            made = RuleSource(name, {"rules": rules})
            parts = [made.guess(Table(cells), cells, known) for _, cells in project.rows.chunks()]
            project.sources.put(made, pl.concat(parts).with_row_index("row"))
        else:
            entries = known.with_new_names(old or FileSource(name), _by_id(project, table, ids))
            if (is_file or not old) and (entries["text"] == "").all():
                raise ActboostError(f"{table.name} holds no guess. Fill in its label column.")
            project.sources.put(old or FileSource(name), entries)
            _adopt_classes(project)
    if old and is_file:
        notify([f"Updated the source {quote(old.name)}. To add another, give `source=`."])
    _note_strays(project, [name := old.name if old else name])
    return next(found for found in project.guesses(opinions=False) if found["name"] == name)


def remove_guesses(project: "Project", source: str) -> None:
    """Delete the guesses of the source of this name. No answer is lost."""
    with project.store.write() as db:
        if not (record := project.sources.named(source)):
            known = quote_some(each.name for each in project.sources.records()) or "none"
            raise ActboostError(f"There is no source {quote(source)}. The sources are: {known}.")
        db.execute("DELETE FROM guess_sources WHERE name = ?", (record.name,))


def start_guesses(project: "Project", columns: Mapping[str, str | None], table: Table) -> None:
    """Take a new project's guesses: those in `columns`, and those of its embedding."""
    for name, confidence in columns.items():
        source = ColumnSource(name, {"column": name, "confidence": confidence})
        project.sources.put(source, read_guesses(table, name, confidence).with_row_index("row"))
    if columns:
        _adopt_classes(project)
        _note_strays(project, list(columns))
    follow_classes(project, describe=True)


def extend_guesses(project: "Project", start: int, table: Table) -> None:
    """Carry the sources on to the rows of `table`, which were stored from position `start`."""
    if sources := project.sources.records():
        for source, guesses in _portable(project, sources).guess(table, text_cells(table.cells)):
            project.sources.put(source, guesses.with_row_index("row", start), revised=False)
            _note_strays(project, [source.name], start)
    follow_classes(project)


def follow_classes(project: "Project", *, describe: bool = False) -> None:
    """Renew the guesses of any source that depends on the list of classes.

    With `describe`, a project that embeds its text gains the classes' descriptions as a source.
    """
    sources = {source.name: source for source in project.sources.records()}
    if describe and project.rows.reader.embedding_model and project.task.single_class:
        sources.setdefault(_DESCRIPTIONS.name, _DESCRIPTIONS)
    for source in sources.values():
        guesses = source.guess_afresh(project.rows, project.ledger.state().class_info)
        if guesses is not None:
            project.sources.put(source, guesses.with_row_index("row"))


def portable_sources(project: "Project") -> PortableSources | None:
    """Return the sources that can guess about new rows, apart from the project, or None."""
    sources = [s.record for s in project.sources.in_use() if s.record.guesses_new_rows]
    return _portable(project, sources) if sources else None


def declare_classes(project: "Project", names: Sequence[str]) -> list[str]:
    """Make classes of names that the user wrote, and return their spellings."""
    known = project.ledger.state().classes
    new = [name for name in dict.fromkeys(names) if not find_class(name, known)]
    if new and project.ledger.closed:
        raise not_a_class(new[0], known)
    if new and known:
        notify([f"These classes are new: {quote_some(new)}."])
    return project.ledger.add_classes(names)


def _portable(project: "Project", sources: list[Source]) -> PortableSources:
    texts = [c["name"] for c in project.rows.columns if c["type"] in ("text", "category")]
    return PortableSources(sources, reader_for(project.task), project.classes, texts)


def _by_id(project: "Project", table: Table, ids: str | None) -> pl.DataFrame:
    offered = list(filter(None, (first_column(table, [name]) for name in _GUESS_COLUMNS)))
    filled = [name for name in offered if (table.cells[name].str.strip_chars() != "").any()]
    label = next(iter(filled or offered), None)
    if not ids or not label:
        raise ActboostError(
            f"{table.name} needs the columns row_id and label, and perhaps confidence; or, for "
            f"rules, keyword and label. It has {quote_some(table.cells.columns, 30)}."
        )
    if len(filled) > 1:
        notify([f"{table.name}: read the guesses in {quote(label)}, not {quote(filled[1])}."])
    rated = ["confidence", "guess_confidence"]
    confidence = first_column(table, rated[::-1] if fold(label) == "guess" else rated)
    entries = read_guesses(table, label, confidence).with_row_index("row")
    entries = entries.filter((table.cells[ids].str.strip_chars() != "") | (entries["text"] != ""))
    lines = entries["row"].to_list()
    rows, notes = find_rows(table, ids, lines, project.rows.row_ids(), None, set())
    if rows:
        # Guesses that were made again differ from those in the project's own columns.
        said = [ids, *offered, confidence, *project.rows.guess_columns]
        others = table.cells.drop(filter(None, said), strict=False)
        check_same_rows(replace(table, cells=others), lines, rows, project.rows.cells)
    notify(notes)
    entries = entries.with_columns(row=pl.Series(rows, dtype=pl.Int64), line=pl.Series(lines))
    entries = entries.unique(["row", "text"], keep="first", maintain_order=True)
    for row, line in entries.filter(~pl.col("row").is_first_distinct())["row", "line"].rows():
        raise ActboostError(
            f"{table.place(line)}: row_id {quote(project.rows.row_ids([row])[0])} has another "
            "guess further up. Keep one, or give each source a file of its own."
        )
    return entries


def _adopt_classes(project: "Project") -> None:
    """Take the classes from the guesses, if the project has no others to go by."""
    reader, known = reader_for(project.ledger.task), project.ledger.state().classes
    if len(known) > 1 or project.ledger.closed:
        return
    sources = [source for source in project.sources.sources() if source.record.takes_files]
    names = [n for s in sources for n in reader.likely_classes(Counter(s.entries["text"]))]
    if names := list(dict.fromkeys(project.ledger.add_classes(names))) if names else []:
        notify([f"Took the classes from the guesses: {quote_some(names)}."])


def _note_strays(project: "Project", names: list[str], start: int = 0) -> None:
    for source in project.sources.sources():
        late = source.entries.filter(pl.col("label").is_null(), pl.col("row") >= start)
        strays = Counter(text for text in late["text"] if fold(text) not in MISSING)
        if source.record.name in names and strays:
            remedy = " If one should be, add it with `set_classes()`."
            notify([stray_note(source.record.name, strays) + remedy])
