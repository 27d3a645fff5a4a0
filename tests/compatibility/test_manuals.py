"""Every example in a release's manual still runs, exactly as it was printed there."""

import io
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer

from actboost.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")

PAGES = {
    f"{manual.stem} {page}": re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    for manual in sorted(Path(__file__).with_name("releases").glob("*.txt"))
    for page, text in re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", manual.read_text(), re.M | re.S)
}


def bash(code):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = ["bash", "-euo", "pipefail", "-c", code]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def run_shell(code, monkeypatch):
    """Run a block. Its simple calls of actboost are made in this process, which is quicker."""
    for line in [code] if "\nfor " in code else code.replace("\\\n", "").splitlines():
        if not (call := re.fullmatch(r"(?:(.*) \| )?actboost (.*)", line)):
            bash(line)
            continue
        piped = io.BytesIO(bash(call[1]) if call[1] else b"")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped, "utf-8"))
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(call[2]))
        assert stop.value.code == 0, line


@pytest.mark.manual
@pytest.mark.parametrize("page", PAGES)
def test_a_released_page_still_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    tumours, names = load_breast_cancer(), {}
    table = pl.DataFrame(tumours.data, schema=tumours.feature_names.tolist())
    table.write_csv("tumours.csv")
    table.with_columns(diagnosis=tumours.target_names[tumours.target]).write_csv(
        "tumours-labelled.csv"
    )
    assert PAGES[page]
    for language, code in PAGES[page]:
        if language == "python":
            exec(code, names)
        else:
            run_shell(code, monkeypatch)


def test_a_command_that_is_gone_fails(monkeypatch):
    with pytest.raises(AssertionError, match="no-such-command"):
        run_shell("actboost no-such-command", monkeypatch)
