import itertools
import math

import numpy as np
import pytest

from actboost.goals.proof.planner import plan, recalibrate
from actboost.goals.proof.stakes import Proof


def mask(rows, size):
    return np.isin(np.arange(size), rows)


def test_the_bound_is_the_formula_of_exposure_and_evidence():
    proof = Proof(2000, seed=1)
    drawn = proof.draw(np.full(2000, 3.0), 300)
    answered, bad = mask(drawn, 2000), mask(drawn[:2], 2000)
    evidence = proof.stakes()[bad].sum()
    assert 2 * math.log(2 / 3) < evidence < 2 * math.log(2 / 3) + 0.01
    assert proof.bound(answered, bad, 0.95) == int((math.log(20) - evidence) / proof.exposure)


def test_the_wealth_of_the_bad_rows_has_mean_one():
    wealth = []
    for seed in range(3000):
        proof, rates = Proof(6, seed), np.array([1.5, 2, 4, 2, 0, 3])
        first = proof.draw(rates, 1, exposure=0.2)
        proof.draw(np.roll(rates, 1 + first.sum()), 2, exposure=0.3)
        wealth.append(math.exp(proof.stakes()[[0, 1, 4]].sum()))
    assert abs(np.mean(wealth) - 1) < 4 * np.std(wealth) / math.sqrt(len(wealth))


@pytest.mark.parametrize("seed", range(10))
def test_no_set_of_bad_rows_that_the_draws_allow_exceeds_the_bound(seed):
    rng, proof = np.random.default_rng(seed), Proof(14, seed)
    for _ in range(3):
        proof.draw(rng.choice([0, 1.1, 1.3, 2], 14), 3)
    answered = mask(proof.drawn, 14) & (rng.random(14) < 0.7)
    bad = answered & (rng.random(14) < 0.2)
    moments = [*np.linspace(0, proof.exposure, 400), math.inf]
    paths = np.array([proof.stakes(moment) for moment in moments])
    worlds = np.array(list(itertools.product([0, 1], repeat=(~answered).sum())))
    wealth = paths[:, bad].sum(axis=1) + worlds @ paths[:, ~answered].T
    never_refuted = worlds[wealth.max(axis=1) < math.log(2) - 0.02].sum(axis=1).max(initial=0)
    not_refuted_now = worlds[wealth[:, -1] < math.log(2)].sum(axis=1).max(initial=0)
    assert never_refuted <= proof.bound(answered, bad, 0.5) <= not_refuted_now


def test_draws_that_are_still_out_do_not_spoil_the_bound():
    proof, rates, none = Proof(2000, seed=0), np.full(2000, 2.0), np.zeros(2000, bool)
    answered = mask(proof.draw(rates, 200), 2000)
    before = proof.bound(answered, none, 0.95)
    late = proof.draw(rates, 200)
    assert proof.bound(answered, none, 0.95) <= before
    # The second half of a batch proves little while the first half might all be bad.
    assert proof.bound(answered | mask(late[100:], 2000), none, 0.95) > 0.9 * before
    assert proof.bound(answered | mask(late, 2000), none, 0.95) < 0.6 * before


def test_added_and_restarted_rows_count_as_bad_until_exposed():
    proof = Proof(1000, seed=0)
    drawn = proof.draw(np.full(1000, 2.0), 300)
    before = proof.bound(mask(drawn, 1000), np.zeros(1000, bool), 0.95)
    grown = Proof(1050, seed=0)
    grown.restore(proof.state())
    grown.restart(np.setdiff1d(np.arange(1000), drawn)[:7])
    assert grown.bound(mask(drawn, 1050), np.zeros(1050, bool), 0.95) == before + 57
    with pytest.raises(ValueError, match="keeps its stake"):
        grown.restart(drawn[:1])


def test_a_plan_costs_about_what_it_says():
    rng, size, allowed = np.random.default_rng(0), 3000, 150
    doubts, everyone = rng.beta(0.3, 5, size).clip(0.005), np.ones(size, bool)
    planned = plan(doubts, np.zeros(size), everyone, ~everyone, math.log(20), allowed)
    picked, costs, bounds = np.isinf(planned.rates), [], []
    for seed in range(60):
        proof, bad = Proof(size, seed), rng.random(size) < doubts
        drawn = proof.draw(np.where(picked, 0, planned.rates), size, planned.exposure)
        answered = picked | mask(drawn, size)
        costs.append(answered.sum())
        bounds.append(proof.bound(answered, bad & answered, 0.95))
    assert np.mean(costs) == pytest.approx(planned.cost, rel=0.1)
    assert np.median(bounds) == pytest.approx(allowed, rel=0.1)


def test_a_small_table_is_simply_answered():
    everyone = np.ones(12, bool)
    planned = plan(np.full(12, 0.3), np.zeros(12), everyone, ~everyone, math.log(20), 0)
    assert (planned.cost, planned.exposure) == (12, 0)


def test_recalibration_finds_the_true_chances():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.02, 0.6, 20000)
    stated = truth / (truth + 4 * (1 - truth))
    corrected = recalibrate(stated, stated, rng.random(20000) < truth)
    assert np.abs(corrected - truth).max() < 0.03


def test_a_plan_that_lacks_a_little_evidence_does_not_rely_on_picks_alone():
    # A few doubted rows would supply it if they were bad. If they are not, only exposure does.
    p_bad, everyone = np.where(np.arange(150) < 10, 0.4, 0.01), np.ones(150, bool)
    planned = plan(p_bad, np.full(150, 0.14), everyone, ~everyone, math.log(20), 20)
    assert planned.exposure > 0
