"""Replay a goal on a labelled table, to see what it would cost and whether its claim holds."""

import math
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from actboost.engine.numerics import as_seed
from actboost.errors import ActboostError
from actboost.goals import Goal, ProvedGoal, Summary, goal_class
from actboost.goals.find import Find
from actboost.goals.finish import Finish
from actboost.io.cells import quote_some
from actboost.learner import ActiveLearner
from actboost.simulation import report
from actboost.simulation.driver import Progress, check_count, labelled_rows, play, run_trials

_ENDLESS_BUDGET = 100  # answers, for a goal that proves nothing and so never stops
_CURVE_POINTS = 200


class _Trial(NamedTuple):
    steps: list[dict[str, Any]]  # how the goal stood after each batch
    summary: Summary  # at the end
    held: bool
    outcome: Any  # what the kind of result measures against the truth


class GoalSimulation:
    """What reaching a goal on a labelled table would have taken.

    Attributes
    ----------
    n_rows, confidence
        The table's size, and the goal's confidence, if it has one.
    summaries
        The goal's summary at the end of each trial.
    held
        For each trial, whether the claim was in fact true.
    """

    def __init__(self, goal: Any, trials: list[_Trial]) -> None:
        self.n_rows, self.confidence = len(goal.learner), trials[0].summary.confidence
        self.summaries = [trial.summary for trial in trials]
        self.held = np.array([trial.held for trial in trials])
        steps = [{"trial": i, **step} for i, each in enumerate(trials, 1) for step in each.steps]
        self._steps = pl.DataFrame(steps, infer_schema_length=None)
        self._ends = self._steps.group_by("trial", maintain_order=True).last()

    @classmethod
    def run_trial(
        cls,
        X: pl.DataFrame,
        truth: list[Any],
        make: Callable[[Any], Goal],
        options: Mapping[str, Any],
        batch_size: int | None,
        budget: float,
        seed: int,
    ) -> _Trial:
        """Play the goal that `make` gives a new learner, and judge its claim against the truth."""
        goal = make(ActiveLearner(X, random_state=seed, **options))
        truth, steps = cls._answers(goal, truth), list[dict[str, Any]]()

        def look() -> None:
            now, given = goal.quick_summary(), len(goal.learner.labels_)
            learning = steps[-1]["learning"] if goal.proving and steps else given
            own = {name: x for name, x in now.details.items() if isinstance(x, float)}
            figures = own if now.proved is None else {"proved": now.proved}
            steps.append({"labels": given, "learning": learning, **figures})

        look()
        for _ in play(goal, truth, batch_size or cls._batch_size, budget):
            look()
        return _Trial(
            steps[1:] or steps, goal.quick_summary(), goal.holds(truth), cls._outcome(goal, truth)
        )

    @staticmethod
    def _answers(goal: Any, truth: list[Any]) -> list[Any]:
        """Return the answers that a person would give."""
        return truth

    @staticmethod
    def _batch_size(given: int) -> int:
        return 20

    @staticmethod
    def _outcome(goal: Any, truth: list[Any]) -> Any:
        return None

    @property
    def curves(self) -> pl.DataFrame:
        """How each `trial` stood after each batch.

        It has the `labels` given, how many came before the proof's first draw (`learning`), and
        the share that was `proved`, or else the goal's own figures.
        """
        return self._steps

    @property
    def trials(self) -> pl.DataFrame:
        """The last line of each trial's curve, and whether its claim `held`."""
        return self._ends.with_columns(held=self.held)

    def findings(self) -> list[str]:
        """Return the results in sentences, the main one first."""
        first, n, learning = self.summaries[0], len(self.held), np.mean([*self._ends["learning"]])
        answers = self._share(self._ends["labels"].to_numpy(), "answers")
        if self.confidence is None:
            return [f"{first.title}: each trial ended after {answers}.", f"Trial 1: {first.claim}"]
        if unfinished := sum(summary.verdict == "open" for summary in self.summaries):
            lead = f"{unfinished} of {n} trials had not finished after {answers}"
        else:
            lead = f"that would have taken {answers}"
        return [
            f"{first.title}: {lead}.",
            f"Of those, {learning:,.0f} came before the first draw.",
            f"Trials in which any part of the claim was false: {n - self.held.sum()} of {n}.",
            f"Trial 1: {first.claim}",
        ]

    def cells(self) -> list[list[str]]:
        """Return a line of text for each trial, the header first."""
        rows = zip(self._ends["labels"], self.summaries, self.held, strict=True)
        return [["Trial", "Answers", "Verdict", "Claim in fact"]] + [
            [str(i), f"{labels:,}", summary.verdict, "true" if held else "false"]
            for i, (labels, summary, held) in enumerate(rows, 1)
        ]

    def plot(self, ax: Any) -> None:
        """Draw each trial's progress against its answers, on Matplotlib axes."""
        figure = self._steps.columns[-1]
        for curve in self._steps.partition_by("trial"):
            ax.plot(curve["labels"], curve[figure], color="#0b6fb8", alpha=0.6)
        if target := self.summaries[0].target:
            ax.axhline(target, color="black", linewidth=0.8, linestyle="--")
        ax.set(xlabel="Answers", ylabel=figure.replace("_", " ").capitalize())
        ax.spines[["top", "right"]].set_visible(False)

    def save_report(self, path: str | os.PathLike[str], title: str = "Simulation") -> None:
        """Write the findings and the curves as one HTML file."""
        report.save(path, title, self._repr_html_())

    def _share(self, counts: np.ndarray, noun: str) -> str:
        span = f"; {counts.min():,.0f} to {counts.max():,.0f}" if np.ptp(counts) else ""
        return f"{counts.mean():,.0f} {noun} ({counts.mean() / self.n_rows:.0%} of the table{span})"

    def __repr__(self) -> str:
        return "\n".join(self.findings())

    def _repr_html_(self) -> str:
        picture = report.picture(self.plot, "The goal's progress against the answers given")
        return report.section(self.findings(), picture, self.cells())


class Finishing(GoalSimulation):
    """What finishing a labelled table would have taken.

    Attributes
    ----------
    accuracy, confidence, n_rows
        The goal, and the table's size.
    right
        For each trial, the share of the final table that was in fact right.
    """

    def __init__(self, goal: Any, trials: list[_Trial]) -> None:
        super().__init__(goal, trials)
        self.accuracy, self.right = goal.accuracy, np.array([trial.outcome for trial in trials])

    @staticmethod
    def _outcome(goal: Any, truth: list[Any]) -> float:
        return 1 - float(np.mean(goal.task.loss(goal.labels, truth)))

    @property
    def trials(self) -> pl.DataFrame:
        """The last line of each trial's curve, with the share that was in fact `right`."""
        return self._ends.with_columns(right=self.right)

    def findings(self) -> list[str]:
        """Return the results in sentences, the main one first."""
        return [*super().findings()[:-1], f"The table was in fact {self.right.mean():.1%} right."]


class Screening(GoalSimulation):
    """What searching a labelled table would have taken. Copies count as one row.

    Attributes
    ----------
    wanted, recall, confidence
        The goal.
    found
        For each trial, the rows found after each row read. Past the stop, the rest is read in the
        order of the last ranking.
    stops
        For each trial, the rows read when the goal was met.
    """

    def __init__(self, goal: Any, trials: list[_Trial]) -> None:
        super().__init__(goal, trials)
        self.wanted, self.recall = goal.wanted, goal.recall
        self.found = np.array([trial.outcome for trial in trials])
        self.stops, self.n_rows = self._ends["labels"].to_numpy(), self.found.shape[1]

    @staticmethod
    def _answers(goal: Any, truth: list[Any]) -> list[Any]:
        # Data sets often mark the second copy of a wanted paper as unwanted. A reader would not.
        answers = list(truth)
        for original, label in zip(goal.originals, truth, strict=True):
            if goal.wanted in goal.learner.task.classes_in(label):
                answers[original] = label
        return answers

    @staticmethod
    def _batch_size(given: int) -> int:
        return max(5, given // 100)  # It grows with the rows read, so that a long replay ends.

    @staticmethod
    def _outcome(goal: Any, truth: list[Any]) -> np.ndarray:
        rows, classes_in = [*goal.learner.labels_, *goal.ranking], goal.learner.task.classes_in
        return np.cumsum([goal.wanted in classes_in(truth[row]) for row in rows])

    @property
    def trials(self) -> pl.DataFrame:
        """A row for each trial.

        `reached` counts the rows read until the recall was in fact reached, and `stop` until that
        was proved. `work_saved` is the work saved over sampling (WSS) at the target recall.
        """
        n_rows, shares = self.found.shape[1], self.found / self.found[:, -1:]
        reached = (shares >= self.recall - 1e-12).argmax(axis=1) + 1
        return pl.DataFrame(
            {
                "reached": reached,
                "work_saved": self.recall - reached / n_rows,
                "stop": self.stops,
                "recall_at_stop": shares[np.arange(len(shares)), self.stops - 1],
            }
        )

    @property
    def curves(self) -> pl.DataFrame:
        """The recall curve: the mean, lowest and highest over the trials, beside random order."""
        n_rows = self.found.shape[1]
        read = np.unique(np.linspace(0, n_rows, _CURVE_POINTS + 1).round().astype(int))
        shares = np.pad(self.found / self.found[:, -1:], ((0, 0), (1, 0)))[:, read]
        spread = {
            "recall": shares.mean(axis=0),
            "low": shares.min(axis=0),
            "high": shares.max(axis=0),
        }
        return pl.DataFrame({"read": read, **spread, "random": read / n_rows})

    def findings(self) -> list[str]:
        """Return the results in sentences, the main one first."""
        reached, saved, _, recall = self.trials.to_numpy().T
        return [
            *super().findings()[:-1],
            f"At the stop, {recall.mean():.1%} of the {self.found[0, -1]:,} were found.",
            f"The target was in fact reached after {self._share(reached, 'rows')}, which nobody "
            f"could know at the time. Work saved over random order (WSS): {saved.mean():.0%}.",
        ]

    def plot(self, ax: Any) -> None:
        """Draw the recall curve on Matplotlib axes, and mark where the rule stopped."""
        read, *ours, random = self.curves.to_numpy().T
        bands = {"actboost": tuple(ours), "random order": (random,) * 3}
        report.draw(ax, read, bands, "Found", "random order")
        ax.lines[0].set_marker("")
        ax.axvline(self.stops.mean(), color="black", linewidth=0.8)
        ax.annotate("proved ", (self.stops.mean(), 0.05), ha="right")
        ax.set_xlabel("Rows read")


def simulate_goal(
    X: Any,
    y: Any,
    goal: str | Callable[..., Goal],
    settings: Mapping[str, Any] | None = None,
    *,
    trials: int = 3,
    batch_size: int | None = None,
    budget: int | None = None,
    random_state: Any = 0,
    n_jobs: int = 1,
    progress: Progress | None = None,
    **options: Any,
) -> Any:
    """Run any goal on a labelled table, from no label, with the table's labels as the answers.

    It returns a `GoalSimulation`, which for `Finish` is a `Finishing` and for `Find` a `Screening`.

    Parameters
    ----------
    X, y
        The table and its labels. Rows with no label are left out.
    goal, settings
        A goal's name, its class, or a function of a learner; and its keyword arguments.
    trials, random_state
        How many times to run the job, and the seed of the first.
    batch_size
        The most rows asked at once: 20 by default, and for a search 5 or 1% of the rows read.
    budget
        The most answers in a trial. By default there is no limit, or 100 if nothing is proved.
    n_jobs
        Trials run at once; -1 uses every core.
    progress
        Called with the trials done and their total.
    options
        As for `ActiveLearner`, such as `task`, `column_types`, or `guesses` for the labelled rows.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> result = simulate_goal(X, X[:, 0] > 0.7, "count", {"margin": 0.05}, trials=1)
    >>> result.held.tolist(), result.trials["labels"][0] < 200
    ([True], True)
    """
    check_count("trials", trials, 1)
    for name, value in (("batch size", batch_size), ("budget", budget)):
        check_count(name, 1 if value is None else value, 1)
    frame, labels = labelled_rows(X, y)
    make = partial(goal_class(goal) if isinstance(goal, str) else goal, **settings or {})
    # Let the learner and the goal object here, rather than in every worker.
    first = make(ActiveLearner(frame, **options))
    labels = first.learner.task.check_all(labels)
    for name in (first.settings.get(s.name) for s in first.SETTINGS if s.kind == "class"):
        classes = dict.fromkeys(c for y in labels for c in first.learner.task.classes_in(y))
        if name not in classes:
            names = quote_some(list(map(str, classes))) or "the classes"
            raise ActboostError(f"No row is labelled {name!r}. Choose one of {names}.")
    kinds = {Finish: Finishing, Find: Screening}.items()
    kind = next((result for cls, result in kinds if isinstance(first, cls)), GoalSimulation)
    limit = budget or (math.inf if isinstance(first, ProvedGoal) else _ENDLESS_BUDGET)
    run, seed = partial(kind.run_trial, frame, labels, make, options), as_seed(random_state)
    jobs = {i: partial(run, batch_size, limit, seed + i) for i in range(trials)}
    return kind(first, run_trials(jobs, n_jobs if trials > 1 else 1, progress))


def simulate_finish(
    X: Any,
    y: Any,
    accuracy: float = 0.95,
    confidence: float = 0.95,
    *,
    tolerance: Any = None,
    batch_size: int = 20,
    **options: Any,
) -> Finishing:
    """Run `Finish` on a labelled table. The other arguments are those of `simulate_goal`.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> result = simulate_finish(X, X[:, 0] > 0.5, accuracy=0.9, trials=1)
    >>> bool(result.right[0] >= 0.9), result.trials["labels"][0] < 200
    (True, True)
    """
    settings = {"accuracy": accuracy, "confidence": confidence, "tolerance": tolerance}
    return simulate_goal(X, y, Finish, settings, batch_size=batch_size, **options)


def simulate_find(
    X: Any, y: Any, wanted: Any, recall: float = 0.95, confidence: float = 0.95, **options: Any
) -> Screening:
    """Run `Find` on a labelled table. The other arguments are those of `simulate_goal`.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> result = simulate_find(X, np.where(X[:, 0] > 0.9, "yes", "no"), "yes", 0.8, trials=1)
    >>> result.trials["recall_at_stop"].to_list(), bool(result.stops[0] < 250)
    ([1.0], True)
    """
    settings = {"wanted": wanted, "recall": recall, "confidence": confidence}
    return simulate_goal(X, y, Find, settings, **options)
