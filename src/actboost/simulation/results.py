"""What a comparison of strategies found, as tables and in words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from actboost.simulation import report
from actboost.simulation.compare import Comparison, average_score, compare, mean_and_margin
from actboost.simulation.scoring import EXTRA_TREES, METRICS

_FIRST_LABELS = 10  # given before the first query
_MOST_POINTS = 20  # on a learning curve; each costs a prediction of the test rows
_MEANINGS = {
    "auto": "actboost's own choice of rows.",
    "margin": "The rows about which the model is least sure.",
    "random": "Rows drawn at random.",
    EXTRA_TREES: "scikit-learn's extra-trees, which ask where they are least sure.",
    "actboost": "The published algorithm, which samples the version space of boosted stumps.",
    "actboost-sparse": "The published algorithm, on sparse combinations of stumps.",
    "qbb": "Query by boosting.",
}
_GUIDE = (
    "A gain is the difference between two curves in percentage points, averaged over all numbers "
    "of labels. Within a trial every strategy meets the same rows and first labels, so a gain can "
    "show where the curves overlap. Labels saved are counted to the baseline's final score. Bands, "
    "± and brackets are 95% intervals over the trials. They say nothing about other data."
)


@dataclass(frozen=True)
class Design:
    """What all trials of a simulation share."""

    n_rows: int
    n_test: int
    contents: str
    budget: int
    batch_size: int
    metric: str
    label_noise: float = 0.0
    biased_start: bool = False
    seed: int = 0

    @property
    def n_first(self) -> int:
        return min(_FIRST_LABELS, self.budget - 1)

    @property
    def n_labels(self) -> np.ndarray:
        """The numbers of labels at which a trial is scored, each at the end of a batch."""
        batches = -(-(self.budget - self.n_first) // self.batch_size)
        stride = self.batch_size * -(-batches // _MOST_POINTS)
        return np.append(np.arange(self.n_first, self.budget, stride), self.budget)


class Simulation:
    """The result of `simulate`. Print it, or show it in a notebook.

    Intervals are at 95%, over the trials. They cover the randomness of the split and of the
    picks on this table, and say nothing about other data.

    Attributes
    ----------
    n_labels
        The numbers of labels at which the trials were scored.
    scores
        For each strategy's name, its scores from 0 to 1, shape (trials, len(n_labels)).
    metric
        The score's name in words, such as "balanced accuracy".
    baseline
        The strategy that the others are compared with: "random", or else the last one.
    model
        The name of the model that predicts for every strategy, or None. Reports show it.
    """

    def __init__(self, scores: dict[str, np.ndarray], design: Design, model: str | None) -> None:
        self.scores = scores
        self.n_labels = design.n_labels
        self._design = design
        self.model = model
        self.metric = METRICS[design.metric]
        self._n_trials = len(next(iter(scores.values())))
        self.baseline = "random" if "random" in scores else list(scores)[-1]

    @property
    def curves(self) -> pl.DataFrame:
        """The learning curves: `strategy`, `labels`, the mean `score`, and its `low` and `high`."""
        parts = [
            pl.DataFrame(
                {"strategy": name, "labels": self.n_labels, "score": y, "low": a, "high": b}
            )
            for name, (y, a, b) in self._intervals().items()
        ]
        return pl.concat(parts).fill_nan(None)

    @property
    def summary(self) -> pl.DataFrame:
        """Each strategy against the baseline: `random`, or else the last strategy.

        The columns are `strategy`; its `final` score; its `average` score along the curve; its
        `gain` in that average, from `gain_low` to `gain_high`; `labels_saved` in reaching the
        baseline's final score; and the `verdict`: "gain", "no gain" or "baseline".
        """
        rows = []
        for name, scores in self.scores.items():
            row = [name, scores[:, -1].mean(), average_score(scores, self.n_labels).mean()]
            if name == self.baseline:
                rows.append([*row, None, None, None, None, "baseline"])
            else:
                c = self._compare(name, self.baseline)
                rows.append(
                    [*row, c.gain, c.low, c.high, c.saved, "gain" if c.is_gain else "no gain"]
                )
        numbers = dict.fromkeys(["final", "average", "gain", "gain_low", "gain_high"], float)
        schema = {"strategy": str, **numbers, "labels_saved": int, "verdict": str}
        return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)

    def plot(self, ax: Any = None) -> Any:
        """Draw the curves and their intervals with Matplotlib, and return the axes.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        """
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=report.FIGURE_SIZE, layout="constrained")[1]
        report.draw(ax, self.n_labels, self._intervals(), f"Held-out {self.metric}", self.baseline)
        return ax

    def save_report(self, path: str | Path, title: str = "Simulation") -> None:
        """Write the findings, the plot and the tables as one self-contained HTML file.

        Parameters
        ----------
        path
            The file to write.
        title
            The page's heading.
        """
        report.save(path, title, self._repr_html_(notebook=False))

    def __repr__(self) -> str:
        rows = self.summary_cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self.setting(), "", *table, "", *self.findings()])

    def _repr_html_(self, notebook: bool = True) -> str:
        meanings = [f"{name}: {_MEANINGS[name]}" for name in self.scores if name in _MEANINGS]
        more = {
            "How to read this": report.paragraphs([*meanings, _GUIDE]),
            "The curves as a table": report.table(self.curve_cells()),
        }
        if len(self.scores) > 1 and not notebook:
            more["The gain at each step"] = report.picture(self._plot_gains, "Gain on the baseline")
        picture = report.picture(self.plot, f"Learning curves: {self.metric} against labels")
        findings = [*self.findings(), self.setting()]
        return report.section(findings, picture, self.summary_cells(), more, folded=notebook)

    def _plot_gains(self, ax: Any) -> None:
        bands = {}
        for name, scores in self.scores.items():
            mean, margin = mean_and_margin(scores - self.scores[self.baseline])
            bands[name] = mean, mean - margin, mean + margin
        report.draw(ax, self.n_labels, bands, "Gain, in points", self.baseline)
        ax.yaxis.set_major_formatter(lambda gain, _: f"{100 * gain:z.3g}")

    def _means_and_margins(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {name: mean_and_margin(scores) for name, scores in self.scores.items()}

    def _intervals(self) -> dict[str, np.ndarray]:
        """Return each strategy's mean curve, and the low and high ends of its interval."""
        return {
            name: np.clip([y, y - d, y + d], 0, 1)
            for name, (y, d) in self._means_and_margins().items()
        }

    def _compare(self, name: str, other: str) -> Comparison:
        return compare(self.scores[name], self.scores[other], self.n_labels)

    def setting(self) -> str:
        """Describe the trials in a few sentences."""
        design = self._design
        start = "from one corner of the table" if design.biased_start else "at random"
        batch = "one" if design.batch_size == 1 else f"{design.batch_size:,}"
        text = (
            f"{self._n_trials:,} trial{'s' * (self._n_trials > 1)} on {design.n_rows:,} rows "
            f"{design.contents}, scored on {design.n_test:,} held-out rows. "
            f"{design.n_first} first labels {start}, then {batch} at a time up to "
            f"{design.budget:,}."
        )
        if design.label_noise:
            text += f" {100 * design.label_noise:g}% of the answers are wrong."
        if self.model:
            text += f" {self.model} predicts for every strategy."
        return text

    def findings(self) -> list[str]:
        """Compare in words each strategy with the baseline, then the first with the rest."""
        if len(self.scores) < 2:
            return ["Add a second strategy, such as random, for a comparison."]
        first, *rest = [name for name in self.scores if name != self.baseline]
        pairs = [(name, self.baseline) for name in (first, *rest)] + [(first, n) for n in rest]
        return [self._finding(*pair) for pair in pairs]

    def _finding(self, name: str, other: str) -> str:
        c = self._compare(name, other)
        gain = _gain(c, unit=" points")
        if self._n_trials < 2:
            return f"{name} shows no gain on {other} from one trial alone: {gain}. Run more."
        if not c.is_gain:
            return f"{name} shows no gain on {other}{', and is behind' * (c.high < 0)}: {gain}."
        text = f"{name} beats {other}: {gain}."
        if c.saved:
            goal = self.scores[other][:, -1].mean()
            text += (
                f" It reaches {goal:.1%} {self.metric} with {c.needs:,} labels,"
                f" where {other} needs {c.other_needs:,}."
            )
        return text

    def summary_cells(self) -> list[list[str]]:
        """Return the summary as rows of text for printing, the header first."""
        gain = f"Gain on {self.baseline}"
        rows = [["Strategy", f"At {self._design.budget:,} labels", gain, "Labels saved"]]
        for name, (mean, margin) in self._means_and_margins().items():
            cells = ["baseline", ""]
            if name != self.baseline:
                c = self._compare(name, self.baseline)
                saved = "{:,} ({:,} to {:,})".format(c.saved, *c.saved_range) if c.saved else "none"
                cells = [_gain(c), saved if c.is_gain else "no gain"]
            rows.append([name, _percent(mean[-1], margin[-1]), *cells])
        return rows

    def curve_cells(self) -> list[list[str]]:
        """Return the learning curves as rows of text for printing, the header first."""
        bands = self._means_and_margins().values()
        return [["Labels", *self.scores]] + [
            [f"{n:,}", *(_percent(mean[i], margin[i]) for mean, margin in bands)]
            for i, n in enumerate(self.n_labels)
        ]


def _gain(c: Comparison, unit: str = "") -> str:
    interval = "" if np.isnan(c.low) else f" ({100 * c.low:+z.1f} to {100 * c.high:+z.1f})"
    return f"{100 * c.gain:+z.1f}{unit}{interval}"


def _percent(mean: float, margin: float) -> str:
    return f"{mean:.1%}" + ("" if np.isnan(margin) else f" ± {100 * margin:.1f}")
