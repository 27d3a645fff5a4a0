"""Several people label one project, in Python and by the commands."""

import getpass
import json

import polars as pl
import pytest

from actboost import Project
from actboost.errors import ActboostError, ActboostWarning
from actboost.project import LabellerSession, Session
from actboost.project.goals.audit import uniform_draws

OTHER = {"low": "high", "high": "low"}


@pytest.fixture
def team(project):
    project.team()
    return project


@pytest.fixture
def three(truth):
    """Forty rows by three people, of whom the last is wrong on eight."""
    return pl.DataFrame(
        {"row_id": row, "who": who, "label": OTHER[y] if who == "cy" and int(row) <= 8 else y}
        for who in ("ann", "bob", "cy")
        for row, y in truth(range(1, 41)).items()
    )


def test_the_majority_stands_and_every_answer_is_kept(team, three, truth, run):
    three.write_csv("three.csv")
    assert "Saved 120 labels" in run("teach", "pool.actboost", "three.csv").err
    assert Project("pool.actboost").labels == team.labels == truth(range(1, 41))
    found = json.loads(run("team", "pool.actboost", "--json").out)
    ann, _, cy = found["people"]
    assert (found["conflicts"], found["confused"]) == (8, [{"classes": ["high", "low"], "rows": 8}])
    assert (cy["name"], cy["answers"]) == ("cy", 40)
    assert cy["accuracy"] < 0.85 < ann["accuracy"]
    exported = team.export()
    assert exported["answers"].to_list() == [3] * 40 + [0] * 80
    assert 0.5 < exported["confidence"][0] < exported["confidence"][20] <= 1
    assert len(run("export", "pool.actboost", "--answers").rows) == 120
    assert team.teach(exported).step is None


def test_without_a_team_the_last_line_wins_until_there_is_one(project, three, truth):
    mixed = three.sample(fraction=1, shuffle=True, seed=0)
    with pytest.warns(ActboostWarning, match="last answer in the file"):
        project.teach(mixed)
        assert project.teach(mixed).step is None
    assert project.labels == dict(mixed.select("row_id", "label").rows())
    assert len(project.answers()) == 120
    project.team()
    assert project.labels == truth(range(1, 41))


def test_a_file_is_saved_and_undone_whole_or_by_person(team, three):
    team.set_classes(["low", "high"], closed=True)
    with pytest.raises(ActboostError):
        team.teach(pl.concat([three, pl.DataFrame({"row_id": "50", "who": "di", "label": "odd"})]))
    assert team.history().is_empty()
    team.teach(three)
    Session(team, "di").answer(70, "low")
    assert set(team.undo("Cy")["who"]) == {"cy"}
    assert set(team.undo()["who"]) == {"ann", "bob"}
    assert team.undo().is_empty()
    assert team.labels == {"71": "low"}


def test_a_column_who_of_the_users_own_names_nobody(table):
    project = Project.create(table.rename({"colour": "who"}), "p.actboost", team=True)
    project.teach(project.next(5).with_columns(label=pl.lit("low")), who="ann")
    project.teach(pl.DataFrame({"row_id": ["1"], "who": ["bob"], "label": ["low"]}))
    assert set(project.history()["who"]) == {"ann", "bob"}


def test_each_annotator_of_label_studio_is_a_person(team, tmp_path):
    def annotation(person, choice):
        result = [{"from_name": "label", "value": {"choices": [choice]}}]
        return {"completed_by": person, "result": result}

    given = [annotation({"email": "a@example.org"}, "low"), annotation(2, "low")]
    task = {"data": {"row_id": "1"}, "annotations": [*given, annotation(3, "high")]}
    (tmp_path / "export.json").write_text(json.dumps([task]))
    team.teach("export.json")
    assert team.answers()["who"].to_list() == ["a@example.org", "2", "3"]
    assert team.labels == {"1": "low"}


def test_a_ruling_is_final_and_a_person_can_be_set_aside(team, three, run):
    team.teach(three)
    run("team", "pool.actboost", "--conflicts", "conflicts.csv")
    batch = pl.read_csv("conflicts.csv", infer_schema=False).filter(pl.col("row_id") == "1")
    team.teach(batch.with_columns(label=pl.lit("odd")))
    team.teach({1: "low"}, who="di")
    assert (team.labels["1"], team.team().report()["conflicts"]) == ("odd", 7)
    assert "ann: " in run("team", "pool.actboost", "--settle", stdin="s\n1\nq\n").err
    assert team.team().report()["rulings"] == 2
    run("team", "pool.actboost", "--set-aside", "ann", "--set-aside", "bob")
    assert team.team().report()["conflicts"] == 0
    assert "Nobody" in run("team", "pool.actboost", "--restore", "eve", ok=False).err
    team.forget(1)
    assert "1" not in team.labels


def test_rows_go_out_by_person_and_a_share_goes_out_twice(team, truth):
    team.team(0.2)
    for _ in range(3):
        batches = {who: team.next(8, who=who) for who in ("ann", "bob")}
        assert not set(batches["ann"]["row_id"]) & set(batches["bob"]["row_id"])
        for who, batch in batches.items():
            assert set(batch["label"]) == {""}
            assert team.next(who=who, again=True).equals(batch)
            assert team.teach(truth(batch["row_id"]), who=who).labelled == 8
    # The last round's rows have had no chance of a second answer.
    assert (team.answers()["reason"] == "overlap").sum() == 5
    assert team.counts()["handed_out"] == 0


def test_a_file_of_agreeing_second_opinions_is_not_overwritten(team):
    team.team(1)
    team.teach({1: "low"}, who="ann")
    team.next(1, who="bob", output="batch.csv").with_columns(label=pl.lit("low")).write_csv(
        "batch.csv"
    )
    with pytest.raises(ActboostError, match="1 label that the project lacks"):
        team.next(1, who="cy", output="batch.csv")


def test_the_model_outvotes_a_lone_slip_until_someone_confirms_it(team, truth):
    team.team(0)
    team.teach(truth(range(1, 19)), who="ann")
    slips = {row: OTHER[y] if int(row) < 25 else y for row, y in truth(range(19, 49)).items()}
    team.teach(slips, who="cy")
    outvoted = sorted(slips.keys() - Project("pool.actboost").labels.keys())
    assert outvoted and set(outvoted) <= set(map(str, range(19, 25)))
    row = outvoted[0]
    assert team.export().row(int(row) - 1, named=True)["source"] == "predicted"
    assert set(team.next(100, who="cy")["row_id"]).isdisjoint(slips)
    team.teach({row: slips[row]}, who="bob")
    assert team.labels[row] == slips[row]
    team.set_goal("finish", accuracy=0.9)
    assert len(team.labels) == 48
    assert "People disagree on 0 of the 1 row" in team.claim()["text"]


def test_late_and_disputed_answers_show_in_an_audit(team, truth):
    team.teach(truth(range(1, 13)), who="ann")
    audit, bob = team.audit(0.5), LabellerSession(team, "bob", name="tab")
    late = int(uniform_draws(team.goals).order[-1])
    bob.answer(late, truth([late + 1])[str(late + 1)], reason="queried")
    checked = []
    while picks := bob.next():
        row_id = str(picks[0].row + 1)
        checked += [] if picks[0].reason == "overlap" else [row_id]
        bob.answer(picks[0].row, truth([row_id])[row_id], reason=picks[0].reason)
    assert (audit.verdict, team.claim()["covers"]) == ("met", True)
    assert "a late answer" in team.claim()["text"]
    team.teach({row: OTHER[y] for row, y in truth(checked[:4]).items()}, who="cy")
    assert audit.verdict == "open"
    assert "split on 4 rows" in team.claim()["text"]
    team.team().settle(truth(checked[:4]))
    assert audit.verdict == "met"


@pytest.mark.parametrize(
    ("task", "given", "expected"),
    [("number", [10, 12, 500], 12), ("tags", ["a|b", "a|c", "b|a"], ["a", "b"])],
)
def test_numbers_take_the_median_and_tags_a_vote_each(table, task, given, expected):
    classes = list("abc") if task == "tags" else None
    project = Project.create(table, "p.actboost", task=task, classes=classes, team=True)
    for who, label in zip(("ann", "bob", "cy"), given, strict=True):
        project.teach({1: label, 2: given[0]}, who=who)
    assert project.labels["1"] == expected
    assert project.team().report()["conflicts"] == 1
    assert project.export()["answers"].head(3).to_list() == [3, 3, 0]


def test_the_terminal_shows_descriptions_and_only_ones_own_answer(team, run):
    team.team(1)
    team.teach({1: "low"}, who="ann")
    team.describe_classes({"high": "x is above two"})
    shown = run("label", "pool.actboost", "--terminal", "--who", "bob", stdin="high\nq\n").err
    assert "x is above two" in shown
    assert "Saved row 1 as high" in shown


def test_a_batch_taught_without_a_name_is_its_holders(team, truth, run):
    for who in ("ann", "bob"):
        batch = team.next(6, who=who)
        batch.with_columns(label=pl.Series(truth(batch["row_id"]).values())).write_csv("b.csv")
        assert f"handed to {who}" in run("teach", "pool.actboost", "b.csv").err
    run("teach", "pool.actboost", "b.csv")
    assert team.answers()["who"].sort().to_list() == ["ann"] * 6 + ["bob"] * 6


def filled(run, truth, who, n):
    batch = pl.DataFrame(run("next", "pool.actboost", "-n", n, "--who", who).rows)
    batch.with_columns(label=pl.Series(truth(batch["row_id"]).values())).write_csv(f"{who}.csv")
    return f"{who}.csv"


def test_a_batch_of_second_opinions_is_saved_as_its_holders(team, truth, run):
    team.team(overlap=1)
    run("teach", "pool.actboost", filled(run, truth, "ann", 20))
    assert "handed to bob" in run("teach", "pool.actboost", filled(run, truth, "bob", 5)).err
    assert dict(team.answers()["who"].value_counts().rows()) == {"ann": 20, "bob": 5}


def test_a_batch_that_two_people_hold_needs_a_name(team, truth, run):
    team.team(overlap=1)
    run("teach", "pool.actboost", filled(run, truth, "ann", 5))
    refusal = run("teach", "pool.actboost", filled(run, truth, "bob", 5), ok=False).err
    assert "'ann', 'bob'" in refusal and "--who" in refusal
    assert team.answers().height == 5


def test_a_misspelt_name_does_not_start_a_team(taught, run):
    run("team", "pool.actboost", "--set-aside", "typo", ok=False)
    assert not taught.is_team


def test_an_answer_that_changes_no_label_says_so(team, three, run):
    team.teach(three)
    assert "but the team's is high" in run("correct", "pool.actboost", 20, "low", "--who", "cy").err
    team.team(set_aside=["cy"])
    assert "do not count" in run("correct", "pool.actboost", 50, "low", "--who", "cy").err
    team.team().settle({30: "low"})
    assert team.answers().filter(reason="ruling")["row_id", "label"].rows() == [("30", "low")]


def test_people_who_never_differ_are_right_and_the_owner_is_you(team, truth, run):
    for who in (None, "ann"):
        team.teach(truth(range(1, 5)), who=who)
    people = team.team().report()["people"]
    assert [(p["compared"], p["agreement"], p["accuracy"]) for p in people] == [(4, 1, 1)] * 2
    assert [p["name"] for p in people if p["you"]] == [getpass.getuser()]
    assert f"{getpass.getuser()} (you)" in run("team", "pool.actboost").out


def test_nobody_is_invited_under_the_owners_name(team, monkeypatch):
    with pytest.raises(ActboostError, match="your own login name"):
        team.team().invite(f" {getpass.getuser().upper()}")
    token = team.team().invite("ann").partition("token=")[2]
    assert team.invited(token) == "ann"
    monkeypatch.setattr(getpass, "getuser", lambda: "Ann")
    assert team.invited(token) is None


def test_a_row_answered_while_a_batch_is_chosen_does_not_go_out_again(team, truth, monkeypatch):
    team.team(0)
    propose, taken = team.model.propose, []

    def overtaken(*arguments, **options):
        rows = propose(*arguments, **options)
        if not taken:
            taken.extend(str(row + 1) for row in rows)
            Project(team.path).teach(truth(taken), who="bob")
        return rows

    monkeypatch.setattr(team.model, "propose", overtaken)
    batch = team.next(4, who="ann")["row_id"]
    assert len(batch) == len(taken) == 4 and set(batch).isdisjoint(taken)


@pytest.mark.parametrize("goal", [False, True])
def test_with_no_overlap_two_people_never_get_the_same_row(team, truth, goal):
    team.team(0)
    if goal:
        team.set_goal("finish", accuracy=0.9)
    handed, batches = [], {}
    while not handed or any(map(len, batches.values())):
        batches = {who: team.next(15, who=who)["row_id"] for who in ("ann", "bob")}
        for who, batch in batches.items():
            handed.extend((row, who) for row in batch)
            slips = {row: OTHER[y] for row, y in truth(batch).items() if int(row) % 9 == 0}
            team.teach(truth(batch) | slips, who=who)
    assert len(set(handed)) == len(dict(handed)) == team.answers().height


def test_sessions_in_two_processes_do_not_get_the_same_row(team, monkeypatch):
    team.team(0)
    propose, theirs = team.model.propose, []

    def overtaken(*arguments, **options):
        rows = propose(*arguments, **options)
        if not theirs:
            theirs.extend(pick.row for pick in Session(Project(team.path), "bob").next(2))
            assert theirs == rows
        return rows

    monkeypatch.setattr(team.model, "propose", overtaken)
    ours = {pick.row for pick in Session(team, "ann").next(2)}
    assert len(ours) == 2 and ours.isdisjoint(theirs)


def test_to_clear_a_row_takes_off_only_ones_own_answer(team):
    for who in (None, "ann", "bob"):
        team.teach({1: "low"}, who=who)
    Session(team).clear(0)
    assert team.answers()["who"].to_list() == ["ann", "bob"]
    with pytest.raises(ActboostError, match="Only the project's owner"):
        LabellerSession(team, "ann").clear(0, reason="ruling")
    Session(team).clear(0, reason="ruling")
    assert team.answers().is_empty()


def test_many_screens_share_a_stock_of_rows_and_none_is_given_twice(team, truth, monkeypatch):
    team.team(0).settle(truth(range(1, 11)))
    propose, fits = team.model.propose, []
    monkeypatch.setattr(team.model, "propose", lambda *a, **k: fits.append(a) or propose(*a, **k))
    sessions = [Session(team, f"person {i}") for i in range(8)]
    for _ in range(3):
        picks = [session.next()[0] for session in sessions]
        for session, (row, reason, version) in zip(sessions, picks, strict=True):
            session.answer(row, truth([row + 1])[str(row + 1)], seen=version, reason=reason)
    assert len(team.labels) == 10 + 24
    assert len(fits) <= 10
