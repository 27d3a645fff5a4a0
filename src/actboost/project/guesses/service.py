"""Bring guesses into a project, and keep them in step with its rows and classes."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from actboost.errors import ActboostError
from actboost.io.batches.answers import find_rows
from actboost.io.batches.compare import check_same_rows
from actboost.io.cells import MISSING, Table, fold, quote, quote_some
from actboost.io.guesses import guess_texts, reader_for, stray_note
from actboost.io.labels import find_class, not_a_class
from actboost.io.read import find_column
from actboost.io.rules import KEYWORD_COLUMNS, first_column, read_pairs, read_rules
from actboost.io.typed import text_cells
from actboost.project import reading
from actboost.project.guesses.sources import (
    ColumnSource,
    Context,
    DescriptionSource,
    FileSource,
    PortableSources,
    RuleSource,
    Source,
    read_guesses,
    with_names,
)
from actboost.project.guesses.stored import StoredGuesses
from actboost.project.ledger import Ledger
from actboost.project.reading import FileOptions, notify
from actboost.project.rows import Rows
from actboost.project.storage.classes import Classes
from actboost.project.storage.store import Store, default_path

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


class Guesser:
    """Makes a project's sources, and applies them to its rows."""

    def __init__(self, store: Store, rows: Rows, ledger: Ledger, stored: StoredGuesses) -> None:
        self._store, self._rows, self._ledger, self._stored = store, rows, ledger, stored

    def start(self, columns: Mapping[str, str | None], table: Table) -> None:
        """Take a new project's guesses: those in `columns`, and those of its embedding."""
        for name, confidence in columns.items():
            source = ColumnSource(name, {"column": name, "confidence": confidence})
            self._stored.put(source, read_guesses(table, name, confidence).with_row_index("row"))
        if columns:
            self._adopt_classes()
            self._note_strays(list(columns))
        self._guess_from_descriptions()

    def extend(self, start: int, table: Table) -> None:
        """Carry the sources on to the rows of `table`, which were stored from position `start`."""
        if sources := self._stored.records():
            portable = PortableSources(sources, self._context())
            for source, guesses in portable.guess(table, text_cells(table.cells)):
                self._stored.put(source, guesses.with_row_index("row", start), revised=False)
                self._note_strays([source.name], start)
        self.follow_classes()

    def follow_classes(self) -> None:
        """Renew the guesses of any source that depends on the list of classes."""
        for source in self._stored.records():
            self._renew(source)

    def portable(self) -> PortableSources | None:
        """Return the sources that can guess about new rows, apart from the project, or None."""
        sources = [s.record for s in self._stored.in_use() if s.record.guesses_new_rows]
        return PortableSources(sources, self._context()) if sources else None

    def for_new_rows(self, table: Table) -> dict[str, Any]:
        """Return the `guesses` and `guess_confidence` of rows that stay outside the project."""
        portable = self.portable()
        return portable(table, text_cells(self._rows.reader.align(table).cells)) if portable else {}

    def add(self, data: Any, name: str | None, **options: Unpack[FileOptions]) -> str:
        """Take guesses by `row_id`, or keyword rules, and return the name of their source."""
        context = self._context()
        if isinstance(data, Mapping):
            texts = guess_texts(data.values())
            data = pl.DataFrame({"row_id": [str(key) for key in data], "label": texts})
        is_file = isinstance(data, str | os.PathLike) and str(data) != "-"
        table = reading.read_rows(data, ("row_id", "label", "keyword"), **options)
        ids = first_column(table, ("row_id", "row id", self._rows.id_column or "row_id"))
        is_rules = not ids and first_column(table, KEYWORD_COLUMNS)
        default = "rules" if is_rules else "guess"
        name = (name or "").strip() or (default_path(data).stem if is_file else "") or default
        old = self._stored.named(name)
        fits = old is None or (isinstance(old, RuleSource) if is_rules else old.takes_files)
        if fold(name) == _DESCRIPTIONS.name or not fits:
            raise ActboostError(
                f"{quote(name)} names a source of another kind. Choose another with `source=`."
            )
        with self._store.write():
            if is_rules:
                self._add_rules(table, name, context)
            else:
                source = old or FileSource(name)
                entries = source.with_new_names(self._by_id(table, ids), context)
                if (is_file or not old) and (entries["text"] == "").all():
                    raise ActboostError(f"{table.name} holds no guess. Fill in its label column.")
                self._stored.put(source, entries)
                self._adopt_classes()
        if old and is_file:
            notify([f"Updated the source {quote(old.name)}. To add another, give `source=`."])
        name = old.name if old else name
        self._note_strays([name])
        return name

    def describe(self, data: Any, **options: Unpack[FileOptions]) -> dict[str, str | None]:
        """Set the descriptions of classes, and return those of all. A blank removes one."""
        if not isinstance(data, Mapping):
            table = reading.read_rows(data, ("label", "description"), **options)
            data = {name: text for _, text, name in read_pairs(table, ["description"])}
        if not self._ledger.task.has_classes:
            raise ActboostError(
                "This project's labels are numbers, so it has no class to describe."
            )
        with self._store.write() as db:
            names = self._declare([str(name) for name in data])
            classes = Classes(db)
            for name, text in zip(names, guess_texts(data.values()), strict=True):
                classes.describe(name, text)
        if names:
            self._guess_from_descriptions()
        return {info.name: info.description for info in self._ledger.state().class_info}

    def rename_class(self, old: object, new: object, *, merge: bool) -> None:
        """Rename or merge a class, and let the guesses follow."""
        with self._store.write():
            before, classes = self._stored.sources(), self._ledger.state().classes
            was = find_class(str(old), classes) or str(old)
            name = self._ledger.rename_class(old, new, merge=merge)
            for source in before:
                reader = reader_for(self._ledger.task)
                entries = with_names(source.entries, reader, classes, {was: name})
                self._stored.put(source.record.after_rename(was, name), entries, revised=False)

    def _context(self) -> Context:
        texts = [c["name"] for c in self._rows.columns if c["type"] in ("text", "category")]
        return Context(reader_for(self._ledger.task), self._ledger.state().classes, texts)

    def _guess_from_descriptions(self) -> None:
        if self._rows.reader.embedding_model and self._ledger.task.single_class:
            self._renew(_DESCRIPTIONS)

    def _renew(self, source: Source) -> None:
        guesses = source.guess_afresh(self._rows, self._ledger.state().class_info)
        if guesses is not None:
            self._stored.put(source, guesses.with_row_index("row"))

    def _by_id(self, table: Table, ids: str | None) -> pl.DataFrame:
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
        entries = entries.filter(
            (table.cells[ids].str.strip_chars() != "") | (entries["text"] != "")
        )
        lines = entries["row"].to_list()
        rows, notes = find_rows(table, ids, lines, self._rows.row_ids(), None, set())
        if rows:
            # Guesses that were made again differ from those in the project's own columns.
            said = [ids, *offered, confidence, *self._rows.guess_columns]
            others = table.cells.drop(filter(None, said), strict=False)
            check_same_rows(replace(table, cells=others), lines, rows, self._rows.cells)
        notify(notes)
        entries = entries.with_columns(row=pl.Series(rows, dtype=pl.Int64), line=pl.Series(lines))
        entries = entries.unique(["row", "text"], keep="first", maintain_order=True)
        for row, line in entries.filter(~pl.col("row").is_first_distinct())["row", "line"].rows():
            raise ActboostError(
                f"{table.place(line)}: row_id {quote(self._rows.row_ids([row])[0])} has another "
                "guess further up. Keep one, or give each source a file of its own."
            )
        return entries

    def _add_rules(self, table: Table, name: str, context: Context) -> None:
        keywords, labels = zip(*read_rules(table), strict=True)
        rules = list(zip(keywords, self._declare(list(labels)), strict=True))
        source = RuleSource(name, {"rules": rules})
        parts = [source.guess(Table(cells), cells, context) for _, cells in self._rows.chunks()]
        self._stored.put(source, pl.concat(parts).with_row_index("row"))

    def _declare(self, names: list[str]) -> list[str]:
        """Make classes of names that the user wrote, and return their spellings."""
        known = self._ledger.state().classes
        new = [name for name in dict.fromkeys(names) if not find_class(name, known)]
        if new and self._store.setting("closed_classes"):
            raise not_a_class(new[0], known)
        if new and known:
            notify([f"These classes are new: {quote_some(new)}."])
        return self._ledger.add_classes(names)

    def _adopt_classes(self) -> None:
        """Take the classes from the guesses, if the project has no others to go by."""
        reader, known = reader_for(self._ledger.task), self._ledger.state().classes
        if len(known) > 1 or self._store.setting("closed_classes"):
            return
        sources = [source for source in self._stored.sources() if source.record.takes_files]
        names = [n for s in sources for n in reader.likely_classes(Counter(s.entries["text"]))]
        if names := list(dict.fromkeys(self._ledger.add_classes(names))) if names else []:
            notify([f"Took the classes from the guesses: {quote_some(names)}."])

    def _note_strays(self, names: list[str], start: int = 0) -> None:
        for source in self._stored.sources():
            late = source.entries.filter(pl.col("label").is_null(), pl.col("row") >= start)
            strays = Counter(text for text in late["text"] if fold(text) not in MISSING)
            if source.record.name in names and strays:
                remedy = " If one should be, add it with `set_classes()`."
                notify([stray_note(source.record.name, strays) + remedy])
