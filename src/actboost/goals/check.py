"""The goal of checking old labels, until it is proved that few wrong ones are left."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from actboost.errors import ActboostError
from actboost.goals.checks import is_missing
from actboost.goals.finish import Finish
from actboost.goals.forecast import Caution, Forecast
from actboost.goals.proof.planner import recalibrate
from actboost.goals.records import ExportPlan, Summary, Table
from actboost.goals.wording import exact_percent
from actboost.words import count

_MOST_TRAINED = 5000  # old labels that the ranking model learns from
_REFIT_GROWTH = 0.5  # the model is fitted again once the checks have grown by this share
_FEWEST_BETWEEN_FITS = 100
_PRIOR_ERRORS = 0.05  # the share of old labels that is taken to be wrong before any check
_LEAST_PROBABILITY = 0.002
_LEAST_RATE = 1.25  # lower than Finish's, since a model of all the labels misses few mistakes
# Checks correct the model's probabilities more freely than a prediction's, since nobody knows
# beforehand how many old labels are wrong.
_PRIOR_SPREAD = (1.0, 0.4)


class Check(Finish):
    """Check old labels, the most doubtful first, until it is proved that few wrong ones are left.

    The claim is that, with the stated confidence, at least the share `accuracy` of `labels` is
    right. A label changes only when an answer changes it. A row that has no old label gets the
    model's prediction.

    Parameters
    ----------
    learner
        An `ActiveLearner` that has not been taught the old labels.
    old_labels
        The label to check for each row, or None where there is none. A project supplies them.
    accuracy, confidence, random_state, tolerance, by
        As for `Finish`.

    Examples
    --------
    >>> from actboost import ActiveLearner
    >>> X = np.linspace(0, 1, 500)[:, None]
    >>> truth = np.where(X[:, 0] < 0.5, "low", "high")
    >>> old = np.where(np.arange(500) % 10 == 0, truth[::-1], truth)  # 10% are wrong
    >>> goal = Check(ActiveLearner(X), old, accuracy=0.95)
    >>> while goal.verdict == "open":
    ...     rows = goal.query(20)
    ...     goal.teach(rows, truth[rows])
    >>> bool(np.mean(goal.labels == truth) >= 0.95), len(goal.learner.labels_) < 200
    (True, True)
    """

    name = "check"
    question = "Check the old labels, and prove that few wrong ones are left"
    exports = "every row with its label, its old label, and whether it was checked or changed"

    def __init__(
        self,
        learner: Any,
        old_labels: Any = None,
        accuracy: float = 0.95,
        confidence: float = 0.95,
        random_state: Any = None,
        *,
        tolerance: Any = None,
        by: Any = None,
    ) -> None:
        super().__init__(learner, accuracy, confidence, random_state, tolerance=tolerance, by=by)
        given = getattr(learner, "old_labels_", None) if old_labels is None else old_labels
        if given is None or len(given) != self._n_rows:
            raise ActboostError(
                f"Give an old label, or None, for each of the {self._n_rows:,} rows. To check a "
                "project's column, start it with `check=`."
            )
        values = given.tolist() if isinstance(given, np.ndarray) else given
        checked = (None if is_missing(label) else self.task.check(label) for label in values)
        self.old_labels = np.fromiter(checked, object, self._n_rows)
        self._has_old = np.fromiter((label is not None for label in self.old_labels), bool)
        if not self._has_old.any():
            raise ActboostError("No row has an old label, so there is nothing to check.")

    @property
    def changed(self) -> np.ndarray:
        """The positions of the rows whose old label an answer has shown to be wrong."""
        answers = self.learner.labels_
        rows = np.flatnonzero(self._mask(answers) & self._has_old)
        return rows[self._differ(self.old_labels[rows], [answers[row] for row in rows.tolist()])]

    def export_plan(self) -> ExportPlan:
        """Return the labels, with each row's old label and whether it was checked or changed."""
        status = np.full(self._n_rows, None, object)
        status[self._has_old] = "unchecked"
        status[self._mask(self.learner.labels_)] = "checked"
        status[self.changed] = "changed"
        return ExportPlan(
            labels=self._table(),
            columns={"old_label": self.old_labels, "check": status},
            label_columns=("old_label",),
            predicts=False,
            kept=self._has_old,
        )

    def _table(self) -> np.ndarray:
        if self.proving or not self._has_old.all():
            return super()._table()
        labels, answers = self.old_labels.copy(), self.learner.labels_
        labels[list(answers)] = np.fromiter(answers.values(), object, len(answers))
        return labels

    def _predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the old labels, and how much a model of all the other labels doubts each."""
        answers, labels = self.learner.labels_, self.old_labels.copy()
        labels[list(answers)] = np.fromiter(answers.values(), object, len(answers))
        labelled = self._has_old | self._mask(answers)
        order = np.random.default_rng(self.seed).permutation(np.flatnonzero(labelled))
        trained, model = order[:_MOST_TRAINED], self.learner.copy()
        model.forget(list(answers))
        model.teach(trained, list(labels[trained]))
        held_out, turn = model.fit_.held_out(), np.full(self._n_rows, -1)
        turn[trained] = np.arange(len(trained))
        scores, unseen = held_out[turn[rows]], turn[rows] < 0
        if unseen.any():
            scores[unseen] = model.scores(rows=rows[unseen])

        labels, old = labels[rows], labelled[rows]
        p_wrong = self.task.error_probability(scores)
        labels[~old] = np.fromiter(model.fit_.decode(scores[~old]).tolist(), object)
        # A model of noisy labels disputes many that are right. By Bayes' rule, its disagreement
        # is evidence to weigh against how rare wrong labels are.
        disputed = self._p_label_wrong(labels[old], scores[old], model)
        odds = disputed / np.maximum(1 - disputed, 1e-6)
        odds *= _PRIOR_ERRORS / max(float(disputed.mean()), _PRIOR_ERRORS) if old.any() else 1
        p_wrong[old] = odds / (1 + odds)
        return labels, p_wrong

    def _calibrated(self, p_wrong: np.ndarray, *, planning: bool = True) -> np.ndarray:
        judged = self._answered() & ~np.isnan(self._p_wrong)
        seen, wrong = self._p_wrong[judged].astype(float), self._errors(judged)[judged]
        calibrated = recalibrate(p_wrong, seen, wrong, spread=_PRIOR_SPREAD)
        return _LEAST_PROBABILITY + (1 - _LEAST_PROBABILITY) * calibrated

    @property
    def _caution(self) -> Caution:
        return Caution(_LEAST_RATE)

    def _can_plan(self) -> bool:
        return True

    def _forecast(self, allowed: np.ndarray | None = None) -> Forecast:
        # The old labels have already taught the model, so no check is spent on learning.
        self._refreeze()
        return Forecast(self._rest_of_proof(allowed), 0)

    def _needed(self, allowed: np.ndarray | None = None) -> tuple[int, int]:
        self._sample.n_answers = len(self.learner.labels_)
        return super()._needed(allowed)

    def _interval(self, n_open: int) -> float:
        return max(_FEWEST_BETWEEN_FITS, _REFIT_GROWTH * self._frozen_at)

    def _rename(self, names: Mapping[Any, Any]) -> None:
        super()._rename(names)
        renamed = (self.task.renamed(label, names) for label in self.old_labels[self._has_old])
        self.old_labels[self._has_old] = np.fromiter(renamed, object)

    def _title(self) -> str:
        return f"Check the labels until {exact_percent(self.accuracy)} are {self.task.right}"

    def _claim(self, proved: np.ndarray, met: np.ndarray) -> str:
        checked, wrong = len(self.learner.labels_), len(self.changed)
        done = f"Of {count(checked, 'label')} checked, {wrong:,} had to be changed."
        if not self.proving:
            rest = "That alone is enough." if met.all() else "Nothing is proved about the rest yet."
            return f"{done} {rest}"
        return f"{done} {super()._claim(proved, met)}"

    def _progress(self) -> Summary:
        summary, answers, text = super()._progress(), self.learner.labels_, self.task.format
        kinds = Counter((text(self.old_labels[r]), text(answers[r])) for r in self.changed.tolist())
        rows = [[*kind, n] for kind, n in kinds.most_common()]
        changes = Table("changes", "Labels that were changed", ("from", "to", "rows"), rows)
        return replace(
            summary,
            stage="checking" if summary.stage == "learning" else summary.stage,
            details=summary.details | {"checked": len(answers), "changed": kinds.total()},
            tables=(*summary.tables, *[changes] * bool(rows)),
        )
