"""Video files as frames, each stamped with its time from the start."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.names import stamp_name
from augpod_ros.frames import Frame
from augpod_ros.limits import check_image_size

logger = logging.getLogger(__name__)

_USUAL_RATE = 30.0


def video_frames(path: Path) -> FrameSource:
    capture = _open(path)
    count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
    rate = capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    return FrameSource(
        path, partial(_frames, path, rate if rate > 0 else _USUAL_RATE, count), count or None
    )


def _frames(path: Path, rate: float, declared: int) -> Iterator[Frame]:
    capture, count = _open(path), 0
    try:
        while (bgr := capture.read()[1]) is not None:
            stamp = round(count * 10**9 / rate)
            to_rgb: Any = partial(cv2.cvtColor, bgr, cv2.COLOR_BGR2RGB)
            yield Frame(stamp_name(stamp), to_rgb, stamp_ns=stamp)
            count += 1
    finally:
        capture.release()
    if not count:
        raise InputError(f"{path}: no frame of the video can be decoded")
    if count < declared - 1:  # some containers only estimate it
        logger.warning("%s: the video ends after %d of its %d frames", path, count, declared)


def _open(path: Path) -> cv2.VideoCapture:
    # An absolute path, so that FFmpeg cannot take the start of a name for a protocol.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    with located(path):
        if not capture.isOpened():
            raise InputError("the video is damaged, or OpenCV lacks its codec")
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        check_image_size(*(int(capture.get(side)) for side in sides))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones need it, and OpenCV 4.11 has it off
    return capture
