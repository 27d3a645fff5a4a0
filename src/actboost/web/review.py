"""The routes about particular rows: the lists under Review, a row's history, its prediction."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from actboost.errors import ActboostError
from actboost.web.cards import Json
from actboost.web.routes import Row, ThePresenter

router = APIRouter()


@router.get("/lists/{kind}")
def listed(
    presenter: ThePresenter,
    kind: Literal["history", "skipped", "doubtful", "unasked", "search"],
    text: Annotated[str, Query(max_length=200)] = "",
    label: str = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Json:
    """Part of a list, and whether more follows."""
    session, wanted = presenter.session(), offset + limit + 1
    answers = dict(sorted(session.state().answers.items(), key=lambda item: -item[1].id))
    remarks: dict[int, Json] = {}
    if kind == "search":
        rows = presenter.project.rows.search(text, wanted)
    elif kind == "doubtful":
        remarks = {
            doubt.row: {"suggested": doubt.suggested, "belief": doubt.belief}
            for doubt in session.doubtful(label or None)
            if doubt.disputed
        }
        rows = list(remarks)
    elif kind == "unasked":
        rows = list(session.unasked(label or None))
    elif kind == "skipped":
        rows = [row for row, answer in answers.items() if answer.label is None]
    else:
        values, classes_in = session.state().values, presenter.project.task.classes_in
        rows = [r for r in answers if not label or (r in values and label in classes_in(values[r]))]

    cards = presenter.cards.brief(rows[offset : offset + limit])
    for card in cards:
        card |= remarks.get(card["row"], {})
        card["version"] = answers[card["row"]].id if card["row"] in answers else 0
        if answer := answers.get(card["row"]):
            card |= {"label": answer.label, "skipped": answer.label is None, "time": answer.time}
            card["ruling"] = answer.reason == "ruling"
    return {"rows": cards, "more": len(rows) >= wanted}


@router.get("/rows/{row}")
def with_history(presenter: ThePresenter, row: Row) -> Json:
    """A row's card, how it stands, and every answer that it was given, newest first."""
    session = presenter.session()
    history = session.history(row, limit=20)
    if presenter.labeller and not history:  # or a labeller could read the table row by row
        return {"row": row, "label": None, "skipped": False}
    card, state = presenter.cards.full([row])[0], session.state()
    label, skipped = state.labels.get(row), row in state.skipped
    reason = "searched" if label is None and not skipped else None
    if state.team:
        said = state.team.opinions.latest.get(row, {})
        # The owner sees the others' answers here, so theirs is no blind vote.
        if said.keys() - {session.who} or row in state.team.opinions.rulings:
            reason = "ruling"
    return card | {
        "label": label,
        "skipped": skipped,
        "unknown": sorted(getattr(state.values.get(row), "unknown", ())),
        "version": state.answers[row].id if row in state.answers else 0,
        # A correction keeps the reason for which the row was first asked.
        "reason": reason,
        "history": [
            {
                "label": answer.label,
                "skipped": answer.action == "skip",
                "who": "you" if answer.who == session.who else answer.who,
                "time": answer.time,
                "undone": answer.undone,
                "ruling": answer.reason == "ruling",
            }
            for answer in history
        ],
    }


@router.get("/rows/{row}/prediction")
def prediction(presenter: ThePresenter, row: Row) -> Json:
    """The model's prediction for a row, or the reason why none is shown."""
    session, task = presenter.session(), presenter.project.task
    presenter.project.rows.check([row])
    if session.is_blind(row):
        reason = "No prediction is shown during the proof, because it would sway your answer."
        return {"label": None, "reason": reason}
    if not session.can_predict:
        return {"label": None, "reason": f"A prediction needs {task.requirement}."}
    with session.learner() as learner:
        scores = learner.scores(rows=[row])
        label = learner.task.format(learner.fit_.decode(scores)[0])
        return {"label": label, **learner.task.certainty(scores[0])}


@router.get("/rows/{row}/why")
def why(presenter: ThePresenter, row: Row) -> Json:
    project = presenter.project
    project.rows.check([row])
    if presenter.session().is_blind(row):
        raise ActboostError("This row is part of a proof, so its prediction stays hidden.")
    return project.explain(project.rows.row_ids([row])[0])
