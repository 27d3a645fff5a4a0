"""Guesses in a project: the ways in, and that none is ever taken for an answer."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, Project
from actboost.io.rules import apply_rules
from actboost.project import Session
from actboost.project.goals.audit import UniformDraws
from actboost.project.guesses.quality import proved_share

pytestmark = pytest.mark.filterwarnings("ignore:Took the classes from the guesses")
TRUTH = np.where(np.arange(120) % 2, "high", "low")


@pytest.fixture
def guessed(table):
    """`pool.actboost` with a column of guesses, which is wrong on every tenth row."""
    guesses = np.where(np.arange(120) % 10, TRUTH, "high")
    table.with_columns(llm=guesses, sure=pl.lit("90%")).write_csv("pool.csv")
    return Project.create("pool.csv", guess="llm", guess_confidence="sure")


def tickets():
    texts = ["please refund my order today", "I forgot my password again", "a note about nothing"]
    return pl.DataFrame({"text": [f"{texts[i % 3]} number {i}" for i in range(60)]})


def test_a_project_predicts_exports_and_is_audited_before_its_first_answer(guessed, table, truth):
    assert (guessed.labels, sorted(guessed.classes)) == ({}, ["high", "low"])
    assert "llm" not in guessed.rows.features().columns
    exported = guessed.export()
    assert set(exported["source"]) == {"predicted"}
    assert exported["confidence"].max() < 1
    assert np.mean(exported["label"].to_numpy() == TRUTH) >= 0.9
    assert np.mean(guessed.predict(table)["label"].to_numpy() == TRUTH) > 0.95
    audit = guessed.audit(0.6)
    while audit.verdict == "open":
        batch = audit.next(10)
        assert not {"llm", "sure"} & set(batch.columns)
        guessed.teach(truth(batch["row_id"]))
    assert audit.verdict == "met"
    assert (guessed.export()["source"] == "given").sum() == len(guessed.labels)


def test_guesses_for_rows_that_were_numbered_again_are_refused(guessed, table):
    again = table.with_columns(label=TRUTH, llm=pl.lit("neither"), sure=pl.lit("12%"))
    with pytest.raises(ActboostError, match="most rows differ"):
        guessed.guess(again.sort("y").with_row_index("row_id", 1))
    guessed.guess(again.with_row_index("row_id", 1).sort("y"))
    assert np.mean(guessed.export()["label"].to_numpy() == TRUTH) >= 0.9


def test_quality_is_an_opinion_until_an_audit_proves_it(guessed, truth, run):
    assert "too few answers" in run("status", "pool.actboost").out
    guessed.teach(truth(range(1, 31)))
    (source,) = json.loads(run("status", "pool.actboost", "--json").out)["guesses"]
    assert (source["answered"], source["agreed"], source["proved"]) == (30, 27, None)
    assert source["classes"]["high"]["opinion"] == pytest.approx(60 / 72, abs=0.07)
    assert source["classes"]["low"]["opinion"] > 0.93
    assert "opinion, not a proof" in run("guess", "pool.actboost").out

    guessed.teach(truth(guessed.audit().next(50)["row_id"]))
    (source,) = guessed.guesses()
    assert 0.7 < source["proved"][0] <= 0.9 <= source["proved"][1] < 1
    assert "Proved right" in run("status", "pool.actboost").out
    # A source that came after the audit's answers could have been copied from them.
    assert guessed.guess(guessed.labels, source="copy")["proved"] is None


@pytest.mark.parametrize("shuffled", [True, False])
def test_the_proved_range_holds_only_for_a_random_order(shuffled):
    """The errors all come last, so the table's own order is the negative control."""
    rng, n, missed = np.random.default_rng(0), 200, 0
    for _ in range(40):
        draws = rng.permutation(n) if shuffled else np.arange(n)
        audit = UniformDraws(np.argsort(draws), np.ones(60, bool), 0.05, 0)
        right = [row < 140 if draws[row] < 60 else None for row in range(n)]
        low, high = proved_share(pl.DataFrame({"row": range(n), "right": right}), audit)
        missed += not low <= 0.7 <= high
    assert missed <= 4 if shuffled else missed == 40


@pytest.mark.filterwarnings("ignore:Source 'gpt'")
def test_a_file_may_be_partial_untidy_and_updated(project, run):
    Path("gpt.csv").write_text(
        "Row_ID,label,confidence\n1, LOW,-0.1\n2,high,-0.7\n3,low,\n4,High,0\n5,I cannot.,-2\n"
    )
    said = run("guess", "pool.actboost", "gpt.csv").err
    assert "'gpt' has a guess for 4 rows" in said
    assert "took 1 row as having no guess" in said
    assert [name.lower() for name in project.classes] == ["low", "high"]
    (first,) = project.sources.of_row(0)
    assert first.confidence == pytest.approx(np.exp(-0.1))
    low, high = project.classes
    assert project.sources.labels()["gpt"].tolist() == [low, high] * 2 + [None] * 116

    report = project.guess({1: "high", 2: None, 6: "high", 7: "medium"}, source="GPT")
    assert (report["name"], report["guesses"], report["stray"]) == ("gpt", 4, 2)
    assert len(project.classes) == 2
    project.teach({8: "medium"})
    assert project.guesses()[0]["classes"]["medium"]["guesses"] == 1
    run("guess", "pool.actboost", "--remove", "gpt")
    assert (project.guesses(), project.labels) == ([], {"8": "medium"})
    assert "guesses" not in project.status()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row_id,label\n999,low\n", "no row_id '999'"),
        ("row_id,label\n1,low\n1,high\n", "another guess further up"),
        ("row_id,label\n1,\n2,\n", "holds no guess"),
        ("id,verdict\n1,low\n", "needs the columns row_id and label"),
        ("row_id,label,confidence\n1,low,250\n2,high,3\n", "Give probabilities"),
        ("keyword,label\nred,\n", "has no label"),
    ],
)
def test_a_bad_file_changes_nothing(project, run, text, message):
    Path("bad.csv").write_text(text)
    assert message in " ".join(run("guess", "pool.actboost", "bad.csv", ok=False).err.split())
    assert (project.guesses(), project.classes) == ([], [])


def test_guesses_follow_a_rename_and_added_rows(guessed, table):
    guessed.rename_class("high", "tall")
    guessed.add(table.head(4).with_columns(pl.col("x") + 0.01, llm=pl.lit("HIGH")))
    (source,) = guessed.guesses()
    assert {c: n["guesses"] for c, n in source["classes"].items()} == {"tall": 76, "low": 48}
    assert set(guessed.export()["label"]) == {"tall", "low"}


def test_a_warm_model_sees_new_guesses_and_new_rows_bring_theirs():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame({"x": rng.random(120), "llm": TRUTH})
    project = Project.create(noise, "p.actboost", guess="llm")
    project.teach(dict(enumerate(TRUTH[:20], 1)))
    assert project.predict(noise.with_columns(x=rng.random(120)))["label"].to_list() == list(TRUTH)
    project.remove_guesses("llm")
    assert np.mean(project.export()["label"].to_numpy() == TRUTH) < 0.8


@pytest.mark.filterwarnings("ignore:the table. these rows are unlike")
def test_keyword_rules(run):
    project = Project.create(tickets(), "t.actboost")
    Path("rules.csv").write_text("keyword,label\nrefund* | money back,billing\nPassword,login\n")
    assert "a guess for 40 rows" in run("guess", "t.actboost", "rules.csv").err
    assert project.export()["label"].to_list()[:2] == ["billing", "login"]
    project.add(pl.DataFrame({"text": ["I want my Money  back", "passwords"]}))
    assert project.guesses()[0]["classes"]["billing"]["guesses"] == 21
    assert project.guess(pl.DataFrame({"keyword": ["note"], "label": ["login"]}))["guesses"] == 20


def test_rules_are_plain_text_in_any_script_and_a_tie_is_no_guess():
    rules = [("c++", "code"), ("a.b", "dot"), ("退款", "money"), ("tie", "x"), ("knot", "y")]
    texts = pl.Series(["I like C++ a lot", "axb", "我要退款了", "tie a knot", "untied"])
    assert apply_rules(rules, texts)["text"].to_list() == ["code", "", "money", "", ""]


def test_descriptions_are_kept_and_with_an_embedding_give_guesses(run, monkeypatch):
    def embed(texts, model, progress=None):
        words = ("refund", "password", "nothing")
        return np.array([[float(w in (t or "")) + 0.01 for w in words] for t in texts], np.float32)

    for module in ("reading", "guesses.sources", "explaining"):
        monkeypatch.setattr(f"actboost.project.{module}.embed", embed)
    project = Project.create(tickets(), "t.actboost", classes=["1", "2"], embed="words")
    assert project.guesses() == []
    run("describe", "t.actboost", "1", "wants a refund")
    Path("meanings.csv").write_text("label,description\n2,lost a password\n3,nothing at all\n")
    assert "1: wants a refund" in run("describe", "t.actboost", "meanings.csv").out
    assert Session(project).state().class_info[1].description == "lost a password"
    assert project.export()["label"].to_list() == ["1", "2", "3"] * 20
    assert project.explain(2)["changes"][0]["words"][0] == "password"


def test_the_terminal_offers_the_guess_except_in_an_audit(guessed, run):
    shown = run("label", "pool.actboost", "--terminal", stdin="=\nq\n").err
    assert "llm, 90% sure" in shown
    ((row_id, label),) = guessed.labels.items()
    assert label == guessed.rows.cells(guessed.rows.find([row_id]))["llm"][0]
    guessed.audit()
    session = Session(guessed)
    assert session.guesses(session.next()[0].row) == []
    shown = run("audit", "pool.actboost", stdin="q\n").err
    assert "colour" in shown
    assert "llm" not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guess": "colour", "label": "colour"}, "named twice"),
        ({"guess_confidence": "y"}, "needs a `guess=`"),
        ({"guess": "y", "task": "number"}, "one class a row"),
    ],
)
def test_a_bad_start_leaves_no_project(table, options, message):
    with pytest.raises(ActboostError, match=message):
        Project.create(table, "p.actboost", **options)
    assert not Path("p.actboost").exists()


def test_declared_classes_leave_other_text_out(table):
    with pytest.warns(ActboostWarning, match="no guess, since the text is not a class: 'blue'"):
        project = Project.create(table, "p.actboost", guess="colour", classes=["red", "green"])
    assert project.classes == ["red", "green"]


def test_a_simulation_counts_what_guesses_save(run):
    rng = np.random.default_rng(0)
    truth = rng.choice(["a", "b"], 300)
    labels = pl.Series(truth).scatter(0, None)
    pl.DataFrame({"x": rng.random(300), "llm": truth, "label": labels}).write_csv("known.csv")

    def answers(*options):
        command = "simulate known.csv --label label --accuracy 0.9 --trials 1 --curves c.csv"
        run(*command.split(), *options)
        return pl.read_csv("c.csv")["labels"].max()

    assert answers("--guess", "llm") < answers("--ignore", "llm") / 2


def test_guesses_are_hidden_once_a_goal_is_proving():
    rng = np.random.default_rng(0)
    truth = rng.choice(["a", "b"], 600)
    project = Project.create(
        pl.DataFrame({"x": rng.random(600), "llm": truth}), "p.actboost", guess="llm"
    )
    project.set_goal(accuracy=0.95)
    session, shown = Session(project), set()
    while picks := session.next(20):
        shown.add((project.goal(estimates=False)["proving"], bool(session.guesses(picks[0].row))))
        project.teach({pick.row + 1: truth[pick.row] for pick in picks})
    assert shown == {(False, True), (True, False)}
    assert project.goal()["verdict"] == "met"


def test_the_advice_follows_the_guesses_though_a_guessed_class_has_no_label(guessed, truth):
    guessed.teach(truth(range(1, 41)))
    before = guessed.advice()["forecast"]
    guessed.set_classes(["medium"])
    guessed.guess(dict.fromkeys(range(60, 121), "medium"), source="llm")
    assert guessed.advice()["forecast"] < before


def test_a_source_with_one_guess_says_nothing_of_the_other_rows(guessed):
    before = guessed.export()["label"]
    guessed.guess({1: "low"}, source="one")
    guessed.guess({3: "low"}, source="two")
    assert (guessed.export()["label"] != before).sum() <= 2


def test_a_file_names_its_source_and_its_label_column_is_read(guessed, run):
    for name in ("gpt-4.1.csv", "gpt-4.5.csv"):
        Path(name).write_text("row_id,guess,label\n1,high,low\n")
        assert "not 'guess'" in run("guess", "pool.actboost", name).err
    found = {guess.source: guess.label for guess in Session(guessed).guesses(0)}
    assert found == {"llm": "high", "gpt-4.1": "low", "gpt-4.5": "low"}
    assert "Updated the source" in run("guess", "pool.actboost", name).err


def test_rules_for_one_class_are_no_model_and_a_search_gets_the_other_class(run):
    tickets().write_csv("t.csv")
    run("init", "t.csv")
    Path("rules.csv").write_text("keyword,label\nrefund,billing\n")
    run("guess", "t.actboost", "rules.csv")
    assert "confidence means nothing" in run("export", "t.actboost").err
    run("goal", "t.actboost", "--find", "billing")
    assert list(Project("t.actboost").counts()["classes"]) == ["billing", "not billing"]


def test_replies_and_failures_in_a_column_give_clean_classes_and_confidences():
    replies = [
        '```json\n{"label": "billing", "confidence": 85}\n```',
        "**login** (confidence: 0.6)",
    ]
    table = tickets().with_columns(llm=pl.Series([*replies, "NO_LABEL"] * 20))
    with pytest.warns(ActboostWarning, match="20 rows as having no guess.*NO_LABEL"):
        project = Project.create(table, "t.actboost", guess="llm")
    assert set(project.export()["label"]) == set(project.classes) == {"billing", "login"}
    found = [guess.confidence for row in range(3) for guess in Session(project).guesses(row)]
    assert found == pytest.approx([0.85, 0.6])


@pytest.mark.filterwarnings("ignore:.*these rows are unlike")
def test_guesses_of_tags_are_stored_shown_renamed_and_used():
    table = tickets().with_columns(llm=pl.Series(["billing, urgent", '["login"]', "none"] * 20))
    project = Project.create(table, "t.actboost", task="tags", guess="llm")
    assert project.export()["label"].to_list()[:3] == ["billing|urgent", "login", "(none)"]
    project.rename_class("urgent", "asap")
    project.add(pl.DataFrame({"text": ["refund me today"], "llm": ["Urgent; billing"]}))
    assert [guess.label for guess in Session(project).guesses(60)] == ["asap|billing"]
    project.guess(pl.DataFrame({"keyword": ["refund", "today"], "label": ["billing", "asap"]}))
    project.guess({1: ["login"], 2: []}, source="mine")
    found = project.sources.labels()
    assert found["rules"][:2].tolist() == [("asap", "billing"), None]
    assert found["mine"][:3].tolist() == [("login",), (), None]
    project.teach({row + 1: list(found["llm"][row]) for row in range(12)})
    llm = project.guesses()[0]
    assert (llm["answered"], llm["agreed"], llm["used"]) == (12, 12, True)
    assert llm["opinion"] > 0.8


def test_rules_descriptions_and_names_past_a_limit_are_refused():
    project = Project.create(tickets(), "t.actboost")
    for keywords in (["x" * 201], ["a*b*c*d*e"], [f"word{i}" for i in range(2001)]):
        with pytest.raises(ActboostError, match="limit"):
            project.guess(pl.DataFrame({"keyword": keywords, "label": "a"}))
    with pytest.raises(ActboostError, match="5,000 characters"):
        project.describe_classes({"a": "x" * 5001})
    with pytest.raises(ActboostError, match="200 characters"):
        project.guess({1: "a"}, source="x" * 201)
    assert (project.classes, project.guesses()) == ([], [])


def test_a_search_does_not_look_in_a_column_of_guesses():
    project = Project.create(tickets().with_columns(llm=pl.lit("zebra")), "t.actboost", guess="llm")
    assert project.next(search="zebra").is_empty()
    assert not project.next(search="refund").is_empty()


def test_the_opinion_of_a_source_is_kept_until_an_answer_comes(guessed, truth, monkeypatch):
    guessed.teach(truth(range(1, 13)))
    first, reopened = guessed.guesses(), Project(guessed.path)
    monkeypatch.setattr(reopened.model, "learner", None)
    assert reopened.guesses() == first and first[0]["opinion"] > 0.5
    guessed.teach({13: "high"})
    with pytest.raises(TypeError, match="not callable"):
        reopened.guesses()
