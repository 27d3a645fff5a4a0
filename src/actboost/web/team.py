"""The routes of the Team screen. They are the owner's alone."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field

from actboost.project import ProjectTeam
from actboost.web.cards import Json
from actboost.web.presenter import Presenter
from actboost.web.routes import Body, Key, Name, Row, ThePresenter

router = APIRouter()

_CONFLICTS_AHEAD = 20


class Settings(Body):
    overlap: Annotated[float, Field(ge=0, le=1)] | None = None


class Passed(Body):
    passed: list[Row]


class Counting(Body):
    name: Name
    set_aside: bool


class Invitation(Body):
    name: Key
    revoke: bool = False


class Descriptions(Body):
    descriptions: dict[Name, Annotated[str, Field(max_length=10_000)]]


def _team(presenter: Presenter) -> ProjectTeam:
    if not presenter.project.is_team:
        raise HTTPException(409, "This project has no team yet.")
    return presenter.project.team()


@router.get("/team")
def report(presenter: ThePresenter) -> Json:
    return _team(presenter).report()


@router.post("/team")
def start(presenter: ThePresenter, body: Settings) -> Json:
    presenter.project.team(body.overlap)
    return presenter.tally()


@router.post("/team/conflicts")
def conflicts(presenter: ThePresenter, body: Passed) -> Json:
    """The next rows to settle, other than those passed over, each with everyone's answers."""
    session, passed = presenter.session(), set(body.passed)
    team = session.state().team
    if team is None:
        return {"rows": [], "total": 0}
    rows = [row for row in team.conflicts if row not in passed][:_CONFLICTS_AHEAD]
    cards = presenter.cards.full(rows, reason="ruling")
    for row, card in zip(rows, cards, strict=True):
        card["label"], card["confidence"] = team.in_force[row].label, team.confidence.get(row)
        card["answers"] = [
            {"who": "you" if answer.who == session.who else answer.who, "label": answer.label}
            for answer in team.opinions.counted[row]
        ]
    return {"rows": cards, "total": len(team.conflicts)}


@router.post("/team/people")
def count_person(presenter: ThePresenter, body: Counting) -> Json:
    team = _team(presenter)
    (team.set_aside if body.set_aside else team.restore)(body.name)
    return presenter.tally()


@router.post("/team/invitations")
def invite(presenter: ThePresenter, request: Request, body: Invitation) -> Json:
    team = _team(presenter)
    if body.revoke:
        team.revoke(body.name)
        return {"link": None, "tally": presenter.tally()}
    return {"link": team.invite(body.name, request.state.address), "tally": presenter.tally()}


@router.post("/classes/describe")
def describe(presenter: ThePresenter, body: Descriptions) -> Json:
    presenter.project.describe_classes(body.descriptions)
    return presenter.tally()
