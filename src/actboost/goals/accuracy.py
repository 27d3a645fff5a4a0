"""The goal of measuring how accurate the predictions are: an audit."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from actboost.errors import ActboostError
from actboost.goals.base import NO_ROWS, decode_labels, encode_labels
from actboost.goals.checks import check_count, check_share
from actboost.goals.finish import TOLERANCE
from actboost.goals.proof.class_metrics import UNKNOWN, Sample
from actboost.goals.proof.uniform import ShareSequence
from actboost.goals.proved import CONFIDENCE, ProvedGoal
from actboost.goals.records import ExportPlan, Setting, Summary, Table, Verdict
from actboost.goals.wording import exact_percent
from actboost.words import count

_FIRST_ANSWERS = 50  # what an audit that is set before there is a model asks first, to learn
_FEW_ANSWERS = 20  # before this many, a comparison with the commonest class would be noise


class Baseline(NamedTuple):
    """How always guessing the commonest class would have done."""

    label: Hashable
    """The commonest of the audit's answers."""
    share: float
    """Its share of those answers."""
    beaten: bool
    """Whether the audit proves that the predictions do better than every constant guess."""


class Accuracy(ProvedGoal):
    """Freeze a learner's predictions, and bound their accuracy from rows drawn uniformly.

    The claim is about the predictions of the rows that had no label at the time. A label on a row
    that the audit has not drawn changes the model, and so ends it. See `Audit` for the parameters.

    Parameters
    ----------
    number
        For a project's k-th audit, k. It then takes the share 1/(k(k + 1)) of the risk, so that
        all of a project's audits hold together, however many are tried.
    """

    name, flag = "audit", "--measure"
    question = "Measure how accurate the predictions are"
    SETTINGS = (
        Setting(
            "target",
            "share",
            "Accuracy to test them against",
            "The accuracy to test the predictions against; 0.9 by default.",
            0.9,
        ),
        TOLERANCE,
        CONFIDENCE,
    )
    freezes_predictions = True
    method = (
        "rows are drawn in a uniformly random order, and give a confidence sequence by betting "
        "(after Waudby-Smith and Ramdas). It assumes nothing about the model, and takes the "
        "answers as right"
    )

    def __init__(
        self,
        learner: Any,
        target: float = 0.9,
        confidence: float = 0.95,
        random_state: Any = None,
        *,
        tolerance: Any = None,
        number: int | None = None,
    ) -> None:
        super().__init__(learner, confidence, random_state)
        self.task = learner.task.within(tolerance)
        self.tolerance, self.number = self.task.settings.get("tolerance"), number
        self.target = target
        self._reset()

    def _reset(self) -> None:
        # These follow the order of drawing. The scores are kept for the export.
        self._order, self._predicted = NO_ROWS, np.zeros(0, object)
        self._p_wrong: np.ndarray | None = None
        self._scores, self._scored_classes = np.zeros((0, 0)), list[Any]()
        self.n_drawn = 0
        self._earlier: dict[int, Any] = {}  # the labels when the predictions were frozen
        self._cached: ShareSequence | None = None

    @property
    def target(self) -> float:
        """The accuracy to prove. The interval does not depend on it, so it may be changed."""
        return self._target

    @target.setter
    def target(self, target: float) -> None:
        self._target = check_share(target, "target", allow_one=True)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | ({"number": self.number} if self.number else {})

    @property
    def subject(self) -> str:
        """What the stored state is about."""
        return " ".join(map(str, [self.name, self.number or 1, *self.task.settings.values()]))

    @property
    def proving(self) -> bool:
        """Whether the predictions are frozen, so that none may be shown with a row."""
        return len(self._order) > 0

    @property
    def drawn(self) -> np.ndarray:
        """The rows that were drawn so far, in the order drawn."""
        return self._order[: self.n_drawn]

    @property
    def active(self) -> bool:
        """Whether the model is still the audited one, because no other row has been labelled."""
        return not self._n_later_labels()

    @property
    def n_uncovered(self) -> int:
        """The number of rows that were added, or lost their label, since the audit began."""
        return int((~self._mask(self.learner.labels_) & ~self._mask(self._order)).sum())

    def freeze(self, progress: Any = None) -> None:
        """Freeze the predictions of the rows that have no label, and fix the order of drawing."""
        labels = self.learner.labels_
        if not len(rows := np.flatnonzero(~self._mask(labels))):
            raise ActboostError("Every row has a label, so there are no predictions to audit.")
        if not self._has_model():
            raise ActboostError(
                f"There is no model to audit without {self.task.requirement}. Label more first."
            )
        scores = self.learner.scores(rows=rows, progress=progress)
        order = np.random.default_rng(self._stream()).permutation(len(rows))
        classes = self.learner.classes_.tolist()
        # Probabilities are kept in 32 bits. Numbers need all 64.
        scores = scores[order].astype(np.float32 if classes else np.float64)
        self.take_up(rows[order], scores, classes, labels)

    def take_up(
        self,
        order: np.ndarray,
        scores: np.ndarray,
        classes: list[Any],
        earlier: Mapping[int, Any],
        n_drawn: int = 0,
    ) -> None:
        """Audit predictions that were frozen elsewhere.

        Parameters
        ----------
        order, scores, classes
            The rows in a uniformly random order, their scores, and the class of each column.
        earlier
            The labels at the time.
        n_drawn
            How many rows of the order have been handed out.
        """
        self._order, self._scores, self._scored_classes = order, scores, list(classes)
        self._predicted = self.task.decode(scores, classes).astype(object)
        self._p_wrong = self.task.error_probability(scores)
        self._earlier, self.n_drawn, self._cached = dict(earlier), n_drawn, None

    def draw(self, n: int, *, exclude: Any = ()) -> np.ndarray:
        """Return the next `n` rows of the order that need an answer, even after a verdict.

        Parameters
        ----------
        n
            The most rows to return.
        exclude
            Rows not to return, such as those that are already handed out.
        """
        n, done = check_count(n), {*self._answers(), *self.skipped, *self._disputed()}
        done.update(self._positions(exclude).tolist())
        ahead = self._order[: n + len(done)]
        places = np.flatnonzero(~np.isin(ahead, list(done)))[:n]
        self.n_drawn = max(self.n_drawn, int(places.max(initial=-1)) + 1)
        if len(places) < n:  # The rest of the order has answers already, which now count.
            self.n_drawn = len(self._order)
        return ahead[places]

    def _choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        if not self.proving:
            lacking = _FIRST_ANSWERS - len(self.learner.labels_)
            if not self._has_model() or (lacking > 0 and not self.learner.guesses_):
                n = min(n, lacking) if lacking > 0 else n
                return self.learner.query(n, exclude=np.flatnonzero(~free), pending=pending)
            self.freeze()
        return self.draw(n, exclude=np.flatnonzero(self._askable() & ~free))

    def _askable(self) -> np.ndarray:
        askable = super()._askable()
        return askable & self._mask(self._order) if self.proving else askable

    def _has_model(self) -> bool:
        return self.task.is_ready(self.learner.labels_.values()) or bool(self.learner.guesses_)

    def _n_later_labels(self) -> int:
        if not self.proving:
            return 0
        exempt, earlier = {*self.drawn.tolist(), *self.provenance.late}, self._earlier
        labels = self.learner.labels_.items()
        return sum(row not in exempt and earlier.get(row) != label for row, label in labels)

    def _is_error(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        place = dict(zip(self.drawn.tolist(), range(self.n_drawn), strict=True))
        predicted = self._predicted[[place[row] for row in rows.tolist()]]
        return np.asarray(self.task.loss(predicted, labels)) > 0

    def _rename(self, names: Mapping[Any, Any]) -> None:
        renamed = (self.task.renamed(label, names) for label in self._predicted)
        self._predicted = np.fromiter(renamed, object, len(self._order))
        self._earlier = {row: self.task.renamed(y, names) for row, y in self._earlier.items()}
        self._scored_classes = [names.get(name, name) for name in self._scored_classes]

    # The statistics

    @property
    def _alpha(self) -> float:
        return (1 - self.confidence) / (self.number * (self.number + 1) if self.number else 1)

    def _marks(self) -> tuple[np.ndarray, np.ndarray]:
        """Tell which draws, up to the last one that was answered or skipped, are right and wrong.

        A draw that is neither counts against both ends of the interval.
        """
        answers, closed = self._answers(), {*self.skipped, *self._disputed()}
        drawn = self.drawn.tolist()
        while drawn and drawn[-1] not in answers and drawn[-1] not in closed:
            drawn.pop()
        known = np.array([row in answers for row in drawn], bool)
        given, wrong = [answers[row] for row in drawn if row in answers], known.copy()
        wrong[known] = np.asarray(self.task.loss(self._predicted[: len(drawn)][known], given)) > 0
        if self._merged_errors and known.sum() < len(self._order):
            known &= ~np.isin(drawn, list(self._merged_errors))
        return known & ~wrong, wrong

    def _sequence(self) -> ShareSequence:
        if self._cached is None:
            self._cached = ShareSequence(len(self._order), self._p_wrong, self._alpha)
        self._cached.update(*self._marks())
        return self._cached

    @property
    def _enough(self) -> int:
        """The least number of right predictions that reaches the target."""
        size = len(self._order)
        near = math.ceil(self._target * size)  # Rounding can put this one off.
        return next(k for k in (near - 1, near, near + 1) if k / size >= self._target)

    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on the share of all the predictions that are right."""
        return self._sequence().interval() if self.proving else (0.0, 1.0)

    @property
    def verdict(self) -> Verdict:
        """Whether the interval is at or above the target ("met"), below it ("missed") or "open"."""
        if not self.proving:
            return "open" if len(self.learner.labels_) < self._n_rows else "unproved"
        side = self._sequence().compare(self._enough)
        return "met" if side > 0 else "missed" if side < 0 else "open"

    def _is_met(self) -> bool:
        return self.verdict == "met"

    def holds(self, truth: Any) -> bool:
        """Tell whether the verdict is true, given every row's true label."""
        labels = list(truth)
        wrong = np.sum(self.task.loss(self._predicted, [labels[row] for row in self._order]))
        if self.verdict not in ("met", "missed"):
            return True
        return bool(len(self._order) - wrong >= self._enough) == (self.verdict == "met")

    def tally(self) -> tuple[int, int, int]:
        """Return the numbers of drawn rows that are answered, right as predicted, and skipped."""
        drawn, answers = self.drawn.tolist(), self._answers()
        closed = {*self.skipped, *self._disputed()} - answers.keys()
        answered = sum(row in answers for row in drawn)
        return answered, int(self._marks()[0].sum()), sum(row in closed for row in drawn)

    @property
    def labels_needed(self) -> int | None:
        """A forecast of the further labels to a verdict: more and fewer are about as likely.

        It is 0 once there is a verdict, and None if skips leave no row to reach one with.
        """
        if self.verdict != "open":
            return 0
        answered, correct, skipped = self.tally()
        if answered + skipped == len(self._order):
            return None
        return self._sequence().draws_needed(self._enough, answered, correct, skipped)

    def sample(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Return what is needed to bound any other share from the same uniform draws.

        That is the rows in the order of drawing, whether each draw so far has an answer that
        counts, and the risk that each bound may take.
        """
        return self._order, np.logical_or(*self._marks()), self._alpha

    def trace(self) -> list[list[float]]:
        """Return [answers, low, high] from the start until now, more sparsely as answers grow."""
        if not self.proving:
            return []
        right, wrong = self._marks()
        sequence, points = ShareSequence(len(self._order), self._p_wrong, self._alpha), []
        for n in np.unique(np.append(0, np.geomspace(1, max(len(right), 1), 40).round())):
            sequence.update(right[: int(n)], wrong[: int(n)])
            points.append([min(int(n), len(right)), *sequence.interval()])
        return points[: len(right) + 1]

    @property
    def precision(self) -> dict[Hashable, tuple[float, float]]:
        """For each class or tag, bounds on the share of the rows predicted as it that are it.

        Each end of each interval holds by itself at the audit's confidence.
        """
        return {name: sample.precision(1) for name, sample in self._class_samples().items()}

    @property
    def recall(self) -> dict[Hashable, tuple[float, float]]:
        """For each class or tag, bounds on the share of its rows that are predicted as it."""
        return {name: sample.recall(1) for name, sample in self._class_samples().items()}

    @property
    def baseline(self) -> Baseline | None:
        """The comparison with always guessing the commonest class; None without one."""
        predicted, answers = self._judged()
        counts = Counter(y for y in answers if y is not None) if self.task.single_class else None
        if not counts:
            return None
        totals = Counter(self._predicted.tolist())
        codes = {name: code for code, name in enumerate(totals | counts)}
        said = np.array([codes[name] for name in predicted], int)
        truth = np.array([codes.get(name, UNKNOWN) for name in answers], int)
        sample = Sample(said, truth, np.array([totals[name] for name in codes]), self._alpha)
        label, n = counts.most_common(1)[0]
        return Baseline(label, n / counts.total(), sample.beats_guessing())

    def _judged(self) -> tuple[list[Any], list[Any]]:
        """Return the prediction and the answer, or None, of each draw that is in play."""
        answers, known = self._answers(), np.logical_or(*self._marks())
        rows = zip(self._order[: len(known)].tolist(), known, strict=True)
        return self._predicted[: len(known)].tolist(), [answers[r] if k else None for r, k in rows]

    def _class_samples(self) -> dict[Hashable, Sample]:
        """Return the draws for each class or tag, coded as 1 where they have it and 0 where not."""
        if not self.task.has_classes:
            return {}
        classes_in, (predicted, answers) = self.task.classes_in, self._judged()
        values, codes = encode_labels(self._predicted.tolist())
        totals: Counter[Hashable] = Counter()
        for value, n in zip(values, np.bincount(codes).tolist(), strict=True):
            totals.update(dict.fromkeys(classes_in(value), n))
        totals.update({c: 0 for label in answers if label is not None for c in classes_in(label)})
        samples = {}
        for name, n in totals.most_common():
            said = np.array([name in classes_in(label) for label in predicted], int)
            truth = np.array(
                [UNKNOWN if y is None else name in classes_in(y) for y in answers], int
            )
            samples[name] = Sample(said, truth, np.array([len(codes) - n, n]), self._alpha)
        return samples

    # Words, export and state

    def _progress(self) -> Summary:
        verdict, (low, high), size = self.verdict, self.interval, len(self._order)
        answered, correct, skipped = self.tally()
        details = {
            "number": self.number,
            "interval": [low, high],
            "rows": size,
            "answered": answered,
            "correct": correct,
            "skipped": skipped,
            "passed_over": len(self._marks()[0]) - answered - skipped,
            "labels_needed": self.labels_needed,
            "active": self.active,
            "uncovered_rows": self.n_uncovered if self.proving else 0,
            "baseline": self._baseline_details(answered, correct),
        }
        if not self.task.single_class:
            details |= {"right": self.task.right} | self.task.settings
        target = exact_percent(self.target)
        return Summary(
            title=f"Test whether {target} of the predictions are {self.task.right}",
            verdict=verdict,
            stage=self._stage(verdict),
            claim=self._claim(details),
            target=self.target,
            confidence=self.confidence,
            proved=low,
            notes=self._notes(details),
            details=details,
        )

    def summary(self) -> Summary:
        """Return the claim, with each class's precision and recall and the answers still needed."""
        quick, table = self.quick_summary(), self._class_table()
        classes = {name: {"precision": ends[:2], "recall": ends[2:]} for name, *ends in table.rows}
        needed = quick.details["labels_needed"] if quick.details["active"] else None
        forecast = f"Estimate, not proof: about {count(needed or 0, 'more answer')} will settle it."
        return replace(
            quick,
            needed=None if needed is None else (needed, needed),
            details=quick.details | {"classes": classes, "trace": self.trace()},
            opinion=forecast if needed else "",
            tables=(table,) * bool(table.rows),
        )

    def _claim(self, details: dict[str, Any]) -> str:
        if not self.proving:
            return "The model is still learning, so no prediction has been tested."
        (low, high), size = details["interval"], details["rows"]
        low, high = math.floor(1000 * low + 1e-9) / 10, math.ceil(1000 * high - 1e-9) / 10
        accuracy = f"{low:.1f}% to {high:.1f}%, {self._sure.lower()} in each end"
        if details["answered"] == size:
            accuracy = f"{details['interval'][0]:.1%}"
        outcome = "not settled yet" if self.verdict == "open" else self.verdict
        claim = (
            f"The accuracy of the {count(size, 'prediction')} is {accuracy}, so the target of "
            f"{exact_percent(self.target)} is {outcome}."
        )
        if later := self._n_later_labels():
            return (
                "This audit no longer covers the predictions, which have changed with "
                f"{count(later, 'later label')}. Audit again to cover them. The accuracy of the "
                f"earlier ones was {accuracy}."
            )
        if uncovered := details["uncovered_rows"]:
            return (
                f"This audit does not cover {count(uncovered, 'row')} added, or cleared of a "
                f"label, since it began. A new audit would. {claim}"
            )
        return claim

    def _notes(self, details: dict[str, Any]) -> tuple[str, ...]:
        answered, correct, notes = details["answered"], details["correct"], []
        if answered:
            notes.append(
                f"{count(answered, 'random row')} checked: {correct:,} predicted right, "
                f"{answered - correct:,} wrong."
            )
        if details["passed_over"]:
            notes.append(
                f"{count(details['passed_over'], 'row')} left blank: each counts against the claim "
                "until it is labelled."
            )
        if late := int(np.isin(list(self.provenance.late), self._order[self.n_drawn :]).sum()):
            notes.append(f"For {count(late, 'row')}, a late answer has replaced the prediction.")
        if details["baseline"] and details["baseline"]["text"]:
            notes.append(details["baseline"]["text"])
        return tuple(notes)

    def _baseline_details(self, answered: int, correct: int) -> dict[str, Any] | None:
        if (baseline := self.baseline) is None:
            return None
        text, guessed = None, round(baseline.share * answered)
        if not baseline.beaten and (answered >= _FEW_ANSWERS or self.verdict == "met"):
            finding = "are no better than" if correct <= guessed else "are not proved better than"
            text = (
                f"The predictions {finding} always guessing the commonest class, "
                f"{baseline.label!r}, which is right for {guessed:,} of the "
                f"{count(answered, 'row')} checked. Judge them by each class's precision and "
                "recall."
            )
        return baseline._asdict() | {"text": text}

    def _class_table(self) -> Table:
        samples, noun = self._class_samples().items(), self.task.nouns[0]
        rows = [[str(name), *sample.precision(1), *sample.recall(1)] for name, sample in samples]
        ends = "precision low", "precision high", "recall low", "recall high"
        note = "Each bound holds on its own at the audit's confidence."
        return Table("classes", f"Precision and recall by {noun}", (noun, *ends), rows, ends, note)

    def _report_tables(self) -> list[Table]:
        return [self._class_table(), *super()._report_tables()]

    def export_plan(self) -> ExportPlan:
        """Return the audited predictions, for as long as the audit stands."""
        if not self.proving or not self.active:
            return ExportPlan()
        labels = np.full(self._n_rows, None, object)
        labels[self._order] = self._predicted
        return ExportPlan(labels=labels, scored=(self._order, self._scores, self._scored_classes))

    def state(self) -> dict[str, Any]:
        values, codes = encode_labels(self._earlier.values())
        return super().state() | {
            "order": self._order,
            "scores": self._scores,
            "classes": self._scored_classes,
            "n_drawn": self.n_drawn,
            "earlier": [list(self._earlier), values, codes.tolist()],
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up a `state`. Rows that were added since are not covered."""
        super().restore(state)
        self._reset()
        if len(state["order"]):
            rows, values, codes = state["earlier"]
            earlier = dict(zip(rows, decode_labels(values, codes, self.task.check), strict=True))
            self.take_up(
                state["order"], state["scores"], state["classes"], earlier, state["n_drawn"]
            )
