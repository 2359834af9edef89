"""Compiling tight loops with numba. No other module imports it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from augpod_ros.common.importing import hidden_module

# numba extends `coverage` if it can import it, and raises on the old one that apt gives a robot.
with hidden_module("coverage"):
    from numba import njit


def compiled(cache: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, but where no folder can hold the cache, each process compiles for itself."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = njit(**options)(function)
        if cache and dispatcher is not function:  # NUMBA_DISABLE_JIT gives the function back
            with suppress(RuntimeError):
                dispatcher.enable_caching()
        return dispatcher

    return decorate
