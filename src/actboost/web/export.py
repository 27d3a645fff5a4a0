"""The routes that download a table. They are the owner's alone."""

import json
import tempfile
from pathlib import Path
from typing import Literal

import polars as pl
from fastapi import APIRouter, Response

from actboost.io.formulas import unguard
from actboost.web.remedies import for_page
from actboost.web.routes import Body, Row, ThePresenter
from actboost.words import count

router = APIRouter()


class Export(Body):
    """The file's format, and the arguments of `Project.export`."""

    format: Literal["csv", "xlsx", "ris"]
    probabilities: bool = False
    tag_columns: bool = False
    latest: bool = False
    proved: bool = False
    unproved: bool = False
    batch: Row | None = None
    raw: bool = False


@router.post("/export")
def export(presenter: ThePresenter, body: Export) -> Response:
    """The file that `actboost export` writes. Headers give its notes and count its blank labels."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"export.{body.format}")
        done = presenter.project.write_export(path, **body.model_dump(exclude={"format"}))
        content = path.read_bytes()
    notes = [_apostrophe_note(content) if body.format == "csv" and not body.raw else "", done.note]
    headers = {
        "Blank-Labels": str(done.rows - done.given - done.model_labelled if done.failed else 0),
        "Notes": json.dumps([for_page(note) for note in notes if note]),
    }
    return Response(content, 200, headers, "application/octet-stream")


@router.post("/model")
def model_file(presenter: ThePresenter) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        presenter.project.to_model().save(path := Path(folder, "project.model"))
        return Response(path.read_bytes(), media_type="application/octet-stream")


@router.post("/team/answers")
def every_answer(presenter: ThePresenter) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        presenter.project.answers(path := Path(folder, "answers.csv"))
        return Response(path.read_bytes(), media_type="application/octet-stream")


def _apostrophe_note(csv: bytes) -> str | None:
    columns = pl.read_csv(csv, has_header=False, infer_schema=False)
    if not (guarded := int(sum((unguard(column) != column).sum() for column in columns))):
        return None
    return (
        f"An apostrophe now leads {count(guarded, 'cell')} that a spreadsheet would run as a "
        "formula. To do without, choose Excel or `raw=True`."
    )
