"""Replaying a goal on a labelled table."""

import numpy as np
import pytest

from actboost import ActboostError
from actboost.goals import Goal, Summary
from actboost.simulation import simulate_find, simulate_finish, simulate_goal

X = np.random.default_rng(0).random((300, 2))
y = np.where(X[:, 0] > 0.7, "yes", "no")


class FirstRows(Goal):
    """Claims, from the first rows alone, that every row has their class."""

    name, question = "first-rows", "Read the first rows"

    def __init__(self, learner, n=7):
        super().__init__(learner)
        self.n = n

    @property
    def verdict(self):
        return "met" if len(self._answers()) >= self.n else "open"

    def quick_summary(self):
        return Summary("Read the first rows", self.verdict, "reading", "All alike.", confidence=0.5)

    def holds(self, truth):
        return len(set(truth)) == 1

    def _choose(self, n, free, pending):
        return np.flatnonzero(free)[: min(n, self.n - len(self._answers()))]


def test_a_goal_of_ones_own_is_replayed_and_judged():
    result = simulate_goal(X, y, FirstRows, {"n": 9}, trials=2, batch_size=4)
    assert result.curves.filter(trial=2)["labels"].to_list() == [4, 8, 9]
    assert result.trials["held"].to_list() == [False, False]
    assert "9 answers" in result.findings()[0]
    assert "true in 0 of 2 trials" in str(result)
    assert simulate_goal(X, ["no"] * 300, FirstRows, trials=1).held.all()


def test_a_budget_ends_a_trial_and_the_findings_say_so():
    result = simulate_goal(X, y, "count", trials=1, budget=25)
    assert result.trials["labels"].to_list() == [25]
    assert "1 of 1 trials had not finished" in result.findings()[0]


def test_a_goal_that_proves_nothing_ends_by_itself():
    result = simulate_goal(X, X[:, 0], "maximize", task="number", trials=1, batch_size=50)
    assert result.trials["labels"].to_list() == [100]
    assert result.trials["best"].item() == X[:, 0].max()


def test_finishing_reports_how_right_the_table_was(tmp_path):
    result = simulate_finish(X, y, 0.9, trials=2)
    assert result.trials.columns == ["trial", "labels", "learning", "proved", "right", "held"]
    assert (result.right >= result.trials["proved"].to_numpy()).all()
    assert (result.accuracy, result.confidence, result.n_rows) == (0.9, 0.95, 300)
    result.save_report(tmp_path / "r.html")
    assert f"{result.right.mean():.1%} right" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_search_is_followed_past_its_stop():
    tags = [["red", "big"] if wanted else ["red"] for wanted in y == "yes"]
    result = simulate_find(X, tags, "big", 0.8, task="tags", trials=1)
    assert result.found.shape == (1, 300)
    assert result.found[0, -1] == np.sum(y == "yes")
    assert result.trials["reached"].item() <= result.stops[0] < 300


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goal": "guess"}, "no goal 'guess'"),
        ({"goal": "find", "settings": {"wanted": "maybe"}}, "Choose one of"),
        ({"goal": "count", "settings": {"margin": 2}}, "give 0.02"),
        ({"goal": "count", "budget": 0}, "budget"),
        ({"goal": "count", "batch_size": 1.5}, "batch_size"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(ActboostError, match=message):
        simulate_goal(X, y, **arguments)
