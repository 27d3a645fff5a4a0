"""`actboost audit`, in the terminal and through batch files."""

import io
import json
import subprocess
import sys

import polars as pl
import pytest

from actboost.cli import main
from actboost.cli.audit import _gauge


@pytest.fixture
def run(capfd, monkeypatch):
    def call(*words, typed=(), code=0):
        lines = "".join(f"{line}\n" for line in typed)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        printed = capfd.readouterr()
        assert (stop.value.code or 0) == code, printed.err
        return printed

    return call


def test_batch_files_to_a_verdict(make_case, run, tmp_path):
    case, file = make_case(gap=2), tmp_path / "audit.csv"
    assert json.loads(run("audit", case.path, "--json").out) is None
    first = run("audit", case.path, "--target", 0.85, "-n", 5)
    assert "Began audit 1" in first.err
    assert first.out.splitlines()[0] == "row_id,x,y,label"
    assert "Began" not in run("audit", case.path, "-n", 70, "-o", file).err
    batch = pl.read_csv(file, infer_schema=False)
    assert batch.head(5)["row_id"].to_list() == [s.split(",")[0] for s in first.out.split()[1:]]
    filled = batch.with_columns(label=pl.col("row_id").replace_strict(case.truth))
    filled.sort("x").write_csv(file)
    assert "the target of 85% is met" in run("teach", case.path, file).err
    assert "the target of 85% is met" in run("status", case.path).out
    assert "the target of 85% is met" in run("export", case.path).err
    assert "does not cover" in run("export", case.path, "--latest").err

    done = run("audit", case.path, "-n", 5)
    assert (done.out, "no batch was written" in done.err) == ("", True)
    assert len(run("audit", case.path, "-n", 5, "--keep-going").out.splitlines()) == 6
    assert json.loads(run("audit", case.path, "--json").out)["answered"] == 70


def test_the_terminal_asks_undoes_skips_resumes_and_stops_at_a_verdict(make_case, run):
    case = make_case(gap=2)
    audit = case.project.audit(0.7)
    answers = [case.truth[str(row + 1)] for row in case.project.goals.draw(100)]
    printed = run("audit", case.path, typed=[answers[0], answers[1], "u", "s", "q"])
    assert (audit.report()["answered"], audit.report()["skipped"]) == (1, 1)
    assert "not settled yet" in printed.out
    assert printed.err.lower().count("predict") == printed.err.count("of the predictions are")

    printed = run("audit", case.path, typed=answers[2:])
    assert "the target of 70% is met" in printed.out
    assert "Precision" in printed.out
    case.project.undo()
    assert audit.verdict == "open"  # so it asked no more than it had to
    assert set(case.project.history().tail(5)["reason"]) == {"drawn"}


def test_a_missed_target_leads_to_the_goals_that_can_be_met(make_case, run):
    case = make_case(noise=0.3)
    case.answer(case.project.audit(0.99), 40)
    for command in ("audit", "goal"):
        printed = run(command, case.path).out
        assert "is missed" in printed and "--accuracy 0.99" in printed
        assert f"--target {int(100 * case.project.audit().interval[0]) / 100}" in printed


def test_class_names_stay_text(make_case, run):
    case = make_case()
    case.project.rename_class("high", "[red]\x1b[2Jhigh")
    printed = run("audit", case.path, typed=["low"])
    assert "[red]" in printed.out
    assert "\x1b" not in printed.out + printed.err


def test_bad_options_begin_no_audit(make_case, run):
    case = make_case()
    for words, message in [
        (["--target", 90], "For 90%, give 0.9"),
        (["--confidence", 1], "below 1"),
        (["-n", 5, "--json"], "Add -o"),
        (["-o", case.path], case.path.name),
    ]:
        assert message in run("audit", case.path, *words, code=1).err
    assert case.project.status()["audit"] is None


def test_the_gauge():
    assert _gauge((0.8, 0.95), 0.9) == "60% " + "." * 20 + "=" * 10 + "|=====..... 100%"


def test_the_claim_loads_neither_scipy_nor_scikit_learn(make_case):
    case = make_case()
    case.answer(case.project.audit(), 30)
    script = (
        "import sys, actboost; project = actboost.Project(sys.argv[1]); project.audit().report();"
        "project.export(); sys.exit('scipy' in sys.modules or 'sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, case.path], check=True)
