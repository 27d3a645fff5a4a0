"""The way from a table to its labels, through the commands."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from actboost import ActiveLearner, Project
from actboost.cli import main
from actboost.project.model import ProjectModel

P = "pool.actboost"


def answers(labels):
    return "row_id,label\n" + "".join(f"{row_id},{label}\n" for row_id, label in labels.items())


def test_from_an_unlabelled_table_to_predictions(run, table, truth):
    table.write_csv("pool.csv")
    run("init", "pool.csv")
    Path("pool.csv").unlink()
    for _ in range(3):
        batch = run("next", P, "-n", 5)
        assert list(batch.rows[0]) == ["row_id", "x", "y", "colour", "label"]
        assert batch.column("label") == [""] * 5
        run("teach", P, "-", stdin=answers(truth(batch.column("row_id"))))

    export = run("export", P)
    assert list(export.rows[0]) == ["row_id", "x", "y", "colour", "label", "source", "confidence"]
    assert export.column("row_id") == [str(i) for i in range(1, 121)]
    assert export.column("source").count("given") == 15
    assert export.column("label") == list(truth(range(1, 121)).values())
    assert all(0.5 <= float(c) <= 1 for c in export.column("confidence"))
    assert [p.name for p in Path().iterdir()] == [P]


def test_init_shows_how_each_column_was_read(run, table):
    extra = {"key": [f"k{i}" for i in range(120)], "same": ["a"] * 120, "zip": [1, 2, 3] * 40}
    table.hstack(pl.DataFrame(extra)).write_csv("pool.csv")
    shown = run("init", "pool.csv", "--id", " KEY", "--ignore", "Y", "--type", "Zip=category")
    lines = {line.split()[0]: line for line in shown.err.splitlines() if line.strip()}
    assert shown.out == ""
    assert "number" in lines["x"]
    assert "left out: ignored" in lines["y"]
    assert "left out: constant" in lines["same"]
    assert "row id" in lines["key"]
    assert "category" in lines["zip"]
    assert Project(P).rows.features().columns == ["x", "colour", "zip"]


def test_a_second_next_gives_other_rows_unless_again(run, project, truth):
    first, second = (run("next", P, "-n", 4).column("row_id") for _ in range(2))
    assert not set(first) & set(second)
    assert run("next", P, "--again").column("row_id") == second
    project.teach(truth(second[:3]))
    assert run("next", P, "--again", "-n", 3).column("row_id") == [second[3], *first[:2]]
    assert json.loads(run("status", P, "--json").out)["handed_out"] == 5


def test_a_batch_that_cannot_be_written_is_not_handed_out(run, project, monkeypatch):
    def full_disk(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("actboost.io.formats.Delimited.write", full_disk)
    assert "No space left" in run("next", P, "-o", "batch.csv", ok=False).err
    assert project.ledger.state().pending == []


@pytest.mark.parametrize("command", ["next", "revisit", "export", "history"])
def test_answers_that_are_not_yet_taught_are_not_written_over(run, taught, command):
    batch = Path("batch.csv")
    run("next", P, "-o", batch)
    run("next", P, "-o", batch)
    batch.write_text(filled := batch.read_text().replace(",\n", ",low\n", 3))
    assert "holds 3 labels that the project lacks" in run(command, P, "-o", batch, ok=False).err
    assert batch.read_text() == filled
    run("teach", P, batch)
    run("undo", P)
    run(command, P, "-o", batch)


def test_sources_are_not_written_over_wherever_the_project_moves(run, table):
    Path("old").mkdir()
    table.head(60).write_csv("old/pool.csv")
    table.tail(60).write_csv("old/more.csv")
    run("init", "old/pool.csv")
    run("add", f"old/{P}", "old/more.csv")
    Path("old", P).rename(P)
    assert "would destroy" in run("next", P, "-o", "old/more.csv", ok=False).err
    Path(P).rename(f"old/{P}")
    Path("old").rename("new")
    assert "would destroy" in run("next", f"new/{P}", "-o", "new/pool.csv", ok=False).err


def test_a_workbook_batch_offers_the_classes_and_comes_back(run, table):
    table.write_csv("pool.csv")
    run("init", "pool.csv", "--classes", "low, high")
    run("next", P, "-n", 3, "-o", "batch.xlsx")
    book = openpyxl.load_workbook("batch.xlsx")
    sheet = book.worksheets[0]
    assert sheet.data_validations.dataValidation
    sheet["E3"] = " HIGH"
    book.save("batch.xlsx")
    run("teach", P, "batch.xlsx", "--who", "second shift")
    assert Project(P).labels == {sheet["A3"].value: "high"}
    assert Project(P).history().select("who", "reason").rows() == [("second shift", "queried")]


def test_label_studio_tasks_go_out_and_its_export_comes_back(run, project):
    run("next", P, "-n", 2, "-o", "tasks.json")
    tasks = json.loads(Path("tasks.json").read_text())
    result = {"from_name": "label", "type": "choices", "value": {"choices": ["low"]}}
    tasks[0]["annotations"], tasks[1]["annotations"] = [{"result": [result]}], []
    Path("export.json").write_text(json.dumps(tasks))
    run("teach", P, "export.json")
    assert project.labels == {tasks[0]["data"]["row_id"]: "low"}


def test_a_new_class_is_pointed_out_and_leaves_no_trace_once_corrected(run, taught):
    assert "slip for 'high'" in run("teach", P, "-", stdin=answers({14: "hihg"})).err
    said = run("teach", P, "-", stdin=answers({14: "high", 15: "low", 1: "low"})).err
    assert "1 label and 1 correction; 1 already known" in said
    assert said.endswith("labelled.\n  row 14: hihg is now high\n")
    assert taught.classes == ["low", "high"]


def test_status_counts_and_makes_no_claim(run, taught):
    taught.skip("20")
    status = json.loads(run("status", P, "--json").out)
    assert list(status) == [
        *("rows", "labelled", "unlabelled", "skipped", "handed_out", "classes", "task", "team"),
        *("strategy", "audit", "advice", "goal", "next"),
    ]
    assert status["classes"] == {"low": 6, "high": 6}
    assert (status["rows"], status["labelled"], status["skipped"]) == (120, 12, 1)
    assert status["audit"] is None
    shown = run("status", P).out
    assert "12 of 120 rows labelled, 1 skipped" in shown
    assert f"actboost label {P}" in shown


def test_predict_matches_columns_by_name_and_keeps_the_tables_own(run, taught):
    Path("new.csv").write_text("COLOUR;note;y;x;label\npink;a;0,5;4,25;?\n;b;;-0,25;\n")
    result = run("predict", P, "new.csv", "--probabilities")
    assert list(result.rows[0]) == [
        *("row_id", "COLOUR", "note", "y", "x", "label_original"),
        *("label", "source", "confidence", "p_low", "p_high"),
    ]
    assert result.column("label") == ["high", "low"]
    assert result.column("x") == ["4,25", "-0,25"]
    assert len(taught) == 120


def test_columns_with_our_names_are_kept(run):
    Path("pool.csv").write_text(
        "row_id,Label,label_original,source,confidence,p_a\nq,1,5,predicted,3,4\nr,2,6,web,7,8\n"
    )
    run("init", "pool.csv")
    batch = run("next", P)
    run("teach", P, "-", stdin=batch.out.replace(",\n", ",a\n"))
    assert run("export", P, "--probabilities").rows[0] == {
        **{"row_id": "1", "row_id_original": "q", "Label_original_original": "1"},
        **{"label_original": "5", "source_original": "predicted", "confidence_original": "3"},
        **{"p_a_original": "4", "label": "a", "source": "given", "confidence": "1.0", "p_a": "1.0"},
    }


def test_a_csv_file_guards_formulas_and_teach_takes_the_guard_off(run):
    Path("pool.csv").write_text("id,x\n=1+1,-1\n@two,2\n")
    run("init", "pool.csv", "--id", "id")
    run("next", P, "-o", "batch.csv")
    batch = Path("batch.csv").read_text()
    assert "'=1+1,'=1+1,-1," in batch
    run("teach", P, "-", stdin=batch.replace(",\n", ",a\n"))
    assert set(Project(P).labels) == {"=1+1", "@two"}
    run("export", P, "-o", "raw.csv", "--raw")
    assert Path("raw.csv").read_text() == run("export", P).out
    assert "'" not in Path("raw.csv").read_text()


def test_escape_codes_and_markup_stay_text(run):
    Path("pool.csv").write_text("[red]x\x1b[2J,y\n\x1b[31ma,1\n[/b],2\n\x1b[31ma,3\n")
    shown = run("init", "pool.csv").err
    shown += run("correct", P, 1, "[/bold]\x1b]0;t\x07").err + run("status", P).out
    shown += run("label", P, "--terminal", stdin="s\ns\n").err
    assert "\x1b" not in shown
    assert all(text in shown for text in ("[red]x", "[/b]", "[/bold]"))


@pytest.mark.parametrize("strategy", ["margin", "random", "qbb"])
def test_the_project_asks_what_the_learner_would(run, table, truth, strategy):
    table.write_csv("pool.csv")
    run("init", "pool.csv", "--strategy", strategy, "--seed", 7)
    project = Project(P)
    project.teach(truth(range(1, 9)))
    learner = ActiveLearner(table, strategy, random_state=7)
    learner.teach(range(8), list(truth(range(1, 9)).values()))
    asked = run("next", P, "-n", 3).column("row_id")
    assert asked == [str(row + 1) for row in learner.query(3)]
    project.teach(truth(asked))
    assert project.history()["reason"][-1] == ("random" if strategy == "random" else "queried")


def test_another_model_can_predict(run, taught, truth):
    engine, svm = run("export", P), run("export", P, "--model", "svm")
    assert svm.column("confidence") != engine.column("confidence")
    right = np.equal(svm.column("label"), list(truth(range(1, 121)).values()))
    assert right.mean() > 0.85
    predicted = run("predict", P, "pool.csv", "--model", "svm")
    assert predicted.column("confidence")[12:] == svm.column("confidence")[12:]


def test_least_safe_lists_the_predictions_of_lowest_confidence(run, taught):
    everything = sorted(map(float, run("export", P).column("confidence")))
    listed = run("export", P, "--least-safe", 5)
    assert list(map(float, listed.column("confidence"))) == everything[:5]
    assert set(listed.column("source")) == {"predicted"}


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["init", "absent.csv"], "no file absent.csv"),
        (["init", "pool.csv"], "already exists"),
        (["init", P, "-p", "new.actboost"], "is a project"),
        (["init", "header.csv"], "no rows"),
        (["init", "pool.csv", "-p", "no/where.actboost"], "Cannot create"),
        (["init", "pool.csv", "-p", "new", "--id", "nope"], "no column 'nope'"),
        (["init", "pool.csv", "-p", "new", "--id", "colour"], "is also on line"),
        (["init", "pool.csv", "-p", "new", "--id", "x", "--label", "X"], "cannot be both"),
        (["init", "pool.csv", "-p", "new", "--type", "x"], "--type takes"),
        (["init", "pool.csv", "-p", "new", "--strategy", "best"], "no strategy 'best'"),
        (["init", "pool.csv", "-p", "new", "--seed", "-1"], "seed must be"),
        (["init", "pool.csv", "-p", "new", "--embed", "any"], "column of free text"),
        (["init", "pool.csv", "-p", "new", "--scheduler", "local"], "folder of Parquet"),
        (["init", "-"], "name the project"),
        (["next", "absent.actboost"], "no project at"),
        (["next", "pool.csv"], f"Did you mean {P}"),
        (["next", "empty"], "not an actboost project"),
        (["next", "."], "not an actboost project"),
        (["next", P, "-n", "0"], "at least 1"),
        (["next", P, "-o", "batch.pdf"], "End the name with"),
        (["teach", P, "unknown.csv"], "no row_id '999'"),
        (["teach", P, P], "is a project"),
        (["teach", P, "pool.csv"], "needs the columns row_id and label"),
        (["export", P, "-o", "pool.csv"], "would destroy"),
        (["export", P, "-o", P], "would destroy"),
        (["export", P, "--model", "best"], "adaboost"),
        (["predict", P, "unknown.csv"], "lacks columns"),
        (["predict", P, "unknown.csv", "-o", "unknown.csv"], "would destroy"),
        (["add", P, "unknown.csv"], "lacks columns"),
        (["add", P, "pool.csv", "--pick", "0"], "at least 1"),
        (["skip", P, "20", "999"], "no row with row_id '999'"),
        (["revisit", P, "20"], "is not skipped"),
        (["rename", P, "middle", "m"], "no class 'middle'"),
        (["rename", P, "low", "HIGH"], "--merge"),
        (["correct", P, "1", " "], "blank"),
        (["label", "pool.xlsx", "--terminal"], "was made from pool.csv"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(run, taught, args, says):
    Path("unknown.csv").write_text("row_id,label\n20,high\n999,low\n")
    Path("header.csv").write_text("x,y\n")
    Path("empty").touch()
    Path("pool.xlsx").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*args, ok=False)
    assert result.out == ""
    assert len(result.err.splitlines()) == 1
    assert says in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_there_is_nothing_to_export_before_the_first_label(run, project):
    assert "No row has a label yet" in run("export", P, ok=False).err


def test_labels_export_though_the_model_fails(run, taught, monkeypatch):
    def fail(*args):
        raise FloatingPointError("overflow")

    monkeypatch.setattr(ProjectModel, "_build", fail)
    export = run("export", P, ok=False)
    assert "The model failed" in export.err
    assert export.column("label") == ["low", "high"] * 6 + [""] * 108
    assert export.column("source") == ["given"] * 12 + [""] * 108
    assert json.loads(run("status", P, "--json").out)["labelled"] == 12


@pytest.mark.parametrize(
    ("commands", "unwanted"),
    [
        ([["--help"]], {"numpy", "polars", "numba", "scipy", "sklearn"}),
        ([["next", P], ["export", P]], {"sklearn", "pandas", "matplotlib", "fastapi"}),
    ],
)
def test_commands_load_only_what_they_need(taught, commands, unwanted):
    script = f"""
import sys
from actboost.cli import app
for command in {commands}:
    app(command, standalone_mode=False)
print(*sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "actboost.cli" in loaded
    assert not loaded & unwanted


def test_a_class_may_be_a_negative_number(run, taught):
    run("correct", P, 20, "-1")
    run("rename", P, "-1", "-2")
    assert taught.labels["20"] == "-2"


def test_likely_oversights_get_a_note(run, table):
    table.rename({"colour": "Label"}).write_csv("pool.csv")
    assert "name it with --label" in run("init", "pool.csv").err
    assert "No label was found" in run("teach", P, "-", stdin=run("next", P).out).err


def test_status_prints_letters_that_its_output_cannot_encode(taught, monkeypatch):
    taught.rename_class("low", "低")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main(["status", P])
    assert rb"\u4f4e" in written.getvalue()


def test_help_shows_no_value_beside_a_flag(run):
    assert "bool" not in run("--help").out + run("next", "--help").out


def test_label_opens_the_page_on_the_tables_project(run, table, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "actboost.web.serve", lambda *args, **options: calls.append((args, options))
    )
    table.write_csv("pool.csv")
    run("label", "pool.csv", "--no-browser", "--port", 0)
    run("init", "pool.csv")
    run("label", "pool.csv")
    assert [args for args, _ in calls] == [(Path(P), Path("pool.csv")), (Path(P), None)]
    assert [(o["port"], o["open_browser"]) for _, o in calls] == [(0, False), (None, True)]
