"""Failures to import, which no restart cures, as one line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb

from augpod_ros.errors import InputError

MISCONFIGURED = 2  # the exit status after which starting again will not help


class BrokenInstall(InputError):
    """A package is missing, or raised while it was imported."""


@contextmanager
def explained_imports() -> Iterator[None]:
    """Turn whatever an import raises inside into a BrokenInstall. Other errors pass."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # rclpy wraps the ImportError of a message's missing library in an error of its own.
        if problem := _import_problem(error) or _import_problem(error.__context__):
            raise BrokenInstall(problem) from error
        raise


def _import_problem(error: BaseException | None) -> str | None:
    if error is None:
        return None
    if isinstance(error, ModuleNotFoundError) and error.name:
        return (
            f"{sys.executable} has no module named '{error.name}'. Activate the venv that has it "
            "and source your ROS workspace, or install it; docs/install.md lists the packages"
        )
    modules = [
        frame.f_globals.get("__name__", "").partition(".")[0]
        for frame, _ in walk_tb(error.__traceback__)
        if frame.f_code.co_name == "<module>"
    ]
    if not modules and not isinstance(error, ImportError):
        return None
    culprit = next((f"'{name}'" for name in modules if name != "augpod_ros"), "a package")
    return (
        f"{sys.executable} cannot import {culprit} ({type(error).__name__}: "
        f"{' '.join(str(error).split())}). Install it again as docs/install.md describes"
    )


@contextmanager
def hidden_module(name: str) -> Iterator[None]:
    """Inside the block, importing it fails as if it were not installed."""
    module = sys.modules.get(name)
    sys.modules[name] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[name]
        if module:
            sys.modules[name] = module
