"""The verdict on which geometry favours a table."""

import json

import numpy as np
import pytest

from actboost.diagnosis import geometry


def few_columns_matter(n):
    X = np.random.default_rng(0).choice([-1.0, 1.0], (n, 60))
    return X, np.sign(X[:, :3].sum(axis=1))


@pytest.mark.parametrize("n", [100, 1500])
def test_a_majority_of_three_favours_boosting(n):
    result = geometry(*few_columns_matter(n))
    assert result["favours"] == "boosting"
    assert result["boosting"]["least_margin"] == pytest.approx(1 / 3, abs=0.02)
    assert "favours boosting" in result["summary"][0]


def test_a_majority_of_all_on_sparse_rows_favours_the_svm():
    rng = np.random.default_rng(0)
    X = rng.permuted(rng.choice([-1.0, 1.0], (300, 60)) * (np.arange(60) < 3), axis=1)
    assert geometry(X, np.sign(X.sum(axis=1)))["favours"] == "svm"


def test_a_table_that_is_easy_for_both_favours_neither():
    y = np.arange(90) % 3
    result = geometry(np.eye(3)[y], y)
    assert (result["favours"], result["p_value"]) == ("neither", 1)


def test_bounds_only_for_rows_drawn_at_random():
    X = np.repeat([[-1.0], [1.0]], 1000, axis=0)
    queried, drawn = (geometry(X, X[:, 0], drawn_at_random=flag) for flag in (False, True))
    figures = json.loads(json.dumps(queried))
    assert figures["boosting"]["error_bound"] is figures["svm"]["error_bound"] is None
    assert "%" not in " ".join(queried["summary"])
    assert "need randomly drawn rows" in queried["summary"][-1]
    assert 0 < drawn["svm"]["error_bound"] < drawn["boosting"]["error_bound"] < 0.3
    assert "at most" in drawn["summary"][-1]


@pytest.mark.filterwarnings("error")
def test_many_classes_of_few_rows_raise_no_warning():
    X = np.random.default_rng(0).normal(size=(40, 2))
    assert geometry(X, np.arange(40) % 30)["favours"] == "neither"


def test_an_empty_bound_is_called_empty():
    result = geometry(*few_columns_matter(30), drawn_at_random=True)
    assert result["boosting"]["error_bound"] == result["svm"]["error_bound"] == 1
    assert "say nothing" in result["summary"][-1]


@pytest.mark.parametrize("y", [[0, 1] * 2, [0] * 20])
def test_too_few_labels(y):
    result = geometry(np.arange(len(y))[:, None], y)
    assert result["favours"] is None
    assert "Label more rows" in result["summary"][0]
