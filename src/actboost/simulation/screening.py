"""Replay a labelled table as a search for one class."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from actboost.engine.numerics import as_seed
from actboost.errors import ActboostError, ActboostWarning
from actboost.goals.checks import check_share
from actboost.goals.find.goal import Find
from actboost.io.cells import quote_some
from actboost.io.frames import to_polars
from actboost.learner import ActiveLearner
from actboost.simulation import report
from actboost.simulation.run import check_count, labelled_rows
from actboost.tasks import get_task

_LEAST_BATCH, _BATCH_SHARE = 5, 0.01  # a batch grows with the rows read, so that a long replay ends
_CURVE_POINTS = 200


@dataclass(frozen=True)
class Screening:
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

    wanted: Any
    recall: float
    confidence: float
    found: np.ndarray
    stops: np.ndarray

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
        (n_trials, n_rows), total = self.found.shape, int(self.found[0, -1])
        reached, saved, stop, recall = self.trials.to_numpy().T
        target, short = f"{100 * self.recall:g}%", int((recall < self.recall - 1e-12).sum())

        def rows(counts: np.ndarray) -> str:
            span = f"; {counts.min():,.0f} to {counts.max():,.0f}" if np.ptp(counts) else ""
            return f"{counts.mean():,.0f} rows ({counts.mean() / n_rows:.0%} of the table{span})"

        return [
            f'The rule would have stopped after {rows(stop)}, with {target} of "{self.wanted}" '
            f"proved found at {100 * self.confidence:g}% confidence. "
            f"That leaves {1 - stop.mean() / n_rows:.0%} unread.",
            f"By then {recall.mean():.1%} of the {total:,} were found. "
            f"Trials that stopped short: {short} of {n_trials}.",
            f"{target} were in fact found after {rows(reached)}, which nobody could know at the "
            f"time. Work saved over random order at that point (WSS): {saved.mean():.0%}.",
        ]

    def plot(self, ax: Any) -> None:
        """Draw the recall curve on matplotlib axes, and mark where the rule stopped."""
        read, *ours, random = self.curves.to_numpy().T
        bands = {"actboost": tuple(ours), "random order": (random,) * 3}
        report.draw(ax, read, bands, "Found", "random order")
        ax.lines[0].set_marker("")
        ax.axvline(self.stops.mean(), color="black", linewidth=0.8)
        ax.annotate("proved ", (self.stops.mean(), 0.05), ha="right")
        ax.set_xlabel("Rows read")

    def save_report(self, path: str | os.PathLike[str], title: str = "Screening") -> None:
        """Write the findings and the curve as one HTML file."""
        picture = report.picture(self.plot, "The share found against the rows read")
        report.save(path, title, self.findings(), picture)


def simulate_find(
    X: Any,
    y: Any,
    wanted: Any,
    recall: float = 0.95,
    confidence: float = 0.95,
    *,
    trials: int = 3,
    task: str = "class",
    column_types: Mapping[str, str] | None = None,
    random_state: Any = 0,
    n_jobs: int = 1,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Screening:
    """Run `Find` on a labelled table, from no example, with its labels as the answers.

    Parameters
    ----------
    X, y
        The table and its labels. Rows with no label are left out.
    wanted, recall, confidence
        As for `Find`.
    trials, random_state
        How many searches to run, and the seed of the first.
    task, column_types, options
        As for `ActiveLearner`, such as `guesses` for the labelled rows.
    n_jobs
        Trials run at once; -1 uses every core.
    progress
        Called with the trials done and their total.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> result = simulate_find(X, np.where(X[:, 0] > 0.9, "yes", "no"), "yes", 0.8, trials=1)
    >>> result.trials["recall_at_stop"].to_list(), bool(result.stops[0] < 250)
    ([1.0], True)
    """
    from joblib import Parallel, delayed

    check_count("trials", trials, 1)
    kind, (table, labels) = get_task(task), labelled_rows(to_polars(X), y)
    named = [kind.classes_in(label) for label in kind.check_all(labels)]
    if not any(wanted in each for each in named):
        names = quote_some([*dict.fromkeys(str(name) for each in named for name in each)])
        raise ActboostError(
            f"No row is labelled {wanted!r}. Choose one of {names or 'the classes'}."
        )
    hits = np.array([wanted in each for each in named])
    goal = (
        wanted,
        check_share(recall, "recall", allow_one=True),
        check_share(confidence, "confidence"),
    )
    seed, results = as_seed(random_state), []
    options["column_types"] = column_types
    jobs = (delayed(_trial)(table, hits, goal, options, seed + i) for i in range(trials))
    for result in Parallel(n_jobs if trials > 1 else 1, return_as="generator")(jobs):
        results.append(result)
        if progress:
            progress(len(results), trials)
    found, stops = zip(*results, strict=True)
    return Screening(*goal, np.array(found), np.array(stops))


def _trial(
    X: Any, wanted: np.ndarray, settings: tuple[Any, float, float], options: Any, seed: int
) -> tuple[np.ndarray, int]:
    """Return the rows found after each one read, and the rows read at the stop."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ActboostWarning)
        goal = Find(ActiveLearner(X, random_state=seed, **options), *settings)
    # Data sets often mark the second copy of a wanted paper as unwanted. A reader would not.
    hits = np.zeros(len(wanted), bool)
    hits[goal.originals[wanted]] = True
    read: list[int] = []
    while goal.verdict == "open":
        rows = goal.query(max(_LEAST_BATCH, int(_BATCH_SHARE * len(read)))).tolist()
        goal.teach(rows, [goal.wanted if hits[row] else f"not {goal.wanted}" for row in rows])
        read += rows
    return np.cumsum(hits[[*read, *goal.ranking]]), len(read)
