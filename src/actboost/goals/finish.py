"""The goal of a table that is right enough, as a whole or in each group."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from actboost.engine.coding import as_array
from actboost.goals.base import decode_labels, encode_labels
from actboost.goals.checks import check_groups, check_share, is_by_batch
from actboost.goals.frozen import FrozenGoal
from actboost.goals.proof.planner import recalibrate
from actboost.goals.proved import CONFIDENCE
from actboost.goals.records import ExportPlan, Setting, Summary, Table
from actboost.goals.wording import exact_percent, opinion, percent

TOLERANCE = Setting(
    "tolerance",
    "tolerance",
    "How far a number may be off",
    "How far a number may be off and still count as right, such as 5 or 10%.",
)
_CHOICES = (0.9, 0.95, 0.99)  # the accuracies whose costs a summary lists
# `safe` tries the rows whose error probability was at most each of these when they were frozen.
_CUTS = (0.02, 0.05, 0.15, 1.0)
_GROUP_SPREAD = (1.0, 0.05)  # how far a group's answers may shift and tilt its log-odds of error
_HIDDEN = 0.05  # a class is named if its recall is this far below the overall accuracy


class Finish(FrozenGoal):
    """Label a table until it is proved to be right enough.

    The claim is that, with the stated confidence, at least the share `accuracy` of all the rows of
    `labels` is right. The answers that you give count as right. The claim holds however wrong the
    model is, and however often you look. It can always be met, at worst by answering nearly every
    row.

    Parameters
    ----------
    learner
        An `ActiveLearner`, with or without answers.
    accuracy
        The share of rows that must be right, above 0 and at most 1.
    confidence
        The chance that the claim is never wrong.
    random_state
        Seeds the proof's draws. By default, the learner's seed.
    tolerance
        For a number, how close a prediction must be to count as right: a distance such as 5, or a
        share of the answer such as "10%". A row of tags is right if all its tags are.
    by
        The name of a column, or a group for each row, to prove the accuracy in every group at
        once. In a project, "added" proves each batch of added rows on its own.

    Examples
    --------
    >>> from actboost import ActiveLearner
    >>> X = np.linspace(0, 1, 1000)[:, None]
    >>> truth = np.where(X[:, 0] < 0.5, "low", "high")
    >>> goal = Finish(ActiveLearner(X), accuracy=0.9)
    >>> while goal.verdict == "open":
    ...     rows = goal.query(20)
    ...     goal.teach(rows, truth[rows])
    >>> bool(np.mean(goal.labels == truth) >= 0.9), len(goal.learner.labels_) < 200
    (True, True)
    """

    name, flag = "finish", "--accuracy"
    question = "Get a label for every row, with a proved accuracy"
    SETTINGS: ClassVar[tuple[Setting, ...]] = (
        Setting(
            "accuracy",
            "share",
            "Share of the rows that must be right",
            "Get this share of all rows right, such as 0.95.",
            0.95,
        ),
        TOLERANCE,
        Setting(
            "by",
            "column",
            "In every group of this column",
            "Prove it in each group of this column, or with 'added' in each batch of added rows.",
            advanced=True,
        ),
        CONFIDENCE,
    )

    def __init__(
        self,
        learner: Any,
        accuracy: float = 0.95,
        confidence: float = 0.95,
        random_state: Any = None,
        *,
        tolerance: Any = None,
        by: Any = None,
    ) -> None:
        super().__init__(learner, confidence, random_state)
        self.task = learner.task.within(tolerance)
        self.tolerance = self.task.settings.get("tolerance")
        self.accuracy = check_share(accuracy, "accuracy", allow_one=True)
        self.by = by
        self._groups, self._group_of = check_groups(learner, by)
        self._group_sizes = np.bincount(self._group_of)

    @property
    def subject(self) -> str:
        """What the stored state is about. A proof for one tolerance says nothing of another."""
        return " ".join([self.name, *self.task.settings.values()])

    @property
    def labels(self) -> np.ndarray:
        """The table that the claim covers: each row's answer, or else its frozen prediction."""
        return as_array(self._table().tolist())

    @property
    def bound(self) -> int:
        """The most wrong predictions that there can be among the rows without an answer."""
        return int(self._bounds().sum())

    @property
    def proved(self) -> float:
        """The share of `labels` that is proved right by now; with `by`, in the worst group."""
        return float((1 - self._bounds() / self._group_sizes).min())

    @property
    def safe(self) -> np.ndarray:
        """A mask of as many rows of `labels` as are proved by now to reach the accuracy together.

        Once the goal is met, that is all of them. The answered rows are always among them.
        """
        if self.by is not None:
            return self._answered() | self._met_groups()[self._group_of]
        if self._is_met():
            return np.ones(self._n_rows, bool)
        # Each set of rows that is tried gets a bound of its own, at an equal share of the risk.
        best = answered = self._answered()
        staked = self._proof.stakes() != 0
        errors, confidence = self._errors(staked), 1 - (1 - self.confidence) / len(_CUTS)
        for cut in (-1, *_CUTS) if self.proving else ():
            sure = staked & (self._first_p_wrong <= cut)
            part, wrong = answered | sure, self._proof.bound(answered, errors, confidence, sure)
            # Where errors are left to spare, further rows can join as if they were all wrong.
            spare = math.floor((part.sum() - wrong) / self.accuracy + 1e-9) - part.sum()
            if spare >= 0:
                others = np.flatnonzero(~part)
                part[others[np.argsort(self._p_wrong[others], kind="stable")[:spare]]] = True
                best = max(best, part, key=np.sum)
        return best

    def needed(self, accuracy: float | None = None) -> tuple[int, int]:
        """Return a range for the number of further answers, in the model's opinion.

        Parameters
        ----------
        accuracy
            The accuracy to reach, if not the goal's own.
        """
        if accuracy is None or accuracy == self.accuracy:
            return self._needed()
        return self._needed(self._allowed_at(check_share(accuracy, "accuracy", allow_one=True)))

    def summary(self) -> Summary:
        """Return what is proved, what the model estimates, and the answers still needed.

        Its `details` have `costs`: the range of further answers for each of a few accuracies.
        """
        quick, costs, needed = self.quick_summary(), None, None
        if self._can_plan():
            levels = sorted({*_CHOICES, self.accuracy})
            costs = [{"accuracy": level, "needed": list(self.needed(level))} for level in levels]
        if self._can_plan() or quick.verdict != "open":
            needed = self.needed()
        recall, estimate = self._recall_table(), self._estimate()
        right, hidden = None, self._hidden_class(recall)
        if estimate and quick.verdict == "open":
            right = f"about {min(estimate, 0.99):.0%} of the rows are {self.task.right}"
        return replace(
            quick,
            estimate=estimate,
            needed=needed,
            details=quick.details | {"costs": costs},
            opinion=opinion(right, hidden, needed=needed),
            tables=(*quick.tables, *[recall] * bool(recall.rows)),
        )

    def holds(self, truth: Any) -> bool:
        wrong = np.bincount(self._group_of, self._differ(self._table(), list(truth)))
        return bool((wrong <= self._allowed_at(self.accuracy))[self._met_groups()].all())

    def export_plan(self) -> ExportPlan:
        """Return the frozen predictions, once a proof depends on them."""
        return ExportPlan(labels=self.labels if self.proving else None)

    # The proof

    def _predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self.learner.scores(rows=rows)
        labels = np.fromiter(self.learner.fit_.decode(scores).tolist(), object, len(rows))
        p_wrong, given = self.task.error_probability(scores), self.learner.labels_
        # An answer that is silent on a newer tag stays in the table, so the proof is about it.
        if len(kept := np.flatnonzero(self._mask(given)[rows])):
            answers = encode_labels(map(given.get, rows[kept].tolist()))
            labels[kept] = decode_labels(*answers, self.task.check)
            p_wrong[kept] = self._p_label_wrong(labels[kept], scores[kept], self.learner)
        return labels, p_wrong

    def _p_label_wrong(self, labels: np.ndarray, scores: np.ndarray, learner: Any) -> np.ndarray:
        return self.task.label_error_probability(list(labels), scores, learner.classes_.tolist())

    def _differ(self, predictions: np.ndarray, others: Any) -> np.ndarray:
        return np.asarray(self.task.loss(predictions, others)) > 0

    def _parts_of(self, rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return self._group_of[rows]

    @property
    def _n_parts(self) -> int:
        return len(self._groups)

    @property
    def _risks(self) -> np.ndarray:
        # Each batch has a claim of its own, so that the hundredth costs no more than the first.
        return super()._risks * (self._n_parts if is_by_batch(self.by) else 1)

    def _allowed(self, sizes: np.ndarray) -> np.ndarray:
        return self._allowed_at(self.accuracy)

    def _allowed_at(self, accuracy: float) -> np.ndarray:
        return np.floor((1 - accuracy) * self._group_sizes + 1e-9).astype(np.int64)

    def _met_groups(self) -> np.ndarray:
        return self._bounds() <= self._allowed_at(self.accuracy)

    def _is_met(self) -> bool:
        return bool(self._met_groups().all())

    def _open_rows(self) -> np.ndarray:
        unanswered = ~self._answered()
        if self.by is None or (met := self._met_groups()).all():
            return unanswered
        return unanswered & ~met[self._group_of]

    def _planning_p_wrong(self) -> np.ndarray:
        p_wrong = super()._planning_p_wrong()
        if self.by is not None:  # The model may fare far worse in one group than in the others.
            judged = self._answered() & ~np.isnan(self._p_wrong)
            wrong, open_rows = self._errors(judged), self._open_rows()
            for rows in self._parts():
                if open_rows[rows].any() and len(seen := rows[judged[rows]]):
                    fared = p_wrong[seen], wrong[seen]
                    p_wrong[rows] = recalibrate(p_wrong[rows], *fared, spread=_GROUP_SPREAD)
        return p_wrong

    def _rename(self, names: Mapping[Any, Any]) -> None:
        def renamed(label: Any) -> Any:
            return None if label is None else self.task.renamed(label, names)

        self._predictions = np.fromiter(map(renamed, self._predictions), object, self._n_rows)
        self._sample.rename(renamed)

    def _table(self) -> np.ndarray:
        """Return `labels` as objects. Until the first draw, the predictions are the latest."""
        answers = self.learner.labels_
        if self.proving:
            self._fill()
        labels = self._predictions.copy()
        if not self.proving and len(rows := np.flatnonzero(~self._mask(answers))):
            labels[rows] = self._predict(rows)[0]
        labels[list(answers)] = np.fromiter(answers.values(), object, len(answers))
        return labels

    # Words and estimates

    def _progress(self) -> Summary:
        bounds, allowed, verdict = self._bounds(), self._allowed_at(self.accuracy), self.verdict
        proved, where, tables = 1 - bounds / self._group_sizes, "", []
        if self.by is not None:
            where = " in each batch" if is_by_batch(self.by) else " in every group"
            tables = [self._group_table(proved, bounds <= allowed)]
        return Summary(
            title=self._title() + where,
            verdict=verdict,
            stage=self._stage(verdict),
            claim=self._claim(proved, bounds <= allowed),
            target=self.accuracy,
            confidence=self.confidence,
            proved=float(proved.min()),
            details={"most_wrong": int(bounds.sum()), "allowed_wrong": int(allowed.sum())},
            tables=tuple(tables),
        )

    def _title(self) -> str:
        return f"Get {exact_percent(self.accuracy)} of the rows {self.task.right}"

    def _claim(self, proved: np.ndarray, met: np.ndarray) -> str:
        answered, right = (
            self._answered(),
            f"{self.task.right}, counting the answers given as right",
        )
        if not self.proving:
            share = f"{answered.sum():,} of {self._n_rows:,} rows ({percent(answered.mean())})"
            enough = "That alone is enough, so no prediction was tested."
            return (
                f"{share} have an answer. {enough if met.all() else 'No prediction is proved yet.'}"
            )
        least = f"at least {percent(proved.min())} of"
        if self.by is None:
            return f"{self._sure}, {least} all {self._n_rows:,} rows are {right}."
        if is_by_batch(self.by):
            claim = f"{self._sure} for each batch on its own, {least} its rows are {right}."
        else:
            claim = f"{self._sure}, {least} the rows in every group are {right}."
        groups = "batches" if is_by_batch(self.by) else "groups"
        return f"{claim} The target is met in {met.sum():,} of {len(met):,} {groups}."

    def _group_table(self, proved: np.ndarray, met: np.ndarray) -> Table:
        answers = np.bincount(self._group_of, self._answered()).astype(int).tolist()
        figures = self._group_sizes.tolist(), answers, proved.tolist(), met.tolist()
        rows = [
            [str(group), *counts, "met" if is_met else "open"]
            for group, *counts, is_met in zip(self._groups, *figures, strict=True)
        ]
        untested = self._mask(self.provenance.imported)
        for group in np.flatnonzero(np.bincount(self._group_of, untested) == self._group_sizes):
            rows[group][3:] = None, "on trust"
        noun = "batch" if is_by_batch(self.by) else "group"
        columns = noun, "rows", "answered", "proved", "verdict"
        note = f"'Proved' is the share of the {noun}'s rows that is proved to be right."
        return Table("groups", f"Accuracy by {noun}", columns, rows, ("proved",), note)

    def _estimate(self) -> float | None:
        """Return the model's opinion of the share of `labels` that is right."""
        unanswered = ~self._answered()
        p_wrong = self._p_wrong[unanswered] if self.proving else self._sample.p_wrong
        if not len(p_wrong := p_wrong[~np.isnan(p_wrong)]):
            return None if unanswered.any() else 1.0
        error = self._calibrated(p_wrong.astype(float), planning=False).mean() * unanswered.mean()
        return max(1 - float(error), self.proved)

    def _recall_table(self) -> Table:
        """Estimate the share of each class's rows that `labels` gives that class.

        The calibrated error probabilities say how many predictions are wrong, and the errors found
        so far say which classes those rows really have.
        """
        classes_in, answers, answered = self.task.classes_in, self._answers(), self._answered()
        known, rows = ~np.isnan(self._p_wrong), []
        if self.task.has_classes and self.proving and (known | answered).all():
            p_wrong = self._calibrated(self._p_wrong[~answered].astype(float), planning=False)
            values, codes = encode_labels(self._predictions[~answered].tolist())
            sizes, errors = (np.bincount(codes, w, len(values)) for w in (None, p_wrong))
            wrong = np.flatnonzero(self._errors(known)).tolist()
            found = [(self._predictions[row], answers[row]) for row in wrong]
            given = Counter(c for label in answers.values() for c in classes_in(label))
            for name in dict.fromkeys([*given, *(c for v in values for c in classes_in(v))]):
                said = np.array([name in classes_in(value) for value in values], bool)
                pairs = Counter((name in classes_in(a), name in classes_in(b)) for a, b in found)
                # Before any error is found, a missed row has this class as often as others do.
                share = (given[name] + sizes[said].sum()) / (
                    self._n_rows - sizes[~said].max(initial=0)
                )
                lost = (pairs[False, True] + share) / (pairs[False, True] + pairs[False, False] + 1)
                false = (pairs[True, False] + 1) / (pairs[True, False] + pairs[True, True] + 1)
                hits = given[name] + sizes[said].sum() - false * errors[said].sum()
                total = hits + lost * errors[~said].sum()
                rows.append([str(name), round(total), float(hits / total)])
        noun = self.task.nouns[0]
        note = f"Estimates, not proof. Recall is the share of a {noun}'s true rows that get it."
        columns = noun, "estimated rows", "estimated recall"
        rows.sort(key=lambda row: row[2])
        return Table("recall", f"Estimated recall by {noun}", columns, rows, columns[2:], note)

    def _hidden_class(self, recall: Table) -> str | None:
        """Name the class with the lowest estimated recall, if the overall figure hides it."""
        overall = min(self.accuracy, self._estimate() or 0)
        if not recall.rows or recall.rows[0][2] >= overall - _HIDDEN:
            return None
        (name, _, share), noun = recall.rows[0], self.task.nouns[0]
        return (
            f"the overall figure hides the {noun} {name!r}, whose recall is only about {share:.0%}"
        )

    def _facts(self) -> dict[str, str]:
        facts = super()._facts()
        if self.proving:
            mended = self._errors(~np.isnan(self._p_wrong)).sum()
            facts["Wrong predictions found and mended"] = f"{mended:,}"
            if not is_by_batch(self.by):
                facts["Wrong rows left, at most"] = f"{self.bound:,}"
        return facts

    def _report_tables(self) -> list[Table]:
        recall = self._recall_table()
        note = f"{recall.note} {opinion(self._hidden_class(recall))}"
        return [replace(recall, note=note), *super()._report_tables()]
