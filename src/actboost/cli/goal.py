"""`goal`: saying what the labelling is for, and seeing how far it has come."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Console
from typer import Context, Exit, Option

from actboost.cli.charts import interval_bars, text_table
from actboost.cli.goal_flags import METAVARS, chosen_goal, goals_by_flag
from actboost.cli.options import Json, ProjectPath
from actboost.cli.output import (
    command,
    for_shell,
    out,
    plain,
    print_json,
    progress,
    say,
    suggest,
    warn,
    ways_to_label,
)
from actboost.errors import ActboostError

if TYPE_CHECKING:
    from actboost.project import Project

ExitCode = Annotated[
    bool,
    Option(
        "--exit-code",
        help="Exit with 0 only if the goal is met, with 3 if it needs more answers, and with 4 if "
        "it is missed or nothing is proved. An error always gives 1.",
    ),
]
_ROWS_SHOWN = 40  # of a table in the terminal


def goal(
    context: Context,
    project: ProjectPath,
    clear: Annotated[
        bool, Option("--clear", help="Follow no goal. Answers and proofs are kept.")
    ] = False,
    report: Annotated[
        bool, Option("--report", help="Print the claim, its method and its evidence, as Markdown.")
    ] = False,
    json: Json = False,
    exit_code: ExitCode = False,
) -> None:
    """Set what the labelling is for; `next`, `label`, `status` and `export` then follow it."""
    from actboost.project import Project

    cls, settings = chosen_goal(context)
    if report and json:
        raise ActboostError("--report and --json both go to standard output. Give only one.")
    if cls and clear:
        raise ActboostError("Give only one of --clear and a goal.")
    opened = Project(project)
    if cls:
        before = opened.goal(estimates=False)
        opened.set_goal(cls.name, **settings)
        note_replaced(opened, before if before and before["proving"] else None)
    if clear:
        opened.clear_goal()
    if report:
        print(plain(opened.goal_report()), end="")
    elif json:
        print_json(opened.goal())
    elif clear:
        say("The project follows no goal now. Its answers are kept, and so is any proof.")
    else:
        show_with_steps(opened, project)
    if exit_code:
        exit_by_claim(opened.claim())


def note_replaced(project: "Project", before: dict[str, Any] | None) -> None:
    """Say that a goal has been replaced by another, if it has."""
    now = project.goal(estimates=False)
    if before and now and now["id"] != before["id"]:
        until = ", unless other rows have been labelled by then" * (before["kind"] == "audit")
        warn(
            f'This replaces the goal "{before["title"]}". If you set that again, it goes on where '
            f"it was{until}."
        )


def exit_by_claim(claim: dict[str, Any] | None) -> None:
    """End the command with the code that `--exit-code` promises."""
    verdict = claim["verdict"] if claim and claim["active"] else "unproved"
    if claim and verdict == "met" and claim["covers"]:
        return
    raise Exit(3 if verdict in ("open", "met") else 4)


def show_with_steps(project: "Project", path: Path) -> None:
    """Print the goal or else those on offer, what others would cost, and what to do next."""
    from actboost.goals.wording import exact_percent, span

    console = out()
    with progress("Fitting"):
        now = project.goal()
        costs = now["details"].get("costs") if now else project.costs()
    if now is None:
        console.print("This project has no goal.")
        if ended := project.claim():
            console.print(plain(for_shell(ended["text"])), soft_wrap=not console.is_terminal)
    else:
        show_goal(now, console)
    if costs:
        (setting,) = costs[0].keys() - {"needed"}
        rows = [(exact_percent(cost[setting]), span(cost["needed"])) for cost in costs]
        head = setting.capitalize(), "More answers, by the model's estimate"
        console.print("", text_table([head, *rows]))
    if now is None:
        steps = _offers(project, path)
    elif now["verdict"] != "open":
        steps = steps_when_met(project, path)
    elif now["exhausted"] and project.counts()["skipped"]:
        steps = [(command("revisit", path), "label the skipped rows")]
    else:
        steps = [*ways_to_label(path), *search_step(now, path)]
        if (early := project.proved_rows()) and early["accuracy"]:
            console.print(f"\nIf you stop now: {early['text']}", soft_wrap=not console.is_terminal)
    console.print()
    suggest(*steps, console=console)


def _offers(project: "Project", path: Path) -> list[tuple[str, str]]:
    """Return a command for each goal that suits the project."""
    from actboost.goals import goal_class

    goals, steps = goals_by_flag(), []
    for offer in project.offered_goals():
        chooser = goal_class(offer["kind"]).flag or f"--{offer['kind']}"
        words: list[Any] = [chooser]
        if setting := goals[chooser][1].get(chooser):
            words.append(setting.default or METAVARS[setting.kind])
        if any(each["kind"] == "tolerance" for each in offer["settings"]):
            words += ["--tolerance", "10%"]
        question = offer["question"]
        steps.append((command("goal", path, *words), question[0].lower() + question[1:]))
    return steps


def show_goal(now: dict[str, Any], console: Console) -> None:
    """Print a goal's claim, then the model's estimates, marked as such, and then its tables."""
    text = "\n".join(filter(None, [now["text"], now["opinion"]]))
    console.print(plain(text), soft_wrap=not console.is_terminal)
    for table in (table for table in now["tables"] if table["rows"]):
        lines = [[name.capitalize() for name in table["columns"]], *table["text"][:_ROWS_SHOWN]]
        if bars := interval_bars(table, ascii_only=console.options.ascii_only):
            lines = [[*line, bar] for line, bar in zip(lines, bars, strict=False)]
        console.print(f"\n{plain(table['title'])}", style="bold")
        console.print(text_table(lines))
        more = len(table["rows"]) - _ROWS_SHOWN
        rest = f"There are {more:,} more rows, which `goal --json` has. " * (more > 0)
        if rest or table["note"]:
            console.print(
                plain(rest + table["note"]), style="dim", soft_wrap=not console.is_terminal
            )


def goal_header(now: dict[str, Any] | None) -> list[str]:
    """Return a line on the goal, if there is one, to stand above each row in the terminal."""
    return [f"{now['title']}. {now['opinion'] or now['claim']}"] if now else []


def holds_references(project: "Project") -> bool:
    """Tell whether the rows were read from RIS or PubMed files."""
    from actboost.io.references import COLUMNS

    return set(COLUMNS) <= {column["name"] for column in project.rows.columns}


def search_step(now: dict[str, Any] | None, path: object) -> list[tuple[str, str]]:
    """Return the command that gets a search its first wanted row, while it has none."""
    if not now or now["details"].get("found") != 0:
        return []
    words = command("search", path, "WORDS", "-o", "batch.xlsx")
    return [(words, "or look for the first one by its words")]


def export_step(project: "Project", path: object) -> tuple[str, str]:
    """Return the export that suits the project's goal."""
    now = project.goal(estimates=False)
    if now and now["details"].get("found") and holds_references(project):
        return command("export", path, "-o", "found.ris"), "write the references found"
    what = now["exports"] if now else "a label for every row"
    return command("export", path, "-o", "labelled.csv"), f"write {what}"


def steps_when_met(project: "Project", path: object) -> list[tuple[str, str]]:
    """Return the commands to suggest once the goal has its verdict."""
    if (now := project.goal(estimates=False)) and now["verdict"] == "missed":
        finish = command("goal", path, "--accuracy", now["target"])
        lower = command("audit", path, "--target", proved := int(100 * now["proved"]) / 100)
        return [
            (finish, "label on until the whole table is proved that right"),
            (command("label", path), "or improve the model, then audit again"),
            *[(lower, "or accept what is already proved")] * (proved > 0),
        ]
    return [
        export_step(project, path),
        (command("goal", path, "--report"), "print the claim, with its method and evidence"),
    ]
