"""Simulations of numbers and tags."""

import numpy as np
import pytest
from sklearn.metrics import r2_score

from actboost import simulate
from actboost.errors import ActboostError
from actboost.simulation.scoring import scoring_for
from actboost.tasks import get_task

X = np.random.default_rng(0).normal(size=(150, 3))
QUICK = {"trials": 1, "budget": 30, "batch_size": 20, "n_jobs": 1, "progress": False}


def test_a_number_is_scored_by_r2():
    result = simulate(X, X @ [3, 1, 0], task="number", **QUICK)
    assert result.scores["auto"][0, -1] > 0.9 > result.scores["extra-trees"][0, -1] > 0.5
    assert result.metric == "R²"
    assert "150 rows with a number" in result.setting()
    assert scoring_for(get_task("number")).score("r2", X[:, 0], X[:, 0] / 2) == pytest.approx(
        r2_score(X[:, 0], X[:, 0] / 2)
    )


def test_tags_are_scored_by_f1_and_wrong_answers_cost():
    y = ["|".join(t for t, x in zip("abc", row, strict=True) if x > 0) or "[]" for row in X]
    clean = simulate(X, y, task="tags", **QUICK)
    noisy = simulate(X, y, ["auto"], task="tags", label_noise=0.6, **QUICK)
    assert min(scores[0, -1] for scores in clean.scores.values()) > 0.75
    assert noisy.scores["auto"][0, -1] < clean.scores["auto"][0, -1] - 0.1


@pytest.mark.parametrize(
    ("metric", "expected"), [("micro-f1", 2 / 3), ("macro-f1", 0.5), ("exact-match", 1 / 3)]
)
def test_tag_metrics_by_hand(metric, expected):
    truth, predicted = [["a", "b"], ["a"], []], [["a"], ["a", "c"], []]
    assert scoring_for(get_task("tags")).score(metric, truth, predicted) == pytest.approx(expected)


def test_refuses_what_does_not_apply_before_any_trial():
    with pytest.raises(ActboostError, match="does not apply"):
        simulate(X, X[:, 0], ["qbb"], task="number")
    with pytest.raises(ActboostError, match="Choose from r2"):
        simulate(X, X[:, 0], task="number", metric="macro-f1")
