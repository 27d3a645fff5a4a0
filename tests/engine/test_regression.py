"""The Gaussian engine, against scikit-learn and against its own definitions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern
from sklearn.metrics import f1_score

from actboost.engine.ensemble import Training
from actboost.engine.members.forest import Forest
from actboost.engine.members.process import OFFSET_VARIANCE, Process, SumKernel, prior_kernel
from actboost.engine.tags import TagKernels, best_cut
from actboost.features.pool import Pool

RNG = np.random.default_rng(0)
RAW = RNG.normal(size=(300, 3))
X = Pool(RAW, None, 0).features(np.arange(300))
Y = np.sin(2 * RAW[:, :1]) + RAW[:, 1:2] + RNG.normal(0, 0.1, (300, 1))


def test_the_posterior_is_scikit_learns():
    weights = np.array([0.5, 0.3, 0.2])
    process = Process.fit(SumKernel(weights, np.array([2, 0, 5, 1, 0.8])), X[:30]).extend(X[30:40])
    scaled = X.scores * np.sqrt(weights)
    kernel = 2 * DotProduct(1e-9) + 5 * Matern(np.sqrt(6) / 0.8, nu=1.5) + OFFSET_VARIANCE
    theirs = GaussianProcessRegressor(kernel, alpha=1, optimizer=None)
    mean, spread = theirs.fit(scaled[:40], Y[:40]).predict(scaled[40:], return_std=True)
    cross, alpha = process.cross(X[40:]), process.precision @ Y[:40]
    np.testing.assert_allclose((cross @ alpha)[:, 0], mean, atol=1e-4)
    np.testing.assert_allclose(process.variances(X[40:], cross), spread**2, atol=1e-4)
    without_first = theirs.fit(scaled[1:40], Y[1:40]).predict(scaled[:1])
    assert Y[0] - process.held_out_residuals(alpha)[0] == pytest.approx(without_first, abs=1e-4)


def test_the_gradient_is_that_of_the_evidence():
    frame = pd.DataFrame({"x": RAW[:40, 0], "kind": list("abcd") * 10, "v": RAW[:40].tolist()})
    mixed = Pool(frame, None, 0).features(np.arange(40))
    kernel = prior_kernel(mixed)

    def evidence(logs):
        weights = kernel.weights * np.exp(logs[5:])
        settings = kernel.settings * np.exp(logs[:5])
        moved = replace(kernel, weights=weights / weights.sum(), settings=settings)
        K, y = moved(mixed, mixed) + np.eye(40), Y[:40, 0]
        return -(39 * np.log(y @ np.linalg.solve(K, y)) + np.linalg.slogdet(K)[1]) / 2

    differences = [(evidence(step) - evidence(-step)) / 0.02 for step in 0.01 * np.eye(8)]
    np.testing.assert_allclose(kernel.gradient(mixed, Y[:40], 1.0), differences, atol=5e-3)


def test_the_forest_fits_its_labels_and_predicts_like_extra_trees():
    both = np.hstack([Y, RAW[:, 2:] > 0])
    forest = Forest(X[:150], both[:150], seed=0, share=1)
    np.testing.assert_allclose(forest.predict(X[:150]), both[:150])
    theirs = ExtraTreesRegressor(max_features=2, random_state=0).fit(X.scores[:150], both[:150])
    assert np.abs(forest.predict(X[150:]) - theirs.predict(X.scores[150:])).mean() < 0.06


@pytest.mark.parametrize(
    "other", [slice(0), slice(10), slice(20, 30)], ids=["one", "nested", "not"]
)
def test_unknown_tags_are_left_out_exactly(other):
    tags = (RAW[:40] > 0).astype(float)
    tags[:25, 2] = tags[other, 0] = np.nan
    member = TagKernels(Training(X[:40], tags, 0))
    alone, rate = Process.fit(member.process.kernel, X[25:40]), member.rates[2]
    alpha = alone.precision @ (tags[25:, 2:] - rate)
    np.testing.assert_allclose(member.predict(X)[:, 2:], rate + alone.cross(X) @ alpha, atol=1e-6)
    held_out = tags[25:, 2:] - alone.held_out_residuals(alpha)
    np.testing.assert_allclose(member.held_out[25:, 2:], held_out, atol=1e-6)


def test_the_cut_is_the_best_for_f1():
    rng = np.random.default_rng(1)
    p = rng.beta(0.4, 2, 50_000)
    truth = rng.random(len(p)) < p
    best = max(f1_score(truth, p > cut) for cut in np.arange(0.1, 0.7, 0.05))
    assert f1_score(truth, p > best_cut(p)) > max(best - 0.003, f1_score(truth, p > 0.5) + 0.05)
