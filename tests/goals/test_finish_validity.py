"""At most 1 − confidence of the tables that end "met" are short, with a look after every answer."""

import numpy as np
import pytest
from scipy import stats

from actboost import Finish
from actboost.goals.proof.stakes import Proof

SIZE, TAUGHT, ALLOWED = 600, 30, 30
WORLDS = ["just under", "confidently wrong", "hidden", "careless"]


def ends_short(learner_class, world, seed):
    rng = np.random.default_rng([seed, WORLDS.index(world)])
    doubts = np.sort(rng.beta(0.3, 12, SIZE))[::-1].clip(1e-4, 0.45)
    wrong = np.arange(0, TAUGHT, 2)
    if world == "confidently wrong":
        doubts = np.full(SIZE, 1e-3)
        others = rng.choice(np.arange(TAUGHT, SIZE), 3 * ALLOWED, replace=False)
    elif world == "hidden":
        others = np.arange(SIZE - ALLOWED - 10, SIZE)
    else:
        others = rng.choice(np.arange(TAUGHT, SIZE), ALLOWED + 8, replace=False)
    truth = np.where(np.isin(np.arange(SIZE), [*wrong, *others]), "b", "a")
    goal, late = Finish(learner_class(doubts, seed)), []
    goal.teach(np.arange(TAUGHT), truth[:TAUGHT])
    unmended = set(others.tolist())
    # Once few enough errors are left, no verdict can be wrong.
    while len(unmended) > ALLOWED and goal.verdict == "open":
        rows = goal.query(40, pending=late).tolist()
        if world == "careless":
            # The wrong rows are the ones that come back a batch late, and all in any order.
            rows, late = (
                [r for r in rows if truth[r] == "a"] + late,
                [r for r in rows if truth[r] == "b"],
            )
            rng.shuffle(rows)
        for row in rows:
            goal.teach([row], [truth[row]])
            unmended.discard(row)
            if goal.verdict == "met":
                break
    return goal.verdict == "met" and np.mean(goal.labels == truth) < 0.95


@pytest.mark.parametrize("world", WORLDS)
def test_few_met_tables_are_short(stubborn, world):
    short = sum(ends_short(stubborn, world, seed) for seed in range(6))
    assert short <= stats.binom.ppf(0.999, 6, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS)
def test_at_most_five_in_a_hundred_met_tables_are_short(stubborn, world):
    runs = 500 if world in ("just under", "hidden") else 100  # the bound is nearly tight there
    short = sum(ends_short(stubborn, world, seed) for seed in range(runs))
    print(f"{world}: {short} of {runs} short")
    assert short <= stats.binom.ppf(0.999, runs, 0.05)


def test_a_proof_that_forgives_the_errors_it_draws_is_caught(stubborn, monkeypatch):
    stakes = Proof.stakes
    monkeypatch.setattr(Proof, "stakes", lambda *args: np.maximum(stakes(*args), 1e-9))
    short = sum(ends_short(stubborn, "confidently wrong", seed) for seed in range(6))
    assert short > stats.binom.ppf(0.999, 6, 0.05)
