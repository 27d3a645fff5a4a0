"""Active learning on tables: label a few rows, predict the rest, and prove how accurate that is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from actboost.errors import ActboostError, ActboostWarning

if TYPE_CHECKING:
    from actboost import models, theory
    from actboost.audit import Audit
    from actboost.engine.explain.records import Change, Explanation
    from actboost.goals.check import Check
    from actboost.goals.compare import Compare
    from actboost.goals.count import Count
    from actboost.goals.find import Find
    from actboost.goals.finish import Finish
    from actboost.goals.optimise import Maximize, Minimize
    from actboost.learner import ActiveLearner
    from actboost.project import Model, Project
    from actboost.simulation import simulate
    from actboost.version_space.samplers import sample_version_space
    from actboost.web import label

__version__ = "0.2.0"
__all__ = [
    "ActboostError",
    "ActboostWarning",
    "ActiveLearner",
    "Audit",
    "Change",
    "Check",
    "Compare",
    "Count",
    "Explanation",
    "Find",
    "Finish",
    "Maximize",
    "Minimize",
    "Model",
    "Project",
    "label",
    "models",
    "sample_version_space",
    "simulate",
    "theory",
]

# Loaded on first use, so that `actboost --help` imports no numerical library.
_HOMES = {
    "ActiveLearner": "learner",
    "Audit": "audit",
    "Change": "engine.explain.records",
    "Explanation": "engine.explain.records",
    "Check": "goals.check",
    "Compare": "goals.compare",
    "Count": "goals.count",
    "Find": "goals.find",
    "Finish": "goals.finish",
    "Maximize": "goals.optimise",
    "Minimize": "goals.optimise",
    "Model": "project",
    "Project": "project",
    "label": "web",
    "sample_version_space": "version_space.samplers",
    "simulate": "simulation",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"actboost.{_HOMES[name]}"), name)
    if name in ("models", "theory"):
        return import_module(f"actboost.{name}")
    raise AttributeError(f"module 'actboost' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
