"""The routes for labelling, and what all routes share. Rows are positions in the project."""

from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends, Header, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator

from actboost.project import MergeNeeded, Pick
from actboost.web.cards import Json
from actboost.web.presenter import Presenter
from actboost.web.workspace import Workspace

router = APIRouter()

Row = Annotated[int, Field(ge=0, lt=2**53)]
Key = Annotated[str, Field(min_length=1, max_length=100)]
Name = Annotated[str, Field(min_length=1, max_length=100_000)]
TeamReason = Literal["overlap", "doubted", "review", "ruling"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Wanted(Body):
    tab: Key
    held: list[Row] = []
    count: Annotated[int, Field(ge=1, le=100)] = 1
    keep_going: bool = False  # past an audit's verdict
    failed: bool = False  # the model has, so random rows are better than none


class Queued(Body):
    row: Row
    reason: Key | None = None
    version: Row = 0


class Queue(Body):
    rows: list[Queued]


class Typed(Body):
    row: Row
    text: Name


class Answer(Body):
    """A label, a skip, or neither, which clears the row. A repeated `key` changes nothing."""

    key: Key
    row: Row
    label: Name | None = None
    skipped: bool = False
    reason: Literal["queried", "searched", "random"] | TeamReason | None = None
    tab: Key | None = None
    seen: Row | None = None
    class_id: Row | None = None
    confirm: bool = False

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.skipped and self.label is not None:
            raise ValueError("give a label or skip the row, not both")
        return self


class Undo(Body):
    key: Key
    answer: Key
    tab: Key | None = None


class Renaming(Body):
    old: Name
    new: Name
    merge: bool = True


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


def the_presenter(
    request: Request, workspace: TheWorkspace, project_id: Annotated[str | None, Header()] = None
) -> Presenter:
    # The guard takes the name from the token. Nothing else in a request says who made it.
    presenter = workspace.presenter_for(request.state.labeller)
    # Rows are positions, which would mean other rows in another project.
    if project_id is not None and (presenter is None or presenter.id != project_id):
        raise HTTPException(412, "Another project has taken this one's place. Reload the page.")
    if presenter is None:
        raise HTTPException(409, "There is no project yet. Finish the set-up first.")
    return presenter


ThePresenter = Annotated[Presenter, Depends(the_presenter)]


@router.get("/project")
def project(request: Request, workspace: TheWorkspace) -> Json:
    return workspace.describe(request.state.labeller)


@router.get("/tally")
def tally(presenter: ThePresenter) -> Json:
    return presenter.tally()


@router.post("/next")
def next_rows(presenter: ThePresenter, body: Wanted) -> Json:
    """The rows that should follow those which a tab holds, and the columns' ranking."""
    session, claim = presenter.session(body.tab), presenter.tally()["claim"]
    if claim and claim["warning"] and claim["verdict"] != "open":
        # An answer to one of the model's rows would end the audit.
        picks = session.next_drawn(body.count, held=body.held) if body.keep_going else []
    else:
        picks = session.next(body.count, held=body.held)
    return {"rows": presenter.picked(picks), **presenter.column_notes()}


@router.post("/next/random")
def random_rows(presenter: ThePresenter, body: Wanted) -> Json:
    """Rows to begin with while there is no model yet, or once it has failed."""
    session, goal = presenter.session(body.tab), presenter.project.goal(estimates=False)
    allowed = body.failed or not (session.can_predict or (goal and goal["holds_rows"]))
    picks = session.next_at_random(body.count, held=body.held) if allowed else []
    return {"rows": presenter.picked(picks, stand_in=True)}


@router.post("/next/hand-out")
def hand_out(presenter: ThePresenter, body: Wanted) -> Json:
    handed_out = presenter.session(body.tab).hand_out(body.count)
    return presenter.tally() | {"handed_out": handed_out}


@router.post("/next/check")
def check_queue(presenter: ThePresenter, body: Queue) -> Json:
    picks = [Pick(queued.row, queued.reason, queued.version) for queued in body.rows]
    return {"answered": presenter.session().answered_since(picks)}


@router.post("/answers/check")
def check_answer(presenter: ThePresenter, body: Typed) -> Json:
    label, question = presenter.session().read(body.row, body.text)
    return {"label": label, "question": question}


@router.post("/answers")
def answer(presenter: ThePresenter, body: Answer) -> Json:
    return presenter.commit(lambda: _commit(presenter, body))


def _commit(presenter: Presenter, body: Answer) -> Json:
    session = presenter.session(body.tab)
    label = body.label if body.class_id is None else session.class_named(body.class_id)
    if label is not None or body.skipped:
        reason = "review" if body.confirm and body.reason != "ruling" else body.reason
        recorded = session.answer(body.row, label, seen=body.seen, reason=reason, key=body.key)
    else:
        recorded = session.clear(body.row, seen=body.seen, key=body.key, reason=body.reason)
    version = session.versions([body.row])[body.row]
    return presenter.tally() | {"changed": recorded.step is not None, "version": version}


@router.post("/undo")
def undo(presenter: ThePresenter, body: Undo) -> Json:
    undone = presenter.session(body.tab).undo(body.answer)
    return presenter.tally() | {"undone": undone.changed, "message": undone.message}


@router.post("/classes/rename", response_model=None)
def rename(presenter: ThePresenter, body: Renaming) -> Json | JSONResponse:
    try:
        presenter.project.rename_class(body.old, body.new, merge=body.merge)
    except MergeNeeded as clash:
        counts = presenter.project.counts()["classes"]
        merge = {"old": clash.old, "old_count": counts[clash.old]}
        merge |= {"new": clash.new, "new_count": counts[clash.new]}
        return JSONResponse({"error": f"{clash.new!r} is already a class.", "merge": merge}, 409)
    return presenter.tally()
