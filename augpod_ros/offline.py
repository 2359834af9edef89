"""Running a Detector over stored frames. Decoding runs ahead, and on a GPU so does inference."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.uncertainty.merging import Clusters

Item = TypeVar("Item")
Batch = list[tuple[Frame, RgbImage]]

GPU_BATCH = 4  # a CPU gains nothing from batches
_BATCHES_AHEAD = 2


def detect_frames(
    detector: Detector, frames: Iterable[Frame]
) -> Iterator[tuple[Frame, Detections]]:
    """In order. Each frame's `read_image` now returns the picture that was already decoded."""
    return _answers(detector.detect_batch, frames, detector.device)


def cluster_frames(detector: Detector, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Clusters]]:
    return _answers(detector.cluster_batch, frames, detector.device)


def _answers(
    infer: Callable[[Sequence[RgbImage]], list[Item]], frames: Iterable[Frame], device: str
) -> Iterator[tuple[Frame, Item]]:
    batches = _ahead(_batches(frames, 1 if device == "cpu" else GPU_BATCH))
    answered = ((batch, infer([image for _, image in batch])) for batch in batches)
    # A CPU has no idle time to win, and torch is slower from a second thread than from the first.
    for batch, answers in answered if device == "cpu" else _ahead(answered):
        for (frame, image), answer in zip(batch, answers, strict=True):
            yield replace(frame, read_image=image.view), answer


def _batches(frames: Iterable[Frame], size: int) -> Iterator[Batch]:
    """Runs of decoded frames of one shape."""
    batch: Batch = []
    for frame in frames:
        if frame.read_image is None:
            raise InputError(f"frame '{frame.name}' has no picture")
        image = frame.read_image()
        if batch and image.shape != batch[0][1].shape:
            yield batch
            batch = []
        batch.append((frame, image))
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, made a few steps early on a thread of their own."""
    pool = ThreadPoolExecutor(1)
    try:
        pending = deque(pool.submit(next, items, None) for _ in range(_BATCHES_AHEAD))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
