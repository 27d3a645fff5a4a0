"""The routes that offer, set, clear and describe the project's goal."""

from fastapi import APIRouter, HTTPException, Response
from pydantic import Field

from actboost.web.cards import Json
from actboost.web.remedies import for_page
from actboost.web.routes import Body, Key, Name, ThePresenter

router = APIRouter()


class GoalChoice(Body):
    """A goal and its settings, which the goal checks. A `kind` of None clears the goal."""

    kind: Key | None
    settings: dict[Key, float | Name | list[Name]] = Field(default_factory=dict)


@router.get("/goal")
def goal(presenter: ThePresenter) -> Json:
    return {"goal": presenter.project.goal()}


@router.post("/goal")
def set_goal(presenter: ThePresenter, body: GoalChoice) -> Json:
    if body.kind is None:
        presenter.project.clear_goal()
    else:
        if body.settings.keys() & {"self", "kind"}:  # `set_goal` has those arguments already.
            raise HTTPException(422, "A goal has no such setting.")
        presenter.project.set_goal(body.kind, **body.settings)
    return presenter.tally()


@router.post("/goal/again")
def audit_again(presenter: ThePresenter) -> Json:
    presenter.project.audit(new=True)
    return presenter.tally()


@router.get("/goal/offers")
def offers(presenter: ThePresenter) -> Json:
    project = presenter.project
    sources = [source["name"] for source in project.guesses(opinions=False) if source["guesses"]]
    return {"offers": project.offered_goals(), "sources": sources}


@router.get("/goal/costs")
def costs(presenter: ThePresenter) -> Json:
    return {"costs": presenter.project.costs()}


@router.get("/goal/proved")
def proved_rows(presenter: ThePresenter) -> Json:
    return {"proved": presenter.project.proved_rows()}


@router.get("/goal/report")
def report(presenter: ThePresenter) -> Response:
    return Response(presenter.project.goal_report(), media_type="text/markdown")


@router.get("/claim")
def claim(presenter: ThePresenter, latest: bool = False) -> Json:
    return {"claim": presenter.project.claim(latest=latest)}


@router.get("/advice")
def advice(presenter: ThePresenter) -> Json:
    found = presenter.project.advice()
    return found | {key: for_page(found[key]) for key in ("text", "reason")}
