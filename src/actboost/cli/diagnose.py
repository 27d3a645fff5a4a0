"""`explain` and `diagnose`: why a row got its prediction, and what the labels say of the table."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from rich.text import Text
from typer import Argument, Option

from actboost.cli.options import Id, Ignore, Json, ProjectPath, Types, column_types, reads_table
from actboost.cli.output import err, out, plain, print_json, progress
from actboost.errors import ActboostError
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project import Project

_SHOWN = 8
Report = dict[str, Any]


def explain(
    project: ProjectPath,
    row: Annotated[str, Argument(metavar="ROW", help="The row's row_id.")],
    n: Annotated[
        int, Option("-n", metavar="N", min=1, help="Show at most this many cells, and rows.")
    ] = 5,
    json: Json = False,
) -> None:
    """Say why a row got its prediction: the cells, words and labelled rows that weigh most."""
    from actboost.project import Project

    with progress("Fitting"):
        found = Project(project).explain(row, n)
    if json:
        print_json(found)
    else:
        out().print(plain(found["text"]), soft_wrap=True)


@reads_table
def diagnose(
    source: Annotated[
        Path, Argument(metavar="DATA|PROJECT", help="A project, or a table with some labels.")
    ],
    label: Annotated[
        str | None,
        Option("--label", metavar="COL", help="The table's labels; by default the column 'label'."),
    ] = None,
    id_: Id = None,
    ignore: Ignore = None,
    types: Types = None,
    drawn_at_random: Annotated[
        bool,
        Option(
            "--drawn-at-random",
            help="The labelled rows are a random sample, so give bounds on the error too.",
        ),
    ] = False,
    as_json: Json = False,
    **reading: Any,
) -> None:
    """Show which labels conflict, which rows they already settle, and which model suits them."""
    from actboost.project import Project, is_project

    table = {"label": label, "id": id_, "ignore": ignore or None, "type": types or None, **reading}
    given = {name: value for name, value in table.items() if value is not None}
    with TemporaryDirectory(prefix="actboost-") as scratch:
        if is_project(source) or source.suffix == ".actboost":
            project = Project(source)
            if given:
                flag = next(iter(given)).replace("_", "-")
                raise ActboostError(f"--{flag} is for a table; a project knows its columns.")
        else:
            project = _project_of(source, Path(scratch, "table.actboost"), given)
        with err().status("Diagnosing"):
            report = project.diagnose(drawn_at_random=drawn_at_random)
    if as_json:
        print_json(report)
        return
    console = out()
    console.print(f"{count(report['rows'], 'row')}, {count(report['labels'], 'label')}")
    for heading, lines in [
        ("Can a vote of stumps (one-column rules) fit the labels?", _fit(report)),
        ("Which labels conflict?", _conflicts(report)),
        ("Which rows are already forced?", _forced(report)),
        ("Boosting or SVM?", report["geometry"]["summary"]),
    ]:
        console.print(Text(f"\n{heading}", style="bold"))
        for line in lines:
            console.print(Text(plain(line)))


def _project_of(table: Path, path: Path, options: dict[str, Any]) -> "Project":
    from actboost.project import Project

    types = column_types(options.pop("type", None))
    try:
        return Project.create(table, path, column_types=types, **{"label": "label", **options})
    except ActboostError as error:
        if "label" not in options and "no column 'label'" in str(error):
            raise ActboostError(f"{error} Name the column of labels with --label.") from error
        raise


def _fit(report: Report) -> Iterator[str]:
    sampled = report["labels_checked"] < report["labels"]
    if sampled:
        yield (
            f"Checked a random sample of {report['labels_checked']:,} of the "
            f"{report['labels']:,} labels. More labels can only lower the margin."
        )
    if report["fits"] is None:
        yield "Unknown: the check ran out of time. Leave some columns out with --ignore."
        return
    if report["fits"]:
        yield "Yes, on that sample." if sampled else "Yes."
    else:
        yield "No." if report["conflicts"] else "No: some equal rows have different labels."
    if report["margin"] is not None:
        which = "Without the labels listed below, the" if report["conflicts"] else "The"
        where = " on the sample" if sampled else ""
        yield (
            f"{which} best margin{where} is {report['margin']:.3g}, where 1 means that one stump "
            "is enough. A margin near 0 takes many stumps, and may only memorise the labels."
        )
    elif len(report["conflicts"]) < report["labels_checked"]:
        yield "The best margin was not found in the time allowed."


def _conflicts(report: Report) -> Iterator[str]:
    copies, conflicts = report["copies"], report["conflicts"]
    if copies:
        yield f"Equal rows have different labels, in {count(len(copies), 'group')}:"
        yield from (f"  {_rows(group)}" for group in copies[:_SHOWN])
        if len(copies) > _SHOWN:
            yield f"  and {len(copies) - _SHOWN:,} more; --json lists all"
    if conflicts:
        yield f"Stumps fit the rest with {count(len(conflicts), 'label')} left out:"
        yield f"  {_rows(conflicts)}"
        yield "Such a label may be wrong, or rest on columns acting together, which stumps miss."
    if report["fits"] is None:
        yield "Unknown, but no equal rows have different labels."
    elif not copies and not conflicts:
        yield "None was found. `actboost review` lists labels that are merely unlikely."


def _forced(report: Report) -> Iterator[str]:
    forced, checked, unlabelled = (
        report[k] for k in ("forced", "unlabelled_checked", "unlabelled")
    )
    if not checked:
        yield "None could be checked." if unlabelled else "Every row has a label."
        return
    among = count(unlabelled, "unlabelled row")
    among = f"the {among}" if checked == unlabelled else f"a random {checked:,} of the {among}"
    if not forced:
        yield f"None of {among}: for each, some vote that fits the labels says otherwise."
        return
    tally = Counter(row["label"] for row in forced).most_common(_SHOWN)
    yield f"{len(forced):,} of {among}: " + ", ".join(f"{n:,} {name}" for name, n in tally) + "."
    yield f"  {_rows(forced)}"
    yield "Every vote that fits the labels agrees on these, so they are right if stumps are."


def _rows(rows: list[dict[str, str]]) -> str:
    shown = ", ".join(f"row {row['row_id']} ({row['label']})" for row in rows[:_SHOWN])
    more = len(rows) - _SHOWN
    return f"{shown} and {more:,} more; --json lists all" if more > 0 else shown
