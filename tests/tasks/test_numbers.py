"""Numbers in the library."""

import pickle

import numpy as np
import pandas as pd
import pytest

from actboost import ActiveLearner
from actboost.errors import ActboostError
from actboost.tasks import get_task

NUMBERS = get_task("number")


def table(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    X["kind"] = rng.choice(["x", "y"], n)
    return X, (3 * X.a + np.sin(2 * X.b) + 2 * (X.kind == "x") + rng.normal(0, 0.5, n)).to_numpy()


def taught(X, y, n):
    learner = ActiveLearner(X, task="number")
    learner.teach(range(n), y[:n])
    return learner


@pytest.mark.parametrize(
    ("text", "value"),
    [("1,5", 1.5), ("$1,200", 1200), ("12%", 0.12), (" -3 ", -3), ("(7)", -7), ("1.234,5", 1234.5)],
)
def test_reads_numbers_as_people_type_them(text, value):
    assert NUMBERS.parse(text) == value


@pytest.mark.parametrize("label", ["tall", "12k", "", "nan", "1e999", "1_0", None, np.inf, [1]])
def test_refuses_what_is_no_number(label):
    with pytest.raises(ActboostError, match=r"not a number|missing|too large"):
        NUMBERS.check(label)


def test_text_reads_back_as_the_same_number():
    values = np.random.default_rng(0).normal(size=50) * 10.0 ** np.arange(-25, 25)
    assert [NUMBERS.parse(NUMBERS.format(value)) for value in values] == values.tolist()


def test_questions_only_answers_far_outside_the_rest():
    prices = [150_000, 210_000, 180_000, 320_000, 95_000, 240_000]
    assert [bool(NUMBERS.questions([p], prices)[0]) for p in (2_100_000, 215, 600_000, 40_000)] == [
        *(True, True, False, False)
    ]


def test_a_tolerance_is_absolute_or_relative():
    assert NUMBERS.within(0.1).loss([1.1, 1.2], [1.0, 1.0]).tolist() == [0, 1]
    assert NUMBERS.within("10%").loss([109, 111, -95], [100, 100, -100]).tolist() == [0, 1, 0]
    assert NUMBERS.within(2).error_probability(np.array([[10.0, 8, 12]])) == pytest.approx([0.1])
    with pytest.raises(ActboostError, match="tolerance"):
        NUMBERS.within(None)


def test_learns_and_its_intervals_cover():
    X, y = table()
    learner = ActiveLearner(X[:200], task="number")
    for _ in range(6):
        rows = learner.query(10)
        learner.teach(rows, y[rows])
    assert np.std(learner.predict(X[200:]) - y[200:]) < 0.35 * y.std()
    for level, least, most in ((0.5, 0.35, 0.65), (0.9, 0.8, 0.98)):
        low, high = learner.predict_interval(X[200:], level=level).T
        assert least < np.mean((low <= y[200:]) & (y[200:] <= high)) < most
    assert next(iter(learner.column_importances())) == "a"


def test_skewed_targets_get_positive_intervals_that_grow_with_them():
    X, y = table()
    low, high = taught(X, np.exp(y / 2), 60).predict_interval().T
    assert low.min() > 0
    assert np.corrcoef(np.log(high - low), y)[0, 1] > 0.8


def test_batching_changes_nothing_and_the_estimator_agrees():
    X, y = table(100)
    stepwise = taught(X, y, 11)
    stepwise.predict()
    stepwise.teach(range(11, 23), y[11:23])
    estimator = pickle.loads(pickle.dumps(taught(X, y, 23).to_estimator()))
    np.testing.assert_array_equal(stepwise.predict(), estimator.predict(X))
    np.testing.assert_array_equal(stepwise.predict_interval(), estimator.predict_interval(X))


@pytest.mark.parametrize("y", [[4.0], [4.0] * 12, [0.0] * 11 + [3.0], [-1e90, 1e90], [1, 2, 3]])
def test_odd_answers_give_finite_predictions_inside_their_intervals(y):
    learner = taught(table(40)[0], y, len(y))
    (low, high), predicted = learner.predict_interval().T, learner.predict()
    assert np.isfinite(predicted).all()
    assert np.all((low <= predicted) & (predicted <= high))
    assert len(set(learner.query(5))) == 5
    assert learner.label_beliefs().shape == (len(y), 3)


@pytest.mark.parametrize("options", [{"strategy": "qbb"}, {"classes": ["a"]}])
def test_says_what_does_not_apply(options):
    with pytest.raises(ActboostError, match="number"):
        ActiveLearner(table(20)[0], task="number", **options)


@pytest.mark.parametrize("shape", [np.positive, np.exp], ids=["linear", "skewed"])
def test_intervals_cover_a_number_that_one_column_gives_away(shape):
    X = table()[0]
    y = shape(X.a.to_numpy())
    low, high = taught(X, y, 80).predict_interval(X[80:]).T
    assert np.mean((low <= y[80:]) & (y[80:] <= high)) > 0.8
