"""Warn when rows to predict or to add are unlike the project's."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features.drift import Profile, listing

if TYPE_CHECKING:
    from actboost.learner import ActiveLearner
    from actboost.project.project import Project

PREDICTING = (
    "Their predictions may be far less accurate than any forecast or audit says. Mend a column "
    "that is written another way. Otherwise `add()` the rows, and label some of them."
)
ADDING = "Label some of them before you trust their predictions."

_FINDINGS_SHOWN = 5
# With fewer labels confidence means little, and with fewer new rows no fall in it can show.
_FEWEST_LABELS, _FEWEST_ROWS = 10, 5
_ROWS_SCORED = 400


def drift_note(
    project: "Project",
    name: str,
    pool: pl.DataFrame,
    new: pl.DataFrame,
    remedy: str,
    *,
    confidence: bool = True,
) -> list[str]:
    """Return a note if `new` differs from `pool`, by column or in the model's `confidence`."""
    doubts = None
    labelled = len(project.ledger.state().labels)
    if confidence and labelled >= _FEWEST_LABELS and new.height >= _FEWEST_ROWS:
        with project.model.learner() as learner:
            doubts = pool_doubts(learner, pool), row_doubts(learner, new)
        project.model.save_fit()
    old, now = doubts or (None, None)
    findings = Profile(pool, project.rows.reader.learner_types, old).compare(new, now)
    return [f"{name}: these rows are unlike the project's.{listing(findings)}\n{remedy}"] * bool(
        findings
    )


def row_doubts(learner: "ActiveLearner", rows: pl.DataFrame) -> np.ndarray:
    """Return the model's doubt about a sample of the rows; none if it cannot predict yet."""
    with suppress(ActboostError):  # about a number, there is no doubt without a tolerance
        if learner.fit_.ready:
            return learner.task.error_probability(learner.scores(rows[_scored(rows.height)]))
    return np.zeros(0)


def pool_doubts(learner: "ActiveLearner", pool: pl.DataFrame) -> np.ndarray:
    """Return `row_doubts` for the pool, with its labelled rows as the most doubtful of all.

    They were picked for being hard, so the other rows alone would make any new ones look worse.
    """
    doubts = row_doubts(learner, pool)
    if len(doubts):
        doubts[np.isin(_scored(pool.height), list(learner.labels_))] = np.inf
    return doubts


def _scored(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(n_rows)[:_ROWS_SCORED]
