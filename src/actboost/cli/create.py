"""`init` and `add`: bringing tables into a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from actboost.cli.goal import holds_references
from actboost.cli.options import (
    Embed,
    Guess,
    GuessConfidence,
    Id,
    Ignore,
    ProjectPath,
    Scheduler,
    Seed,
    TaskName,
    Types,
    column_types,
    reads_table,
)
from actboost.cli.output import (
    command,
    count,
    err,
    notes_last,
    plain,
    progress,
    say,
    suggest,
    warn,
    ways_to_label,
)
from actboost.errors import ActboostError

if TYPE_CHECKING:
    from actboost.project import Project

_COLUMNS_SHOWN = 60
DataPaths = Annotated[
    list[Path],
    Argument(
        metavar="DATA",
        help="One table or several: CSV, TSV, a workbook, Parquet, JSON Lines, RIS or PubMed.",
    ),
]


@reads_table
def init(
    data: DataPaths,
    project: Annotated[
        Path | None,
        Option(
            "--project",
            "-p",
            metavar="PROJECT",
            help="The file to create. By default pool.csv gives pool.actboost.",
        ),
    ] = None,
    id_: Id = None,
    label: Annotated[
        str | None, Option("--label", metavar="COL", help="The column of labels known so far.")
    ] = None,
    check: Annotated[
        str | None,
        Option("--check", metavar="COL", help="A column of old labels to check for mistakes."),
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(
            "--classes",
            metavar="a,b",
            help="Classes or tags to offer, quoted as in CSV, or a file. May be repeated.",
        ),
    ] = None,
    closed_classes: Annotated[
        bool, Option("--closed-classes", help="Refuse any label but those classes.")
    ] = False,
    task: TaskName = "class",
    team: Annotated[
        bool, Option("--team", help="Several people will label: weigh their answers.")
    ] = False,
    guess: Guess = None,
    guess_confidence: GuessConfidence = None,
    ignore: Ignore = None,
    types: Types = None,
    strategy: Annotated[
        str,
        Option(
            "--strategy",
            metavar="NAME",
            help="Who picks rows: auto, margin, random, actboost, actboost-sparse or qbb.",
        ),
    ] = "auto",
    seed: Seed = 0,
    embed: Embed = None,
    sample: Annotated[
        int | None,
        Option(
            "--sample",
            metavar="N",
            min=1,
            help="Start from this many rows of a Parquet folder; 50,000 by default.",
        ),
    ] = None,
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Copy a table into a new project, and show how each column was read."""
    from actboost.io.class_lists import split_classes
    from actboost.project import Project

    with notes_last(), opened(data, scheduler) as source:
        with progress("Reading") as report:
            created = Project.create(
                source,
                project,
                id=id_,
                label=label,
                check=check,
                classes=split_classes(classes or ()),
                closed_classes=closed_classes,
                ignore=ignore or (),
                column_types=column_types(types),
                strategy=strategy,
                seed=seed,
                embed=embed,
                sample=sample,
                task=task,
                team=team,
                guess=guess or (),
                guess_confidence=guess_confidence or (),
                progress=report,
                **reading,
            )
        describe(created)
        for found in created.guesses(opinions=False):
            say(found["text"])
    path = created.name
    if data[0].is_dir() and source.n_rows > len(created):
        say(f"That is a sample of the folder's {source.n_rows:,} rows. `add --pick` brings more.")
    if created.counts()["unlabelled"]:
        screen = (command("goal", path, "--find", "include"), "to screen them, set this goal first")
        invite = (command("invite", path, "NAME"), "give someone else a link to the page")
        suggest(*[screen] * holds_references(created), *ways_to_label(path), *[invite] * team)
    else:
        suggest((command("predict", path, "DATA"), "label the rows of another table"))


@reads_table
def add(
    project: ProjectPath,
    data: DataPaths,
    pick: Annotated[
        int | None,
        Option("--pick", metavar="N", help="Add only the N rows most worth labelling."),
    ] = None,
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Bring more rows into a project. Labels stay with their rows."""
    from actboost.project import Project

    target = Project(project)
    labelled, goal = target.counts()["labelled"], target.goal(estimates=False)
    with opened(data, scheduler) as source, progress("Reading") as report:
        added = target.add(source, pick=pick, progress=report, **reading)
    labelled = target.counts()["labelled"] - labelled
    with_labels = f", {labelled:,} with a label" if labelled > 0 else ""
    say(f"Added {count(added, 'row')}{with_labels}. The project now has {len(target):,}.")
    if added and (now := target.goal(estimates=False)):
        if goal and (goal["verdict"], now["verdict"]) == ("met", "open"):
            warn("The goal was met, and the new rows open it again.")
        say(now["text"])
    if added and (audit := target.last_audit()):
        warn(audit.report()["text"].splitlines()[0])


@contextmanager
def opened(paths: Path | list[Path], scheduler: str | None) -> Iterator[Any]:
    """Give the paths of files as they are, and a folder ready to be worked on part by part."""
    data, *more = paths if isinstance(paths, list) else [paths]
    if more or not data.is_dir():
        if scheduler is not None:
            raise ActboostError(f"--scheduler is for a folder of Parquet files, and {data} is not.")
        yield paths if more else data
        return
    from actboost.integrations.cluster import connect
    from actboost.integrations.folders import Folder

    with connect(scheduler) as client:
        yield Folder(data, client)


def describe(project: "Project") -> None:
    """Show how each column of a new project was read."""
    from actboost.features.schema.columns import describe_column

    setting, columns = project.setting, project.rows.columns
    roles = {setting("id_column"): "row id", setting("label_column"): "labels so far"}
    roles |= dict.fromkeys(project.rows.guess_columns, "guesses")
    roles[project.rows.check_column] = "labels to check"
    roles |= dict.fromkeys(project.rows.reader.embedded, "text, embedded")
    head = project.rows.cells(range(min(len(project), 50)))
    # In a wide table, spend the lines on the columns that are not plain numbers.
    ranked = sorted(columns, key=lambda column: describe_column(column) == "number")
    shown = {column["name"] for column in ranked[:_COLUMNS_SHOWN]}

    console = err()
    table = Table(box=None, header_style="bold", pad_edge=False)
    table.add_column("Column", overflow="fold")
    table.add_column("Read as", overflow="fold")
    table.add_column(
        "Examples", style="dim", no_wrap=True, max_width=max(console.width * 2 // 5, 8)
    )
    for column in columns:
        name = column["name"]
        if name in shown:
            values = [] if column["type"] == "vector" else head[name].to_list()
            examples = [" ".join(str(v).split())[:80] for v in dict.fromkeys(map(str, values))]
            style = "cyan" if name in roles else "yellow" if column["type"] == "ignore" else ""
            reading = Text(plain(roles.get(name) or describe_column(column)), style=style)
            table.add_row(plain(name), reading, plain(", ".join([e for e in examples if e][:3])))
    console.print(table)
    if hidden := [column["type"] for column in ranked[_COLUMNS_SHOWN:]]:
        kinds = ", ".join(f"{hidden.count(kind):,} {kind}" for kind in dict.fromkeys(hidden))
        say(f"... and {count(len(hidden), 'more column')}: {kinds}.")
    labelled = project.counts()["labelled"]
    labels = f", {labelled:,} of them labelled" if labelled else ""
    say(f"\nCreated {project.name} with {count(len(project), 'row')}{labels}.", "bold")
