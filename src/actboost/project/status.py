"""Where a project stands, as a dictionary and as HTML for notebooks."""

import warnings
from html import escape
from typing import Any

from actboost.errors import ActboostWarning
from actboost.goals.accuracy import Accuracy
from actboost.project import advice as advising
from actboost.project.core import Core
from actboost.project.goals.audit import ProjectAudit
from actboost.project.goals.choosing import last_audit
from actboost.project.goals.service import Goals
from actboost.project.guess_quality import GuessQuality


def counts(core: Core) -> dict[str, Any]:
    """Return the part of the status that needs no model."""
    with core.store.read():
        state, n_rows = core.ledger.state(), len(core.rows)
        per_class = core.ledger.class_counts()
    return {
        "rows": n_rows,
        "labelled": len(state.labels),
        "unlabelled": n_rows - len(state.labels),
        "skipped": len(state.skipped),
        "handed_out": len(state.pending),
        "classes": per_class,
        "task": core.ledger.task.name,
        "team": state.team and {"conflicts": len(state.team.conflicts)},
        "strategy": core.store.setting("strategy"),
    }


def advice(goals: Goals) -> dict[str, Any]:
    """Return the model's forecast and its advice, for the latest audit's target."""
    claim, last = goals.claim(), last_audit(goals)
    target = last.settings["target"] if last else Accuracy.SETTINGS[0].default
    return advising.advice(goals.core, claim if claim and claim.fragile else None, target)


def summary(goals: Goals, quality: GuessQuality) -> dict[str, Any]:
    """Return the counts, the goal or else the advice, and the next command."""
    claim, last = goals.claim(), last_audit(goals)
    result = counts(goals.core) | {
        "audit": last and ProjectAudit(goals, last.id).report(),
        "advice": None,
        "goal": claim and claim.described,
    }
    if sources := quality.report(opinions=False):
        result["guesses"] = sources
    try:
        if sources:
            result["guesses"] = quality.report()
        result["goal"] = goals.summary()
        if claim is None or claim.fragile:  # An audit does not say when to stop labelling.
            result["advice"] = advice(goals)
        goals.core.model.save_fit()
    except Exception as error:  # The counts hold whatever ails the model.
        message = f"The model failed ({type(error).__name__}: {error}), so there is no advice."
        warnings.warn(message, ActboostWarning, stacklevel=2)
    return result | {"next": _next_command(result, auditing=bool(claim and claim.fragile))}


def _next_command(status: dict[str, Any], *, auditing: bool) -> str:
    """Answer "When can I stop?" by the goal's verdict or, without a goal, by the advice."""
    verdict, action = (status["goal"] or {}).get("verdict"), (status["advice"] or {}).get("action")
    if verdict in ("met", "unproved") or not (status["unlabelled"] or verdict == "open"):
        return "export"
    if auditing:
        return "audit" if verdict == "open" else "label"
    if status["handed_out"]:
        return "teach"
    if status["skipped"] and status["skipped"] == status["unlabelled"]:
        return "revisit"
    return "label" if action in (None, advising.KEEP_LABELLING) else "audit"


def html(name: str, now: dict[str, Any]) -> str:
    """Return the counts with a bar for each class."""
    most = max([1, *now["classes"].values()])
    rows = "".join(
        f'<tr><td style="text-align:left">{escape(label)}</td><td>{n:,}</td><td style="width:12em">'
        f'<div style="height:.8em;background:#4c78a8;width:{100 * n / most:.0f}%"></div></td></tr>'
        for label, n in now["classes"].items()
    )
    head = '<tr><th style="text-align:left">Class</th><th>Labels</th><th></th></tr>'
    return (
        f"<div><p><strong>{escape(name)}</strong>: {now['labelled']:,} of "
        f"{now['rows']:,} rows labelled, {now['skipped']:,} skipped, {now['handed_out']:,} handed "
        f"out</p>{f'<table>{head}{rows}</table>' if rows else ''}</div>"
    )
