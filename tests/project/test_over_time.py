"""More rows, changes of mind, and what a project gives to other programs."""

import io
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from actboost import ActboostError, ActboostWarning, ActiveLearner, Project
from actboost.integrations.folders import Folder
from actboost.project.reading import read_every_row
from actboost.project.storage.answers import Author

P = "pool.actboost"


def test_added_rows_bring_their_own_spelling_and_labels(run):
    Path("pool.csv").write_text("id,x,kind\na,1.5,low\nb,8.5,high\nc,2.5,\n")
    Path("more.csv").write_text("Kind;X;ID\nLOW;0,25;d\n;9,75;e\n")
    run("init", "pool.csv", "--id", "id", "--label", "kind")
    assert "Added 2 rows, 1 with a label" in run("add", P, "more.csv").err
    project = Project(P)
    assert project.labels == {"a": "low", "b": "high", "d": "low"}
    assert project.rows.features()["x"].to_list() == [1.5, 8.5, 2.5, 0.25, 9.75]
    assert project.export()["x"].to_list() == ["1.5", "8.5", "2.5", "0,25", "9,75"]

    Path("again.csv").write_text("id,x\nf,1\nc,2\n")
    assert "line 3: the project already has" in run("add", P, "again.csv", ok=False).err
    assert len(project) == 5


def test_pick_adds_the_rows_that_the_learner_would_ask(taught, table):
    x = np.r_[np.linspace(-1, 0, 40), np.linspace(1.6, 2.4, 20), np.linspace(4, 5, 40)].round(3)
    more = pl.DataFrame({"x": x, "y": 0.0, "colour": "red"})
    more.write_csv("more.csv")
    learner = ActiveLearner(pl.concat([table, more]))
    learner.teach(range(12), ["low", "high"] * 6)
    assert taught.add("more.csv", pick=4) == 4
    added = taught.export().tail(4)
    assert added["row_id"].cast(int).to_list() == list(learner.query(4, exclude=range(120)) + 1)
    assert added["x"].cast(float).to_list() == x[added["row_id"].cast(int) - 121].tolist()
    assert taught.add("more.csv", pick=500) == 96
    assert taught.add("more.csv", pick=1) == 0


def test_a_table_is_known_by_its_rows_and_not_by_its_name(taught, table):
    first, second = (table.head(10).with_columns(y=y) for y in (0.5, 1.5))
    assert taught.add(first) == 10
    assert taught.add(second, pick=3) == 3
    assert taught.add(second) == 7
    assert sorted(map(int, taught.export()["row_id"])) == list(range(1, 141))
    with pytest.warns(ActboostWarning, match="added 10 rows equal to rows already there"):
        assert taught.add(first) == 10


def test_an_audit_that_has_ended_awaits_no_answers(taught, truth):
    asked = taught.audit().next(5)["row_id"].to_list()
    taught.teach(truth(asked[:2]))
    assert taught.status()["handed_out"] == 3
    taught.teach({1: "high"})
    assert taught.status()["handed_out"] == 0
    taught.teach(truth(asked[2:]))
    assert taught.history(asked[2])["reason"].to_list() == ["drawn"]


def test_rows_are_found_across_chunks(table, truth, monkeypatch):
    whole = Project.create(table, "whole.actboost")
    monkeypatch.setattr("actboost.project.rows._CHUNK_ROWS", 7)
    cut = Project.create(table, "cut.actboost")
    assert len(list(cut.rows.chunks())) == 18
    rows = [119, 0, 7, 6, 63, 7]
    assert cut.rows.cells(rows).equals(whole.rows.cells()[rows])
    assert cut.search("RED -", 30).equals(whole.search("RED -", 30))
    for project in (whole, cut):
        project.teach(truth(range(1, 13)))
    assert cut.export().equals(whole.export())


def test_search_finds_every_word_literally(taught):
    taught.add(pl.DataFrame({"x": [1.0, 2.0], "y": [7.25, 8.25], "colour": ["Sea (green)", "sea"]}))
    assert taught.search("SEA")["row_id"].to_list() == ["121", "122"]
    assert taught.search("(green 7.25")["row_id"].to_list() == ["121"]
    assert taught.search("s.a").is_empty()
    assert taught.search("e", 3)["label"].to_list() == ["low", "high", "low"]


def test_history_keeps_what_was_corrected_and_undone(run, project):
    (row_id,) = project.next(1)["row_id"]
    project.teach({row_id: "Cat"}, who="first")
    run("correct", P, row_id, "dog", "--who", "second")
    assert "dog" in run("undo", P).err
    run("rename", P, "cat", "feline")
    history = run("history", P, row_id)
    assert [(r["label"], r["given"], r["who"], r["undone"]) for r in history.rows] == [
        ("feline", "Cat", "first", "false"),
        ("dog", "dog", "second", "true"),
    ]
    assert history.column("reason") == ["queried", "queried"]
    assert project.labels == {row_id: "feline"}


def test_undo_restores_the_predictions_exactly(taught):
    before = taught.export()
    taught.teach({3: "high", 40: "low"})
    taught.forget([1, 2])
    assert not taught.export().equals(before)
    assert taught.undo()["action"].to_list() == ["clear", "clear"]
    assert taught.undo()["row_id"].to_list() == ["3", "40"]
    assert taught.export().equals(before)


def test_merged_classes_are_one(run, taught):
    taught.teach({14: "tall", 16: "tall"})
    run("rename", P, "tall", "high", "--merge")
    assert taught.status()["classes"] == {"low": 6, "high": 8}
    assert set(taught.export()["label"]) == {"low", "high"}


def test_classes_that_are_equal_as_numbers_stay_apart(table):
    project = Project.create(table, P, classes=["1.1", "1.10", 2])
    project.teach({1: "1.10", 2: "1.1", 3: 2.0, 4: None, 5: float("nan"), 6: pd.NA})
    assert project.labels == {"1": "1.10", "2": "1.1", "3": "2"}


def test_review_puts_the_wrong_label_first_and_takes_its_correction(run, project, truth):
    project.teach(truth(range(1, 31)) | {"7": "high"})
    doubts = run("review", P, "-n", 3)
    assert doubts.rows[0].items() >= {"row_id": "7", "label": "high", "suggested": "low"}.items()
    assert float(doubts.rows[0]["belief"]) < 0.5
    run("teach", P, "-", stdin=doubts.out.replace(",high,low,", ",low,low,", 1))
    assert project.labels == truth(range(1, 31))


def test_a_retried_answer_is_recorded_once(project):
    ledger = project.ledger
    step = ledger.record([0], ["a"], Author(key="press-1")).step
    ledger.record([0], ["b"], Author(key="press-2"))
    assert ledger.record([0], ["a"], Author(key="press-1")).step == step
    assert project.labels == {"1": "b"}
    ledger.undo(step)
    ledger.undo(step)
    assert project.history()["undone"].to_list() == [True, False]


def test_a_failing_answer_takes_the_whole_batch_with_it(project):
    with pytest.raises(ActboostError, match="blank"):
        project.ledger.record([0, 1], ["a", " "])
    assert (project.labels, project.classes) == ({}, [])


def test_a_warm_learner_follows_other_writers(taught, table):
    with taught.model.learner() as first:
        pass
    other = Project(P)
    other.teach({2: "low", 50: "high"})
    other.forget(5)
    other.rename_class("low", "small")
    assert taught.export().equals(other.export())
    with taught.model.learner() as second:
        assert second is first
    other.add(table.head(3).with_columns(y=0.5))
    assert taught.export().equals(Project(P).export())


def test_the_estimator_takes_raw_frames_and_outlives_the_project(table, truth):
    messy = table.with_columns(x=pl.format("{} €", "x").str.replace(".", ",", literal=True), z=1)
    project = Project.create(messy, P)
    project.teach(truth(range(1, 13)))
    expected = project.predict(messy, probabilities=True)
    saved = io.BytesIO()
    joblib.dump(project.to_estimator(), saved)
    Path(P).unlink()
    estimator = joblib.load(io.BytesIO(saved.getvalue()))

    frame = pd.DataFrame(messy.to_dict(as_series=False))[["colour", "y", "x"]]
    assert estimator.predict(frame).tolist() == expected["label"].to_list()
    columns = [f"p_{name}" for name in estimator.classes_]
    np.testing.assert_allclose(estimator.predict_proba(table), expected[columns], atol=1e-6)
    assert len(estimator.predict(frame.reindex([0, 999, 1]))) == 3


def test_typed_numbers_are_read_as_their_text_would_be(project):
    x = [0.1 + 0.2, float("nan"), float("-inf"), None, 1e-300, 1.234]
    frame = pl.DataFrame({"colour": "red", "y": [2**62 + 1, None, -3, 0, 7, 1234], "x": x})
    reader = project.rows.reader
    assert reader(frame).equals(reader.features(read_every_row(frame)))


def test_any_classifier_can_predict(taught, table):
    X = ActiveLearner(table).encode()
    expected = LogisticRegression().fit(X[:12], ["low", "high"] * 6).predict_proba(X[12:])
    export = taught.export(model=LogisticRegression(), probabilities=True)
    np.testing.assert_allclose(export["p_high", "p_low"][12:], expected, atol=1e-3)


def test_a_notebook_shows_the_classes_as_text(taught):
    taught.teach({20: "<script>"})
    assert "&lt;script&gt;" in taught._repr_html_()
    assert "13 of 120 rows" in taught._repr_html_()
    assert repr(taught) == "<Project 'pool.actboost': 13 of 120 rows labelled>"


def test_a_parquet_list_column_is_a_vector(run, table, truth):
    vectors = table.select(
        v=pl.concat_list("x", pl.col("y") / 9, 4 - pl.col("x")).cast(pl.List(pl.Float32))
    )
    vectors.write_parquet("pool.parquet")
    run("init", "pool.parquet")
    project = Project(P)
    project.teach(truth(range(1, 13)))
    Path("more.csv").write_text('v,other\n"[0.0, 0.0, 4.0]",a\n"[4.0, 0.0, 0.0]",b\n')
    run("add", P, "more.csv")
    run("export", P, "-o", "out.parquet")
    export = pl.read_parquet("out.parquet")
    assert export["v"].head(120).equals(vectors["v"])
    assert export["label"].to_list() == list(truth(range(1, 123)).values())
    assert "(3 numbers)" in run("label", P, "--terminal").err


def test_embeddings_are_kept_in_the_project(run, monkeypatch):
    embedded = []

    def embed(texts, model, progress=None):
        embedded.extend(texts)
        return np.array([["good" in t, "bad" in t, len(t) / 99] for t in texts], dtype=np.float32)

    monkeypatch.setattr("actboost.project.reading.embed", embed)
    texts = [f"a {'good' if i % 2 else 'bad'} film of {'o' * i} minutes" for i in range(24)]
    pl.DataFrame({"text": texts[:20]}).write_csv("pool.csv")
    pl.DataFrame({"text": texts[20:]}).write_csv("more.csv")
    assert "embedded" in run("init", "pool.csv", "--embed", "some/model", "--type", "text=text").err
    Project(P).teach({1: "no", 2: "yes", 3: "no", 4: "yes", 11: "no", 12: "yes"})
    run("add", P, "more.csv")
    assert run("export", P).column("label") == ["no", "yes"] * 12
    assert embedded == texts
    assert Project(P).rows.features().schema["text"] == pl.Array(pl.Float32, 3)
    assert run("predict", P, "more.csv").column("label") == ["no", "yes"] * 2


@pytest.mark.parametrize("id_flag", [[], ["--id", "n"]])
def test_a_parquet_folder_is_sampled_picked_from_and_predicted(run, table, truth, id_flag):
    Path("pool").mkdir()
    numbered = table.with_columns(n=pl.int_range(1, 121))
    for i, part in enumerate(numbered.iter_slices(40)):
        part.write_parquet(f"pool/part-{i}.parquet")
    assert "120 rows" in run("init", "pool", "--sample", 30, "--ignore", "n", *id_flag).err
    project = Project(P)
    project.teach(truth(project.next(12)["row_id"]))
    run("add", P, "pool", "--pick", 5)
    run("add", P, "pool", "--pick", 5)
    export = project.export()
    assert export["row_id"].n_unique() == 40
    assert export["row_id"].to_list() == export["n"].to_list()

    run("predict", P, "pool", "-o", "predicted", "--probabilities")
    as_text = project.predict(numbered, probabilities=True)
    assert pl.read_parquet("predicted").equals(as_text.with_columns(numbered))
    assert project.add(Folder("pool")) == 80
    assert project.add(Folder("pool"), pick=1) == 0


def test_what_the_reader_notices_is_a_warning(taught):
    with pytest.warns(ActboostWarning, match="new to the project: 'extra'"):
        taught.add(pl.DataFrame({"x": [1], "y": [2], "colour": ["red"], "extra": [3]}))


def test_a_search_needs_no_accents():
    project = Project.create(pl.DataFrame({"when": ["Été", "hiver", "ete"]}), "p.actboost")
    assert project.search("ete")["when"].to_list() == ["Été", "ete"]
    assert project.search("été")["when"].to_list() == ["Été"]
