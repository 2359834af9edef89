"""Running a Detector over stored frames. Decoding runs ahead, and on a GPU so does inference."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from augpod_ros.common.read_ahead import read_ahead
from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.formats.decoding import decoded
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.uncertainty.merging import Clusters

Answer = TypeVar("Answer")
Infer = Callable[[Sequence[RgbImage]], list[Answer]]

GPU_BATCH = 4  # a CPU gains nothing from batches
_BATCHES_AHEAD = 2


def detect_frames(
    detector: Detector, frames: Iterable[Frame]
) -> Iterator[tuple[Frame, Detections | None]]:
    """Every frame in order, with None for one that is damaged.

    Each frame's `read_image` now returns the picture that was already decoded.
    """
    return _answers(detector.detect_batch, frames, detector.device)


def cluster_frames(
    detector: Detector, frames: Iterable[Frame]
) -> Iterator[tuple[Frame, Clusters | None]]:
    return _answers(detector.cluster_batch, frames, detector.device)


def _answers(
    infer: Infer[Answer], frames: Iterable[Frame], device: str
) -> Iterator[tuple[Frame, Answer | None]]:
    on_cpu = device == "cpu"
    batches = read_ahead(_batches(decoded(frames), 1 if on_cpu else GPU_BATCH), _BATCHES_AHEAD)
    answered = (_answered(infer, batch) for batch in batches)
    # A CPU has no idle time to win, and torch is slower from a second thread than from the first.
    for pairs in answered if on_cpu else read_ahead(answered, _BATCHES_AHEAD):
        yield from pairs


def _answered(infer: Infer[Answer], batch: list[Frame]) -> list[tuple[Frame, Answer | None]]:
    images = [frame.read_image() for frame in batch if frame.read_image]
    return list(zip(batch, infer(images) if images else [None] * len(batch), strict=True))


def _batches(frames: Iterable[Frame], size: int) -> Iterator[list[Frame]]:
    """Runs of decoded frames of one shape, or of damaged ones."""
    batch: list[Frame] = []
    for frame in frames:
        if batch and _shape(frame) != _shape(batch[0]):
            yield batch
            batch = []
        batch.append(frame)
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch


def _shape(frame: Frame) -> tuple[int, ...] | None:
    return frame.read_image().shape if frame.read_image else None
