"""Any number of tags for each row, or none."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import Table, fold, quote
from actboost.io.formulas import unguard
from actboost.io.labels import KnownLabels, filled_cells, not_a_class, read_labels
from actboost.io.lists import listed, split_tags
from actboost.io.read import find_column
from actboost.tasks.base import Input, Reading, Review, Task
from actboost.tasks.classes import Classes
from actboost.tasks.predictions import Predictions, rounded

if TYPE_CHECKING:
    from actboost.engine.fit import FitContext
    from actboost.engine.tags import TagFit

SEPARATOR = "|"
NO_TAGS = "(none)"
_NO_TAGS = {NO_TAGS, "none", "no tag", "no tags", "no tag applies"}
_PREFIX = "tag_"  # of an export's column for one tag
_UNMARKED = r"(?i)^\s*(?:0+(?:[.,]0*)?|false)?\s*$"


class TagList(list[Any]):
    """The tags that apply to a row, sorted.

    Attributes
    ----------
    unknown
        The tags that the answer says nothing of, because they were added later.
    """

    def __init__(self, tags: Iterable[Hashable] = (), unknown: Iterable[Hashable] = ()) -> None:
        super().__init__(sorted(set(tags), key=str))
        self.unknown = frozenset(unknown).difference(self)


class TagPredictions(Predictions):
    """`chosen` is 0 for a row that has a label, and `flags` says which tags that label has.

    A tag's probability is NaN in an answer that was given before the tag was added.
    """

    def _blank_scores(self, n_rows: int) -> np.ndarray:
        self.flags = np.zeros((n_rows, len(self.classes)), bool)
        return np.full(self.flags.shape, np.nan, np.float32)

    def fill(self, rows: np.ndarray | slice, classes: Sequence[str], scores: np.ndarray) -> None:
        self.scores[rows], self.flags[rows], self.chosen[rows] = 0, False, 0
        for j, column in enumerate(map(self.classes.index, classes)):  # A merged tag comes twice.
            shares = scores[:, j]
            self.scores[rows, column] = np.maximum(self.scores[rows, column], shares)
            self.flags[rows, column] |= shares > scores[:, -1]

    def put(self, rows: np.ndarray, labels: Sequence[Any]) -> None:
        self.flags[rows], self.chosen[rows] = False, 0
        for row, tags in zip(rows, labels, strict=True):
            self.flags[row, [self._codes[tag] for tag in tags]] = True

    def _make_certain(self, rows: np.ndarray, labels: Mapping[int, Any]) -> None:
        self.scores[rows] = self.flags[rows]
        for row, tags in labels.items():
            self.scores[row, [self._codes[tag] for tag in tags.unknown]] = np.nan

    def confidence(self, rows: np.ndarray) -> np.ndarray:
        """Return the probability that all of each row's tags are right."""
        p = self.scores[rows]
        right = np.nanprod(np.where(self.flags[rows], p, 1 - p), axis=1)
        return np.where(self.chosen[rows] < 0, np.nan, right)

    def columns(
        self, rows: np.ndarray, *, probabilities: bool, tag_columns: bool = False
    ) -> list[pl.Series]:
        flags, block, absent = self.flags[rows], self.scores[rows], self.chosen[rows] < 0
        patterns, which = np.unique(flags, axis=0, return_inverse=True)
        names = np.array(self.classes, object)
        texts = [self.task.format(TagList(names[pattern])) for pattern in patterns]
        columns = [
            pl.Series("label", [*texts, None], pl.String).gather(
                np.where(absent, -1, which.ravel())
            ),
            self.sources(rows),
            rounded("confidence", self.confidence(rows)),
        ]
        if tag_columns:
            marks = np.where(np.isnan(block) & (self.given[rows] | absent)[:, None], np.nan, flags)
            columns += [
                pl.Series(_PREFIX + name, marks[:, j], nan_to_null=True).cast(pl.Int8)
                for j, name in enumerate(self.classes)
            ]
        return columns + (self._probability_columns(rows) if probabilities else [])

    @staticmethod
    def check_returned(
        table: Table, labels_of: Callable[[pl.Series], list[Collection[str] | None]]
    ) -> None:
        """Raise if a row's `tag_` columns agree neither with its label nor with any that it had.

        Whoever changes a label need not change its marks too.
        """
        names, cells = table.cells.columns, table.cells.select(pl.selectors.string())
        # The user's own columns stand before ours.
        ours = names[names.index(find_column(names, "source")) :]
        columns = [name for name in ours if name.startswith(_PREFIX) and name in cells]
        id_column, label_column = (find_column(names, name) for name in ("row_id", "label"))
        if not columns or id_column not in cells or label_column not in cells:
            return
        tags = [fold(name.removeprefix(_PREFIX)) for name in columns]

        def marks_of(label: str) -> str:
            given = set(map(fold, label.split(SEPARATOR)))
            return "".join("01"[tag in given] for tag in tags)

        unmarked = pl.col(columns).str.contains(_UNMARKED)
        marks = cells.select(pl.concat_str((~unmarked).cast(pl.Int8))).to_series()
        labels = unguard(cells[label_column])
        expected = labels.replace_strict({y: marks_of(y) for y in labels.unique()}, default="")
        lines = (marks != expected).arg_true().to_list()
        if not lines:
            return
        for line, had in zip(
            lines, labels_of(unguard(cells[id_column].gather(lines))), strict=True
        ):
            # A line that names no row, such as a total, is for the reader of answers to judge.
            if had is not None and marks[line] not in map(marks_of, had):
                differ = (a != b for a, b in zip(marks[line], expected[line], strict=True))
                raise ActboostError(
                    f"{table.place(line)}: {quote(next(compress(columns, differ)))} disagrees "
                    "with the column label, and only label is read. Make the change there too, "
                    "or delete the tag_ columns."
                )


class Tags(Task):
    """A label is a list of tags. Scores are a probability for each tag, then the cut for them all.

    In Python a label may also be a set, a text such as "a|b", or a dict from tags to True, False
    and None, for unknown.
    """

    name = "tags"
    nouns = ("tag", "tags")
    has_classes = True
    input = Input(
        "Which tags apply?",
        "many",
        title="Tags",
        hint="Several for a row, or none",
        example="urgent, billing, bug",
        separator=SEPARATOR,
        empty=NO_TAGS,
    )
    distance = "sets"
    layout = TagPredictions

    def __init__(self, classes: Iterable[Hashable] | None = None) -> None:
        super().__init__(Classes(classes).declared)

    @property
    def right(self) -> str:
        return "right in every tag"

    def renamed(self, label: Any, names: Mapping[Any, Any]) -> TagList:
        tags = (names.get(tag, tag) for tag in label)
        return TagList(tags, (names.get(tag, tag) for tag in self.unknown_in(label)))

    def check(self, label: Any) -> TagList:
        if isinstance(label, str):
            return self.parse(label)
        if isinstance(label, TagList):
            return TagList(label, label.unknown)
        if isinstance(label, Mapping):
            unknown = [tag for tag, applies in label.items() if applies is None]
            return TagList(self.check([tag for tag, applies in label.items() if applies]), unknown)
        if not isinstance(label, Iterable):
            raise ActboostError(f"{label!r} is not a list of tags. Give [] if no tag applies.")
        tags = Classes().check_all(label)
        if len(set(tags)) < len(tags) and set(tags) <= {0, 1}:
            raise ActboostError(f"{tags} has a flag for each tag. List the tags' names instead.")
        return TagList({_tidy(tag) if isinstance(tag, str) else tag for tag in tags} - {""})

    def parse(self, text: str) -> TagList:
        text = _tidy(text)
        if text.lower() in _NO_TAGS and text not in self.declared:
            return TagList()
        parts = None if text in self.declared else _listed(text)
        tags = TagList(filter(None, map(_tidy, text.split(SEPARATOR) if parts is None else parts)))
        if not tags and parts is None:
            raise ActboostError(f"The answer is blank. Write {NO_TAGS} if no tag applies.")
        if len(tags) > 1 and NO_TAGS in tags:
            raise ActboostError(f"{text!r} gives both tags and {NO_TAGS}. Keep one or the other.")
        return tags

    def format(self, label: Any) -> str:
        return SEPARATOR.join(map(str, label)) or NO_TAGS

    def classes_in(self, label: Any) -> Collection[Any]:
        return label

    def check_class(self, name: Any) -> Any:
        if SEPARATOR in str(name) or str(name).strip().lower() == NO_TAGS:
            raise ActboostError(
                f"{name!r} cannot be a tag: {SEPARATOR} and {NO_TAGS} are reserved."
            )
        return _tidy(name) if isinstance(name, str) else name

    def read_labels(
        self, table: Table, column: str, classes: Sequence[str] = (), **options: Unpack[Reading]
    ) -> KnownLabels:
        rows, texts, notes = filled_cells(table, column, classes)
        # A line break separates tags, unless it wraps a list.
        on_lines = texts.str.replace_all(r"[,;]?\s*[\t\r\n]", SEPARATOR)
        texts = texts.zip_with(texts.str.contains(r"^[\w.]*[\[({]"), on_lines)
        task, parsed = Tags(classes), dict[str, list[str]]()
        for row, text in zip(rows, texts, strict=True):
            try:
                if text not in parsed:
                    parsed[text] = task.parse(text)
            except ActboostError as error:
                raise ActboostError(f"{table.place(row)}: {error}") from None
        plain = {text: tags[0] for text, tags in parsed.items() if tags == [_tidy(text)]}
        known = [*classes, *(tag for text in parsed if text not in plain for tag in parsed[text])]
        split = split_tags(plain.values(), known, joiners=max(map(len, [[], *parsed.values()])) < 2)
        for text, tag in plain.items():
            if tag not in split:
                raise ActboostError(
                    f"{table.place(rows[texts.to_list().index(text)])}: {quote(tag)} could be one "
                    f"tag or several. Separate several with {SEPARATOR}; or, if it is one, write a "
                    f"{SEPARATOR} after it."
                )
            parsed[text] = split[tag]
        typed = list(dict.fromkeys(tag for tags in parsed.values() for tag in tags))
        names, new, doubts = read_labels(typed, classes)
        name = dict(zip(typed, names, strict=True))
        standard = {text: TagList(name[tag] for tag in tags) for text, tags in parsed.items()}
        if new and options.get("closed"):
            row = next(r for r, text in zip(rows, texts, strict=True) if new[0] in standard[text])
            raise not_a_class(new[0], classes, table.place(row))
        if several := next((text for text in plain if len(parsed[text]) > 1), None):
            doubts.append(f"took {quote(several)} for {len(parsed[several])} tags.")
        labels = [task.format(standard[text]) for text in texts]
        return KnownLabels(rows, labels, new, notes + [f"{table.name}: {d}" for d in doubts])

    def how_to_write(self, classes: Sequence[str]) -> str:
        known = f" The tags so far: {', '.join(classes)}." if classes else ""
        return f"Write tags as a|b, and none if no tag applies.{known}"

    def unknown_in(self, label: Any) -> frozenset[Any]:
        return label.unknown if isinstance(label, TagList) else frozenset()

    def with_unknown(self, label: Any, names: Iterable[Any]) -> TagList:
        return TagList(label, self.unknown_in(label).union(names))

    def to_stored(self, label: Any, ids: Mapping[Any, int], newest: int) -> dict[str, Any]:
        return {"tags": sorted({ids[tag] for tag in label}), "offered": newest}

    def from_stored(self, stored: Any, names: Mapping[int, str]) -> tuple[str, int]:
        tags = TagList(names[id_] for id_ in stored["tags"] if id_ in names)
        return self.format(tags), stored["offered"]

    def restore(self, text: str) -> TagList:
        return TagList([] if text == NO_TAGS else text.split(SEPARATOR))

    def combine(self, answers: Sequence[Sequence[Any]]) -> list[tuple[Any, float | None]]:
        """Keep the tags that at least half gave. How sure that is goes by the closest vote.

        An answer from before a tag was added has no vote on it.
        """
        combined: list[tuple[Any, float | None]] = []
        for given in answers:
            votes = Counter(tag for tags in given for tag in tags)
            shares = {
                tag: n / sum(tag not in self.unknown_in(tags) for tags in given)
                for tag, n in votes.items()
            }
            sure = min((max(share, 1 - share) for share in shares.values()), default=1.0)
            combined.append((TagList(tag for tag in shares if shares[tag] >= 0.5), sure))
        return combined

    def comparable(self, labels: Sequence[Any]) -> list[Hashable]:
        unknown = frozenset().union(*map(self.unknown_in, labels))
        return [frozenset(tags) - unknown for tags in labels]

    def confusions(self, labels: Sequence[Any]) -> list[tuple[Any, ...]]:
        named = sorted({tag for tags in labels for tag in tags})
        return [
            (tag,)
            for tag in named
            if any(tag not in tags and tag not in self.unknown_in(tags) for tags in labels)
        ]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, :-1]

    def decode(self, scores: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        patterns, which = np.unique(scores[:, :-1] > scores[:, -1:], axis=0, return_inverse=True)
        labels = (tuple(TagList(compress(classes, pattern))) for pattern in patterns)
        return np.fromiter(labels, object)[which.ravel()]

    def error_probability(self, scores: np.ndarray) -> np.ndarray:
        p = self.probabilities(scores)
        return 1 - np.where(p > scores[:, -1:], p, 1 - p).prod(axis=1)

    def label_error_probability(
        self, labels: Collection[Any], scores: np.ndarray, classes: Sequence[Any]
    ) -> np.ndarray:
        """A tag that an answer says nothing of cannot make it wrong."""
        p = self.probabilities(scores)
        given = np.array([[c in tags for c in classes] for tags in labels], bool).reshape(p.shape)
        silent = [[c in self.unknown_in(tags) for c in classes] for tags in labels]
        right = np.where(np.reshape(silent, p.shape), 1, np.where(given, p, 1 - p)).prod(axis=1)
        known = set(classes)
        return 1 - right * np.array([known.issuperset(tags) for tags in labels])

    def review(
        self, labels: Mapping[int, Any], scores: np.ndarray, classes: Sequence[Any], only: Any
    ) -> list[Review]:
        """The belief is that of the least believable tag, given or left out.

        An unknown tag counts as left out, so the answers that may lack a new tag come up here.
        """
        found, names = [], np.array(classes, object)
        judged = np.ones(len(names), bool) if only is None else names == only
        for (row, tags), (*shares, cut) in zip(labels.items(), scores, strict=True):
            p, given = np.array(shares), np.array([name in tags for name in classes], bool)
            belief = float(np.where(given, p, 1 - p)[judged].min(initial=1))
            best = self.format(TagList(names[np.where(judged, p > cut, given)]))
            label = self.format(tags)
            found.append(Review(row, label, best, belief, belief < 0.5 and best != label))
        return found

    def loss(self, predicted: Collection[Any], answers: Collection[Any]) -> np.ndarray:
        pairs = zip(predicted, answers, strict=True)
        return np.array([set(a) != set(b) for a, b in pairs], dtype=float)

    def describe(self, labels: Collection[Any]) -> dict[str, str]:
        counts = Counter(tag for tags in labels for tag in tags)
        tags = dict.fromkeys([*self.declared, *sorted(counts, key=str)])
        return {f"Tag {tag}": f"{counts[tag]:,}" for tag in tags}

    def fit(self, context: "FitContext", labels: Mapping[int, Any]) -> "TagFit":
        from actboost.engine.guesses.fit import GuessedTagFit
        from actboost.engine.tags import TagFit

        ready = self.is_ready(labels.values())
        if context.guesses is None:
            return TagFit(context, labels, ready, self.declared)
        classes = context.guesses.classes(self.declared, chain.from_iterable(labels.values()))
        return GuessedTagFit(context, labels, ready, classes)

    def to_estimator(self, fit: "TagFit") -> Any:
        from actboost.models.version_space import VersionSpaceTagger

        context = fit.context
        return VersionSpaceTagger(context.seed).set_fitted(context.pool.encoder, fit.standalone())


def _listed(text: str) -> list[str] | None:
    """Return the tags in a text that is a list as some program writes it, or else None."""
    if (items := listed(text, bare=True)) is None:
        return None
    if any(item.startswith("{") for item in items):
        raise ActboostError(f"{quote(text)} holds records, and not tags. List the tags' names.")
    if len(set(items)) < len(items) and set(items) <= {"0", "1", "0.", "1.", "true", "false"}:
        raise ActboostError(f"{quote(text)} has a flag for each tag. List the tags' names instead.")
    return [part for item in items for part in item.split(SEPARATOR)]


def _tidy(text: str) -> str:
    return " ".join(text.split())
