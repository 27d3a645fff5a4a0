"""The stump dictionary, and the linear programs on it."""

import numpy as np
import pytest
from scipy.optimize import minimize

from actboost import ActboostError, diagnosis, theory
from actboost.version_space.polytope import analytic_centre, least_slack, maximin, phase_one

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([-1, 1, 1, -1])


def test_tie_free_features_give_fewer_stumps_than_published():
    H = theory.stump_votes(np.random.default_rng(0).random((7, 3)))
    assert H.shape == (7, 2 * 3 * 6 + 2)
    assert theory.stump_count_as_published(7, 3) == 48
    assert (H[:, ::2] == -H[:, 1::2]).all()
    assert (np.ptp(H, axis=0) == 0).tolist() == [False] * 36 + [True] * 2


def test_a_capped_dictionary_cuts_at_quantiles_and_keeps_every_feature():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.exponential(size=1000), rng.random(1000) < 0.01, np.ones(1000)])
    H = theory.stump_votes(X, max_stumps=12)
    above = (H[:, ::2] > 0).sum(axis=0)
    assert above.tolist() == [800, 600, 400, 200, X[:, 1].sum(), 1000]


@pytest.mark.parametrize("pair", [(1 + 2**-52, 1 + 2**-51), (1.6e308, 1.7e308), (-1e308, 1e308)])
def test_any_two_floats_are_separated(pair):
    assert theory.stump_votes(np.c_[list(pair)])[:, 0].tolist() == [-1, 1]


def test_weak_learning_on_known_cases():
    line = [[0], [1], [2]]
    best = theory.weak_learning(theory.stump_votes(line), [1, -1, 1])
    assert best.holds
    assert best.margin == pytest.approx(1 / 3)
    assert best.distribution == pytest.approx([1 / 3] * 3)
    for H, y in [
        (theory.stump_votes(line, constants=False), [1, -1, 1]),
        (theory.stump_votes(XOR[0]), XOR[1]),
    ]:
        assert theory.weak_learning(H, y)[:2] == (False, pytest.approx(0))


@pytest.mark.parametrize("seed", range(5))
def test_one_tie_free_feature_fits_any_labels(seed):
    rng = np.random.default_rng(seed)
    best = theory.weak_learning(theory.stump_votes(rng.random((9, 1))), rng.choice([-1, 1], 9))
    assert best.margin >= 1 / 9 - 1e-12


def test_phase_one_on_a_known_case():
    point, slack = theory.interior_point([[1, -1, -1]])
    assert slack == pytest.approx(1 / 5)
    assert point == pytest.approx([3 / 5, 1 / 5, 1 / 5])


def test_phase_one_honours_the_floor_and_the_cap():
    M = np.array([[1, 1, -1], [1, -1, 1]])
    point, slack = theory.interior_point(M, margin=0.2, cap=0.5, constants=[0])
    assert slack == pytest.approx(0.15)
    assert point == pytest.approx([0.35, 0.325, 0.325])


def test_a_space_that_is_not_empty_may_have_no_interior():
    M = XOR[1][:, None] * theory.stump_votes(XOR[0])
    assert (M.mean(axis=1) == 0).all()  # the uniform weights meet every constraint
    with pytest.raises(ActboostError, match=r"no interior.*6 classifiers.*4 constraints.*Review"):
        theory.interior_point(M)


@pytest.mark.parametrize("shape", [(3, 6), (8, 4)])
def test_the_analytic_centre_matches_a_general_solver(shape):
    A = np.random.default_rng(1).uniform(-1, 1, shape)
    A[:, 0] = 1
    start = phase_one(A).point

    def barrier(z):
        q = np.exp(z) / np.exp(z).sum()
        return -np.log(q).sum() - np.log((A @ q).clip(1e-300)).sum()

    z = minimize(barrier, np.log(start), method="Nelder-Mead", tol=1e-9).x
    assert analytic_centre(A, start) == pytest.approx(np.exp(z) / np.exp(z).sum(), abs=1e-4)


def test_least_slack_drops_the_outvoted_label_or_else_the_earlier_one():
    H = theory.stump_votes([[0], [0], [0], [1], [1]])
    met, _ = least_slack(np.array([1, 1, -1, 1, -1])[:, None] * H)
    assert met.tolist() == [True, True, False, False, True]


@pytest.mark.parametrize("seed", range(10))
def test_the_sparse_programs_agree_with_those_on_the_listed_stumps(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(4, size=(16, 3)), rng.choice([-1, 1], 16)
    M = y[:, None] * theory.stump_votes(X)
    met, inside = least_slack(M)
    assert inside.min() > 0
    assert (M[met] @ inside).min() > 0
    kept = diagnosis.satisfiable(diagnosis.indicators(X), y, 10)
    assert kept.all() == met.all() == (maximin(M).value > 1e-9)
    assert diagnosis.best_margin(X[kept], y[kept], 10) == pytest.approx(maximin(M[kept]).value)
