"""The lifecycle that every goal shares: ask, take answers, give a verdict, report, be stored."""

import io
import json
import zipfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from actboost.errors import ActboostError
from actboost.goals import wording
from actboost.goals.checks import check_count, check_rows
from actboost.goals.records import ExportPlan, Provenance, Setting, Summary, Table, Verdict

NO_ROWS = np.zeros(0, np.int64)


class Goal(ABC):
    """Decides which rows of a learner to ask next, and when the job is done.

    The answers are the learner's, however they reached it. A goal stores only what cannot be
    computed from them again, such as its random draws.

    A new goal sets `name`, `question` and `SETTINGS`, and defines `verdict`, `quick_summary` and
    `_choose`. The first two must not use the model, so that they never wait for a fit.

    Parameters
    ----------
    learner
        An `ActiveLearner`, with or without answers.

    Attributes
    ----------
    skipped
        The rows that were passed over.
    provenance
        Where the rows and the answers came from.
    """

    name: ClassVar[str]
    """The goal's key in `set_goal` and in a project file."""
    question: ClassVar[str]
    """The goal in the user's words, as the page offers it."""
    flag: ClassVar[str | None] = None
    """The flag that chooses the goal, if it is not `--` and the name. It may be a setting's."""
    SETTINGS: ClassVar[tuple[Setting, ...]] = ()
    """The arguments that users can set. The goal has an attribute of each name."""
    exports: ClassVar[str] = "a label for every row"
    """What an export holds under this goal, to complete "Write ..."."""
    holds_rows: ClassVar[bool] = False
    """Whether an answer may take days, so that a row on a screen stays handed out until then."""
    freezes_predictions: ClassVar[bool] = False
    """Whether, once `proving`, the claim is about stored predictions and not the latest."""

    def __init__(self, learner: Any) -> None:
        if not hasattr(learner, "labels_"):
            raise ActboostError(
                f"A goal needs an ActiveLearner, not {type(learner).__name__}. "
                f"Write {type(self).__name__}(ActiveLearner(X), ...)."
            )
        self.learner = learner
        self.skipped: set[int] = set()
        self.provenance = Provenance()
        self._n_rows: int = len(learner)

    @classmethod
    def suits(cls, task: Any) -> bool:
        """Tell whether the goal makes sense for this kind of label."""
        return True

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that make this goal again."""
        values = {setting.name: getattr(self, setting.name) for setting in self.SETTINGS}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def subject(self) -> str:
        """What the stored state is about. Goals with one subject can `load` each other's state."""
        return self.name

    @property
    @abstractmethod
    def verdict(self) -> Verdict:
        """Whether the goal is "met" or still "open". You may look as often as you like."""

    @property
    def active(self) -> bool:
        """Whether the goal still applies. Only an audit can be ended by later answers."""
        return True

    @property
    def drawn(self) -> np.ndarray:
        """The rows that were drawn at random as evidence, in the order drawn."""
        return NO_ROWS

    @property
    def proving(self) -> bool:
        """Whether answers now count as evidence, so that no prediction may be shown with a row."""
        return False

    @property
    def overdue(self) -> np.ndarray:
        """The drawn rows that are neither answered nor skipped, in the order drawn."""
        return self._drawn_among(self._askable())

    @property
    def is_exhausted(self) -> bool:
        """Whether every row that the goal could ask is answered, skipped or disputed."""
        return not self._askable().any()

    @property
    def copies(self) -> np.ndarray:
        """The rows that are known to repeat another, and so are never asked."""
        return NO_ROWS

    @abstractmethod
    def quick_summary(self) -> Summary:
        """Return the part of `summary` that needs no model: what is proved, or known."""

    def summary(self) -> Summary:
        """Return what is proved, what the model estimates, and the answers still needed."""
        return self.quick_summary()

    @abstractmethod
    def _choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """Return up to `n` rows of the mask `free`. The rows `pending` are being answered."""

    def query(self, n: int = 1, *, exclude: Any = (), pending: Any = ()) -> np.ndarray:
        """Return the positions of up to `n` rows to answer next, or none once the goal is met.

        Fewer come back when fewer should be enough, and none if the `pending` rows should be.

        Parameters
        ----------
        n
            The most rows to return.
        exclude
            Rows not to ask this time.
        pending
            Rows already handed out. They are not asked, and their answers are expected.
        """
        n, free = check_count(n), self._askable()
        free[self._positions(exclude)] = False
        waiting = self._positions(pending)
        waiting = waiting[free[waiting]]
        free[waiting] = False
        if not n or not free.any() or self.verdict != "open":
            return NO_ROWS
        rows = np.asarray(self._choose(min(n, int(free.sum())), free, waiting), np.int64)
        if len(rows) or len(waiting) or self.verdict != "open":
            return rows
        # A proof can advance without drawing a row, but an open goal always asks for one.
        rows = self.learner.query(1, exclude=np.flatnonzero(~free))
        return rows if len(rows) else np.flatnonzero(free)[:1]

    def teach(self, rows: Any, labels: Any) -> None:
        """Teach the learner. Rows may come in any order, and teaching a row again corrects it.

        A tag that first appears after the goal is met counts as added, as by `add_tag`.

        Parameters
        ----------
        rows, labels
            Positions of any rows, asked or not, and an answer for each.
        """
        task, before = self.learner.task, self.learner.labels_
        may_gain_tags = task.has_classes and not task.single_class and self.verdict == "met"
        known = self._classes() if may_gain_tags else []
        self.learner.teach(rows, labels)
        taught = set(self._positions(rows).tolist())
        if not taught and self.is_exhausted and self.verdict == "open":
            # Otherwise the caller's loop would never end.
            raise ActboostError(" ".join(["No row is left to ask.", *self.quick_summary().notes]))
        self.skipped -= taught
        if may_gain_tags and (added := [tag for tag in self._classes() if tag not in known]):
            self._mark_unknown(added, {r: y for r, y in before.items() if r not in taught})

    def add_tag(self, tag: Hashable) -> None:
        """Add a tag that the earlier answers did not consider. Rows are asked again as needed.

        Parameters
        ----------
        tag
            The new tag.
        """
        self._mark_unknown([tag], self.learner.labels_)

    def skip(self, rows: Any) -> None:
        """Pass over `rows` that cannot be answered. They count against a claim until taught."""
        self.skipped |= set(self._positions(rows).tolist())

    def forget(self, rows: Any) -> None:
        """Take back the answers or skips of `rows`, so that they can be asked again."""
        self.learner.forget(rows)
        self.skipped -= set(self._positions(rows).tolist())

    def rename(self, names: Mapping[Any, Any]) -> None:  # noqa: B027
        """Follow classes that were renamed or merged; `names` maps each old name to its new one."""

    def holds(self, truth: Any) -> bool:
        """Tell whether the present claim is true, given every row's true label."""
        return True

    def export_plan(self) -> ExportPlan:
        """Return what the goal changes in a project's export."""
        return ExportPlan()

    def report(self) -> str:
        """Return an account for a reviewer, in Markdown: the claim, the counts and the method."""
        summary, provenance = self.quick_summary(), self.provenance
        sources = self.learner.guesses_ if provenance.sources is None else provenance.sources
        facts = self._facts() | {
            "Sources of guesses": "; ".join(sources) or "none",
            "Table (SHA-256)": provenance.table_hash or self.learner.table_hash(),
            "Software": f"actboost {import_module('actboost').__version__}",
            "Date": f"{datetime.now(UTC):%Y-%m-%d}",
        }
        tables = [table for table in (*summary.tables, *self._report_tables()) if table.rows]
        return wording.as_markdown(summary, facts, tables)

    def _facts(self) -> dict[str, str]:
        """Return the report's list of facts."""
        answered = self._answered()
        return {
            "Rows": f"{self._n_rows:,}",
            "Answered": f"{answered.sum():,} ({answered.mean():.1%})",
            "Skipped": f"{self._n_skipped():,}",
        }

    def _report_tables(self) -> list[Table]:
        """Return the tables that the report has beyond those of `quick_summary`."""
        task = self.learner.task
        counts = Counter(c for label in self._answers().values() for c in task.classes_in(label))
        rows = [[str(name), n] for name, n in counts.most_common()]
        note = "The rows were not picked uniformly, so these counts are not shares of the table."
        noun = task.nouns[0]
        return [Table("answers", f"Answers by {noun}", (noun, "answers"), rows, note=note)]

    def state(self) -> dict[str, Any]:
        """Return what must survive a restart, as numeric arrays and JSON values."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:  # noqa: B027
        """Take up a `state`. Its arrays are too short if rows have been added since."""

    def dump(self) -> bytes:
        """Return the goal's state for `load`, as an .npz archive that holds no pickle.

        It holds neither the answers nor the skips. Store it after each `query`, before the rows
        go out.
        """
        state = self.state()
        arrays: dict[str, Any] = {k: v for k, v in state.items() if isinstance(v, np.ndarray)}
        rest = {k: v for k, v in state.items() if k not in arrays}
        try:
            text = json.dumps({"subject": self.subject, "n_rows": self._n_rows, "state": rest})
        except TypeError as error:
            raise ActboostError(
                f"These labels cannot be stored ({error}). Use strings, numbers or tuples of them."
            ) from error
        arrays["json"], data = np.frombuffer(text.encode(), np.uint8), io.BytesIO()
        # `savez_compressed` takes several times as long, and a project saves at every query.
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
        return data.getvalue()

    def load(self, data: bytes) -> None:
        """Take up the state in `data`, from `dump`. The table may have gained rows at its end."""
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        stored = json.loads(arrays.pop("json").tobytes())
        if stored["subject"] != self.subject or stored["n_rows"] > self._n_rows:
            raise ActboostError(
                f"This state is of the goal {stored['subject']!r} on {stored['n_rows']:,} rows. "
                "Load it into the same goal on the same table."
            )
        self.restore(stored["state"] | arrays)

    def _answers(self) -> dict[int, Any]:
        """Return the answers that count.

        An answer does not count if it says nothing of a tag that matters, because the tag was
        added later. Nor does a drawn row's, while a team is split on it.
        """
        labels, unknown_in = self.learner.labels_, self.learner.task.unknown_in
        unsettled = self._disputed()
        return {
            row: label
            for row, label in labels.items()
            if row not in unsettled and not ((tags := unknown_in(label)) and self._needs(tags))
        }

    def _needs(self, tags: Set[Any]) -> bool:
        """Tell whether the goal depends on any of these tags."""
        return True

    def _disputed(self) -> set[int]:
        """Return the drawn rows on which a team is split."""
        disputed = self.provenance.disputed
        return {*disputed} & {*self.drawn.tolist()} if disputed else set()

    def _answered(self) -> np.ndarray:
        """Return a mask of the rows whose answer counts."""
        return self._mask(self._answers())

    def _askable(self) -> np.ndarray:
        """Return a mask of the rows that are neither answered, skipped nor disputed."""
        return ~self._answered() & ~self._mask([*self.skipped, *self._disputed()])

    def _n_skipped(self) -> int:
        return int((~self._answered() & ~self._askable() & ~self._mask(self._disputed())).sum())

    def _drawn_among(self, mask: np.ndarray) -> np.ndarray:
        """Return the rows of `mask` that were drawn, in the order drawn."""
        drawn = self.drawn
        return drawn[mask[drawn]]

    def _classes(self) -> list[Any]:
        """Return the classes or tags that are declared, then the others that some answer has."""
        task = self.learner.task
        given = (c for label in self.learner.labels_.values() for c in task.classes_in(label))
        return list(dict.fromkeys([*task.declared, *given]))

    def _mark_unknown(self, tags: list[Any], answers: dict[int, Any]) -> None:
        with_unknown = self.learner.task.with_unknown
        self.learner.teach(list(answers), [with_unknown(y, tags) for y in answers.values()])

    def _mask(self, rows: Iterable[int]) -> np.ndarray:
        mask = np.zeros(self._n_rows, bool)
        mask[np.fromiter(rows, np.int64)] = True
        return mask

    def _positions(self, rows: Any) -> np.ndarray:
        return check_rows(rows, self._n_rows)

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={value!r}" for key, value in self.settings.items())
        return f"<{type(self).__name__}({settings}): {self.verdict}>"

    def _repr_html_(self) -> str:
        return wording.as_html(self.summary())


def encode_labels(labels: Iterable[Any]) -> tuple[list[Any], np.ndarray]:
    """Return the distinct labels as JSON values, and each label's place among them."""
    keys = list(labels)
    if not all(issubclass(kind, Hashable) for kind in set(map(type, keys))):
        keys = list(map(_as_key, keys))
    codes = {label: code for code, label in enumerate(dict.fromkeys(keys))}
    return list(codes), np.fromiter(map(codes.__getitem__, keys), np.int32, len(keys))


def decode_labels(values: list[Any], codes: Any, check: Callable[[Any], Any]) -> np.ndarray:
    """Invert `encode_labels`. `check` gives each label its standard form, and None stays None."""
    labels = (None if value is None else check(_as_key(value)) for value in values)
    return np.fromiter(labels, object)[np.asarray(codes, np.int64)]


def _as_key(label: Any) -> Any:
    return tuple(map(_as_key, label)) if isinstance(label, list | tuple) else label
