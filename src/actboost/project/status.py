"""Where a project stands, as a dictionary and as HTML for notebooks."""

from collections import Counter
from html import escape
from typing import TYPE_CHECKING, Any

from actboost.goals.wording import as_html
from actboost.project.advice import KEEP_LABELLING
from actboost.project.reading import notify

if TYPE_CHECKING:
    from actboost.project.project import Project


def counts(project: "Project") -> dict[str, Any]:
    """Return the counts of `status`, which need no model."""
    with project.store.read():
        state, n_rows = project.ledger.state(), len(project)
    per_class = Counter(name for y in state.values.values() for name in project.task.classes_in(y))
    return {
        "rows": n_rows,
        "labelled": len(state.labels),
        "unlabelled": n_rows - len(state.labels),
        "skipped": len(state.skipped),
        "handed_out": len(state.pending),
        "classes": {name: per_class[name] for name in state.classes},
        "task": project.ledger.task.name,
        "team": state.team and {"conflicts": len(state.team.conflicts)},
        "strategy": project.store.setting("strategy"),
    }


def status(project: "Project") -> dict[str, Any]:
    """Return what `actboost status --json` prints."""
    claim, last = project.goals.claim(), project.last_audit()
    result = counts(project) | {
        "audit": last and last.report(),
        "advice": None,
        "goal": claim and claim.described,
    }
    try:
        if sources := project.guesses():
            result["guesses"] = sources
        result["goal"] = project.goal()
        if claim is None or claim.fragile:  # An audit does not say when to stop labelling.
            result["advice"] = project.advice()
        project.model.save_fit()
    except Exception as error:  # The counts hold whatever ails the model.
        notify([f"The model failed ({type(error).__name__}: {error}), so there is no advice."])
        if sources := project.guesses(opinions=False):
            result["guesses"] = sources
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
    return "label" if action in (None, KEEP_LABELLING) else "audit"


def html(project: "Project") -> str:
    """Return the counts with a bar for each class, and then the goal."""
    name, now = project.path.name, counts(project)
    most = max([1, *now["classes"].values()])
    rows = "".join(
        f'<tr><td style="text-align:left">{escape(label)}</td><td>{n:,}</td><td style="width:12em">'
        f'<div style="height:.8em;background:#4c78a8;width:{100 * n / most:.0f}%"></div></td></tr>'
        for label, n in now["classes"].items()
    )
    goal = as_html(claim.summary) if (claim := project.goals.claim()) else ""
    head = '<tr><th style="text-align:left">Class</th><th>Labels</th><th></th></tr>'
    return (
        f"<div><p><strong>{escape(name)}</strong>: {now['labelled']:,} of "
        f"{now['rows']:,} rows labelled, {now['skipped']:,} skipped, {now['handed_out']:,} handed "
        f"out</p>{f'<table>{head}{rows}</table>' if rows else ''}{goal}</div>"
    )
