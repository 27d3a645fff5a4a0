"""The routes that add rows to a project and list its batches. They are the owner's alone."""

import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Query

from actboost.project.reading import collected_notes, read
from actboost.web.cards import Json
from actboost.web.remedies import for_page
from actboost.web.routes import ThePresenter

router = APIRouter()


@router.get("/batches")
def batches(presenter: ThePresenter) -> Json:
    return {"batches": [batch.described() for batch in presenter.project.rows.batches()]}


@router.post("/batches")
def add(
    presenter: ThePresenter,
    name: Annotated[str, Query(max_length=200, pattern=r"^[^/\\:\x00]*[^/\\:\x00.]$")],
    content: Annotated[bytes, Body()] = b"",
) -> Json:
    """Add the rows of the file that is the request's body. Its `name` tells its format."""
    project = presenter.project
    with tempfile.TemporaryDirectory() as folder, collected_notes() as notes:
        (path := Path(folder, name)).write_bytes(content)
        added = project.add(read(path, expect=project.rows.reader.names, keep_types=True))
    return {"added": added, "notes": list(map(for_page, notes)), "tally": presenter.tally()}
