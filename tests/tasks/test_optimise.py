"""Maximize and Minimize."""

import numpy as np
import pytest

from actboost import ActiveLearner, Maximize, Minimize
from actboost.errors import ActboostError

X = np.random.default_rng(0).uniform(-1, 1, size=(400, 3))
BOWL = ((X - [0.3, -0.4, 0]) ** 2).sum(axis=1)


def run(goal, y, batches, size=5):
    for _ in range(batches):
        rows = goal.query(size)
        goal.teach(rows, y[rows])
    return goal


@pytest.mark.parametrize(("kind", "y"), [(Minimize, BOWL), (Maximize, -BOWL)])
def test_finds_the_best_rows_and_grows_sure_of_it(kind, y):
    goal = run(kind(ActiveLearner(X, task="number")), y, 2)
    early = goal.chance_of_better
    run(goal, y, 7)
    assert goal.best == (BOWL.argmin(), y[BOWL.argmin()])
    assert len(set(np.argsort(BOWL)[:10]) & set(goal.learner.labels_)) >= 8
    assert goal.chance_of_better < early
    assert "model's opinion" in goal.summary().opinion
    assert goal.verdict == "open"


def test_a_batch_holds_no_near_copies():
    copies = np.repeat(X[:60], 5, axis=0) + np.random.default_rng(1).normal(0, 1e-4, (300, 3))
    goal = run(Minimize(ActiveLearner(copies, task="number")), np.repeat(BOWL[:60], 5), 2)
    first = goal.query(5)
    assert len({*(first // 5), *(goal.query(3, pending=first) // 5)}) == 8


def test_a_failed_experiment_is_skipped_and_the_search_ends_with_the_table():
    goal = Maximize(ActiveLearner(np.vstack([X[:12], X[:3]]), task="number"))
    assert goal.best is goal.chance_of_better is None
    goal.skip(failed := goal.query(2))
    run(goal, np.append(BOWL[:12], BOWL[:3]), 6, size=3)
    assert goal.verdict == "met"
    assert set(goal.learner.labels_) == set(range(15)) - set(failed)
    assert "the 2 skipped rows" in goal.report()


def test_needs_a_number():
    with pytest.raises(ActboostError, match='task="number"'):
        Maximize(ActiveLearner(X))
