"""The page's routes for guesses, and for asking a language model. They are the owner's alone."""

import threading
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import Field

from actboost.errors import ActboostError
from actboost.web.cards import Json
from actboost.web.remedies import for_page
from actboost.web.routes import Body, Name, ThePresenter, TheWorkspace
from actboost.web.workspace import Workspace

router = APIRouter()
_starting = threading.Lock()


class Question(Body):
    """The arguments of `Project.ask`. The `prompt` is text, and never the name of a file."""

    model: Name
    base_url: Name | None = None
    prompt: Name | None = None
    source: Name | None = None
    n: int | None = None
    answer: bool = False
    calls_at_once: int | None = None
    max_tokens: int | None = None
    timeout: Annotated[float, Field(gt=0)] = 120


class AskingThread(threading.Thread):
    """Asks a language model in the background. `state` is what the page shows of it."""

    def __init__(self, workspace: Workspace, question: Question, plan: Json) -> None:
        super().__init__(daemon=True)
        self._workspace, self._presenter = workspace, workspace.presenter()
        self._question, self.is_stopped = question, False
        self.state: Json = {"running": True, "done": 0, "total": plan["rows"], "text": plan["text"]}

    def run(self) -> None:
        assert self._presenter is not None
        ending: Json = {"error": "actboost failed; see the terminal."}
        try:
            settings = self._question.model_dump()
            ending = {"text": self._presenter.project.ask(**settings, progress=self._note)["text"]}
        except InterruptedError:
            ending = {"text": "Stopped. Every reply so far is saved; ask again to go on."}
        except ActboostError as error:
            ending = {"error": f"{for_page(str(error))} Every reply so far is saved."}
        finally:
            self.state = {"running": False} | ending

    def _note(self, done: int, total: int) -> None:
        if self.is_stopped or self._workspace.presenter() is not self._presenter:
            raise InterruptedError
        self.state = self.state | {"done": done, "total": total}


def _latest_thread(request: Request) -> AskingThread | None:
    return getattr(request.app.state, "asking", None)


TheThread = Annotated[AskingThread | None, Depends(_latest_thread)]


@router.get("/guesses")
def guesses(presenter: ThePresenter) -> Json:
    return {"sources": presenter.project.guesses()}


@router.post("/ask/plan")
def plan_asking(presenter: ThePresenter, body: Question) -> Json:
    return presenter.project.ask(**body.model_dump(), dry_run=True)


@router.post("/ask")
def start_asking(
    request: Request, workspace: TheWorkspace, presenter: ThePresenter, body: Question
) -> Json:
    with _starting:
        if (latest := _latest_thread(request)) and latest.is_alive():
            raise HTTPException(409, "A model is being asked already. Stop that run first.")
        thread = AskingThread(workspace, body, plan_asking(presenter, body))
        request.app.state.asking = thread
        thread.start()
    return thread.state


@router.get("/ask")
def asking(thread: TheThread) -> Json:
    return thread.state if thread else {"running": False}


@router.post("/ask/stop")
def stop_asking(thread: TheThread) -> Json:
    if thread:
        thread.is_stopped = True
    return asking(thread)
