"""`init` and `add`: bringing tables into a project."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.prompt import Confirm, Prompt
from rich.table import Table
from rich.text import Text
from typer import Argument, Context, Option

from actboost.cli.goal import ExitCode, exit_by_claim, holds_references
from actboost.cli.options import (
    Embed,
    Guess,
    GuessConfidence,
    Id,
    Ignore,
    Json,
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
    err,
    notes_last,
    plain,
    print_json,
    progress,
    say,
    suggest,
    warn,
    ways_to_label,
)
from actboost.errors import ActboostError
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project import Project

_COLUMNS_SHOWN = 60
_ROLES = {
    "trust": "they are right: learn from them",
    "check": "they may have mistakes: find and correct those",
    "guess": "they are a model's guesses: measure and improve on them",
}
_INSTALL = "run `pip install '.[text]'` in actboost's folder"
DataPaths = Annotated[
    list[Path],
    Argument(
        metavar="DATA",
        help="One table or several: CSV, TSV, a workbook, Parquet, JSON Lines, RIS or PubMed.",
    ),
]


@reads_table
def init(
    ctx: Context,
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
        create = partial(
            Project.create,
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
            **reading,
        )
        with progress("Reading") as report:
            created = create(progress=report)
        asks = str(data[0]) != "-" and _at_terminal()
        if asks and (changes := _ask(created)):
            with progress("Reading") as report:
                created = create(progress=report, **changes)
        describe(created)
        for found in created.guesses(opinions=False):
            say(found["text"])
    path = created.name
    if data[0].is_dir() and source.n_rows > len(created):
        say(f"That is a sample of the folder's {source.n_rows:,} rows. `add --pick` brings more.")
    if created.rows.check_column:
        tolerance = ["--tolerance", "SIZE"] if created.task.ordered else []
        goal = command("goal", path, "--accuracy", 0.98, *tolerance)
        suggest((goal, "check the doubtful labels until 98% are proved right"))
    elif created.counts()["unlabelled"]:
        screen = (command("goal", path, "--find", "include"), "to screen them, set this goal first")
        invite = (command("invite", path, "NAME"), "give someone else a link to the page")
        suggest(*[screen] * holds_references(created), *ways_to_label(path), *[invite] * team)
    else:
        suggest((command("predict", path, "DATA"), "label the rows of another table"))
    if not asks:
        _offer(created, ctx)


def _at_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _other_roles(project: "Project") -> dict[str, dict[str, Any]]:
    """If every row came with a label, return the settings that would not trust those labels."""
    column = project.rows.label_column
    if column is None or project.counts()["unlabelled"]:
        return {}
    roles: dict[str, dict[str, Any]] = {"check": {"label": None, "check": column}}
    if project.task.has_classes and not project.rows.guess_columns:
        rated = [name for name in project.rows.reader.names if name.lower() == "confidence"]
        roles["guess"] = {"label": None, "guess": column, "guess_confidence": rated[:1]}
    return roles


def _could_embed(project: "Project") -> bool:
    reader = project.rows.reader
    return not reader.embedding_model and "text" in reader.learner_types.values()


def _ask(project: "Project") -> dict[str, Any]:
    """Ask what the table leaves open. If settings change, delete the project and return them."""
    from actboost.features.embedding import OFFER, SUGGESTED

    changes: dict[str, Any] = {}
    try:
        if roles := _other_roles(project):
            say(f"Every row has a label in {project.rows.label_column!r}. Whose labels are these?")
            for role in ("trust", *roles):
                say(f"  {role}  {_ROLES[role]}")
            choices = ["trust", *roles]
            role = Prompt.ask("Choose", console=err(), choices=choices, default="trust")
            changes |= roles.get(role, {})
        if _could_embed(project):
            say(OFFER)
            if not find_spec("fastembed"):
                say(f"To use it, {_INSTALL}, and pass --embed {SUGGESTED}.")
            elif Confirm.ask(f"Use {SUGGESTED}?", console=err(), default=False):
                changes["embed"] = SUGGESTED
    except (KeyboardInterrupt, EOFError):
        project.path.unlink()
        raise
    if changes:
        project.path.unlink()
    return changes


def _offer(project: "Project", ctx: Context) -> None:
    """In a script, print the commands for what a terminal would have asked."""
    from actboost.features.embedding import OFFER, SUGGESTED

    def again(ending: str, changes: dict[str, Any]) -> str:
        path = Path(project.name)
        changes = changes | {"project": path.with_stem(f"{path.stem}-{ending}")}
        words = []
        for param in ctx.command.params:
            value, flag = (ctx.params | changes)[param.name or ""], param.opts[0]
            for each in value if isinstance(value, list | tuple) else [value]:
                if each not in (None, False, param.default):
                    words += [flag] * flag.startswith("-") + [each] * (each is not True)
        return command("init", *words)

    if roles := _other_roles(project):
        say("\nEvery row has a label, and these are taken on trust. If they may be wrong, use:")
        suggest(*((again(role, changes), _ROLES[role]) for role, changes in roles.items()))
    if _could_embed(project):
        say(f"\n{OFFER}" + ("" if find_spec("fastembed") else f" First {_INSTALL}."))
        suggest((again("embedded", {"embed": SUGGESTED}), "make a project that uses it"))


@reads_table
def add(
    project: ProjectPath,
    data: DataPaths,
    pick: Annotated[
        int | None,
        Option("--pick", metavar="N", help="Add only the N rows most worth labelling."),
    ] = None,
    scheduler: Scheduler = None,
    json: Json = False,
    exit_code: ExitCode = False,
    **reading: Any,
) -> None:
    """Bring more rows into a project, as its next batch. Labels stay with their rows."""
    from actboost.project import Project

    target = Project(project)
    labelled, goal = target.counts()["labelled"], target.goal(estimates=False)
    with opened(data, scheduler) as source, progress("Reading") as report:
        added = target.add(source, pick=pick, progress=report, **reading)
    labelled = target.counts()["labelled"] - labelled
    with_labels = f", {labelled:,} with a label" if labelled > 0 else ""
    say(f"Added {count(added, 'row')}{with_labels}. The project now has {len(target):,}.")
    batch, now = target.rows.batches()[-1], target.goal(estimates=False)
    if added:
        say(f"They are batch {batch.number}.")
    if json:
        found = {"added": added, "labelled": max(labelled, 0), "rows": len(target)}
        drift = [finding._asdict() for finding in batch.drift if added]
        print_json(found | {"batch": batch.number if added else None, "drift": drift, "goal": now})
    if added and now:
        if goal and (goal["verdict"], now["verdict"]) == ("met", "open"):
            warn("The goal was met, and the new rows open it again.")
        say(now["text"])
    if added and (audit := target.last_audit()):
        warn(audit.report()["text"].splitlines()[0])
    if exit_code:
        exit_by_claim(target.claim())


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
