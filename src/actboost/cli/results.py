"""`status`, `export` and `predict`: what a project has to show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.table import Table
from rich.text import Text
from typer import Option

from actboost.cli.create import opened
from actboost.cli.goal import export_step, goal_lines, search_step, steps_when_met
from actboost.cli.guess import show_sources
from actboost.cli.options import (
    DataPath,
    Json,
    Output,
    ProjectPath,
    Raw,
    Scheduler,
    reads_table,
)
from actboost.cli.output import (
    command,
    count,
    destination,
    out,
    plain,
    print_json,
    progress,
    say,
    suggest,
    ways_to_label,
)
from actboost.cli.remedies import for_shell
from actboost.errors import ActboostError
from actboost.models.named import NAMES

if TYPE_CHECKING:
    from actboost.project import Project

Probabilities = Annotated[
    bool, Option("--probabilities", help="Add a column p_CLASS for each class.")
]
TagColumns = Annotated[
    bool, Option("--tag-columns", help="Add a column tag_NAME for each tag, with 1 or 0.")
]
ModelName = Annotated[
    str | None,
    Option(
        "--model", metavar="NAME", help=f"Predict with this, not the engine: {', '.join(NAMES)}."
    ),
]


def status(project: ProjectPath, json: Json = False) -> None:
    """Show the labels per class, any accuracy claim, and what to do next."""
    from actboost.project import Project

    current = Project(project)
    with progress("Fitting"):
        now = current.status()
    if json:
        print_json(now)
        return
    console = out()
    waiting = [
        f"{now[key]:,} {key.replace('_', ' ')}" for key in ("skipped", "handed_out") if now[key]
    ]
    if now["team"] and now["team"]["conflicts"]:
        waiting.append(f"{now['team']['conflicts']:,} in conflict")
    summary = ", ".join([f"{now['labelled']:,} of {count(now['rows'], 'row')} labelled", *waiting])
    console.print(Text.assemble((plain(project), "bold"), f": {summary}"), soft_wrap=True)
    if now["classes"]:
        console.print()
        console.print(class_bars(now["classes"], ascii_only=console.options.ascii_only))
    show_sources(now.get("guesses", []), console)
    goal = now["goal"] and {"text": "\n".join(goal_lines(now["goal"]))}
    audit = now["audit"] if not goal or (now["audit"] or {}).get("active") else None
    for part in (audit, goal, now["advice"]):
        if part and part["text"]:
            console.print(f"\n{plain(for_shell(part['text']))}", soft_wrap=not console.is_terminal)
    console.print("\nNext:")
    suggest(*_next_steps(current, now, project), console=console)


def class_bars(counts: dict[str, int], *, ascii_only: bool) -> Table:
    """Return a bar chart of the labels per class."""
    table, most = Table.grid(padding=(0, 0, 0, 2), pad_edge=True), max([1, *counts.values()])
    table.add_column(overflow="fold")
    table.add_column(justify="right")
    table.add_column(style="cyan", no_wrap=True)
    for name, n in counts.items():
        table.add_row(plain(name), f"{n:,}", ("#" if ascii_only else "■") * -(-30 * n // most))
    return table


def _next_steps(project: "Project", now: dict[str, Any], path: Path) -> list[tuple[str, str]]:
    if now["goal"] and now["goal"]["verdict"] == "met":
        return steps_when_met(project, path)
    steps = {
        "label": [*ways_to_label(path), *search_step(now["goal"], path)],
        "teach": [
            (command("teach", path, "FILE"), "save the answers to the rows handed out"),
            (command("next", path, "--again"), "or get those rows again"),
        ],
        "revisit": [(command("revisit", path), "look at the skipped rows again")],
        "audit": [(command("audit", path), "measure the accuracy on random rows")],
        "export": [],
    }[now["next"]]
    if now["goal"] and now["goal"]["proved"] is not None:
        if now["next"] == "audit":
            steps.append((command("label", path), "or go on to the goal, which ends the audit"))
        if now["skipped"] and now["next"] != "revisit":
            steps.append((command("revisit", path), "answer the skipped rows, for the claim"))
    if now["team"] and (conflicts := now["team"]["conflicts"]):
        steps.append((command("team", path, "--settle"), f"rule on {count(conflicts, 'conflict')}"))
    if now["labelled"]:
        steps.append(export_step(project, path))
    if now["labelled"] and now["goal"] and now["goal"]["kind"] == "finish":
        steps.append((command("goal", path), "see what another accuracy would cost"))
    elif not now["goal"] and now["task"] == "number":
        steps.append((command("goal", path), "set a goal, such as the largest number"))
    elif not now["goal"] and now["next"] in ("label", "audit"):
        steps.append((command("goal", path, "--accuracy", 0.95), "stop when 95% is proved right"))
    return steps


def export(
    project: ProjectPath,
    output: Output = None,
    probabilities: Probabilities = False,
    tag_columns: TagColumns = False,
    least_safe: Annotated[
        int | None,
        Option(
            "--least-safe",
            metavar="N",
            min=1,
            help="Write only the N predictions of lowest confidence, to check by hand.",
        ),
    ] = None,
    proved: Annotated[
        bool, Option("--proved", help="Write only the rows proved to reach the goal's accuracy.")
    ] = False,
    unproved: Annotated[
        bool, Option("--unproved", help="Write the other rows as a batch, the least sure first.")
    ] = False,
    latest: Annotated[
        bool, Option("--latest", help="Predict from all labels, not what a proof has frozen.")
    ] = False,
    answers: Annotated[
        bool, Option("--answers", help="Write each person's answer to each row instead.")
    ] = False,
    model: ModelName = None,
    raw: Raw = False,
) -> None:
    """Write every row with its label, given or predicted, and the confidence in it."""
    from actboost.project import Project

    if answers:
        written = Project(project).answers(destination(output), raw=raw)
        say(f"Wrote {count(len(written), 'answer')}{f' to {output}' if output else ''}.")
        return
    with progress("Exporting") as report:
        done = Project(project).write_export(
            destination(output),
            probabilities=probabilities,
            tag_columns=tag_columns,
            least_safe=least_safe,
            proved=proved,
            unproved=unproved,
            latest=latest,
            model=model,
            raw=raw,
            progress=report,
        )
    where = f" to {output}" if output else ""
    if unproved:
        say(f"Wrote {count(done.rows, 'row')} without proof{where}, with an empty label column.")
    elif least_safe is None:
        wrote = f"Wrote {count(done.rows, 'row')}{where}"
        if done.note and not proved:  # a search, which predicts no row
            say(f"{wrote}. {done.note}")
        else:
            by_model = f"{done.model_labelled:,} model-labelled, " if done.model_labelled else ""
            say(f"{wrote}: {done.given:,} given, {by_model}{done.predicted:,} predicted.")
    elif done.note is None:
        say("No row is predicted, so there is none to check.")
    else:
        say(f"Wrote the {count(done.rows, 'prediction')} least safe to accept{where}.")
        say(done.note)
        if not done.claim:
            say("That is the model's opinion. For proof, use `actboost goal --accuracy`.")
        say("Change any wrong label, set the source of right ones to 'given', then use `teach`.")
        if done.claim and done.claim["warning"]:
            say(done.claim["warning"])
    if (proved or unproved) and done.note:
        say(done.note)
    elif done.claim:
        say(done.claim["text"])


@reads_table
def predict(
    project: ProjectPath,
    data: DataPath,
    output: Output = None,
    probabilities: Probabilities = False,
    tag_columns: TagColumns = False,
    model: ModelName = None,
    raw: Raw = False,
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Predict the rows of another table, or of a Parquet folder into a new folder."""
    from actboost.project import Project

    source = Project(project)
    if data.is_dir():
        if output is None:
            raise ActboostError("A folder's predictions go to a folder. Name a new one with -o.")
        with opened(data, scheduler) as folder, progress("Predicting") as report:
            written = source.predict_folder(
                folder,
                output,
                probabilities=probabilities,
                tag_columns=tag_columns,
                model=model,
                progress=report,
            )
    else:
        with opened(data, scheduler) as file, progress("Predicting") as report:
            frame = source.predict(
                file,
                destination(output),
                probabilities=probabilities,
                tag_columns=tag_columns,
                model=model,
                raw=raw,
                progress=report,
                **reading,
            )
        written = len(frame)
    if output is not None:
        say(f"Wrote {count(written, 'prediction')} to {output}.")
