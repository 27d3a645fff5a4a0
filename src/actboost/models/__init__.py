"""Estimators that follow scikit-learn's conventions.

Each is imported on first use, so importing this package does not load scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from actboost.models.boosting import AdaBoost, GameBoost, LPBoost
    from actboost.models.srm import StructuralRiskMinimizer
    from actboost.models.svm import KernelSVM
    from actboost.models.version_space import VersionSpaceClassifier, VersionSpaceRegressor

__all__ = [
    "AdaBoost",
    "GameBoost",
    "KernelSVM",
    "LPBoost",
    "StructuralRiskMinimizer",
    "VersionSpaceClassifier",
    "VersionSpaceRegressor",
]

_MODULES = {
    "AdaBoost": "boosting",
    "GameBoost": "boosting",
    "KernelSVM": "svm",
    "LPBoost": "boosting",
    "StructuralRiskMinimizer": "srm",
    "VersionSpaceClassifier": "version_space",
    "VersionSpaceRegressor": "version_space",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
