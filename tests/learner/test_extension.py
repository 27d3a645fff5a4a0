"""The seams for tasks, members and strategies."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import actboost
from actboost import ActboostError, ActiveLearner
from actboost.engine.ensemble import Ensemble, Member
from actboost.strategies.base import BaseStrategy
from actboost.tasks import get_task


@pytest.fixture
def learner():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=80)
    frame = pl.DataFrame(
        {"kind": rng.choice(list("abc"), 80), "x": x, "v": rng.normal(size=(80, 3)).tolist()}
    )
    learner = ActiveLearner(frame)
    learner.teach(range(20), x[:20] > 1)
    return learner


def test_a_new_member_takes_its_share_of_the_vote(learner):
    class Uniform(Member):
        share = 0.25

        def predict(self, X):
            return np.full((len(X), 2), 0.5)

    usual, X = learner.fit_.ensemble, learner.fit_.context.pool.sample
    grown = Ensemble({**usual.members, "uniform": Uniform()})
    np.testing.assert_allclose(grown.predict(X), 0.75 * usual.predict(X) + 0.125)


def test_a_strategy_owns_its_shortlist_and_cold_start():
    class EvenRows(BaseStrategy):
        def shortlist(self, fit, taken, n_pending):
            return np.setdiff1d(np.arange(0, 20, 2), taken)

        def cold_start(self, state, n):
            return state.candidates[-n:]

        def pick(self, state, n):
            return state.candidates[:n]

    learner = ActiveLearner(np.arange(20.0)[:, None], EvenRows())
    assert learner.query(2).tolist() == [16, 18]
    learner.teach([0, 18], ["a", "b"])
    assert learner.query(2).tolist() == [2, 4]


def test_a_strategys_model_agrees_with_the_engine(learner):
    class Check:
        def pick(self, state, n):
            expected = state.fit.model.predict_proba(state.features)
            np.testing.assert_array_equal(state.model().predict_proba(state.X), expected)
            return state.candidates[:n]

    checked = ActiveLearner(learner.fit_.context.pool.frame, Check())
    checked.teach(list(learner.labels_), list(learner.labels_.values()))
    assert checked.query(1).tolist() == [20]


def test_the_class_task():
    task = get_task("class")
    assert not task.is_ready(["a", "a"])
    assert task.is_ready(["a", "b"])
    assert task.parse(" a ") == "a"
    assert task.loss(["a", "b"], ["a", "c"]).tolist() == [0, 1]
    assert task.error_probability(np.array([[0.25, 0.75]])).tolist() == [0.25]
    with pytest.raises(ActboostError, match="no task 'rank'"):
        ActiveLearner(np.eye(3), task="rank")


def test_the_estimator_names_its_columns_and_takes_dicts(learner):
    estimator, frame = learner.to_estimator(), learner.fit_.context.pool.frame
    assert estimator.feature_names_in_.tolist() == ["kind", "x", "v"]
    np.testing.assert_allclose(estimator.predict_proba(frame.to_dicts()), learner.predict_proba())


def test_the_fingerprint_covers_subfolders(tmp_path):
    package = tmp_path / "actboost"
    shutil.copytree(Path(actboost.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    code = "from actboost.engine.cache import fingerprint; print(fingerprint())"
    before = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    with (package / "engine/members/forest.py").open("a") as file:
        file.write("N_TREES = 1\n")
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) != before
