"""A small table, servers for it on 127.0.0.1, and a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass

import httpx2
import numpy as np
import polars as pl
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from actboost import Project
from actboost.web.app import create_app
from actboost.web.guard import Guard

# Long enough for numba to compile the engine on a busy machine.
PATIENCE = int(os.environ.get("PATIENCE", 90))
# The headless shell comes first because the tests run faster in it.
BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser"]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def markup():
    return '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture
def table(tmp_path, markup):
    """Row `r7` is at position 7. Even rows are "low" and odd ones "high", as `size` shows."""
    rng, rows = np.random.default_rng(0), np.arange(200)
    path = tmp_path / "things.csv"
    pl.DataFrame(
        {
            "id": [f"r{row}" for row in rows],
            "noise": rng.normal(size=200).round(3),
            "size": (10 * (rows % 2) + rng.uniform(size=200)).round(3),
            "code": rng.choice(["007", "NA", "0", ""], 200),
            "<i>remark</i>": [f"{markup} {'needle' if row == 77 else 'hay'}" for row in rows],
        }
    ).write_csv(path)
    return path


@pytest.fixture
def project(table):
    return Project.create(table, id="id", classes=["low", "high"], ignore=["<i>remark</i>"])


@pytest.fixture
def taught(project):
    """The project, with true labels on its first 20 rows."""
    project.teach({f"r{row}": ("low", "high")[row % 2] for row in range(20)})
    return project


@pytest.fixture
def audited(taught):
    """The project, with an audit that has met its target of 40%."""
    audit = taught.audit(0.4)
    while audit.verdict == "open":
        rows = audit.next(10)["row_id"]
        taught.teach({row: ("low", "high")[int(row[1:]) % 2] for row in rows})
    return taught


@dataclass
class Served:
    port: int
    http: httpx2.Client
    token: str = "a-token-for-tests"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/?token={self.token}"

    def get(self, path, **params):
        return self.http.get(f"/api/{path}", params=params).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(f"/api/{path}", json=body).raise_for_status().json()


@pytest.fixture
def serve():
    """Start a server in a thread, which spares each test the start of a process."""
    running = []

    def start(path, data=None):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        app = Guard(create_app(path, data), port=port, token=Served.token)
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        http = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {Served.token}"},
            timeout=PATIENCE,
            trust_env=False,
        )
        running.append((server, thread, http))
        return Served(port, http)

    yield start
    for server, _, http in running:
        http.close()
        server.should_exit = True
    for _, thread, _ in running:
        thread.join(PATIENCE)


@pytest.fixture
def served(serve, project):
    return serve(project.path)


@pytest.fixture
def command():
    """Run `actboost label`, after the code `before`, and return the process and its address."""
    processes = []

    def start(target, port=0, before="", flags=(), browser=False):
        script = f"{before}\nfrom actboost.cli import main; main()"
        arguments = [
            "label",
            target,
            "--port",
            str(port),
            *flags,
            *["--no-browser"] * (not browser),
        ]
        process = subprocess.Popen(
            [sys.executable, "-c", script, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "COLUMNS": "20"},
        )
        processes.append(process)
        address = next((line for line in process.stdout if line.startswith("http")), "")
        return process, address.rstrip("\n")

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def program():
    """Find the first of some programs. Without it the test is skipped, or in CI it fails."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        return path or stop(f"This test needs `{names[0]}` on the PATH.")

    return find


# By module: while Playwright runs, it occupies this thread's event loop.
@pytest.fixture(scope="module")
def browser(program):
    path = program(*BROWSERS)
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, serve, request):
    """A tab. A script error, a breach of the policy or a request elsewhere fails the test.

    So does a failure in the server, unless the test uses `break_server`.
    """
    faults, broken = [], "break_server" in request.fixturenames

    def on_console(message):
        # The policy turns a request to another host into an error of the first kind.
        refused = "Failed to load resource" in message.text
        if message.type == "error" and not refused:
            faults.append(message.text)
        elif refused and "status of 5" in message.text and not broken:
            faults.append(f"{message.text}: {message.location['url']}")

    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(1000 * PATIENCE)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("console", on_console)
        yield context.new_page()
    assert faults == []


@pytest.fixture
def interception(page):
    """Let a test add and remove routes at any moment.

    Chromium misses or stalls requests while it turns interception on or off, so this keeps it on.
    """
    page.context.route("**/matches-nothing", lambda route: route.abort())


@pytest.fixture
def break_server(monkeypatch):
    """Make a method of a class raise ZeroDivisionError."""
    return lambda owner, name: monkeypatch.setattr(owner, name, lambda *args, **kwargs: 1 / 0)


class Person:
    """Someone at the keyboard of a tab."""

    def __init__(self, page):
        self.page = page

    def row(self):
        """The id of the row on screen, once there is one."""
        return self.page.locator("main .card:not([aria-busy]) h1").inner_text().removeprefix("Row ")

    def press(self, key):
        """Answer the row on screen, again if it looked like a double press, and return its id."""
        row, too_soon = self.row(), self.page.get_by_text("That came too soon")
        too_soon.evaluate_all("all => all.forEach(node => node.parentNode.remove())")
        self.page.wait_for_timeout(160)
        self.page.keyboard.press(key)
        if too_soon.count():
            self.page.wait_for_timeout(650)
            self.page.keyboard.press(key)
        expect(self.page.get_by_role("heading", name=f"Row {row}", exact=True)).to_have_count(0)
        return row

    def label(self, n=1):
        """Give `n` rows their true labels, and return those."""
        given = {}
        for _ in range(n):
            odd = int(self.row()[1:]) % 2
            given[self.press("12"[odd])] = ("low", "high")[odd]
        return given

    def pause(self):
        """Wait until a press or a click no longer belongs with the one before."""
        self.page.wait_for_timeout(620)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def catch_up(self):
        """Come back to the tab, which then asks what has changed without waiting for its timer."""
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def sees_status(self, text):
        expect(self.page.get_by_role("status")).to_have_text(text)


@pytest.fixture
def person_at():
    return Person


@pytest.fixture
def person(page):
    return Person(page)


@pytest.fixture
def labels_in():
    """Read a project file's labels afresh, by row id."""
    return lambda path: {f"r{row}": c for row, c in Project(path).ledger.state().labels.items()}
