"""The routes that preview a new table and make its project. They are the owner's alone."""

from typing import cast

from fastapi import APIRouter, Depends
from pydantic import Field

from actboost.features import embedding
from actboost.project import TableOptions
from actboost.web.cards import Json
from actboost.web.routes import Body, Key, Name, Row, TheWorkspace, the_presenter

router = APIRouter(prefix="/setup")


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


class Previewed(Body):
    """A request about the table as it was previewed, and the task that has been chosen for it."""

    task: Key = "class"
    classes: list[Name] = Field(default_factory=list)
    reading: Reading | None = None

    def options(self) -> TableOptions | None:
        return self.reading.options() if self.reading else None


class OneColumn(Previewed):
    column: Name


class Choices(Previewed):
    """The preview's `stamp`, and the arguments of `Project.create`."""

    stamp: Key | None = None
    id: Name | None = None
    label: Name | None = None
    check: Name | None = None
    embed: bool = False
    closed_classes: bool = False
    team: bool = False
    guess: Name | None = None
    guess_confidence: Name | None = None
    column_types: dict[Name, Key] = Field(default_factory=dict, alias="types")


@router.get("")
def preview(workspace: TheWorkspace) -> Json:
    return workspace.draft().preview()


@router.post("/preview")
def preview_again(workspace: TheWorkspace, body: Reading) -> Json:
    return workspace.draft(body.options()).preview()


@router.post("/labels")
def preview_labels(workspace: TheWorkspace, body: OneColumn) -> Json:
    return workspace.draft(body.options()).labels(body.column, body.classes, body.task)


@router.post("/guesses")
def preview_guesses(workspace: TheWorkspace, body: OneColumn) -> Json:
    return workspace.draft(body.options()).guesses(body.column, body.classes, body.task)


@router.post("")
def set_up(workspace: TheWorkspace, body: Choices) -> Json:
    settings = body.model_dump(exclude={"reading", "stamp"}, exclude_none=True)
    settings["embed"] = embedding.SUGGESTED if body.embed else None
    return workspace.create(body.options(), body.stamp, **settings).tally()


@router.post("/again", dependencies=[Depends(the_presenter)])
def start_again(workspace: TheWorkspace) -> Json:
    return {"kept": workspace.start_again().name}
