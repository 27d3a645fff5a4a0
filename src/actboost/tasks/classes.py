"""One class for each row."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from actboost.errors import ActboostError
from actboost.tasks.base import Task

if TYPE_CHECKING:
    from actboost.engine.classes import ClassFit
    from actboost.engine.fit import FitContext


class Classes(Task):
    """A label is any hashable value. Scores are class probabilities."""

    name = "class"
    requirement = "labels of two classes"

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

    def is_ready(self, labels: Collection[Any]) -> bool:
        return len(set(labels)) > 1

    def doubt(self, scores: np.ndarray) -> np.ndarray:
        return 1 - scores.max(axis=1)

    def loss(self, predicted: Collection[Any], answers: Collection[Any]) -> np.ndarray:
        return np.array([a != b for a, b in zip(predicted, answers, strict=True)], dtype=float)

    def describe(self, labels: Collection[Any]) -> dict[str, str]:
        from actboost.engine.coding import Coding

        counts, classes = Counter(labels), Coding(labels, self.declared).classes.tolist()
        return {f"Class {name}": f"{counts[name]:,}" for name in classes}

    def check_estimator(self, estimator: Any) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ActboostError(f"{estimator!r} is not a classifier. Pass one such as SVC().")

    def fit(self, context: "FitContext", labels: Mapping[int, Any]) -> "ClassFit":
        from actboost.engine.classes import ClassFit
        from actboost.engine.guesses.fit import GuessedFit

        ready = self.is_ready(labels.values())
        if context.guesses is None:
            return ClassFit(context, labels, ready, self.declared)
        return GuessedFit(context, labels, ready, self.declared, context.guesses)

    def to_estimator(self, fit: "ClassFit") -> Any:
        from actboost.models.version_space import fitted_classifier

        return fitted_classifier(fit)
