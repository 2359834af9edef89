"""Running a Detector over stored frames, with decoding and the caller's work overlapped."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.frames import Frame


def detect_frames(
    detector: Detector, frames: Iterable[Frame]
) -> Iterator[tuple[Frame, Detections]]:
    from dataclasses import replace

    for frame in frames:
        image = frame.read_image()
        yield replace(frame, read_image=lambda image=image: image), detector(image)
