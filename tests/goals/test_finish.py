import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, ActiveLearner, Finish

SIZE = 1500


def work(goal, truth, until=lambda: False, batch=40):
    while goal.verdict == "open" and not until():
        rows = goal.query(batch)
        assert 0 < len(rows) <= batch
        assert len(set(rows) - set(goal.learner.labels_)) == len(rows)
        goal.teach(rows, truth[rows])


@pytest.fixture
def job(stubborn):
    rng = np.random.default_rng(0)
    doubts = rng.beta(0.3, 6, SIZE).clip(1e-3, 0.45)
    return Finish(stubborn(doubts)), np.where(rng.random(SIZE) < doubts, "b", "a")


def test_a_real_learner_finishes_with_a_small_part_of_the_table():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    truth = (X[:, 0] + X[:, 1] > 0).astype(int)
    goals = [Finish(ActiveLearner(X, random_state=seed)) for seed in (3, 2, 1, 0)]
    for goal in goals:
        assert (goal.summary().stage, goal.proved, goal.safe.sum()) == ("learning", 0, 0)
        work(goal, truth)
        assert np.mean(goal.labels == truth) >= goal.proved >= 0.95
    assert np.mean([len(goal.learner.labels_) for goal in goals]) < 250
    assert not len(goal.query(5)) and goal.safe.all()
    assert goal.summary().needed == (0, 0)
    assert f"at least {goal.proved:.1%}" in goal.report() and "- Seed: 0" in goal.report()


@pytest.mark.parametrize(("size", "accuracy", "classes"), [(3, 0.95, 2), (60, 1, 2), (400, 0.9, 1)])
def test_it_always_ends(size, accuracy, classes):
    rng = np.random.default_rng(0)
    goal = Finish(ActiveLearner(rng.random((size, 2))), accuracy)
    truth = rng.integers(classes, size=size)
    work(goal, truth)
    assert np.mean(goal.labels == truth) >= accuracy


def test_asking_again_gives_the_same_draws_and_pending_rows_are_not_asked(job):
    goal, truth = job
    work(goal, truth, until=lambda: goal.proving)
    rows = goal.query(20)
    assert set(goal.query(20)) == set(rows)
    assert not set(goal.query(20, pending=rows)) & set(rows)


def test_a_restored_goal_goes_on_exactly_as_the_first(job, stubborn):
    goal, truth = job
    work(goal, truth, until=lambda: goal.proving)
    twin = Finish(stubborn(goal.learner.doubts, seed=9))
    twin.teach(list(goal.learner.labels_), goal.learner.labels_.values())
    twin.load(goal.dump())
    work(goal, truth)
    work(twin, truth)
    assert list(twin.learner.labels_) == list(goal.learner.labels_)
    assert twin.report() == goal.report()


def test_undoing_or_correcting_answers_reopens_the_goal(job):
    goal, truth = job
    last = []
    while goal.verdict == "open":
        rows = goal.query(40)
        last += rows.tolist() if goal.proving else []
        goal.teach(rows, truth[rows])
    bound = goal.bound
    goal.forget(last)
    assert goal.verdict == "open"
    goal.teach(last[::-1], ["a new class"] * len(last))
    assert goal.verdict == "open"
    goal.teach(last, truth[last])
    assert goal.bound == bound


def test_skipped_rows_count_as_wrong_and_are_not_asked(job):
    goal, truth = job
    goal.skip(np.arange(100))
    while len(rows := goal.query(500)):
        assert rows.min() >= 100
        goal.teach(rows, truth[rows])
    assert (goal.verdict, goal.bound) == ("open", 100)
    assert "Only skipped rows are left" in goal.summary().notes[-1]
    goal.teach(np.arange(25), truth[:25])
    assert goal.verdict == "met"


def test_added_rows_count_as_wrong_until_the_proof_reaches_them(job, stubborn):
    goal, truth = job
    work(goal, truth)
    grown = Finish(stubborn(np.append(goal.learner.doubts, np.full(300, 0.01))))
    grown.teach(list(goal.learner.labels_), goal.learner.labels_.values())
    grown.load(goal.dump())
    assert (grown.verdict, grown.bound) == ("open", goal.bound + 300)
    work(grown, np.append(truth, ["a"] * 300))
    asked = np.array([*grown.learner.labels_.keys() - goal.learner.labels_.keys()])
    assert len(asked) < 60 and np.mean(asked >= SIZE) > 0.7


def test_predictions_that_the_model_learns_are_wrong_start_afresh(stubborn):
    learner, truth = stubborn(np.full(SIZE, 0.005)), np.where(np.arange(SIZE) % 3 == 0, "b", "a")
    goal = Finish(learner)
    work(goal, truth, until=lambda: goal.proving, batch=10)
    learner.says[:] = truth
    work(goal, truth)
    assert np.mean(goal.labels == truth) == 1
    assert list(learner.labels_.values()).count("b") < (truth == "b").sum() / 2


def test_stopping_early_keeps_the_part_that_is_proved(stubborn):
    first = Finish(stubborn(np.full(3000, 0.001)), accuracy=0.97)
    truth = np.where(np.arange(4000) < 3000, "a", "b")
    work(first, truth)
    goal = Finish(stubborn(np.full(4000, 0.001)), accuracy=0.95)
    goal.teach(list(first.learner.labels_), first.learner.labels_.values())
    goal.load(first.dump())
    assert goal.verdict == "open" and goal.safe[:3000].all()
    assert np.mean((goal.labels == truth)[goal.safe]) >= 0.95 > np.mean(goal.labels == truth)


def test_a_higher_accuracy_costs_more(job):
    goal, truth = job
    work(goal, truth, until=lambda: len(goal.learner.labels_) >= 40)
    costs = [goal.needed(level) for level in (0.9, 0.95, 0.99)]
    assert costs[0] < costs[1] < costs[2]


def test_the_range_of_answers_needed_mostly_comes_true(job):
    first, truth = job
    hits = 0
    for seed in range(10):
        goal = Finish(type(first.learner)(first.learner.doubts, seed))
        work(goal, truth, until=lambda goal=goal: len(goal.learner.labels_) >= 40)
        before, (low, high) = len(goal.learner.labels_), goal.needed()
        work(goal, truth)
        hits += low <= len(goal.learner.labels_) - before <= high
    assert hits >= 7


def test_bad_arguments_name_the_remedy(job):
    with pytest.raises(ActboostError, match=r"For 95%, give 0\.95"):
        Finish(job[0].learner, accuracy=95)
    with pytest.raises(ActboostError, match="needs an ActiveLearner"):
        Finish(np.zeros((3, 2)))
    with pytest.raises(ActboostError, match="same table"):
        Finish(ActiveLearner([[0], [1]])).load(job[0].dump())


def test_the_table_has_the_type_of_the_answers():
    goal = Finish(ActiveLearner(np.arange(20.0)[:, None]))
    goal.teach([0, 19], [0, 1])
    assert goal.labels.dtype == goal.learner.predict().dtype != object


def test_a_small_bad_group_cannot_hide_behind_a_large_good_one(stubborn):
    group = np.where(np.arange(SIZE) < 1400, "English", "Welsh")
    truth = np.where((group == "Welsh") & (np.arange(SIZE) % 4 == 0), "b", "a")
    whole, grouped = (Finish(stubborn(np.full(SIZE, 0.002)), by=by) for by in (None, group))
    work(whole, truth)
    work(grouped, truth)
    right = [np.mean((goal.labels == truth)[group == "Welsh"]) for goal in (whole, grouped)]
    assert right[0] < 0.95 <= right[1] and len(grouped.learner.labels_) < 400
    english, welsh = grouped.quick_summary().tables[0].rows
    assert (english[:2], welsh[:2]) == (["English", 1400], ["Welsh", 100])
    assert grouped.proved == min(english[3], welsh[3]) >= 0.95


def test_groups_come_from_a_column_that_the_model_ignores_and_have_a_limit():
    table = pl.DataFrame({"x": np.arange(200.0), "site": ["north", "south", "", None] * 50})
    learner = ActiveLearner(table, column_types={"site": "ignore"})
    groups = Finish(learner, by="site").quick_summary().tables[0].rows
    assert [row[:2] for row in groups] == [["north", 50], ["south", 50], ["(blank)", 100]]
    with pytest.raises(ActboostError, match="200 groups, and the limit is 100"):
        Finish(learner, by="x")


def test_the_report_names_a_class_that_the_overall_figure_hides(stubborn):
    rng = np.random.default_rng(0)
    doubts = np.where(rng.random(4000) < 0.1, 0.25, 0.002)
    truth = np.where(rng.random(4000) < doubts, "b", "a")
    goal = Finish(stubborn(doubts))
    work(goal, truth)
    (name, _, estimate), common = goal.summary().tables[0].rows
    assert name == "b" and common[2] > 0.99
    assert estimate == pytest.approx(np.mean(goal.labels[truth == "b"] == "b"), abs=0.15)
    assert "Estimate, not proof: the overall figure hides the class 'b'" in goal.report()
