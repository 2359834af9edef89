"""What a runtime is asked to run, and what it gives back."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import onnx
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


class Graph(NamedTuple):
    """Built only when needed, as a runtime may have kept its compiled form."""

    key: str | None  # differs whenever the graph does; None for one that is not worth keeping
    build: Callable[[], onnx.ModelProto]


class Session(NamedTuple):
    # The graph's outputs, in order. They are valid until the next run.
    run: Callable[[Arrays], list[NDArray[Any]]]
    runtime: str
    device: str
    precision: str
