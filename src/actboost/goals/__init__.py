"""Goals decide which rows to ask next, and when the job is done."""

from importlib import import_module

from actboost.errors import ActboostError
from actboost.goals.base import Goal
from actboost.goals.proved import ProvedGoal
from actboost.goals.records import ExportPlan, Provenance, Setting, Summary, Table

__all__ = [
    "GOALS",
    "ExportPlan",
    "Goal",
    "ProvedGoal",
    "Provenance",
    "Setting",
    "Summary",
    "Table",
    "goal_class",
    "register",
]

# The goals by name, in the order in which users are offered them. A text names a module of this
# package and a class in it, which is imported on first use.
GOALS: dict[str, str | type[Goal]] = {
    "finish": "finish.Finish",
    "find": "find.Find",
    "count": "count.Count",
    "compare": "compare.Compare",
    "audit": "accuracy.Accuracy",
    "check": "check.Check",
    "maximize": "optimise.Maximize",
    "minimize": "optimise.Minimize",
}


def register(cls: type[Goal]) -> type[Goal]:
    """Offer a goal of your own in projects, in the commands and on the page."""
    GOALS[cls.name] = cls
    return cls


def goal_class(name: str) -> type[Goal]:
    """Return the class of the goal with this `name`."""
    if name not in GOALS:
        raise ActboostError(f"There is no goal {name!r}. Choose one of {', '.join(GOALS)}.")
    if not isinstance(entry := GOALS[name], str):
        return entry
    module, _, cls = entry.rpartition(".")
    return getattr(import_module(f"{__name__}.{module}"), cls)
