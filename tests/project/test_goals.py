"""Goals through projects and commands: restarts, careless batches and changes of mind."""

import json

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, Project
from actboost.project import Session

SIZE = 600


@pytest.fixture
def table():
    """Odd ids are "low" and even ones "high", as `x` shows for all but a few."""
    rng = np.random.default_rng(0)
    return pl.DataFrame({"x": (np.arange(SIZE) % 2 + rng.normal(0, 0.2, SIZE)).round(3)})


@pytest.fixture
def work(truth):
    def work(project, until=lambda goal: goal["verdict"] == "met", n=30):
        while not until(project.goal(estimates=False)):
            ids = project.next(n)["row_id"]
            assert len(ids)
            project.teach(truth(ids))

    return work


@pytest.fixture
def proving(project, work):
    project.set_goal(accuracy=0.95)
    work(project, until=lambda goal: goal["proving"], n=15)
    assert project.goal(estimates=False)["verdict"] == "open"
    return project


def right(export, truth):
    return np.mean(export["label"].to_numpy() == list(truth(export["row_id"]).values()))


def test_the_commands_follow_the_goal_to_its_end(run, project, truth):
    assert "no goal" in run("goal", "pool.actboost").out
    assert "not met yet: get 90%" in run("goal", "pool.actboost", "--accuracy", 0.9).out
    while ids := (asked := run("next", "pool.actboost", "-n", 30)).column("row_id"):
        answers = "row_id,label\n" + "".join(f"{i},{c}\n" for i, c in truth(ids).items())
        assert "Goal" in run("teach", "pool.actboost", "-", stdin=answers).err
    assert "Goal met" in asked.err
    status = json.loads(run("status", "pool.actboost", "--json").out)
    assert (status["goal"]["verdict"], status["next"]) == ("met", "export")
    assert status["labelled"] < SIZE / 4
    exported = run("export", "pool.actboost")
    assert "With 95% confidence, at least 9" in exported.err
    assert right(pl.DataFrame(exported.rows), truth) >= status["goal"]["proved"] >= 0.9
    assert "- Seed: 0" in run("goal", "pool.actboost", "--report").out
    assert "99%" in run("goal", "pool.actboost").out
    run("goal", "pool.actboost", "--clear")
    assert len(run("next", "pool.actboost").rows) == 10


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--accuracy", 95], "give 0.95"),
        (["--accuracy", 0.9, "--maximize"], "only one"),
        (["--recall", 0.9], "goes with --find"),
        (["--maximize"], "--task number"),
        (["--report"], "actboost goal"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(run, project, flags, remedy):
    assert remedy in run("goal", "pool.actboost", *flags, ok=False).err
    assert project.goal() is None


def test_the_terminal_stops_when_the_goal_is_met(run, project, truth):
    project.teach(truth(range(1, SIZE - 1)))
    project.set_goal(accuracy=0.998)
    session = run("label", "pool.actboost", "--terminal", stdin="1\n1\n")
    assert "Get 99.8% of the rows right" in session.err
    assert "Saved 1 label" in session.err and "Goal met" in session.err


def test_half_filled_and_lost_batches_still_end_in_met(proving, truth):
    proving.next(20)
    with pytest.warns(ActboostWarning, match="earlier batches"):
        for _ in range(100):
            ids = Project(proving.path).next(30)["row_id"].reverse()
            if not len(ids):
                break
            proving.teach(truth(ids[::2]))
    assert proving.goal()["verdict"] == "met"
    assert len(proving.labels) < SIZE / 2


def test_undo_and_added_rows_reopen_the_goal_and_say_so(proving, table, work):
    work(proving)
    proved = proving.goal()["proved"]
    while proving.claim()["verdict"] == "met":
        proving.undo()
    assert "not met yet" in proving.claim()["text"] and proving.goal()["proved"] < proved
    work(proving)
    proving.add(table.head(100))
    assert proving.goal()["verdict"] == "open"
    work(proving)
    assert proving.export()["label"].null_count() == 0


def test_the_proof_outlives_a_rename_and_a_change_of_goal(proving, work):
    work(proving)
    proved, labels = proving.goal()["proved"], proving.export()["label"]
    proving.rename_class("low", "small")
    proving.clear_goal()
    assert proving.goal() is None and proving.claim() is None
    proving.set_goal(accuracy=0.999)
    assert (proving.goal()["verdict"], proving.goal()["proved"]) == ("open", proved)
    assert proving.export()["label"].equals(labels.replace("low", "small"))
    with pytest.raises(ActboostError, match="began at 95% confidence"):
        proving.set_goal(accuracy=0.9, confidence=0.5)


def test_an_export_has_the_frozen_predictions_however_the_model_moves(proving):
    before = proving.export()
    predicted = before.filter(pl.col("source") == "predicted", pl.col("label") == "low")
    proving.teach(dict.fromkeys(predicted["row_id"][:150], "high"))
    after, latest = proving.export(), proving.export(latest=True)
    open_rows = after["source"] == "predicted"
    assert after.filter(open_rows)["label"].equals(before.filter(open_rows)["label"])
    assert not latest["label"].equals(after["label"])
    assert not proving.claim(latest=True)["covers"]


def test_stopping_early_splits_the_table_in_two(run, proving, truth):
    proved, rest = (run("export", "pool.actboost", flag) for flag in ("--proved", "--unproved"))
    assert sorted(map(int, proved.column("row_id") + rest.column("row_id"))) == [*range(1, 601)]
    assert set(proving.labels) < set(proved.column("row_id"))
    assert right(pl.DataFrame(proved.rows), truth) >= 0.95
    assert set(rest.column("label")) == {""}
    assert f"The {len(proved.rows)} proved rows hold {len(proving.labels)} answers" in proved.err


def test_two_processes_share_one_proof(proving, truth):
    first, second = Session(proving), Session(Project(proving.path))
    mine, theirs = ({pick.row for pick in session.next(5)} for session in (first, second))
    assert len(mine | theirs) == 10
    for row in mine | theirs:
        first.answer(row, truth([row + 1])[str(row + 1)])
    assert proving.goal_report() == second.project.goal_report()


def test_simulate_replays_the_whole_job(run, table, truth, tmp_path):
    table.with_columns(y=pl.Series(truth(range(1, SIZE + 1)).values())).write_csv("done.csv")
    flags = "--label y --accuracy 0.9 --trials 2 --jobs 1 --curves curves.csv -o report.html"
    said = " ".join(run("simulate", "done.csv", *flags.split()).out.split())
    ends = pl.read_csv("curves.csv").group_by("trial").last()
    assert ends.height == 2 and (ends["proved"] >= 0.9).all()
    assert f"taken {ends['labels'].mean():.0f} answers" in said
    assert "in fact true in 2 of 2 trials" in said
    assert "<img" in (tmp_path / "report.html").read_text()
