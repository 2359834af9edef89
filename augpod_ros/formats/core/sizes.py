"""Labels and detections must be in the pixels of one picture, also when it is never decoded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.formats.core.faults import OddPictures
from augpod_ros.formats.core.frame_source import DamagedFrame, Pair
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.frames import Frame

_MOST_OUTSIDE = 0.25  # share of boxes
_STRAY_BOXES = 10
_LARGEST_SHARE = 2.0  # of a corner, as a share of the picture


def picture_size(frame: Frame) -> tuple[int, int] | None:
    """Width and height, or None if there is no picture that can be read."""
    try:
        if isinstance(frame.read_image, ImageFile):
            return frame.read_image.size()
        if frame.read_image is None:
            return None
        height, width = frame.read_image().shape[:2]
    except (InputError, OSError):
        return None
    return width, height


def check_stated_size(frame: Frame, size: Sequence[int] | None) -> None:
    """`size` is that of the picture on which the frame's detections were made, if known."""
    truth = frame.truth
    if size and truth and truth.objects and tuple(size) != (truth.width, truth.height):
        raise InputError(
            f"made on a picture of {size[0]}x{size[1]}, but the labels say "
            f"{truth.width}x{truth.height}"
        )


def with_checked_streams(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Decodes one frame of a bag or video for each labelled size, which refuses any other."""
    checked = set()
    for frame in frames:
        truth, read = frame.truth, frame.read_image
        if truth and truth.objects and read and not isinstance(read, ImageFile):
            try:
                if (truth.width, truth.height) not in checked:
                    read()
                checked.add((truth.width, truth.height))
            except DamagedFrame:
                pass
        yield frame


def with_checked_sizes(pairs: Iterable[Pair], path: Path) -> Iterator[Pair]:
    """Refuses stored detections that were made on pictures of another size than the labels."""
    total, outside, example, is_copy = 0, 0, "", False
    count, odd, shares = 0, OddPictures(), SharesCheck(path)
    for count, (frame, detections) in enumerate(pairs, start=1):
        try:
            _check_file(frame)
        except InputError as error:
            odd.add(error, count)
            frame = replace(frame, read_image=None, truth=None)
        if frame.truth and frame.truth.objects and detections:
            width, height = frame.truth.width, frame.truth.height
            shares.add(detections.boxes)
            total += len(detections)
            if beyond := int((detections.boxes[:, :2] >= (width, height)).any(axis=1).sum()):
                outside, is_copy = outside + beyond, ".rf." in frame.name  # Roboflow resizes
                right, bottom = detections.boxes[:, 2:].max(axis=0)
                example = (
                    f"those of '{frame.name}' reach {right:.0f}x{bottom:.0f} and its labels "
                    f"say {width}x{height}"
                )
        yield frame, detections
    odd.report(count)
    shares.finish()
    if outside > _MOST_OUTSIDE * total and (is_copy or outside > _STRAY_BOXES):
        raise InputError(
            f"{path}: {outside} of {total} boxes lie outside their image: {example}; "
            "were the pictures resized for labelling?"
        )


class SharesCheck:
    """Refuses boxes that are all shares of the picture, in a format that asks for pixels."""

    def __init__(self, path: Path) -> None:
        self._path, self._count = path, 0
        self.is_settled = False  # a box in pixels has been seen

    def add(self, boxes: NDArray[np.float64]) -> None:
        self._count += len(boxes)
        self.is_settled = self.is_settled or bool((boxes > _LARGEST_SHARE).any())

    def finish(self) -> None:
        if self._count > _STRAY_BOXES and not self.is_settled:
            raise InputError(
                f"{self._path}: all {self._count} boxes lie in the first two pixels of their "
                "picture; write them in pixels, not as shares of it"
            )


def _check_file(frame: Frame) -> None:
    picture = frame.read_image
    if frame.truth and frame.truth.objects and isinstance(picture, ImageFile):
        size = picture.labelled_size and picture_size(Frame(frame.name, ImageFile(picture.path)))
        if size not in (None, (frame.truth.width, frame.truth.height)):
            picture.size()  # refuses, unless EXIF explains the difference
