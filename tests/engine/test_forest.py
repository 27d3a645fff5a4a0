import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import ExtraTreesClassifier

from actboost import ActiveLearner
from actboost.engine import classes
from actboost.engine.members import trees
from actboost.engine.members.forest import Forest, ShrunkForest
from actboost.features.encoder import Encoder


def encode(table):
    frame = pl.DataFrame(table)
    return Encoder(frame, named=False).transform(frame)


def test_it_votes_as_scikit_learns_extra_trees_do():
    table, y = load_wine(return_X_y=True)
    X = encode(table)
    ours = Forest(X[::2], np.eye(3)[y[::2]], 0, 1).predict(X[1::2])
    theirs = ExtraTreesClassifier(500, random_state=0).fit(X.scores[::2], y[::2])
    # A hundred trees leave a sampling error of up to 0.05 in each share.
    assert np.abs(ours - theirs.predict_proba(X.scores[1::2])).mean() < 0.03


def test_every_tree_fits_every_label():
    rng = np.random.default_rng(0)
    X = encode({"x": rng.normal(size=60), "kind": rng.choice(list("abc"), 60)})
    y = rng.integers(4, size=60)
    np.testing.assert_array_equal(Forest(X, np.eye(4)[y], 0, 1).predict(X), np.eye(4)[y])


def test_copies_with_different_labels_split_the_vote():
    X, y = encode({"x": [0.0] * 4 + [1.0]}), np.array([0, 0, 0, 1, 1])
    shares = Forest(X, np.eye(2)[y], 0, 1).predict(X)
    assert shares[0, 0] == pytest.approx(0.75, abs=0.15)
    assert shares[4, 1] == 1


def test_shrinkage_matches_a_stump_worked_by_hand():
    table, y, rows = (
        trees.as_table(encode({"x": [0.0, 0, 0, 1]})),
        np.array([0, 0, 0, 1]),
        np.arange(4),
    )
    grown = trees.grow(table, trees.as_targets(np.eye(2)[y]), rows, 1, 1, np.random.default_rng(0))
    # The root has four labels, so each leaf moves half way from the root's (3/4, 1/4).
    shares = trees.vote(table, *trees.shrink(table, grown, rows, y, 4.0))[2:]
    np.testing.assert_allclose(shares, [[1, 0, 7 / 8, 1 / 8], [0, 1, 3 / 8, 5 / 8]])


@pytest.mark.parametrize(("noise", "shrinkage"), [(0.0, 0.0), (0.3, 1.0)])
def test_leaves_are_shrunk_only_where_labels_are_noisy(noise, shrinkage):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = ((x > 0) ^ (rng.random(200) < noise)).astype(int)
    forest = ShrunkForest(encode({"x": x}), y, 0, 1)
    assert forest.shrinkage == pytest.approx(shrinkage, abs=0.05)
    assert np.mean(forest.held_out.argmax(axis=1) == y) == pytest.approx(1 - noise, abs=0.08)


def test_with_many_labels_the_query_forest_waits_for_a_checkpoint(monkeypatch):
    monkeypatch.setattr(classes, "KERNEL_LABELS", 20)
    table, y = load_wine(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(y))[:33]
    stepwise, at_once = ActiveLearner(table), ActiveLearner(table)
    stepwise.teach(rows[:31], y[rows[:31]])
    forest = stepwise.fit_.ensemble.members["forest"]
    stepwise.teach(rows[31:], y[rows[31:]])
    at_once.teach(rows, y[rows])
    assert stepwise.fit_.ensemble.members["forest"] is forest
    np.testing.assert_array_equal(stepwise.query(5), at_once.query(5))
