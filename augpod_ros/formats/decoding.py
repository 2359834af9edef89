"""Going through frames of which some may be damaged, without losing count of those."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from augpod_ros.errors import InputError
from augpod_ros.formats.core.faults import OddPictures
from augpod_ros.formats.core.frame_source import DamagedFrame
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.frames import Frame, RgbImage

logger = logging.getLogger(__name__)


def decoded(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Every frame, with its picture already decoded, or with none if that is damaged.

    Damaged frames are counted in a warning. If all of them are, that is an error. A file that
    cannot be used also loses its truth: unlike a recorded frame, no detector could have seen it.
    """
    total, damaged, first_cause, odd = 0, 0, "", OddPictures()
    for total, frame in enumerate(frames, start=1):
        read = frame.read_image
        if read is None:
            raise InputError(
                f"no picture was found for frame '{frame.name}'; give the folder or bag that has "
                "the pictures as the input, and the labels with --truth"
            )
        try:
            rgb = read()
        except DamagedFrame as error:
            damaged, first_cause = damaged + 1, first_cause or str(error)
            yield replace(frame, read_image=None)
        except (InputError, OSError) as error:
            if not isinstance(read, ImageFile):
                raise
            odd.add(error, total)
            yield replace(frame, read_image=None, truth=None)
        else:
            kept = (
                replace(read, pixels=rgb) if isinstance(read, ImageFile) else partial(_given, rgb)
            )
            yield replace(frame, read_image=kept)
    odd.report(total)
    if damaged and damaged == total:
        raise InputError(first_cause)
    if damaged:
        logger.warning("%d of %d frames cannot be decoded; first: %s", damaged, total, first_cause)


def without_odd_files(frames: Iterable[Frame]) -> Iterator[Frame]:
    """For frames that are decoded much later. Only the head of each file is read now."""
    total, odd = 0, OddPictures()
    for total, frame in enumerate(frames, start=1):
        try:
            if isinstance(frame.read_image, ImageFile):
                frame.read_image.size()
        except (InputError, OSError) as error:
            odd.add(error, total)
        else:
            yield frame
    odd.report(total)


def _given(rgb: RgbImage) -> RgbImage:
    return rgb
