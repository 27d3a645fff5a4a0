"""One class for each row."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from actboost.errors import ActboostError
from actboost.io.cells import Table
from actboost.io.labels import KnownLabels, known_labels
from actboost.tasks.base import Input, Reading, Task
from actboost.tasks.predictions import Predictions

if TYPE_CHECKING:
    from actboost.engine.classes import ClassFit
    from actboost.engine.fit import FitContext


class ClassPredictions(Predictions):
    """`chosen` indexes `classes`, and `scores` has a column for each of them."""

    def _blank_scores(self, n_rows: int) -> np.ndarray:
        return np.full((n_rows, len(self.classes)), np.nan, dtype=np.float32)

    def fill(self, rows: np.ndarray | slice, classes: Sequence[str], scores: np.ndarray) -> None:
        columns = np.array([self._codes[name] for name in classes])
        self.scores[rows] = 0
        for j, column in enumerate(columns):  # A merged class comes twice.
            self.scores[rows, column] += scores[:, j]
        self.chosen[rows] = columns[scores.argmax(axis=1)]

    def _make_certain(self, rows: np.ndarray, labels: Mapping[int, Any]) -> None:
        self.scores[rows] = 0
        self.scores[rows, self.chosen[rows]] = 1

    def confidence(self, rows: np.ndarray) -> np.ndarray:
        return self.scores[rows, self.chosen[rows]]


class Classes(Task):
    """A label is any hashable value. Scores are class probabilities."""

    name = "class"
    has_classes = single_class = True
    requirement = "labels of two classes"
    input = Input(
        "Which class?",
        "one",
        title="One class",
        hint="Such as spam or not spam",
        example="spam, not spam",
    )
    layout = ClassPredictions

    def __init__(self, classes: Iterable[Hashable] | None = None) -> None:
        super().__init__(None if classes is None else self.check_all(classes))

    def check(self, label: Any) -> Hashable:
        if not isinstance(label, Hashable):
            raise ActboostError(f"{label!r} cannot be a label. Give each row a string or a number.")
        # NaN differs from itself, and pandas' NA answers a comparison with NA.
        if label is None or (label == label) is not True:
            raise ActboostError(f"A label is missing ({label!r}). Leave out rows that have none.")
        return label

    def parse(self, text: str) -> Hashable:
        return self.check(text.strip() or None)

    def format(self, label: Any) -> str:
        return str(label)

    def read_labels(
        self, table: Table, column: str, classes: Sequence[str] = (), **options: Unpack[Reading]
    ) -> KnownLabels:
        return known_labels(table, column, classes, closed=options.get("closed", False))

    def restore(self, text: str) -> str:
        return text

    def classes_in(self, label: Any) -> Collection[Any]:
        return (label,)

    def renamed(self, label: Any, names: Mapping[Any, Any]) -> Any:
        return names.get(label, label)

    def confusions(self, labels: Sequence[Any]) -> list[tuple[Any, ...]]:
        return list(combinations(sorted(set(labels)), 2))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def decode(self, scores: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        return np.fromiter(classes, object)[scores.argmax(axis=1)]

    def error_probability(self, scores: np.ndarray) -> np.ndarray:
        return 1 - scores.max(axis=1)

    def label_error_probability(
        self, labels: Collection[Any], scores: np.ndarray, classes: Sequence[Any]
    ) -> np.ndarray:
        column = {name: j for j, name in enumerate(classes)}
        codes = np.array([column.get(label, -1) for label in labels], dtype=int)
        return np.where(codes < 0, 1.0, 1 - scores[np.arange(len(codes)), codes])

    def describe(self, labels: Collection[Any]) -> dict[str, str]:
        from actboost.engine.coding import Coding

        counts, classes = Counter(labels), Coding(labels, self.declared).classes.tolist()
        return {f"Class {name}": f"{counts[name]:,}" for name in classes}

    def check_estimator(self, estimator: Any) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ActboostError(f"{estimator!r} is not a classifier. Pass one such as SVC().")

    def fit(self, context: "FitContext", labels: Mapping[int, Any]) -> "ClassFit":
        from actboost.engine.classes import ClassFit
        from actboost.engine.guesses.fit import GuessedClassFit

        ready = self.is_ready(labels.values())
        if context.guesses is None:
            return ClassFit(context, labels, ready, self.declared)
        classes = context.guesses.classes(self.declared, labels.values())
        return GuessedClassFit(context, labels, ready, classes)

    def to_estimator(self, fit: "ClassFit") -> Any:
        from actboost.models.version_space import fitted_classifier

        return fitted_classifier(fit)
