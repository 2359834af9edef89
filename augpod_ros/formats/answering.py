"""Going through frames of which some may be damaged, without losing count of those."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.frame_source import DamagedFrame, Pair
from augpod_ros.frames import Frame, RgbImage

logger = logging.getLogger(__name__)

Detect = Callable[[Iterable[Frame]], Iterable[tuple[Frame, Detections]]]


def decoded(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Every frame, with its picture already decoded, or with none if that is damaged.

    Damaged frames are counted in a warning. If all of them are, that is an error.
    """
    total, damaged, first_cause = 0, 0, ""
    for frame in frames:
        total += 1
        if frame.read_image is None:
            raise InputError(
                f"no picture was found for frame '{frame.name}'; give the folder or bag that has "
                "the pictures as the input, and the labels with --truth"
            )
        try:
            read_image = partial(_given, frame.read_image())
        except DamagedFrame as error:
            damaged, first_cause, read_image = damaged + 1, first_cause or str(error), None
        yield replace(frame, read_image=read_image)
    if damaged and damaged == total:
        raise InputError(first_cause)
    if damaged:
        logger.warning("%d of %d frames cannot be decoded; first: %s", damaged, total, first_cause)


def answer_frames(frames: Iterable[Frame], detect: Detect) -> Iterator[Pair]:
    """Every frame in order, with what `detect` finds. A damaged frame is unanswered."""
    # Damaged frames, and a None for each sound one. `detect` may read ahead in another thread.
    queue: deque[Frame | None] = deque()

    def sound_frames() -> Iterator[Frame]:
        for frame in decoded(frames):
            queue.append(None if frame.read_image else frame)
            if frame.read_image:
                yield frame

    for pair in detect(sound_frames()):
        while skipped := queue.popleft():
            yield skipped, None
        yield pair
    yield from ((skipped, None) for skipped in queue if skipped)


def _given(rgb: RgbImage) -> RgbImage:
    return rgb
