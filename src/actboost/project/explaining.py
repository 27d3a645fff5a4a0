"""Why a row of the project got its prediction, in the table's own ids and cells."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

from actboost.errors import ActboostError
from actboost.features.embedding import embed
from actboost.project.core import Core
from actboost.project.goals.service import Goals

_CELLS_SHOWN, _CELL_LENGTH = 3, 70  # beside each neighbour
_STORED_NOTE = (
    "This explains the model as it is now. The export has the prediction that was stored for the "
    "proof, which may differ."
)


def explain(core: Core, goals: Goals, row: int, n: int) -> dict[str, Any]:
    """Return an `Explanation` ready for JSON, with its `text` and that of each change."""
    from actboost.engine.explain.explainer import Explainer
    from actboost.engine.explain.records import describe

    if goals.hidden([row])[0]:
        raise ActboostError(
            f"Row {_id(core, row)} was drawn for a proof, so its prediction stays hidden until it "
            "is answered."
        )
    core.model.require_evidence()
    reader, own = core.rows.reader, _cells(core, row)
    to_vectors = partial(embed, model=reader.embedding_model or "")
    embedded = {name: (own[name] or "", to_vectors) for name in reader.embedded}
    with core.model.learner() as learner:
        found = Explainer(learner.fit_, learner.labels_).explain(row, n, embedded)
        telling = [change.column for change in found.changes]
        telling = list(dict.fromkeys([*telling, *learner.column_importances()]))
    core.model.save_fit()

    changes = [_as_written(core, change, own) for change in found.changes]
    positions = {_id(core, each.row): each.row for each in found.neighbours}
    neighbours = [replace(each, row=_id(core, each.row)) for each in found.neighbours]
    found = replace(found, row=_id(core, row), changes=changes, neighbours=neighbours)
    summaries = {key: _summary(core, at, telling) for key, at in positions.items()}
    result = asdict(found)
    for change, record in zip(changes, result["changes"], strict=True):
        record["text"] = describe(change)
    for record in result["neighbours"]:
        key = record.pop("row")
        record |= {"row_id": key, "position": positions[key], "cells": summaries[key]}
    lines = found.lines(lambda neighbour: f": {summaries[neighbour.row]}")
    claim = goals.claim()
    note = _STORED_NOTE if claim and claim.frozen and found.answer is None else None
    text = "\n".join([*lines, *(["", note] if note else [])])
    words = {"headline": found.headline(), "note": note, "text": text}
    return {"row_id": result.pop("row"), **result, **words}


def _as_written(core: Core, change: Any, own: dict[str, Any]) -> Any:
    """Give a change the cells as the table spells them, such as $1,200 for 1200.0."""
    change = replace(change, value=_written(own[change.column]))
    if change.like is None:
        return change
    alternative = _written(_cells(core, change.like)[change.column])
    return replace(change, alternative=alternative, like=_id(core, change.like))


def _summary(core: Core, row: int, columns: list[str]) -> str:
    cells = _cells(core, row)
    shown = {name: " ".join(text.split()) for name in columns if (text := _written(cells[name]))}
    parts = [f"{name} = {text}" for name, text in list(shown.items())[:_CELLS_SHOWN]]
    parts = list(shown.values()) if len(columns) == 1 else parts
    return ", ".join(p if len(p) <= _CELL_LENGTH else f"{p[:_CELL_LENGTH]}…" for p in parts)


def _cells(core: Core, row: int) -> dict[str, Any]:
    return core.rows.cells([row]).row(0, named=True)


def _id(core: Core, row: int) -> str:
    return core.rows.row_ids([row])[0]


def _written(cell: Any) -> str | None:
    """Return a cell as the table has it; None for a vector."""
    return cell if isinstance(cell, str) else None
