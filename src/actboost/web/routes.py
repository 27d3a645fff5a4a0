"""What the page may ask, and the shape of each request. Rows are positions in the pool."""

import json
from typing import Annotated, Literal, Self, cast

import numpy as np
from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator

from actboost.errors import ActboostError
from actboost.project import MergeNeeded, Pick, TableOptions
from actboost.web import lists, pool_map
from actboost.web.cards import Json
from actboost.web.presenter import Presenter
from actboost.web.workspace import Workspace

router = APIRouter()

_POINTS = 400  # the latest answers in a chart; more would hide each other

Row = Annotated[int, Field(ge=0, lt=2**53)]
Key = Annotated[str, Field(min_length=1, max_length=100)]
Name = Annotated[str, Field(min_length=1, max_length=100_000)]
TeamReason = Literal["overlap", "doubted", "review", "ruling"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Reading(Body):
    """How to read the table. What is left out is worked out from the file."""

    sheet: Name | None = None
    header_row: Row | None = None
    no_header: bool | None = None
    encoding: Key | None = None
    delimiter: Key | None = None
    decimal: Key | None = None
    dates: Key | None = None

    def options(self) -> TableOptions:
        return cast(TableOptions, self.model_dump(exclude_none=True))


class Choices(Body):
    id: Name | None = None
    label: Name | None = None
    classes: list[Name] = []
    task: Key = "class"
    closed_classes: bool = False
    team: bool = False
    guess: Name | None = None
    guess_confidence: Name | None = None
    types: dict[Name, Key] = {}
    reading: Reading | None = None
    stamp: Key | None = None


class LabelColumn(Body):
    column: Name
    task: Key = "class"
    classes: list[Name] = []
    reading: Reading | None = None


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


class Export(Body):
    format: Literal["csv", "xlsx", "ris"]
    probabilities: bool = False
    tag_columns: bool = False
    latest: bool = False
    proved: bool = False
    unproved: bool = False
    batch: Row | None = None
    raw: bool = False


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


def _presenter(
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


ThePresenter = Annotated[Presenter, Depends(_presenter)]


@router.get("/project")
def project(request: Request, workspace: TheWorkspace) -> Json:
    return workspace.describe(request.state.labeller)


@router.get("/setup")
def preview(workspace: TheWorkspace) -> Json:
    return workspace.draft().preview()


@router.post("/setup/preview")
def preview_otherwise(workspace: TheWorkspace, body: Reading) -> Json:
    return workspace.draft(body.options()).preview()


@router.post("/setup/labels")
def preview_labels(workspace: TheWorkspace, body: LabelColumn) -> Json:
    draft = workspace.draft(body.reading.options() if body.reading else None)
    return draft.labels(body.column, body.classes, body.task)


@router.post("/setup")
def set_up(workspace: TheWorkspace, body: Choices) -> Json:
    return workspace.create(
        body.reading.options() if body.reading else None,
        body.stamp,
        id=body.id,
        label=body.label,
        classes=body.classes,
        task=body.task,
        closed_classes=body.closed_classes,
        team=body.team,
        guess=body.guess or (),
        guess_confidence=body.guess_confidence or (),
        column_types=body.types,
    ).tally()


@router.post("/setup/again", dependencies=[Depends(_presenter)])
def start_again(workspace: TheWorkspace) -> Json:
    return {"kept": workspace.start_again().name}


@router.get("/tally")
def tally(presenter: ThePresenter) -> Json:
    return presenter.tally()


@router.post("/next")
def next_rows(presenter: ThePresenter, body: Wanted) -> Json:
    return presenter.next_rows(body.tab, body.held, body.count, keep_going=body.keep_going)


@router.post("/next/random")
def random_rows(presenter: ThePresenter, body: Wanted) -> Json:
    return presenter.random_rows(body.tab, body.held, body.count, failed=body.failed)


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
def rename(presenter: ThePresenter, body: Renaming) -> Json | Response:
    try:
        presenter.project.rename_class(body.old, body.new, merge=body.merge)
    except MergeNeeded as clash:
        counts = presenter.project.counts()["classes"]
        merge = {"old": clash.old, "old_count": counts[clash.old]}
        merge |= {"new": clash.new, "new_count": counts[clash.new]}
        return JSONResponse({"error": f"{clash.new!r} is already a class.", "merge": merge}, 409)
    return presenter.tally()


@router.get("/rows/{row}")
def one_row(presenter: ThePresenter, row: Row) -> Json:
    return lists.with_history(presenter, row)


@router.get("/rows/{row}/guess")
def guess(presenter: ThePresenter, row: Row) -> Json:
    return presenter.guess(row)


@router.get("/rows/{row}/why")
def why(presenter: ThePresenter, row: Row) -> Json:
    project = presenter.project
    project.rows.check([row])
    if presenter.session().is_blind(row):
        raise ActboostError("This row is part of a proof, so its prediction stays hidden.")
    return project.explain(project.rows.row_ids([row])[0])


@router.get("/lists/{kind}")
def listed(
    presenter: ThePresenter,
    kind: lists.Kind,
    text: Annotated[str, Query(max_length=200)] = "",
    label: str = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Json:
    return lists.page(presenter, kind, text=text, label=label, offset=offset, limit=limit)


@router.get("/settling")
def settling(presenter: ThePresenter) -> Json:
    return {"points": presenter.project.settling()}


@router.get("/held-out")
def held_out(presenter: ThePresenter) -> Json:
    """Each answer beside its prediction by the other answers."""
    if not presenter.project.task.input.numeric:
        raise HTTPException(409, "This project does not hold numbers.")
    with presenter.session().learner() as learner:
        labels = list(learner.labels_.items())[-_POINTS:] if learner.fit_.ready else []
        scores = np.nan_to_num(learner.label_beliefs()[-_POINTS:]).tolist()
    ids = presenter.project.rows.row_ids([row for row, _ in labels])
    keys = ("row", "answer", "id", "predicted", "low", "high")
    # A drawn row that stood out here would be corrected towards the model's prediction.
    drawn = presenter.session().drawn()
    rows = [each for each in zip(labels, ids, scores, strict=False) if each[0][0] not in drawn]
    return {"points": [dict(zip(keys, (*a, id_, *s), strict=True)) for a, id_, s in rows]}


@router.get("/map")
def map_of_pool(presenter: ThePresenter) -> Json:
    return {"points": pool_map.points(presenter.session())}


@router.post("/export")
def export(presenter: ThePresenter, body: Export) -> Response:
    options = body.model_dump(exclude={"format"})
    content, blank, notes = presenter.export(body.format, **options)
    headers = {"Blank-Labels": str(blank), "Notes": json.dumps(notes)}
    return Response(content, 200, headers, "application/octet-stream")
