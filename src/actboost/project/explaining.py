"""Why a row of the project got its prediction, in the table's own ids and cells."""

from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from actboost.errors import ActboostError
from actboost.features.embedding import embed

if TYPE_CHECKING:
    from actboost.project.project import Project

_CELLS_SHOWN, _CELL_LENGTH = 3, 70  # beside each neighbour
_STORED_NOTE = (
    "This explains the model as it is now. The export has the prediction that was stored for the "
    "proof, which may differ."
)


def explain(project: "Project", row_id: object, n: int = 5) -> dict[str, Any]:
    """Return why a row gets its prediction, as `actboost explain --json` prints it.

    Parameters
    ----------
    row_id
        The row.
    n
        The most `changes` of a cell, and the most labelled `neighbours`, to give.

    Examples
    --------
    >>> import actboost, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> project = actboost.Project.create([[0.1], [0.5], [0.9]], f"{folder.name}/p.actboost")
    >>> _ = project.teach({1: "low", 3: "high"})
    >>> "low" in project.explain(1)["text"]
    True
    >>> folder.cleanup()
    """
    goals, row = project.goals, project.rows.find([row_id])[0]
    from actboost.engine.explain.explainer import Explainer
    from actboost.engine.explain.records import describe

    if goals.hidden([row])[0]:
        raise ActboostError(
            f"Row {_id(project, row)} was drawn for a proof, so its prediction stays hidden until "
            "it is answered."
        )
    project.model.require_evidence()
    reader, own = project.rows.reader, _cells(project, row)
    to_vectors = partial(embed, model=reader.embedding_model or "")
    embedded = {name: (own[name] or "", to_vectors) for name in reader.embedded}
    with project.model.learner() as learner:
        found = Explainer(learner.fit_, learner.labels_).explain(row, n, embedded)
        telling = [change.column for change in found.changes]
        telling = list(dict.fromkeys([*telling, *learner.column_importances()]))
    project.model.save_fit()

    changes = [_as_written(project, change, own) for change in found.changes]
    positions = {_id(project, each.row): each.row for each in found.neighbours}
    neighbours = [replace(each, row=_id(project, each.row)) for each in found.neighbours]
    found = replace(found, row=_id(project, row), changes=changes, neighbours=neighbours)
    summaries = {key: _summary(project, at, telling) for key, at in positions.items()}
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


def diagnose(project: "Project", *, drawn_at_random: bool = False) -> dict[str, Any]:
    """Return what `actboost diagnose --json` prints.

    `drawn_at_random` says that the labelled rows are a random sample, and adds error bounds.
    """
    from actboost.diagnosis import diagnose

    if not project.task.single_class:
        raise ActboostError("The paper's diagnosis is for classes, not for numbers or tags.")
    labels = project.ledger.state().labels
    answers = project.ledger.history() if drawn_at_random else []
    if any(a.row in labels and a.reason in ("queried", "searched") for a in answers):
        raise ActboostError(
            "Some labelled rows were chosen by the learner or by a search, so they are not a "
            "random sample. Leave out `drawn_at_random=`; `audit()` measures accuracy."
        )
    return diagnose(
        project.rows.features(),
        labels,
        project.rows.row_ids(),
        column_types=project.rows.reader.learner_types,
        drawn_at_random=drawn_at_random,
        seed=project.setting("seed"),
    )


def _as_written(project: "Project", change: Any, own: dict[str, Any]) -> Any:
    """Give a change the cells as the table spells them, such as $1,200 for 1200.0."""
    change = replace(change, value=_written(own[change.column]))
    if change.like is None:
        return change
    alternative = _written(_cells(project, change.like)[change.column])
    return replace(change, alternative=alternative, like=_id(project, change.like))


def _summary(project: "Project", row: int, columns: list[str]) -> str:
    cells = _cells(project, row)
    shown = {name: " ".join(text.split()) for name in columns if (text := _written(cells[name]))}
    parts = [f"{name} = {text}" for name, text in list(shown.items())[:_CELLS_SHOWN]]
    parts = list(shown.values()) if len(columns) == 1 else parts
    return ", ".join(p if len(p) <= _CELL_LENGTH else f"{p[:_CELL_LENGTH]}…" for p in parts)


def _cells(project: "Project", row: int) -> dict[str, Any]:
    return project.rows.cells([row]).row(0, named=True)


def _id(project: "Project", row: int) -> str:
    return project.rows.row_ids([row])[0]


def _written(cell: Any) -> str | None:
    """Return a cell as the table has it; None for a vector."""
    return cell if isinstance(cell, str) else None
