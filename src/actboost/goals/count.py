"""The goal of knowing each class's share of the table, or of each group."""

import zlib
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from actboost.errors import ActboostError
from actboost.goals.base import NO_ROWS
from actboost.goals.checks import check_groups, check_share
from actboost.goals.proof.sums import Known
from actboost.goals.proved import CONFIDENCE
from actboost.goals.records import ExportPlan, Setting, Summary, Table
from actboost.goals.summed import SummedGoal
from actboost.goals.wording import points

_LEARNING_SHARE = 0.15  # of the whole job, which goes to teaching the model before any draw
_LEAST_LEARNING, _MOST_LEARNING = 20, 500
_IMAGINED = 100  # the latest pending rows, which the learner imagines as answered, at a cost
_CHOICES = (0.05, 0.03, 0.02, 0.01)  # the margins whose costs a summary lists
_LEAST_FORECAST = 1e-5


class _Intervals(dict[Any, tuple[float, float]]):
    """Intervals by class. A class that nobody has seen has one too, though it is not listed."""

    def __init__(self, unseen: dict[Any, tuple[float, float]], grouped: bool) -> None:
        self._unseen, self._grouped = unseen, grouped

    def __missing__(self, key: Any) -> tuple[float, float]:
        return self._unseen[key[0] if self._grouped else None]


class Count(SummedGoal):
    """Measure each class's share of the table, or each tag's, to within a margin.

    The claim: each share lies in its interval, with the stated confidence. That holds however
    wrong the model is, and however often you look. A good model only saves answers. Each interval
    holds on its own, so among many a few may miss.

    Parameters
    ----------
    learner
        An `ActiveLearner` for classes or tags, with or without answers and guesses.
    margin
        Half the width of the widest interval to accept: 0.02 is plus or minus 2 points.
    by
        The name of a column, or a group for each row, to measure the shares in each group.
    confidence
        The chance that an interval never misses its share.
    random_state
        Seeds the draws. By default, the learner's seed.

    Examples
    --------
    >>> from actboost import ActiveLearner
    >>> X = np.linspace(0, 1, 1000)[:, None]
    >>> truth = np.where(X[:, 0] < 0.3, "low", "high")
    >>> goal = Count(ActiveLearner(X), margin=0.05)
    >>> while goal.verdict == "open":
    ...     rows = goal.query(20)
    ...     goal.teach(rows, truth[rows])
    >>> low, high = goal.intervals["low"]
    >>> low <= 0.3 <= high, len(goal.learner.labels_) < 200
    (True, True)
    """

    name = "count"
    question = "Measure each class's share of the table"
    exports = "the shares with their intervals"
    SETTINGS = (
        Setting(
            "margin",
            "share",
            "Margin, plus or minus",
            "How near each share must be known; 0.02 by default, which is 2 points either way.",
            0.02,
        ),
        Setting("by", "column", "In each group of this column", "Measure it in each group."),
        CONFIDENCE,
    )
    _IF_CHANGED = "the groups changed"

    def __init__(
        self,
        learner: Any,
        margin: float = 0.02,
        by: Any = None,
        confidence: float = 0.95,
        random_state: Any = None,
    ) -> None:
        super().__init__(learner, confidence, random_state)
        if not self.suits(learner.task):
            raise ActboostError(
                "Only classes and tags have shares to count. For numbers, choose another goal."
            )
        self.margin, self.by = check_share(margin, "margin"), by
        if self.margin >= 0.5:
            raise ActboostError(
                f"The margin must be below 0.5. For {margin} points, give {margin / 100:g}."
            )
        self._groups, self._group_of = check_groups(learner, by)
        self._reset()

    @property
    def subject(self) -> str:
        """What the stored state is about: draws for one grouping say nothing of another."""
        by = self.by if isinstance(self.by, str) else "groups"
        return self.name if self.by is None else f"{self.name} by {by}"

    @property
    def intervals(self) -> dict[Any, tuple[float, float]]:
        """The low and high end of each share, by class or, with `by`, by (group, class)."""
        ends, grouped = self._ends().tolist(), self.by is not None
        unseen = {group: tuple(each[0]) for group, each in zip(self._groups, ends, strict=True)}
        intervals = _Intervals(unseen, grouped)
        intervals.update({key: tuple(ends[part][j]) for key, part, j in self._cells()})
        return intervals

    @property
    def estimates(self) -> dict[Any, float | None]:
        """The estimate of each share, with the keys of `intervals`; None before the first draw."""
        shares = []
        for (rows, sums), known, ends in zip(self._parts, self._known(), self._ends(), strict=True):
            if len(sums.drawn):
                shares.append(np.clip(sums.estimates(known) / len(rows), *ends.T).tolist())
            else:
                shares.append([low if low == high else None for low, high in ends.tolist()])
        return {key: shares[part][j] for key, part, j in self._cells()}

    def needed(self, margin: float | None = None) -> tuple[int, int]:
        """Return a range for the number of further answers, by the model's opinion.

        Parameters
        ----------
        margin
            The margin to reach, if not the goal's own.
        """
        return self._needed(margin=None if margin is None else check_share(margin, "margin"))

    def summary(self) -> Summary:
        """Return the shares, and the answers that this margin and others should still need."""
        summary = super().summary()
        if not self.proving and len(self.learner.labels_) < _LEAST_LEARNING:
            return summary
        margins = sorted({*_CHOICES, self.margin}, reverse=True)
        costs = [{"margin": margin, "needed": list(self.needed(margin))} for margin in margins]
        return replace(summary, details=summary.details | {"costs": costs})

    def holds(self, truth: Any) -> bool:
        """Tell whether every interval holds its share, given every row's true label."""
        task, intervals, sizes = self.learner.task, self.intervals, np.bincount(self._group_of)
        labels = zip(self._group_of.tolist(), task.check_all(truth), strict=True)
        counts = Counter((part, name) for part, label in labels for name in task.classes_in(label))
        shares = dict.fromkeys(intervals, 0.0)
        shares |= {self._key(part, name): n / sizes[part] for (part, name), n in counts.items()}
        return all(intervals[key][0] <= share <= intervals[key][1] for key, share in shares.items())

    def export_plan(self) -> ExportPlan:
        """Return the table of shares, which an export writes in place of the rows."""
        return ExportPlan(table=self._table(grouped=True))

    def _key(self, part: int, name: Any) -> Any:
        return name if self.by is None else (self._groups[part], name)

    def _cells(self) -> list[tuple[Any, int, int]]:
        """Return the key, the part and the column of each share that is shown."""
        columns, shown = self._columns(), self._shown()
        parts = range(len(self._parts))
        return [(self._key(part, name), part, columns[name]) for part in parts for name in shown]

    def _shown(self) -> list[Any]:
        """Return the classes that the learner knows, and any tags that were added since."""
        task, labels = self.learner.task, self.learner.labels_.values()
        added = frozenset().union(*map(task.unknown_in, labels))
        return list(dict.fromkeys([*self.learner.classes_.tolist(), *sorted(added, key=str)]))

    def _columns(self) -> dict[Any, int]:
        """Return each class's column, which it keeps. Column 0 is for any class not yet seen."""
        self._names = list(dict.fromkeys([*self._names, *self._shown()]))
        return {name: j for j, name in enumerate(self._names, 1)}

    def _split(self) -> list[tuple[np.ndarray, np.ndarray]]:
        groups = (np.flatnonzero(self._group_of == part) for part in range(len(self._groups)))
        return [(rows, np.ones((len(rows), 1), bool)) for rows in groups]

    def _values(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        columns, classes_in = self._columns(), self.learner.task.classes_in
        values = np.zeros((len(rows), 1 + len(columns)))
        cells = [(i, columns[name]) for i, label in enumerate(labels) for name in classes_in(label)]
        values[tuple(np.array(cells, np.int64).reshape(-1, 2).T)] = 1
        return values

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        columns, classes = self._columns(), self.learner.classes_.tolist()
        forecasts = np.zeros((len(rows), 1 + len(columns)), np.float32)
        if classes:
            chances = self.learner.predict_proba(rows=rows)
            forecasts[:, [columns[name] for name in classes]] = np.maximum(chances, _LEAST_FORECAST)
        return forecasts

    def _normalise(self, forecasts: np.ndarray) -> np.ndarray:
        if not self.learner.task.single_class:
            return forecasts
        return forecasts / np.maximum(forecasts.sum(axis=1, keepdims=True), _LEAST_FORECAST)

    def _counts(self, part: int, known: Known) -> np.ndarray:
        """Return the fewest and the most rows that each class can have in a part."""
        low, high = self._parts[part][1].intervals(known, self.confidence)
        return np.sort([np.ceil(low - 1e-9), np.floor(high + 1e-9)], axis=0) + 0.0

    def _ends(self) -> np.ndarray:
        """Return the intervals of the shares, of shape (groups, columns, 2)."""
        parts = enumerate(zip(self._parts, self._known(), strict=True))
        return np.array([self._counts(i, known).T / len(rows) for i, ((rows, _), known) in parts])

    def _reached(self) -> float:
        """Return half the width of the widest interval."""
        return float(np.ptp(self._ends(), axis=2).max() / 2)

    def _is_met(self) -> bool:
        return self._reached() <= self.margin + 1e-12

    def _targets(
        self, part: int, known: Known, margin: float | None = None
    ) -> tuple[np.ndarray, np.ndarray, float]:
        distance = np.ptp(self._counts(part, known), axis=0) / 2
        reach = (margin or self.margin) * len(self._parts[part][0]) + 1e-9
        return np.full(len(distance), reach), distance, (1 - self.confidence) / 2

    def _picks(self, n: int, cost: float, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        n_asked = len(self.learner.labels_) + len(pending)
        wanted = np.clip(_LEARNING_SHARE * (n_asked + cost), _LEAST_LEARNING, _MOST_LEARNING)
        if n_asked >= wanted:
            return NO_ROWS
        n = min(n, max(round(wanted) - n_asked, _LEAST_LEARNING))
        return self.learner.query(n, exclude=np.flatnonzero(~free), pending=pending[-_IMAGINED:])

    def _table(self, *, grouped: bool) -> Table:
        intervals, estimates, noun = self.intervals, self.estimates, self.learner.task.nouns[0]
        rows = []
        for key, ends in intervals.items():
            group, name = ("(all)", key) if self.by is None else key
            rows.append([str(group), str(name), estimates[key], *ends][not grouped :])
        columns = ("group", "class", "estimate", "low", "high")[not grouped :]
        note = f"{self._sure}, each share lies from its low to its high end."
        return Table("shares", f"Share of each {noun}", columns, rows, columns[-3:], note)

    def _progress(self) -> Summary:
        reached, noun, verdict = self._reached(), self.learner.task.nouns[0], self.verdict
        whole = f"all {self._n_rows:,} rows" if self.by is None else "each group"
        claim = f"each {noun}'s share of {whole} is known to within {points(reached, up=True)}"
        if not reached:
            claim = f"Every row has an answer, so each {noun}'s share is exact."
        elif self.proving:
            claim = f"{self._sure}, {claim}. Each interval has that confidence on its own."
        else:
            claim = f"From the answers alone, {claim}. No row has been drawn at random yet."
        where = f" by {self.by}" if isinstance(self.by, str) else ""
        return Summary(
            title=f"Measure each {noun}'s share{where} to within {points(self.margin)}",
            verdict=verdict,
            stage=self._stage(verdict),
            claim=claim,
            confidence=self.confidence,
            details={"margin": self.margin, "margin_reached": reached},
            tables=(self._table(grouped=self.by is not None),),
        )

    def _fingerprint(self, n_rows: int) -> int:
        return zlib.crc32(self._group_of[:n_rows].astype(np.int64).tobytes())
