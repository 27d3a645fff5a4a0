"""The guesses in a project file. Each keeps its text, and is matched to the classes when read."""

import hashlib
import io
import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import fold
from actboost.io.guesses import reader_for
from actboost.project.guesses.sources import KINDS, Source
from actboost.project.storage.answers import last_id
from actboost.project.storage.store import now

if TYPE_CHECKING:
    from actboost.project.project import Project

MAX_SOURCES, MAX_NAME_LENGTH = 100, 200
ENTRY_TYPES = pl.Schema({"row": pl.Int64, "text": pl.String, "confidence": pl.Float32})
_SOURCES = "SELECT kind, name, definition, after_answer, digest FROM guess_sources ORDER BY id"

Entry = tuple[int, str, float | None]  # a row, the text of its guess, and the confidence


class Guess(NamedTuple):
    """What one source says about one row. The `label` is in its standard text."""

    source: str
    label: str
    confidence: float | None


@dataclass(frozen=True)
class SourceGuesses:
    """What one source has said.

    Attributes
    ----------
    entries
        The `row`, `text` and `confidence` of each guess, ascending by row, and its `label` as
        standard text. The label is null where the text names no class.
    values
        For each such standard text, the label as a learner takes it.
    """

    record: Source
    entries: pl.DataFrame
    values: dict[str, Any]

    @cached_property
    def guesses(self) -> pl.DataFrame:
        """The entries that name a class."""
        return self.entries.drop_nulls("label")

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of guesses of each label, commonest first."""
        counted = self.guesses.group_by("label", maintain_order=True).len()
        return dict(counted.sort("len", descending=True, maintain_order=True).rows())

    def column(self, name: str, n_rows: int) -> pl.Series:
        """Return "label" or "confidence" for each of the first `n_rows` rows, or null."""
        known = self.guesses.filter(pl.col("row") < n_rows)
        return known[name].clear(n_rows).scatter(known["row"], known[name])

    def labels(self, n_rows: int) -> np.ndarray:
        """Return an object array of each row's guess as a learner takes it, or None."""
        return np.fromiter(map(self.values.get, self.column("label", n_rows)), object, n_rows)


class StoredGuesses:
    """Reads and writes the tables `guess_sources` and `new_guesses`."""

    def __init__(self, project: "Project") -> None:
        self._store, self._rows, self._ledger = project.store, project.rows, project.ledger
        self._cached: dict[str, tuple[object, SourceGuesses]] = {}

    def records(self) -> list[Source]:
        """Return the sources without their guesses, oldest first."""
        with self._store.read() as db:
            found = db.execute(_SOURCES).fetchall()
        return [KINDS[kind](name, json.loads(text), *rest) for kind, name, text, *rest in found]

    def named(self, name: str) -> Source | None:
        """Return the source of this name, whatever its case."""
        return next((r for r in self.records() if fold(r.name) == fold(name)), None)

    def sources(self) -> list[SourceGuesses]:
        """Return all sources with their guesses, oldest first."""
        with self._store.read() as db:
            records, cached = self.records(), {}
            classes = self._ledger.state().classes if records else []
            for record in records:
                known = self._cached.get(record.name)
                if known is None or known[0] != (record, classes):
                    known = (record, classes), self._read(db, record, classes)
                cached[record.name] = known
        self._cached = cached
        return [source for _, source in cached.values()]

    def in_use(self) -> list[SourceGuesses]:
        """Return the sources that have at least one guess to offer."""
        return [source for source in self.sources() if source.record.is_evidence and source.counts]

    def version(self) -> str:
        """Return a key that changes whenever the guesses that a model sees do; "" without any."""
        if not (facts := [(s.record.name, s.record.digest) for s in self.in_use()]):
            return ""
        described = json.dumps([facts, self._ledger.state().classes])
        return hashlib.sha256(described.encode()).hexdigest()

    def labels(self) -> dict[str, np.ndarray]:
        """Return what `ActiveLearner.guesses_` does, without building a model."""
        return {source.record.name: source.labels(len(self._rows)) for source in self.in_use()}

    def learner_options(self, n_rows: int) -> dict[str, Any]:
        """Return the arguments that give these guesses to a learner of `n_rows` rows."""
        if not (sources := self.in_use()):
            return {}
        return {
            "task": self._ledger.task.name,
            "classes": sorted(self._ledger.state().classes),
            "guesses": {s.record.name: s.labels(n_rows) for s in sources},
            "guess_confidence": {s.record.name: s.column("confidence", n_rows) for s in sources},
        }

    def of_row(self, row: int) -> list[Guess]:
        """Return each source's guess about a row. Those that more sources share come first."""
        found = [
            Guess(source.record.name, *entry)
            for source in reversed(self.in_use())
            for entry in source.guesses.filter(row=row)["label", "confidence"].rows()
        ]
        votes = Counter(guess.label for guess in found)
        return sorted(found, key=lambda guess: -votes[guess.label])

    def check_new(self, name: str) -> None:
        """Raise if a source of this name would be past a limit."""
        limits.check_length(name, MAX_NAME_LENGTH, "The name of a source")
        if not self.named(name) and len(self.records()) >= MAX_SOURCES:
            raise ActboostError(
                f"The project has {MAX_SOURCES} sources of guesses, which is the limit. Remove one."
            )

    def put(self, source: Source, entries: pl.DataFrame, *, revised: bool = True) -> None:
        """Give some rows new entries in a source, which may be new. A blank text is no guess.

        `revised` is False if the source only carries on to new rows: an audit that began earlier
        is then still independent of it.
        """
        with self._store.write() as db:
            entries = entries.select(ENTRY_TYPES.names()).cast(ENTRY_TYPES)
            if old := self.named(source.name):
                kept = self._entries(db, old.name).join(entries, on="row", how="anti")
                entries = pl.concat([kept, entries])
            else:
                self.check_new(source.name)
            name, buffer = (old or source).name, io.BytesIO()
            entries.filter(pl.col("text") != "").sort("row").write_parquet(buffer)
            after = old.after_answer if old and not revised else last_id(db)
            definition, blob = json.dumps(source.definition), buffer.getvalue()
            digest = hashlib.sha256(blob).hexdigest()
            db.execute("DELETE FROM new_guesses WHERE source = ?", (name,))
            db.execute(
                "INSERT INTO guess_sources "
                "(name, time, kind, definition, after_answer, digest, entries) "
                "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (name) DO UPDATE SET time = ?2, "
                "kind = ?3, definition = ?4, after_answer = ?5, digest = ?6, entries = ?7",
                (name, now(), source.kind, definition, after, digest, blob),
            )

    def append(self, source: Source, entries: Sequence[Entry], tokens: int = 0) -> None:
        """Add a few entries, and the tokens that they cost, without rewriting the others."""
        with self._store.write() as db:
            if not self.named(source.name):
                self.put(source, ENTRY_TYPES.to_frame())
            rows = [(source.name, *entry) for entry in entries]
            db.executemany("INSERT OR REPLACE INTO new_guesses VALUES (?, ?, ?, ?)", rows)
            db.execute(
                "UPDATE guess_sources SET digest = lower(hex(randomblob(32))), after_answer = ?, "
                "definition = json_set(definition, '$.tokens', "
                "json_extract(definition, '$.tokens') + ?) WHERE name = ?",
                (last_id(db), tokens, source.name),
            )

    def _read(self, db: sqlite3.Connection, record: Source, classes: list[str]) -> SourceGuesses:
        task, entries = self._ledger.task, self._entries(db, record.name)
        texts = entries["text"].unique().to_list()
        labels = reader_for(task).labels(texts, classes)
        formatted = [None if y is None else task.format(y) for y in labels]
        standard = pl.Series(formatted, dtype=pl.String)
        values = {text: y for text, y in zip(standard, labels, strict=True) if text is not None}
        label = entries["text"].replace_strict(pl.Series(texts, dtype=pl.String), standard)
        return SourceGuesses(record, entries.with_columns(label=label.cast(pl.String)), values)

    def _entries(self, db: sqlite3.Connection, name: str) -> pl.DataFrame:
        found = db.execute("SELECT entries FROM guess_sources WHERE name = ?", (name,)).fetchone()
        try:
            entries = pl.read_parquet(io.BytesIO(found[0]))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self._store.damaged() from error
        query = "SELECT row, text, confidence FROM new_guesses WHERE source = ?"
        new = pl.DataFrame(db.execute(query, (name,)).fetchall(), ENTRY_TYPES, orient="row")
        return pl.concat([entries.join(new, on="row", how="anti"), new]).sort("row")
