"""The ways for guesses to come in: a column, a file, keyword rules, and the classes' meanings."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features.embedding import embed
from actboost.io.batches.answers import find_rows
from actboost.io.batches.compare import check_same_rows
from actboost.io.cells import FLAGS, MISSING, Table, fold, quote, quote_some
from actboost.io.formulas import unguard
from actboost.io.guesses import guess_texts, likely_classes, read_confidences, stray_note
from actboost.io.labels import class_key, find_class, not_a_class
from actboost.io.read import find_column
from actboost.io.rules import KEYWORD_COLUMNS, apply_rules, first_column, read_pairs, read_rules
from actboost.io.typed import text_cells
from actboost.project import reading
from actboost.project.guesses.stored import StoredGuesses
from actboost.project.ledger import Ledger
from actboost.project.reading import FileOptions, notify
from actboost.project.rows import Rows
from actboost.project.storage.classes import Classes
from actboost.project.storage.store import Store, default_path

DESCRIPTIONS = "descriptions"  # the name and the kind of the source made from the classes
_SIMILARITY_SCALE = 20  # from cosine similarity to log-odds, as sentence embeddings are trained
_SHORTEST_WORD = 3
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
    """Brings guesses into a project, and keeps them in step with its rows and classes."""

    def __init__(self, store: Store, rows: Rows, ledger: Ledger, stored: StoredGuesses) -> None:
        self._store, self._rows, self._ledger, self._stored = store, rows, ledger, stored

    def start(self, columns: Mapping[str, str | None], table: Table) -> None:
        """Take a new project's guesses: those in `columns`, and those of its embedding."""
        for name, confidence in columns.items():
            self._require_classes_task()
            definition = {"column": name, "confidence": confidence}
            entries = _entries(table, range(table.cells.height), name, confidence)
            self._stored.put(name, "column", definition, entries)
        self._adopt_classes()
        self._note_strays(list(columns))
        self._from_meanings()

    def extend(self, start: int, table: Table) -> None:
        """Carry the sources on to the rows of `table`, which were stored from position `start`."""
        rows = range(start, start + table.cells.height)
        for name, kind, definition, *_ in self._stored.records():
            if kind == "column":
                entries = _entries(table, rows, definition["column"], definition["confidence"])
            elif kind == "rules":
                entries = self._by_rules(definition["rules"], start, text_cells(table.cells))
            else:
                continue
            entries = self._renamed(entries, definition)
            self._stored.put(name, kind, definition, entries, revised=False)
            self._note_strays([name], start)
        self.follow_classes()

    def follow_classes(self) -> None:
        """Guess afresh from the classes' names and descriptions, if those are a source."""
        if self._stored.named(DESCRIPTIONS):
            self._from_meanings()

    def for_new_rows(self, table: Table) -> dict[str, Any]:
        """Return the `guesses` and `guess_confidence` of rows that stay outside the project."""
        guesses, rated = {}, {}
        for name, kind, definition, *_ in (s.record for s in self._stored.sources() if s.counts):
            column = kind == "column" and first_column(table, [definition["column"]])
            if column:
                confidence = first_column(table, [definition["confidence"] or ""])
                entries = _entries(table, range(table.cells.height), column, confidence)
            elif kind == "rules":
                entries = self._by_rules(
                    definition["rules"], 0, text_cells(self._rows.reader.align(table).cells)
                )
            else:
                continue
            entries = self._renamed(entries, definition)
            guesses[name], rated[name] = entries["text"], entries["confidence"]
        return {"guesses": guesses, "guess_confidence": rated} if guesses else {}

    def add(self, data: Any, name: str | None, **options: Unpack[FileOptions]) -> str:
        """Take guesses by `row_id`, or keyword rules, and return the name of their source."""
        self._require_classes_task()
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
        if fold(name) == DESCRIPTIONS or (old and (old.kind == "rules") != bool(is_rules)):
            raise ActboostError(
                f"{quote(name)} names a source of another kind. Choose another with `source=`."
            )
        with self._store.write():
            if is_rules:
                self._add_rules(table, name)
            else:
                kind, definition = (old.kind, old.definition) if old else ("file", {})
                entries = self._renamed(self._by_id(table, ids), definition)
                if (is_file or not old) and (entries["text"] == "").all():
                    raise ActboostError(f"{table.name} holds no guess. Fill in its label column.")
                self._stored.put(name, kind, definition, entries)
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
        if self._store.setting("task") == "number":
            raise ActboostError(
                "This project's labels are numbers, so it has no class to describe."
            )
        with self._store.write() as db:
            names = self._declare([str(name) for name in data])
            classes = Classes(db)
            for name, text in zip(names, guess_texts(data.values()), strict=True):
                query = "UPDATE classes SET description = ? WHERE id = ?"
                db.execute(query, (text or None, classes.find_or_add(name)[0]))
        if names:
            self._from_meanings()
        return {info.name: info.description for info in self._ledger.state().class_info}

    def rename_class(self, old: object, new: object, *, merge: bool) -> None:
        """Rename or merge a class, and let the guesses follow."""
        with self._store.write():
            before, was = self._stored.sources(), find_class(str(old), self._ledger.state().classes)
            name = self._ledger.rename_class(old, new, merge=merge)
            self._stored.follow_rename(before, was or str(old), name)

    def _require_classes_task(self) -> None:
        if self._store.setting("task") != "class":
            raise ActboostError(
                "Guesses are of one class a row. For a number or tags, leave the guess in the "
                "table as a column like any other, and the model learns from it."
            )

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
        entries = _entries(table, range(table.cells.height), label, confidence)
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

    def _add_rules(self, table: Table, name: str) -> None:
        rules = read_rules(table)
        names = self._declare([label for _, label in rules])
        rules = [(keyword, label) for (keyword, _), label in zip(rules, names, strict=True)]
        parts = [self._by_rules(rules, first, cells) for first, cells in self._rows.chunks()]
        self._stored.put(name, "rules", {"rules": rules}, pl.concat(parts))

    def _by_rules(self, rules: Any, start: int, cells: pl.DataFrame) -> pl.DataFrame:
        names = [c["name"] for c in self._rows.columns if c["type"] in ("text", "category")]
        if not names:
            raise ActboostError("Keyword rules need a column of text or categories to look in.")
        # The separator is no space, so that a phrase cannot run from one cell into the next.
        text = pl.concat_str(
            [pl.col(n).cast(pl.String).fill_null("") for n in names], separator="\0"
        )
        return apply_rules(rules, cells.select(text).to_series()).with_row_index("row", start)

    def _from_meanings(self) -> None:
        """Guess the class whose name and description lie nearest to each row's embedded text."""
        reader, classes = self._rows.reader, self._ledger.state().class_info
        if not reader.embedding_model or self._store.setting("task") != "class":
            return
        vague = [c.name for c in classes if not c.description and not _is_word(c.name)]
        if vague and any(c.description for c in classes):
            notify([f"To get guesses from the descriptions, `describe()` {quote_some(vague)} too."])
        if len(classes) < 2 or vague:
            return
        texts = [
            ": ".join(filter(None, (c.name.replace("_", " "), c.description))) for c in classes
        ]
        meanings, features = embed(texts, reader.embedding_model), self._rows.features()
        scores = np.mean([features[name].to_numpy() @ meanings.T for name in reader.embedded], 0)
        has_text = scores.any(axis=1)
        # Some names lie near to every text, so a class's similarities count from their mean.
        scores -= scores.sum(axis=0) / max(1, has_text.sum())
        odds = np.exp(_SIMILARITY_SCALE * (scores - scores.max(axis=1, keepdims=True)))
        best = np.where(has_text, scores.argmax(axis=1), len(classes))
        text = pl.Series([*(c.name for c in classes), ""]).gather(best)
        entries = pl.DataFrame({"text": text, "confidence": 1 / odds.sum(axis=1)})
        self._stored.put(DESCRIPTIONS, DESCRIPTIONS, {}, entries.with_row_index("row"))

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
        known = self._ledger.state().classes
        if len(known) > 1 or self._store.setting("closed_classes"):
            return
        counts = [Counter(source.entries["text"]) for source in self._stored.sources()]
        names = [name for each in counts for name in likely_classes(each)]
        if names := list(dict.fromkeys(self._ledger.add_classes(names))) if names else []:
            notify([f"Took the classes from the guesses: {quote_some(names)}."])

    def _renamed(self, entries: pl.DataFrame, definition: Mapping[str, Any]) -> pl.DataFrame:
        """Give today's names to guesses that name a class as it was called before."""
        renamed, current = definition.get("renamed", {}), self._ledger.state().classes
        if not renamed:
            return entries
        old = (text for text in entries["text"].unique() if class_key(text) in renamed)
        names = {text: find_class(text, current) or renamed[class_key(text)] for text in old}
        return entries.with_columns(pl.col("text").replace(names)) if names else entries

    def _note_strays(self, names: list[str], start: int = 0) -> None:
        for source in self._stored.sources():
            late = source.entries.filter(pl.col("label").is_null(), pl.col("row") >= start)
            strays = Counter(text for text in late["text"] if fold(text) not in MISSING)
            if source.record.name in names and strays:
                remedy = " If one should be, add it with `set_classes()`."
                notify([stray_note(source.record.name, strays) + remedy])


def _entries(table: Table, rows: range, column: str, confidence: str | None) -> pl.DataFrame:
    shares, notes = np.full(len(rows), np.nan), list[str]()
    if confidence:
        shares, notes = read_confidences(table.cells[confidence], f"column {quote(confidence)}")
    notify(notes)
    texts = unguard(guess_texts(table.cells[column].to_list()))
    return pl.DataFrame(
        {"row": rows, "text": texts, "confidence": pl.Series(shares).fill_nan(None)}
    )


def _is_word(name: str) -> bool:
    """Tell whether a class's name means something by itself, as "1", "B" and "yes" do not."""
    letters = sum(letter.isalpha() for letter in name)
    return letters >= _SHORTEST_WORD and fold(name) not in (*FLAGS, "yes")
