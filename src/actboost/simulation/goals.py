"""Replay a goal on a labelled table, to see what it would cost and whether its claim holds."""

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
from actboost.goals.optimise import Optimise
from actboost.io.cells import quote_some
from actboost.learner import ActiveLearner
from actboost.simulation import report
from actboost.simulation.driver import Progress, labelled_rows, play, run_trials
from actboost.version_space.checks import check_counts
from actboost.words import count

_ENDLESS_BUDGET = 100  # answers, for a goal that proves nothing and so never stops
_CURVE_POINTS = 200
_FACTS = {
    "right": "The table was in fact {:.1%} right.",
    "recall": "The result in fact had {:.1%} of the wanted rows.",
    "precision": "Of the rows in the result, {:.1%} were in fact wanted.",
    "rank": "The best row found in fact had rank {:,.4g} in the table.",
}


class Trial(NamedTuple):
    """One replay: the state after each batch and at the end, and how it compares with the truth."""

    steps: list[dict[str, Any]]
    summary: Summary
    held: bool
    facts: dict[str, float]  # keys of `_FACTS`
    found: np.ndarray | None  # in a search, the wanted rows found after each row read


def replay(
    goal: Any,
    truth: Any,
    batch_size: int | None = None,
    budget: int | None = None,
    watch: Callable[[Summary], object] = lambda _: None,
) -> Trial:
    """Answer a goal's queries from `truth`, and call `watch` after each batch."""
    truth, searching = list(truth), _is_screening(goal)
    if searching:
        # Data sets often mark the second copy of a wanted paper as unwanted. A reader would not.
        wanted = np.flatnonzero(_is_wanted(goal, truth))
        for row, original in zip(wanted, goal.originals[wanted], strict=True):
            truth[original] = truth[row]
    # A search's batches grow with the rows read, so that a long replay ends.
    size = batch_size or ((lambda given: max(5, given // 100)) if searching else 20)
    limit = budget or (np.inf if isinstance(goal, ProvedGoal) else _ENDLESS_BUDGET)
    steps: list[dict[str, Any]] = []

    def record() -> None:
        watch(now := goal.quick_summary())
        given = len(goal.learner.labels_)
        learning = (steps[-1]["learning"] if steps else 0) if goal.proving else given
        own = {name: x for name, x in now.details.items() if isinstance(x, float)}
        figures = own if now.proved is None else {"proved": now.proved}
        steps.append({"labels": given, "learning": learning, **figures})

    for _ in play(goal, truth, size, limit):
        record()
    if not steps:
        record()
    read = [*goal.learner.labels_, *goal.ranking] if searching else None
    found = _is_wanted(goal, truth)[read].cumsum() if read else None
    return Trial(steps, goal.quick_summary(), goal.holds(truth), _facts(goal, truth), found)


def _is_screening(goal: Any) -> bool:
    """Tell whether the goal is a search in which every row of the result is read."""
    return isinstance(goal, Find) and goal.precision == 1


def _is_wanted(goal: Any, truth: list[Any]) -> np.ndarray:
    return np.array([goal.wanted in goal.learner.task.classes_in(label) for label in truth])


def _facts(goal: Any, truth: list[Any]) -> dict[str, float]:
    """Measure a goal's result against the true labels."""
    if isinstance(goal, Finish):
        return {"right": 1 - float(np.mean(goal.task.loss(goal.labels, truth)))}
    if isinstance(goal, Optimise) and goal.best:
        return {"rank": 1.0 + np.sum(goal.sign * (np.array(truth) - goal.best[1]) > 0)}
    if isinstance(goal, Find) and not _is_screening(goal):
        wanted = _is_wanted(goal, truth)
        hits = wanted[goal.result].sum()
        return {"recall": hits / wanted.sum(), "precision": hits / max(1, len(goal.result))}
    return {}


def result_for(goal: Any, trials: list[Trial]) -> "GoalSimulation":
    """Return the kind of result that suits a goal."""
    if isinstance(goal, Finish):
        return Finishing(goal, trials)
    return Screening(goal, trials) if _is_screening(goal) else GoalSimulation(goal, trials)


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

    def __init__(self, goal: Any, trials: list[Trial]) -> None:
        self.n_rows, self.confidence = len(goal.learner), trials[0].summary.confidence
        self.summaries = [trial.summary for trial in trials]
        self.held = np.array([trial.held for trial in trials])
        steps = [{"trial": i, **step} for i, each in enumerate(trials, 1) for step in each.steps]
        self._steps = pl.DataFrame(steps, infer_schema_length=None)
        self._ends = self._steps.group_by("trial", maintain_order=True).last()
        self._facts = {name: np.array([t.facts[name] for t in trials]) for name in trials[0].facts}

    @property
    def curves(self) -> pl.DataFrame:
        """How each `trial` stood after each batch.

        It has the `labels` given, how many came before the proof's first draw (`learning`), and
        the share that was `proved`, or else the goal's own figures.
        """
        return self._steps

    @property
    def trials(self) -> pl.DataFrame:
        """The last line of each trial's curve, its true figures, and whether its claim `held`."""
        return self._ends.with_columns(**self._facts, held=self.held)

    def findings(self) -> list[str]:
        """Return the results in sentences, the main one first."""
        first, n = self.summaries[0], len(self.held)
        answers = self._share(self._ends["labels"].to_numpy(), "answers")
        if self.confidence is None:
            lead = f"each trial ended after {answers}."
        elif unfinished := sum(summary.verdict == "open" for summary in self.summaries):
            lead = f"{unfinished} of {n} trials had not finished after {answers}."
        else:
            learning = self._ends["learning"].to_numpy().mean()
            lead = f"that would have taken {answers}, {learning:,.0f} before the first random draw."
        return [f"{first.title}: {lead}", *self.facts(), f"Trial 1: {first.claim}"]

    def facts(self) -> list[str]:
        """Return in sentences what the true labels say of the result, as means over the trials."""
        facts = [_FACTS[name].format(values.mean()) for name, values in self._facts.items()]
        if self.confidence is not None:
            held = f"{self.held.sum()} of {count(len(self.held), 'trial')}"
            facts.append(f"The whole claim was in fact true in {held}.")
        return facts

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

    def __init__(self, goal: Any, trials: list[Trial]) -> None:
        super().__init__(goal, trials)
        self.accuracy, self.right = goal.accuracy, self._facts["right"]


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

    def __init__(self, goal: Any, trials: list[Trial]) -> None:
        super().__init__(goal, trials)
        self.wanted, self.recall = goal.wanted, goal.recall
        self.found = np.array([trial.found for trial in trials])
        self.stops, self.n_rows = self._ends["labels"].to_numpy(), self.found.shape[1]

    @property
    def trials(self) -> pl.DataFrame:
        """A row for each trial.

        `reached` counts the rows read until the recall was in fact reached, and `stop` until that
        was proved. `work_saved` is the work saved over sampling (WSS) at the target recall.
        """
        shares = self.found / self.found[:, -1:]
        reached = (shares >= self.recall - 1e-12).argmax(axis=1) + 1
        return pl.DataFrame(
            {
                "reached": reached,
                "work_saved": self.recall - reached / self.n_rows,
                "stop": self.stops,
                "recall_at_stop": shares[np.arange(len(shares)), self.stops - 1],
            }
        )

    @property
    def curves(self) -> pl.DataFrame:
        """The recall curve: the mean, lowest and highest over the trials, beside random order."""
        read = np.unique(np.linspace(0, self.n_rows, _CURVE_POINTS + 1).round().astype(int))
        shares = np.pad(self.found / self.found[:, -1:], ((0, 0), (1, 0)))[:, read]
        spread = {"recall": shares.mean(0), "low": shares.min(0), "high": shares.max(0)}
        return pl.DataFrame({"read": read, **spread, "random": read / self.n_rows})

    def facts(self) -> list[str]:
        """Return in sentences what the true labels say of the result, as means over the trials."""
        reached, saved, _, recall = self.trials.to_numpy().T
        return [
            f"At the stop, {recall.mean():.1%} of the {self.found[0, -1]:,} were found.",
            f"The target was in fact reached after {self._share(reached, 'rows')}, which nobody "
            f"could know at the time. Work saved over random order (WSS): {saved.mean():.0%}.",
            *super().facts(),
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
    check_counts(1, trials=trials)
    check_counts(1, optional=True, batch_size=batch_size, budget=budget)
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

    def trial(seed: int) -> Trial:
        learner = ActiveLearner(frame, random_state=seed, **options)
        return replay(make(learner), labels, batch_size, budget)

    seed = as_seed(random_state)
    jobs = {i: partial(trial, seed + i) for i in range(trials)}
    return result_for(first, run_trials(jobs, n_jobs if trials > 1 else 1, progress))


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
