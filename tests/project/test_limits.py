"""Input past a stated limit is refused, and nothing is saved."""

import polars as pl
import pytest

from actboost import ActboostError, Project
from actboost.project import Session

LONG = "x" * 500_000


@pytest.mark.parametrize(
    "attempt",
    [
        lambda project: project.teach({1: "low"}, who=LONG),
        lambda project: project.teach(pl.DataFrame({"row_id": "1", "who": LONG, "label": "a"})),
        lambda project: project.next(who=LONG),
        lambda project: Session(project, LONG),
        lambda project: project.team().invite(LONG),
        lambda project: project.teach({1: LONG}),
        lambda project: project.set_classes([LONG]),
        lambda project: project.describe_classes({"new": LONG}),
        lambda project: project.rename_class("low", LONG),
    ],
)
def test_a_long_name_is_refused_in_few_words(taught, attempt):
    with pytest.raises(
        ActboostError, match=r"may have [\d,]+ characters, .* has 500,000"
    ) as refusal:
        attempt(taught)
    assert len(str(refusal.value)) < 200
    assert (len(taught.history()), sorted(taught.classes)) == (12, ["high", "low"])


def test_too_many_people_are_refused(project):
    crowd = [{"row_id": str(1 + i % 120), "who": f"p{i}", "label": "low"} for i in range(6000)]
    with pytest.raises(ActboostError, match="6,000 people; the limit is 1,000"):
        project.teach(pl.DataFrame(crowd))
    assert project.history().is_empty()


@pytest.mark.parametrize(
    "answers",
    [{1: 1e200}, {1: "-1e200"}, {1: 10**400}, pl.DataFrame({"row_id": "1", "label": "1e200"})],
)
def test_a_huge_number_is_called_too_large(table, answers):
    project = Project.create(table, "p.actboost", task="number")
    with pytest.raises(ActboostError, match=r"too large: the limit is 1e\+100"):
        project.teach(answers)


def test_too_many_sources_are_refused(taught, monkeypatch):
    monkeypatch.setattr("actboost.project.guesses.stored.MAX_SOURCES", 2)
    for source in ("a", "b", "A"):  # A known source may still be updated.
        taught.guess({1: "low"}, source=source)
    with pytest.raises(ActboostError, match="2 sources of guesses, which is the limit"):
        taught.guess({1: "low"}, source="c")
