"""Where a project stands, as a dictionary and as HTML for notebooks."""

import warnings
from html import escape
from typing import TYPE_CHECKING, Any

from actboost.errors import ActboostWarning
from actboost.goals.accuracy import Accuracy
from actboost.project import advice as advising
from actboost.project.goals.audit import last_record

if TYPE_CHECKING:
    from actboost.project.project import Project


def counts(project: "Project") -> dict[str, Any]:
    """Return the counts of `status`, which need no model."""
    with project.store.read():
        state, n_rows = project.ledger.state(), len(project.rows)
        per_class = project.ledger.class_counts()
    return {
        "rows": n_rows,
        "labelled": len(state.labels),
        "unlabelled": n_rows - len(state.labels),
        "skipped": len(state.skipped),
        "handed_out": len(state.pending),
        "classes": per_class,
        "task": project.ledger.task.name,
        "team": state.team and {"conflicts": len(state.team.conflicts)},
        "strategy": project.store.setting("strategy"),
    }


def advice(project: "Project") -> dict[str, Any]:
    """Return the model's forecast and its advice, as in `status`. Neither is proof."""
    claim, last = project.goals.claim(), last_record(project)
    target = last.settings["target"] if last else Accuracy.SETTINGS[0].default
    return advising.advice(project, claim if claim and claim.fragile else None, target)


def status(project: "Project") -> dict[str, Any]:
    """Return what `actboost status --json` prints."""
    claim, last = project.goals.claim(), project.last_audit()
    result = counts(project) | {
        "audit": last and last.report(),
        "advice": None,
        "goal": claim and claim.described,
    }
    if sources := project.guesses(opinions=False):
        result["guesses"] = sources
    try:
        if sources:
            result["guesses"] = project.guesses()
        result["goal"] = project.goal()
        if claim is None or claim.fragile:  # An audit does not say when to stop labelling.
            result["advice"] = advice(project)
        project.model.save_fit()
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


def html(project: "Project") -> str:
    """Return the counts with a bar for each class."""
    name, now = project.path.name, counts(project)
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
