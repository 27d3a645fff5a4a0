"""`actboost.label` in a real Jupyter on 127.0.0.1, in a real browser."""

import json
import os
import re
import subprocess
import sys

import httpx2
import pytest
from playwright.sync_api import expect

import actboost

# Without these, Jupyter would look for news and extensions on the internet.
OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@pytest.fixture
def jupyter(tmp_path):
    """Serve a notebook of these cells, and return its address."""
    running = []

    def start(*sources):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        notebook = {
            "nbformat": 4,
            "nbformat_minor": 4,
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python"}},
            "cells": [cell | {"source": source} for source in sources],
        }
        (tmp_path / "work.ipynb").write_text(json.dumps(notebook))
        folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        flags = ["--ip=127.0.0.1", "--port=0", "--no-browser", "--allow-root", *OFFLINE]
        process = subprocess.Popen(
            [sys.executable, "-m", "notebook", *flags],
            cwd=tmp_path,
            env=os.environ | dict.fromkeys(folders, str(tmp_path / "jupyter")),
            stderr=subprocess.PIPE,
            text=True,
        )
        running.append(process)
        pattern = re.compile(r"(http://127\.0\.0\.1:[1-9]\d*)/tree(\?token=\w+)")
        origin, token = next(filter(None, map(pattern.search, process.stderr))).groups()
        return f"{origin}/notebooks/work.ipynb{token}"

    yield start
    for process in running:
        process.terminate()  # which also stops its kernel
        process.communicate(timeout=60)


def test_rows_are_labelled_in_a_cell_and_the_next_cells_show_the_goal(project, jupyter, browser):
    project.set_goal(accuracy=0.9)
    address = jupyter(
        f"import actboost\nproject = actboost.Project({project.path.name!r})\n"
        "actboost.label(project, port=0)",
        "print('labelled', *project.labels.values())\nproject",
        "actboost.Finish(actboost.ActiveLearner([[0.1], [0.5], [0.9]]), accuracy=0.8)",
    )
    with browser.new_page(viewport={"width": 1280, "height": 1000}) as tab:
        tab.set_default_timeout(120_000)
        with tab.expect_websocket(lambda socket: "/api/kernels/" in socket.url) as kernel:
            tab.goto(address)
        kernel.value.wait_for_event("framereceived", lambda _: True)
        tab.wait_for_selector(".jp-Notebook-ExecutionIndicator[data-status=idle]", state="attached")
        tab.locator(".jp-Cell .cm-content").first.press("Control+Enter")
        frame = tab.frame_locator("iframe[title=actboost]")
        frame.locator(".card h1").click()
        tab.wait_for_timeout(200)
        tab.keyboard.press("2")
        expect(frame.get_by_role("status")).to_have_text("Saved")

        tab.locator(".jp-Cell .cm-content").nth(1).press("Control+Enter")
        expect(tab.get_by_text("labelled high")).to_be_visible()
        tab.locator(".jp-Cell .cm-content").nth(2).press("Control+Enter")
        outputs = tab.locator(".jp-RenderedHTML:has(progress)")
        expect(outputs).to_contain_text([project.goal(estimates=False)["claim"], "80%"])
        tab.locator("iframe[title=actboost]").evaluate("node => node.src += ''")
        expect(frame.get_by_text("1 of 200 rows labelled")).to_be_visible()


def test_what_a_notebook_stores_opens_the_page_only_once(project):
    page = actboost.label(project, port=0)
    try:
        origin, token = page.url.split("/?token=")
        stored = page._repr_html_()
        assert token not in stored + repr(page)
        ticket = {"Authorization": "Bearer " + re.search(r"ticket=([\w-]+)", stored)[1]}
        with httpx2.Client(base_url=origin, headers=ticket, trust_env=False, timeout=60) as http:
            assert http.get("/api/tally").status_code == 403
            assert http.post("/api/ticket").json() == {"token": token}
            assert http.post("/api/ticket").status_code == 403
            page = actboost.label(project.path, port=int(origin.rpartition(":")[2]))
            assert page.url.startswith(origin) and token not in page.url
    finally:
        page.close()
