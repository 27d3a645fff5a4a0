"""Faults that users of other active learning tools have met, as cases for a project."""

import json
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from actboost import ActiveLearner, Project

P = "pool.actboost"


def test_the_usual_way_through_raises_no_warning(table, truth):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        project = Project.create(table, P)
        batch = project.next(10)
        project.teach(batch.with_columns(label=pl.Series(truth(batch["row_id"]).values())))
        assert project.status()["labelled"] == 10
        assert project.export().height == 120


def test_blank_cells_an_empty_column_and_a_row_blank_but_for_its_id(run):
    lines = [f"r{i},{i if i % 3 else ''},,{'ab'[i % 2] if i % 4 else ''}" for i in range(1, 21)]
    Path("pool.csv").write_text("\n".join(["id,x,nothing,kind", *lines, ",,,", "bare,,,"]))
    run("init", "pool.csv", "--id", "id")
    asked = run("next", P, "-n", 4).column("row_id")
    Project(P).teach(dict(zip(asked, "abab", strict=True)))
    export = run("export", P)
    assert export.column("row_id")[-2:] == ["r20", "bare"]
    assert set(export.column("label")) == {"a", "b"}


def test_the_first_batch_is_spread_over_the_pool():
    noise = np.random.default_rng(0).normal(0, 0.1, (100, 2))
    centres = np.repeat([[0, 0], [0, 9], [9, 0], [9, 9], [4.5, 4.5]], 20, axis=0)
    asked = Project.create(centres + noise, P).next(5)["row_id"]
    assert len({(int(row_id) - 1) // 20 for row_id in asked}) >= 4


def test_a_third_class_gets_its_own_column(run, taught):
    taught.teach({30: "a third"})
    export = taught.export(probabilities=True)
    assert export.columns[-3:] == ["p_low", "p_high", "p_a third"]
    np.testing.assert_allclose(export[:, -3:].sum_horizontal(), 1, atol=1e-6)
    np.testing.assert_array_equal(export[:, -3:].max_horizontal(), export["confidence"])
    assert export["p_a third"][40] > 0


def test_eight_answers_of_one_class(run, project):
    project.teach(dict.fromkeys(project.next(8)["row_id"], "no"))
    assert len(set(run("next", P).column("row_id")) - set(project.labels)) == 10
    export = run("export", P, "--probabilities")
    assert np.isfinite(list(map(float, export.column("p_no")))).all()
    assert "means nothing" in export.err
    status = project.status()
    assert status["audit"] is None
    assert status["advice"]["action"] is None
    assert status["advice"]["forecast"] is None


def test_the_pool_runs_out(run, table, truth):
    project = Project.create(table.head(9), P)
    project.teach(truth(range(1, 7)))
    assert sorted(run("next", P, "-n", 10).column("row_id")) == ["7", "8", "9"]
    waiting = run("next", P)
    assert waiting.out == "row_id,x,y,colour,label\n"
    assert "Nothing left" in waiting.err
    assert "--again" in waiting.err
    project.teach(truth(range(7, 10)))
    assert "every row is labelled" in run("next", P).err
    assert run("export", P).column("source") == ["given"] * 9
    assert project.status()["next"] == "export"


def test_labels_in_the_table_are_used_and_never_asked(run, table, truth):
    known = [*truth(range(1, 21)).values(), *[None] * 20]
    table.head(40).with_columns(kind=pl.Series(known)).write_csv("pool.csv")
    run("init", "pool.csv", "--label", "kind")
    batch = run("next", P, "-n", 40)
    assert sorted(map(int, batch.column("row_id"))) == list(range(21, 41))
    assert "kind" not in batch.rows[0]
    assert "kind" not in Project(P).rows.features().columns
    assert run("export", P).column("label") == list(truth(range(1, 41)).values())
    assert "no answer to undo" in run("undo", P, ok=False).err


def test_one_label_shows_everywhere_at_once(run, taught):
    source = Path("pool.csv").read_bytes()
    before = taught.export(probabilities=True)
    run("correct", P, 50, "other")
    after = taught.export(probabilities=True)
    assert taught.status()["classes"]["other"] == 1
    assert after.row(49, named=True).items() >= {"label": "other", "source": "given"}.items()
    assert "other" in taught.to_estimator().classes_
    assert not after["confidence"].equals(before["confidence"])
    assert Path("pool.csv").read_bytes() == source


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM cache",
        "DROP TABLE cache",
        "UPDATE cache SET value = substr(value, 1, 40)",
        "UPDATE cache SET value = 'rubbish'",
        "UPDATE cache SET value = x'01', checksum = 2768625435",  # That byte's true CRC-32.
    ],
)
def test_a_damaged_cache_is_rebuilt(run, taught, damage):
    before = run("export", P).out
    with closing(sqlite3.connect(P)) as db, db:
        assert db.execute("SELECT count(*) FROM cache").fetchone()[0]
        db.execute(damage)
    after = run("export", P)
    assert after.out == before
    assert "Note" not in after.err


def test_next_reuses_the_cached_fit(run, taught, monkeypatch):
    run("next", P)
    with taught.model.learner() as learner:
        fit = learner.dump_fit()
    assert fit != ActiveLearner([[0.0], [1.0]]).dump_fit()
    loaded = []
    monkeypatch.setattr(ActiveLearner, "load_fit", lambda self, data: loaded.append(data))
    run("next", P)
    assert loaded == [fit]


def test_a_skipped_row(run, taught):
    before = taught.export()
    (row_id,) = taught.next(1)["row_id"]
    run("skip", P, row_id)
    assert json.loads(run("status", P, "--json").out)["skipped"] == 1
    assert Project(P).export().equals(before)
    assert row_id not in run("next", P, "-n", 120).column("row_id")
    assert run("revisit", P).column("row_id") == [row_id]
    assert run("next", P, "--again").column("row_id") == [row_id]
    assert taught.status()["skipped"] == 0


def test_rows_added_after_an_audit_are_not_covered(run, project, table, truth):
    project.teach(truth(range(1, 31)))
    project.teach(truth(project.audit(0.7).next(40)["row_id"]))
    labels, frozen = project.labels, project.export()
    assert project.status()["audit"]["covers"]

    more = table.head(100).with_columns(colour=pl.lit("violet")).select("colour", "y", "x")
    more.write_csv("more.csv")
    assert "does not cover 100 rows added" in run("add", P, "more.csv").err
    assert project.labels == labels
    assert not project.status()["audit"]["covers"]
    export = project.export()
    assert export.head(120).equals(frozen)
    assert export["label"].to_list() == list(truth(range(1, 221)).values())
    assert not project.export(latest=True).head(120).equals(frozen)


def test_a_semicolon_file_and_an_unclosed_quote(run, table, taught, truth):
    table.write_csv("twin.csv", separator=";", decimal_comma=True)
    twin = Project.create("twin.csv")
    twin.teach(truth(range(1, 13)))
    assert twin.export()[:, -3:].equals(taught.export()[:, -3:])
    assert twin.next()["row_id"].equals(taught.next()["row_id"])

    Path("broken.csv").write_text('x,colour\n1,red\n2,"blue\n3,green\n')
    assert "line 3" in run("init", "broken.csv", ok=False).err
    assert not Path("broken.actboost").exists()


def test_every_row_occurs_ten_times(table, truth):
    project = Project.create(pl.concat([table.head(30)] * 10), P)
    first = project.next(10)
    project.teach(truth(first["row_id"]))
    assert pl.concat([first, project.next(10)]).select("x", "y").n_unique() == 20


def test_cells_are_shown_and_exported_as_written(run):
    Path("pool.csv").write_text("n,code\n1,0\n2,007\n3,NA\n4,\n")
    run("init", "pool.csv")
    shown = run("label", P, "--terminal", stdin="n\na\nn\nb\n1\n2\n").err
    assert all(f"code  {cell}\n" in shown for cell in ("0", "007", "NA"))
    assert run("export", P).column("code") == ["0", "007", "NA", ""]


def test_a_text_column_of_blanks_and_stop_words(run, table, truth):
    words = pl.Series(["", "the", "and the", "of a", " ", "it is"] * 20)
    table.with_columns(note=words).write_csv("pool.csv")
    shown = run("init", "pool.csv", "--type", "note=text").err
    Project(P).teach(truth(range(1, 7)))
    batch = run("next", P)
    assert len(batch.rows) == 10
    assert "stop words" in shown + batch.err
