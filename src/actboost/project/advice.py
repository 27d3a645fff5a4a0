"""Advice for a project without a goal: the model's forecast, and whether to keep labelling.

These are rules of thumb about the model's own opinion. Only a goal proves anything.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from actboost.goals.wording import count, exact_percent
from actboost.project.goals.claim import Claim
from actboost.project.settling import History, checkpoints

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
_SAMPLE = 2000  # rows on which the model gives its opinion of numbers or tags
_KEYS = "action", "forecast", "forecast_range", "changed", "changed_over"

# Half the range that holds 8 accuracies in 10, in log odds: its size at 100 labels, and the power
# of the labels by which it shrinks. Chosen on the tables of benchmarks/forecast.py.
_HALF_WIDTH, _REFERENCE_LABELS, _DECAY = 0.58, 100, 0.2
_Z = 1.28  # the normal quantile of 90%
_SUREST = 0.995  # keeps the log odds finite


@dataclass(frozen=True)
class Trend:
    """The model's view of the unlabelled rows. `changed` is since `changed_over` labels ago."""

    forecast: float
    changed: float | None
    changed_over: int | None
    classes_predicted: int
    calibrated: bool = True


def advice(project: "Project", audit: Claim | None, target: float) -> dict[str, Any]:
    """Return the forecast and the advice, ready for JSON. `action` is None if there is none.

    `audit` is the claim of an audit that still applies, and `target` the accuracy to advise on.
    """
    found, labels = dict.fromkeys(_KEYS), list(project.ledger.state().labels.values())
    n_unlabelled = len(project.rows) - len(labels)
    if not project.ledger.task.single_class:
        found["forecast"], reason = _opinion(project)
        if audit and audit.verdict != "missed":
            found["action"], standing = _heed(audit, KEEP_LABELLING, "")
            reason = f"{reason} {standing}".strip()
        return found | {"text": reason, "reason": reason}
    if early := project.ledger.measurements_note() or too_early(labels, n_unlabelled):
        return found | {"text": early, "reason": early}

    trend = _trend(project)
    action, reason = _heed(audit, *advise(labels, n_unlabelled, trend, target))
    ends = forecast_range(trend.forecast, len(labels), n_unlabelled) if trend.calibrated else None
    lines = [_forecast_text(trend.forecast, ends)]
    if trend.changed_over:
        recent = count(trend.changed_over, "label")
        lines.append(f"The last {recent} changed {trend.changed:.1%} of the predictions.")
    lines.append(f"Advice: {action}. {reason}" if action else reason)
    values = action, trend.forecast, ends and list(ends), trend.changed, trend.changed_over
    return dict(zip(_KEYS, values, strict=True)) | {"text": "\n".join(lines), "reason": reason}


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
    return max((n for n in checkpoints(len(informative)) if before[n] <= limit), default=None)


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


def _heed(audit: Claim | None, action: str, reason: str) -> tuple[str | None, str]:
    """Use the audit's result, if it still applies, in place of the model's estimate."""
    if audit and audit.verdict == "open":
        return AUDIT_NOW, "An audit is under way, and labelling other rows would end it."
    if audit is None or not audit.covers():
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


def _trend(project: "Project") -> Trend:
    history, drawn = History(project), project.ledger.drawn()
    now = history.snapshot(len(history.labels))
    changed, changed_over = None, None
    if (earlier := earlier_count([row not in drawn for row in history.labels])) is not None:
        changed = now.changed_since(history.snapshot(earlier))
        changed_over = len(history.labels) - earlier
    classes_predicted = len(np.unique(now.predicted[now.unlabelled]))
    return Trend(now.forecast, changed, changed_over, classes_predicted, history.calibrated)


def _forecast_text(forecast: float, ends: tuple[float, float] | None) -> str:
    """Word a forecast, as a range if it has one. No forecast starts at "100%"."""
    low, high = ends or (forecast, forecast)
    share = f"{min(low, 0.99):.0%} to {high:.0%}" if ends else f"about {min(forecast, 0.99):.0%}"
    caveat = "it misses on about 1 table in 5" if ends else "it may be far off"
    return f"Forecast: {share} of the predictions are right. That is no proof: {caveat}."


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
    return forecast, f"{words} This is the model's opinion; only an audit or a goal can prove it."
