"""Advice for a project without a goal: the model's forecast, and whether to keep labelling.

These are rules of thumb about the model's own opinion. Only a goal proves anything.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from actboost.goals.accuracy import Accuracy
from actboost.goals.wording import exact_percent
from actboost.project.goals.audit import last_record
from actboost.project.storage import cache
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

KEEP_LABELLING = "keep labelling"
AUDIT_NOW = "audit now"
UNLIKELY_TO_HELP = "more labels are unlikely to help"

_FEW_LABELS = 30  # below this there is no forecast and no advice
_FEW_TO_SETTLE = 50  # below this, predictions that stand still may not have begun to move
_FEW_IN_A_CLASS = 5
_MOST_SINGLETONS = 0.2  # share of labels alone in their class; above it many classes are unseen
_FEW_ROWS = 30  # no audit of fewer rows is much shorter than labelling them all
_SETTLED, _STEADY = 0.02, 0.05  # shares of predictions that recent labels changed
_SAMPLE = 2000  # A share of this many rows has a standard error of about one point at most.
_KEYS = "action", "forecast", "forecast_range", "changed", "changed_over"

# Half the range that holds 8 accuracies in 10, in log odds: its size at 100 labels, and the power
# of the labels by which it shrinks. Chosen on the tables of benchmarks/forecast.py.
_HALF_WIDTH, _REFERENCE_LABELS, _DECAY = 0.58, 100, 0.2
_Z = 1.28  # the normal quantile of 90%
_SUREST = 0.995  # keeps the log odds finite


class Trend(NamedTuple):
    """The accuracy that the model expects on the unlabelled rows, and how settled they are.

    `changed` is the share of their predictions that the last `changed_over` labels changed.
    """

    forecast: float
    changed: float | None
    changed_over: int | None
    classes_predicted: int


def advice(project: "Project") -> dict[str, Any]:
    """Return the model's forecast and its advice, as in `status`. Neither is proof."""
    found, labels = dict.fromkeys(_KEYS), list(project.ledger.state().labels.values())
    n_unlabelled = len(project) - len(labels)
    if not project.task.single_class:
        found["forecast"], reason = _opinion(project)
        found["action"], remark = _after_audit(project, None, "")
        return found | dict.fromkeys(("text", "reason"), f"{reason} {remark}".strip())
    if early := project.ledger.measurements_note() or too_early(labels, n_unlabelled):
        return found | {"text": early, "reason": early}

    history, drawn, audit = History(project), project.ledger.drawn(), last_record(project)
    earlier = earlier_count([row not in drawn for row in history.labels])
    trend = history.trend(len(history.labels), earlier)
    target = audit.settings["target"] if audit else Accuracy.SETTINGS[0].default
    action, reason = _after_audit(project, *advise(labels, n_unlabelled, trend, target))
    # No forecast is worded as starting at "100%".
    ends, share, caveat = None, f"about {min(trend.forecast, 0.99):.0%}", "it may be far off"
    if history.is_calibrated:
        ends = list(forecast_range(trend.forecast, len(labels), n_unlabelled))
        share = f"{min(ends[0], 0.99):.0%} to {ends[1]:.0%}"
        caveat = "it misses on about 1 table in 5"
    lines = [f"Forecast: {share} of the predictions are right. That is no proof: {caveat}."]
    if trend.changed_over:
        recent = count(trend.changed_over, "label")
        lines.append(f"The last {recent} changed {trend.changed:.1%} of the predictions.")
    lines.append(f"Advice: {action}. {reason}" if action else reason)
    values = action, trend.forecast, ends, trend.changed, trend.changed_over
    return dict(zip(_KEYS, values, strict=True)) | {"text": "\n".join(lines), "reason": reason}


def settling(project: "Project") -> list[list[Any]]:
    """Return [labels, share of predictions changed, forecast] at points along the way."""
    labels = project.ledger.state().labels
    if not project.task.single_class or project.ledger.measurements_note():
        return []
    if len(set(labels.values())) < 2 or len(labels) == len(project):
        return []
    history = History(project)
    taught = list(history.labels.values())
    counts = [n for n in [*_checkpoints(len(taught)), len(taught)] if len(set(taught[:n])) > 1]
    trends = {n: history.trend(n, earlier) for earlier, n in pairwise(counts)}
    return [[n, trend.changed, trend.forecast] for n, trend in trends.items()]


class History:
    """What the model predicted after fewer labels, on a fixed sample of the rows.

    Earlier models are fitted again from the labels in force, so corrections and undoing leave no
    trace. Their predictions are kept in the project's cache.
    """

    def __init__(self, project: "Project") -> None:
        self._store, self._guesses = project.store, project.sources.version()
        with project.model.learner() as learner:
            self._learner = learner.copy()
        self.labels = self._learner.labels_
        self.is_calibrated = self._learner.fit_.context.estimator is None  # Only the engine is.
        self._sample = _sample(len(self._learner), list(self.labels))

    def trend(self, n_labels: int, earlier: int | None) -> Trend:
        """Return the trend after the first `n_labels` labels, against the first `earlier` ones."""
        unlabelled = ~np.isin(self._sample, list(self.labels)[:n_labels])
        predicted, confidence = self._predictions(n_labels)[:, unlabelled]
        forecast, n_classes = float(confidence.mean(dtype=float)), len(np.unique(predicted))
        if earlier is None:
            return Trend(forecast, None, None, n_classes)
        changed = predicted != self._predictions(earlier)[0, unlabelled]
        return Trend(forecast, float(changed.mean()), n_labels - earlier, n_classes)

    def _predictions(self, n_labels: int) -> np.ndarray:
        """Return the sample's classes, numbered as they first appeared, and their confidences."""
        labels = list(self.labels.items())[:n_labels]
        facts = [self._guesses, len(self._learner), len(self._sample), labels]
        name = f"settling:{n_labels if n_labels in _checkpoints(n_labels + 1) else 'latest'}"
        kept = cache.cached(self._store, name, facts, lambda: self._refit(n_labels))
        return np.frombuffer(kept, "<f4").reshape(2, -1)

    def _refit(self, n_labels: int) -> bytes:
        learner = self._learner.copy()
        if later := list(self.labels)[n_labels:]:
            learner.forget(later)
        shares = learner.predict_proba(rows=self._sample)
        order = list(dict.fromkeys([*self.labels.values(), *self._learner.classes_.tolist()]))
        numbers = np.array([order.index(label) for label in learner.classes_.tolist()])
        return np.array([numbers[shares.argmax(axis=1)], shares.max(axis=1)], "<f4").tobytes()


def forecast_range(forecast: float, n_labels: int, n_rows: int) -> tuple[float, float]:
    """Return a range that holds the accuracy on `n_rows` unlabelled rows in about 8 runs of 10.

    Examples
    --------
    >>> [round(end, 2) for end in forecast_range(0.8, n_labels=100, n_rows=1000)]
    [0.69, 0.88]
    """
    p = min(max(forecast, 1 - _SUREST), _SUREST)
    of_model = _HALF_WIDTH * (_REFERENCE_LABELS / n_labels) ** _DECAY
    of_rows = _Z / math.sqrt(n_rows * p * (1 - p))
    odds = math.exp(math.hypot(of_model, of_rows))
    low, high = p / (p + (1 - p) * odds), p / (p + (1 - p) / odds)
    # The ends are shown in whole percentages, and half an error is none.
    return low, 1.0 if (1 - high) * min(n_rows, 100) < 0.5 else high


def earlier_count(informative: Sequence[bool]) -> int | None:
    """Return the checkpoint to compare with: 20 labels back, or a quarter of them if that is more.

    Only `informative` labels count. An audit's random rows change little even when chosen rows
    would change much, so they are no sign of settling.
    """
    before = np.cumsum([0, *informative])
    limit = before[-1] - max(20, before[-1] // 4)
    return max((n for n in _checkpoints(len(informative)) if before[n] <= limit), default=None)


def too_early(labels: Sequence[Hashable], n_unlabelled: int) -> str | None:
    """Return why there is neither a forecast nor advice, or None if there can be."""
    if not n_unlabelled:
        return "Every row has a label."
    if len(labels) > 1 and len(set(labels)) == 1:
        return "No forecast yet: all the labels so far are of one class."
    if len(labels) < _FEW_LABELS:
        return f"No forecast yet: that takes {_FEW_LABELS} labels."
    singletons = list(Counter(labels).values()).count(1)
    if singletons > _MOST_SINGLETONS * len(labels):
        return (
            f"No forecast yet: {singletons} classes have a single label, so more classes are "
            "likely to turn up."
        )
    return None


def advise(
    labels: Sequence[Hashable], n_unlabelled: int, trend: Trend, target: float
) -> tuple[str, str]:
    """Return an action, and the reason for it."""
    goal = f"the target of {exact_percent(target)}"
    if n_unlabelled <= _FEW_ROWS:
        return KEEP_LABELLING, (
            f"With {count(n_unlabelled, 'row')} left, an audit would ask for nearly all of them."
        )
    if Counter(labels).most_common(2)[-1][1] < _FEW_IN_A_CLASS or trend.classes_predicted < 2:
        return KEEP_LABELLING, "The model has seen too little of any class but the commonest."
    if trend.changed is None:
        return KEEP_LABELLING, "It is too early to see whether the predictions have settled."
    # With half the errors that the target allows, an audit is reasonably short.
    if trend.changed <= _STEADY and 1 - trend.forecast <= (1 - target) / 2:
        return AUDIT_NOW, f"The predictions are steady, and the forecast is well above {goal}."
    # Noisy labels keep flipping rows that the model cannot call, and those flips gain nothing.
    if trend.changed > min(max((1 - trend.forecast) / 4, _SETTLED), _STEADY):
        return KEEP_LABELLING, "New labels are still changing the predictions."
    if len(labels) < _FEW_TO_SETTLE:
        return KEEP_LABELLING, "It is too early to be sure that the predictions have settled."
    if trend.forecast >= target:
        return AUDIT_NOW, (
            f"The predictions have settled with a forecast just above {goal}. So close a call "
            "can make a long audit."
        )
    return UNLIKELY_TO_HELP, (
        f"The predictions have settled with a forecast below {goal}. An audit will show how "
        "accurate they really are; to do better, look for wrong labels or more telling columns."
    )


def _after_audit(project: "Project", action: str | None, reason: str) -> tuple[str | None, str]:
    """Use the audit's result, if it is still valid, in place of the model's estimate."""
    if (audit := project.goals.claim()) is None or not audit.fragile:
        return action, reason
    if audit.verdict == "open":
        return AUDIT_NOW, "An audit is under way, and labelling other rows would end it."
    if not audit.covers():
        return action, reason
    if audit.verdict == "met":
        return None, "The audit has proved the target, so the predictions are ready to export."
    if action == AUDIT_NOW:
        return KEEP_LABELLING, "Whatever the forecast, the audit shows that the target is missed."
    if action == UNLIKELY_TO_HELP:
        return action, (
            "The predictions have settled below the target. To do better, look for wrong labels "
            "or more telling columns."
        )
    return action, reason


def _checkpoints(n_labels: int) -> list[int]:
    """Return the label counts below `n_labels` at which predictions are compared."""
    counts = [10]
    while counts[-1] < n_labels:
        counts.append(counts[-1] + 10 * max(counts[-1] // 40, 1))
    return counts[:-1]


def _sample(n_rows: int, labelled: list[int]) -> np.ndarray:
    """Return random rows of which plenty are unlabelled. They seldom change with a new label."""
    order = np.random.default_rng(0).permutation(n_rows)
    free, size = np.cumsum(~np.isin(order, labelled)), _SAMPLE
    while size < n_rows and free[size - 1] < _SAMPLE // 2:
        size *= 2
    return np.sort(order[:size])


def _opinion(project: "Project") -> tuple[float | None, str]:
    """Return the share of predicted numbers or tags that the model expects right, and words."""
    with project.model.learner() as learner:
        fit = learner.fit_
        if not len(rest := np.delete(np.arange(len(learner)), fit.rows)):
            return None, "Every row has a label."
        if not fit.ready or len(fit.rows) < _FEW_LABELS:
            return None, f"No forecast yet: that takes {_FEW_LABELS} labels, not all the same."
        sample = np.sort(np.random.default_rng(0).permutation(rest)[:_SAMPLE])
        forecast, words = learner.task.opinion(learner.scores(rows=sample))
    return forecast, f"{words} This is the model's opinion; only a goal can prove it."
