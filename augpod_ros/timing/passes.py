"""Timing several detectors on the same frames."""

import time
from collections.abc import Callable, Mapping, Sequence

from augpod_ros.common.progress import with_progress
from augpod_ros.frames import RgbImage

Pass = Callable[[RgbImage], object]

STOCK, STOCK_WITHOUT_MASKS = "stock", "stock_without_masks"


def seconds_of(run: Pass, image: RgbImage) -> float:
    start = time.perf_counter()
    run(image)
    return time.perf_counter() - start


def in_turns(
    passes: Mapping[str, Pass], images: Sequence[RgbImage], runs: int
) -> dict[str, list[float]]:
    """Taking turns spreads the machine's changes of load evenly."""
    seconds: dict[str, list[float]] = {name: [] for name in passes}
    for index in with_progress(range(-2, runs), "Timing"):
        for name, run in passes.items():
            taken = seconds_of(run, images[index % len(images)])
            if index >= 0:
                seconds[name].append(taken)
    return seconds
