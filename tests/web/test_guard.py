"""Who may talk to the server, and how the command starts and stops it."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from actboost import ActboostError
from actboost.web import server
from actboost.web.app import create_app
from actboost.web.guard import MAX_BODY

ANSWER = {"key": "k", "row": 0, "label": "low"}


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(served):
    own = f"127.0.0.1:{served.port}"
    for headers in [
        {"Host": "example.invalid"},
        {"Host": f"example.invalid:{served.port}"},
        {"Host": f"127.0.0.1.example.invalid:{served.port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{served.port + 1}"},
        {"Origin": f"https://{own}"},
        {"Origin": "null"},
    ]:
        for path in (f"/?token={served.token}", "/static/js/main.js", "/api/tally"):
            assert served.http.get(path, headers=headers).status_code == 403, (headers, path)
        assert served.http.post("/api/answers", json=ANSWER, headers=headers).status_code == 403
    assert served.get("tally")["labelled"] == 0
    for host in (own, f"localhost:{served.port}"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert served.http.post("/api/answers", json=ANSWER, headers=headers).status_code == 200


def test_every_route_needs_the_token(project, served):
    del served.http.headers["Authorization"]
    paths = create_app(project.path, None).openapi()["paths"]
    assert len(paths) > 30
    for template in paths.keys() - {"/"}:
        path = template.format(row=0, kind="history")
        for headers in ({}, {"Authorization": "Bearer"}, {"Authorization": b"Bearer \xe9"}):
            reply = served.http.request(next(iter(paths[template])), path, headers=headers)
            assert reply.status_code == 403, path
            assert "token" in reply.json()["error"]
    assert served.http.get("/").status_code == 403
    assert served.http.get("/", params={"token": served.token[:-1]}).status_code == 403
    assert served.http.get("/", params={"token": served.token}).status_code == 200
    assert served.http.get("/static/%2e%2e/guard.py").status_code == 404


def test_replies_carry_a_strict_policy(served):
    for path in (f"/?token={served.token}", "/", "/api/tally", "/api/none", "/static/icon.svg"):
        headers = served.http.get(path).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert headers["Referrer-Policy"] == "no-referrer"
        assert "Access-Control-Allow-Origin" not in headers


def test_an_oversized_request_is_refused_whether_or_not_it_declares_its_length(served):
    body = b" " * (MAX_BODY + 1)
    for content in (body, iter([body[:10], body[10:]])):
        reply = served.http.post("/api/answers", content=content)
        assert reply.status_code == 413
        assert "1,000,000 bytes" in reply.json()["error"]


def test_the_command_prints_its_address_and_stops_quietly(project, command):
    process, address = command(project.path)
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
    assert "<title>actboost" in httpx2.get(address, trust_env=False, timeout=60).text
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 0


def test_the_browser_is_opened_through_a_private_file(project, command, browser, tmp_path):
    launcher = (
        f"import os, webbrowser; os.environ['HOME'] = {str(tmp_path)!r}\n"
        "webbrowser.open = lambda url: print(url, flush=True)"
    )
    process, address = command(project.path, before=launcher, browser=True)
    opened = process.stdout.readline().strip()
    (file,) = tmp_path.glob("actboost-*.html")
    assert opened == file.as_uri()
    assert file.stat().st_mode & 0o077 == 0
    with browser.new_page() as tab:
        tab.goto(opened, wait_until="commit")
        tab.wait_for_selector(".card h1")
        assert tab.url == address
    process.send_signal(signal.SIGINT)
    process.wait(60)
    assert not file.exists()


def test_the_command_stops_in_the_middle_of_a_fit(project, command):
    endless_fit = (
        "import time; from actboost.project import Session\n"
        "Session.is_blind = lambda *a: print('fitting', flush=True) or time.sleep(3600)"
    )
    process, address = command(project.path, before=endless_fit)
    base, token = address.split("?token=")
    options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 60}
    with ThreadPoolExecutor(1) as pool:
        pool.submit(httpx2.get, f"{base}api/rows/0/prediction", **options)
        assert process.stdout.readline() == "fitting\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 0


def test_a_port_in_use_is_named_or_passed_over(project, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ActboostError, match=rf"port {port}: it is already in use.*--port"):
            server.serve(project.path, port=port, open_browser=False)
        monkeypatch.setattr(server, "_USUAL_PORTS", [port])
        with server._listen(None) as listener:
            host, other = listener.getsockname()
        assert host == "127.0.0.1"
        assert other != port
