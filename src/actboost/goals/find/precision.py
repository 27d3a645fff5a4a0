"""`Find` with a precision below 1, which includes rows that nobody has read."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from actboost.goals.checks import check_share
from actboost.goals.find.wanted import OneClassGoal
from actboost.goals.forecast import Caution
from actboost.goals.frozen import FrozenGoal
from actboost.goals.records import ExportPlan, Summary
from actboost.goals.wording import exact_percent, opinion, percent

_INCLUDED = 1  # the part of the table that is included; the other rows are part 0
_INCLUDED_RISK = 0.1  # its share of the risk; it is usually the smaller part, and cheap to sample
_LEAST_RATE = 1.15  # lower than Finish's, since few rows hide among the surest ones
_FIRST_FOUND = 10  # wanted rows to find before the model's probabilities are planned with
_LONGEST_SEARCH = 400  # answers after which a plan is made however few were found


class FindUnread(OneClassGoal, FrozenGoal):
    """Freezes whether each unread row is included, and bounds the mistakes of both kinds.

    `Find` returns one of these, and has the parameters. The unwanted rows among those included and
    the wanted rows among the rest each get a bound, and share the risk. Together those bound the
    precision and the recall.
    """

    exports = "the rows found, then those included unread, then the rest"
    freezes_predictions = False  # Its result is a column of its own, whatever the labels are.
    _PRIOR_SPREAD = (1.0, 0.5)

    def __init__(
        self,
        learner: Any,
        wanted: Any,
        recall: float = 0.95,
        confidence: float = 0.95,
        random_state: Any = None,
        *,
        precision: float,
    ) -> None:
        super().__init__(learner, confidence, random_state)
        self.recall = check_share(recall, "recall", allow_one=True)
        self.precision, self.wanted = precision, self._check_wanted(wanted)

    @property
    def subject(self) -> str:
        """What the stored state is about. A proof for one class does not serve another."""
        return f"find unread {self.wanted}"

    @property
    def found(self) -> np.ndarray:
        """The positions of the rows that were read and are wanted, in the order read."""
        answers = self._answers()
        return np.fromiter(answers, np.int64)[self._is_wanted(answers.values())]

    @property
    def result(self) -> np.ndarray:
        """The positions of the rows that the claim says are wanted, whether read or not."""
        return np.flatnonzero(self._mask(self.found) | self._included())

    @property
    def proved(self) -> float:
        """The recall that is proved by now: a lower bound on the share that `result` has."""
        return self._proved()[0]

    def holds(self, truth: Any) -> bool:
        wanted, result = self._is_wanted(truth), self.result
        least = max(self.recall * wanted.sum(), self.precision * len(result))
        return bool(self.verdict != "met" or wanted[result].sum() >= least - 1e-9)

    def summary(self) -> Summary:
        quick = self.quick_summary()
        if quick.verdict != "open" or not self._can_plan():
            return replace(quick, needed=None if quick.verdict == "open" else (0, 0))
        needed, sample = self._needed(), self._sample
        p_wrong = self._calibrated(sample.p_wrong, planning=False)
        lost, false = np.bincount(sample.parts, p_wrong, 2) * sample.n_open / len(p_wrong)
        size = len(self.found) + self._sample_sizes()[_INCLUDED]
        recall, precision = (size - false) / max(size - false + lost, 1), 1 - false / max(size, 1)
        words = f"the recall is about {recall:.0%} and the precision about {precision:.0%}"
        return replace(
            quick, estimate=float(recall), needed=needed, opinion=opinion(words, needed=needed)
        )

    def export_plan(self) -> ExportPlan:
        """Put the result first, and say of each row whether it is included and was read."""
        found, included = self._mask(self.found), self._included()
        statuses = np.array(["found", "included unread", "unread", "skipped", "excluded"], object)
        kinds = np.select([found, included, self._askable(), ~self._answered()], range(4), 4)
        labels = np.full(self._n_rows, None, object)
        if self.learner.task.single_class:  # One tag is not the whole of a row's label.
            labels[included] = self.wanted
        return ExportPlan(
            labels=labels,
            order=np.argsort(kinds, kind="stable"),
            columns={"included": np.where(kinds < 2, "yes", "no"), "screening": statuses[kinds]},
            predicts=False,
            result=self.result,
            note=(
                f"The {found.sum():,} rows found come first, then the {included.sum():,} that are "
                "included unread. The column 'included' marks both."
            ),
        )

    def _included(self) -> np.ndarray:
        """Return a mask of the unread rows that are included."""
        return self._predictions.astype(bool) & ~self._answered()

    def _p_wanted(self, rows: np.ndarray) -> np.ndarray:
        classes = self.learner.classes_.tolist()
        if self.wanted not in classes:
            return np.zeros(len(rows))
        scores = self.learner.task.probabilities(self.learner.scores(rows=rows))
        return scores[:, classes.index(self.wanted)]

    @property
    def _threshold(self) -> float:
        """The probability from which to include a row. The stricter target gets fewer mistakes."""
        missed, false = 1 / self.recall - 1, 1 - self.precision
        return float(np.clip(missed / (missed + false), 0.1, 0.9))

    def _predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = self._p_wanted(rows)
        included = p > self._threshold
        return included.astype(object), np.where(included, 1 - p, p)

    def _differ(self, predictions: np.ndarray, others: Any) -> np.ndarray:
        return predictions.astype(bool) != np.asarray(others).astype(bool)

    def _is_error(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        return self._differ(self._predictions[rows], self._is_wanted(labels))

    def _check_prediction(self, stored: Any) -> Any:
        return stored

    def _parts_of(self, rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return predictions.astype(bool).astype(np.int64)

    @property
    def _n_parts(self) -> int:
        return 2

    @property
    def _risks(self) -> np.ndarray:
        return (1 - self.confidence) * np.array([1 - _INCLUDED_RISK, _INCLUDED_RISK])

    @property
    def _caution(self) -> Caution:
        # The rarer the class is, the fewer of its rows can be hidden where the model is sure.
        share = (len(self.found) + self._sample_sizes()[_INCLUDED]) / self._n_rows
        return Caution(_LEAST_RATE, min(1, 2 * share))

    def _allowed(self, sizes: np.ndarray) -> np.ndarray:
        size = len(self.found) + sizes[_INCLUDED]
        false = math.floor((1 - self.precision) * size + 1e-9)
        hits = size - min(false, self._bounds()[_INCLUDED] if self.proving else sizes[_INCLUDED])
        return np.array([math.floor(hits * (1 / self.recall - 1) + 1e-9), false])

    def _is_met(self) -> bool:
        return bool((self._bounds() <= self._allowed(self._sizes(self._parts()))).all())

    def _proved(self) -> tuple[float, float]:
        """Return the lower bounds on the recall and the precision."""
        (missed, false), size = self._bounds().tolist(), len(self.result)
        hits = size - false
        return hits / (hits + missed) if missed else 1.0, hits / size if size else 1.0

    def _can_plan(self) -> bool:
        searched = len(self.found) >= _FIRST_FOUND or len(self.learner.labels_) >= _LONGEST_SEARCH
        return searched and super()._can_plan()

    def _learn(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """Return rows to learn from. Their answers also calibrate the model's probabilities."""
        rows = self._informative(n, free, pending)
        if self._can_plan() and len(fresh := rows[self._proof.stakes()[rows] == 0]):
            self._freeze(fresh, *self._predict(fresh))
        return rows

    def _informative(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """Ask the likeliest rows until a few are found, and then those nearest the threshold.

        With two classes the learner's own picks serve better, as all its doubt is about this one.
        """
        learner, n_found = self.learner, len(self.found)
        has_leads = any((guesses == self.wanted).any() for guesses in learner.guesses_.values())
        binary = learner.task.single_class and len(learner.classes_) <= 2
        known = learner.task.is_ready(learner.labels_.values()) or has_leads
        if not known or not (n_found or has_leads):
            return super()._learn(n, free, pending)
        if binary and n_found >= _FIRST_FOUND:
            return super()._learn(n, free, pending)
        rows = self._sample.choose(free, self.seed + len(learner.labels_))
        aim = self._threshold if n_found >= _FIRST_FOUND else 1
        return rows[np.argsort(np.abs(self._p_wanted(rows) - aim), kind="stable")[:n]]

    def _progress(self) -> Summary:
        (recall, precision), verdict = self._proved(), self.verdict
        found, unread = len(self.found), int(self._included().sum())
        missed, false = self._bounds().tolist()
        read = int(self._answered().sum())
        claim = f'Found {found:,} "{self.wanted}" in {read:,} of {self._n_rows:,} rows.'
        if self.proving or verdict != "open":
            claim += (
                f" Another {unread:,} are included unread. {self._sure}, at least "
                f'{percent(precision)} of these {found + unread:,} rows are "{self.wanted}" '
                f"(precision), and they are at least {percent(recall)} of all such rows (recall)."
            )
        else:
            claim += " The model is still learning, so nothing is proved yet."
        return Summary(
            title=f"{self._title()}, with a precision of {exact_percent(self.precision)}",
            verdict=verdict,
            stage=self._stage(verdict),
            claim=claim,
            target=self.recall,
            confidence=self.confidence,
            proved=recall,
            details={
                "wanted": self.wanted,
                "read": read,
                "found": found,
                "included_unread": unread,
                "most_missed": missed,
                "most_unwanted": false,
                "proved_precision": precision,
            },
        )

    def _facts(self) -> dict[str, str]:
        missed, false = self._bounds().tolist()
        return super()._facts() | {
            "Found by reading": f"{len(self.found):,}",
            "Included unread": f"{self._included().sum():,}, with at most {false:,} unwanted",
            "Missed, at most": f"{missed:,}",
        }
