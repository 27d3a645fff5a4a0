"""The rules for evidence hold for every goal: in a project, in the commands and on the page."""

import io
import json
import shutil
from functools import cache

import numpy as np
import polars as pl
import pytest
from starlette.testclient import TestClient

from actboost import ActboostError, Project
from actboost.goals import GOALS, ProvedGoal, goal_class
from actboost.project import Session
from actboost.web.app import create_app
from actboost.web.guard import Guard

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")

P, SIZE = "p.actboost", 400
X = np.random.default_rng(0).permutation(np.linspace(0, 1, SIZE)).round(4)
JOBS = {
    "finish": ("finish", {"accuracy": 0.9}),
    "finish by": ("finish", {"accuracy": 0.85, "by": "shop"}),
    "audit": ("audit", {"target": 0.7}),
    "check": ("check", {"accuracy": 0.9}),
    "find": ("find", {"wanted": "high", "recall": 0.8}),
    "find unread": ("find", {"wanted": "high", "recall": 0.8, "precision": 0.8}),
    "count": ("count", {"margin": 0.06}),
    "compare": ("compare", {}),
}
every_goal = pytest.mark.parametrize("job", JOBS)


def label(x, task="class"):
    if task == "tags":
        return "|".join(["high"] * int(x > 0.7) + ["low"] * int(x < 0.4)) or "(none)"
    return "high" if x > 0.7 else "low"


def opposite(text):
    return "low" if text == "high" else "high"


def answer(project, row_ids, **options):
    task = project.task.name
    project.teach({i: label(X[(int(i) - 1) % SIZE], task) for i in row_ids}, **options)


def table(task="class"):
    """The columns `llm` and `rules` draw the line between the classes a little wrongly."""
    shifted = {"llm": 0.02, "rules": -0.2}
    guesses = {name: [label(x + by, task) for x in X] for name, by in shifted.items()}
    return pl.DataFrame({"x": X, "shop": ["north", "south"] * (SIZE // 2)} | guesses)


def drawn(project):
    """Return the ids of the rows that a proof has drawn."""
    return {str(row + 1) for row in Session(project).drawn()}


def goal(project):
    return project.goal(estimates=False)


def work(project):
    while len(row_ids := project.next(20)["row_id"]):
        answer(project, row_ids)
        if goal(project)["verdict"] != "open":  # After an audit's verdict, `next` would go on.
            break
    assert goal(project)["verdict"] == "met"


@pytest.fixture(scope="module")
def copy_of(tmp_path_factory):
    """Gives a project whose goal is "waiting" for a batch with drawn rows, or is "met"."""

    @cache
    def build(job, task):
        folder, (kind, settings) = tmp_path_factory.mktemp("claims"), JOBS[job]
        columns = (
            {"check": "llm", "guess": "rules"} if job == "check" else {"guess": ["llm", "rules"]}
        )
        project = Project.create(table(task), folder / "met", task=task, **columns)
        project.set_goal(kind, **settings)
        while (row_ids := set(project.next(10)["row_id"])).isdisjoint(drawn(project)):
            assert len(row_ids)
            answer(project, row_ids)
        shutil.copyfile(folder / "met", folder / "waiting")
        answer(project, row_ids)
        work(project)
        return folder

    def copy_of(job, stage, task="class"):
        return Project(shutil.copyfile(build(job, task) / stage, P))

    return copy_of


class Page:
    """Calls the page's routes in this process."""

    def __init__(self, project):
        app = Guard(create_app(project.path, None), port=1, token="test")
        headers = {"Authorization": "Bearer test"}
        self.http = TestClient(app, "http://127.0.0.1:1", headers=headers)

    def get(self, path, **params):
        return self.http.get(f"/api/{path}", params=params).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(f"/api/{path}", json=body).raise_for_status()


def test_every_goal_that_proves_something_is_tested_here():
    proving = {name for name in GOALS if issubclass(goal_class(name), ProvedGoal)}
    assert {kind for kind, _ in JOBS.values()} == proving


@every_goal
def test_no_command_shows_the_prediction_or_a_guess_of_a_drawn_row(job, copy_of, run):
    project = copy_of(job, "waiting")
    waiting = sorted(drawn(project) - project.labels.keys())
    with pytest.raises(ActboostError, match="stays hidden"):
        project.explain(waiting[0])
    for batch in (project.next(again=True), project.search("th", SIZE)):
        assert set(waiting) <= set(batch["row_id"])
        assert batch.columns == ["row_id", "x", "shop", "label"]
    assert project.search("low").is_empty() and project.next(search="low").is_empty()
    assert not set(waiting) & set(project.export(least_safe=SIZE)["row_id"])

    # An export is the result, and no screen to label on, so stopping early loses no row's label.
    assert project.export(latest=True)["label"].null_count() == 0

    asked = run("label", P, "--terminal", stdin="q\n").err
    assert "llm" not in asked.replace("which of llm", "") and "guess" not in asked.lower()


@every_goal
def test_no_screen_shows_the_prediction_or_a_guess_of_a_drawn_row(job, copy_of):
    project = copy_of(job, "waiting")
    waiting, page = {int(i) - 1 for i in drawn(project) - project.labels.keys()}, Page(project)
    row = min(waiting)
    assert page.get("goal")["goal"]["proving"]
    assert page.get(f"rows/{row}/prediction")["label"] is None
    assert "stays hidden" in page.http.get(f"/api/rows/{row}/why").text
    on_map = {point["row"] for point in page.get("map")["points"]}
    assert on_map == set(range(SIZE)) - waiting
    cards = [page.get(f"rows/{row}"), *page.post("next", tab="t", count=2).json()["rows"]]
    assert len(cards) > 1 and not any(word in json.dumps(cards) for word in ('"low"', '"high"'))
    assert page.get("lists/search", text="low")["rows"] == []


@pytest.mark.parametrize("task", ["class", "tags"])
@pytest.mark.parametrize("job", ["finish", "audit", "check", "find", "find unread"])
def test_an_export_that_is_taught_back_answers_no_drawn_row(job, task, copy_of):
    project = copy_of(job, "waiting", task)
    before = project.labels
    project.export("all.csv")
    assert project.teach("all.csv").labelled == 0 and project.labels == before


@every_goal
def test_an_answer_counts_wherever_it_is_given_and_so_does_a_correction(job, copy_of, run):
    project = copy_of(job, "waiting")
    first, *rest = sorted(drawn(project) - project.labels.keys())
    page, wrong = Page(project), opposite(label(X[int(first) - 1]))
    # As the dialog of a row that was found by a search sends it.
    page.post("answers", key="k", row=int(first) - 1, label=wrong, reason="searched")
    answer(project, rest)
    assert project.claim()["active"]
    history = pl.DataFrame(run("history", P).rows)
    assert set(history.filter(reason="drawn")["row_id"]) == drawn(project)

    # The model is sure that this answer is wrong, and must not say so.
    assert not drawn(project) & set(project.review(SIZE)["row_id"])
    assert not drawn(project) & {card["id"] for card in page.get("lists/doubtful")["rows"]}
    run("correct", P, first, opposite(wrong))
    report = run("goal", P, "--report").out
    assert "Drawn rows whose answer was corrected: 1" in report
    assert f"| {first} | {opposite(wrong)} | {wrong} |" in report


@every_goal
def test_a_split_team_counts_against_the_claim_until_the_owner_rules(job, copy_of):
    project = copy_of(job, "met")
    claim, split = goal(project)["claim"], sorted(drawn(project) & project.labels.keys())
    project.team()
    project.teach({i: opposite(project.labels[i]) for i in split}, who="bob")
    assert goal(project)["verdict"] == "open"
    assert f"People are split on {len(split)} rows" in project.claim()["text"]
    with pytest.raises(ActboostError, match="stays hidden"):
        project.explain(split[0])
    assert Page(project).get(f"rows/{int(split[0]) - 1}/prediction")["label"] is None
    for row in (int(i) - 1 for i in split):
        Session(project).answer(row, label(X[row]), reason="ruling")
    assert (goal(project)["verdict"], goal(project)["claim"]) == ("met", claim)


@every_goal
def test_taking_drawn_answers_away_reopens_the_goal(job, copy_of):
    project = copy_of(job, "met")
    claim, rows = goal(project)["claim"], sorted(drawn(project) & project.labels.keys())
    for take_away in (project.forget, project.skip):
        take_away(rows)
        assert goal(project)["verdict"] == "open"
        project.undo()
        assert (goal(project)["verdict"], goal(project)["claim"]) == ("met", claim)


@every_goal
def test_a_claim_outlives_another_goal_and_a_rename(job, copy_of):
    project, (kind, settings) = copy_of(job, "met"), JOBS[job]
    before, export = goal(project), project.export()
    project.set_goal("count", by="shop")
    project.rename_class("low", "small")
    assert "Earlier proofs: " + kind in project.goal_report()
    project.set_goal(kind, **settings)
    assert (goal(project)["verdict"], goal(project)["claim"]) == ("met", before["claim"])
    column = "class" if job == "count" else "label"
    assert project.export()[column].equals(export[column].replace("low", "small"))


@every_goal
def test_added_rows_are_not_claimed(job, copy_of, run):
    project = copy_of(job, "met")
    run("status", P, "--exit-code")
    project.add(table().with_columns(pl.col("x") + 1e-5))
    assert run("goal", P, "--exit-code", ok=False).code == 3
    if job == "audit":
        assert project.audit().verdict == "open"
    work(project)
    run("export", P, "--exit-code")


@pytest.mark.parametrize("job", ["finish", "audit", "check", "find", "find unread", "count"])
def test_a_merge_hides_no_error_that_was_drawn(job, copy_of):
    project = copy_of(job, "met")
    # All these rows turn out to be of a third class, which the model has missed.
    rows = [i for i in drawn(project) if project.labels.get(i) == "low"]
    project.teach(dict.fromkeys(rows, "other"))
    before = goal(project)
    project.rename_class("other", "high" if "find" in job else "low", merge=True)
    now = goal(project)
    if "The proof began anew" in now["text"]:
        assert (now["verdict"], now["proving"]) == ("open", False)
    else:
        assert now["verdict"] != "met" and now["proved"] == before["proved"]


@pytest.mark.parametrize("job", [job for job in JOBS if job != "finish by"])
def test_an_added_tag_reopens_every_goal_that_depends_on_it(job, copy_of):
    project = copy_of(job, "met", "tags")
    project.set_classes(["even"])
    if "find" in job:  # The rows with one tag are the same whatever other tags there are.
        assert goal(project)["verdict"] == "met"
        project.set_goal("find", **JOBS[job][1] | {"wanted": "even"})
    assert goal(project)["verdict"] == "open"
    assert "The tag 'even' was added after" in project.claim()["text"]
    assert len(project.next(5))


def test_a_table_that_is_met_again_after_a_tag_was_added_is_right(copy_of):
    project = copy_of("finish", "met", "tags")
    project.set_classes(["wide"])
    tags = [{*label(x, "tags").split("|"), *["wide"] * int(x > 0.5)} - {"(none)"} for x in X]
    while goal(project)["verdict"] == "open":
        project.teach({i: sorted(tags[int(i) - 1]) or "(none)" for i in project.next(40)["row_id"]})
    exported = map(project.task.parse, project.export()["label"])
    assert np.mean([set(got) == true for got, true in zip(exported, tags, strict=True)]) >= 0.9


def test_a_source_that_is_replaced_or_removed_takes_the_comparison_with_it(copy_of, run):
    project = copy_of("compare", "met")
    project.guess({row + 1: label(x) for row, x in enumerate(X)}, source="mine")
    project.set_goal("compare", sources=["mine", "rules"])
    work(project)
    assert goal(project)["details"]["winner"] == "mine"
    # Now it is right only on the rows that were asked.
    fitted = {row + 1: opposite(label(x)) for row, x in enumerate(X)}
    project.guess(fitted | {int(i): y for i, y in project.labels.items()}, source="mine")
    assert "began anew, because the guesses changed" in project.claim()["text"]
    work(project)
    assert goal(project)["details"]["winner"] == "rules"
    project.remove_guesses("mine")
    assert project.goal() is None
    assert "no source of guesses 'mine'" in run("goal", P, "--exit-code", ok=False).out


def test_a_row_that_an_earlier_proof_left_on_a_screen_does_not_end_an_audit(copy_of):
    project = copy_of("finish", "waiting")
    row = int(min(drawn(project) - project.labels.keys())) - 1
    project.audit()
    Session(project).answer(row, label(X[row]), reason="queried")
    assert project.claim()["active"]


def test_a_new_tolerance_starts_a_proof_with_its_own_random_numbers():
    project = Project.create(pl.DataFrame({"x": X}), P, task="number")
    project.teach({row + 1: 10 + X[row] for row in range(100)})
    project.set_goal(accuracy=0.9, tolerance=0.5)
    first = set(project.next(15)["row_id"])
    assert first == drawn(project)
    project.set_goal(accuracy=0.9, tolerance=0.6)
    project.teach({i: 10 + X[int(i) - 1] for i in first})
    project.undo()  # So the same rows are open, and only the stream can tell the proofs apart.
    project.next(15)
    assert len(drawn(project) - first) >= 10
    assert "Earlier proofs: finish (accuracy 0.9, tolerance 0.5" in project.goal_report()


def test_imported_labels_prove_nothing(run):
    table().select("x", y="llm").write_csv("full.csv")
    project = Project.create("full.csv", P, label="y")
    report = run("goal", P, "--accuracy", 0.99, "--report").out
    assert "were imported, and are taken on trust" in report.split("\n\n")[1]
    assert "Wrong rows left" not in report
    assert run("status", P, "--exit-code", ok=False).code == 4
    assert Page(project).get("tally")["goal"]["headline"] == "Nothing is proved."


@pytest.mark.parametrize(
    "cells",
    [
        {"capitals": [3] * 40, "links": [0] * 40, "kind": ["plain", "html"] * 20},
        {
            "title": [f"Trial {i} of a new drug" for i in range(40)],
            "abstract": ["No abstract is available for this article, see the publisher."] * 40,
        },
    ],
    ids=["equal counts", "placeholder abstracts"],
)
def test_a_search_asks_rows_that_only_look_alike(cells):
    project = Project.create(pl.DataFrame(cells), P)
    project.set_goal("find", "yes", recall=1)
    while row_ids := project.next(20)["row_id"].to_list():
        project.teach({i: "yes" if i == "39" else "no" for i in row_ids})
    assert (len(project.labels), goal(project)["details"]["found"]) == (40, 1)


@every_goal
def test_a_goal_is_whole_in_the_commands_and_on_the_page(job, copy_of, run):
    project = copy_of(job, "met")
    now, page = project.goal(), Page(project)
    assert json.loads(run("status", P, "--json").out)["goal"] == now == page.get("goal")["goal"]
    shown, report = run("status", P).out, run("goal", P, "--report").out
    assert now["claim"] in shown and now["claim"] in report
    assert page.http.get("/api/goal/report").text == report
    wanted = {
        "finish": {"recall"},
        "finish by": {"groups", "recall"},
        "audit": {"classes"},
        "check": {"changes"},
        "count": {"shares"},
        "compare": {"differences", "errors"},
    }.get(job, set())
    titles = [each["title"] for each in now["tables"] if each["name"] in wanted]
    assert len(titles) == len(wanted)
    assert all(title in shown and f"## {title}" in report for title in titles)

    exported = run("export", P)
    assert now["claim"] in exported.err
    export = pl.read_csv(io.StringIO(exported.out))
    assert pl.read_csv(io.BytesIO(page.post("export", format="csv").content)).equals(export)
    if job == "count":
        assert export.columns == ["group", "class", "estimate", "low", "high"]
        assert export.filter(pl.lit(0.3).is_between("low", "high"))["class"].to_list() == ["high"]
        assert "More answers" in run("goal", P).out
        return
    truth = pl.Series([label(X[i - 1]) for i in export["row_id"]])
    if job == "find unread":
        included = export["included"] == "yes"
        assert set(export.filter(included)["screening"]) == {"found", "included unread"}
        assert (truth.filter(included) == "high").sum() >= 0.8 * max(120, included.sum())
    elif job == "find":
        assert (export["screening"] == "found").sum() >= 0.8 * 120
    elif job != "compare":
        assert (export["label"] == truth).mean() >= now["proved"]
    if "find" in job:  # Probabilities add columns, and give no unread row a label.
        assert project.export(probabilities=True)["label"].equals(export["label"])
    if job == "check":
        assert (export["check"] == "changed").equals(export["label"] != export["old_label"])
        assert set(export["check"]) == {"changed", "checked", "unchecked"}


@every_goal
def test_a_report_keeps_the_names_of_classes_as_text(job, copy_of):
    project = copy_of(job, "met")
    project.rename_class("high", "<img src=x> # [link](y) | *z*")
    report = project.goal_report()
    assert r"\<img src=x\> \# \[link\](y) \| \*z\*" in report
    assert report.count("<img") == report.count(r"\<img")


def test_frozen_predictions_of_a_class_that_no_answer_has_are_exported(copy_of):
    project = copy_of("finish", "met")
    project.remove_guesses("llm")
    project.remove_guesses("rules")
    project.teach({i: "tall" for i, y in project.labels.items() if y == "high"})
    assert set(project.export(probabilities=True).filter(source="predicted")["label"]) == {
        "low",
        "high",
    }


def test_an_export_of_predictions_says_that_they_are_no_shares(copy_of, run):
    project = copy_of("audit", "waiting")
    project.set_goal(accuracy=0.99)
    exported = run("export", P)
    assert set(exported.column("source")) == {"predicted"}
    assert "For shares, use `actboost goal --count`" in exported.err


def test_a_drawn_row_is_among_the_rows_to_label_when_stopping_early(copy_of):
    project = copy_of("finish", "waiting")
    waiting = drawn(project) - project.labels.keys()
    assert set(project.export(unproved=True)["row_id"][: len(waiting)]) == waiting
    assert project.export(proved=True)["label"].null_count() == 0
