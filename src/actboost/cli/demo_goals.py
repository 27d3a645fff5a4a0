"""`demo GOAL`: a goal reached on a public table, with the true labels playing the person."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_diabetes, load_digits
from sklearn.tree import DecisionTreeClassifier

from actboost import ActiveLearner, Check, Compare, Count, Find, Finish, Maximize, Minimize
from actboost.cli.charts import text_table
from actboost.cli.output import out, suggest
from actboost.errors import ActboostWarning
from actboost.goals.accuracy import Accuracy
from actboost.simulation.driver import play

_DIGITS = "Digits by E. Alpaydin and C. Kaynak (UCI), from scikit-learn."
_PATIENTS = "Diabetes data of Efron, Hastie, Johnstone and Tibshirani, from scikit-learn."


class _Demo(NamedTuple):
    """What to say first, a goal with its true labels, what is in fact so, and the goal's flags."""

    story: str
    goal: Any
    truth: np.ndarray
    in_fact: Callable[[Any], str]
    flags: str
    init: str = ""
    credit: str = _DIGITS
    batch_size: int = 20
    budget: float = math.inf


def run(name: str) -> None:
    """Play one goal, and say how it stands after each batch and what is in fact so."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ActboostWarning)  # Some corner pixels are always blank.
        demo = _patients(name) if name in ("maximize", "minimize") else _digits(name)
    goal, console = demo.goal, out()
    console.print(f"\n{demo.story}\n{goal.quick_summary().title}.", style="bold")
    console.print("actboost picks the rows, and the true labels play your part.\n")
    for _ in play(goal, demo.truth, demo.batch_size, demo.budget):
        now = goal.quick_summary()
        state = f"{now.stage}, {int(100 * (now.proved or 0) + 1e-9)}% proved"
        state = now.claim.partition(". ")[0] if now.proved is None else state
        console.print(f"{len(goal.learner.labels_):5,} answers: {state}", soft_wrap=True)
    console.print(f"\n{now.claim}", style="bold")
    for table in now.tables:
        console.print("", text_table([table.columns, *table.as_text()]), "")
    console.print(f"In fact, {demo.in_fact(goal)}.")
    console.print(f"One run. Tables differ. {demo.credit}\n", style="dim")
    console.print("Now try your own table:")
    suggest(
        (f"actboost init data.csv {demo.init}".strip(), "make a project"),
        (f"actboost goal data.actboost {demo.flags}", "say what you want"),
        ("actboost label data.actboost", "answer what is asked"),
        console=console,
    )


def _digits(name: str) -> _Demo:
    X, y = load_digits(return_X_y=True)
    story, learner = f"Here are {len(y):,} handwritten digits.", ActiveLearner(X)

    def right(goal: Any) -> str:
        return f"the table is {np.mean(goal.labels == y):.1%} right"

    def shares(goal: Any) -> str:
        return "the shares are " + ", ".join(f"{share:.1%}" for share in np.bincount(y) / len(y))

    def found(goal: Any) -> str:
        hits, size = np.sum(y[goal.result] == 3), len(goal.result)
        return f"the result has {hits} of the {np.sum(y == 3)} threes, among its {size} rows"

    def predicted(goal: Any) -> str:
        return f"the verdict, {goal.verdict!r}, is {'true' if goal.holds(y) else 'false'}"

    if name == "compare":
        X, y, seen = X[400:], y[400:], (X[:400], y[:400])
        trees = {
            f"depth-{d}": DecisionTreeClassifier(max_depth=d, random_state=0) for d in (4, 6, 9)
        }
        guesses = {source: tree.fit(*seen).predict(X) for source, tree in trees.items()}
        scores = ", ".join(
            f"{source} is {np.mean(g == y):.1%} right" for source, g in guesses.items()
        )
        story = f"Here are {len(y):,} handwritten digits, and the guesses of three decision trees."
        goal = Compare(ActiveLearner(X, guesses=guesses))
        return _Demo(story, goal, y, lambda _: scores, "--compare A,B", "--guess A --guess B")
    if name == "check":
        rng = np.random.default_rng(0)
        old = np.where(rng.random(len(y)) < 0.1, rng.permutation(y), y)
        story += f" Each has an old label, and {np.mean(old != y):.0%} of those were made wrong."
        return _Demo(
            story, Check(learner, old, 0.97), y, right, "--accuracy 0.97", "--check COLUMN"
        )
    if name in ("find", "precision"):
        sure = {"recall": 0.9, "precision": 0.9} if name == "precision" else {}
        flags = " ".join(["--find CLASS", *(f"--{key} {value}" for key, value in sure.items())])
        threes = np.where(y == 3, "three", "other")
        return _Demo(story, Find(learner, "three", **sure), threes, found, flags)
    if name == "count":
        return _Demo(story, Count(learner), y, shares, "--count")
    if name == "audit":
        return _Demo(story, Accuracy(learner, 0.6), y, predicted, "--measure --target 0.9")
    return _Demo(story, Finish(learner), y, right, "--accuracy 0.95")


def _patients(name: str) -> _Demo:
    X, y = load_diabetes(return_X_y=True)
    goal = (Maximize if name == "maximize" else Minimize)(ActiveLearner(X, task="number"))
    story = f"Here are {len(y)} patients, and time to measure how far diabetes advances in 50."

    def rank(goal: Any) -> str:
        return f"that row ranks {1 + np.sum(goal.sign * (y - goal.best[1]) > 0)} of {len(y)}"

    return _Demo(story, goal, y, rank, f"--{name}", "--task number", _PATIENTS, 5, 50)
