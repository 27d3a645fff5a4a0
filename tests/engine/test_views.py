import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal

from actboost.engine.members import views
from actboost.features.encoder import Encoder
from actboost.version_space.kernels import distances


def table(n, d, seed=0):
    frame = pl.DataFrame(np.random.default_rng(seed).uniform(-1, 1, size=(n, d)))
    return frame.to_numpy(), Encoder(frame).transform(frame)


def test_the_evidence_is_a_gaussian_density_at_its_best_scale():
    cells, X = table(20, 3)
    model = views._LeastSquares(X, (cells[:, 0] > 0).astype(int))
    targets, gaps = model.targets[:, 0], []
    for weights in np.eye(3):
        K = model.kernel(distances(X, X, weights, "stumps"))
        noisy = K + np.eye(20)
        scale = targets @ np.linalg.solve(noisy, targets) / 20
        gaps.append(model.evidence(K) - multivariate_normal(cov=scale * noisy).logpdf(targets))
    assert np.ptp(gaps) < 1e-8


@pytest.mark.parametrize("seed", range(3))
def test_both_searches_find_two_columns_among_forty(seed):
    cells, X = table(80, 40, seed)
    y = (cells[:, 7] + cells[:, 21] > 0).astype(int)
    weighted = views.weighted_view(X, y)
    assert set(np.argsort(weighted.weights)[-2:]) == {7, 21}
    assert np.flatnonzero(views.sparse_view(X, y, weighted).weights).tolist() == [7, 21]
