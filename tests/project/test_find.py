"""A search through the commands: from files of references to the export and the report."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import rispy

from actboost import Project
from actboost.io.write import write_table
from actboost.project import Session


@pytest.fixture
def hits(papers, run):
    """Makes the project a.actboost from two files that overlap, and tells which ids are wanted."""
    table, truth = papers(300, 40)
    write_table(table[:200], "a.ris")
    shouted = table[150:].select(pl.all().str.to_uppercase() + ".").rows()
    records = [f"PMID- {i}\nTI  - {row[0]}\nAB  - {row[1]}\n" for i, row in enumerate(shouted)]
    Path("b.nbib").write_text("\n".join(records))
    assert "200 from a.ris, 150 from b.nbib" in run("init", "a.ris", "b.nbib").err
    return {str(i + 1): label for i, label in enumerate([*truth[:200], *truth[150:]])}


def answer(run, hits, ids):
    lines = "row_id,label\n" + "".join(f"{i},{hits[i]}\n" for i in ids)
    run("teach", "a.actboost", "-", stdin=lines)


def test_a_screening_from_a_search_to_its_report(run, hits):
    run("goal", "a.actboost", "--find", "yes", "--recall", 0.9)
    asked = run("search", "a.actboost", "zebra", "-n", 3).column("row_id")
    assert [hits[i] for i in asked] == ["yes"] * 3
    assert not set(asked) & set(run("search", "a.actboost", "zebra", "-n", 2).column("row_id"))
    answer(run, hits, asked)
    while ids := run("next", "a.actboost", "-n", 40).column("row_id"):
        answer(run, hits, ids)
        asked += ids
    assert len(set(asked)) == len(asked) < 260 and not any(200 < int(i) <= 250 for i in asked)
    goal = json.loads(run("status", "a.actboost", "--json").out)["goal"]
    found = goal["details"]["found"]
    assert (goal["verdict"], goal["details"]["copies"]) == ("met", 50) and found >= 38

    table = Project("a.actboost").export()
    assert table["screening"].rle().struct.field("value").to_list() == [
        "found",
        "unread",
        "excluded",
    ]
    assert table["rank"].drop_nulls().is_sorted() and table.height == 350
    copies = table.with_columns(above=pl.col("row_id").shift()).drop_nulls("copy_of")
    assert copies.height == 50 and copies["copy_of"].equals(copies["above"])

    run("export", "a.actboost", "-o", "found.ris")
    references = rispy.load(Path("found.ris"), encoding="utf-8")
    assert len(references) == found and all("zebra" in r["abstract"].lower() for r in references)
    report = run("goal", "a.actboost", "--report").out
    assert all(part in report for part in ("95% confidence", f"Found: {found}", "Seed: 0"))


def test_an_early_stop_and_a_rename(run, hits):
    run("goal", "a.actboost", "--find", "yes")
    answer(run, hits, run("search", "a.actboost", "zebra", "-n", 1).column("row_id"))
    for _ in range(3):
        answer(run, hits, run("next", "a.actboost", "-n", 15).column("row_id"))
    run("rename", "a.actboost", "yes", "include")
    shown = " ".join(run("status", "a.actboost").out.split())
    assert '"include" in 46 of 300 distinct rows. The rest is not sampled yet' in shown
    assert "still to find" in shown and "more answers are needed" in shown


def test_a_search_with_no_match(run, hits):
    assert "No unanswered row matches" in run("search", "a.actboost", "unicorn").err
    assert "only some of them" in run("search", "a.actboost", "unicorn", "zebra").err


def test_embeddings_are_used_beside_the_words(papers, monkeypatch):
    noise = lambda texts, *_, **__: np.random.default_rng(0).normal(size=(len(texts), 384))  # noqa: E731
    monkeypatch.setattr("actboost.project.reading.embed", noise)
    table, truth = papers(300, 30)
    project = Project.create(table, "p.actboost", embed="any")
    project.set_goal("find", "yes")
    for batch in (project.next(8, search="zebra"), project.next(10, search="a")):
        project.teach({i: truth[int(i) - 1] for i in batch["row_id"]})
    assert (truth[project.next(10)["row_id"].cast(int) - 1] == "yes").mean() >= 0.7


def test_simulate_replays_a_search(run, papers):
    table, truth = papers(200, 40)
    table.with_columns(truth=pl.Series(truth.tolist())).write_csv("t.csv")
    common = ("simulate", "t.csv", "--label", "truth", "--trials", 1)
    shown = run(*common, "--find", "YES", "--curves", "c.csv", "-o", "r.html").out
    assert "would have taken" in shown and "Work saved" in shown
    curve = pl.read_csv("c.csv")
    assert (
        curve.filter(read=100)["recall"].item() == 1 == 2 * curve.filter(read=100)["random"].item()
    )
    assert "<img" in Path("r.html").read_text()
    assert "Choose one of" in run(*common, "--find", "maybe", ok=False).err


def test_the_next_steps_suit_a_screening(run, hits):
    assert "--find include" in run("init", "a.ris", "-p", "b.actboost").err
    assert "search a.actboost" in run("goal", "a.actboost", "--find", "yes").out
    answer(run, hits, run("search", "a.actboost", "zebra", "-n", 1).column("row_id"))
    steps = run("status", "a.actboost").out
    assert "-o found.ris" in steps and "search a.actboost" not in steps
    assert "predicted" not in run("export", "a.actboost", "-o", "found.ris").err


def test_a_search_goes_on_after_an_audit(run, hits):
    run("goal", "a.actboost", "--find", "yes")
    answer(run, hits, run("search", "a.actboost", "zebra", "-n", 2).column("row_id"))
    answer(run, hits, [next(i for i in hits if hits[i] == "no")])
    assert "replaces the goal" in run("audit", "a.actboost", "-n", 1).err
    run("goal", "a.actboost", "--find", "yes")
    run("export", "a.actboost", "-o", "found.ris")
    assert len(rispy.load(Path("found.ris"), encoding="utf-8")) == 2


def test_copies_are_known_to_every_command_and_share_their_answer(run, hits):
    run("goal", "a.actboost", "--find", "yes")
    assert {row["label"] for row in run("export", "a.actboost").rows} == {""}
    answer(run, hits, ["151"])
    assert Project("a.actboost").goal(estimates=False)["details"]["copies"] == 50
    copy = next(row for row in run("export", "a.actboost").rows if row["copy_of"] == "151")
    assert (copy["label"], copy["source"]) == (hits["151"], "predicted")
    run("add", "a.actboost", "b.nbib")
    assert "of 300 (" in run("goal", "a.actboost", "--report").out

    run("export", "a.actboost", "-o", "out.csv")
    run("init", "out.csv", "--label", "label")
    used = {c["name"] for c in Project("out.actboost").rows.columns if c["type"] != "ignore"}
    assert "title" in used and not used & {"screening", "rank", "copy_of"}


def test_a_goal_replaces_an_audit_which_can_be_resumed(taught, truth, run):
    audit = taught.audit(target=0.5)
    taught.teach(truth(audit.next(30)["row_id"]))
    assert (taught.claim()["kind"], taught.claim()["verdict"]) == ("audit", "met")
    taught.set_goal("find", "high")
    assert "screening" in taught.export().columns and taught.claim()["kind"] == "find"
    assert "no longer covers" in taught.status()["audit"]["text"]
    taught.clear_goal()
    assert taught.claim() is None
    assert taught.audit() == audit
    assert (taught.claim()["verdict"], taught.claim()["covers"]) == ("met", True)


def test_no_copy_stands_in_while_the_model_is_busy(run, hits):
    run("goal", "a.actboost", "--find", "yes")
    picks = Session(Project("a.actboost")).next_at_random(350)
    assert sorted(pick.row for pick in picks) == [*range(200), *range(250, 350)]
