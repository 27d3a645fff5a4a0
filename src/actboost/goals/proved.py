"""The rules for evidence, which every goal that proves something follows."""

import zlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from actboost.engine.numerics import as_seed
from actboost.goals.base import Goal, decode_labels, encode_labels
from actboost.goals.checks import check_share
from actboost.goals.records import Setting, Summary, Table, Verdict
from actboost.goals.wording import exact_percent
from actboost.words import count

CONFIDENCE = Setting(
    "confidence",
    "share",
    "Confidence of the proof",
    "The confidence of the proof; 0.95 by default.",
    0.95,
    advanced=True,
)


class ProvedGoal(Goal):
    """A goal whose claim holds however wrong the model is, and however often one looks.

    The claim rests on rows that are drawn at random, and is computed afresh from their answers.

    - An answer to a drawn row counts wherever it was given, and so does a correction.
    - A drawn row counts against the claim while it is unanswered, skipped or disputed.
    - A drawn error stays counted when classes are merged.
    - An answer says nothing of a tag that was added after it.
    - Each proof has its own random numbers.
    - The claim says first if it takes imported labels, or a language model's, on trust.

    A subclass defines `drawn`, `_reset`, `_is_met`, `_progress` and `_choose`, and seeds its
    draws with `_stream`. If it counts errors, it also defines `_is_error`.

    Parameters
    ----------
    learner
        An `ActiveLearner`.
    confidence
        The chance that the claim is never wrong.
    random_state
        Seeds the draws. By default, the learner's seed.
    """

    method: ClassVar[str] = (
        "rows are drawn at random without replacement, with chances that follow the model's "
        "uncertainty, and give an anytime-valid betting bound (Ville's inequality). The bound "
        "assumes nothing about the model, and takes the answers as right"
    )
    """How the claim is proved, for the report."""

    def __init__(self, learner: Any, confidence: float = 0.95, random_state: Any = None) -> None:
        super().__init__(learner)
        self.confidence = check_share(confidence, "confidence")
        self.seed: int = learner.seed if random_state is None else as_seed(random_state)
        self._first_answers: dict[int, Any] = {}  # of drawn rows, as given to `teach`
        self._merged_errors: set[int] = set()  # drawn errors that a merge would have hidden
        self._restarts: list[str] = []  # why each earlier proof was given up

    @abstractmethod
    def _reset(self) -> None:
        """Discard the draws and whatever was fixed for them."""

    @abstractmethod
    def _is_met(self) -> bool:
        """Tell whether the bound reaches the target."""

    @abstractmethod
    def _progress(self) -> Summary:
        """Return what is proved by now, without the model. The rules add their words to it."""

    def _is_error(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        """Tell which of these answers count against the claim."""
        return np.zeros(len(rows), bool)

    @property
    def proving(self) -> bool:
        return len(self.drawn) > 0

    @property
    def verdict(self) -> Verdict:
        if not self._is_met():
            return "open"
        mostly_imported = 2 * self._n_imported() > len(self.learner.labels_)
        return "unproved" if mostly_imported and not self.proving else "met"

    def quick_summary(self) -> Summary:
        """Return what is proved by now. It needs no model."""
        summary = self._progress()
        claim = " ".join([*self._trusted(), summary.claim])
        if summary.verdict == "unproved":
            claim += " To test the imported labels, start a project with `init --check COLUMN`."
            summary = replace(summary, proved=None)
        held_back = self._held_back() if summary.verdict == "open" else []
        return replace(summary, claim=claim, notes=(*held_back, *summary.notes))

    def teach(self, rows: Any, labels: Any) -> None:
        super().teach(rows, labels)
        if drawn := {*self._positions(rows).tolist()} & {*self.drawn.tolist()}:
            answers = self.learner.labels_
            for row in drawn:
                self._first_answers.setdefault(row, answers[row])

    def restart(self, reason: str) -> None:
        """Give up the draws so far and begin the proof anew. The answers are kept.

        Parameters
        ----------
        reason
            Completes the sentence "The proof began anew, because ...".
        """
        if self.proving:
            self._restarts.append(reason)
        self._first_answers, self._merged_errors = {}, set()
        self._reset()

    def rename(self, names: Mapping[Any, Any]) -> None:
        """Follow classes that were renamed or merged; `names` maps each old name to its new one.

        Call this before you teach the learner the new names. An error that was drawn stays counted,
        even if the merge makes that prediction right. Otherwise one could pass by merging whichever
        classes the draws had shown to be confused.
        """
        task, given, first = self.learner.task, self.learner.labels_, self._first_answers
        rows = self._drawn_among(self._mask(given))
        old = [given[row] for row in rows.tolist()]
        new = [task.renamed(label, names) for label in old]
        for i, row in enumerate(rows.tolist()):
            # The caller may have taught the new names before calling this.
            if row in first and old[i] == new[i] == task.renamed(first[row], names):
                old[i] = first[row]
        were_errors = self._is_error(rows, old)
        self._first_answers = {row: task.renamed(label, names) for row, label in first.items()}
        self._rename(names)
        if self.proving:
            self._merged_errors |= {*rows[were_errors & ~self._is_error(rows, new)].tolist()}

    def _rename(self, names: Mapping[Any, Any]) -> None:
        """Give new names to the classes that the goal has stored."""

    def _stream(self) -> list[int]:
        """Return the seed for the next draws.

        It depends on the proof and on the rows answered so far, so that a later proof never
        replays an earlier one's draws, whose rows it has seen.
        """
        number = len(self._restarts) + len(self.provenance.earlier_proofs)
        answered = np.sort(np.fromiter(self.learner.labels_, np.int64)).tobytes()
        return [self.seed, zlib.crc32(self.subject.encode()), number, zlib.crc32(answered)]

    def _errors(self, among: np.ndarray) -> np.ndarray:
        """Return a mask of the answered rows in the mask `among` that count against the claim."""
        answers, errors = self._answers(), np.zeros(self._n_rows, bool)
        rows = np.fromiter(answers, np.int64, len(answers))
        rows = rows[among[rows]]
        errors[rows] = self._is_error(rows, [answers[row] for row in rows.tolist()])
        errors[[row for row in self._merged_errors if row in answers]] = True
        return errors

    @property
    def _sure(self) -> str:
        """The opening of a claim."""
        return f"With {exact_percent(self.confidence)} confidence"

    def _stage(self, verdict: Verdict) -> str:
        """Return what the next answers are for."""
        return "done" if verdict != "open" else "proving" if self.proving else "learning"

    def _n_imported(self) -> int:
        return len(self.provenance.imported)

    def _trusted(self) -> list[str]:
        """Return a sentence on each kind of label that no person gave in answer to a question."""
        sentences = []
        if imported := self._n_imported():
            sentences.append(
                f"The labels of {count(imported, 'row')} were imported, and are taken on trust."
            )
        if models := Counter(self.provenance.model_labelled.values()):
            names = " and ".join(map(repr, models))
            sentences.append(
                f"The language model {names} labelled {count(models.total(), 'row')}, so this "
                "claim is about agreeing with that model, which may itself be wrong."
            )
        return sentences

    def _held_back(self) -> list[str]:
        """Return a sentence on each thing that keeps the goal open."""
        notes, labels, disputed = [], self.learner.labels_, self._disputed()
        if self._restarts:
            notes.append(f"The proof began anew, because {self._restarts[-1]}.")
        unknown_in = self.learner.task.unknown_in
        silent = labels.keys() - self._answers().keys() - disputed
        if tags := Counter(tag for row in silent for tag in unknown_in(labels[row])):
            tag, n = min(tags.items(), key=lambda item: (-item[1], str(item[0])))
            notes.append(
                f"The tag {tag!r} was added after {count(n, 'answer')}, which say nothing of it. "
                "Those rows are asked again as far as the proof needs."
            )
        if disputed:
            notes.append(
                f"People are split on {count(len(disputed), 'row')}. Each counts against "
                "the claim until it is settled."
            )
        if skipped := self._n_skipped():
            notes.append(
                f"Each skipped row counts against the claim until it is answered, and "
                f"{count(skipped, 'row')} {'is' if skipped == 1 else 'are'} skipped."
            )
            if not self._askable().any():
                notes.append("Only skipped rows are left. Answer some of them, or lower the goal.")
        return notes

    def _corrections(self) -> dict[int, Any]:
        """Return the first answer of each drawn row whose answer has changed since."""
        task, answers = self.learner.task, self.learner.labels_
        first = self._first_answers | dict(self.provenance.first_answers)
        return {
            row: first[row]
            for row in self.drawn.tolist()
            if row in first
            and row in answers
            and first[row] != answers[row]
            and not task.unknown_in(first[row])
        }

    def _facts(self) -> dict[str, str]:
        drawn, first, answers = self.drawn, self._corrections(), self.learner.labels_
        rows, corrected = np.fromiter(first, np.int64), f"{len(first):,}"
        was = self._is_error(rows, list(first.values()))
        now = self._is_error(rows, [answers[row] for row in first])
        if (was != now).any():
            corrected += (
                f" ({(was & ~now).sum():,} in favour of the claim, {(now & ~was).sum():,} against)"
            )
        facts = super()._facts() | {
            "Drawn at random": f"{len(drawn):,} ({self._answered()[drawn].sum():,} answered)",
            "Drawn rows whose answer was corrected": corrected,
        }
        if self._merged_errors:
            facts["Drawn errors that stay counted after a merge"] = f"{len(self._merged_errors):,}"
        earlier = [f"this goal's, given up because {reason}" for reason in self._restarts]
        return facts | {
            "Method": self.method if self.proving else "no row has been drawn",
            "Confidence": exact_percent(self.confidence),
            "Seed": str(self.seed),
            "Earlier proofs": "; ".join([*self.provenance.earlier_proofs, *earlier]) or "none",
        }

    def _report_tables(self) -> list[Table]:
        drawn, answers, first = self.drawn, self._answers(), self._corrections()
        errors, text = self._errors(self._mask(drawn)), self.learner.task.format
        rows = [
            [
                self.provenance.row_name(row),
                text(answers[row]) if row in answers else "(no answer)",
                text(first[row]) if row in first else None,
                "yes" if errors[row] or row not in answers else None,
            ]
            for row in drawn.tolist()
        ]
        columns = "row", "answer", "corrected from", "counts against the claim"
        return [*super()._report_tables(), Table("drawn", "Drawn rows, in order", columns, rows)]

    def state(self) -> dict[str, Any]:
        values, codes = encode_labels(self._first_answers.values())
        return {
            "seed": self.seed,
            "first_answers": [list(self._first_answers), values, codes.tolist()],
            "merged_errors": sorted(self._merged_errors),
            "restarts": self._restarts,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        rows, values, codes = state.get("first_answers", ([], [], []))
        labels = decode_labels(values, codes, self.learner.task.check)
        self.seed, self._first_answers = state["seed"], dict(zip(rows, labels, strict=True))
        self._merged_errors = set(state.get("merged_errors", ()))
        self._restarts = list(state.get("restarts", ()))
