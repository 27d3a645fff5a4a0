"""Replaying a labelled table."""

from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from actboost import ActboostError, ActboostWarning, simulate
from actboost.simulation.results import Design
from actboost.simulation.strategies import draw_split

X, y = make_moons(200, noise=0.2, random_state=0)
QUICK = {"trials": 2, "budget": 14, "n_jobs": 1}


class Spy:
    """Picks the first candidates, and notes what it was shown."""

    seen: ClassVar[list] = []

    def pick(self, state, n):
        self.seen.append((len(state.X), state.labelled.tolist(), n))
        return state.candidates[:n]


@pytest.fixture(autouse=True)
def fresh_spy():
    Spy.seen.clear()


def test_by_default_three_strategies_share_their_start():
    result = simulate(X, y, **QUICK)
    assert list(result.scores) == ["auto", "random", "extra-trees"]
    assert result.n_labels.tolist() == [10, 11, 12, 13, 14]
    np.testing.assert_array_equal(result.scores["auto"][:, 0], result.scores["random"][:, 0])
    assert not np.array_equal(*result.scores["auto"])


def test_good_picks_show_a_gain_and_luck_does_not():
    strategies = {"auto": "auto", "first rows": Spy(), "random": "random"}
    result = simulate(X, y, strategies, trials=8, budget=40, batch_size=5, n_jobs=1)
    assert result.summary["verdict"].to_list() == ["gain", "no gain", "baseline"]


def test_a_strategy_sees_the_pool_alone_in_batches_up_to_the_budget():
    result = simulate(X, y, [Spy()], trials=1, budget=21, batch_size=4, n_jobs=1)
    assert result.n_labels.tolist() == [10, 14, 18, 21]
    steps = [(rows, len(labelled), n) for rows, labelled, n in Spy.seen]
    assert steps == [(120, 10, 4), (120, 14, 4), (120, 18, 3)]


def test_a_model_scores_every_strategy_alike():
    model = DummyClassifier(strategy="constant", constant=0)
    labels = np.array(["no", "yes"])[y]
    result = simulate(X, labels, model=model, metric="balanced_accuracy", **QUICK)
    assert all((scores == 0.5).all() for scores in result.scores.values())
    assert not hasattr(model, "classes_")


def test_workers_do_not_change_the_result():
    options = {**QUICK, "model": make_pipeline(ExtraTreesClassifier(5)), "label_noise": 0.1}
    one = simulate(X, y, ["auto", "random"], **options)
    two = simulate(X, y, ["auto", "random"], **{**options, "n_jobs": 2})
    assert one.curves.equals(two.curves)
    assert not one.curves.equals(
        simulate(X, y, ["auto", "random"], random_state=1, **options).curves
    )


def test_a_stopped_run_resumes(tmp_path):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    path = tmp_path / "run.jsonl"
    options = {"trials": 3, "budget": 11, "n_jobs": 1, "model": LogisticRegression()}
    whole = simulate(X, y, [Spy()], **options)
    with pytest.raises(KeyboardInterrupt):
        simulate(X, y, [Spy()], checkpoint=path, progress=stop, **options)
    path.write_bytes(path.read_bytes() + b'\n{"cut off": [0.')
    Spy.seen.clear()
    assert simulate(X, y, [Spy()], checkpoint=path, **options).curves.equals(whole.curves)
    assert len(Spy.seen) == 1
    simulate(X, y, [Spy()], checkpoint=path, **options)
    assert len(Spy.seen) == 1
    simulate(X + 1, y, [Spy()], checkpoint=path, **options)
    simulate(X, y, [Spy()], checkpoint=path, metric="macro-f1", **options)
    assert len(Spy.seen) == 7


def test_another_file_is_not_taken_for_a_checkpoint(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ActboostError, match="not a simulation checkpoint"):
        simulate(X, y, checkpoint=path, **QUICK)
    assert path.read_text() == "a,b\n1,2\n"


def test_noise_and_a_biased_start():
    rng = np.random.default_rng(0)
    frame, codes = pl.DataFrame({"x": rng.random(5000)}), rng.integers(0, 3, 5000)
    options, x = {"task": "class", "column_types": None}, frame["x"].to_numpy()
    plain = Design(5000, 2000, "", 50, 1, "accuracy")
    pool, test, first, answers, _ = draw_split(frame, codes, plain, 0, options)
    assert sorted([*pool, *test]) == list(range(5000))
    np.testing.assert_array_equal(answers, codes[pool])
    assert np.ptp(x[pool[first]]) > 0.4
    rough = Design(5000, 2000, "", 50, 1, "accuracy", label_noise=0.2, biased_start=True)
    pool, test, first, answers, _ = draw_split(frame, codes, rough, 0, options)
    assert np.mean(answers != codes[pool]) == pytest.approx(0.2, abs=0.03)
    assert np.ptp(x[pool[first]]) < 0.02


def test_a_small_mixed_table_with_gaps_and_a_start_of_one_class():
    frame = pd.DataFrame({"x": X[:40, 0], "kind": np.where(X[:40, 1] > 0, "up", None)})
    labels = pd.Series(np.where(X[:40, 0] > 1.5, "far", "near"), dtype="string")
    labels[:5] = pd.NA
    with pytest.warns(ActboostWarning, match="5 of 40"):
        result = simulate(frame, labels, biased_start=True, trials=2, batch_size=6, n_jobs=1)
    assert result.n_labels[-1] == 21
    assert all(np.isfinite(scores).all() for scores in result.scores.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": y[:-1]}, "199 labels"),
        ({"y": "label"}, "one column"),
        ({"y": np.zeros(200)}, "same label"),
        ({"y": X[:, 0]}, "measurements"),
        ({"y": [None] * 200}, "has 0"),
        ({"strategies": ["best"]}, "Choose from auto"),
        ({"strategies": [Spy]}, "pick"),
        ({"strategies": [Spy(), Spy()]}, "twice"),
        ({"strategies": []}, "at least one"),
        ({"model": "svm"}, "not a classifier"),
        ({"trials": 0}, "trials"),
        ({"budget": 2.5}, "budget"),
        ({"label_noise": 10}, "share"),
        ({"metric": "auc"}, "macro-f1"),
    ],
)
def test_bad_settings_are_named(change, message):
    with pytest.raises(ActboostError, match=message):
        simulate(**{"X": X, "y": y, **QUICK, **change})
