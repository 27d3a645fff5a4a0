"""Projects of numbers and of tags, from Python."""

import json
import pickle

import numpy as np
import polars as pl
import pytest

from actboost import Project
from actboost.errors import ActboostError, ActboostWarning
from actboost.integrations.folders import Folder

X = np.random.default_rng(0).normal(size=(300, 3)).round(3)
TABLE = pl.DataFrame(X, schema=["x", "y", "z"])
NUMBERS = (1e9 + 10 * X[:, 0] + np.random.default_rng(1).normal(size=300)).round(2).tolist()
TAGS = [[tag for tag, x in zip("abc", row, strict=True) if x > 0.3] for row in X]


def answer(project, batch, truth):
    project.teach({row_id: truth[int(row_id) - 1] for row_id in batch["row_id"]})


def started(tmp_path, task, truth, n=40):
    project = Project.create(TABLE, tmp_path / "p.actboost", task=task)
    answer(project, project.next(n), truth)
    return Project(project.path)


def audited(project, truth, *settings, **options):
    audit = project.audit(*settings, **options)
    while audit.verdict == "open":
        answer(project, audit.next(20), truth)
    return audit.report()


def test_numbers_from_a_batch_to_an_audited_export(tmp_path):
    project = started(tmp_path, "number", NUMBERS)
    before = project.export()
    assert before.columns[-4:] == ["label", "source", "low", "high"]
    assert 0.8 < (pl.Series(NUMBERS).is_between(before["low"], before["high"])).mean() < 1
    assert project.status()["classes"] == {}
    with pytest.raises(ActboostError, match="how close"):
        project.audit()
    report = audited(project, NUMBERS, tolerance=4)
    assert (report["verdict"], report["tolerance"]) == ("met", "4")
    assert "within 4 of" in report["text"]
    after = project.export()
    predicted = after["source"] == "predicted"
    assert after.filter(predicted).equals(before.filter(predicted))
    with pytest.raises(ActboostError, match="cannot change"):
        project.audit(tolerance=9)


def test_numbers_in_a_file_as_people_type_them(tmp_path):
    project, file = (
        Project.create(TABLE, tmp_path / "p.actboost", task="number"),
        tmp_path / "a.csv",
    )
    file.write_text("row_id;label\n1;1,5\n2;1,250\n3;12 %\n4;\n5;-0,5 €\n", encoding="utf-8")
    project.teach(file)
    assert project.labels == {"1": 1.5, "2": 1.25, "3": 0.12, "5": -0.5}
    file.write_text("row_id,label\n6,2\n7,about 3\n")
    with pytest.raises(ActboostError, match=r"line 3, row_id '7': 'about 3' is not a number"):
        project.teach(file)
    assert project.teach({"1": "1.50"}).unchanged == 1
    with pytest.warns(ActboostWarning, match="Row 8: 150 is far outside"):
        project.teach({"6": 2, "7": 1, "8": 150})
    assert len(project.undo()) == 3


def test_review_puts_a_slip_first(tmp_path):
    project = started(tmp_path, "number", NUMBERS)
    row_id, value = list(project.labels.items())[5]
    project.teach({row_id: value + 20})
    first = project.review(3).row(0, named=True)
    assert first["row_id"] == row_id
    assert abs(float(first["suggested"]) - value) < 5


def test_tags_from_a_batch_to_an_audited_export(tmp_path):
    project = started(tmp_path, "tags", TAGS, 80)
    report = audited(project, TAGS, 0.5)
    assert report["verdict"] == "met"
    assert set(report["classes"]) == {"a", "b", "c"}
    before = project.export(tag_columns=True, probabilities=True)
    assert before["tag_a"].to_list() == [int("a" in label) for label in before["label"]]
    assert "(none)" in before["label"]
    project.rename_class("b", "a", merge=True)
    after = project.export(tag_columns=True)
    assert after["tag_a"].equals(before["tag_a"] | before["tag_b"])
    assert set(project.last_audit().report()["classes"]) == {"a", "c"}
    assert project.counts()["classes"]["a"] == sum("a" in tags for tags in project.labels.values())


def test_tags_in_files(tmp_path):
    project = Project.create(TABLE, tmp_path / "p.actboost", task="tags", classes=["a", "b c"])
    cells = [" B  c | a", '["a"]', "none", "", "[]", '{"choices": ["a", "b c"]}', "a, b c"]
    project.teach(pl.DataFrame({"row_id": [*"1234567"], "label": cells}))
    both = ["a", "b c"]
    assert project.labels == {"1": both, "2": ["a"], "3": [], "5": [], "6": both, "7": both}

    chosen = [{"from_name": "label", "value": {"choices": both}}]
    tasks = [
        {"data": {"row_id": "8"}, "annotations": [{"result": chosen}]},
        {"data": {"row_id": "9"}, "annotations": [{"result": []}]},
        {"data": {"row_id": "10"}, "annotations": []},
    ]
    (tmp_path / "studio.json").write_text(json.dumps(tasks))
    project.teach(tmp_path / "studio.json")
    assert [project.labels.get(row_id) for row_id in ("8", "9", "10")] == [both, [], None]
    with pytest.raises(ActboostError, match="reserved"):
        project.rename_class("a", "a|b")


def test_a_tag_added_midway_is_unknown_until_a_second_look(tmp_path):
    project = Project.create(TABLE, tmp_path / "p.actboost", task="tags")
    project.teach({str(i + 1): [tag for tag in TAGS[i] if tag != "c"] for i in range(60)})
    project.teach({str(i + 1): TAGS[i] for i in range(60, 100)})
    column = project.export(tag_columns=True)["tag_c"]
    assert column.is_null().arg_true().to_list() == list(range(60))
    assert np.mean(column[100:].to_numpy() == (X[100:, 2] > 0.3)) > 0.85

    batch = project.review(5, tag="c")
    assert all("c" in TAGS[int(row_id) - 1] for row_id in batch["row_id"])
    project.teach(batch)
    assert project.export(tag_columns=True)["tag_c"].null_count() == 55


@pytest.mark.parametrize(("task", "truth"), [("number", NUMBERS), ("tags", TAGS)], ids=["n", "t"])
def test_predicts_other_rows_and_folders_alike(tmp_path, task, truth):
    project = started(tmp_path, task, truth)
    (tmp_path / "more").mkdir()
    (TABLE + 0.01).write_parquet(tmp_path / "more/0.parquet")
    direct = project.predict(TABLE + 0.01)["label"]
    project.predict_folder(Folder(tmp_path / "more"), tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out")["label"].equals(direct)
    assert len(pickle.loads(pickle.dumps(project.to_estimator())).predict(TABLE)) == 300
    assert project.add(Folder(tmp_path / "more"), pick=5) == 5
    assert len(project.export(least_safe=7)) == 7
    assert "only a goal" in project.advice()["text"]
    project.export(tmp_path / "all.csv")
    with pytest.warns(ActboostWarning, match="predicted"):
        assert project.teach(tmp_path / "all.csv").unchanged == 40
    with pytest.raises(ActboostError, match="for classes"):
        project.diagnose()
    with pytest.raises(ActboostError, match="model="):
        project.export(model="svm")


def test_labels_that_come_with_the_table(tmp_path):
    table = TABLE.with_columns(price=pl.Series(["$1,200", "$950.50"] + [""] * 298))
    project = Project.create(table, tmp_path / "p.actboost", label="price", task="number")
    assert project.labels == {"1": 1200, "2": 950.5}
    with pytest.raises(ActboostError, match="does not apply"):
        Project.create(TABLE, tmp_path / "q.actboost", task="tags", strategy="qbb")


@pytest.mark.parametrize(
    ("task", "truth", "options"),
    [("number", NUMBERS, {"tolerance": 3}), ("tags", TAGS, {})],
    ids=["number", "tags"],
)
def test_a_goal_is_met_by_what_is_exported(tmp_path, task, truth, options):
    project = Project.create(TABLE, tmp_path / "p.actboost", task=task)
    project.set_goal("finish", accuracy=0.85, **options)
    while len(batch := Project(project.path).next(40)):
        answer(project, batch, truth)
    assert project.goal()["verdict"] == "met"
    assert len(project.labels) < 200
    judge = project.task.within(options.get("tolerance"))
    assert judge.loss(judge.check_all(project.export()["label"]), truth).mean() <= 0.15


def test_finds_one_tag_and_follows_its_new_name(tmp_path):
    project = Project.create(TABLE, tmp_path / "p.actboost", task="tags", classes=[*"abc"])
    project.set_goal("find", "a", recall=0.8)
    while len(batch := project.next(30)):
        answer(project, batch, TAGS)
    project.rename_class("a", "first")
    found = project.export().filter(pl.col("screening") == "found")["label"]
    assert project.goal()["verdict"] == "met"
    assert found.str.contains("first").sum() == len(found) >= 0.8 * (X[:, 0] > 0.3).sum()


@pytest.mark.parametrize("shown", ["{}", "{:,.0f}", "{:.3E}"])
def test_a_changed_prediction_is_an_answer_and_a_rounded_one_is_not(tmp_path, shown):
    project = started(tmp_path, "number", [number - 1e9 + 5000 for number in NUMBERS])
    sent = project.export(least_safe=20)
    cells = {name: [shown.format(value) for value in sent[name]] for name in ("label", "low")}
    cells["label"][3] = "4900"
    sent.with_columns(pl.DataFrame(cells)).write_csv(tmp_path / "back.csv")
    with pytest.warns(ActboostWarning):
        assert project.teach(tmp_path / "back.csv").labelled == 1
    assert project.labels[sent["row_id"][3]] == 4900


def test_a_closed_list_refuses_a_slip_among_the_tags(tmp_path):
    project = Project.create(TABLE, tmp_path / "p.actboost", task="tags")
    project.set_classes(["urgent", "bug"], closed=True)
    for answers in ({"1": "bug|urgnet"}, pl.DataFrame({"row_id": ["1"], "label": ["bug|urgnet"]})):
        with pytest.raises(ActboostError, match=r"slip for .urgent"):
            project.teach(answers)
    assert project.teach({"1": "BUG|urgent", "2": "none"}).labelled == 2
