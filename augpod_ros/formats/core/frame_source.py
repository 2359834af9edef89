"""FrameSource: the frames of any input, streamed."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.core.names import NameIndex
from augpod_ros.formats.core.video_names import VIDEO_SUFFIXES, VideoNameIndex, are_all_cvat_frames
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)

Pair = tuple[Frame, Detections | None]  # None: nothing answered the frame


@dataclass(frozen=True)
class FrameSource:
    """Can be iterated any number of times. A frame that nobody labelled has no `truth`."""

    path: Path
    stream: Callable[[], Iterator[Frame]]
    count: int | None = None  # for progress bars: a video's or a damaged bag's may be off
    class_names: tuple[str, ...] = ()  # of the truth
    categories: Mapping[int | str, str] = field(default_factory=dict)  # COCO's, by ascending id
    image_names: Mapping[str, str] = field(default_factory=dict)  # by COCO id, where listed ahead
    omits_empty: bool = False  # a picture that these labels do not list shows nothing, as in YOLO

    def __iter__(self) -> Iterator[Frame]:
        return self.stream()

    def name_index(self, names: Iterable[str]) -> NameIndex:
        """For one pass over every frame."""
        if self.path.suffix.lower() in VIDEO_SUFFIXES:
            return VideoNameIndex(names, self.count)
        listed = list(names)
        if are_all_cvat_frames(listed, self.count):
            return VideoNameIndex(listed, self.count, stamped_only=True)
        return NameIndex(listed)

    def labelled(self) -> "FrameSource":
        """Only the frames that have truth. How many are left out is logged."""

        def stream() -> Iterator[Frame]:
            total = kept = 0
            for frame in self:
                total += 1
                if frame.truth is not None:
                    kept += 1
                    yield frame
            if not kept:
                raise InputError(f"{self.path}: no frame is labelled; give labels with --truth")
            if kept < total:
                logger.warning("%s: using the %d labelled frames of %d", self.path, kept, total)

        return replace(self, stream=stream)


class DamagedFrame(InputError):
    """One recorded picture cannot be decoded. The frames around it may be sound."""


def with_truth(frame: Frame, truth: Truth) -> Frame:
    """The labelled frame, whose picture refuses to load at another size than the labels'."""
    read_image = frame.read_image
    size = (truth.width, truth.height)
    if truth.objects and isinstance(read_image, ImageFile):
        read_image = replace(read_image, labelled_size=size)
    elif truth.objects and read_image:
        read_image = partial(_read_at_size, read_image, frame.name, *size)
    return replace(frame, read_image=read_image, truth=truth)


def _read_at_size(read: Callable[[], RgbImage], name: str, width: int, height: int) -> RgbImage:
    rgb = read()
    if rgb.shape[:2] != (height, width):
        raise InputError(
            f"frame '{name}' is {rgb.shape[1]}x{rgb.shape[0]}, its labels say {width}x{height}"
        )
    return rgb
