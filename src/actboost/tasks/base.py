"""The contract that every task meets. The engine is loaded only when a task makes a fit."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypedDict, Unpack

import numpy as np

from actboost.errors import ActboostError
from actboost.io.cells import Table
from actboost.io.labels import KnownLabels, filled_cells
from actboost.tasks.predictions import Predictions

if TYPE_CHECKING:
    from actboost.engine.fit import Fit, FitContext


@dataclass(frozen=True)
class Input:
    """How the page and the terminal ask for a label. The default is a box for text.

    Attributes
    ----------
    question
        What is asked about each row.
    choose
        Whether the person picks "one" of the classes, "many" of them, or types the label (None).
    numeric
        Whether what is typed is a number.
    title, hint, example
        How the set-up offers the task.
    separator, empty
        With "many", the text between two classes, and the text of an answer that has none.
    """

    question: str = "What is the label?"
    choose: Literal["one", "many"] | None = None
    numeric: bool = False
    title: str = ""
    hint: str = ""
    example: str = ""
    separator: str = ""
    empty: str = ""


class Reading(TypedDict, total=False):
    """Options for reading a column of labels. A task uses those that bear on it."""

    closed: bool  # whether a new class is refused
    decimal: str | None  # the decimal mark, if the user named one
    earlier: Iterable[tuple[str, Any]]  # the labels so far, as written and as read


class Review(NamedTuple):
    """A given label beside the model's own choice, both as text.

    `belief` is the label's probability, and `disputed` says that the model would not have given it.
    """

    row: int
    label: str
    suggested: str
    belief: float
    disputed: bool


class Task(ABC):
    """Everything that depends on what a label is. A task is declared, never inferred.

    A subclass needs a `name` and the abstract methods. The other methods have defaults that suit
    any label which can be compared and written as text. A prediction is a row of *scores*, whose
    meaning is the task's own.

    Attributes
    ----------
    name
        As in `ActiveLearner(task=...)`.
    has_classes, single_class, ordered
        Whether labels name classes, whether each is exactly one class, and whether they are
        quantities that can be sorted. Other code asks these, and never the name.
    requirement
        What `is_ready` waits for, to complete "Predictions need ...".
    nouns
        What one of its classes is called, and several.
    input
        How a person is asked for a label.
    distance
        How a team's agreement measures two labels: "nominal", "interval" or "sets".
    layout
        The class that holds an export's labels and makes its columns.
    declared
        The classes known beforehand, in order.
    """

    name: ClassVar[str]
    has_classes: ClassVar[bool] = False
    single_class: ClassVar[bool] = False
    ordered: ClassVar[bool] = False
    requirement: ClassVar[str] = "two different answers"
    nouns: ClassVar[tuple[str, str]] = ("class", "classes")
    input: ClassVar[Input] = Input()
    distance: ClassVar[str] = "nominal"
    layout: ClassVar[type[Predictions]] = Predictions

    def __init__(self, classes: Iterable[Hashable] | None = None) -> None:
        self.declared = [] if classes is None else list(dict.fromkeys(plain_values(classes)))
        if self.declared and not self.has_classes:
            raise ActboostError(f"A {self.name} has no classes. Leave out `classes=`.")

    # Reading and showing a label

    @abstractmethod
    def parse(self, text: str) -> Any:
        """Return the label that a person's text stands for, or raise ActboostError."""

    @abstractmethod
    def format(self, label: Any) -> str:
        """Return a label's standard text, which `parse` reads."""

    def check(self, label: Any) -> Any:
        """Return a label given in Python in its standard form, or raise ActboostError."""
        return self.parse(label if isinstance(label, str) else self.format(label))

    def check_all(self, labels: Any) -> list[Any]:
        """Return `check` of each label. A lone value counts as one label."""
        return [self.check(label) for label in plain_values(labels)]

    def read_labels(
        self, table: Table, column: str, classes: Sequence[str] = (), **options: Unpack[Reading]
    ) -> KnownLabels:
        """Return the labelled rows of a table's column, with each label's standard text.

        `classes` are the project's so far.
        """
        rows, texts, notes = filled_cells(table, column)
        labels = []
        for row, text in zip(rows, texts, strict=True):
            try:
                labels.append(self.format(self.parse(text)))
            except ActboostError as error:
                raise ActboostError(f"{place_of(table, row)}: {error}") from None
        return KnownLabels(rows, labels, [], notes)

    def how_to_write(self, classes: Sequence[str]) -> str | None:
        """Return advice on writing labels in a batch file, if any is needed."""
        return None

    def describe(self, labels: Collection[Any]) -> dict[str, str]:
        """Return a short summary of these labels, as headings and values."""
        return {}

    def questions(
        self, labels: Sequence[Any], others: Collection[Any], scores: np.ndarray | None = None
    ) -> list[str | None]:
        """Return a sentence for each new answer that looks like a slip, and None for the rest.

        `others` are the earlier answers. An `ordered` task also gets the `scores` of the rows, if
        the model can tell; a row of NaN has none. A sentence must not give the prediction away.
        """
        return [None] * len(labels)

    # The classes in a label

    def classes_in(self, label: Any) -> Collection[Any]:
        """Return the classes that a label names."""
        return ()

    def check_class(self, name: Any) -> Any:
        """Return the name of a class, or raise ActboostError if this task cannot have it."""
        if not self.has_classes:
            raise ActboostError(f"A {self.name} has no classes to name, rename or find.")
        return name

    def renamed(self, label: Any, names: Mapping[Any, Any]) -> Any:
        """Return a label after classes took the new names that `names` maps them to."""
        return label

    def unknown_in(self, label: Any) -> frozenset[Any]:
        """Return the classes that an answer says nothing of, because they were added later."""
        return frozenset()

    def with_unknown(self, label: Any, names: Iterable[Any]) -> Any:
        """Return an answer that is marked as saying nothing of these classes either."""
        return label

    # Storing a label. A task whose label is a single class needs none of this.

    def to_stored(self, label: Any, ids: Mapping[Any, int], newest: int) -> Any:
        """Return a label as JSON, given the `ids` of its classes and the highest id so far."""
        return self.format(label)

    def from_stored(self, stored: Any, names: Mapping[int, str]) -> tuple[str, int | None]:
        """Return a stored label's standard text, and its `newest` if later classes are unknown."""
        return stored, None

    def restore(self, text: str) -> Any:
        """Return the label of a standard text."""
        return self.parse(text)

    # A team's answers. Single classes are weighed by person instead of being combined here.

    def combine(self, answers: Sequence[Sequence[Any]]) -> list[tuple[Any, float | None]]:
        """Return one label for each row's answers, and how sure it is if that can be said."""
        winners = [Counter(given).most_common(1)[0] for given in answers]
        return [(y, n / len(given)) for (y, n), given in zip(winners, answers, strict=True)]

    def comparable(self, labels: Sequence[Any]) -> list[Hashable]:
        """Return answers to one row, reduced to what all of them speak of."""
        return list(labels)

    def agreement(self, answers: Sequence[Sequence[Any]]) -> Callable[[Any, Any], bool]:
        """Return a test of whether two labels agree, given the answers to all the rows."""
        return lambda a, b: len(set(self.comparable([a, b]))) == 1

    def confusions(self, labels: Sequence[Any]) -> list[tuple[Any, ...]]:
        """Return the classes on which these answers to one row differ, in pairs or singly."""
        return []

    # Right and wrong

    @property
    def settings(self) -> dict[str, str]:
        """The keyword arguments of `within` that make this task again."""
        return {}

    @property
    def right(self) -> str:
        """What a prediction with no `loss` is, to complete "The rows are ..."."""
        return "right"

    def within(self, tolerance: Any = None) -> "Task":
        """Return the task that counts a prediction as right within this tolerance."""
        if tolerance is not None:
            raise ActboostError("Only a number has a tolerance. Leave out `tolerance=`.")
        return self

    def loss(self, predicted: Collection[Any], answers: Collection[Any]) -> np.ndarray:
        """Return 1 for each prediction that its answer shows to be wrong, and 0 for the others."""
        return np.array([a != b for a, b in zip(predicted, answers, strict=True)], dtype=float)

    # The model

    def is_ready(self, labels: Collection[Any]) -> bool:
        """Tell whether these labels are enough to fit a model."""
        first = next(iter(labels), None)
        return any(label != first for label in labels)

    @abstractmethod
    def fit(self, context: "FitContext", labels: Mapping[int, Any]) -> "Fit":
        """Return the fit for these labels of pool positions. It does no work until it is used."""

    @abstractmethod
    def decode(self, scores: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        """Return the hashable label that each row of scores predicts."""

    @abstractmethod
    def error_probability(self, scores: np.ndarray) -> np.ndarray:
        """Return the model's chance that each row's prediction is wrong."""

    def label_error_probability(
        self, labels: Collection[Any], scores: np.ndarray, classes: Sequence[Any]
    ) -> np.ndarray:
        """Return the model's chance that each of these labels is wrong, given its row's scores."""
        error = self.error_probability(scores)
        differs = self.loss(self.decode(scores, classes), labels) > 0
        # A label that differs from the prediction is wrong at least when the prediction is right.
        return np.where(differs, np.maximum(error, 1 - error), error)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return the part of these scores that is a probability for each class."""
        raise ActboostError(f"A {self.name} has no probabilities.")

    def review(
        self, labels: Mapping[int, Any], scores: np.ndarray, classes: Sequence[Any], only: Any
    ) -> list[Review]:
        """Judge each row's label by its held-out scores. `only` is a class to judge, or None."""
        beliefs = 1 - self.label_error_probability(list(labels.values()), scores, classes)
        judged = zip(labels.items(), self.decode(scores, classes), beliefs.tolist(), strict=True)
        return [
            Review(int(row), self.format(y), self.format(best), p, self.disputes(y, best, p))
            for (row, y), best, p in judged
            if only is None or only in self.classes_in(y)
        ]

    def disputes(self, label: Any, predicted: Any, belief: float) -> bool:
        """Tell whether the model would not have given a label that has this probability."""
        return bool(self.loss([predicted], [label])[0])

    def certainty(self, scores: np.ndarray) -> dict[str, Any]:
        """Return how sure the model is of one row, given its scores, ready for JSON."""
        return {"confidence": float(1 - self.error_probability(scores[None])[0])}

    def opinion(self, scores: np.ndarray) -> tuple[float | None, str]:
        """Return the share of these rows that the model expects right, and a sentence on them."""
        share = float(1 - self.error_probability(scores).mean())
        return share, f"About {min(share, 0.99):.0%} of the predictions are {self.right}."

    def predictions(self, classes: list[str], n_rows: int) -> Predictions:
        """Return room for the labels of an export."""
        return self.layout(self, classes, n_rows)

    def check_estimator(self, estimator: Any) -> None:
        """Raise ActboostError unless this scikit-learn model can predict in the engine's place."""
        raise ActboostError("Only the engine predicts labels of this kind. Leave out `model=`.")

    def to_estimator(self, fit: Any) -> Any:
        """Return one of this task's fits as a scikit-learn estimator that takes raw frames."""
        raise ActboostError(f"The task {self.name!r} has no scikit-learn estimator.")


def place_of(table: Table, row: int) -> str:
    """Return where a row stands in its file, for an error about its label."""
    named = "row_id" in table.cells.columns
    return table.place(row) + (f", row_id {table.cells['row_id'][row]!r}" if named else "")


def plain_values(values: Any) -> list[Any]:
    """Return the values, or a lone one, in a list, with NumPy's scalars as Python's."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def in_order(labels: Any, rows: list[int]) -> Any:
    """Return the labels of `rows` as a sequence, if they came by row or as a frame's column."""
    if isinstance(labels, Mapping):
        if missing := [row for row in rows if row not in labels]:
            raise ActboostError(
                f"The labels have none for row {missing[0]}. Give one for each row."
            )
        return [labels[row] for row in rows]
    if hasattr(labels, "columns"):
        if len(labels.columns) != 1:
            raise ActboostError("The labels are a table. Give one column, or a list of labels.")
        return labels[labels.columns[0]]
    return labels
