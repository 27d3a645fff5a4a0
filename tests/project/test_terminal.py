"""`label --terminal`, through a pipe and through a real terminal device."""

import io
import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager

import polars as pl
import pytest
from rich.console import Console

from actboost import Project
from actboost.cli import output, row_view
from actboost.project import Session

P = "pool.actboost"


def actions(project):
    return project.history().filter(~pl.col("undone")).select("action", "label").rows()


def test_a_table_is_labelled_with_new_classes_keys_skip_and_undo(run, table):
    table.write_csv("pool.csv")
    keys = ["n", "cat", "n", "Dog", "1", "u", "2", "s", "x", "dog", "q", "1"]
    shown = run("label", "pool.csv", "--terminal", stdin="\n".join(keys))
    project = Project(P)
    labels = [("label", "cat"), ("label", "Dog"), ("label", "Dog")]
    assert actions(project) == [*labels, ("skip", None), ("label", "Dog")]
    history = project.history()
    assert history["row_id"][2] == history["row_id"][3]
    assert set(history["reason"]) == {"queried"}
    assert "'x' is not one of the keys" in shown.err
    assert "Saved 4 labels" in shown.err
    assert project.status()["handed_out"] == 0


def test_undo_stays_within_the_sitting(run, taught):
    assert "Nothing to undo" in run("label", P, "--terminal", stdin="u\n").err
    assert len(taught.labels) == 12


@pytest.mark.filterwarnings("ignore:.*unlike the project")
def test_find_and_revisit(run, taught, table):
    taught.add(table.head(2).with_columns(colour=pl.lit("violet")))
    run("label", P, "--terminal", stdin="f\nVIOLET\ns\nn\nrare\nr\n1\n")
    assert taught.history().tail(3).select("row_id", "label", "reason").rows() == [
        ("121", None, "searched"),
        ("122", "rare", "searched"),
        ("121", "low", "searched"),
    ]


def test_the_last_rows_are_asked_though_they_were_handed_out(run, table):
    project = Project.create(table.head(3), P, classes=["cat"])
    project.next(2)
    assert "Nothing left" in run("label", P, "--terminal", stdin="1\n1\n1\n1\n").err
    assert len(project.labels) == 3


def test_every_class_gets_a_key_that_is_no_command(table):
    def keys(*classes):
        project = Project.create(table, f"{classes[0]}.actboost", classes=classes)
        return {c.key: c.name for c in Session(project).state().class_info if c.key}

    assert keys("cat", "dog") == {"1": "cat", "2": "dog"}
    assert keys("10", "0", "1") == {"a": "10", "0": "0", "1": "1"}
    assert keys("Y", "N", "S") == {"1": "Y", "2": "N", "3": "S"}
    many = keys(*(f"class {i}" for i in range(50)))
    assert len(many) == 29
    assert not set(many) & set("fgnqrsu")


@pytest.mark.parametrize("width", [30, 80, 200])
def test_a_wide_row_shows_every_cell_within_the_window(width):
    cells = [(f"c{i}", f"v{i}v") for i in range(200)] + [("note", "word " * 90 + "end")]
    lines = row_view.cell_lines(cells, Console(width=width, file=io.StringIO()), height=20)
    text = "\n".join(line.plain for line in lines)
    assert max(line.cell_len for line in lines) <= width
    assert all(f"{name}  {cell}" in text for name, cell in cells[:-1])
    assert text.count("word") == 90
    assert len(lines) < 200


def test_slow_work_shows_a_bar_on_a_screen_and_lines_in_a_log(capsys, monkeypatch):
    monkeypatch.setattr(output, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(output, "_LOG_SECONDS", 0)
    with output.progress("Counting") as report:
        report(1000, 4000)
    assert capsys.readouterr() == ("", "Counting: 1,000 of 4,000\n")

    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with output.progress("Counting") as report:
        deadline = time.monotonic() + 60
        while "Counting" not in screen.getvalue():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        report(1000, 4000)
        output.say("A message.")
    assert "\x1b[2KA message.\n" in screen.getvalue()  # The bar's line is wiped first.
    assert "25%" in screen.getvalue()


@pytest.fixture
def keyboard_at():
    """Run a command on a pseudo-terminal. Yield functions to type and to wait for text."""
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")

    @contextmanager
    def start(*command):
        ours, theirs = pty.openpty()
        settings = termios.tcgetattr(theirs)
        process = subprocess.Popen(
            [sys.executable, "-m", "actboost", *(command or ("label", P, "--terminal"))],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm", "PYTHONUTF8": "1", "COLUMNS": "200"},
        )

        def press(keys, gap=0.0):
            for key in keys:
                os.write(ours, key.encode())
                time.sleep(gap)

        def wait_for(text):
            seen = b""
            while text.encode() not in seen:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 65536)
            time.sleep(0.2)  # A person looks at the row.

        try:
            wait_for("quit")
            yield press, wait_for
            press("q\r")
            while process.poll() is None:
                if select.select([ours], [], [], 0.05)[0]:
                    os.read(ours, 65536)
            assert process.returncode == 0
            assert termios.tcgetattr(theirs) == settings
        finally:
            process.kill()
            process.wait()
            os.close(ours)
            os.close(theirs)

    return start


def test_no_letter_of_a_name_acts_and_a_double_press_answers_once(table, keyboard_at):
    classes = ["Été", "sales", "urgent", "quality", *(f"kind {n}" for n in range(9)), "delivery"]
    project = Project.create(table, P, classes=classes)
    with keyboard_at() as (press, wait_for):
        # Insert sends ESC [ 2 ~, which must not count as the key 2.
        press(["\x1b[2~", "1", "1"], gap=0.05)
        wait_for("too soon")
        for typed, gap, meant in [
            ("delivery", 0, "delivery"),
            ("ur", 0.5, "urgent"),
            ("sales", 0.1, "sales"),
            ("qu\t", 0, "quality"),
            ("ete", 0, "Été"),
        ]:
            press(typed, gap)
            press("\r")
            wait_for(f"as {meant}.")
        press("s\r")
        wait_for("could mean skip or sales")
        press(["\x1b"], gap=0.1)
        press("/newx\x7f\r")
        wait_for("as new")
        press("salse\r\r")
        wait_for("too soon")
        press(["\x1b"], gap=0.1)
        press(["\x1b[C"])
        wait_for("Skipped row")
    labels = ["Été", "delivery", "urgent", "sales", "quality", "Été", "new"]
    assert actions(project) == [*(("label", name) for name in labels), ("skip", None)]


def test_a_double_enter_confirms_one_rows_tags(table, keyboard_at):
    project = Project.create(table, P, task="tags", classes=["red"])
    with keyboard_at() as (press, wait_for):
        press("1noodles\r")
        press("\r\r", gap=0.25)
        wait_for("too soon")
    assert list(project.labels.values()) == [["noodles", "red"]]


def test_a_dropped_zero_is_queried_and_no_number_goes_to_an_unseen_row(table, keyboard_at):
    project = Project.create(table, P, task="number")
    project.teach({row: 140_000 + 100 * (row % 9) for row in range(1, 31)})
    with keyboard_at() as (press, wait_for):
        press("14100\r\r")
        wait_for("type it again to keep it")
        # The second number waits while the next row is chosen. Its zeros take long to draw.
        press([f"140300\r140400.{'0' * 150}\r"])
        wait_for("too soon")
        press(["\x1b"], gap=0.1)
    assert list(project.labels.values())[30:] == [140_300]


def test_a_double_press_gives_one_ruling(table, keyboard_at):
    project = Project.create(table, P, classes=["low", "high"], team=True)
    for who, label in [("ann", "low"), ("bob", "high")]:
        project.teach({1: label, 2: label}, who=who)
    with keyboard_at("team", P, "--settle") as (press, wait_for):
        press("22", gap=0.25)
        wait_for("too soon")
    assert project.team().report()["rulings"] == 1


def test_skips_that_block_the_goal_are_said_at_once(run, table):
    project = Project.create(table, P, classes=["low", "high"])
    project.set_goal(accuracy=1)
    assert "skipped row" not in run("label", P, "--terminal", stdin="q\n").err
    shown = " ".join(run("label", P, "--terminal", stdin="s\nq\n").err.split())
    assert project.goal()["notes"][0][:40] in shown
