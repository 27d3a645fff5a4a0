"""Whatever a release's manual showed still works, or the changelog gives the upgrade step."""

import contextlib
import hashlib
import json
import runpy
from pathlib import Path

import pytest

from actboost import ActiveLearner
from actboost.simulation import simulate_goal

HERE = Path(__file__).parent
INTERFACE = runpy.run_path(str(HERE / "interface.py"))
# A failure below is a break of released behaviour: mend the code, never a record or its digest.
DIGESTS = {"0.1.0": "f6ae26f143b9457cc358ec039d63b3e640f666a242c4b1b78a817135931c3255"}
# Entries of the API page that have a new path. The changelog must give both.
MOVED = {"actboost.project.audits.ProjectAudit": "actboost.project.ProjectAudit"}
# Breaks that were made on purpose, by their first words, and how the changelog names each.
BROKEN = {
    "actboost.project.Session.__init__: audit is gone": "Session(audit=True)",
    "actboost.project.audits.ProjectAudit.state: gone": "ProjectAudit.state()",
    "actboost.simulation.Finishing.save_report: the default of title": "save_report",
    "actboost.simulation.Screening.save_report: the default of title": "save_report",
}
# Functions that pass their other keywords on, and those that take them.
PASSED_ON = dict.fromkeys(
    ["actboost.simulation.simulate_finish", "actboost.simulation.simulate_find"],
    (simulate_goal, ActiveLearner),
)


def signature_breaks(old, new):
    """Yield each way in which a call that fitted `old` could fail or change under `new`."""
    now = {name: (kind, default) for name, kind, default in new}
    positions = [name for name, kind, _ in new if kind.startswith("POSITIONAL")]
    old_positions = [name for name, kind, _ in old if kind.startswith("POSITIONAL")]
    if positions[: len(old_positions)] != old_positions:
        yield f"the positions were {old_positions}, and are {positions}"
    for name, kind, default in old:
        if name not in now:
            yield f"{name} is gone"
        elif now[name][0] not in (kind, "POSITIONAL_OR_KEYWORD"):
            yield f"{name} was {kind}, and is {now[name][0]}"
        elif default == INTERFACE["OPTIONAL"] and now[name][1] != INTERFACE["REQUIRED"]:
            continue
        elif default not in (INTERFACE["REQUIRED"], now[name][1]):
            yield f"the default of {name} was {default}, and is {now[name][1]}"
    for name in now.keys() - {name for name, _, _ in old}:
        if now[name][1] == INTERFACE["REQUIRED"]:
            yield f"{name} is new and required"


def sequence_breaks(old, new):
    if [item for item in new if item in old] != old:
        yield f"was {old}, and is {new}"


def fact_breaks(old, new):
    if None not in (old, new) and old != new:
        yield f"was {old}, and is {new}"


CHECKS = {"signatures": signature_breaks, "sequences": sequence_breaks, "facts": fact_breaks}


def breaks(section, old, new):
    return [
        f"{name}: {problem}"
        for name, value in old.items()
        for problem in (CHECKS[section](value, new[name]) if name in new else ["gone"])
    ]


@pytest.mark.parametrize("version", DIGESTS)
def test_a_release_still_works(version, tmp_path):
    content = (HERE / "releases" / f"{version}.json").read_bytes().replace(b"\r\n", b"\n")
    assert hashlib.sha256(content).hexdigest() == DIGESTS[version], "The record was edited."
    released = json.loads(content)
    with contextlib.chdir(tmp_path):
        today = INTERFACE["describe"]({path: MOVED.get(path, path) for path in released["paths"]})
    for path, takers in PASSED_ON.items():
        own = today["signatures"][path]
        for name, _, default in (p for taker in takers for p in INTERFACE["parameters"](taker)):
            if name not in [p[0] for p in own] and default != INTERFACE["REQUIRED"]:
                own.append([name, "KEYWORD_ONLY", default])
    found = [line for part in CHECKS for line in breaks(part, released[part], today[part])]
    unexplained = [line for line in found if not line.startswith(tuple(BROKEN))]
    assert not unexplained, "\n".join(unexplained)
    assert all(any(line.startswith(start) for line in found) for start in BROKEN), "Not broken."


def test_the_changelog_names_every_move_and_break():
    changelog = (HERE.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert [
        words for words in (*MOVED, *MOVED.values(), *BROKEN.values()) if words not in changelog
    ] == []


@pytest.mark.parametrize(
    ("function", "compatible"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a, b=1, new=0, *, newer=0, c=2: 0, True),
        (lambda a=0, b=1, c=2: 0, True),
        (lambda a, new=0, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, new, c=2: 0, False),
        (lambda a, b=5, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, /, b=1, *, c=2: 0, False),
        (lambda renamed, b=1, *, c=2: 0, False),
        (lambda a, b=1: 0, False),
    ],
)
def test_only_additions_to_a_signature_pass(function, compatible):
    old, new = map(INTERFACE["parameters"], [lambda a, b=1, *, c=2: 0, function])
    assert (not list(signature_breaks(old, new))) == compatible


def test_only_additions_to_json_and_columns_pass():
    def compare(value):
        old = INTERFACE["fields"]("", {"rows": [{"id": "a"}], "n": 1})
        return breaks("facts", old, INTERFACE["fields"]("", value))

    assert compare({"rows": [{"id": "b", "new": 1}], "n": 2.5}) == []
    assert compare({"rows": [{"key": "a"}], "n": 1}) == [".rows[].id: gone"]
    assert compare({"rows": [{"id": "a"}], "n": "1"}) == [".n: was float, and is str"]
    assert not list(sequence_breaks(["a", "b"], ["a", "b", "new"]))
    assert list(sequence_breaks(["a", "b"], ["b", "a"]))
