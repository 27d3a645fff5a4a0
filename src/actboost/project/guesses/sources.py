"""The kinds of source. A source gives a guess for each row, and needs no project file to do so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features.embedding import embed
from actboost.io.cells import FLAGS, Table, fold, quote, quote_some
from actboost.io.confidences import read_confidences, stated_confidences
from actboost.io.formulas import unguard
from actboost.io.guesses import GuessReader, guess_texts
from actboost.io.labels import class_key
from actboost.io.rules import apply_rules, first_column
from actboost.project.reading import notify
from actboost.project.rows import Rows
from actboost.project.storage.classes import ClassInfo

_SIMILARITY_SCALE = 20  # from cosine similarity to log-odds, as sentence embeddings are trained
_SHORTEST_WORD = 3


@dataclass(frozen=True)
class Source:
    """A named origin of guesses. Its guesses are frames of `text` and `confidence`.

    Attributes
    ----------
    definition
        The source's settings, as JSON. Under `renamed` are the classes that have a new name.
    after_answer
        The id of the latest answer when its guesses last changed.
    digest
        A key that changes whenever its guesses do.
    kind
        The name of its class in the project file.
    takes_files
        Whether a file of guesses by `row_id` may update it.
    guesses_new_rows
        Whether it implements `guess`.
    is_evidence
        Whether what it says is used and shown as guesses.
    """

    name: str
    definition: dict[str, Any] = field(default_factory=dict)
    after_answer: int = 0
    digest: str = ""

    kind: ClassVar[str]
    takes_files: ClassVar[bool] = False
    guesses_new_rows: ClassVar[bool] = False
    is_evidence: ClassVar[bool] = True

    def guess(
        self, table: Table, cells: pl.DataFrame, known: "PortableSources"
    ) -> pl.DataFrame | None:
        """Return a guess for each row of a new table, or None if it cannot guess by itself.

        `cells` is the same table as text, with the project's columns.
        """
        return None

    def guess_afresh(self, rows: Rows, classes: Sequence[ClassInfo]) -> pl.DataFrame | None:
        """Return new guesses for all rows, if its guesses depend on the list of classes."""
        return None

    def facts(self) -> dict[str, Any]:
        """Return what a report should say of it, besides how good its guesses are."""
        return {}

    def after_rename(self, old: str, new: str) -> "Source":
        """Return the source with a note of a rename, since new rows may bring the old name."""
        earlier = self.definition.get("renamed", {})
        renamed = {class_key(old): new} | {k: new if v == old else v for k, v in earlier.items()}
        return replace(self, definition=self.definition | {"renamed": renamed})


class FileSource(Source):
    """Guesses by `row_id`, from a file or from Python."""

    kind, takes_files = "file", True


class ColumnSource(Source):
    """A `column` of the table, perhaps with a column of `confidence`."""

    kind, takes_files, guesses_new_rows = "column", True, True

    def guess(
        self, table: Table, cells: pl.DataFrame, known: "PortableSources"
    ) -> pl.DataFrame | None:
        if not (column := first_column(table, [self.definition["column"]])):
            return None
        confidence = first_column(table, [self.definition["confidence"] or ""])
        return read_guesses(table, column, confidence)


class RuleSource(Source):
    """Keyword `rules`, each a keyword and its class."""

    kind, guesses_new_rows = "rules", True

    def guess(self, table: Table, cells: pl.DataFrame, known: "PortableSources") -> pl.DataFrame:
        if not known.text_columns:
            raise ActboostError("Keyword rules need a column of text or categories to look in.")
        # The separator is no space, so that a phrase cannot run from one cell into the next.
        columns = pl.col(known.text_columns).cast(pl.String).fill_null("")
        texts = cells.select(pl.concat_str(columns, separator="\0")).to_series()
        return apply_rules(self.definition["rules"], texts, several=known.reader.several)


class DescriptionSource(Source):
    """The class whose name and description lie nearest to each row's embedded text."""

    kind = "descriptions"

    def guess_afresh(self, rows: Rows, classes: Sequence[ClassInfo]) -> pl.DataFrame | None:
        vague = [c.name for c in classes if not c.description and not _is_word(c.name)]
        if vague and any(c.description for c in classes):
            notify([f"To get guesses from the descriptions, `describe()` {quote_some(vague)} too."])
        if len(classes) < 2 or vague:
            return None
        texts = [
            ": ".join(filter(None, (c.name.replace("_", " "), c.description))) for c in classes
        ]
        reader, features = rows.reader, rows.features()
        meanings = embed(texts, str(reader.embedding_model))
        scores = np.mean([features[name].to_numpy() @ meanings.T for name in reader.embedded], 0)
        has_text = scores.any(axis=1)
        # Some names lie near to every text, so a class's similarities count from their mean.
        scores -= scores.sum(axis=0) / max(1, has_text.sum())
        odds = np.exp(_SIMILARITY_SCALE * (scores - scores.max(axis=1, keepdims=True)))
        best = np.where(has_text, scores.argmax(axis=1), len(classes))
        text = pl.Series([*(c.name for c in classes), ""]).gather(best)
        return pl.DataFrame({"text": text, "confidence": 1 / odds.sum(axis=1)})


class ModelSource(Source):
    """A language model's replies. It is asked only when the user says so, never about new rows."""

    kind = "model"

    def facts(self) -> dict[str, Any]:
        return {key: self.definition[key] for key in ("model", "server", "prompt", "tokens")}


class ModelAnswers(ModelSource):
    """The replies that a language model gave as the labeller, kept so that none is bought twice.

    They are answers already, so using them as guesses too would count them twice.
    """

    kind, is_evidence = "model answers", False


KINDS: dict[str, type[Source]] = {
    cls.kind: cls
    for cls in (FileSource, ColumnSource, RuleSource, DescriptionSource, ModelSource, ModelAnswers)
}


@dataclass(frozen=True)
class PortableSources:
    """Sources with all that they need of their project, so that they can be saved with a model."""

    sources: list[Source]
    reader: GuessReader
    classes: list[str]
    text_columns: list[str]

    def __call__(self, table: Table, cells: pl.DataFrame) -> dict[str, Any]:
        """Return a learner's `guesses` and `guess_confidence` for new rows, as `Source.guess`."""
        found = {source.name: guesses for source, guesses in self.guess(table, cells)}
        texts = {name: guesses["text"] for name, guesses in found.items()}
        rated = {name: guesses["confidence"] for name, guesses in found.items()}
        return {"guesses": texts, "guess_confidence": rated} if found else {}

    def guess(self, table: Table, cells: pl.DataFrame) -> list[tuple[Source, pl.DataFrame]]:
        """Return each source that can guess about these rows, with its guesses."""
        found = ((source, source.guess(table, cells, self)) for source in self.sources)
        return [(s, self.with_new_names(s, made)) for s, made in found if made is not None]

    def with_new_names(self, source: Source, guesses: pl.DataFrame) -> pl.DataFrame:
        """Return a source's new guesses with today's name for any class that has been renamed."""
        current, renamed = set(map(class_key, self.classes)), source.definition.get("renamed", {})
        former = {old: new for old, new in renamed.items() if old not in current}
        return with_names(guesses, self.reader, [*self.classes, *former], former)


def read_guesses(table: Table, column: str, confidence: str | None) -> pl.DataFrame:
    """Return a column's guesses. Without a column of confidences, each may state its own."""
    texts = unguard(guess_texts(table.cells[column].to_list()))
    rated = table.cells[confidence] if confidence else stated_confidences(texts)
    shares, notes = read_confidences(rated, f"column {quote(confidence or column)}")
    notify(notes)
    return pl.DataFrame({"text": texts, "confidence": pl.Series(shares).fill_nan(None)})


def with_names(
    guesses: pl.DataFrame, reader: GuessReader, classes: list[str], names: Mapping[str, str]
) -> pl.DataFrame:
    """Return the guesses with those of the `classes` that are in `names` called by the new name."""
    texts, rewritten = guesses["text"].unique().to_list() if names else [], {}
    for text, places in zip(texts, reader.places(texts, classes), strict=True):
        if names.keys() & (named := [classes[place] for place in places or ()]):
            rewritten[text] = reader.label(list(dict.fromkeys(names.get(n, n) for n in named)))
    new = guess_texts(rewritten.values())
    return (
        guesses.with_columns(pl.col("text").replace(list(rewritten), new)) if len(new) else guesses
    )


def _is_word(name: str) -> bool:
    """Tell whether a class's name means something by itself, as "1", "B" and "yes" do not."""
    letters = sum(letter.isalpha() for letter in name)
    return letters >= _SHORTEST_WORD and fold(name) not in (*FLAGS, "yes")
