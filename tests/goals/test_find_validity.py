"""Few of the searches that end "met" are short, with a look after every answer."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from actboost import Find
from actboost.goals.proof.stakes import Proof

WORLDS = ["useless", "hidden", "careless"]


class InTableOrder(Find):
    """Ranks the rows as they stand in the table, and never learns."""

    def __init__(self, learner, wanted):
        super().__init__(learner, wanted)
        self._distinct.extend(np.arange(len(learner)))

    @property
    def _ranker(self):
        return SimpleNamespace(method="", order=lambda *answers: np.arange(self._n_rows))

    def _guesses(self):
        return [np.ones(1)]


def ends_short(learner_class, world, n_wanted, seed):
    rng, size = np.random.default_rng([seed, n_wanted]), 120 + n_wanted * 5 // 4
    if world == "useless":
        wanted = rng.choice(size, n_wanted, replace=False)
    else:
        # The ranking looks perfect, but the least cluster that must not be missed comes last.
        hidden = math.floor(0.05 * n_wanted) + 1
        wanted = np.r_[: n_wanted - hidden, size - hidden : size]
    truth = np.where(np.isin(np.arange(size), wanted), "yes", "no")
    goal, late = InTableOrder(learner_class(np.zeros(size), seed), "yes"), []
    while goal.verdict == "open":
        rows = goal.query(40, pending=late).tolist()
        if world == "careless" and goal.proving:
            # The wanted rows are the ones that come back a batch late, and all in any order.
            hits = [row for row in rows if truth[row] == "yes"]
            rows, late = rng.permutation([r for r in rows if r not in hits] + late).tolist(), hits
        # Until a row is drawn the bound is a plain count, which answers can only lower.
        if not goal.proving:
            goal.teach(rows, truth[rows])
            continue
        for row in rows:
            goal.teach([row], [truth[row]])
            if goal.verdict == "met":
                break
    return len(goal.found) < 0.95 * n_wanted


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("n_wanted", [10, 100])
def test_few_met_searches_are_short(stubborn, world, n_wanted):
    short = sum(ends_short(stubborn, world, n_wanted, seed) for seed in range(5))
    assert short <= stats.binom.ppf(0.999, 5, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("n_wanted", [10, 100, 1000])
def test_at_most_five_in_a_hundred_met_searches_are_short(stubborn, world, n_wanted):
    runs = 100 if n_wanted == 1000 else 200
    short = sum(ends_short(stubborn, world, n_wanted, seed) for seed in range(runs))
    print(f"{world}, {n_wanted} wanted: {short} of {runs} short")
    assert short <= stats.binom.ppf(0.99, runs, 0.05)


def test_a_proof_that_trusts_the_ranking_is_caught(stubborn, monkeypatch):
    draw = Proof.draw

    def from_the_top(proof, rates, n, exposure):
        rows = draw(proof, np.where(np.arange(len(rates)) < len(rates) - 6, rates, 0), n, exposure)
        proof._stop[-6:] = proof.exposure  # as if the last rows could have been drawn
        return rows

    monkeypatch.setattr(Proof, "draw", from_the_top)
    assert all(ends_short(stubborn, "hidden", 100, seed) for seed in range(3))
