"""Progress bars. They go to stderr, so that stdout holds results alone."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track

from augpod_ros.common.terminal import printable

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    console = Console(stderr=True)
    if not console.is_terminal:
        return items
    return track(items, escape(printable(label)), total=total, console=console, transient=True)
