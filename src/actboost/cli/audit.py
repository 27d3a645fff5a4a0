"""`audit`: setting the goal of measuring the accuracy, and asking its rows, in one command."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from actboost.cli import terminal
from actboost.cli.goal import note_replaced, show_with_steps
from actboost.cli.labelling import explain_batch
from actboost.cli.options import ProjectPath, Raw, Tolerance
from actboost.cli.output import destination, print_json, progress, say, warn
from actboost.errors import ActboostError
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project import Project

_SMALLEST_BATCH, _LARGEST_BATCH = 20, 200
_GAUGE_WIDTH = 40


def audit(
    project: ProjectPath,
    target: Annotated[
        float | None,
        Option(
            "--target",
            metavar="SHARE",
            help="The accuracy to prove: 0.9 at first, then as last time. It may change mid-audit.",
        ),
    ] = None,
    confidence: Annotated[
        float | None,
        Option(
            "--confidence",
            metavar="SHARE",
            help="For all of the project's audits together: 0.95 at first, then as last time.",
        ),
    ] = None,
    tolerance: Tolerance = None,
    n: Annotated[
        int | None,
        Option(
            "-n",
            metavar="N",
            min=1,
            help="Write a batch of N rows for `teach`, to standard output unless -o is given.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write a batch here. Without -n, it has about the rows that a verdict needs.",
        ),
    ] = None,
    raw: Raw = False,
    new: Annotated[
        bool, Option("--new", help="Begin a new audit, though the last could be resumed.")
    ] = False,
    keep_going: Annotated[
        bool, Option("--keep-going", help="Ask more rows after a verdict, to narrow the interval.")
    ] = False,
    json: Annotated[
        bool,
        Option(
            "--json", help="Print the claim as JSON and ask nothing. Alone, it begins no audit."
        ),
    ] = False,
) -> None:
    """Prove how accurate the predictions are, by labelling random rows. Resumes where you left."""
    from actboost.project import Project

    batch = n is not None or output is not None
    if json and batch and output is None:
        raise ActboostError("The batch and the JSON would both go to standard output. Add -o FILE.")
    opened = Project(project)
    opened.check_output(output)
    last, before = opened.last_audit(), opened.goal(estimates=False)
    if json and not (batch or new or target is not None or confidence is not None or tolerance):
        print_json(last and last.report())
        return
    with progress("Predicting") as report:
        current = opened.audit(target, confidence, new=new, tolerance=tolerance, progress=report)
    claim = current.report()
    if last != current:
        _announce(opened, claim)
    if before and before["kind"] != "audit":
        note_replaced(opened, before)

    if batch:
        say(claim["text"])
    if batch and (claim["verdict"] == "open" or keep_going):
        wanted = min(max(claim["labels_needed"] or 0, _SMALLEST_BATCH), _LARGEST_BATCH)
        rows = current.next(n or wanted, output=destination(output), raw=raw)
        if output is not None and len(rows):
            explain_batch(project, output, len(rows))
            say("Work from the top down: a blank above your last answer counts against the claim.")
    elif batch:
        say("There is a verdict, so no batch was written. Add --keep-going for more rows.")
    elif not json:
        _ask_rows(opened, keep_going=keep_going)
        show_with_steps(opened, project)
    if json:
        print_json(current.report())


def _announce(project: "Project", claim: dict[str, Any]) -> None:
    say(f"Began audit {claim['number']}, and stored {count(claim['rows'], 'prediction')} to test.")
    if waiting := project.counts()["handed_out"]:
        warn(
            f"`next` has handed out {count(waiting, 'row')} with no answer yet. Teaching those "
            "ends this audit, so do it first if you mean to."
        )


def _ask_rows(project: "Project", *, keep_going: bool) -> None:
    """Ask until there is a verdict, no row is left or the person quits."""
    from actboost.cli.label import act
    from actboost.project import Session

    session = Session(project)
    note = "These rows are drawn at random. A skip counts against the claim."
    with terminal.screen(), suppress(KeyboardInterrupt):
        while (now := project.goal(estimates=False)) and (now["verdict"] == "open" or keep_going):
            if not (picks := session.next() if now["verdict"] == "open" else session.next_drawn()):
                break
            reply = terminal.ask(session, picks[0].row, header=_header(now), note=note)
            if reply.action == "quit":
                break
            note = act(session, picks[0], reply)
    session.close()


def _header(now: dict[str, Any]) -> str:
    figures = now["details"]
    to_go = f", about {figures['labels_needed']:,} to go" if figures["labels_needed"] else ""
    gauge = _gauge(figures["interval"], now["target"])
    return f"{now['title']}: {figures['answered']:,} checked{to_go}.\n{gauge}"


def _gauge(interval: tuple[float, float], target: float) -> str:
    """Draw the interval as = and the target as |, on a scale that magnifies the target's end."""
    start = max(round(1 - 4 * max(1 - target, 0.01), 2), 0)
    low, high, mark = (
        round(max(x - start, 0) / (1 - start) * _GAUGE_WIDTH) for x in (*interval, target)
    )
    cells = (
        "|" if i == mark else "=" if low <= i <= high else "." for i in range(_GAUGE_WIDTH + 1)
    )
    return f"{start:.0%} {''.join(cells)} 100%"
