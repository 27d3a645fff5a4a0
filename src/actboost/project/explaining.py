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
    from actboost.engine.explain.explainer import Explainer
    from actboost.engine.explain.records import describe

    (row,), ids, reader = project.rows.find([row_id]), project.rows.row_ids(), project.rows.reader
    if project.goals.hidden([row])[0]:
        raise ActboostError(
            f"Row {ids[row]} was drawn for a proof, so its prediction stays hidden until it is "
            "answered."
        )
    project.model.require_evidence()
    own, to_vectors = _cells(project, row), partial(embed, model=reader.embedding_model or "")
    embedded = {name: (own.get(name) or "", to_vectors) for name in reader.embedded}
    with project.model.learner() as learner:
        found = Explainer(learner.fit_, learner.labels_).explain(row, n, embedded)
        telling = [*(change.column for change in found.changes), *learner.column_importances()]
    project.model.save_fit()

    # Rows get their ids, and cells the table's spelling, such as $1,200 for 1200.0.
    changes = [replace(change, value=own.get(change.column)) for change in found.changes]
    for i, change in enumerate(changes):
        if change.like is not None:
            other = _cells(project, change.like).get(change.column)
            changes[i] = replace(change, alternative=other, like=ids[change.like])
    neighbours = [
        {"label": each.label, "weight": each.weight, "row_id": ids[each.row], "position": each.row}
        | {"cells": _summary(project, each.row, list(dict.fromkeys(telling)))}
        for each in found.neighbours
    ]
    named = [replace(each, row=ids[each.row]) for each in found.neighbours]
    found = replace(found, row=ids[row], changes=changes, neighbours=named)
    claim = project.goals.claim()
    summaries = {each["row_id"]: each["cells"] for each in neighbours}
    text = "\n".join(found.lines(lambda neighbour: f": {summaries[neighbour.row]}"))
    note = _STORED_NOTE if claim and claim.frozen and found.answer is None else None
    result = asdict(found) | {
        "neighbours": neighbours,
        "changes": [asdict(change) | {"text": describe(change)} for change in changes],
        "headline": found.headline(),
        "note": note,
        "text": f"{text}\n\n{note}" if note else text,
    }
    return {"row_id": result.pop("row"), **result}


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


def _summary(project: "Project", row: int, columns: list[str]) -> str:
    cells = _cells(project, row)
    shown = {name: " ".join(cells[name].split()) for name in columns if cells.get(name)}
    parts = [f"{name} = {text}" for name, text in list(shown.items())[:_CELLS_SHOWN]]
    parts = list(shown.values()) if len(columns) == 1 else parts
    return ", ".join(p if len(p) <= _CELL_LENGTH else f"{p[:_CELL_LENGTH]}…" for p in parts)


def _cells(project: "Project", row: int) -> dict[str, str]:
    """Return a row's cells as the table has them, but no vector."""
    cells = project.rows.cells([row]).row(0, named=True)
    return {name: cell for name, cell in cells.items() if isinstance(cell, str)}
