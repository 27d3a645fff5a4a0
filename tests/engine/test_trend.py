import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from actboost.engine.ensemble import Training
from actboost.engine.members.kernels import Trend
from actboost.features.encoder import Encoder

rng = np.random.default_rng(0)
frame = pl.DataFrame(rng.normal(size=(400, 4)))
X = Encoder(frame, named=False).transform(frame)
y = (X.scores[:, 0] - X.scores[:, 1] + 2 * rng.normal(size=400) > 0).astype(np.int64)


def fit(n_labels, confidence):
    scores = np.tile([confidence, 1 - confidence], (len(X), 1))
    return Trend.fit(Training(X[:n_labels], y[:n_labels], 0), X, scores)


def test_it_predicts_as_a_logistic_regression_does():
    theirs = LogisticRegression().fit(X.scores[:100], y[:100]).predict_proba(X.scores)
    assert np.abs(fit(100, 0.6).predict(X) - theirs).mean() < 0.03


def test_its_say_grows_with_the_doubt_and_fades_with_labels():
    assert fit(100, 0.6).share > fit(100, 0.8).share > 0
    assert fit(100, 0.6).share > fit(200, 0.6).share > 0
    assert fit(100, 0.95) is fit(300, 0.6) is None
