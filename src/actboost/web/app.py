"""The application: the static files, the routes, and errors put into words."""

import mimetypes
import sqlite3
from pathlib import Path
from typing import Unpack

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from actboost.errors import ActboostError
from actboost.project import StaleAnswer, TableOptions
from actboost.web import adding, charts, export, goals, guesses, review, routes, setup, team
from actboost.web.remedies import for_page
from actboost.web.workspace import Workspace

_STATIC = Path(__file__).with_name("static")


def create_app(project: Path, data: Path | None, **options: Unpack[TableOptions]) -> FastAPI:
    """Return the application for a project, or for a table that is to become one."""
    # Windows' registry can call scripts plain text, and a browser then refuses to run them.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    app.state.workspace = Workspace(project, data, **options)
    for part in (routes, setup, adding, review, charts, goals, guesses, team, export):
        app.include_router(part.router, prefix="/api")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"))
    for kind in (ActboostError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    """The page gives an answer up after a 4xx, but keeps it and tries again after a 5xx."""
    if isinstance(error, StaleAnswer):
        row, label, who = error.latest.row, error.latest.label, error.latest.who
        stale = {"row": row, "label": label, "skipped": label is None, "who": who}
        stale |= {"version": error.version}
        return JSONResponse({"error": for_page(str(error)), "stale": stale}, 409)
    if isinstance(error, ActboostError):
        status = 503 if isinstance(error.__cause__, sqlite3.Error) else 400
        message = for_page(str(error))
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"Bad request at {'.'.join(map(str, first['loc']))}: {first['msg']}."
    else:
        status, message = 500, f"actboost failed with {type(error).__name__}; see the terminal."
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)
