"""Finish for numbers and tags."""

import numpy as np
import pytest

from actboost import ActiveLearner, Finish
from actboost.errors import ActboostError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3))
NUMBERS = 50 + 8 * X[:, 0] + RNG.normal(0, 1, 600)
TAGS = np.fromiter(([t for t, x in zip("ab", row, strict=False) if x > 0] for row in X), object)


def finish(goal, y):
    while goal.verdict == "open":
        rows = goal.query(30)
        goal.teach(rows, y[rows])
    return goal


@pytest.mark.parametrize(
    ("task", "y", "options"),
    [("number", NUMBERS, {"tolerance": "4%"}), ("tags", TAGS, {})],
    ids=["number", "tags"],
)
def test_reaches_the_share_and_survives_a_restart(task, y, options):
    goal = finish(Finish(ActiveLearner(X, task=task), accuracy=0.9, **options), y)
    assert goal.task.loss(goal.labels, y).mean() <= 0.1
    assert len(goal.learner.labels_) < len(X) / 2
    again = Finish(goal.learner, **goal.settings)
    again.load(goal.dump())
    assert again.verdict == "met"
    assert list(again.labels) == list(goal.labels)
    assert ("within 4%" if options else "every tag") in again.summary().claim


def test_a_confidently_wrong_model_costs_answers_and_not_the_claim():
    learner, y = ActiveLearner(X, task="number"), NUMBERS.copy()
    learner.teach(range(60), y[:60])
    y[60::4] += 30
    goal = finish(Finish(learner, accuracy=0.9, tolerance=4), y)
    assert np.mean(np.abs(goal.labels - y) <= 4) >= 0.9


def test_a_number_needs_a_tolerance_and_a_class_has_none():
    with pytest.raises(ActboostError, match="how close"):
        Finish(ActiveLearner(X, task="number"))
    with pytest.raises(ActboostError, match="Only a number"):
        Finish(ActiveLearner(X), tolerance=1)


def test_the_claim_says_which_answers_came_before_a_tag():
    learner = ActiveLearner(np.arange(10.0)[:, None], task="tags")
    learner.teach(range(10), [{"old": True, "late": None}] * 9 + [["late"]])
    assert "'late' was added after 9 answers" in Finish(learner).report()
