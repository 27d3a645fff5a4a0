"""`status`, `export` and `predict`: what a project has to show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.table import Table
from rich.text import Text
from typer import Argument, Exit, Option

from actboost.cli.create import opened
from actboost.cli.goal import (
    ExitCode,
    exit_by_claim,
    export_step,
    search_step,
    show_goal,
    steps_when_met,
)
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
    destination,
    for_shell,
    out,
    plain,
    print_json,
    progress,
    say,
    suggest,
    ways_to_label,
)
from actboost.errors import ActboostError
from actboost.models.named import NAMES
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project import Project
    from actboost.project.exporting import Exported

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


def status(project: ProjectPath, json: Json = False, exit_code: ExitCode = False) -> None:
    """Show the labels per class, how far the goal has come, and what to do next."""
    from actboost.project import Project

    current = Project(project)
    with progress("Fitting"):
        now = current.status()
    if json:
        print_json(now)
    else:
        _show_status(current, now, project)
    if exit_code:
        exit_by_claim(current.claim())


def _show_status(current: "Project", now: dict[str, Any], project: Path) -> None:
    console = out()
    waiting = [
        f"{now[key]:,} {key.replace('_', ' ')}" for key in ("skipped", "handed_out") if now[key]
    ]
    if now["team"] and now["team"]["conflicts"]:
        waiting.append(f"{now['team']['conflicts']:,} in conflict")
    summary = ", ".join([f"{now['labelled']:,} of {count(now['rows'], 'row')} labelled", *waiting])
    console.print(Text.assemble((plain(project), "bold"), f": {summary}"), soft_wrap=True)
    if now["classes"]:
        console.print("\nAnswers so far, which are not the shares of the whole table:", style="dim")
        console.print(class_bars(now["classes"], ascii_only=console.options.ascii_only))
    show_sources(now.get("guesses", []), console)
    if now["goal"]:
        console.print()
        show_goal(now["goal"], console)
    else:
        for part in filter(None, [current.claim(), now["advice"]]):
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
    goal = now["goal"]
    if goal and goal["verdict"] in ("met", "unproved"):
        return steps_when_met(project, path)
    steps = {
        "label": [*ways_to_label(path), *search_step(goal, path)],
        "teach": [
            (command("teach", path, "FILE"), "save the answers to the rows handed out"),
            (command("next", path, "--again"), "or get those rows again"),
        ],
        "revisit": [(command("revisit", path), "look at the skipped rows again")],
        "audit": [(command("audit", path), "measure the accuracy on random rows")],
        "export": [],
    }[now["next"]]
    if goal and goal["confidence"] and now["skipped"] and now["next"] != "revisit":
        steps.append((command("revisit", path), "answer the skipped rows, for the claim"))
    if now["team"] and (conflicts := now["team"]["conflicts"]):
        steps.append((command("team", path, "--settle"), f"rule on {count(conflicts, 'conflict')}"))
    if now["labelled"]:
        steps.append(export_step(project, path))
    if goal and goal["details"].get("costs"):
        steps.append((command("goal", path), "see what another target would cost"))
    elif not goal and now["unlabelled"]:
        steps.append((command("goal", path), "choose a goal, to be told when to stop"))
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
        bool, Option("--latest", help="Predict from all labels, not what a proof has stored.")
    ] = False,
    batch: Annotated[
        str | None,
        Option("--batch", metavar="N|last", help="Write only one batch of added rows, from 1."),
    ] = None,
    answers: Annotated[
        bool, Option("--answers", help="Write each person's answer to each row instead.")
    ] = False,
    model: ModelName = None,
    raw: Raw = False,
    json: Json = False,
    exit_code: ExitCode = False,
) -> None:
    """Write every row with its label, given or predicted, and the confidence in it."""
    from actboost.project import Project

    _check_json(json, output)
    opened, where = Project(project), f" to {output}" if output else ""
    if answers:
        written = len(opened.answers(destination(output), raw=raw))
        say(f"Wrote {count(written, 'answer')}{where}.")
        if json:
            print_json({"rows": written})
        return
    with progress("Exporting") as report:
        done = opened.write_export(
            destination(output),
            probabilities=probabilities,
            tag_columns=tag_columns,
            least_safe=least_safe,
            proved=proved,
            unproved=unproved,
            batch=batch,
            latest=latest,
            model=model,
            raw=raw,
            progress=report,
        )
    if json:
        print_json({key: value for key, value in vars(done).items() if key != "table"})
    elif unproved:
        say(f"Wrote {count(done.rows, 'row')} without proof{where}, with an empty label column.")
        say(str(done.note))
    elif least_safe is not None:
        _say_least_safe(done, where)
    else:
        _say_exported(done, where, shares=opened.task.has_classes, part=proved)
    if done.failed:
        raise Exit(1)
    if exit_code:
        exit_by_claim(done.claim)


def _say_exported(done: "Exported", where: str, *, shares: bool, part: bool) -> None:
    sources = {"given": done.given, "model-labelled": done.model_labelled, "old": done.old}
    sources["predicted"] = done.predicted
    counts = [f"{n:,} {name}" for name, n in sources.items() if n or name in ("given", "predicted")]
    wrote = f"Wrote {count(done.rows, 'row')}{where}"
    say(f"{wrote}. {for_shell(done.note)}" if done.note else f"{wrote}: {', '.join(counts)}.")
    if done.claim and not part:
        say(done.claim["text"])
    if shares and done.predicted and not done.note:
        say(
            "Counting predicted labels does not give each class's share, because the model's "
            "errors lean one way. For shares, use `actboost goal --count`.",
            "dim",
        )


def _say_least_safe(done: "Exported", where: str) -> None:
    if done.note is None:
        say("No row is predicted, so there is none to check.")
        return
    say(f"Wrote the {count(done.rows, 'prediction')} least safe to accept{where}.")
    say(done.note)
    if not done.claim:
        say("That is the model's opinion. For proof, use `actboost goal --accuracy`.")
    say("Change any wrong label, set the source of right ones to 'given', then use `teach`.")
    if done.claim:
        say("\n".join(filter(None, [done.claim["warning"], done.claim["text"]])))


@reads_table
def predict(
    project: Annotated[
        Path, Argument(metavar="PROJECT", help="The project, or a model file from `ship`.")
    ],
    data: DataPath,
    output: Output = None,
    probabilities: Probabilities = False,
    tag_columns: TagColumns = False,
    unsure: Annotated[
        Path | None,
        Option("--unsure", metavar="FILE", help="Also write the least sure rows here, for people."),
    ] = None,
    least_safe: Annotated[
        int | None,
        Option("--least-safe", metavar="N", help="How many rows that is; by default a tenth."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Predict although a column seems to be in another unit.")
    ] = False,
    model: ModelName = None,
    raw: Raw = False,
    json: Json = False,
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Predict the rows of another table, or of a Parquet folder into a new folder."""
    from actboost.project import Model, Project
    from actboost.project.model_file import is_model_file

    _check_json(json, output)
    if (shipped := is_model_file(project)) and model:
        raise ActboostError(f"{project} holds one model. Give its project, or leave out --model.")
    if data.is_dir() and output is None:
        raise ActboostError("A folder's predictions go to a folder. Name a new one with -o.")
    if data.is_dir() and (unsure or least_safe):
        raise ActboostError("For a folder's least sure rows, use `actboost add --pick N`.")
    with opened(data, scheduler) as source, progress("Predicting") as report:
        loaded = Model.load(project) if shipped else Project(project)
        options: dict[str, Any] = {"probabilities": probabilities, "tag_columns": tag_columns}
        options |= {"force": force, "progress": report}
        if output and data.is_dir():
            fitted = loaded.to_model(model) if isinstance(loaded, Project) else loaded
            done = fitted.write_folder(source, output, **options)
        else:
            options |= {"unsure": unsure, "least_safe": least_safe, "raw": raw, **reading}
            options |= {"model": model} if model else {}
            done = loaded.write_predictions(source, destination(output), **options)
    if json:
        drift = [finding._asdict() for finding in done.drift]
        print_json({"rows": done.rows, "unsure": done.unsure, "drift": drift})
    if output is not None:
        say(f"Wrote {count(done.rows, 'prediction')} to {output}.")
    if unsure is not None:
        say(f"Wrote the {done.unsure:,} least sure rows to {unsure}, with an empty label column.")
        say("No claim covers the other predictions, because their rows are not in the project.")
        target = "PROJECT" if shipped else project
        suggest(
            (command("add", target, unsure), "once it is filled in, learn from it"),
            (command("add", target, data), "or bring in all the rows, for a goal to prove"),
        )


def ship(
    project: ProjectPath,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="By default pool.actboost gives pool.model."),
    ] = None,
) -> None:
    """Write the model to a file that `predict` can use without the project."""
    from actboost.project import Project

    output = output or project.with_suffix(".model")
    with progress("Fitting"):
        Project(project).to_model().save(output)
    say(f"Wrote the model to {output} ({output.stat().st_size / 1e6:.1f} MB).")
    suggest((command("predict", output, "DATA"), "predict with it, in this version of actboost"))


def _check_json(json: bool, output: Path | None) -> None:
    if json and output is None:
        raise ActboostError("The table and the JSON would both go to standard output. Add -o FILE.")
