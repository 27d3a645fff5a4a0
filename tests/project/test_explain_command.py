"""`Project.explain` and `actboost explain`, in the table's own ids and spelling."""

import json

import polars as pl
import pytest

from actboost import Project


@pytest.fixture
def prices(table):
    """`p.actboost`, whose `x` is written as money, and whose ids are not positions."""
    written = table.with_columns(
        x=pl.format("${}", (100 * (pl.col("x") + 1)).round(2)),
        key=pl.format("k{}", pl.int_range(120)),
    )
    return lambda **options: Project.create(written, "p.actboost", id="key", **options)


def test_a_class(prices, run):
    project = prices()
    assert "nothing to predict from" in run("explain", "p.actboost", "k51", ok=False).err
    project.teach({f"k{i}": ("low", "high")[i % 2] for i in range(20)})
    found = json.loads(run("explain", "p.actboost", "k51", "--json", "-n", "3").out)
    assert (found["row_id"], found["prediction"]) == ("k51", "high")
    change = found["changes"][0]
    assert (change["column"], change["prediction"]) == ("x", "low")
    assert change["value"][0] == change["alternative"][0] == "$"
    assert [project.labels[n["row_id"]] for n in found["neighbours"]] == ["high"] * 3
    assert change["text"] in run("explain", "p.actboost", "k51").out
    assert "no row with row_id" in run("explain", "p.actboost", "k999", ok=False).err
    project.audit()
    assert "stored for the proof" in project.explain("k51")["text"]


@pytest.mark.parametrize(("task", "labels"), [("number", (10, 50)), ("tags", ("a", "b|c"))])
def test_a_number_and_tags(prices, run, task, labels):
    prices(task=task).teach({f"k{i}": labels[i % 2] for i in range(20)})
    found = json.loads(run("explain", "p.actboost", "k51", "--json").out)
    assert found["changes"][0]["column"] == "x"
    assert found["neighbours"][0]["label"] == (50 if task == "number" else ["b", "c"])
