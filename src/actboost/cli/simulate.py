"""`simulate`: what a goal would cost, or what picking rows would save, on a table with labels."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from actboost.cli import options as shared
from actboost.cli.charts import line_chart, text_table
from actboost.cli.goal_flags import chosen_goal
from actboost.cli.output import out, plain, progress, say
from actboost.errors import ActboostError
from actboost.models.named import NAMES as MODELS
from actboost.models.named import named_model
from actboost.strategies import NAMES

if TYPE_CHECKING:
    from actboost.project.labelled import LabelledTable
    from actboost.simulation import GoalSimulation, Simulation

_ROWS_SHOWN = 5
_FOR_STRATEGIES = ("strategies", "label_noise", "biased_start", "metric", "checkpoint")
_METRICS = "accuracy, balanced-accuracy or macro-f1; for tags micro-f1, macro-f1 or exact-match."


def _option(metavar: str, text: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=text)


def _comparing(metavar: str, text: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=text, rich_help_panel="Comparing strategies")


@shared.reads_table
def simulate(
    context: Context,
    data: shared.DataPath,
    label: Annotated[str, _option("COL", "The column of true labels.")],
    output: Annotated[
        Path | None, _option("FILE", "Write an HTML report.", "--output", "-o")
    ] = None,
    curves: Annotated[Path | None, _option("FILE", "Write the curves, as a table.")] = None,
    trials: Annotated[int, _option("N", "How many times to run it.")] = 10,
    budget: Annotated[
        int, _option("N", "Labels in each trial. By default a proof has no limit.")
    ] = 100,
    batch_size: Annotated[int, _option("N", "Rows asked at once. A goal asks 20 by default.")] = 1,
    model: Annotated[str | None, _option("NAME", f"Predict by {', '.join(MODELS)}.")] = None,
    check: Annotated[str | None, _option("COL", "Check this column of old labels.")] = None,
    task: shared.TaskName = "class",
    guess: shared.Guess = None,
    guess_confidence: shared.GuessConfidence = None,
    ignore: shared.Ignore = None,
    types: shared.Types = None,
    embed: shared.Embed = None,
    seed: shared.Seed = 0,
    jobs: Annotated[int, _option("N", "Trials run at once; -1 uses every core.")] = -1,
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Run on this Dask cluster; 'local' starts one here.")
    ] = None,
    strategies: Annotated[
        str, _comparing("a,b", f"Any of {', '.join(NAMES)} and extra-trees.")
    ] = "auto,random,extra-trees",
    label_noise: Annotated[float, _comparing("SHARE", "The share of wrong answers.")] = 0.0,
    biased_start: Annotated[
        bool, _comparing("", "Start from one corner of the table.", "--biased-start")
    ] = False,
    metric: Annotated[str, _comparing("NAME", _METRICS)] = "accuracy",
    checkpoint: Annotated[
        Path | None, _comparing("FILE", "Keep the finished trials here, also after the run.")
    ] = None,
    **reading: Any,
) -> None:
    """Replay a labelled table, to see what a goal would cost or how strategies compare."""
    from actboost import Check, simulation
    from actboost.integrations.cluster import connect
    from actboost.io.batches.answers import check_holds_no_answers
    from actboost.io.write import check_destination, write_table
    from actboost.project import read_labelled

    given = [n for n in context.params if context.get_parameter_source(n).name != "DEFAULT"]  # type: ignore[union-attr]
    goal, settings = chosen_goal(context)
    if check and goal and not issubclass(Check, goal):
        raise ActboostError("--check goes with --accuracy, and with no other goal.")
    goal = Check if check else goal
    if guess and not goal:
        raise ActboostError("--guess goes with a goal, such as --accuracy. Add one.")
    if goal and (extra := [name for name in _FOR_STRATEGIES if name in given]):
        flag = extra[0].replace("_", "-")
        raise ActboostError(f"--{flag} is for comparing strategies. Leave it out, or the goal.")
    _check_report(output, data)
    check_destination(curves, [data])
    check_holds_no_answers(curves)
    sources = [*(guess or ()), *_listed(settings.get("sources", "")), *filter(None, [check])]
    with progress("Reading") as report:
        table = read_labelled(
            data,
            label,
            ignore=ignore or [],
            column_types=shared.column_types(types),
            embed=embed,
            task=task,
            guess=list(dict.fromkeys(sources)),
            guess_confidence=guess_confidence or [],
            progress=report,
            **reading,
        )
    if table.unused:
        say(f"Not learning from: {', '.join(table.unused)}.")

    options: dict[str, Any] = {"trials": trials, "random_state": seed, "n_jobs": jobs, "task": task}
    options |= {"column_types": table.column_types, "model": model and named_model(model, seed)}
    options |= {name: context.params[name] for name in ("budget", "batch_size") if name in given}
    saved = checkpoint or Path(f"{data.name}.simulation.jsonl")
    with connect(scheduler), progress("Simulating") as options["progress"]:
        if goal:
            make = partial(_make_goal, goal, settings, table, check)
            result = simulation.simulate_goal(table.X, table.y, make, **options, **table.guesses)
        else:
            options |= {"label_noise": label_noise, "biased_start": biased_start, "metric": metric}
            result = _compare(table, _listed(strategies), saved, options)
            result.model = model
    _show_goal(result) if goal else _show_strategies(result)
    console = out()
    for i, finding in enumerate(result.findings()):
        console.print(plain(finding), style="" if i else "bold", soft_wrap=not console.is_terminal)
    if curves:
        write_table(result.curves, curves, protect=[data])
        say(f"Wrote the curves to {curves}.")
    if output:
        result.save_report(output, title=f"Simulation on {data.name}")
        say(f"Wrote the report to {output}.")
    if not goal and checkpoint is None:
        saved.unlink(missing_ok=True)


def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def _compare(table: "LabelledTable", names: list[str], saved: Path, options: Any) -> "Simulation":
    """Compare strategies, and keep the finished trials in the file `saved`."""
    from actboost import simulate

    if saved.exists():
        say(f"Resuming from {saved}.")
    try:
        return simulate(table.X, table.y, names, checkpoint=saved, **options)
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from the trials that are finished.")
        raise


def _make_goal(
    cls: Any, settings: dict[str, Any], table: "LabelledTable", check: str | None, learner: Any
) -> Any:
    """Return the goal, with the classes and columns that were typed looked up in the table."""
    from actboost.io.labels import find_class
    from actboost.io.read import find_column

    settings, columns = dict(settings), table.cells.columns
    for key, kind in ((s.name, s.kind) for s in cls.SETTINGS if settings.get(s.name)):
        if kind == "class":
            labels = map(learner.task.restore, dict.fromkeys(filter(None, table.y)))
            classes = dict.fromkeys(c for y in labels for c in learner.task.classes_in(y))
            settings[key] = find_class(settings[key], list(classes)) or settings[key]
        elif kind == "column":
            settings[key] = table.cells[find_column(columns, settings[key])].to_list()
        elif kind == "sources":
            settings[key] = [find_column(columns, source) for source in _listed(settings[key])]
    if check:
        settings["old_labels"] = learner.guesses_[find_column(columns, check)]
    goal = cls(learner, **settings)
    if hasattr(goal, "texts") and table.texts.width:
        goal.texts = table.texts  # A search uses the words beside their embeddings.
    return goal


def _check_report(output: Path | None, data: Path) -> None:
    """Refuse a report that cannot be written, before the trials run."""
    if output is None:
        return
    if output.suffix.lower() not in (".html", ".htm") or output.resolve() == data.resolve():
        raise ActboostError(
            "-o writes a web page: name it like report.html. For a table, use --curves."
        )
    if output.is_dir() or not output.parent.is_dir():
        raise ActboostError(f"Cannot write {output}. Name a file in a folder that exists.")


def _show_goal(result: "GoalSimulation") -> None:
    console, curve = out(), result.curves
    if "recall" in curve.columns:
        lines = {"actboost": curve["recall"].to_numpy(), "random order": curve["random"].to_numpy()}
        console.print(line_chart(console, curve["read"], lines, "random order", "Found"), "\n")
    console.print(text_table(result.cells()), "")


def _show_strategies(result: "Simulation") -> None:
    console = out()
    means = {name: scores.mean(axis=0) for name, scores in result.scores.items()}
    title = result.metric[0].upper() + result.metric[1:]
    console.print(f"{result.setting()} Intervals are at 95%.", style="dim", end="\n\n")
    console.print(line_chart(console, result.n_labels, means, result.baseline, title), end="\n\n")
    header, *rows = result.curve_cells()
    stride = -(-(len(rows) - 1) // _ROWS_SHOWN)
    sign = "+-" if console.options.ascii_only else "±"
    for cells in [header, *rows[:-1:stride], rows[-1]], result.summary_cells():
        console.print(text_table([[cell.replace("±", sign) for cell in row] for row in cells]), "")
