"""Answers that are far off, and rows far outside the labelled range."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score

from actboost import ActiveLearner, Maximize, Project
from actboost.engine.members import process

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 4))
SIGNAL = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + RNG.normal(0, 0.3, 400)
TARGETS = {
    "signed": SIGNAL,
    "far from zero": SIGNAL + 100,
    "skewed": np.exp(SIGNAL / 4),
    "mostly zero": np.maximum(SIGNAL - 0.5, 0),
}


def taught(table, answers):
    learner = ActiveLearner(table, task="number")
    learner.teach(range(len(answers)), answers)
    return learner


def spoiled(y, factors):
    """The first 150 answers, with some of the larger ones multiplied by these factors."""
    answers, rows = y[:150].copy(), np.flatnonzero(SIGNAL[:150] > 2)[: len(factors)]
    answers[rows] *= factors
    return answers, rows


def r2(learner, y):
    return r2_score(y[150:], learner.predict()[150:])


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize("factors", [(10, 100, 1000), (100, 100, 100)])
def test_a_few_wild_answers_do_not_spoil_the_model(name, factors):
    y = TARGETS[name]
    assert r2(taught(X, spoiled(y, factors)[0]), y) > r2(taught(X, y[:150]), y) - 0.03


def test_dropped_zeros_do_not_either():
    y = TARGETS["far from zero"]
    assert r2(taught(X, spoiled(y, (0.1, 0.1, 0.01))[0]), y) > 0.9


def test_nor_do_wild_answers_that_only_the_forest_sees(monkeypatch):
    monkeypatch.setattr(process, "KERNEL_LABELS", 50)
    y = TARGETS["far from zero"]
    answers, rows = spoiled(y, [100] * 6)
    np.testing.assert_allclose(taught(X, answers).fit_.kernels.y[rows], y[rows], atol=3)


@pytest.mark.parametrize("name", TARGETS)
def test_ordinary_answers_are_left_alone(name):
    answers = TARGETS[name][:150]
    np.testing.assert_array_equal(taught(X, answers).fit_.kernels.y, answers)


def test_a_rare_kind_of_row_with_large_answers_is_believed():
    kinds = np.where(np.arange(400) % 30 == 0, "enterprise", "private")
    y = (SIGNAL + 20) * np.where(kinds == "enterprise", 30, 1)
    assert r2(taught(pl.DataFrame(X).with_columns(kind=kinds), y[:150]), y) > 0.9


def test_review_lists_wild_answers_first(tmp_path):
    answers, rows = spoiled(TARGETS["far from zero"], (10, 100, 1000))
    table = pl.DataFrame(X).with_columns(y=pl.Series([*answers, *[None] * 250]))
    project = Project.create(table, tmp_path / "p.actboost", task="number", label="y")
    assert {int(row) - 1 for row in project.review(3)["row_id"]} == set(rows)


def test_a_search_believes_an_outlier_that_is_its_best():
    answers, (row,) = spoiled(TARGETS["far from zero"], [50])
    goal = Maximize(taught(X, answers))
    assert goal.best == (row, answers[row])
    fit = goal.learner.fit_
    assert fit.search_model(1).kernels.y[row] == answers[row]
    assert fit.search_model(-1).kernels.y[row] < 110  # a search for the least discounts it


@pytest.mark.parametrize("truth", [lambda x: 3 * x - 5, lambda x: 10 + 2 * x, np.sqrt])
def test_intervals_hold_a_trend_far_outside_the_labelled_range(truth):
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 10, 80)
    learner = taught(x[:, None], truth(x) + rng.normal(0, 0.05, 80))
    far = np.array([5.0, 15, 30, 100, 1000])
    low, high = learner.predict_interval(far[:, None]).T
    assert np.all((low < truth(far)) & (truth(far) < high))
    assert np.all(np.diff(high - low) > 0)
    assert high[0] - low[0] < 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "answers",
    [
        np.r_[np.zeros(29), 5.0],
        np.r_[np.ones(15), np.full(14, 2.0), 1e100],
        np.r_[-1e100, 1e100, SIGNAL[:28]],
        np.r_[1e-300, np.arange(1.0, 30)],
        np.r_[-1.0, np.arange(1.0, 29), 1e6],
        10.0 ** np.linspace(-90, 90, 30),
        1e15 + np.arange(30.0),
    ],
)
def test_extreme_answers_and_rows_give_finite_ordered_intervals(answers):
    predicted, low, high = taught(X, answers).scores(np.vstack([X[:50], 1e140 * X[:3]])).T
    assert np.isfinite([predicted, low, high]).all()
    assert np.all((low <= predicted) & (predicted <= high))
