"""`simulate`: what a goal would cost, or what picking rows would save, on a table with labels."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from actboost.cli.charts import line_chart, text_table
from actboost.cli.options import (
    DataPath,
    Embed,
    Guess,
    GuessConfidence,
    Ignore,
    Seed,
    TaskName,
    Types,
    column_types,
    reads_table,
)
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


def _option(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text)


@reads_table
def simulate(
    context: Context,
    data: DataPath,
    label: Annotated[str, _option("--label", "COL", "The column of true labels.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write an HTML report here.")
    ] = None,
    curves: Annotated[
        Path | None, _option("--curves", "FILE", "Write the learning curves here, as a table.")
    ] = None,
    strategies: Annotated[
        str, _option("--strategies", "a,b", f"Any of {', '.join(NAMES)} and extra-trees.")
    ] = "auto,random,extra-trees",
    accuracy: Annotated[
        float | None,
        _option("--accuracy", "SHARE", "Replay the whole job of proving this accuracy instead."),
    ] = None,
    tolerance: Annotated[
        str | None, _option("--tolerance", "5|10%", "With --accuracy: how far a number may be off.")
    ] = None,
    find: Annotated[
        str | None, _option("--find", "CLASS", "Replay a search for this class instead.")
    ] = None,
    recall: Annotated[
        float | None,
        _option("--recall", "SHARE", "With --find: the share to find; 0.95 by default."),
    ] = None,
    trials: Annotated[int, _option("--trials", "N", "How many times to run it.")] = 10,
    budget: Annotated[
        int, _option("--budget", "N", "Labels in each trial; a proof has no limit unless given.")
    ] = 100,
    batch_size: Annotated[
        int, _option("--batch-size", "N", "Rows asked at once; with a goal, 20 unless given.")
    ] = 1,
    label_noise: Annotated[
        float, _option("--label-noise", "SHARE", "The share of wrong answers, such as 0.1.")
    ] = 0.0,
    biased_start: Annotated[
        bool, Option("--biased-start", help="Take the first labels from one corner of the table.")
    ] = False,
    metric: Annotated[
        str,
        _option(
            "--metric",
            "NAME",
            "accuracy, balanced-accuracy or macro-f1. A number gets r2, and tags micro-f1, "
            "macro-f1 or exact-match.",
        ),
    ] = "accuracy",
    model: Annotated[
        str | None, _option("--model", "NAME", f"Score every strategy by: {', '.join(MODELS)}.")
    ] = None,
    check: Annotated[
        str | None, _option("--check", "COL", "With --accuracy: check this column of old labels.")
    ] = None,
    task: TaskName = "class",
    guess: Guess = None,
    guess_confidence: GuessConfidence = None,
    ignore: Ignore = None,
    types: Types = None,
    embed: Embed = None,
    seed: Seed = 0,
    jobs: Annotated[int, _option("--jobs", "N", "Trials run at once; -1 uses every core.")] = -1,
    scheduler: Annotated[
        str | None,
        _option("--scheduler", "ADDRESS", "Run on this Dask cluster; 'local' starts one here."),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        _option("--checkpoint", "FILE", "Keep the finished trials here, also after the run."),
    ] = None,
    **reading: Any,
) -> None:
    """Replay a labelled table, to see what a goal would cost or how strategies compare."""
    from actboost import simulation
    from actboost.integrations.cluster import connect
    from actboost.io.batches.answers import check_holds_no_answers
    from actboost.io.write import check_destination, write_table
    from actboost.project import read_labelled

    def given(name: str) -> bool:
        return (
            source := context.get_parameter_source(name)
        ) is not None and source.name != "DEFAULT"

    name, settings = None, {}  # FLAGS
    if accuracy is not None:
        name, settings = "finish", {"accuracy": accuracy, "tolerance": tolerance}
    elif find is not None:
        name, settings = "find", {"wanted": find, "recall": recall or 0.95}
    if name is None and guess:
        raise ActboostError("--guess goes with a goal, such as --accuracy. Add one.")
    if check and name != "finish":
        raise ActboostError("--check goes with --accuracy. Add that too.")
    if name and (extra := next(filter(given, _FOR_STRATEGIES), None)):
        flag = extra.replace("_", "-")
        raise ActboostError(f"--{flag} is for comparing strategies. Leave it out, or the goal.")
    _check_report(output, data)
    check_destination(curves, [data])
    check_holds_no_answers(curves)
    sources = [*(guess or ()), *(settings.get("sources") or ()), *filter(None, [check])]
    with progress("Reading") as report:
        table = read_labelled(
            data,
            label,
            ignore=ignore or [],
            column_types=column_types(types),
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
    options |= {key: context.params[key] for key in ("budget", "batch_size") if given(key)}
    saved = checkpoint or Path(f"{data.name}.simulation.jsonl")
    if name:
        make = partial(_make_goal, "check" if check else name, settings, table, check)
        run: Any = partial(simulation.simulate_goal, goal=make, **table.guesses)
    else:
        named = [each.strip() for each in strategies.split(",") if each.strip()]
        options |= {"label_noise": label_noise, "biased_start": biased_start, "metric": metric}
        run = partial(simulation.simulate, strategies=named, checkpoint=saved)
        if saved.exists():
            say(f"Resuming from {saved}.")
    try:
        with connect(scheduler), progress("Simulating") as report:
            result = run(table.X, table.y, progress=report, **options)
    except KeyboardInterrupt:
        if not name:
            say("Stopped. The same command goes on from the trials that are finished.")
        raise
    if name:
        _show_goal(result)
    else:
        result.model = model
        _show_strategies(result)
    console = out()
    for i, finding in enumerate(result.findings()):
        console.print(plain(finding), style="" if i else "bold", soft_wrap=not console.is_terminal)
    if curves:
        write_table(result.curves, curves, protect=[data])
        say(f"Wrote the curves to {curves}.")
    if output:
        result.save_report(output, title=f"Simulation on {data.name}")
        say(f"Wrote the report to {output}.")
    if not name and checkpoint is None:
        saved.unlink(missing_ok=True)


def _make_goal(
    name: str, settings: dict[str, Any], table: "LabelledTable", check: str | None, learner: Any
) -> Any:
    """Return the goal, with the classes and columns that were typed looked up in the table."""
    from actboost.goals import goal_class
    from actboost.io.labels import find_class
    from actboost.io.read import find_column

    cls, settings, columns = goal_class(name), dict(settings), table.cells.columns
    for key, kind in ((s.name, s.kind) for s in cls.SETTINGS if settings.get(s.name)):
        if kind == "class":
            labels = map(learner.task.restore, dict.fromkeys(filter(None, table.y)))
            classes = dict.fromkeys(c for y in labels for c in learner.task.classes_in(y))
            settings[key] = find_class(settings[key], list(classes)) or settings[key]
        elif kind == "column":
            settings[key] = table.cells[find_column(columns, settings[key])].to_list()
        elif kind == "sources":
            settings[key] = [find_column(columns, source) for source in settings[key]]
    if check:
        settings["old_labels"] = learner.guesses_[find_column(columns, check)]
    goal = cls(learner, **settings)
    if hasattr(goal, "texts") and table.texts.width:
        goal.texts = table.texts  # A search uses the words beside their embeddings.
    return goal


def _check_report(output: Path | None, data: Path) -> None:
    """Object before the trials run, not after."""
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
    header, *rows = result.curve_cells()
    stride = -(-(len(rows) - 1) // _ROWS_SHOWN)
    tables = [[header, *rows[:-1:stride], rows[-1]], result.summary_cells()]
    if console.options.ascii_only:
        tables = [[[cell.replace("±", "+-") for cell in row] for row in rows] for rows in tables]

    console.print(f"{result.setting()} Intervals are at 95%.", style="dim", end="\n\n")
    console.print(line_chart(console, result.n_labels, means, result.baseline, title), end="\n\n")
    for cells in tables:
        console.print(text_table(cells), "")
