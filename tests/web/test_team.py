"""A shared server, on 127.0.0.1 alone: who may do what, and two people in browsers."""

import re
import shutil
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import Project
from actboost.errors import ActboostError
from actboost.web import guard
from actboost.web.app import create_app
from actboost.web.exposure import Exposure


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


# `Exposure` only judges its settings. It opens no socket and looks up no name.
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"host": "192.0.2.1"}, "without TLS"),
        ({"public_url": "http://label.example.org"}, "without TLS"),
        ({"public_url": "https://label.example.org"}, "needs TLS"),
        ({"behind_proxy": True}, "the proxy's address"),
        ({"host": "::", "no_tls": True}, "every address"),
        ({"public_url": "https://example.org/label", "behind_proxy": True}, "no path"),
        ({"ssl_certfile": Path("missing.pem")}, "a file is missing"),
    ],
)
def test_unsafe_or_incomplete_settings_are_refused(settings, message):
    with pytest.raises(ActboostError, match=message):
        Exposure(**settings)


def test_a_proxy_may_keep_or_replace_the_host():
    origins = Exposure(public_url="https://Label.example.org:443/", behind_proxy=True).origins(80)
    assert origins["label.example.org"] == {"https://label.example.org"}
    assert origins["127.0.0.1"] == {"http://127.0.0.1", "https://label.example.org"}
    assert Exposure("192.0.2.1", no_tls=True).address(81) == "http://192.0.2.1:81"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_link_made_earlier_works_over_tls(project, tmp_path):
    certificate, key, token = tmp_path / "c.pem", tmp_path / "k.pem", token_for(project, "ann")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run(
        [*make.split(), "subjectAltName=IP:127.0.0.1", *files], check=True, capture_output=True
    )
    command = [sys.executable, "-m", "actboost", "label", project.path, "--no-browser", "--port=0"]
    command += ["--host", "127.0.0.1", "--ssl-certfile", certificate, "--ssl-keyfile", key]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            origin = next(x for x in server.stdout if x.startswith("https")).partition("/?")[0]
            trust = ssl.create_default_context(cafile=certificate)
            with httpx2.Client(verify=trust, trust_env=False, timeout=60) as http:
                url, own = f"{origin}/api/project", {"Authorization": f"Bearer {token}"}
                assert http.get(url, headers=own | {"Origin": origin}).json()["labeller"] == "ann"
                for header in ({"Origin": origin.replace("https", "http")}, {"Host": "other"}):
                    assert http.get(url, headers=own | header).status_code == 403
        finally:
            server.kill()
    assert Project(project.path).team().invite("bob").startswith(origin)


def test_two_people_label_disagree_and_settle_it(project, served, page, person, person_at):
    project.team(1)
    page.goto(f"{served.url}#team")
    page.get_by_role("button", name="Describe the classes").click()
    page.get_by_role("dialog").get_by_label("high").fill("Larger than five")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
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
