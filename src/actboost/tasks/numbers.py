"""One number for each row."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from actboost.errors import ActboostError
from actboost.tasks.base import Task
from actboost.tasks.numerals import format_number, parse_number, require_number
from actboost.tasks.tolerance import Tolerance

if TYPE_CHECKING:
    from actboost.engine.fit import FitContext
    from actboost.engine.numbers import NumberFit

_LOGIT_95 = math.log(0.95 / 0.05)  # where a 90% interval ends, on a logistic distribution
# An answer is questioned once there are this many others, if it lies this many of their spans
# beyond them, or, among positive ones, this many times lower and a span of logarithms away.
_FEWEST_OTHERS, _FAR_SPANS, _FAR_RATIO = 5, 4.0, 20.0


class Numbers(Task):
    """A label is a finite float. Scores are the prediction, then the ends of its 90% interval.

    Attributes
    ----------
    tolerance
        Within which a prediction counts as right. `loss` and `doubt` need one.
    """

    name = "number"
    requirement = "two different numbers"

    def __init__(self, classes: Iterable[Hashable] | None = None, tolerance: Any = None) -> None:
        super().__init__(classes)
        if self.declared:
            raise ActboostError("A number has no classes. Leave out `classes=`.")
        self.tolerance = None if tolerance is None else Tolerance.of(tolerance)

    @property
    def settings(self) -> dict[str, str]:
        return {"tolerance": str(self.tolerance)} if self.tolerance else {}

    @property
    def right(self) -> str:
        return f"within {self._tolerance()} of the true number"

    def within(self, tolerance: Any = None) -> "Numbers":
        return Numbers(tolerance=self._tolerance() if tolerance is None else tolerance)

    def check(self, label: Any) -> float:
        if isinstance(label, str):
            return self.parse(label)
        if label is None or (isinstance(label, float) and math.isnan(label)):
            raise ActboostError(f"A label is missing ({label!r}). Leave out rows that have none.")
        return require_number(float(label) if isinstance(label, Real | Decimal) else None, label)

    def parse(self, text: str) -> float:
        return parse_number(text)

    def format(self, label: Any) -> str:
        return format_number(label)

    def classes_in(self, label: Any) -> Collection[Any]:
        return ()

    def check_class(self, name: Any) -> Any:
        raise ActboostError("A number has no classes to name, rename or find.")

    def question(self, label: Any, others: Collection[Any]) -> str | None:
        if len(others) < _FEWEST_OTHERS:
            return None
        # An earlier slip must not widen the span, so the most extreme answers are left out.
        ranked = np.sort(np.fromiter(others, float))
        low, high = ranked[len(ranked) // 50], ranked[-1 - len(ranked) // 50]
        far = low < high and abs(label - np.clip(label, low, high)) > _FAR_SPANS * (high - low)
        if not far and not 0 < label < low / max(_FAR_RATIO, high / low if low > 0 else 0):
            return None
        return (
            f"{label:,.12g} is far outside the other answers, which run from "
            f"{ranked[0]:,.12g} to {ranked[-1]:,.12g}."
        )

    def is_ready(self, labels: Collection[Any]) -> bool:
        return len(set(labels)) > 1

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        raise ActboostError("A number has no probabilities. Use `predict_interval()`.")

    def decode(self, scores: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        return scores[:, 0]

    def doubt(self, scores: np.ndarray) -> np.ndarray:
        least, greatest = self._tolerance().answers_near(scores[:, 0])
        return chance_beyond(scores, least) + chance_beyond(scores, greatest)

    def loss(self, predicted: Collection[Any], answers: Collection[Any]) -> np.ndarray:
        pair = np.fromiter(predicted, float), np.fromiter(answers, float)
        return 1.0 - self._tolerance().holds(*pair)

    def _tolerance(self) -> Tolerance:
        if self.tolerance is None:
            raise ActboostError(
                "Say how close a number must be to count as right, as in `tolerance=5` or "
                '`tolerance="10%"`.'
            )
        return self.tolerance

    def describe(self, labels: Collection[Any]) -> dict[str, str]:
        if not labels:
            return {}
        figures = np.quantile(np.fromiter(labels, float), [0, 0.5, 1])
        return {
            k: f"{v:,.10g}" for k, v in zip(("Lowest", "Median", "Highest"), figures, strict=True)
        }

    def check_estimator(self, estimator: Any) -> None:
        raise ActboostError("Only the engine gives intervals for numbers. Leave out `model=`.")

    def fit(self, context: "FitContext", labels: Mapping[int, Any]) -> "NumberFit":
        from actboost.engine.numbers import NumberFit

        return NumberFit(context, labels, self.is_ready(labels.values()))

    def to_estimator(self, fit: "NumberFit") -> Any:
        from actboost.models.version_space import VersionSpaceRegressor

        context = fit.context
        return VersionSpaceRegressor(context.seed).set_fitted(context.pool.encoder, fit.model)


def chance_beyond(scores: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return the chance that each answer lies beyond its limit, seen from the prediction.

    Each side of an interval is taken as half of a logistic distribution.
    """
    predicted, low, high = scores.T
    spread = np.where(limits < predicted, predicted - low, high - predicted)
    widths = np.abs(limits - predicted) / np.maximum(spread, 1e-150)
    return (1 - np.tanh(_LOGIT_95 * widths / 2)) / 2
