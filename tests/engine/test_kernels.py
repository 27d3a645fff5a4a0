"""Distances against SciPy, and the stump kernel against its definition."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from actboost import ActiveLearner
from actboost.engine.members.committee import FastCommittee
from actboost.features.encoder import Encoder
from actboost.version_space.kernels import distance_gradient, distances, stump_kernel


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "a": rng.normal(size=30),
            "b": rng.exponential(size=30),
            "kind": rng.choice(list("xyz"), 30),
            "vector": rng.normal(size=(30, 4)),
        }
    )
    return Encoder(frame).transform(frame)


def test_distances_are_weighted_sums_over_the_columns(X):
    w = np.array([0.1, 0.2, 0.3, 0.4])
    differ = X.scores[:, [2]] != X.scores[:, 2]
    angle = cdist(X.vectors, X.vectors, "cosine")
    ranks = cdist(X.ranks[:, :2], X.ranks[:, :2], "cityblock", w=w[:2])
    squares = cdist(X.scores[:, :2], X.scores[:, :2], "sqeuclidean", w=w[:2])
    stumps, smooth = (
        ranks + 0.18 * differ + 0.4 * angle / 3,
        squares / 2 + 0.3 * differ + 0.4 * angle,
    )
    np.testing.assert_allclose(distances(X, X, w, "stumps"), stumps, atol=1e-5)
    np.testing.assert_allclose(distances(X, X, w, "smooth"), smooth, atol=1e-5)


@pytest.mark.parametrize("metric", ["stumps", "smooth"])
def test_the_gradient_is_each_columns_own_distance(X, metric):
    pairs = np.random.default_rng(1).normal(size=(30, 30))
    pairs += pairs.T
    each = [np.vdot(pairs, distances(X, X, weights, metric)) for weights in np.eye(4)]
    np.testing.assert_allclose(distance_gradient(X, pairs, metric), each, atol=1e-3)


@pytest.mark.parametrize("metric", ["stumps", "smooth"])
@pytest.mark.parametrize("reach", [0.1, 10])
def test_the_kernels_are_covariances(X, metric, reach):
    K = np.exp(-reach * distances(X, X, np.full(4, 0.25), metric))
    assert np.linalg.eigvalsh(K).min() > -1e-5


def test_the_stump_kernel_is_the_mean_agreement_of_stumps():
    A = np.random.default_rng(2).normal(size=(25, 3))
    votes = np.hstack([np.where(column[:, None] > column, 1, -1) for column in A.T])
    np.testing.assert_allclose(stump_kernel(A, A), votes @ votes.T / votes.shape[1], atol=1e-6)


@pytest.mark.parametrize(("n_labels", "tolerance"), [(40, 1e-4), (200, 0.01)])
def test_fast_prediction_is_near_the_exact_one_and_ignores_batching(n_labels, tolerance):
    cells = np.random.default_rng(3).normal(size=(700, 5))
    learner = ActiveLearner(cells)
    learner.teach(range(n_labels), cells[:n_labels, :3].argmax(axis=1))
    committee, rows = learner.fit_.kernels.committee, learner.fit_.context.pool.sample
    fast = FastCommittee(committee, rows)
    together = fast.predict(rows)
    assert np.abs(together - committee.predict_proba(rows)).max(axis=1).mean() < tolerance
    alone = np.vstack([fast.predict(rows[[row]]) for row in range(250, 260)])
    np.testing.assert_allclose(alone, together[250:260], atol=1e-12)
