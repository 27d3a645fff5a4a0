"""Count and Compare. The rules that they share with other goals are in test_evidence.py."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from actboost import ActboostError, ActiveLearner, Compare, Count
from actboost.goals.proof.sums import Sums
from actboost.simulation.driver import play
from actboost.tasks import get_task

SIZE = 600


class Forecaster:
    """Gives fixed probabilities for its first classes, and never learns."""

    def __init__(self, p, seed=0, guesses=None, classes="ab"):
        self.p, self.seed, self.guesses_ = (
            np.column_stack([1 - p, p]) if p.ndim == 1 else p,
            seed,
            guesses or {},
        )
        self.task, self.labels_, self.fit_ = get_task("class"), {}, object()
        self.classes, self.table_hash = list(classes), str

    def __len__(self):
        return len(self.p)

    @property
    def classes_(self):
        return np.array([*dict.fromkeys([*self.classes, *self.labels_.values()])], object)

    def teach(self, rows, labels):
        self.labels_ = self.labels_ | dict(zip(np.asarray(rows).tolist(), labels, strict=True))

    def forget(self, rows):
        self.labels_ = {row: y for row, y in self.labels_.items() if row not in rows}

    def query(self, n, exclude=(), pending=()):
        order = np.argsort(self.p.max(axis=1), kind="stable")
        return order[~np.isin(order, [*self.labels_, *exclude, *pending])][:n]

    def scores(self, rows):
        return np.pad(self.p[rows], ((0, 0), (0, len(self.classes_) - self.p.shape[1])))

    predict_proba = scores


def named(is_b):
    return np.where(is_b, "b", "a").astype(object)


def fair(seed=0, size=SIZE):
    """Return well calibrated probabilities, and the truth."""
    rng = np.random.default_rng(seed)
    p = rng.beta(0.2, 0.2, size)
    return p, named(rng.random(size) < p)


def finish(goal, truth, batch_size=20):
    return sum(map(len, play(goal, truth, batch_size)))


def sources(truth, errors, seed=0):
    """Return guesses that are wrong on exactly these numbers of rows."""
    rng = np.random.default_rng(seed)
    wrong = {f"s{i}": rng.permutation(len(truth)) < n for i, n in enumerate(errors)}
    return {name: named((truth == "b") ^ flips) for name, flips in wrong.items()}


def comparing(errors, seed=0, **settings):
    p, truth = fair(seed)
    return Compare(Forecaster(p, seed, sources(truth, errors, seed)), **settings), truth


# Count


def test_a_good_model_saves_answers_and_a_wrong_one_only_costs_them():
    (p, truth), answers = fair(size=2000), []
    for forecast in (p, np.full(2000, 0.5), 1 - p):
        goal = Count(Forecaster(forecast), 0.03)
        answers.append(finish(goal, truth))
        low, high = goal.intervals["b"]
        assert goal.verdict == "met" and high - low <= 0.06 + 1e-9
        assert low <= goal.estimates["b"] <= high
        assert goal.intervals["a"] == pytest.approx((1 - high, 1 - low))
    assert answers[0] < 0.6 * answers[1] and answers[2] < 0.7 * 2000


@pytest.mark.parametrize("n", [1, 7, 500])
def test_batches_are_within_n_and_repeat_no_row_even_while_others_are_out(n):
    p, truth = fair()
    goal, asked, out = Count(Forecaster(p), 0.06, by=np.arange(SIZE) % 2), [], []
    while goal.verdict == "open":
        rows = goal.query(n, pending=out, exclude=[0, 1]).tolist()
        assert len(rows) <= n and (rows or out)
        goal.teach(out, truth[out])
        asked, out = asked + rows, rows
    assert len(set(asked) - {0, 1}) == len(asked) < 0.7 * SIZE


def test_groups_have_their_own_shares_and_a_small_one_is_read_whole():
    p, truth = fair()
    groups = np.where(np.arange(SIZE) < 5, "few", np.where(np.arange(SIZE) % 2, "odd", None))
    goal = Count(Forecaster(p), 0.08, by=groups)
    finish(goal, truth)
    assert goal.intervals["few", "b"] == (np.mean(truth[:5] == "b"),) * 2
    table = goal.export_plan().table
    assert table.columns == ("group", "class", "estimate", "low", "high")
    assert [row[0] for row in table.rows[::2]] == ["few", "odd", "(blank)"]
    assert goal.holds(truth) and not goal.holds(named(np.arange(SIZE) % 2))


def test_a_class_that_appears_late_or_never_has_an_interval():
    p, truth = fair()
    truth[np.argsort(p)[:60]] = "c"
    goal = Count(Forecaster(p), 0.04)
    finish(goal, truth)
    assert goal.intervals["c"][0] <= 0.1 <= goal.intervals["c"][1]
    assert "d" not in goal.intervals and goal.intervals["d"][0] == 0 < goal.intervals["d"][1] < 0.08


@pytest.mark.parametrize("taught_first", [False, True])
def test_a_new_name_keeps_the_draws_and_a_merge_does_not(taught_first):
    p, truth = fair()
    goal = Count(learner := Forecaster(p), 0.05)
    finish(goal, truth)
    before, rows = goal.intervals["b"], list(learner.labels_)
    if not taught_first:
        goal.rename({"b": "c"})
    learner.classes, truth[truth == "b"] = ["a", "c"], "c"
    learner.teach(rows, truth[rows])
    if taught_first:
        goal.rename({"b": "c"})
    assert goal.intervals["c"] == before
    goal.rename({"c": "a"})
    assert not goal.proving and "classes were merged" in goal.quick_summary().text


@pytest.mark.parametrize(("added", "begins_anew"), [(100, False), (1400, True)])
def test_added_rows_catch_up_unless_they_are_most_of_the_table(added, begins_anew):
    p, truth = fair(size=1000 + added)
    truth[1000:] = "b"
    old = Count(Forecaster(p[:1000]), 0.04)
    first = finish(old, truth)
    goal = Count(Forecaster(np.where(np.arange(len(p)) < 1000, p, 0.99)), 0.04)
    goal.learner.labels_ = old.learner.labels_
    goal.load(old.dump())
    assert goal.verdict == "open"
    more = finish(goal, truth)
    assert goal.holds(truth) and ("was added after" in goal.report()) == begins_anew
    assert begins_anew or more < first / 3


def test_a_restart_changes_nothing_and_other_groups_begin_anew():
    (p, truth), by = fair(), np.arange(SIZE) % 2
    goal = Count(Forecaster(p), 0.05, by)
    list(play(goal, truth, 20, 120))
    again, other = Count(goal.learner, 0.05, by), Count(goal.learner, 0.05, np.sort(by))
    again.load(goal.dump())
    other.load(goal.dump())
    assert again.intervals == goal.intervals and again.query(9).tolist() == goal.query(9).tolist()
    assert not other.proving and "the groups changed" in other.quick_summary().text


def test_the_stored_state_does_not_grow_with_rows_times_classes():
    rng = np.random.default_rng(0)
    p = rng.dirichlet([0.05] * 40, 30_000).astype(np.float32)
    goal = Count(Forecaster(p, classes=range(40)))
    finish(goal, p.argmax(axis=1).tolist(), 200)
    assert goal.verdict == "met" and len(goal.dump()) < p.nbytes / 10


def test_a_few_skips_are_made_up_for_and_too_many_are_explained():
    p, truth = fair(size=1000)
    for every, verdict in ((50, "met"), (5, "open")):
        goal = Count(Forecaster(p), 0.04)
        while len(rows := goal.query(100)):
            goal.skip(rows[rows % every == 0])
            goal.learner.teach(rows[rows % every > 0], truth[rows[rows % every > 0]])
        assert goal.verdict == verdict and goal.holds(truth)
        assert verdict == "open" or len(goal.learner.labels_) < 600
    assert "Only skipped rows are left" in goal.quick_summary().text


def test_costs_of_other_margins_are_in_order_and_come_true():
    p, truth = fair(size=3000)
    goal = Count(Forecaster(p), 0.02)
    given = sum(map(len, play(goal, truth, 20, 200)))
    summary = goal.summary()
    highs = [cost["needed"][1] for cost in summary.details["costs"]]
    assert highs == sorted(set(highs)) and "Estimate, not proof" in summary.opinion
    assert given == 200 and summary.needed[0] <= finish(goal, truth) <= summary.needed[1]


def test_tags_are_counted_by_a_column_with_the_real_model():
    x = np.random.default_rng(0).random(300)
    X = pd.DataFrame({"x": x, "side": np.where(np.arange(300) % 2, "left", "right")})
    truth = [["big"] * int(value > 0.6) + ["not small"] * int(value > 0.2) for value in x]
    goal = Count(ActiveLearner(X, task="tags"), 0.1, by="side")
    assert finish(goal, truth, 40) < 200 and goal.holds(truth)
    low, high = goal.intervals["left", "big"]
    assert low <= np.mean(x[1::2] > 0.6) <= high
    goal.rename({"big": "not small"})
    assert "tags were merged" in goal.quick_summary().text


# Compare


def test_only_rows_that_differ_are_asked_and_a_lost_source_is_dropped():
    goal, truth = comparing([30, 50, 280])
    finish(goal, truth, 5)
    guesses, asked = goal.learner.guesses_, list(goal.learner.labels_)
    close = guesses["s0"] != guesses["s1"]
    assert goal.winner == "s0" and goal.holds(truth)
    assert (close | (guesses["s0"] != guesses["s2"]))[asked].all() and close[asked[-5:]].all()
    for other, lead in (("s1", 20), ("s2", 250)):
        low, high = goal.differences["s0", other]
        assert -0.01 <= low <= lead / SIZE <= high
        assert goal.differences[other, "s0"] == (-high, -low)


def test_the_report_lists_the_winners_errors():
    goal, truth = comparing([100, 140])
    finish(goal, truth)
    wrong = [r for r, y in goal.learner.labels_.items() if goal.learner.guesses_["s0"][r] != y]
    listed = goal.report().split("## Rows on which s0 was wrong")[1].split("\n## ")[0]
    assert wrong and [int(line.split("|")[1]) for line in listed.split("\n")[6:-1]] == wrong


def test_sources_that_hardly_differ_need_no_answer_and_a_tie_is_within_the_margin():
    goal, _ = comparing([0, 5])
    assert goal.verdict == "met" and "From the answers alone" in goal.quick_summary().claim
    goal, truth = comparing([90, 90], margin=0.03)
    assert goal.winner is None and finish(goal, truth) < 140
    assert "within 3 points of the most accurate" in goal.quick_summary().claim


def test_new_guesses_begin_a_new_proof_and_a_new_name_does_not():
    goal, truth = comparing([100, 140])
    finish(goal, truth)
    learner, state = goal.learner, goal.dump()
    learner.guesses_ = {name: np.where(g == "a", "A", g) for name, g in learner.guesses_.items()}
    (renamed := Compare(learner)).load(state)
    assert renamed.proving
    learner.guesses_, learner.fit_ = sources(truth, [140, 100], seed=1), object()
    (changed := Compare(learner)).load(state)
    for each in (goal, changed):
        assert "the guesses changed" in each.quick_summary().text and not each.proving


def test_tags_and_missing_guesses_are_compared_with_the_real_model():
    x = np.random.default_rng(0).random(200)
    truth = [["big", "any"] if value > 0.5 else ["any"] for value in x]
    gaps = [None if row % 3 == 0 else tags for row, tags in enumerate(truth)]
    guesses = {"gaps": gaps, "whole": truth, "unused": [["any"]] * 200}
    learner = ActiveLearner(x[:, None], task="tags", guesses=guesses)
    goal = Compare(learner, sources=["gaps", "whole"])
    assert finish(goal, truth, 10) < 40 and goal.winner == "whole"
    assert all(row % 3 == 0 for row in learner.labels_)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda learner: Count(learner, 2), "give 0.02"),
        (lambda learner: Count(learner, 0.5), "give 0.005"),
        (lambda learner: Count(learner, by=[1, 2]), "a group for each"),
        (lambda _: Count(ActiveLearner([[0.0], [1.0]], task="number")), "classes and tags"),
        (lambda learner: Compare(learner, sources=["s0", "x"]), "no source of guesses 'x'"),
        (lambda learner: Compare(learner, sources="s0"), "needs 2 to"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ActboostError, match=message):
        make(comparing([9, 9])[0].learner)


# Simulations. Each world returns a goal, the truth, and a test of whether the claim is false.


def missing(goal, truth, key="b", rows=slice(None)):
    share = np.mean(truth[rows] == "b")
    return goal, truth, lambda: not (ends := goal.intervals[key])[0] <= share <= ends[1]


def guesses_are_sure_and_lean(seed):
    rng = np.random.default_rng(seed)
    truth = named(rng.random(300) < 0.4)
    p = np.where((truth == "b") | (rng.random(300) < 0.2), 0.999, 0.001)
    return missing(Count(Forecaster(p, seed), 0.06), truth)


def errors_hide_among_the_surest(seed):
    p, truth = fair(seed, 300)
    truth[np.argsort(p)[:36]] = "b"
    return missing(Count(Forecaster(p, seed), 0.06), truth)


def a_small_group_is_unlike_the_rest(seed):
    (p, truth), small = fair(seed, 200), np.arange(200) < 40
    truth[:40][np.argsort(p[:40])[:12]] = "b"
    return missing(Count(Forecaster(p, seed), 0.12, by=small), truth, (True, "b"), small)


def the_model_sides_with_a_worse_source(seed, errors=(60, 67)):
    truth = fair(seed, 300)[1]
    guesses = sources(truth, errors, seed)
    goal = Compare(Forecaster(np.where(guesses["s1"] == "b", 0.99, 0.01), seed, guesses), 0.02)
    return goal, truth, lambda: not goal.holds(truth)


def many_sources_are_just_too_poor(seed):
    return the_model_sides_with_a_worse_source(seed, (60, 67, 67, 67, 67))


WORLDS = [
    guesses_are_sure_and_lean,
    errors_hide_among_the_surest,
    a_small_group_is_unlike_the_rest,
    the_model_sides_with_a_worse_source,
    many_sources_are_just_too_poor,
]


def is_ever_false(world, seed):
    """Answer each batch late and in reverse, and look after every answer."""
    goal, truth, is_false = world(seed)
    while len(rows := goal.query(30)):
        for row in rows[::-1]:
            goal.learner.teach([row], [truth[row]])
            if is_false():
                return True
    return False


@pytest.mark.simulation
@pytest.mark.parametrize("world", WORLDS)
def test_few_claims_are_ever_false(world):
    false = sum(is_ever_false(world, seed) for seed in range(100))
    print(f"{world.__name__}: {false} of 100 false")
    assert false <= stats.binom.ppf(0.999, 100, 0.05)


@pytest.mark.simulation
@pytest.mark.parametrize("world", WORLDS)
def test_the_simulation_catches_a_bound_that_takes_too_much_risk(world, monkeypatch):
    bounds = Sums.bounds
    monkeypatch.setattr(
        Sums, "bounds", lambda s, known, risks: bounds(s, known, np.power(risks, 0.1))
    )
    assert sum(is_ever_false(world, seed) for seed in range(30)) > stats.binom.ppf(0.999, 30, 0.05)
