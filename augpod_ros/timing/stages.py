"""Where a Detector's time goes, measured on the very calls that it makes."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from augpod_ros.detector import Detector
from augpod_ros.frames import RgbImage


def stage_milliseconds(detector: Detector, images: Sequence[RgbImage]) -> dict[str, float]:
    """Medians. Every backend that runs a network keeps it in `engine`."""
    backend: Any = detector.backend
    seconds: dict[str, list[float]] = defaultdict(list)
    with ExitStack() as stack:
        stack.enter_context(_timing(backend.engine, "run", seconds["network"]))
        stack.enter_context(_timing(backend, "find", seconds["backend"]))
        stack.enter_context(_timing(detector, "detect_batch", seconds["all"]))
        for image in images:
            detector(image)
    network, found, whole = (np.array(seconds[name]) for name in ("network", "backend", "all"))
    last = "brighten_calibrate_and_mask" if detector.settings.masks else "brighten_and_calibrate"
    stages = {"network": network, "resize_and_merge": found - network, last: whole - found}
    return {name: float(1000 * np.median(times)) for name, times in stages.items()}


@contextmanager
def _timing(owner: Any, method: str, seconds: list[float]) -> Iterator[None]:
    real = getattr(owner, method)

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = real(*arguments)
        seconds.append(time.perf_counter() - start)
        return result

    setattr(owner, method, timed)
    try:
        yield
    finally:
        delattr(owner, method)
