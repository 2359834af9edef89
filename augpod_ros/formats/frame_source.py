"""FrameSource: the frames of any input, streamed."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FrameSource:
    """Can be iterated any number of times. A frame that nobody labelled has no `truth`."""

    path: Path
    stream: Callable[[], Iterator[Frame]]
    count: int | None = None  # for progress bars: a video's or a damaged bag's may be off
    class_names: tuple[str, ...] = ()  # of the truth
    categories: Mapping[int | str, str] = field(default_factory=dict)  # COCO's, by ascending id

    def __iter__(self) -> Iterator[Frame]:
        return self.stream()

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
