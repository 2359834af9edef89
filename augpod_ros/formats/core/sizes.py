"""Labels and detections must be in the pixels of one picture, also when it is never decoded."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import DamagedFrame, Pair
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.frames import Frame

_MOST_OUTSIDE = 0.25  # share of boxes
_STRAY_BOXES = 10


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
    for frame, detections in pairs:
        if frame.truth and frame.truth.objects and detections:
            width, height = frame.truth.width, frame.truth.height
            _check_file(frame, width, height)
            total += len(detections)
            if beyond := int((detections.boxes[:, :2] >= (width, height)).any(axis=1).sum()):
                outside, is_copy = outside + beyond, ".rf." in frame.name  # Roboflow resizes
                right, bottom = detections.boxes[:, 2:].max(axis=0)
                example = (
                    f"those of '{frame.name}' reach {right:.0f}x{bottom:.0f} and its labels "
                    f"say {width}x{height}"
                )
        yield frame, detections
    if outside > _MOST_OUTSIDE * total and (is_copy or outside > _STRAY_BOXES):
        raise InputError(
            f"{path}: {outside} of {total} boxes lie outside their image: {example}; "
            "were the pictures resized for labelling?"
        )


def _check_file(frame: Frame, width: int, height: int) -> None:
    picture = frame.read_image
    if isinstance(picture, ImageFile) and picture.labelled_size:
        size = picture_size(Frame(frame.name, ImageFile(picture.path)))
        if size not in (None, (width, height)):
            picture.size()  # refuses, unless EXIF explains the difference
