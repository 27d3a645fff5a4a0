"""Nobody's work is written over, in a file or in the project."""

import os
import re
import select
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from actboost import ActboostError, Project
from actboost.project import Session, StaleAnswer

P, B = "pool.actboost", Path("b.csv")


def edit(path=B, **columns):
    """Change a CSV file's columns, and return its bytes."""
    pl.read_csv(path, infer_schema=False).with_columns(**columns).write_csv(path)
    return Path(path).read_bytes()


def first(value, column="label"):
    return pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(value)).otherwise(column)


def test_a_filled_in_revisit(run, taught):
    run("skip", P, 5, 20)
    run("revisit", P, "-o", B)
    filled = edit(label=pl.lit("low"))  # Row 5 had this very label before it was skipped.
    assert "holds 2 labels" in run("revisit", P, "-o", B, ok=False).err
    assert B.read_bytes() == filled


@pytest.mark.parametrize("words", [["next", P, "--again"], ["audit", P], ["export", P]])
@pytest.mark.parametrize("slip", ["blank id", "no ids", "renamed label"])
def test_a_file_that_cannot_be_checked(run, taught, words, slip):
    run("next", P, "-o", B)
    batch = pl.read_csv(B, infer_schema=False).with_columns(label=pl.lit("low"))
    {
        "blank id": batch.with_columns(row_id=first(None, "row_id")),
        "no ids": batch.drop("row_id"),
        "renamed label": batch.rename({"label": "a"}).with_columns(b=pl.lit("sure")),
    }[slip].write_csv(B)
    filled = B.read_bytes()
    assert "cannot be checked" in run(*words, "-o", B, ok=False).err
    assert (B.read_bytes(), taught.last_audit()) == (filled, None)


def test_answers_on_a_copy_of_the_sheet(run, taught):
    run("next", P, "-o", "b.xlsx")
    book = openpyxl.load_workbook("b.xlsx")
    book.create_sheet("empty")
    copy = book.copy_worksheet(book.worksheets[0])
    copy.title = "mine"
    copy.cell(2, copy.max_column, "low")
    book.save("b.xlsx")
    filled = Path("b.xlsx").read_bytes()
    said = run("next", P, "-o", "b.xlsx", ok=False).err
    assert "sheet 'mine', holds 1 label" in said
    assert ("--sheet" in said, Path("b.xlsx").read_bytes()) == (True, filled)
    run("teach", P, "b.xlsx", "--sheet", "mine")
    run("next", P, "-o", "b.xlsx")
    assert len(taught.labels) == 13


@pytest.mark.parametrize("row_id", ["1", "41"], ids=["given", "predicted"])
def test_a_changed_tag_column(run, table, row_id):
    project = Project.create(table.with_columns(tag_far="colour"), P, task="tags")
    project.teach({i: ["near"] if i % 2 else ["far"] for i in range(1, 13)})
    run("export", P, "--tag-columns", "-o", B)

    def change(column, value):
        mine = pl.when(pl.col("row_id") == row_id).then(pl.lit(value)).otherwise(column)
        return edit(**{column: mine})

    filled = change("tag_far", "1")
    for words in (["export", P, "-o", B], ["teach", P, B]):
        assert "'tag_far' disagrees with the column label" in run(*words, ok=False).err
    assert B.read_bytes() == filled
    change("label", "far|near")
    run("teach", P, B)
    assert project.labels[row_id] == ["far", "near"]
    # A label may be changed without its marks.
    change("label", "far")
    for _ in range(2):
        run("teach", P, B)
    assert project.labels[row_id] == ["far"]
    assert project.teach(project.export(tag_columns=True)).unchanged == len(project.labels)


def test_a_corrected_review(run, taught):
    taught.teach({7: "high"})
    run("review", P, "-o", B)
    filled = edit(label=first("low"))  # which is what the row had at first
    assert "holds 1 label" in run("review", P, "-o", B, ok=False).err
    assert B.read_bytes() == filled
    run("teach", P, B)
    run("review", P, "-o", B)


def test_files_with_nothing_to_lose_are_replaced(run, taught):
    B.write_text("an,older\ntable,here\n")
    for words in (["export"], ["history"], ["review"], ["predict", "pool.csv"], ["next"]) * 2:
        run(words[0], P, *words[1:], "-o", B)
        B.write_bytes(B.read_bytes().replace(b"\n", b"\r\n"))  # Saved again, but not changed.
        taught.teach({1: "high" if taught.labels["1"] == "low" else "low"})


def test_only_the_mended_predictions_of_an_export_are_saved(run, taught, truth):
    run("export", P, "--least-safe", 100, "-o", B)
    row_id = pl.read_csv(B, infer_schema=False)["row_id"][0]
    edit(label=first("neither"), confidence=pl.col("confidence").cast(float).round(2))
    assert "holds 1 label" in run("export", P, "-o", B, ok=False).err
    # The predictions turn round, so most of the file now differs from them.
    turned = {i: "high" if label == "low" else "low" for i, label in truth(range(1, 13)).items()}
    taught.teach(turned)
    run("export", P)
    assert "1 changed prediction" in run("teach", P, B).err
    assert taught.labels == turned | {row_id: "neither"}


def test_an_export_of_tags_as_people_save_it(run, table):
    project = Project.create(table, P, task="tags")
    given = {str(i): ["near"] if i % 2 else ["far"] for i in range(1, 13)}
    project.teach(given)
    exported = project.export(tag_columns=True, output=B).cast(pl.String)
    saved = exported.with_columns(
        pl.col("^tag_.*$") + ",00",
        pl.col("row_id") + ".0",
        label=pl.when(row_id="41").then(pl.lit("far|near")).otherwise("label"),
        source=pl.col("source").replace("predicted", "Predicted."),
    )
    total = pl.DataFrame({"row_id": ["Total"], "tag_far": ["60"], "tag_near": ["60"]})
    pl.concat([saved, total], how="diagonal").rename({"row_id": "Row ID"}).write_csv(B)
    run("teach", P, B)
    assert project.labels == given | {"41": ["far", "near"]}


def test_a_late_batch_does_not_replace_a_later_label(run, taught):
    row_id = taught.next(3, output=B)["row_id"][0]
    edit(label=pl.lit("low"))
    run("correct", P, row_id, "high")
    said = run("teach", P, B, ok=False).err
    assert f"Row {row_id} was labelled 'high'" in said
    assert ("--overrule" in said, len(taught.labels)) == (True, 13)
    run("teach", P, B, "--overrule")
    edit(label=first("other"))
    run("teach", P, B)  # The same file, mended.
    assert taught.labels[row_id] == "other"


def test_an_answer_carries_the_state_that_its_author_saw(taught):
    session = Session(taught, "second shift")
    (pick,) = session.next()
    row_id = str(pick.row + 1)
    Project(P).teach({row_id: "low"}, who="first shift")
    for label in ("high", None):
        with pytest.raises(StaleAnswer, match="labelled 'low' by first shift") as caught:
            session.answer(pick.row, label, seen=pick.version)
    with pytest.raises(StaleAnswer):
        session.clear(pick.row, seen=pick.version)
    assert taught.labels[row_id] == "low"
    session.answer(pick.row, "high", seen=caught.value.version)
    session.answer(pick.row, "other", seen=pick.version)  # Its own answers are no news to it.
    assert taught.labels[row_id] == "other"


def test_undo_takes_back_only_ones_own_step(run, taught, monkeypatch):
    monkeypatch.setenv("LOGNAME", "first shift")
    run("correct", P, 20, "high")
    monkeypatch.setenv("LOGNAME", "second shift")
    run("correct", P, 21, "low")
    Session(taught).answer(21, "high", key="k")
    monkeypatch.setenv("LOGNAME", "first shift")
    with pytest.raises(ActboostError, match="second shift's"):
        Session(taught).undo("k")
    run("undo", P)
    assert list(taught.labels)[12:] == ["21", "22"]
    assert "no answer to undo" in run("undo", P, ok=False).err
    run("undo", P, "--who", "second shift")
    assert list(taught.labels)[12:] == ["21"]


def test_an_agreeing_answer_is_kept_and_changes_nothing(taught, truth):
    taught.audit()
    before = list(taught.labels.items())
    for confirmed in (2, 0):
        recorded = taught.teach(truth([1, 2]), who="second shift")
        assert (recorded.unchanged, recorded.confirmed) == (2, confirmed)
    assert taught.history(1)["who"][-1] == "second shift"
    assert (list(taught.labels.items()), taught.claim()["covers"]) == (before, True)


def test_a_review_remembers_what_was_confirmed(run, taught):
    looked_at = []
    for _ in range(3):
        looked_at += taught.review(4, output=B)["row_id"].to_list()
        assert "4 confirmations" in run("teach", P, B).err
    assert (len(set(looked_at)), len(taught.review())) == (12, 0)
    taught.undo()
    assert taught.review()["row_id"].to_list() == looked_at[8:]


def test_a_claim_that_does_not_cover_the_file_says_so_first(run, taught, truth):
    taught.teach(truth(taught.audit(0.6).next(30)["row_id"]))
    assert "the target of 60% is met" in run("export", P).err
    free = next(str(i) for i in range(13, 121) if str(i) not in taught.labels)
    for words in (["export", P, "--latest"], ["correct", P, free, "low"], ["export", P]):
        said = run(*words).err
        assert "is met" not in said and "Goal met" not in said
        assert re.match("[^.]*(does not cover|no longer covers)", said.splitlines()[1])


def test_a_class_keeps_its_key(project):
    def keys():
        return {c.name: c.key for c in Session(project).state().class_info}

    for row, name in enumerate(["cat", "slip", "dog"], 1):
        project.teach({row: name})
    project.forget(2)
    project.rename_class("cat", "2")
    project.teach({4: "1", 5: "bird"})
    assert keys() == {"2": "1", "dog": "3", "1": "a", "bird": "4"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_ctrl_c_leaves_the_terminal(taught):
    import fcntl
    import pty
    import termios

    ours, theirs = pty.openpty()
    taught.audit()
    with subprocess.Popen(
        [sys.executable, "-m", "actboost", "audit", P],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    ) as process:
        try:
            for wanted, typed in ((b"quit", b"\x03"), (b"label in your browser", b"")):
                seen = b""
                while wanted not in seen:
                    assert select.select([ours], [], [], 120)[0], seen
                    seen += os.read(ours, 65536)
                select.select([], [], [], 0.3)  # so that it is waiting for a key
                os.write(ours, typed)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("command", ["review", "export"])
def test_no_file_of_ours_replaces_a_later_label(run, taught, command):
    run(command, "pool.actboost", "-o", "old.csv")
    row_id = pl.read_csv("old.csv")["row_id"][0]
    run("correct", "pool.actboost", row_id, "newer")
    assert "out of date" in run("teach", "pool.actboost", "old.csv", ok=False).err
    assert taught.labels[str(row_id)] == "newer"


def test_answers_in_another_column_and_under_curves_are_kept(run, taught, table, truth):
    run("next", "pool.actboost", "-o", "b.csv")
    batch = pl.read_csv("b.csv")
    batch.with_columns(mine=pl.lit("low")).write_csv("b.csv")
    assert "'mine'" in run("next", "pool.actboost", "-o", "b.csv", ok=False).err
    batch.with_columns(label=pl.lit("low")).write_csv("b.csv")
    table.with_columns(label=pl.Series(truth(range(1, 121)).values())).write_csv("full.csv")
    refusal = run("simulate", "full.csv", "--label", "label", "--curves", "b.csv", ok=False)
    assert "holds labels" in refusal.err
