"""Going through frames of which some may be damaged, without losing count of those."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import DamagedFrame
from augpod_ros.frames import Frame, RgbImage

logger = logging.getLogger(__name__)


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


def _given(rgb: RgbImage) -> RgbImage:
    return rgb
