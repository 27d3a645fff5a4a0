"""Files and labels that were once misread in silence, from the command to the project."""

import datetime as dt
import io
import sqlite3
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, Project
from actboost.project import Session


def test_a_project_made_from_an_export_has_only_the_given_labels(run, taught):
    run("export", "pool.actboost", "-o", "o.csv", "--probabilities")
    assert "108 rows whose source is 'predicted'" in run("init", "o.csv", "--label", "label").err
    again = Project("o.actboost")
    assert again.labels == taught.labels
    assert again.rows.features().columns == ["x", "y", "colour"]


def test_classes_may_be_quoted_repeated_or_in_a_file(run, table):
    table.write_csv("t.csv")
    Path("classes.txt").write_text("Ink, wash\nOil\n")
    lists = ['"Photo, colour",Etching', "Print", "classes.txt"]
    run("init", "t.csv", *(part for text in lists for part in ("--classes", text)))
    assert Project("t.actboost").classes == [
        "Photo, colour",
        "Etching",
        "Print",
        "Ink, wash",
        "Oil",
    ]


def test_a_closed_list_refuses_a_slip_from_any_front_end(run, table):
    table.write_csv("t.csv")
    run("init", "t.csv", "--classes", "spam,ham", "--closed-classes")
    project = Project("t.actboost")
    error = run("teach", "t.actboost", "-", stdin="row_id,label\n1,ham\n2,spma\n", ok=False).err
    assert "line 3: 'spma' is not one of the classes" in error
    assert "a slip for 'spam'" in error
    for slip in (lambda: project.teach({1: "spma"}), lambda: Session(project).answer(0, "spma")):
        with pytest.raises(ActboostError, match="a slip for 'spam'"):
            slip()
    assert project.labels == {}
    assert run("classes", "t.actboost", "eggs").out.split() == ["spam", "ham", "eggs"]
    project.teach({1: "EGGS"})
    run("classes", "t.actboost", "--open")
    assert project.teach({2: "toast"}).new_classes == ["toast"]


def test_closing_the_list_keeps_a_class_whose_labels_are_taken_back(taught, table):
    taught.set_classes(closed=True)
    taught.undo()
    assert taught.classes == ["low", "high"]
    with pytest.raises(ActboostError, match="no class yet"):
        Project.create(table, "none.actboost", closed_classes=True)


def test_every_front_end_takes_a_whole_number_for_one_class(project):
    project.teach({1: "1"})
    Session(project).answer(1, "1.0")
    project.teach(pl.DataFrame({"row_id": ["3"], "label": ["1,00"]}))
    assert project.labels == {"1": "1", "2": "1", "3": "1"}


def test_a_closing_zero_gets_a_note_and_the_typed_text_is_kept(run, project):
    project.teach({1: "1.1", 2: "2.50"})
    notes = run("teach", "pool.actboost", "-", stdin="row_id,label\n3,1.10\n4,2.5\n").err
    assert "'1.10' is a new class. Is it a slip for '1.1'?" in notes
    assert "took '2.5' for the class '2.50'" in notes
    assert project.history().select("label", "given").rows()[2:] == [("1.10",) * 2, ("2.50", "2.5")]
    with pytest.warns(ActboostWarning, match="'2.5' for the class '2.50'"):
        project.teach({5: 2.5})
    assert project.history(5)["given"].to_list() == ["2.5"]


def test_measurements_taught_as_classes_get_a_warning_and_no_forecast(run, project):
    lines = "".join(f"{row},{row * 1.37:.2f}\n" for row in range(1, 41))
    assert "--task number" in run("teach", "pool.actboost", "-", stdin="row_id,label\n" + lines).err
    assert project.status()["advice"]["forecast"] is None
    assert "--task number" in " ".join(run("status", "pool.actboost").out.split())


def test_codes_and_ids_that_lost_their_zeros(run):
    zips = ["04401", "03301", "01002"] * 10
    labels = ["a" if code == "01002" else "b" for code in zips]
    pl.DataFrame({"id": [f"{i:03}" for i in range(30)], "zip": zips, "y": labels}).write_csv(
        "z.csv"
    )
    run("init", "z.csv", "--id", "id", "--label", "y")
    Path("later.csv").write_text("id,zip\n77,1002\n7,4401\n")
    predicted = run("predict", "z.actboost", "later.csv")
    assert (predicted.column("label"), predicted.err) == (["a", "b"], "")
    assert (
        "already has a row with the id '007'" in run("add", "z.actboost", "later.csv", ok=False).err
    )
    run("add", "z.actboost", "later.csv", "--pick", "2")
    assert Project("z.actboost").rows.row_ids().to_list()[30:] == ["77"]


def test_a_table_with_no_header_goes_through_every_command(run, table):
    table.write_csv("t.csv", include_header=False)
    assert "--no-header" in run("init", "t.csv", "-p", "wrong").err
    run("init", "t.csv", "--no-header")
    run("teach", "t.actboost", "-", "--no-header", stdin="1,low\n2,high\n")
    assert Project("t.actboost").labels == {"1": "low", "2": "high"}
    assert len(run("predict", "t.actboost", "t.csv", "--no-header").rows) == 120


def test_a_typed_frame_is_stored_with_its_types_and_shown_as_text(table, truth):
    days = [dt.date(2024, 1, 1) + dt.timedelta(i) for i in range(120)]
    frame = table.with_columns(day=pl.Series(days), n=np.arange(120) % 7)
    frame.write_csv("twin.csv")
    typed, twin = Project.create(frame, "typed.actboost"), Project.create("twin.csv")
    with sqlite3.connect(typed.path) as db:
        (stored,) = db.execute("SELECT cells FROM chunks").fetchone()
    assert pl.read_parquet(io.BytesIO(stored)).equals(frame)
    for project, later in ((typed, "twin.csv"), (twin, frame)):
        project.teach(truth(range(1, 9)))
        with pytest.warns(ActboostWarning, match="equal to rows already there"):
            project.add(later)
    shown = ["day", "n", "label", "confidence"]
    assert typed.export()[shown].equals(twin.export()[shown])
    assert typed.predict(frame)[shown].equals(twin.predict("twin.csv")[shown])


@pytest.mark.parametrize(
    ("command", "remedy"), [("predict", "actboost add"), ("add", "Label some")]
)
def test_a_note_names_the_columns_that_drifted(run, taught, table, command, remedy):
    table.with_columns(pl.col("y") + 0.001).write_csv("alike.csv")
    table.with_columns(pl.col("x") * 1000, colour=pl.lit("mauve")).write_csv("unlike.csv")
    assert "unlike the project's" not in run(command, "pool.actboost", "alike.csv").err
    insist = ["--force"] if command == "predict" else []
    note = run(command, "pool.actboost", "unlike.csv", *insist).err
    for words in ("'x' is higher", "another unit", "'colour' has values that are new", remedy):
        assert words in note
    assert "'y'" not in note


def test_a_fall_in_confidence_is_noted_though_each_column_looks_the_same(run):
    rng = np.random.default_rng(0)
    side = np.arange(300) % 2
    x, y = (4 * side + rng.normal(size=(2, 300)) / 2).round(2)
    project = Project.create(pl.DataFrame({"x": x, "y": y}), "p.actboost")
    project.teach({row + 1: side[row] for row in range(20)})
    with pytest.warns(ActboostWarning, match="less sure") as notes:
        project.predict(pl.DataFrame({"x": x[:60], "y": y[1:61]}))
    assert "'x'" not in str(notes[0].message)


def test_one_bar_in_a_column_of_headlines_is_no_separator():
    lines = [f'"Storm {i}, the worst yet, hits: coast"' for i in range(20)]
    lines += [f"Council's plan no. {i}: what it means for you?" for i in range(20)]
    Path("news.csv").write_text("\n".join(["text", *lines, "Analysis | The energy bill", ""]))
    assert Project.create("news.csv").rows.cells()["text"][-1] == "Analysis | The energy bill"


def test_a_goal_cannot_add_to_a_closed_list(run, table):
    project = Project.create(table, "c.actboost", classes=["low", "high"], closed_classes=True)
    assert "slip for 'low'" in run("goal", "c.actboost", "--find", "lwo", ok=False).err
    assert project.classes == ["low", "high"]


def test_outside_a_team_who_replaces_a_files_only_name(project):
    project.teach(pl.DataFrame({"row_id": [1], "label": "low", "who": "x"}), who="bot")
    assert project.history()["who"].to_list() == ["bot"]
