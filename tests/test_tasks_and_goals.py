"""Every task and every goal, two toy ones among them, go through a whole job in the same way."""

import json

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, Project, goals, simulate, tasks
from actboost.engine.numbers import NumberFit
from actboost.goals import Goal, Setting, Summary
from actboost.simulation import simulate_goal

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")


class Duration(tasks.Task):
    """A label is written as hours and minutes. A prediction is right within ten minutes."""

    name = "duration"

    def parse(self, text):
        hours, _, minutes = text.strip().partition(":")
        if not (hours.isdigit() and minutes.isdigit()):
            raise ActboostError(f"{text!r} is not a duration. Write one such as 1:30.")
        return 60 * int(hours) + int(minutes)

    def format(self, label):
        return "{}:{:02}".format(*divmod(round(label), 60))

    def fit(self, context, labels):
        return NumberFit(context, labels, self.is_ready(labels.values()))

    def decode(self, scores, classes):
        return scores[:, 0]

    def error_probability(self, scores):
        return tasks.Numbers(tolerance=10).error_probability(scores)

    def loss(self, predicted, answers):
        return tasks.Numbers(tolerance=10).loss(predicted, answers)


class Sample(Goal):
    """Label a share of the rows, chosen at random once and for all."""

    name, question = "sample", "Label a random share of the rows"
    SETTINGS = (Setting("share", "share", "Share of the rows", "The share to label.", 0.1),)

    def __init__(self, learner, share=0.1):
        super().__init__(learner)
        self.share, self._order = share, np.zeros(0, int)

    @property
    def verdict(self):
        return "met" if len(self._order) and not self._left(self._askable()).size else "open"

    def quick_summary(self):
        claim = f"{len(self._left(self._answered()))} rows of the sample are labelled."
        return Summary(f"Label {self.share:.0%} of the rows", self.verdict, "sampling", claim)

    def _choose(self, n, free, pending):
        if not len(self._order):  # Unseeded, so only the stored state can repeat it.
            size = round(self.share * len(free))
            self._order = np.random.default_rng().permutation(len(free))[:size]
        return self._left(free)[:n]

    def _left(self, mask):
        return self._order[mask[self._order]]

    def state(self):
        return {"order": self._order}

    def restore(self, state):
        self._order = state["order"]


N = 100
X = np.random.default_rng(0).uniform(-1, 1, (N, 2))
TABLE = pl.DataFrame(X, schema=["x", "y"])
# Each task's true labels, as people would write them.
TRUTH = {
    "class": ["high" if x > 0.2 else "low" for x in X[:, 0]],
    "number": [str(round(100 + 30 * x)) for x in X[:, 0]],
    "tags": ["|".join(np.array(["high", "wide"])[row > 0.2]) or "(none)" for row in X],
    "duration": [Duration().format(100 + 30 * x) for x in X[:, 0]],
}
SETTINGS = {
    "finish": {"accuracy": 0.8},
    "find": {"wanted": "high", "recall": 0.8},
    "count": {"margin": 0.15},
    "compare": {"margin": 0.1},
    "audit": {"target": 0.5},
    "check": {"accuracy": 0.8},
    "maximize": {},
    "minimize": {},
    "sample": {"share": 0.5},
}
TASKS = tasks.TASKS | {"duration": Duration}
GOALS = {name: goals.goal_class(name) for name in goals.GOALS} | {"sample": Sample}
JOBS = [(t, g) for t in TASKS for g in GOALS if GOALS[g].suits(TASKS[t]())]


@pytest.fixture(autouse=True)
def toys():
    tasks.register(Duration)
    goals.register(Sample)
    yield
    del tasks.TASKS["duration"], goals.GOALS["sample"]


def settings_of(task, goal):
    asks = task == "number" and any(s.kind == "tolerance" for s in GOALS[goal].SETTINGS)
    return SETTINGS[goal] | ({"tolerance": 10} if asks else {})


def spoilt(task, every):
    """Return the true labels, with some taken from another row."""
    return [TRUTH[task][row - 1 if row % every == 0 else row] for row in range(N)]


def sources(task):
    return {"good": spoilt(task, 20), "poor": spoilt(task, 1)}


def answer(project, task, batch, who):
    labels = [TRUTH[task][int(row_id) - 1] for row_id in batch["row_id"]]
    project.teach(batch.with_columns(label=pl.Series(labels, dtype=pl.String)), who=who)


def test_the_suite_knows_every_task_and_goal():
    assert (TRUTH.keys(), SETTINGS.keys()) == (TASKS.keys(), GOALS.keys())
    assert ({t for t, _ in JOBS}, {g for _, g in JOBS}) == (set(TASKS), set(GOALS))


@pytest.mark.parametrize("name", TASKS)
def test_a_task_keeps_settles_and_predicts_its_labels(name, tmp_path):
    task, truth = tasks.get_task(name), TRUTH[name]
    assert [task.format(task.parse(text)) for text in truth] == truth
    project = Project.create(TABLE, tmp_path / "p.actboost", task=name, team=True)
    project.teach({row + 1: truth[row] for row in range(40)}, who="ann")
    other = max(truth, key=lambda text: (text != truth[0], text))
    project.teach({1: other, 2: truth[1]}, who="bob")
    assert project.team().conflicts()["row_id"].to_list() == ["1"]
    project.teach({1: truth[0]}, who="cy")

    project = Project(project.path)
    assert [task.format(project.labels[str(row + 1)]) for row in range(40)] == truth[:40]
    assert project.review(3).height == 3
    sent = project.export(tmp_path / "all.csv")
    assert sent["source"].to_list() == ["given"] * 40 + ["predicted"] * 60
    judge = task.within(10 if task.ordered else None)
    assert judge.loss(task.check_all(sent["label"]), task.check_all(truth)).mean() < 0.15
    assert project.predict(TABLE[40:])["label"].equals(sent["label"][40:])
    # An export that comes back teaches only the prediction that was changed.
    back = pl.read_csv(tmp_path / "all.csv", infer_schema=False)
    changed = max(truth, key=lambda text: (text != truth[50], text))
    back[50, "label"] = changed
    assert project.teach(back).labelled == 1
    assert task.format(project.labels["51"]) == changed

    result = simulate(TABLE, truth, ["auto"], task=name, trials=1, budget=12, n_jobs=1)
    assert result.summary.height == 1


@pytest.mark.parametrize(("task", "goal"), JOBS)
def test_a_team_reaches_a_goal_over_restarts(task, goal, tmp_path):
    path, table, options = tmp_path / "p.actboost", TABLE, {}
    if goal == "check":
        table, options = TABLE.with_columns(old=pl.Series(spoilt(task, 20))), {"check": "old"}
    project = Project.create(table, path, task=task, team=True, **options)
    if task == "tags":
        project.set_classes(["high", "wide"])
    for source, guesses in sources(task).items() if goal == "compare" else ():
        project.guess(dict(enumerate(guesses, 1)), source=source)
    if goal == "audit":
        answer(project, task, project.next(30, who="ann"), "ann")
    project.set_goal(goal, **settings_of(task, goal))

    for who in ["ann", "bob"] * 10:
        project = Project(path)
        if project.goal(estimates=False)["verdict"] != "open":
            break
        batch = project.next(25, who=who)
        assert 0 < len(batch) == batch["row_id"].n_unique()
        answer(project, task, batch, who)

    ended = Project(path).goal()
    assert (ended["kind"], ended["verdict"]) == (goal, "met")
    assert ended["claim"] == project.goal()["claim"]
    assert json.loads(json.dumps(project.status()))["goal"]["verdict"] == "met"
    assert "Table (SHA-256)" in project.goal_report()
    assert project.export().height > 0  # A count exports its shares, unless asked for the rows.
    given = project.export(latest=True).filter(source="given")
    assert sorted(given["row_id"]) == sorted(project.labels)
    texts = [project.task.format(project.task.check(label)) for label in given["label"]]
    assert texts == [TRUTH[task][int(row_id) - 1] for row_id in given["row_id"]]
    if goal == "sample":
        assert len(given) == N // 2


@pytest.mark.parametrize(("task", "goal"), JOBS)
def test_a_goal_is_simulated(task, goal):
    settings, guesses = settings_of(task, goal), sources(task) if goal == "compare" else None
    if goal == "check":
        settings["old_labels"] = spoilt(task, 20)
    result = simulate_goal(
        TABLE, TRUTH[task], goal, settings, trials=1, batch_size=25, task=task, guesses=guesses
    )
    assert (result.summaries[0].verdict, result.held.tolist()) == ("met", [True])
    assert result.findings()
