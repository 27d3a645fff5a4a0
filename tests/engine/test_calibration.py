"""Whether confidence means what it says, on tables whose noise is known."""

import numpy as np
import polars as pl

from actboost import ActiveLearner
from actboost.engine.calibration import LabelledCopies
from actboost.features.encoder import Encoder


def queried(X, y, n_labels, seed):
    learner = ActiveLearner(X, random_state=seed)
    for _ in range(n_labels // 20):
        learner.teach(rows := learner.query(20), y[rows])
    return learner


def overconfidence(learner, y):
    rows = np.delete(np.arange(len(y)), list(learner.labels_))
    confidence = learner.predict_proba(rows=rows).max(axis=1).mean()
    return confidence - np.mean(learner.predict(rows=rows) == y[rows])


def test_mean_confidence_is_near_the_accuracy_where_classes_overlap():
    gaps = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(600, 4))
        y = (X[:, :3] + 1.5 * rng.normal(size=(600, 3))).argmax(axis=1)
        gaps.append(overconfidence(queried(X, y, 100, seed), y))
    assert abs(np.mean(gaps)) < 0.04


def test_a_label_does_not_vouch_for_copies_where_labels_are_noisy():
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(100, 8)), (5, 1))
    y = (X[:, 0] > 0) ^ (rng.random(500) < 0.3)
    learner = ActiveLearner(X)
    learner.teach(range(100), y[:100])
    assert learner.predict_proba().max() < 0.9
    learner.teach(range(100, 200), y[100:200])  # copies, of which some disagree
    assert abs(overconfidence(learner, y)) < 0.05


def test_the_urn_learns_whether_copies_agree():
    frame = pl.DataFrame({"x": np.repeat(np.arange(40.0), 2)})
    X, unsure = Encoder(frame).transform(frame), np.full((80, 2), 0.5)
    agreeing = LabelledCopies(X, np.arange(80) // 2 % 2, unsure)
    independent = LabelledCopies(X, np.tile([0, 0, 0, 1], 20), unsure)
    assert agreeing.fresh < 0.05
    assert independent.fresh > 0.9
    sure = np.array([[0.99, 0.01]])
    assert agreeing.limit(X[:1], sure)[0, 0] > 0.98
    assert independent.limit(X[:1], sure)[0, 0] < 0.6


def test_classes_seen_once_keep_every_row_from_certainty():
    X = np.repeat(np.arange(12.0), [30, 30] + [1] * 10)[:, None]
    X += np.random.default_rng(0).normal(0, 0.01, X.shape)
    learner = ActiveLearner(X)
    learner.teach(range(0, 70, 2), X[::2, 0].round())
    assert learner.predict_proba().max() < 0.96
