"""A number that looks like a slip is questioned, and an ordinary one is not."""

import warnings

import numpy as np
import pytest

from actboost import ActboostWarning, Project
from actboost.project import LabellerSession, Session
from actboost.tasks import Numbers

RNG = np.random.default_rng(0)
SIZES = RNG.uniform(0, 1, (90, 1))
PRICES = (20_000 * 25 ** SIZES[:, 0] * RNG.lognormal(0, 0.1, 90)).round(-2)


@pytest.fixture
def project(tmp_path):
    project = Project.create(SIZES, tmp_path / "p.actboost", task="number", team=True)
    project.teach({row + 1: PRICES[row] for row in range(40)}, who="ann")
    return project


@pytest.mark.parametrize("invited", [False, True])
def test_a_dropped_zero_is_questioned_though_other_rows_are_that_cheap(project, invited):
    session = LabellerSession(project, "bob") if invited else Session(project)
    for row in range(40, 90):
        assert session.read(row, str(PRICES[row]))[1] is None
        assert session.read(row, str(PRICES[row] / 10))[1]
    dear = 40 + int(PRICES[40:].argmax())
    assert session.read(dear, "41000") == (
        "41000",
        "41,000 is much lower than the answers for similar rows.",
    )


def test_a_file_gets_a_note_on_each_slip_and_its_correction_gets_none(project):
    dear = (40 + np.argsort(-PRICES[40:])[:2]).tolist()
    with pytest.warns(ActboostWarning) as notes:
        project.teach({r + 1: PRICES[r] / (10 if r in dear else 1) for r in range(40, 90)})
    assert {str(note.message).split(":")[0] for note in notes} == {f"Row {r + 1}" for r in dear}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        project.teach({row + 1: PRICES[row] for row in dear})


@pytest.mark.parametrize("slip", [2955, 0.2955, -2955])
def test_one_slip_does_not_hide_the_next(slip):
    earlier = [22, 25, 31, 28, 35, 24, 27, slip]
    assert [bool(q) for q in Numbers().questions([slip, 30], earlier)] == [True, False]
