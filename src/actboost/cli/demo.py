"""`demo`: actboost at work on a public table, with the true labels playing the person."""

import time
import warnings
from statistics import fmean
from typing import Annotated, Any

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text
from typer import Argument

from actboost.cli.charts import line_chart, text_table
from actboost.cli.output import err, out, say, suggest
from actboost.errors import ActboostError, ActboostWarning

# Each demo's goal, its settings, and the flags that do the same in `init` and in `goal`.
_DEMOS: dict[str, tuple[str, dict[str, Any], str, str]] = {
    "finish": ("finish", {}, "", "--accuracy 0.95"),
    "groups": ("finish", {"accuracy": 0.9}, "", "--accuracy 0.9 --by COLUMN"),
    "find": ("find", {"wanted": "three"}, "", "--find CLASS"),
    "precision": (
        "find",
        {"wanted": "three", "recall": 0.9, "precision": 0.9},
        "",
        "--find CLASS --recall 0.9 --precision 0.9",
    ),
    "count": ("count", {"margin": 0.03}, "", "--count --margin 0.03"),
    "compare": ("compare", {}, " --guess A --guess B", "--compare A,B"),
    "check": ("check", {"accuracy": 0.97}, " --check COLUMN", "--accuracy 0.97"),
    "audit": ("audit", {"target": 0.6}, "", "--measure --target 0.9"),
    "maximize": ("maximize", {}, " --task number", "--maximize"),
    "minimize": ("minimize", {}, " --task number", "--minimize"),
}
_DIGITS = "Digits by E. Alpaydin and C. Kaynak (UCI), from scikit-learn."
_PATIENTS = "Diabetes data of Efron, Hastie, Johnstone and Tibshirani, from scikit-learn."
_BUDGET, _BATCH, _SCORED_EVERY, _RANDOM_RUNS, _HELD_OUT = 100, 5, 10, 5, 600
_LONGEST_TABLE = 10
_FRAME_SECONDS = 0.25  # Slow enough to see the digits go by.


def demo(
    goal: Annotated[str | None, Argument(metavar="GOAL", help=f"{', '.join(_DEMOS)}.")] = None,
) -> None:
    """Watch actboost learn handwritten digits, or reach a goal. Needs no network and no input."""
    if goal is not None and goal not in _DEMOS:
        raise ActboostError(f"There is no demo {goal!r}. Choose one of {', '.join(_DEMOS)}.")
    # The learner would warn that some corner pixels are always blank.
    with warnings.catch_warnings(action="ignore", category=ActboostWarning):
        _reach(goal, out()) if goal else _learn_digits(out())


def _reach(name: str, console: Console) -> None:
    """Play one goal. Print how it stands after each batch, and then what is in fact so."""
    from actboost.goals import goal_class
    from actboost.simulation.goals import replay, result_for

    kind, settings, init_flags, goal_flags = _DEMOS[name]
    story, learner, truth, more = _table_for(name)
    goal, numbers = goal_class(kind)(learner, **settings, **more), learner.task.ordered
    console.print(f"\n{story}\n{goal.quick_summary().title}.", style="bold")
    console.print("actboost picks the rows, and the true labels play your part.\n")

    def show(now: Any) -> None:
        state = f"{now.stage}, {int(100 * (now.proved or 0) + 1e-9)}% proved"
        state = now.claim.partition(". ")[0] if now.proved is None else state
        console.print(f"{len(learner.labels_):5,} answers: {state}", soft_wrap=True)

    trial = replay(goal, truth, 5, 50, show) if numbers else replay(goal, truth, 20, watch=show)
    console.print(f"\n{trial.summary.claim}", style="bold")
    for table in (table for table in trial.summary.tables if len(table.rows) <= _LONGEST_TABLE):
        console.print(f"\n{table.title}", text_table([table.columns, *table.as_text()]), "")
    console.print(*result_for(goal, [trial]).facts(), sep="\n")
    console.print(f"One run. Tables differ. {_PATIENTS if numbers else _DIGITS}\n", style="dim")
    console.print("Now try your own table:")
    suggest(
        (f"actboost init data.csv{init_flags}", "make a project"),
        (f"actboost goal data.actboost {goal_flags}", "say what you want"),
        ("actboost label data.actboost", "answer what is asked"),
        console=console,
    )


def _table_for(name: str) -> tuple[str, Any, Any, dict[str, Any]]:
    """Return a demo's opening words, its learner, the true labels, and settings made from them."""
    import numpy as np
    from sklearn.datasets import load_diabetes, load_digits
    from sklearn.tree import DecisionTreeClassifier

    from actboost import ActiveLearner

    if name in ("maximize", "minimize"):
        X, y = load_diabetes(return_X_y=True)
        story = f"Here are {len(y)} patients, and time to measure how far diabetes advances in 50."
        return story, ActiveLearner(X, task="number"), y, {}
    X, y = load_digits(return_X_y=True)
    story, guesses, more = "", None, dict[str, Any]()
    if name in ("find", "precision"):
        y = np.where(y == 3, "three", "other")
    elif name == "groups":
        story = " They fall into two groups, by how much ink they have."
        more["by"] = np.where(X.sum(axis=1) > np.median(X.sum(axis=1)), "heavy", "light")
    elif name == "check":
        rng = np.random.default_rng(0)
        more["old_labels"] = old = np.where(rng.random(len(y)) < 0.1, rng.permutation(y), y)
        story = f" Each has an old label, and {np.mean(old != y):.0%} of those were made wrong."
    elif name == "compare":
        story = " Three decision trees have guessed each one."
        trees = [DecisionTreeClassifier(max_depth=d, random_state=0) for d in (4, 6, 9)]
        guesses = {f"depth-{t.max_depth}": t.fit(X[:400], y[:400]).predict(X[400:]) for t in trees}
        X, y = X[400:], y[400:]
    story = f"Here are {len(y):,} handwritten digits.{story}"
    return story, ActiveLearner(X, guesses=guesses), y, more


def _learn_digits(console: Console) -> None:
    """Label digits a batch at a time, beside learners that are given random rows."""
    import numpy as np
    from sklearn.datasets import load_digits

    from actboost import ActiveLearner
    from actboost.simulation.driver import play

    X, y = load_digits(return_X_y=True)
    test, pool = np.split(np.random.default_rng(0).permutation(len(y)), [_HELD_OUT])
    story = (
        f"Here are {len(pool):,} handwritten digits without labels, and time to label {_BUDGET}."
    )
    console.print(f"\n{story}", style="bold")
    console.print(
        "Each is a row of 64 numbers. actboost picks the rows, and the true labels play your part. "
        f"{_HELD_OUT} other digits measure the accuracy.\n"
    )
    ours = ActiveLearner(X[pool])
    rivals = [ActiveLearner(X[pool], "random", random_state=seed) for seed in range(_RANDOM_RUNS)]
    scores, stage = dict[int, tuple[float, float]](), err()  # ours and random's, by labels given
    waiting = Text("Getting ready. The first run compiles the engine, which takes longer.", "dim")
    with Live(waiting, console=stage, transient=True, auto_refresh=False) as live:
        for rows in play(ours, y[pool], _BATCH, _BUDGET):
            if (n := len(ours.labels_)) % _SCORED_EVERY == 0:
                for rival in rivals:
                    next(play(rival, y[pool], _SCORED_EVERY))
                right = [fmean(each.predict(X[test]) == y[test]) for each in (ours, *rivals)]
                scores[n] = right[0], fmean(right[1:])
            if stage.is_interactive:
                latest = scores[max(scores)] if scores else ()
                live.update(_scene(X[pool[rows]], y[pool[rows]], n, latest, stage), refresh=True)
                time.sleep(_FRAME_SECONDS)
            elif n % (2 * _SCORED_EVERY) == 0:
                say(f"Labelled {n} of {_BUDGET}")
    _conclude(scores, console)


def _scene(pixels: Any, answers: Any, n_labels: int, scores: Any, console: Console) -> Group:
    """Draw the digits of a batch, their answers, and a bar for our score and for random's."""
    shades = " .:+#" if console.options.ascii_only else " ░▒▓█"
    # The outer columns are all but blank, and without them five digits fit in 80 characters.
    digits = pixels.reshape(-1, 8, 8)[: max(1, console.width // 15), :, 1:7]
    lines = [Text(f"Label {n_labels} of {_BUDGET}. actboost asks for:\n")]
    for y in range(8):
        rows = ["".join(2 * shades[round(ink / 4)] for ink in digit[y]) for digit in digits]
        lines.append(Text("   ".join(rows)))
    quoted = [f'"{answer}"'.center(12) for answer in answers[: len(digits)]]
    lines.append(Text("   ".join(quoted) + "\n", "green"))
    width = min(40, console.width - 32)
    for name, style, score in zip(("actboost", "random"), ("cyan", ""), scores, strict=False):
        bar = (shades[-1] * round(width * score)).ljust(width, shades[1])
        lines.append(Text(f"{name:<9}{bar} {score:.0%} right", style))
    return Group(*lines)


def _conclude(scores: dict[int, tuple[float, float]], console: Console) -> None:
    ours, random = zip(*scores.values(), strict=True)
    curves = {"actboost": ours, "random picking": random}
    console.print(line_chart(console, list(scores), curves, "random picking", "Accuracy"), "\n")
    rows = [[name, *(f"{score:.1%}" for score in curve[1::2])] for name, curve in curves.items()]
    console.print(text_table([["Labels", *map(str, list(scores)[1::2])], *rows]), "")

    verdict = f"{_BUDGET} labels gave {ours[-1]:.1%} accuracy, against {random[-1]:.1%} at random."
    matched = next((n for n, (score, _) in scores.items() if score >= random[-1]), _BUDGET)
    if matched < _BUDGET:
        verdict += f"\nactboost matched random picking's {_BUDGET} labels with {matched}."
    console.print(verdict, style="bold")
    note = f"One run, beside the mean of {_RANDOM_RUNS} random ones with the same model."
    console.print(f"{note} Tables differ. {_DIGITS}", style="dim")
    console.print("\nNow try your own table:")
    suggest(
        ("actboost label data.csv", "label in your browser"),
        ("actboost export data.actboost -o out.csv", "predict every row"),
        ("actboost simulate known.csv --label COL", "or replay known labels"),
        ("actboost demo finish", "or watch a goal: finish, find, count, ..."),
        console=console,
    )
