"""Rows come in as numbered batches, from any Arrow stream, perhaps with old labels to check."""

import json
import shlex
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, ActiveLearner, Project
from actboost.project.storage import format_3


def weather(n, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"temp": rng.normal(60, 18, n), "wind": rng.gamma(2, 4, n)})


def test_each_add_is_one_batch_however_many_chunks_it_has(tmp_path):
    project = Project.create(weather(50_010), tmp_path / "p")
    project.add(weather(20, 1))
    with pytest.warns(ActboostWarning, match="'temp' is lower"):
        project.add(weather(30, 2).with_columns((pl.col("temp") - 32) / 1.8))
    batches = Project(project.path).rows.batches()
    spans = [(1, 0, 50_010), (2, 50_010, 20), (3, 50_030, 30)]
    assert [batch[:3] for batch in batches] == spans
    drifted = [[(f.column, f.other_unit) for f in batch.drift] for batch in batches]
    assert drifted == [
        [],
        [],
        [("temp", True)],
    ]
    assert np.bincount(project.rows.batch_numbers()).tolist() == [0, 50_010, 20, 30]

    with closing(sqlite3.connect(project.path)) as db, db:  # as an older file is migrated
        db.execute("DELETE FROM row_batches")
        format_3._number_batches(db)
    assert [batch[:3] for batch in Project(project.path).rows.batches()] == spans


@pytest.mark.parametrize(
    ("task", "cells", "labels", "classes"),
    [
        ("class", ["Spam", "", "ham", "SPAM "], ["Spam", "ham", "Spam"], ["Spam", "ham"]),
        ("tags", ["a|b", "", "b", "b|c"], [["a", "b"], ["b"], ["b", "c"]], ["a", "b", "c"]),
        ("number", ["1,5", "", "2", "3,25"], [1.5, 2, 3.25], []),
    ],
)
def test_old_labels_are_read_by_the_task_and_are_no_answers(tmp_path, task, cells, labels, classes):
    table = weather(4).with_columns(old=pl.Series(cells))
    project = Project.create(table, tmp_path / "p", check="OLD", task=task)
    project.add(weather(4, 1).with_columns(old=pl.Series(cells)))
    found = Project(project.path).old_labels()
    assert list(found) == [0, 2, 3, 4, 6, 7]
    assert [list(v) if task == "tags" else v for v in found.values()] == labels * 2
    assert (project.labels, project.classes, project.rows.check_column) == ({}, classes, "old")
    assert project.rows.features().columns == ["temp", "wind"]


def test_old_labels_follow_a_merge_and_need_a_column_of_their_own(tmp_path):
    table = weather(3).with_columns(old=pl.Series(["a", "b", "c"]), none=pl.lit(""))
    project = Project.create(table, tmp_path / "p", check="old")
    project.rename_class("a", "b", merge=True)
    project.rename_class("b", "d")
    assert project.old_labels() == {0: "d", 1: "d", 2: "c"}
    for options, message in [
        ({"check": "old", "label": "none"}, "either `label=`"),
        ({"check": "old", "guess": "old"}, "named twice"),
        ({"check": "old", "id": "old"}, "cannot be both"),
        ({"check": "none"}, "holds no label"),
    ]:
        with pytest.raises(ActboostError, match=message):
            Project.create(table, tmp_path / "q", **options)
    assert not (tmp_path / "q").exists()


class Stream:
    """Offers an Arrow stream and nothing else."""

    def __init__(self, frame):
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def test_any_arrow_stream_is_a_table(tmp_path):
    query = "SELECT (i / 4)::DECIMAL(5, 2) AS x, ['a', 'b'][1 + i % 2] AS c FROM range(40) t(i)"
    frame = pl.DataFrame({"x": np.arange(40) / 4, "c": ["a", "b"] * 20})
    answers = {1: "low", 2: "low", 39: "high", 40: "high"}
    results = []
    for i, make in enumerate([lambda: frame, lambda: duckdb.sql(query), lambda: Stream(frame)]):
        project, learner = Project.create(make(), tmp_path / str(i)), ActiveLearner(make())
        with pytest.warns(ActboostWarning, match="equal to rows"):
            assert project.add(make()) == 40
        project.teach(answers)
        learner.teach([row - 1 for row in answers], answers.values())
        assert learner.to_estimator().feature_names_in_.tolist() == ["x", "c"]
        predicted = project.predict(make())
        results.append([*predicted["confidence"], *learner.predict_proba(make())[:, 0]])
    assert results[0] == results[1] == results[2]


class Dataset:
    """Like Hugging Face's: it has a length and rows by position, but no Arrow stream."""

    def __len__(self):
        return 3

    def __getitem__(self, row):
        return self.to_polars().row(range(3)[row], named=True)

    def to_polars(self):
        return weather(3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Dataset, r"A Dataset is not a table .* its \.to_polars\(\)"),
        (object, "is not a table"),
        (lambda: {"x": [1, 2]}, "A dict is not a table"),
        (lambda: duckdb.sql("SELECT INTERVAL 3 DAY"), "cast any column"),
    ],
)
def test_other_objects_get_a_clear_error(tmp_path, make, message):
    with pytest.raises(ActboostError, match=message):
        ActiveLearner(make())
    with pytest.raises(ActboostError, match=message):
        Project.create(make(), tmp_path / "p")


@pytest.fixture
def full(table):
    texts = [f"the parcel for house {i} came {'late' if i % 2 else 'early'}" for i in range(120)]
    columns = {"label": ["low", "high"] * 60, "confidence": [0.9, 0.8, 0.7] * 40, "note": texts}
    table.hstack(pl.DataFrame(columns)).write_csv("my pool.csv", separator=";")
    return "init", "my pool.csv", "--label", "label", "--ignore", "y", "--delimiter", ";"


def test_a_script_trusts_a_full_column_and_prints_commands_that_work(run, full):
    lines = run(*full).err.splitlines()
    assert len(Project("my pool.actboost").labels) == 120
    offered = [shlex.split(line, comments=True)[1:] for line in lines if "actboost init" in line]
    check, guess, embed = offered
    assert "90 MB" in "".join(lines)
    assert embed[embed.index("--embed") + 1] == "Xenova/all-MiniLM-L6-v2"
    assert "--accuracy 0.98" in run(*check).err
    run(*guess)
    checked, guessed = Project("my pool-check.actboost"), Project("my pool-guess.actboost")
    assert (len(checked.old_labels()), checked.labels, guessed.labels) == (120, {}, {})
    assert guessed.rows.features().columns == ["x", "colour", "note"]


@pytest.mark.parametrize(
    ("typed", "labelled", "check", "embed"),
    [
        ("\n\n", 120, None, False),
        ("nonsense\ncheck\nn\n", 0, "label", False),
        ("guess\ny\n", 0, None, True),
    ],
)
def test_a_terminal_asks_whose_labels_they_are(
    run, full, monkeypatch, typed, labelled, check, embed
):
    monkeypatch.setattr("actboost.cli.create._at_terminal", lambda: True)
    for module in ("reading", "guesses.sources"):
        monkeypatch.setattr(f"actboost.project.{module}.embed", fake_embed)
    assert "Whose labels" in run(*full, stdin=typed).err
    project = Project("my pool.actboost")
    assert (len(project.labels), project.rows.check_column) == (labelled, check)
    assert bool(project.rows.reader.embedded) == embed


def fake_embed(texts, model, progress=None):
    return np.array([["late" in t, "early" in t, len(t) / 99] for t in texts], np.float32)


def test_add_prints_json(run, project, table):
    table[:40].with_columns(x=pl.col("x") * 1000).write_csv("week.csv")
    found = json.loads(run("add", project.path, "week.csv", "--json").out)
    assert [each["column"] for each in found.pop("drift")] == ["x"]
    assert found == {"added": 40, "labelled": 0, "rows": 160, "batch": 2, "goal": None}


def test_a_scheduled_job_can_tell_met_from_open_from_failed(run, table, truth):
    table[:60].with_columns(label=pl.Series(["low", "high"] * 30)).write_csv("first.csv")
    table[60:].write_csv("second.csv")
    project = Project.create("first.csv", label="label")
    project.set_goal("finish", accuracy=0.8, by="added")
    assert run("status", project.path, "--exit-code", ok=False).code == 4  # taken on trust
    assert run("add", project.path, "missing.csv", "--exit-code", ok=False).code == 1
    assert run("add", project.path, "second.csv", "--exit-code", ok=False).code == 3
    export = "export", project.path, "--batch", "last", "-o", "out.csv", "--json", "--exit-code"
    assert run(*export, ok=False).code == 3
    while project.goal(estimates=False)["verdict"] == "open":
        project.teach(truth(project.next(30)["row_id"]))
    written = json.loads(run(*export).out)
    assert (written["rows"], written["claim"]["verdict"]) == (60, "met")
    assert pl.read_csv("out.csv")["label"].to_list() == project.export()["label"][60:].to_list()
