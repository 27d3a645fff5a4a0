"""`RecallProof`: known answers, and its error where the bound is tightest."""

import math

import numpy as np
import pytest
from scipy import stats

from actboost.goals.proof.recall import RecallProof

SIZE, RATE = 400, 1.015


def exposed(proof, read, exposure):
    read[proof.draw(np.where(read, 0, RATE), SIZE, exposure)] = True


def test_with_no_find_it_takes_the_exposure_that_no_rule_can_do_without():
    found = np.arange(SIZE) < 40
    for share, bound in ((0.999, 5), (1.001, 2)):
        proof, read = RecallProof(SIZE, 0), found.copy()
        proof.aim(40, 2)
        assert proof.exposure_needed(~read, 0, found, 2, 0.95) == pytest.approx(math.log(20) / 3)
        exposed(proof, read, share * math.log(20) / 3)
        assert proof.bound(read, found, 0.95) == bound


def test_a_find_costs_what_the_next_hypothesis_had_staked():
    found = np.arange(SIZE) < 40
    proof, read = RecallProof(SIZE, 0), found.copy()
    proof.aim(40, 2)
    (row,) = proof.draw(np.where(read, 0, RATE), 1)
    found[row] = read[row] = True
    expected = (math.log(20) - math.log(1 - 0.75 / RATE)) / 3 - proof.exposure
    assert proof.exposure_needed(~read, 0, found, 2, 0.95) == pytest.approx(expected)


def ever_too_low(seed, hidden):
    """Hide wanted rows at the end, leave some out for a while, and look after every draw."""
    size, proof = 60, RecallProof(60, seed)
    wanted = (np.arange(size) < 20) | (np.arange(size) >= size - hidden)
    read = np.arange(size) < 20
    while (left := (wanted & ~read).sum()) and proof.exposure < 3:
        proof.aim(int((wanted & read).sum()), 1)
        held = (np.arange(size) % 2 == 0) & (proof.n_rounds in (1, 2))
        drawn = proof.draw(np.where(read | held, 0, RATE), 4, 0.3)
        if proof.bound(read, wanted & read, 0.7) < left:  # while the answers are late
            return True
        read[drawn] = True
        if proof.bound(read, wanted & read, 0.7) < (wanted & ~read).sum():
            return True
    return False


@pytest.mark.parametrize("hidden", [2, 3, 6])
def test_the_bound_is_too_low_no_more_often_than_it_may_be(hidden):
    errors = sum(ever_too_low(seed, hidden) for seed in range(80))
    assert 4 < errors <= stats.binom.ppf(0.999, 80, 0.3)
