"""Replay a labelled table until it is proved to be right enough."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from actboost.engine.numerics import as_seed
from actboost.errors import ActboostWarning
from actboost.goals.finish import Finish
from actboost.io.frames import to_polars
from actboost.learner import ActiveLearner
from actboost.simulation import report
from actboost.simulation.run import check_count, labelled_rows


@dataclass(frozen=True)
class Finishing:
    """What finishing a labelled table would have taken.

    Attributes
    ----------
    accuracy, confidence, n_rows
        The goal, and the table's size.
    curves
        After each batch of each `trial`: the `labels` given, how many came before the proof's
        first draw (`learning`), and the share of the table that was `proved` right.
    right
        For each trial, the share of the final table that was in fact right.
    """

    accuracy: float
    confidence: float
    n_rows: int
    curves: pl.DataFrame
    right: np.ndarray

    @property
    def trials(self) -> pl.DataFrame:
        """The last line of each trial's curve, with the share that was in fact `right`."""
        last = self.curves.group_by("trial", maintain_order=True).last()
        return last.with_columns(right=self.right)

    def findings(self) -> list[str]:
        """Return the results in sentences, the main one first."""
        labels, learning = (self.trials[name].to_numpy() for name in ("labels", "learning"))
        span = f"; {labels.min():,} to {labels.max():,}" if np.ptp(labels) else ""
        short = int((self.right < self.accuracy - 1e-12).sum())
        return [
            f"Proving {100 * self.accuracy:g}% of the {self.n_rows:,} rows right, with "
            f"{100 * self.confidence:g}% confidence, would have taken {labels.mean():,.0f} answers "
            f"({labels.mean() / self.n_rows:.0%} of the table{span}).",
            f"Of those, {learning.mean():,.0f} came before the proof's first draw.",
            f"The finished table was in fact {self.right.mean():.1%} right. "
            f"Trials that ended short: {short} of {len(labels)}.",
        ]

    def plot(self, ax: Any) -> None:
        """Draw each trial's proved accuracy against its answers, on matplotlib axes."""
        for curve in self.curves.partition_by("trial"):
            ax.plot(curve["labels"], 100 * curve["proved"], color="#0b6fb8", alpha=0.6)
        ax.axhline(100 * self.accuracy, color="black", linewidth=0.8, linestyle="--")
        ax.set(xlabel="Answers", ylabel="Proved right, %")
        ax.spines[["top", "right"]].set_visible(False)

    def save_report(self, path: str | os.PathLike[str], title: str = "Finishing a table") -> None:
        """Write the findings and the curves as one HTML file."""
        picture = report.picture(self.plot, "The accuracy proved against the answers given")
        report.save(path, title, self.findings(), picture)


def simulate_finish(
    X: Any,
    y: Any,
    accuracy: float = 0.95,
    confidence: float = 0.95,
    *,
    tolerance: Any = None,
    trials: int = 3,
    batch_size: int = 20,
    column_types: Mapping[str, str] | None = None,
    random_state: Any = 0,
    n_jobs: int = 1,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Finishing:
    """Run `Finish` on a labelled table, from no label, with its labels as the answers.

    Parameters
    ----------
    X, y
        The table and its labels. Rows with no label are left out.
    accuracy, confidence, tolerance
        As for `Finish`.
    trials, random_state
        How many times to run the job, and the seed of the first.
    batch_size
        The most rows asked at once.
    n_jobs
        Trials run at once; -1 uses every core.
    progress
        Called with the trials done and their total.
    column_types, options
        As for `ActiveLearner`, such as `task` or `model`.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> result = simulate_finish(X, X[:, 0] > 0.5, accuracy=0.9, trials=1)
    >>> bool(result.right[0] >= 0.9), result.trials["labels"][0] < 200
    (True, True)
    """
    from joblib import Parallel, delayed

    check_count("trials", trials, 1)
    check_count("batch size", batch_size, 1)
    frame, labels = labelled_rows(to_polars(X), y)
    options["column_types"] = column_types
    settings = {"accuracy": accuracy, "confidence": confidence, "tolerance": tolerance}
    # Let the learner and the goal object here, rather than in every worker.
    labels = Finish(ActiveLearner(frame, **options), **settings).task.check_all(labels)
    seed, right = as_seed(random_state), []
    curves: list[pl.DataFrame] = []
    run = delayed(_trial)
    jobs = (run(frame, labels, options, settings, batch_size, seed + i) for i in range(trials))
    for curve, share in Parallel(n_jobs if trials > 1 else 1, return_as="generator")(jobs):
        curves.append(curve.select(pl.lit(len(curves) + 1).alias("trial"), pl.all()))
        right.append(share)
        if progress:
            progress(len(curves), trials)
    return Finishing(accuracy, confidence, len(labels), pl.concat(curves), np.array(right))


def _trial(
    X: pl.DataFrame,
    labels: list[Any],
    options: dict[str, Any],
    settings: dict[str, Any],
    batch_size: int,
    seed: int,
) -> tuple[pl.DataFrame, float]:
    """Return one job's curve, and the share of its final table that is right."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ActboostWarning)
        goal = Finish(ActiveLearner(X, random_state=seed, **options), **settings)
    given, learning, points = 0, 0, []
    while goal.verdict == "open":
        rows = goal.query(batch_size)
        goal.teach(rows, [labels[row] for row in rows])
        given += len(rows)
        learning = learning if goal.proving else given
        points.append((given, learning, goal.proved))
    curve = pl.DataFrame(points, ["labels", "learning", "proved"], orient="row")
    return curve, 1 - float(np.mean(goal.task.loss(goal.labels, labels)))
