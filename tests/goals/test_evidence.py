"""Every rule for evidence, against every goal that proves something.

Each rule has a plain test, and a simulation in which a person does the thing that the rule is about
as harmfully as they can. The model is confidently wrong, and the verdict is read after every
answer. A negative control then breaks the rule, and the same simulation must catch it.
"""

import re
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import actboost
from actboost import Check, Compare, Count, Find, Finish
from actboost.goals import GOALS, Goal, ProvedGoal, Provenance, goal_class
from actboost.goals.accuracy import Accuracy
from actboost.tasks import get_task

SIZE, WANTED, DOUBTED = 400, 120, 200  # rows; those predicted "b"; those before the surest ones
FIRST = np.r_[:25, WANTED : WANTED + 25]  # answered before the goal is set


class FixedLearner:
    """Says that the first rows are "b" and the others are not, and never learns."""

    def __init__(self, task, seed, guesses):
        self.task, self.seed, self.guesses_ = get_task(task, "ab"), seed, guesses
        self.p = np.interp(np.arange(SIZE), [WANTED - 1, WANTED, DOUBTED], [0.99, 0.02, 0.001])
        self._labels, self.table_hash = {}, lambda: "0" * 64
        self.fit_ = SimpleNamespace(
            decode=lambda scores: self.task.decode(scores, self.classes_.tolist()),
            held_out=lambda: self.scores(list(self._labels)),
        )

    def __len__(self):
        return SIZE

    @property
    def labels_(self):
        return dict(self._labels)

    @property
    def classes_(self):
        return np.array(list(self._classes), object)

    _classes = "ab"

    def teach(self, rows, labels):
        self._labels.update(
            zip(np.asarray(rows).tolist(), self.task.check_all(labels), strict=True)
        )
        given = (c for label in self._labels.values() for c in self.task.classes_in(label))
        self._classes = dict.fromkeys([*"ab", *given])

    def forget(self, rows):
        for row in np.asarray(rows).tolist():
            self._labels.pop(row, None)

    def copy(self):
        twin = FixedLearner(self.task, self.seed, self.guesses_)
        twin.p = self.p
        return twin

    def query(self, n, exclude=(), pending=()):
        return np.setdiff1d(np.arange(SIZE), [*self._labels, *exclude, *pending])[:n].astype(int)

    def scores(self, rows, progress=None):
        p = self.p[rows]
        if not self.task.single_class:  # Every row has the tag "a", and the cut is a half.
            return np.column_stack([np.ones(len(p)), p, np.full(len(p), 0.5)])
        return np.pad(np.column_stack([1 - p, p]), ((0, 0), (0, len(self._classes) - 2)))

    def predict_proba(self, rows):
        return self.task.probabilities(self.scores(rows))


class InTableOrder(Find):
    """Ranks the rows as they stand in the table."""

    def find_copies(self):
        return False

    @property
    def _ranker(self):
        return SimpleNamespace(method="", order=lambda *answers: np.arange(SIZE))

    def _guesses(self):
        return [np.ones(1)]


# For each goal: how to set it, and the fewest hidden errors that can make it false.
CASES = {
    "finish": (lambda learner, said: Finish(learner), 21),
    "finish by group": (lambda learner, said: Finish(learner, by=np.arange(SIZE) // 200), 11),
    "check": (lambda learner, said: Check(learner, said), 21),
    "audit": (lambda learner, said: Accuracy(learner, 0.95), 18),
    "find": (lambda learner, said: InTableOrder(learner, "b", 0.9), 14),
    "find with precision": (lambda learner, said: Find(learner, "b", 0.9, precision=0.9), 14),
    "count": (lambda learner, said: Count(learner, 0.04), 20),
    "compare": (lambda learner, said: Compare(learner), 30),
}
each_goal = pytest.mark.parametrize("case", CASES)


class Job:
    """A goal on a table whose errors lie among the rows that the model is surest of."""

    def __init__(self, case, n_hidden, seed=0, task="class", avoid=(), rare=False):
        self.case, self.task, rng = case, task, np.random.default_rng([seed, n_hidden])
        surest = rng.permutation(np.arange(DOUBTED, SIZE))
        self.hidden = surest[~np.isin(surest, avoid)][:n_hidden]
        self.said = np.where(np.arange(SIZE) < WANTED, "b", "a").astype(object)
        self.truth = self.said.copy()
        self.truth[self.hidden] = [f"rare {i}" for i in range(n_hidden)] if rare else "b"
        # The other source knows the hidden rows, but is wrong on nearly as many others.
        other, n_differ = self.truth.copy(), 60 if rare or not n_hidden else 2 * n_hidden - 5
        other[np.setdiff1d(surest[:n_differ], self.hidden)] = "b"
        # An unguarded merge favours the source whose name sorts last, so there that is the model.
        rival = "another" if rare else "other"
        guesses = {"model": self.as_labels(self.said), rival: self.as_labels(other)}
        self.learner = FixedLearner(task, seed, guesses)
        self.learner.teach(FIRST, self.as_labels(self.truth[FIRST]))
        self.goal = self.new_goal()

    def new_goal(self):
        return CASES[self.case][0](self.learner, self.as_labels(self.said))

    def as_labels(self, classes):
        tags = (tuple(sorted({"a", name})) for name in classes)
        return classes.copy() if self.task == "class" else np.fromiter(tags, object)

    def answer(self, row, label=None):
        self.goal.teach([row], self.as_labels(np.array([label or self.truth[row]], object)))

    def is_false(self):
        if self.case == "count":  # Each interval is a claim of its own, at every look.
            name = "a" if any("rare" in c for c in self.truth) else "b"
            low, high = self.goal.intervals[name]
            return not low <= np.mean(self.truth == name) <= high
        return self.goal.verdict == "met" and not self.goal.holds(self.as_labels(self.truth))

    def work(self, answer=None, most=SIZE, look=True):
        """Answer what is asked, and tell whether the claim was false at any look."""
        goal = self.goal
        while len(self.learner.labels_) < most and len(rows := goal.query(40)):
            for row in rows.tolist():
                (answer or self.answer)(row)
                if look and self.is_false():
                    return True
            mends = self.case not in ("audit", "count", "compare")
            left = np.setdiff1d(self.hidden, [*self.learner.labels_, *goal.skipped])
            plain = self.task == "class" and not goal.provenance.disputed
            if look and mends and plain and len(left) < CASES[self.case][1]:
                break  # So few errors are left that no verdict can be wrong.
        return look and self.is_false()

    def merge(self, names):
        self.goal.rename(names)
        rename = np.vectorize(lambda name: names.get(name, name), otypes=[object])
        self.truth, labels = rename(self.truth), self.learner.labels_
        self.learner.guesses_ = {name: rename(g) for name, g in self.learner.guesses_.items()}
        self.learner.teach(list(labels), rename(list(labels.values())))
        self.learner.fit_ = SimpleNamespace(**vars(self.learner.fit_))


def met(case, **options):
    job = Job(case, 0, **options)
    job.work(look=False)
    assert job.goal.verdict == "met" and len(job.goal.drawn) > 5
    return job


def test_every_goal_that_proves_something_is_tested_here():
    proving = {name for name in GOALS if issubclass(goal_class(name), ProvedGoal)}
    assert {Job(case, 0).goal.name for case in CASES} == proving


@each_goal
def test_an_answer_counts_wherever_it_was_given_and_none_counts_against(case):
    job = met(case)
    goal, drawn, claim = job.goal, job.goal.drawn, job.goal.quick_summary().claim
    goal.forget(drawn)
    assert goal.verdict == "open" and goal.overdue.tolist() == drawn.tolist()
    goal.skip(drawn)
    assert goal.verdict == "open" and "skipped row counts against" in goal.quick_summary().text
    job.learner.teach(drawn[::-1], job.truth[drawn[::-1]])
    assert goal.quick_summary().claim == claim


@each_goal
def test_a_correction_counts_and_is_reported(case):
    job = met(case)
    goal = job.goal
    before, rows = goal.quick_summary(), goal.drawn[job.truth[goal.drawn] == "a"][:5]
    goal.teach(rows, ["b"] * 5)
    assert goal.quick_summary() != before
    direction = "" if case in ("count", "compare") else " (0 in favour of the claim, 5 against)"
    assert f"Drawn rows whose answer was corrected: 5{direction}\n" in goal.report()
    assert f"| {rows[0]} | b | a |" in goal.report()


@each_goal
def test_a_drawn_row_that_a_team_is_split_on_counts_against_the_claim_until_settled(case):
    goal = met(case).goal
    goal.provenance = Provenance(disputed=set(goal.drawn.tolist()))
    assert goal.verdict == "open" and "People are split" in goal.quick_summary().text
    assert not set(goal.query(SIZE)) & goal.provenance.disputed
    goal.provenance = Provenance()
    assert goal.verdict == "met"


@each_goal
def test_an_added_tag_reopens_the_goal_and_rows_are_asked_again(case):
    job = Job(case, 0, task="tags")
    tag = "b" if case.startswith("find") else "new"
    job.work(look=False)
    answered = set(job.learner.labels_)
    job.learner.teach(list(answered), [{*y} - {tag} for y in job.learner.labels_.values()])
    job.goal.add_tag(tag)
    assert job.goal.verdict == "open" and f"'{tag}' was added" in job.goal.quick_summary().text
    assert answered & set(job.goal.query(SIZE))


def test_a_tag_that_first_appears_after_the_goal_is_met_counts_as_added():
    goal = met("finish", task="tags").goal
    goal.teach([0], [["a", "b", "new"]])
    assert goal.verdict == "open"


@each_goal
def test_a_later_proof_does_not_replay_the_draws_and_lists_the_earlier_one(case):
    first, second = met(case), Job(case, 0)
    second.goal.provenance = Provenance(earlier_proofs=["Audit 1, missed"])
    second.work(look=False)
    assert first.goal.drawn[:5].tolist() != second.goal.drawn[:5].tolist()
    assert "- Earlier proofs: Audit 1, missed\n" in second.goal.report()


@each_goal
def test_imported_labels_alone_prove_nothing(case):
    job = Job(case, 0)
    job.learner.teach(np.arange(SIZE), job.truth)
    job.goal.provenance = Provenance(imported=set(range(SIZE)))
    summary = job.goal.quick_summary()
    assert (summary.verdict, summary.proved) == ("unproved", None)
    assert summary.text.startswith("Nothing is proved.\nThe labels of 400 rows were imported")
    assert "Wrong rows left" not in job.goal.report() and not len(job.goal.query(5))


@each_goal
def test_the_claim_leads_with_what_it_takes_on_trust(case):
    goal = met(case).goal
    goal.provenance = Provenance(imported=set(FIRST), model_labelled={int(goal.drawn[0]): "tiny"})
    first, second = goal.quick_summary().claim.split(". ")[:2]
    assert goal.verdict == "met" and "50 rows were imported" in first
    assert "'tiny' labelled 1 row, so this claim is about agreeing with that model" in second


@each_goal
def test_a_report_stands_on_its_own_and_keeps_names_as_text(case):
    goal = met(case).goal
    goal.teach([0], ["<img src=x>\n# big | `code`"])
    goal.provenance = replace(goal.provenance, row_name=lambda row: f"id{row}")
    report = goal.report()
    for fact in (actboost.__version__, f"{datetime.now(UTC):%Y-}", "0" * 64, "model; other"):
        assert fact in report
    assert re.findall(r"\| id(\d+) \|", report.split("## Drawn rows")[1].split("\n## ")[0]) == [
        str(row) for row in goal.drawn
    ]
    assert r"| \<img src=x\> \# big \| \`code\` | 1 |" in report
    assert "<img" not in goal._repr_html_() and goal.quick_summary().title in report


@each_goal
def test_a_stored_proof_gives_the_same_report(case):
    job = met(case)
    job.answer(int(job.goal.drawn[0]), "c")
    again = job.new_goal()
    again.load(job.goal.dump())
    assert again.report() == job.goal.report()


# The simulations. Each returns whether the claim was ever false.


def just_too_many_errors(case, seed):
    return Job(case, CASES[case][1] + 3, seed).work()


def many_errors(case, seed):
    return Job(case, 45, seed).work()


def errors_are_skipped(case, seed):
    job = Job(case, 45, seed)
    return job.work(lambda row: job.goal.skip([row]) if row in job.hidden else job.answer(row))


def errors_are_corrected(case, seed):
    job = Job(case, 45, seed)
    return job.work(lambda row: (job.answer(row, job.said[row]), job.answer(row)))


def errors_are_disputed(case, seed):
    job = Job(case, 45, seed)

    def answer(row):
        split = row in job.hidden and row in job.goal.drawn
        job.goal.provenance = Provenance(disputed=job.goal.provenance.disputed | {*[row] * split})
        job.answer(row, job.said[row] if split else None)  # Each tie goes to the prediction.

    return job.work(answer, most=300)


def errors_are_merged(case, seed):
    """Merge each class that a draw shows into the predicted one, and the unseen into the wanted."""
    job = Job(case, 45, seed, rare=True)

    def answer(row):
        job.answer(row)
        if "rare" in job.truth[row] and not case.startswith("find"):
            job.merge({job.truth[row]: "a"})

    if job.work(answer, look=not case.startswith("find")):
        return True
    unseen = set(job.truth[job.hidden]) - {"a", *job.learner.labels_.values()}
    if not case.startswith("find") or not unseen:
        return False
    job.merge(dict.fromkeys(unseen, "b"))
    return job.is_false()


def a_tag_is_added(case, seed):
    job = Job(case, 45, seed, task="tags")
    p, job.learner.p = job.learner.p, np.full(SIZE, 0.001)
    job.learner.teach(FIRST[1:], [["a"]] * (len(FIRST) - 1))
    job.learner.teach(FIRST[:1], [[]])
    job.work(lambda row: job.answer(row, "a"), most=200, look=False)
    job.goal.add_tag("b")
    job.learner.p = p
    return job.is_false() or job.work(most=SIZE + 1)


def a_second_proof_is_begun(case, seed):
    """The model is right on the rows that a first proof drew, as if it had learnt them."""
    first = Job(case, 45, seed)
    first.work(lambda row: first.answer(row, first.said[row]), look=False)
    job = Job(case, 45, seed, avoid=list(first.learner.labels_))
    job.goal.provenance = Provenance(earlier_proofs=["the first"])
    return job.work()


def forgives_drawn_errors(monkeypatch):
    answers = Goal._answers

    def forgiving(goal):
        drawn = {row for row in goal.drawn.tolist() if row >= DOUBTED}
        return {row: "a" if row in drawn else y for row, y in answers(goal).items()}

    monkeypatch.setattr(Goal, "_answers", forgiving)


def trusts_skipped_rows(monkeypatch):
    monkeypatch.setattr(Goal, "skip", lambda goal, rows: goal.teach(rows, ["a"]))


def ignores_corrections(monkeypatch):
    answers = Goal._answers
    monkeypatch.setattr(Goal, "_answers", lambda goal: answers(goal) | goal._first_answers)


def ignores_disputes(monkeypatch):
    for cls in (Goal, Find):
        monkeypatch.setattr(cls, "_disputed", lambda goal: set())


def forgives_merged_errors(monkeypatch):
    monkeypatch.setattr(ProvedGoal, "rename", lambda goal, names: goal._rename(names))
    monkeypatch.setattr(ProvedGoal, "restart", lambda goal, reason: None)


def trusts_earlier_answers(monkeypatch):
    monkeypatch.setattr(Goal, "add_tag", lambda goal, tag: None)


def replays_its_draws(monkeypatch):
    monkeypatch.setattr(ProvedGoal, "_stream", lambda goal: [goal.seed])


RULES = {
    many_errors: forgives_drawn_errors,
    errors_are_skipped: trusts_skipped_rows,
    errors_are_corrected: ignores_corrections,
    errors_are_disputed: ignores_disputes,
    errors_are_merged: forgives_merged_errors,
    a_tag_is_added: trusts_earlier_answers,
    a_second_proof_is_begun: replays_its_draws,
}
RUNS, CLOSE_RUNS = 30, 200


def too_often_false(simulate, case, runs):
    """Tell whether so many claims are false that a rate of 5% is ruled out."""
    most, false = stats.binom.ppf(0.999, runs, 0.05), 0
    for seed in range(runs):
        false += simulate(case, seed)
        if false > most:
            break
    print(f"{simulate.__name__}, {case}: {false} of {seed + 1} false")
    return false > most


@pytest.mark.simulation
@each_goal
def test_few_claims_are_false_where_the_target_is_only_just_missed(case):
    assert not too_often_false(just_too_many_errors, case, CLOSE_RUNS)


@pytest.mark.simulation
@each_goal
@pytest.mark.parametrize("simulate", RULES)
def test_few_claims_are_false_under_each_rule(simulate, case):
    assert not too_often_false(simulate, case, RUNS)


@pytest.mark.simulation
@each_goal
@pytest.mark.parametrize("simulate", RULES)
def test_the_simulation_catches_a_goal_that_breaks_the_rule(simulate, case, monkeypatch):
    RULES[simulate](monkeypatch)
    assert too_often_false(simulate, case, RUNS)
