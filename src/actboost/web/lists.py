"""The lists under Review, and one row with its history."""

from typing import Literal

from actboost.web.cards import Json
from actboost.web.presenter import Presenter

Kind = Literal["history", "skipped", "doubtful", "unasked", "search"]


def page(
    presenter: Presenter, kind: Kind, *, text: str, label: str, offset: int, limit: int
) -> Json:
    """Return part of a list, and whether more follows."""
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


def with_history(presenter: Presenter, row: int) -> Json:
    """Return a row's card, how it stands, and every answer that it was given, newest first."""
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
