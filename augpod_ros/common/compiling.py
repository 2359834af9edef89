"""Compiling tight loops with numba. No other module imports it."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# numba extends `coverage` if it can import it, and raises on the old one that apt gives a robot.
_coverage = sys.modules.get("coverage")
sys.modules["coverage"] = None  # type: ignore[assignment]
try:
    from numba import njit
finally:
    del sys.modules["coverage"]
    if _coverage:
        sys.modules["coverage"] = _coverage


def compiled(cache: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, but where no folder can hold the cache, each process compiles for itself."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = njit(**options)(function)
        if cache and dispatcher is not function:  # NUMBA_DISABLE_JIT gives the function back
            with suppress(RuntimeError):
                dispatcher.enable_caching()
        return dispatcher

    return decorate
