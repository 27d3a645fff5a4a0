"""Guesses as the file keeps them: the text as written, matched to today's classes when read."""

import hashlib
import io
import json
import sqlite3
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import fold, quote, quote_some
from actboost.io.labels import class_key, find_class
from actboost.project.ledger import Ledger
from actboost.project.rows import Rows
from actboost.project.storage.store import Store, now

ENTRY_TYPES = pl.Schema({"row": pl.Int64, "text": pl.String, "confidence": pl.Float32})
_SOURCES = "SELECT name, kind, definition, after_answer, digest FROM guess_sources ORDER BY id"


class SourceRecord(NamedTuple):
    """A row of `guess_sources`, without its entries; see the project format."""

    name: str
    kind: str
    definition: dict[str, Any]
    after_answer: int
    digest: str


class Guess(NamedTuple):
    """What one source says about one row."""

    source: str
    label: str
    confidence: float | None


@dataclass(frozen=True)
class Source:
    """A source's `entries`, ascending by `row`. Their `label` is null where `text` is no class."""

    record: SourceRecord
    entries: pl.DataFrame

    @cached_property
    def guesses(self) -> pl.DataFrame:
        """The entries that name a class."""
        return self.entries.drop_nulls("label")

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of guesses of each class, commonest first."""
        return dict(Counter(self.guesses["label"]).most_common())

    @property
    def strays(self) -> Counter[str]:
        """The number of times that each text which is no class occurs."""
        return Counter(self.entries.filter(pl.col("label").is_null())["text"])

    def column(self, name: str, n_rows: int) -> pl.Series:
        """Return "label" or "confidence" for each of the first `n_rows` rows, or null."""
        known = self.guesses.filter(pl.col("row") < n_rows)
        return known[name].clear(n_rows).scatter(known["row"], known[name])


class StoredGuesses:
    """Reads and writes the table `guess_sources`."""

    def __init__(self, store: Store, rows: Rows, ledger: Ledger) -> None:
        self._store, self._rows, self._ledger = store, rows, ledger
        self._cached: dict[str, tuple[object, Source]] = {}

    def records(self) -> list[SourceRecord]:
        """Return the sources without their entries, oldest first."""
        with self._store.read() as db:
            found = db.execute(_SOURCES).fetchall()
        return [SourceRecord(r[0], r[1], json.loads(r[2]), *r[3:]) for r in found]

    def sources(self) -> list[Source]:
        """Return the sources with their entries, oldest first."""
        with self._store.read() as db:
            records, cached = self.records(), {}
            classes = self._ledger.state().classes if records else []
            for record in records:
                known = self._cached.get(record.name)
                if known is None or known[0] != (record, classes):
                    entries = _labelled(self._entries(db, record.name), classes)
                    known = (record, classes), Source(record, entries)
                cached[record.name] = known
        self._cached = cached
        return [source for _, source in cached.values()]

    def version(self) -> str:
        """Return a key that changes whenever the guesses that a model sees do; "" without any."""
        facts = [(s.record.name, s.record.digest) for s in self.sources() if s.counts]
        if not facts:
            return ""
        return hashlib.sha256(
            json.dumps([facts, self._ledger.state().classes]).encode()
        ).hexdigest()

    def learner_options(self, n_rows: int) -> dict[str, Any]:
        """Return the arguments that give these guesses to a learner of `n_rows` rows."""
        sources = [source for source in self.sources() if source.counts]
        if not sources:
            return {}
        return {
            "classes": sorted(self._ledger.state().classes),
            "guesses": {s.record.name: s.column("label", n_rows) for s in sources},
            "guess_confidence": {s.record.name: s.column("confidence", n_rows) for s in sources},
        }

    def labels(self) -> dict[str, np.ndarray]:
        """Return what `ActiveLearner.guesses_` does, without building a model."""
        n_rows = len(self._rows)
        return {
            source.record.name: np.fromiter(source.column("label", n_rows), object)
            for source in self.sources()
            if source.counts
        }

    def of_row(self, row: int) -> list[Guess]:
        """Return each source's guess about a row. Those that more sources share come first."""
        found = []
        for source in reversed(self.sources()):
            place = int(np.searchsorted(source.guesses["row"].to_numpy(), row))
            for entry in source.guesses.slice(place, 1).iter_rows(named=True):
                if entry["row"] == row:
                    found.append(Guess(source.record.name, entry["label"], entry["confidence"]))
        votes = Counter(guess.label for guess in found)
        return sorted(found, key=lambda guess: -votes[guess.label])

    def named(self, name: str) -> SourceRecord | None:
        """Return the source of this name, whatever its case."""
        return next((r for r in self.records() if fold(r.name) == fold(name)), None)

    def put(
        self,
        name: str,
        kind: str,
        definition: dict[str, Any],
        entries: pl.DataFrame,
        *,
        revised: bool = True,
    ) -> None:
        """Give some rows new entries in a source, which may be new. A blank text is no guess.

        `revised` is False if the source only carries on to new rows: an audit that began earlier
        is then still independent of it.
        """
        with self._store.write() as db:
            old = self.named(name)
            entries = entries.select(ENTRY_TYPES.names()).cast(ENTRY_TYPES)
            if old:
                kept = self._entries(db, old.name).join(entries, on="row", how="anti")
                entries, name = pl.concat([kept, entries]), old.name
            latest = db.execute("SELECT coalesce(max(id), 0) FROM answers").fetchone()[0]
            after = old.after_answer if old and not revised else latest
            buffer = io.BytesIO()
            entries.filter(pl.col("text") != "").sort("row").write_parquet(buffer)
            digest = hashlib.sha256(buffer.getvalue()).hexdigest()
            db.execute(
                "INSERT INTO guess_sources "
                "(name, time, kind, definition, after_answer, digest, entries) "
                "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (name) DO UPDATE SET time = ?2, "
                "kind = ?3, definition = ?4, after_answer = ?5, digest = ?6, entries = ?7",
                (name, now(), kind, json.dumps(definition), after, digest, buffer.getvalue()),
            )

    def remove(self, name: str) -> None:
        """Delete a source."""
        with self._store.write() as db:
            if not (record := self.named(name)):
                known = quote_some(r.name for r in self.records()) or "none"
                raise ActboostError(f"There is no source {quote(name)}. The sources are: {known}.")
            db.execute("DELETE FROM guess_sources WHERE name = ?", (record.name,))

    def follow_rename(self, before: list[Source], old: str, new: str) -> None:
        """Make the sources, as they were `before` a class was renamed, name it as it is now."""
        for source in before:
            name, kind, definition = source.record[:3]
            # Rows that are added later will still bring the old name.
            renamed = {k: new if v == old else v for k, v in definition.get("renamed", {}).items()}
            definition = definition | {"renamed": {class_key(old): new} | renamed}
            entries = source.entries.filter(pl.col("label") == old).with_columns(text=pl.lit(new))
            self.put(name, kind, definition, entries, revised=False)

    def _entries(self, db: sqlite3.Connection, name: str) -> pl.DataFrame:
        found = db.execute("SELECT entries FROM guess_sources WHERE name = ?", (name,)).fetchone()
        try:
            return pl.read_parquet(io.BytesIO(found[0]))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self._store.damaged() from error


def _labelled(entries: pl.DataFrame, classes: list[str]) -> pl.DataFrame:
    keys = set(map(class_key, classes))
    found = {t: find_class(t, classes) for t in entries["text"].unique() if class_key(t) in keys}
    label = entries["text"].replace_strict(found, default=None, return_dtype=pl.String)
    return entries.with_columns(label=label.cast(pl.String))
