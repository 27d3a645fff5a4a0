"""`Check`: old labels stay as they are until an answer changes them."""

import numpy as np
import pytest

from actboost import ActboostError, ActiveLearner, Check

SIZE = 500
X = np.random.default_rng(0).normal(size=(SIZE, 3))
SPOILT = np.arange(SIZE) % 12 == 0


def objects(values):
    return np.fromiter(values, object)


def classes(X):
    return objects(np.where(X[:, 0] > 0, "up", "down").tolist())


def tags(X):
    return objects([name for name, x in zip("pq", row, strict=False) if x > 0] for row in X)


def numbers(X):
    return objects((100 + 20 * X[:, 0]).tolist())


def finish(goal, truth):
    while goal.verdict == "open":
        rows = goal.query(20)
        goal.teach(rows, truth[rows])


@pytest.mark.parametrize(
    ("task", "label", "settings"),
    [("class", classes, {}), ("tags", tags, {}), ("number", numbers, {"tolerance": 3})],
)
def test_the_wrong_labels_are_asked_first_and_no_other_label_changes(task, label, settings):
    truth = label(X)
    old = np.where(SPOILT, label(-X), truth)
    goal = Check(ActiveLearner(X, task=task), old, accuracy=0.97, **settings)
    assert SPOILT[goal.query(20)].sum() >= 15
    finish(goal, truth)
    checked = np.isin(np.arange(SIZE), list(goal.learner.labels_))
    assert goal.holds(truth) and checked.mean() < 0.55
    assert list(goal.labels) == list(np.where(checked, truth, old))
    assert set(goal.changed) <= set(np.flatnonzero(SPOILT & checked)) and len(goal.changed) > 25


def test_the_export_and_the_report_say_what_was_changed():
    truth = classes(X)
    goal = Check(ActiveLearner(X), old := np.where(SPOILT, "up", truth))
    wrong, right = np.flatnonzero(old != truth)[:3], np.flatnonzero(old == truth)[:2]
    goal.teach([*wrong, *right], truth[[*wrong, *right]])
    columns = goal.export_plan().columns
    assert columns["old_label"].tolist() == old.tolist()
    assert columns["check"][[*wrong, *right]].tolist() == ["changed"] * 3 + ["checked"] * 2
    assert (columns["check"] == "unchecked").sum() == SIZE - 5
    assert "Of 5 labels checked, 3 had to be changed. Nothing is proved" in goal.report()
    assert "| up | down | 3 |" in goal.report()


def test_a_row_without_an_old_label_gets_a_prediction():
    truth = classes(X)
    goal = Check(ActiveLearner(X), np.where(np.arange(SIZE) < 100, None, truth))
    assert np.mean(goal.labels[:100] == truth[:100]) > 0.9
    finish(goal, truth)
    assert goal.holds(truth)


@pytest.mark.parametrize(
    ("old", "message"), [(["up"], "for each of the 500"), ([None] * SIZE, "nothing to check")]
)
def test_old_labels_that_cannot_be_checked_are_refused(old, message):
    with pytest.raises(ActboostError, match=message):
        Check(ActiveLearner(X), old)
