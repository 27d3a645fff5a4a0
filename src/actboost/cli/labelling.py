"""`next`, `search` and `teach`: getting answers in batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from actboost.cli.goal import export_step, steps_when_met
from actboost.cli.options import Output, ProjectPath, Raw, Who, open_project, reads_file
from actboost.cli.output import command, destination, progress, say, say_some, suggest, warn
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project import Project, Recorded


def next_(
    project: ProjectPath,
    n: Annotated[
        int | None, Option("-n", metavar="N", help="How many rows; 10 by default.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write here, as .csv, .xlsx, .parquet, or .json for Label Studio. "
            "Without it, CSV goes to standard output.",
        ),
    ] = None,
    again: Annotated[
        bool, Option("--again", help="Repeat rows that were handed out and are not yet answered.")
    ] = False,
    who: Annotated[
        str | None, Option("--who", metavar="NAME", help="In a team, the person who will answer.")
    ] = None,
    raw: Raw = False,
) -> None:
    """Hand out the rows most worth labelling, with an empty label column to fill in."""
    opened = open_project(project)
    with progress("Choosing rows") as report:
        batch = opened.next(
            n, again=again, who=who, output=destination(output), raw=raw, progress=report
        )
    if batch.is_empty():
        _nothing_left(opened, project)
    elif output is not None:
        explain_batch(project, output, len(batch), who)
        if advice := opened.task.how_to_write(opened.classes):
            say(advice)


def search(
    project: ProjectPath,
    text: Annotated[
        list[str], Argument(metavar="TEXT", help='Words to look for, or a "phrase in quotes".')
    ],
    n: Annotated[int, Option("-n", metavar="N", help="The most rows to hand out.")] = 10,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """Hand out the unanswered rows that best match some words, as `next` hands out a batch."""
    words = " ".join(text)
    batch = open_project(project).next(n, search=words, output=destination(output), raw=raw)
    if batch.is_empty():
        say(f"No unanswered row matches {words!r}. Try other words, or a part of one.")
    elif output is not None:
        explain_batch(project, output, len(batch))


def explain_batch(project: Path, output: Path, n_rows: int, who: str | None = None) -> None:
    """Say what to do with a batch file."""
    whose = ["--who", who] if who else []
    if output.suffix.lower() == ".json":
        say(f"Wrote {count(n_rows, 'task')} to {output}. Label them in Label Studio, then:")
        suggest(
            (command("teach", project, "EXPORT.json", *whose), "save the answers from its export")
        )
    else:
        say(f"Wrote {count(n_rows, 'row')} to {output}. Fill in the label column, then:")
        suggest((command("teach", project, output, *whose), "save the answers"))


def _nothing_left(project: "Project", path: Path) -> None:
    goal = project.goal(estimates=False)
    if goal and goal["verdict"] != "open":
        say(goal["text"])
        go_on = [(command("goal", path, "--clear"), "or go on labelling")]
        suggest(*steps_when_met(project, path), *(go_on if project.counts()["unlabelled"] else []))
        return
    counts, steps = project.counts(), []
    if counts["handed_out"]:
        waiting = count(counts["handed_out"], "row")
        again = command("next", path, "--again", "-n", counts["handed_out"])
        steps.append((again, f"{waiting} handed out and not yet answered"))
    if counts["skipped"]:
        steps.append((command("revisit", path), f"{count(counts['skipped'], 'row')} skipped"))
    say("Nothing left to hand out." if steps else "Nothing left: every row is labelled.")
    if goal:
        say(goal["text"])
    suggest(*steps, export_step(project, path))


@reads_file
def teach(
    project: ProjectPath,
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A table with row_id and label, or a Label Studio export; - for standard input.",
        ),
    ],
    who: Who = None,
    overrule: Annotated[
        bool, Option("--overrule", help="Replace labels given since the batch was handed out.")
    ] = False,
    **reading: Any,
) -> None:
    """Save the labels in a file: all of them, or none if anything is wrong."""
    with changing(project) as opened:
        recorded = opened.teach(file, who=who, overrule=overrule, **reading)
        report_answers(opened, recorded)
    if not (recorded.labelled or recorded.corrected or recorded.unchanged or recorded.skipped):
        warn("No label was found. Fill in the label column, and save the file before teaching it.")


@contextmanager
def changing(path: Path) -> Iterator["Project"]:
    """Open a project and, if the block changes it, then say where that leaves its claim."""
    project = open_project(path)
    before, revision = project.claim(), project.setting("revision")
    yield project
    claim = project.claim() if project.setting("revision") != revision else None
    if claim and (claim["active"] or (before and before["active"])):
        say(claim["text"])


def report_answers(project: "Project", recorded: "Recorded") -> None:
    """Say what was saved, and where that leaves the project."""
    kinds = {
        "label": recorded.labelled,
        "correction": recorded.corrected,
        "confirmation": recorded.confirmed,
        "skip": recorded.skipped,
    }
    parts = [count(n, kind) for kind, n in kinds.items() if n]
    saved = f"Saved {' and '.join(parts)}" if parts else "Nothing new to save"
    known = recorded.unchanged - recorded.confirmed
    same = f"; {known:,} already known" if known else ""
    counts, ids = project.counts(), project.rows.row_ids()
    say(f"{saved}{same}. {counts['labelled']:,} of {count(counts['rows'], 'row')} labelled.")
    labels = project.labels if counts["team"] and recorded.corrections else {}
    say_some(
        [
            f"row {ids[row]}: {old} is now {new}"
            + ("" if (kept := labels.get(ids[row], new)) == new else f", but the team's is {kept}")
            for row, old, new in recorded.corrections
        ]
    )
    if parts and counts["team"] and (conflicts := counts["team"]["conflicts"]):
        say(f"People differ on {count(conflicts, 'row')}. See: {command('team', project.name)}")
    if recorded.new_classes and (early := len(project.ledger.unasked(recorded.new_classes[0]))):
        step = command("review", project.name, "--unasked", "-o", "earlier.xlsx")
        say(f"The new tag was not offered for {count(early, 'earlier answer')}. See: {step}")
