"""`Find` with a precision below 1."""

import numpy as np
import pytest

from actboost import ActboostError, ActiveLearner, Find

X = np.random.default_rng(0).normal(size=(1000, 2))
WANTED = X[:, 0] > 0.3
LABELS = {
    "class": np.where(WANTED, "spam", np.where(X[:, 1] > 0, "work", "home")).tolist(),
    "tags": [
        ["spam"] * int(a) + ["long"] * int(b > 0) for a, b in zip(WANTED, X[:, 1], strict=True)
    ],
}


@pytest.mark.parametrize("task", LABELS)
def test_sure_rows_are_included_unread_and_both_figures_hold(task):
    goal = Find(ActiveLearner(X, task=task), "spam", recall=0.9, precision=0.9)
    assert isinstance(goal, Find) and not len(goal.result)
    while goal.verdict == "open":
        rows = goal.query(20)
        goal.teach(rows, [LABELS[task][row] for row in rows])
    result, summary = goal.result, goal.summary()
    assert len(goal.learner.labels_) < WANTED.sum() and len(goal.found) < len(result) / 2
    assert WANTED[result].mean() >= summary.details["proved_precision"] >= 0.9
    assert WANTED[result].sum() / WANTED.sum() >= summary.proved >= 0.9
    plan = goal.export_plan()
    assert np.flatnonzero(plan.columns["included"] == "yes").tolist() == result.tolist()
    assert set(plan.columns["screening"][plan.order[: len(result)]]) == {"found", "included unread"}
    unread = plan.columns["screening"] == "included unread"
    assert set(plan.labels[unread]) == {"spam" if task == "class" else None}
    assert set(plan.labels[~unread]) == {None}


def test_with_a_precision_of_one_the_result_is_what_was_read():
    goal = Find(ActiveLearner(X), "spam", precision=1)
    goal.teach(np.arange(20), LABELS["class"][:20])
    assert goal.result.tolist() == np.flatnonzero(WANTED[:20]).tolist()


def test_a_class_that_is_not_there_is_proved_absent():
    goal = Find(ActiveLearner(X[:60]), "spam", precision=0.9)
    while goal.verdict == "open":
        goal.teach(rows := goal.query(20), ["home"] * len(rows))
    assert (len(goal.learner.labels_), len(goal.result)) == (60, 0)


def test_a_precision_in_percent_names_the_remedy():
    with pytest.raises(ActboostError, match=r"For 90%, give 0\.9"):
        Find(ActiveLearner(X), "spam", precision=90)
