"""A model file predicts what its project does, and holds nothing that should stay behind."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

from actboost import ActboostError, ActboostWarning, Model, Project
from actboost.integrations.folders import Folder

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")


def tickets(n, seed):
    """Every type of column, a guess that knows more than they do, and the truth of each task."""
    rng = np.random.default_rng(seed)
    heat, late = rng.normal(60, 18, n).round(1), rng.random(n) < 0.5
    kind = np.where(heat + rng.normal(0, 25, n) > 60, "hot", "cold")
    tags = [f"{k}; late" if is_late else k for k, is_late in zip(kind, late, strict=True)]
    table = {
        "heat": heat,
        "rain": rng.exponential(1, n).round(2).astype(str),
        "town": rng.choice(["Ashby", "Brill", "Crewe"], n),
        "day": [f"2024-03-{day:02}" for day in rng.integers(1, 29, n)],
        "note": [f"parcel zq{seed}x{i} is {'late' if y else 'early'}" for i, y in enumerate(late)],
        "sure": rng.uniform(0.5, 1, n).round(2),
    }
    return pl.DataFrame(table), {"class": list(kind), "tags": tags, "number": list(heat + 9 * late)}


def make(task, guesses=False):
    """Return a project with 30 of 150 rows labelled, and 40 other rows."""
    (old, truth), (new, later) = tickets(150, 0), tickets(40, 1)
    options = {"guess": "llm", "guess_confidence": "sure"} if guesses else {}
    if guesses:
        old, new = (t.with_columns(llm=pl.Series(y[task])) for t, y in ((old, truth), (new, later)))
    project = Project.create(old, "p.actboost", task=task, **options)
    project.teach({i + 1: str(truth[task][i]) for i in range(30)}, who="Wilhelmina")
    if guesses:
        project.guess(pl.DataFrame({"keyword": ["late"], "label": ["cold"]}))
    return project, new


@pytest.mark.parametrize(
    ("task", "guesses"),
    [("class", False), ("class", True), ("tags", False), ("tags", True), ("number", False)],
)
def test_a_file_and_an_estimator_predict_what_the_project_does(task, guesses):
    project, new = make(task, guesses)
    options = {"probabilities": task != "number"}
    expected, estimator = project.predict(new, **options), project.to_estimator()
    project.to_model().save("p.model")
    encoded = project.to_model()._predictor.encoder.transform(project.rows.features())
    if guesses:
        assert not project.predict(new.drop("llm"), **options)["p_hot"].equals(expected["p_hot"])
    project.path.unlink()

    model = Model.load("p.model")
    assert_frame_equal(model.predict(new, **options), expected, check_exact=True)
    one = model.predict(new[7], **options)
    assert_frame_equal(one.drop("row_id"), expected[7].drop("row_id"), abs_tol=1e-4, rel_tol=1e-4)
    if task == "number":
        assert estimator.predict(new) == pytest.approx(expected["label"].cast(float), rel=1e-3)
    else:
        shares = expected.select(f"p_{name}" for name in estimator.classes_).to_numpy()
        assert estimator.predict_proba(new) == pytest.approx(shares, abs=1e-6)

    with zipfile.ZipFile("p.model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for secret in (b"Wilhelmina", b"parcel", b"zq0x", b"Ashby", b"ashby"):
        assert not any(secret in content for content in members.values())
    del members["actboost-model.json"]
    arrays = [np.load(io.BytesIO(content), allow_pickle=False) for content in members.values()]
    stored = b"".join(a.astype("f4").tobytes() for a in arrays if a.dtype.kind == "f")
    for part in (encoded.scores, encoded.ranks, encoded.vectors):
        assert not any(row.tobytes() in stored for row in part[30:])
    assert any(row.tobytes() in stored for row in encoded.scores[:30])  # The search can succeed.


def test_the_commands_ship_and_hand_the_least_sure_rows_to_people(run):
    project, new = make("class")
    new.write_csv("new.csv")
    run("ship", project.path)
    expected = run("predict", project.path, "new.csv")
    assert run("predict", "p.model", "new.csv").out == expected.out
    done = run("predict", "p.model", "new.csv", "-o", "out.csv", "--unsure", "ask.csv", "--json")
    assert json.loads(done.out) == {"rows": 40, "unsure": 4, "drift": []}
    assert "No claim covers" in done.err
    assert "actboost add PROJECT ask.csv" in done.err
    asked = pl.read_csv("ask.csv")
    assert asked.columns == ["row_id", *new.columns, "label"]
    assert asked["row_id"].equals(pl.read_csv("out.csv").sort("confidence")["row_id"][:4])

    asked.with_columns(label=pl.Series(["hot", "cold", None, "hot"])).write_csv("ask.csv")
    filled = Path("ask.csv").read_bytes()
    for source in ("p.model", project.path):
        for flag in ("--unsure", "-o"):
            run("predict", source, "new.csv", flag, "ask.csv", ok=False)
        run("predict", source, "new.csv", "-o", "out.csv")
    run("teach", project.path, "ask.csv", ok=False)  # Its ids are not the project's.
    assert Path("ask.csv").read_bytes() == filled
    assert "Added 4 rows, 3 with a label" in run("add", project.path, "ask.csv").err


def test_another_unit_is_refused_unless_forced_and_a_mark_is_missing(run):
    project, new = make("class")
    project.to_model().save("p.model")
    celsius = new.with_columns((pl.col("heat") - 32) / 1.8)
    celsius.write_csv("celsius.csv")
    Path("parts").mkdir()
    celsius.write_parquet("parts/0.parquet")
    for source in ("p.model", project.path):
        refused = run("predict", source, "celsius.csv", "-o", "out.csv", ok=False).err
        assert "'heat' is lower" in refused
        assert "--force" in refused
    with pytest.raises(ActboostError, match="another unit"):
        project.predict_folder(Folder("parts"), "out")
    assert not list(Path().glob("out*"))
    with pytest.warns(ActboostWarning, match="another unit"):
        assert len(project.predict(celsius, force=True)) == 40
    assert "40 predictions" in run("predict", "p.model", "parts", "-o", "out", "--force").err

    trace, blank = (new[0].with_columns(rain=pl.lit(cell)) for cell in ("T", ""))
    assert project.predict(trace)["confidence"].equals(project.predict(blank)["confidence"])


def test_a_folder_is_predicted_with_its_guesses():
    project, new = make("class", guesses=True)
    Path("parts").mkdir()
    new.write_parquet("parts/0.parquet")
    project.predict_folder(Folder("parts"), "out")
    assert pl.read_parquet("out")["confidence"].equals(project.predict(new)["confidence"])


def test_a_blank_line_keeps_its_place_in_the_ids():
    Path("notes.csv").write_text("note\nthe first one came\n\nthe third one went\n\n\nthe sixth\n")
    project = Project.create("notes.csv")
    project.teach({1: "a", 3: "b"})
    assert project.export()["row_id"].to_list() == ["1", "3", "6"]
    assert project.predict("notes.csv")["row_id"].to_list() == ["1", "3", "6"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": "', '"version": "9.', "written by actboost 9."),
        ("actboost.project.reading:Reader", "pathlib:PurePath", "damaged"),
        ("actboost.project.reading:Reader", "actboost.project.reading:Table", "damaged"),
        ("actboost.project.reading:Reader", "actboost.project.reading:notify", "damaged"),
        ('"objects"', "", "damaged"),
    ],
)
def test_a_file_may_name_only_our_own_classes_of_this_version(taught, old, new, message):
    taught.to_model().save("p.model")
    with zipfile.ZipFile("p.model") as good, zipfile.ZipFile("bad.model", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(old.encode(), new.encode()))
    with pytest.raises(ActboostError, match=message):
        Model.load("bad.model")


def test_shipping_replaces_only_a_model_file(run, taught):
    for _ in range(2):
        run("ship", taught.path)
    for kept in ("pool.csv", taught.path):
        assert "not a model file" in run("ship", taught.path, "-o", kept, ok=False).err
    assert "destroy" in run("predict", "pool.model", "pool.csv", "-o", "pool.csv", ok=False).err
    with pytest.raises(ActboostError, match="cannot hold"):
        taught.to_model(LogisticRegression()).save("other.model")
    assert not Path("other.model").exists()


def test_the_model_of_one_of_the_papers_strategies_can_be_shipped(table, truth):
    project = Project.create(table, "p.actboost", strategy="actboost")
    project.teach(truth(range(1, 13)))
    project.to_model().save("p.model")
    assert_frame_equal(Model.load("p.model").predict(table), project.predict(table))
