"""How strategies are scored for each kind of label, and their baseline of extra-trees."""

from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble, metrics, preprocessing

from actboost.engine.coding import as_array
from actboost.errors import ActboostError
from actboost.learner import ActiveLearner
from actboost.strategies import QueryState
from actboost.tasks import Task

EXTRA_TREES = "extra-trees"
METRICS = {
    "accuracy": "accuracy",
    "balanced-accuracy": "balanced accuracy",
    "macro-f1": "macro F1",
    "micro-f1": "micro F1",
    "exact-match": "exact match",
    "r2": "R²",
}
_TAG_CUT = 0.35  # for the forest's tags: a cut below one half suits F1 better


class Scoring:
    """Scores any task by the share of its predictions that are right."""

    choices: ClassVar[tuple[str, ...]] = ("accuracy",)  # of `METRICS`, the default first

    def __init__(self, task: Task) -> None:
        self.task = task

    def check_metric(self, metric: str) -> str:
        """Return the key of a metric that suits the task. "accuracy" stands for the default."""
        metric = str(metric).lower().replace("_", "-")
        if metric not in ("accuracy", *self.choices):
            choices = ", ".join(self.choices)
            raise ActboostError(f"This task has no metric {metric!r}. Choose from {choices}.")
        return self.choices[0] if metric == "accuracy" else metric

    def truth(self, labels: list[Any]) -> np.ndarray:
        """Return the labels as the trials use them."""
        if not self.task.is_ready(labels := self.task.check_all(labels)):
            raise ActboostError(
                f"A simulation needs {self.task.requirement}, but every row has the same label."
            )
        return np.fromiter(labels, float if self.task.ordered else object, len(labels))

    def describe(self, truth: np.ndarray) -> str:
        """Return what the rows have, to follow "100 rows"."""
        if not self.task.has_classes:
            return f"with a {self.task.name}"
        n = len({name for label in truth for name in self.task.classes_in(label)})
        return f"{'of' if self.task.single_class else 'with'} {n:,} {self.task.nouns[1]}"

    def mistakes(self, truth: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a wrong answer for each of `rows`: that of another."""
        return truth[rng.choice(rows, len(rows))]

    def score(self, metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
        """Return a score from 0 to 1."""
        return float(1 - self.task.loss(predicted, truth).mean())


class ClassScoring(Scoring):
    """Classes are coded from 0, in order of appearance."""

    choices = ("accuracy", "balanced-accuracy", "macro-f1")

    def truth(self, labels: list[Any]) -> np.ndarray:
        codes = {label: code for code, label in enumerate(dict.fromkeys(super().truth(labels)))}
        if len(codes) > len(labels) / 2:
            raise ActboostError(
                f"The {len(labels):,} rows have {len(codes):,} different labels, which look like "
                'ids or measurements. Choose a column of classes, or say `task="number"`.'
            )
        return np.array([codes[label] for label in self.task.check_all(labels)])

    def mistakes(self, truth: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return (truth[rows] + rng.integers(1, truth.max() + 1, len(rows))) % (truth.max() + 1)

    def score(self, metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
        """Averages over classes cover those that occur in `truth`."""
        scorer = metrics.f1_score if metric == "macro-f1" else metrics.recall_score
        average = "micro" if metric == "accuracy" else "macro"
        return float(scorer(truth, predicted, labels=np.unique(truth), average=average))


class NumberScoring(Scoring):
    """R² counts as 0 where the predictions are worse than the mean."""

    choices = ("r2",)

    def score(self, metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
        return float(max(0, metrics.r2_score(truth, predicted)))


class TagScoring(Scoring):
    """Exact match is the share of rows whose tags are all right."""

    choices = ("micro-f1", "macro-f1", "exact-match")

    def score(self, metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
        if metric == "exact-match":
            return super().score(metric, truth, predicted)
        both = preprocessing.MultiLabelBinarizer().fit_transform([*truth, *predicted])
        # Two empty columns keep a lone tag from being taken for a choice between two classes.
        actual, claimed = np.split(np.pad(both, ((0, 0), (0, 2))), 2)
        tags = np.flatnonzero(actual.any(axis=0)) if metric == "macro-f1" and actual.any() else None
        how = {"labels": tags, "average": metric.removesuffix("-f1"), "zero_division": 1}
        return float(metrics.f1_score(actual, claimed, **how))


def scoring_for(task: Task) -> Scoring:
    """Return the scoring that suits a kind of label."""
    if task.has_classes:
        return ClassScoring(task) if task.single_class else TagScoring(task)
    return NumberScoring(task) if task.ordered else Scoring(task)


class ExtraTrees:
    """The baseline "extra-trees": scikit-learn's forest both picks the rows and predicts."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        """Return the rows of least margin between classes, or else where the trees differ most."""
        rows, seed = state.rng.permutation(state.candidates), int(state.rng.integers(2**31))
        forest, X = self._fit(state.X[state.labelled], state.y, seed), state.X[rows]
        if self.task.single_class:
            sure = np.diff(np.sort(forest.predict_proba(X))[:, -2:])[:, 0]
        else:
            sure = -np.var([tree.predict(X).reshape(len(X), -1) for tree in forest], 0).sum(axis=1)
        return rows[np.argsort(sure, kind="stable")[:n]]

    def predict(self, learner: ActiveLearner, X: Any, seed: int) -> np.ndarray:
        """Return the predictions for `X` of a forest that is fitted to the learner's labels."""
        if not learner.fit_.ready:
            return learner.predict(X)
        forest = self._fit(learner.encode(rows=learner.fit_.rows), learner.fit_.y, seed)
        output = forest.predict(learner.encode(X))
        if not self.task.has_classes:
            return output
        given = (c for label in learner.labels_.values() for c in self.task.classes_in(label))
        classes = as_array([*dict.fromkeys(given)])
        if self.task.single_class:
            return classes[output]
        chosen = output.reshape(len(output), -1) > _TAG_CUT
        return np.fromiter((classes[row].tolist() for row in chosen), object, len(chosen))

    def _fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
        if self.task.single_class:
            return ensemble.ExtraTreesClassifier(random_state=seed).fit(X, y)
        share = 1.0 if self.task.ordered else "sqrt"
        forest = ensemble.ExtraTreesRegressor(max_features=share, random_state=seed)
        return forest.fit(X, y.ravel() if y.size == len(y) else y)
