"""`actboost diagnose`, as a user runs it."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, Project, diagnosis, theory
from actboost.cli import main


@pytest.fixture(autouse=True)
def seconds(monkeypatch):
    """Lift the time limits, so that no result depends on the machine's load."""
    limits = dict.fromkeys(diagnosis._SECONDS, np.inf)
    monkeypatch.setattr(diagnosis, "_SECONDS", limits)
    return limits


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args, code=0):
        with pytest.raises(SystemExit) as stop:
            main(["diagnose", *args])
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return json.loads(printed.out) if "--json" in args else " ".join("".join(printed).split())

    return run


def square(tmp_path, *labels, more=""):
    cells = ["a,0,0", "b,0,1", "c,1,0", "d,1,1"]
    lines = "".join(f"{row},{label}\n" for row, label in zip(cells, labels, strict=True))
    (tmp_path / "t.csv").write_text("name,u,v,label\n" + lines + more)
    return "t.csv", "--id", "name"


def noisy_table(n_rows, n_labelled):
    X = np.random.default_rng(0).normal(size=(n_rows, 8))
    labels = np.where(np.arange(n_rows) < n_labelled, np.where(X[:, 0] > 0, "up", "down"), "")
    return pl.DataFrame(X).with_columns(label=labels)


def test_three_corners_force_the_fourth(run, tmp_path):
    args = square(tmp_path, "no", "[bold]yes", "[bold]yes", "")
    report = run(*args, "--json")
    assert (report["fits"], report["conflicts"], report["copies"]) == (True, [], [])
    assert report["margin"] == pytest.approx(1 / 3)
    assert report["forced"] == [{"row_id": "d", "label": "[bold]yes"}]
    text = run(*args)
    assert "Yes. The best margin is 0.333" in text
    assert "row d ([bold]yes)" in text
    assert "needs 10 labelled rows" in text
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_xor_conflicts(run, tmp_path):
    args = square(tmp_path, "no", "yes", "yes", "no")
    report = run(*args, "--json")
    assert report["fits"] is False
    assert 1 <= len(report["conflicts"]) <= 2
    assert "No. Without the labels listed below" in run(*args)


def test_equal_rows_with_different_labels_are_named(run, tmp_path):
    args = square(tmp_path, "no", "no", "yes", "yes", more="e,0,0,yes\nf,0,0,no\n")
    report = run(*args, "--json")
    assert report["conflicts"] == [{"row_id": "e", "label": "yes"}]
    assert report["margin"] == pytest.approx(1)
    assert "in 1 group: row a (no), row e (yes), row f (no)" in run(*args)


def test_a_table_is_read_with_the_options_of_init(run, tmp_path):
    (tmp_path / "t.csv").write_text("u|hint|class\n1|0|a\n2|1|b\n3|0|a\n")
    args = "t.csv", "--delimiter", "|", "--label", "class", "--json"
    assert run(*args)["margin"] == pytest.approx(1)
    assert run(*args, "--ignore", "hint")["margin"] == pytest.approx(1 / 3)
    assert run(*args, "--ignore", "hint", "--type", "u=category")["margin"] == pytest.approx(1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_forced_rows_and_margin_match_the_theory_on_the_listed_stumps(n_classes):
    X = np.random.default_rng(0).integers(3, size=(120, 4))
    y = np.where(
        X[:, 0] + X[:, 1] > 2, "a", np.where((X[:, 0] + X[:, 1] < 2) & (n_classes > 2), "b", "c")
    )
    labels = dict(enumerate(y[:25].tolist()))
    report = diagnosis.diagnose(pl.DataFrame(X), labels, pl.Series(np.arange(120)))
    if n_classes == 3:  # the middle class is not additive, so some labels must go
        assert not report["fits"]
    kept = np.setdiff1d(range(25), [row["row_id"] for row in report["conflicts"]])
    H, expected, margins = theory.stump_votes(X), {}, []
    for name in set(y[kept]):
        signs = np.where(y[kept] == name, 1, -1)
        margins.append(theory.weak_learning(H[kept], signs).margin)
        forced = theory.forced_labels(signs[:, None] * H[kept], H)
        expected |= {row: name for row in range(25, 120) if forced[row] == 1}
    assert len(expected) > 10
    assert {row["row_id"]: row["label"] for row in report["forced"]} == expected
    assert report["margin"] == pytest.approx(min(margins))


def test_a_large_table_is_sampled_and_says_so(run, monkeypatch):
    monkeypatch.setattr(diagnosis, "_MOST_LABELS", 100)
    noisy_table(2500, 150).write_csv("t.csv")
    text = run("t.csv")
    assert "a random sample of 100 of the 150 labels" in text
    assert "a random 2,000 of the 2,350 unlabelled rows" in text
    assert "favours boosting" in text


def test_a_sample_that_misses_a_rare_class_still_names_the_right_one(monkeypatch):
    monkeypatch.setattr(diagnosis, "_MOST_LABELS", 2)
    frame, ids = pl.DataFrame({"u": np.arange(400) % 2}), pl.Series(np.arange(400))
    for others in (["b"], ["b", "c"]):
        labels = dict(enumerate(others + ["z"] * 300))
        report = diagnosis.diagnose(frame, labels, ids)
        assert {row["label"] for row in report["forced"]} == {"z"}
        assert report["fits"] is False  # equal rows are compared over all labels


def test_work_that_runs_out_of_time_is_reported_as_undone(run, seconds):
    X = np.random.default_rng(0).integers(4, size=(400, 12))
    pl.DataFrame(X).with_columns(label=X.sum(axis=1) % 2).write_csv("t.csv")
    seconds.update(conflicts=0, margin=0, forced=0)
    text = run("t.csv")
    assert "Unknown: the check ran out of time" in text
    assert "None was found" not in text
    seconds.update(conflicts=np.inf)
    assert "margin was not found in the time allowed" in run("t.csv")


def test_forced_rows_stop_at_their_deadline_and_are_counted(monkeypatch, seconds):
    frame, ids = pl.DataFrame({"u": np.arange(30) % 2}), pl.Series(np.arange(30))
    # This clock moves one second at each reading, and there is a reading for each row.
    monkeypatch.setattr(diagnosis, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    seconds.update(forced=5)
    report = diagnosis.diagnose(frame, {0: "even", 1: "odd"}, ids)
    assert (report["unlabelled"], report["unlabelled_checked"], len(report["forced"])) == (28, 5, 5)


def test_a_project_gives_bounds_only_while_its_rows_are_random(run, tmp_path):
    project = Project.create(noisy_table(100, 30), tmp_path / "p.actboost", label="label")
    assert run("p.actboost", "--json") == project.diagnose()
    assert project.diagnose()["geometry"]["boosting"]["error_bound"] is None
    assert project.diagnose(drawn_at_random=True)["geometry"]["boosting"]["error_bound"] > 0
    project.teach(dict.fromkeys(project.next(1)["row_id"], "up"))
    assert "not a random sample" in run("p.actboost", "--drawn-at-random", code=1)
    assert "--label is for a table" in run("p.actboost", "--label", "label", code=1)


def test_too_little_to_go_on_is_explained(run, tmp_path):
    assert "Label more rows" in run(*square(tmp_path, "no", "no", "", ""), code=1)
    (tmp_path / "bare.csv").write_text("u,v\n1,2\n2,1\n")
    assert "--label" in run("bare.csv", code=1)
    assert "gone.csv" in run("gone.csv", code=1)
    with pytest.raises(ActboostError, match="two classes"):
        Project.create(noisy_table(20, 0), tmp_path / "p.actboost").diagnose()
