"""Compare strategies by their learning curves on a labelled table."""

import pickle
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import astuple
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features.encoder import Encoder
from actboost.learner import ActiveLearner
from actboost.simulation.driver import Checkpoint, Progress, labelled_rows, play, run_trials
from actboost.simulation.results import Design, Simulation
from actboost.simulation.scoring import EXTRA_TREES, ExtraTrees, scoring_for
from actboost.strategies import NAMES, Strategy, resolve
from actboost.tasks import get_task
from actboost.version_space.checks import check_counts

_TEST_SHARE = 0.4  # as in the benchmark of Lu, Li and Lin
_MOST_TEST_ROWS = 5000  # a standard error of at most 0.7 points


def simulate(
    X: Any,
    y: Any,
    strategies: Sequence[str | Strategy] | Mapping[str, str | Strategy] | None = None,
    *,
    model: Any = None,
    trials: int = 10,
    budget: int = 100,
    batch_size: int = 1,
    label_noise: float = 0.0,
    biased_start: bool = False,
    metric: str = "accuracy",
    column_types: dict[str, str] | None = None,
    random_state: int = 0,
    n_jobs: int = -1,
    checkpoint: str | Path | None = None,
    progress: bool | Progress = True,
    task: Any = "class",
) -> Simulation:
    """Replay a labelled table through `ActiveLearner`, and compare strategies on it.

    A trial holds out 40% of the rows (5,000 at most), gives ten first labels, and answers each
    query from `y`. Within a trial all strategies get the same rows, first labels and wrong
    answers, so their differences are paired.

    Parameters
    ----------
    X
        The table, in any form that `ActiveLearner` takes.
    y
        Each row's true label. Rows without one are left out, with a warning.
    strategies
        Names that `ActiveLearner` knows, `"extra-trees"` (scikit-learn's classifier with margin
        sampling), or objects with a `pick` method. A mapping gives them names of your choice.
        By default `"auto"`, `"random"` and `"extra-trees"`.
    model
        A scikit-learn classifier that then predicts for every strategy alike.
    trials
        The number of splits. Intervals need two or more.
    budget
        The labels in a trial, the first ones included; at most all rows that are not held out.
    batch_size
        The rows asked for at once.
    label_noise
        The chance that an answer is another class, drawn at random; for a number or tags, another
        row's answer. Held-out labels stay true.
    biased_start
        Give a random row and its nearest neighbours as first labels, and not a random sample.
    metric
        `"accuracy"`, `"balanced-accuracy"` or `"macro-f1"`; for a number the default stands
        for `"r2"`, and for tags `"micro-f1"`, beside `"macro-f1"` and `"exact-match"`.
    column_types
        As for `ActiveLearner`.
    random_state
        The seed. Results do not depend on the number of workers.
    n_jobs
        joblib's workers; -1 uses every core.
    checkpoint
        A file that keeps each finished trial. The same call then skips those trials.
    progress
        Whether to show a progress bar, or a function to call with the runs done and their total.
    task
        What a label is, as for `ActiveLearner`.

    Examples
    --------
    >>> X = np.arange(50.0)[:, None]
    >>> result = simulate(X, X[:, 0] > 25, ["random"], trials=2, budget=12, n_jobs=1)
    >>> result.scores["random"].shape
    (2, 3)
    """
    named = _name_strategies(strategies, task)
    check_counts(1, trials=trials, batch_size=batch_size)
    check_counts(4, budget=budget)
    check_counts(0, random_state=random_state)
    if not 0 <= label_noise < 1:
        raise ActboostError(f"Label noise is a share from 0 to below 1, not {label_noise!r}.")
    scoring = scoring_for(get_task(task))
    frame, labels = labelled_rows(X, y)
    truth, n_test = scoring.truth(labels), min(round(_TEST_SHARE * len(labels)), _MOST_TEST_ROWS)
    design = Design(
        n_rows=len(truth),
        n_test=n_test,
        contents=scoring.describe(truth),
        budget=min(int(budget), len(truth) - n_test),
        batch_size=int(batch_size),
        metric=scoring.check_metric(metric),
        label_noise=float(label_noise),
        biased_start=bool(biased_start),
        seed=int(random_state),
    )
    options = {"model": model, "column_types": column_types, "task": task}
    # Let the learner object here, and warn of useless columns, rather than in every worker.
    ActiveLearner(frame, **options)

    store, keys = None, {name: name for name in named}
    if checkpoint is not None:
        store = Checkpoint(Path(checkpoint))
        table = (str(frame.schema), frame.hash_rows().to_numpy(), truth)
        shared = _digest((version("actboost"), table, repr(astuple(design)), options))
        keys = {name: f"{shared}-{_digest(strategy)}" for name, strategy in named.items()}
    jobs = {
        f"{keys[name]}-{trial}": partial(run_trial, frame, truth, design, trial, strategy, options)
        for trial in range(trials)
        for name, strategy in named.items()
    }
    done = dict(zip(jobs, run_trials(jobs, n_jobs, progress, store), strict=True))
    curves = {name: np.array([done[f"{keys[name]}-{i}"] for i in range(trials)]) for name in named}
    return Simulation(curves, design, None if model is None else type(model).__name__)


def draw_split(
    frame: pl.DataFrame, truth: np.ndarray, design: Design, trial: int, options: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Return a trial's pool, test rows, first rows, answers and seed, alike for every strategy.

    The first rows and the answers go by position in the pool.
    """
    rng = np.random.default_rng(np.random.SeedSequence(design.seed, spawn_key=(trial,)))
    test, pool = np.split(rng.permutation(design.n_rows), [design.n_test])
    wrong = rng.random(len(pool)) < design.label_noise
    mistakes = scoring_for(get_task(options["task"])).mistakes(truth, pool, rng)
    first = np.arange(design.n_first)
    if design.biased_start:
        # The pool is shuffled, so its head is a random sample and row 0 a random centre.
        head = frame[pool[:_MOST_TEST_ROWS]]
        values = Encoder(head, options["column_types"]).transform(head).values
        spread = values.std(axis=0)
        distance = (((values - values[0]) / np.where(spread > 0, spread, 1)) ** 2).sum(axis=1)
        first = np.argsort(distance, kind="stable")[: design.n_first]
    return pool, test, first, np.where(wrong, mistakes, truth[pool]), int(rng.integers(2**31))


def run_trial(
    frame: pl.DataFrame,
    truth: np.ndarray,
    design: Design,
    trial: int,
    strategy: Any,
    options: Mapping[str, Any],
) -> list[float]:
    """Return the score on the held-out rows at each of `design.n_labels`."""
    pool, test, first, answers, seed = draw_split(frame, truth, design, trial, options)
    scoring = scoring_for(get_task(options["task"]))
    picker = ExtraTrees(scoring.task) if strategy == EXTRA_TREES else deepcopy(strategy)
    learner = ActiveLearner(frame[pool], picker, random_state=seed, **options)
    learner.teach(first, answers[first])
    scores = []
    for n_labels in design.n_labels:
        list(play(learner, answers, design.batch_size, n_labels - len(learner.labels_)))
        if isinstance(picker, ExtraTrees) and options["model"] is None:
            predicted = picker.predict(learner, frame[test], seed)
        else:
            predicted = learner.predict(frame[test])
        scores.append(scoring.score(design.metric, truth[test], predicted))
    return scores


def _name_strategies(strategies: Any, task: Any) -> dict[str, Any]:
    """Return the strategies by name, and refuse any that is unknown or does not suit the task."""
    strategies = ("auto", "random", EXTRA_TREES) if strategies is None else strategies
    if not isinstance(strategies, Mapping):
        strategies = [strategies] if isinstance(strategies, str | Strategy) else list(strategies)
    if isinstance(strategies, Mapping):
        named = {str(name): strategy for name, strategy in strategies.items()}
    else:
        named = {s if isinstance(s, str) else type(s).__name__: s for s in strategies}
    if not named:
        raise ActboostError("Name at least one strategy.")
    if len(named) < len(strategies):
        raise ActboostError("A strategy occurs twice. Give it once, or name each in a dict.")
    for strategy in (s for s in named.values() if s != EXTRA_TREES):
        if isinstance(strategy, str) and strategy not in NAMES:
            known = ", ".join([*NAMES, EXTRA_TREES])
            raise ActboostError(f"There is no strategy {strategy!r}. Choose from {known}.")
        resolve(strategy).check_task(task)
    return named


def _digest(value: Any) -> str:
    try:
        return str(joblib.hash(value))
    except pickle.PicklingError as error:
        raise ActboostError(
            "With a checkpoint, strategies and the model must pickle. Define their classes at "
            "the top of a module, and use no lambda."
        ) from error
