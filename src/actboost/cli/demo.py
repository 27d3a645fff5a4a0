"""`demo`: actboost at work on a public table, with the true labels playing the person."""

import time
from collections.abc import Iterator
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple, get_args

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text
from typer import Argument

from actboost.cli.charts import line_chart, text_table
from actboost.cli.output import err, out, say, suggest

_BUDGET = 100
_BATCH = 5
_SCORED_EVERY = 10
_RANDOM_RUNS = 5
_HELD_OUT = 600
_FRAME_SECONDS = 0.25  # Slow enough to see the digits go by.
_BAR = 40

_Scores = dict[int, tuple[float, float]]  # Accuracy by number of labels: ours, and random's.


class _Round(NamedTuple):
    """A batch of rows, their answers, and the scores so far."""

    pixels: Any
    answers: Any
    n_labels: int
    scores: _Scores


_Goal = Literal[
    "finish", "find", "precision", "count", "compare", "check", "audit", "maximize", "minimize"
]
_GOALS = ", ".join(get_args(_Goal))


def demo(
    goal: Annotated[_Goal | None, Argument(metavar="GOAL", help=f"A goal: {_GOALS}.")] = None,
) -> None:
    """Watch actboost learn handwritten digits, or reach a goal. Needs no network and no input."""
    from actboost.cli import demo_goals

    return _learn_digits() if goal is None else demo_goals.run(goal)


def _learn_digits() -> None:
    import numpy as np
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order], y[order]
    console, stage = out(), err()
    console.print(
        f"\nHere are {len(y) - _HELD_OUT:,} handwritten digits without labels, and time to label "
        f"{_BUDGET}.",
        style="bold",
    )
    console.print(
        "Each is a row of 64 numbers. actboost picks the rows, and the true labels play your part. "
        f"{_HELD_OUT} other digits measure the accuracy.\n"
    )
    waiting = Text("Getting ready. The first run compiles the engine, which takes longer.", "dim")
    with Live(waiting, console=stage, transient=True, auto_refresh=False) as live:
        shown = 0.0
        for last in _play(X, y):
            if stage.is_interactive:
                time.sleep(max(0.0, shown + _FRAME_SECONDS - time.monotonic()))
                live.update(_scene(last, stage), refresh=True)
                shown = time.monotonic()
            elif last.n_labels % (2 * _SCORED_EVERY) == 0:
                say(f"Labelled {last.n_labels} of {_BUDGET}")
    _conclude(last.scores, console)


def _play(X: Any, y: Any) -> Iterator[_Round]:
    """Label the pool a batch at a time, beside learners that are given random rows."""
    import warnings

    from actboost.errors import ActboostWarning
    from actboost.learner import ActiveLearner
    from actboost.simulation.driver import play

    pool, answers = X[_HELD_OUT:], y[_HELD_OUT:]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ActboostWarning)  # Some corner pixels are always blank.
        ours = ActiveLearner(pool)
        rivals = [ActiveLearner(pool, "random", random_state=seed) for seed in range(_RANDOM_RUNS)]

    def accuracy(learner: ActiveLearner) -> float:
        return fmean(learner.predict(X[:_HELD_OUT]) == y[:_HELD_OUT])

    scores: _Scores = {}
    for rows in play(ours, answers, _BATCH, _BUDGET):
        if (n_labels := len(ours.labels_)) % _SCORED_EVERY == 0:
            for rival in rivals:
                next(play(rival, answers, _SCORED_EVERY))
            scores[n_labels] = accuracy(ours), fmean(map(accuracy, rivals))
        yield _Round(pool[rows], answers[rows], n_labels, dict(scores))


def _scene(now: _Round, console: Console) -> Group:
    simple = console.options.ascii_only
    shades = " .:+#" if simple else " ░▒▓█"
    # The outer columns are all but blank, and without them five digits fit in 80 characters.
    digits = now.pixels.reshape(-1, 8, 8)[: max(1, console.width // 15), :, 1:7]
    lines = [Text(f"Label {now.n_labels} of {_BUDGET}. actboost asks for:\n")]
    for y in range(8):
        rows = ["".join(2 * shades[round(ink / 4)] for ink in digit[y]) for digit in digits]
        lines.append(Text("   ".join(rows)))
    answers = now.answers[: len(digits)]
    lines.append(Text("   ".join(f'"{answer}"'.center(12) for answer in answers) + "\n", "green"))
    if now.scores:
        width = min(_BAR, console.width - 32)
        latest = now.scores[max(now.scores)]
        for name, style, score in zip(("actboost", "random"), ("cyan", ""), latest, strict=True):
            bar = (shades[-1] * round(width * score)).ljust(width, shades[1])
            lines.append(Text(f"{name:<9}{bar} {score:.0%} right", style))
    return Group(*lines)


def _conclude(scores: _Scores, console: Console) -> None:
    ours, random = zip(*scores.values(), strict=True)
    curves = {"actboost": ours, "random picking": random}
    console.print(line_chart(console, list(scores), curves, "random picking", "Accuracy"), "\n")
    marks = list(scores)[1::2]
    rows = [[name, *(f"{score:.1%}" for score in curve[1::2])] for name, curve in curves.items()]
    console.print(text_table([["Labels", *map(str, marks)], *rows]), "")

    verdict = f"{_BUDGET} labels gave {ours[-1]:.1%} accuracy, against {random[-1]:.1%} at random."
    matched = next((n for n, (score, _) in scores.items() if score >= random[-1]), _BUDGET)
    if matched < _BUDGET:
        verdict += f"\nactboost matched random picking's {_BUDGET} labels with {matched}."
    console.print(verdict, style="bold")
    console.print(
        f"One run, beside the mean of {_RANDOM_RUNS} random ones with the same model. Tables "
        "differ. Digits by E. Alpaydin and C. Kaynak (UCI), from scikit-learn.",
        style="dim",
    )
    console.print("\nNow try your own table:")
    suggest(
        ("actboost label data.csv", "label in your browser"),
        ("actboost export data.actboost -o out.csv", "predict every row"),
        ("actboost audit data.actboost --target 0.9", "prove the accuracy"),
        ("actboost simulate known.csv --label COL", "or replay known labels"),
        ("actboost demo finish", "or watch a goal: finish, find, count, ..."),
        console=console,
    )
