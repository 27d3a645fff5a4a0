"""A team's "met" is seldom short, with late and disputed answers and a look after every one."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from actboost import Project
from actboost.goals.proof.stakes import Proof

SIZE, TAUGHT, RARE, ACCURACY = 200, 20, 40, 0.9
pytestmark = pytest.mark.filterwarnings("ignore:Rows of earlier batches")


def ends_short(seed):
    """The only column is noise, and the first answers hide the rare class from the model."""
    rng = np.random.default_rng(seed)
    truth = np.full(SIZE, "a")
    truth[[0, *rng.choice(np.arange(TAUGHT, SIZE), RARE, replace=False)]] = "b"
    table = pl.DataFrame({"x": rng.normal(size=SIZE)})
    project = Project.create(table, f"{seed}.actboost", classes=["a", "b"], team=True, seed=seed)
    project.team(0.3)
    project.teach({row + 1: truth[row] for row in range(TAUGHT)}, who="ann")
    project.set_goal("finish", accuracy=ACCURACY)
    for _ in answers(project, truth, rng):
        if project.claim()["verdict"] == "met":
            return np.mean(project.export()["label"].to_numpy() == truth) < ACCURACY
    pytest.fail("The goal was never met.")


def answers(project, truth, rng):
    """Yield after each answer. Rare rows come back a round late, and cy disputes all it can."""
    late = []
    for _ in range(SIZE):
        asked = [
            (who, int(row))
            for who in ("ann", "bob", "cy")
            for row in project.next(5, who=who)["row_id"]
        ]
        due = [ask for ask in asked if truth[ask[1] - 1] == "a" or ask in late]
        due, late = list(dict.fromkeys(due + late)), [ask for ask in asked if ask not in due]
        for at in rng.permutation(len(due)):
            who, row = due[at]
            disputes = who == "cy" and str(row) in project.labels
            project.teach({row: "ab"[(truth[row - 1] == "b") != disputes]}, who=who)
            yield
        for row in project.team().conflicts()["row_id"]:
            project.team().settle({row: truth[int(row) - 1]})
            yield


@pytest.mark.slow
def test_at_most_five_in_a_hundred_met_tables_are_short():
    runs = 100
    short = sum(map(ends_short, range(runs)))
    print(f"{short} of {runs} short")
    assert short <= stats.binom.ppf(0.999, runs, 0.05)


@pytest.mark.slow
def test_a_proof_that_forgives_the_errors_it_draws_is_caught(monkeypatch):
    stakes = Proof.stakes
    monkeypatch.setattr(Proof, "stakes", lambda *args: np.maximum(stakes(*args), 1e-9))
    assert sum(map(ends_short, range(10))) > stats.binom.ppf(0.999, 10, 0.05)
