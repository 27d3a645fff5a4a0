"""A shared server, on 127.0.0.1 alone: who may do what, and two people in browsers."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import Project
from actboost.project import Session
from actboost.web import guard
from actboost.web.app import create_app


def token_for(project, name):
    return project.team().invite(name).partition("token=")[2]


def call(served, token, method, path, **body):
    headers = {"Authorization": f"Bearer {token}" if token else ""}
    params = {"token": token} if path == "/" else None
    return served.http.request(method, path, headers=headers, params=params, json=body or None)


def test_every_route_with_no_token_a_revoked_one_and_a_labellers(project, served):
    revoked, labeller = token_for(project, "bob"), token_for(project, "ann")
    project.team().revoke("bob")
    assert labeller.encode() not in project.path.read_bytes()
    routes = [
        (method.upper(), path.replace("{kind}", kind))
        for path, methods in create_app(project.path, None).openapi()["paths"].items()
        for method in methods
        for kind in (["history", "skipped", "doubtful", "search"] if "{kind}" in path else [""])
    ]
    assert len(routes) > 35
    opened = set()
    for method, template in routes:
        path = re.sub(r"\{\w+\}", "1", template)
        assert call(served, "", method, path).status_code == 403, path
        assert call(served, revoked, method, path).status_code == 403, path
        if call(served, labeller, method, path).status_code != 403:
            opened.add(template.removeprefix("/api/"))
    assert opened == {
        *("/", "project", "tally", "next", "next/random", "answers", "undo", "answers/check"),
        *("next/check", "rows/{row}", "lists/history", "lists/skipped"),
    }


def test_a_labeller_sees_and_changes_only_their_own_answers(project, served):
    ann, bob = token_for(project, "ann"), token_for(project, "bob")
    answer = {"key": "k", "row": 3, "tab": "t"}
    call(served, ann, "POST", "/api/answers", **answer, label="high").raise_for_status()
    assert call(served, bob, "GET", "/api/rows/3").json() == {
        "row": 3,
        "label": None,
        "skipped": False,
    }
    assert not call(served, bob, "POST", "/api/undo", key="u", answer="k").json()["undone"]
    assert not call(served, bob, "POST", "/api/answers", **answer).json()["changed"]
    for extra, status in [({"who": "ann"}, 422), ({"reason": "ruling"}, 400)]:
        reply = call(served, bob, "POST", "/api/answers", **answer, label="low", **extra)
        assert reply.status_code == status
    tally = call(served, bob, "POST", "/api/answers", **answer, label="low").json()
    assert [c["count"] for c in tally["classes"]] == [1, 0]
    for path in ("rows/3", "lists/history", "project"):
        text = call(served, bob, "GET", f"/api/{path}").text
        assert '"ann"' not in text and '"label":"high"' not in text
    assert project.answers().select("who", "label").rows() == [("ann", "high"), ("bob", "low")]
    assert project.undo().is_empty()


def test_labels_that_came_with_the_table_stay_hidden(tmp_path, serve):
    rows = pl.DataFrame({"x": [0.1, 0.5, 0.9], "old": ["first", "second", "first"]})
    project = Project.create(rows, tmp_path / "p.actboost", label="old", team=True)
    project.team(1)
    reply = call(serve(project.path), token_for(project, "ann"), "POST", "/api/next", tab="t")
    assert [card["cells"][1] for card in reply.json()["rows"]] == [""]


def test_too_many_requests_are_refused_for_that_person_alone(project, serve, monkeypatch):
    monkeypatch.setattr(guard, "BURST", 3)
    monkeypatch.setattr(guard, "REQUESTS_PER_SECOND", 0.01)
    served, ann, bob = serve(project.path), token_for(project, "ann"), token_for(project, "bob")
    replies = [call(served, ann, "GET", "/api/tally") for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert "try again in" in replies[-1].json()["error"]
    assert call(served, bob, "GET", "/api/tally").status_code == 200


def test_answers_that_share_a_commit_fail_apart(project, served):
    tokens = {f"p{i}": token_for(project, f"p{i}") for i in range(8)}

    def label(name):
        rows = [10**6 if name == "p0" else row for row in range(5)]
        sent = [{"key": str(i), "row": row, "label": "low"} for i, row in enumerate(rows)]
        return {call(served, tokens[name], "POST", "/api/answers", **b).status_code for b in sent}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(label, tokens)) == [{400}] + [{200}] * 7
    assert project.history()["who"].value_counts()["count"].to_list() == [5] * 7


@pytest.mark.slow
def test_a_killed_server_loses_and_doubles_no_answer(table, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import team_server

    data = pl.read_csv(table).select("noise", "size", label=pl.col("size") > 5)
    clients, lost, extra = team_server.run(pl.concat([data] * 10), tmp_path, 20, 60, 1)
    assert all(client.acknowledged for client in clients)
    assert not lost and not extra


def test_two_people_label_disagree_and_settle_it(project, served, page, person, person_at):
    project.team(1)
    page.goto(f"{served.url}#team")
    page.get_by_role("button", name="Describe the classes").click()
    page.get_by_role("dialog").get_by_label("high").fill("Larger than five")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_label("Their name").fill(Session(project).who)
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator(".outcome .notice")).to_contain_text("another name")
    rows = []
    for name, key in [("ann", "1"), ("bob", "2")]:
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_label("Their name").fill(name)
        page.get_by_role("button", name="Make a link").click()
        link = page.get_by_label("Personal link").input_value()
        page.keyboard.press("Escape")
        tab, refused = page.context.new_page(), []
        tab.on("response", lambda reply, refused=refused: reply.ok or refused.append(reply.url))
        # Stand-ins would be other rows than the one that awaits its second answer.
        tab.route("**/next/random", lambda route: route.fulfill(json={"rows": []}))
        tab.goto(link)
        labeller = person_at(tab)
        labeller.sees("Larger than five")
        expect(tab.locator("#views a")).to_have_text(["Label", "Review"])
        rows.append(labeller.press(key))
        labeller.sees_status("Saved")
        assert refused == []
        tab.close()
    page.get_by_label("Their name").fill("Ann")
    page.get_by_role("button", name="Make a link").click()
    expect(page.get_by_role("dialog")).to_contain_text("Replace the link of ann?")
    page.get_by_role("button", name="Cancel").click()
    assert rows[0] == rows[1]
    page.get_by_role("link", name="Settle the conflicts").click()
    expect(page.locator(".opinions li")).to_have_text(["annlow", "bobhigh"])
    person.press("2")
    person.sees("No conflict is left")
    person.sees_status("Saved")
    assert project.labels == {rows[0]: "high"}
    assert project.team().report()["rulings"] == 1


def test_an_invited_person_is_told_the_task_and_stops_when_revoked(project, served, page, person):
    page.goto(f"http://127.0.0.1:{served.port}/?token={token_for(project, 'ann')}")
    person.sees("For each row, answer this: Which class?")
    person.label()
    person.sees("Your answers are saved as ann")
    person.sees_status("Saved")
    project.team().revoke("ann")
    person.catch_up()
    person.sees("This tab takes no more answers")
    person.pause()
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Your link no longer works. Ask")
    expect(page.get_by_text("Your answers are saved")).to_have_count(0)
    person.sees_status("")


def test_an_invited_persons_wild_number_is_queried(table, serve, page, person):
    project = Project.create(table, id="id", task="number", team=True)
    project.teach({f"r{row}": 100 + 50 * (row % 2) + row % 7 for row in range(40)})
    page.goto(f"http://127.0.0.1:{serve(project.path).port}/?token={token_for(project, 'ann')}")
    person.row()
    page.keyboard.type("15000\n")
    person.sees("Correct it, or keep it.")


def test_the_owner_is_asked_before_others_answers_are_cleared(project, served, page, person):
    project.team()
    project.teach({"r0": "low"}, who="ann")
    page.goto(f"{served.url}#review")
    page.locator(".rows button").click()
    for choice, left in [("Cancel", 1), ("Clear them all", 0)]:
        person.pause()
        page.get_by_role("button", name="Clear the answer").click()
        person.pause()
        page.get_by_role("button", name=choice).click()
        expect(page.locator(".rows li")).to_have_count(left)
        assert len(project.labels) == left
