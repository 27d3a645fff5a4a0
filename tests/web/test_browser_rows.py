"""Rows come in and the model goes out through the page, and the set-up asks what `init` does."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import ActboostWarning, Model, Project
from actboost.web.guard import MAX_BODY


def week(table, number, **changes):
    rows = pl.read_csv(table, infer_schema=False)[:40].with_columns(**changes)
    path = table.with_name(f"week {number}.csv")
    rows.with_columns(id=f"w{number}" + pl.col("id")).write_csv(path)
    return path


def test_the_page_adds_rows_tells_of_others_and_gives_the_model(taught, table, serve, page, person):
    page.goto(serve(taught.path).url + "#progress")
    for expected in ("passed over columns new to the project", "already has a row with the id"):
        page.get_by_label("File of rows").set_input_files(week(table, 2, extra=1))
        page.get_by_role("button", name="Add the rows").click()
        person.sees(expected)
    expect(page.get_by_role("cell", name="week 2.csv")).to_be_visible()
    assert len(taught) == 240

    page.get_by_role("link", name="Label", exact=True).click()
    person.row()
    expect(page.get_by_text("as batch")).to_have_count(0)
    with pytest.warns(ActboostWarning, match="unlike"):
        taught.add(week(table, 3, size=pl.col("size").cast(float) * 1000))
    person.sees("Added 40 rows from week 3.csv, as batch 3.")
    person.sees("'size' is higher")
    page.get_by_text("Dismiss").click()
    expect(page.get_by_text("as batch")).to_have_count(0)

    page.get_by_role("link", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Get the model file").click()
    assert Model.load(download.value.path()).predict(table).equals(taught.predict(table))


def test_an_upload_may_be_large_but_its_name_is_no_path(served, project, table):
    large = week(table, 2, **{"<i>remark</i>": pl.lit("x" * (MAX_BODY // 30))}).read_bytes()
    headers = {"Content-Type": "application/octet-stream"}
    for name, content, status in [
        ("../rows.csv", large, 422),
        ("..", large, 422),
        ("empty.csv", b"", 400),
        ("rows.csv", large, 200),
    ]:
        reply = served.http.post(
            "/api/batches", params={"name": name}, content=content, headers=headers
        )
        assert reply.status_code == status
    assert len(project) == 240


@pytest.mark.parametrize("role", ["label", "check", "guess"])
def test_the_set_up_asks_whose_labels_and_offers_a_sentence_model(
    tmp_path, serve, page, person, monkeypatch, role
):
    def embed(texts, model, progress=None):
        return np.array([["late" in t, "early" in t, len(t) / 99] for t in texts], np.float32)

    for module in ("reading", "guesses.sources"):
        monkeypatch.setattr(f"actboost.project.{module}.embed", embed)
    labels, table = ["late", "early"] * 20, tmp_path / "full.csv"
    notes = [f"the parcel for house {i} came {label}" for i, label in enumerate(labels)]
    columns = {"note": notes, "label": labels, "confidence": [0.9, 0.7] * 20}
    pl.DataFrame(columns | {"some": ["late", *[None] * 39]}).write_csv(table)
    page.goto(serve(table.with_suffix(".actboost"), table).url)

    whose, offer = page.get_by_role("radiogroup", name="Whose labels"), page.get_by_text("90 MB")
    for column, visible in (("some", False), ("label", True)):
        page.get_by_label("Labels so far").select_option(column)
        expect(whose).to_be_visible(visible=visible)
    for kind in ("category", "text"):
        page.get_by_label("Read note as").select_option(kind)
        expect(offer).to_be_visible(visible=kind == "text")
    if role != "label":  # Otherwise the defaults are taken.
        whose.locator(f"[value={role}]").check()
        page.get_by_label("Read the text with a sentence model").check()
    if role == "check":
        page.locator("[name=goal]").first.check()
    page.get_by_role("button", name="Start labelling").click()
    expect(page.get_by_role("link", name="Export")).to_be_visible()

    project = Project(table.with_suffix(".actboost"))
    rows = project.rows
    assert len(project.labels) == 40 * (role == "label")
    hidden = {"label": [], "check": ["label"], "guess": ["label", "confidence"]}
    assert rows.guess_columns == hidden[role]
    assert rows.reader.embedded == ["note"] * (role != "label")
    goal = project.goal(estimates=False)
    assert goal["kind"] == "check" if role == "check" else goal is None
