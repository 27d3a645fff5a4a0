"""`actboost simulate` and `actboost demo`."""

import io
import re
import socket

import numpy as np
import polars as pl
import pytest
from rich.console import Console

from actboost import goals, simulation
from actboost.cli import demo, main
from actboost.cli.charts import line_chart
from actboost.project import reading

QUICK = ["--trials", "2", "--budget", "14", "--jobs", "1", "--strategies", "auto, random"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).random(80)
    kinds = np.where(x > 0.5, "high", "low")
    frame = pl.DataFrame({"id": range(80), "x": x, "Kind": ["", "NA", *kinds[2:]]})
    frame.write_csv("t.csv", separator=";")
    return frame


def run(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(words)
    return stop.value.code, *capsys.readouterr()


def test_simulate_prints_and_writes_its_results(capsys, tmp_path):
    files = ["-o", "r.html", "--curves", "c.csv"]
    code, out, err = run(capsys, "simulate", "t.csv", "--label", "kind", *files, *QUICK)
    assert code == 0, err
    assert "78 rows of 2 classes" in out
    assert "on random" in out
    assert "2 of 80" in err
    final = pl.read_csv("c.csv").filter(strategy="auto", labels=14)["score"].item()
    assert f"{final:.1%} ±" in out
    assert f"{final:.1%} ±" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", "r.html", "c.csv"}


def test_the_label_is_never_a_feature(capsys, table):
    table.with_columns(pl.col("x").shuffle(1)).write_csv("t.csv")
    options = ["--label", "Kind", "--type", "Kind=category", "--curves", "c.csv"]
    assert run(capsys, "simulate", "t.csv", *options, *QUICK)[0] == 0
    assert pl.read_csv("c.csv")["score"].max() < 0.8


def test_the_same_command_resumes_a_stopped_run(capsys, monkeypatch):
    words = ["simulate", "t.csv", "--label", "Kind", *QUICK]
    whole = run(capsys, *words)[1]
    real, calls = simulation.strategies.run_trial, []

    def interrupted_once(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(simulation.strategies, "run_trial", interrupted_once)
    code, _, err = run(capsys, *words)
    assert code != 0
    assert "same command" in err
    assert run(capsys, *words)[:2] == (0, whole)
    assert len(calls) == 5


def test_embeddings_stand_in_for_the_text(capsys, table, monkeypatch):
    def oracle(texts, model, progress):
        return np.float32(
            [[1, 0] if table["x"][int(t.split()[-1])] > 0.5 else [0, 1] for t in texts]
        )

    monkeypatch.setattr(reading, "embed", oracle)
    table.select("Kind", note=pl.format("this is note number {}", "id")).write_csv("t.csv")
    options = ["--label", "Kind", "--embed", "oracle", "--curves", "c.csv"]
    assert run(capsys, "simulate", "t.csv", *options, *QUICK)[0] == 0
    assert pl.read_csv("c.csv")["score"].min() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "class"], "class"),
        (["--label", "Kind", "-o", "t.csv"], "report.html"),
        (["--label", "Kind", "-o", "absent/r.html"], "folder that exists"),
        (["--label", "Kind", "--curves", "t.csv"], "destroy"),
        (["--label", "Kind", "--checkpoint", "t.csv"], "not a simulation checkpoint"),
        (["--label", "Kind", "--strategies", "best"], "no strategy 'best'"),
        (["--label", "Kind", "--ignore", "x"], "no column to learn from"),
        (["--label", "Kind", "--embed", "model"], "no column of text"),
        (["--label", "x"], "measurements"),
        (["--label", "Kind", "--recall", "0.9"], "goes with --find"),
        (["--label", "Kind", "--count", "--accuracy", "0.9"], "only one"),
        (["--label", "Kind", "--count", "--check", "x"], "no other goal"),
        (["--label", "Kind", "--count", "--biased-start"], "comparing strategies"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(capsys, tmp_path, options, message):
    before = (tmp_path / "t.csv").read_bytes()
    code, out, err = run(capsys, "simulate", "t.csv", *options)
    assert (code, out) == (1, "")
    assert message in err.splitlines()[-1]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--accuracy 0.8", "in fact 100.0% right"),
        ("--accuracy 0.7 --by half", "in every group"),
        ("--find HIGH --recall 0.8", "were found"),
        ("--find high --recall 0.8 --precision 0.8", "were in fact wanted"),
        ("--count --margin 0.1 --by half", "within 10 points"),
        ("--compare good,poor", "'good'"),
        ("--check poor --accuracy 0.9", "had to be changed"),
        ("--measure --target 0.6", "true in 1 of 1 trial."),
        ("--task number --label x --maximize --budget 20", "had rank"),
        ("--read-all", "Read every row"),
    ],
)
def test_simulate_takes_the_flags_of_every_goal(capsys, monkeypatch, flags, expected):
    class ReadAll(goals.Goal):
        name, question = "read-all", "Read every row"
        verdict = property(lambda self: "open" if self._askable().any() else "met")

        def quick_summary(self):
            return goals.Summary(self.question, self.verdict, "reading", "Read.")

        def _choose(self, n, free, pending):
            return np.flatnonzero(free)[:n]

    monkeypatch.setitem(goals.GOALS, ReadAll.name, ReadAll)
    x = np.random.default_rng(0).random(80)
    good, poor = (np.where(x > cut, "high", "low") for cut in (0.5, 0.8))
    table = {"x": x, "half": ["a", "b"] * 40, "Kind": good, "good": good, "poor": poor}
    pl.DataFrame(table).write_csv("t.csv")
    words = f"simulate t.csv --label Kind --trials 1 -o r.html {flags}"
    code, out, err = run(capsys, *words.split())
    assert code == 0, err
    assert expected in out


def test_the_demo_beats_random_picking_offline(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None)
    code, out, err = run(capsys, "demo")
    assert code == 0
    ours, random = re.search(r"gave ([\d.]+)% accuracy, against ([\d.]+)%", out).groups()
    assert float(ours) > float(random) > 70
    assert "100 of 100" in err
    assert "actboost label" in out
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(("encoding", "width"), [("utf-8", 80), ("ascii", 40)])
def test_pictures_fit_the_terminal(encoding, width):
    console = Console(file=io.TextIOWrapper(io.BytesIO(), encoding), width=width)
    scene = demo._scene(np.full((5, 64), 16.0), [1, 2, 3, 4, 5], 10, (1.0, 0.5), console)
    chart = line_chart(console, [10, 20], {"a": [0.5, 1], "b": [0.5, 0.5]}, "b", "Score")
    for picture in (*scene.renderables, chart):
        console.print(picture)  # Raises on a character that the encoding lacks.
        assert max(map(len, picture.plain.splitlines())) <= width
    top = chart.plain.splitlines()[1]
    assert top.startswith("  100%")
    assert top.endswith(("●", "*"))


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("goal", "truth", "least"),
    [
        slow("finish", r"in fact ([\d.]+)% right", 95),
        slow("groups", r"in fact ([\d.]+)% right", 90),
        slow("check", r"in fact ([\d.]+)% right", 97),
        ("find", r"([\d.]+)% of the 183 were found", 95),
        slow("precision", r"in fact had ([\d.]+)% of the wanted", 90),
        slow("count", r"(?m)^9 +([\d.]+)%", 7),
        ("compare", r"'depth-(\d)' is (?:within|the most)", 6),
        slow("audit", r"predictions is ([\d.]+)% to", 60),
        ("maximize", r"of 50 answers is (\d+)", 280),
    ],
)
def test_the_demo_reaches_each_goal(capsys, goal, truth, least):
    code, out, _ = run(capsys, "demo", goal)
    assert code == 0
    assert float(re.findall(truth, out)[-1]) >= least
