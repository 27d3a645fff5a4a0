"""Compilation of inner loops by numba, with a cache wherever one can be written."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from actboost.errors import ActboostWarning

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile a function on its first call. The compiled code releases the interpreter's lock.

    numba's cache notices edits only to a function's own file, so compiled functions that call each
    other must share a file.
    """
    try:
        return cast(F, njit(function, cache=True, nogil=True))
    except RuntimeError:  # Neither the package's folder nor the home folder is writable.
        warnings.warn(
            "There is no writable folder for compiled code, so actboost compiles it on every run, "
            "which is slow. Set the environment variable NUMBA_CACHE_DIR to a folder of your own.",
            ActboostWarning,
            stacklevel=1,
        )
        return cast(F, njit(function, nogil=True))


def inlined(function: F) -> F:
    """Compile a small function into each compiled function that calls it."""
    return cast(F, njit(function, nogil=True, inline="always"))
