"""Who picks the rows. Write your own by meeting the `Strategy` protocol."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from actboost.errors import ActboostError

if TYPE_CHECKING:
    from actboost.strategies.base import BaseStrategy, QueryState, Strategy
    from actboost.strategies.paper import ActBoost, QueryByBoosting, SparseActBoost

__all__ = ["NAMES", "ActBoost", "QueryByBoosting", "QueryState", "SparseActBoost", "Strategy"]

_HOMES = {
    "auto": ("builtin", "Auto"),
    "margin": ("builtin", "Margin"),
    "random": ("builtin", "Random"),
    "actboost": ("paper", "ActBoost"),
    "actboost-sparse": ("paper", "SparseActBoost"),
    "qbb": ("paper", "QueryByBoosting"),
}
NAMES = tuple(_HOMES)


def resolve(strategy: Any) -> "BaseStrategy":
    """Return the strategy of this name, or the object with any steps that it lacks."""
    from actboost.strategies.base import BaseStrategy, CustomStrategy

    if isinstance(strategy, str) and strategy in _HOMES:
        module, name = _HOMES[strategy]
        return getattr(import_module(f"{__name__}.{module}"), name)()
    if isinstance(strategy, type) or not callable(getattr(strategy, "pick", None)):
        raise ActboostError(
            f"{strategy!r} is not a strategy. Choose from {', '.join(NAMES)}, "
            "or pass an object with a pick(state, n) method."
        )
    return strategy if isinstance(strategy, BaseStrategy) else CustomStrategy(strategy)


def __getattr__(name: str) -> Any:
    # The command line reads NAMES for its help, which must not load NumPy.
    if name in __all__:
        module = "base" if name in ("QueryState", "Strategy") else "paper"
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
