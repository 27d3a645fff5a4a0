"""What the model thinks of its own numbers or tags."""

import numpy as np

from actboost.project.advice.rules import FEW_LABELS
from actboost.project.model import ProjectModel

_SAMPLE = 2000


def opinion(model: ProjectModel) -> tuple[float | None, str]:
    """Return the share of the unlabelled rows expected right, if there is one, and some words."""
    with model.learner() as learner:
        fit, task = learner.fit_, learner.task
        rest = np.delete(np.arange(len(learner)), fit.rows)
        if not len(rest):
            return None, "Every row has a label."
        if not fit.ready or len(fit.rows) < FEW_LABELS:
            return None, f"No forecast yet: that takes {FEW_LABELS} labels, not all the same."
        sample = np.sort(np.random.default_rng(0).permutation(rest)[:_SAMPLE])
        forecast, words = task.opinion(learner.scores(rows=sample))
    return forecast, f"{words} This is the model's own opinion; only an audit can prove it."
