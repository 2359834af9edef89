"""What turns an image message into pixels."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from augpod_ros.errors import InputError
from augpod_ros.formats.codecs.stream import VIDEO_TYPES, VideoStream, is_video
from augpod_ros.formats.core.bit_depth import BitDepth
from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.messages import stamp_ns
from augpod_ros.frames import RgbImage
from augpod_ros.limits import check_image_size

Decoder = Callable[..., RgbImage]  # takes what decode_image takes
ReadImage = Callable[[], RgbImage]

_PROBE = """
import cv_bridge, sensor_msgs.msg
image = sensor_msgs.msg.Image(width=1, height=1, step=3, encoding="bgr8", data=bytes(3))
cv_bridge.CvBridge().imgmsg_to_cv2(image, "rgb8")
"""


class CameraDecoder:
    """One camera's, since how a frame is read depends on those before it."""

    def __init__(self, decode: Decoder) -> None:
        self._decode, self._bit_depth, self._video = decode, BitDepth(), VideoStream()
        self._mode: object = None

    def accept(self, message: Any) -> list[tuple[Header, ReadImage]]:
        """The frames that this message completes. Give it every message, in order.

        Any thread may read a frame later, or none. A frame without a picture raises when read.
        """
        if not is_video(message):
            # A camera in another mode may use fewer bits, and would stay dark at the old depth.
            is_raw = isinstance(message, Image)
            mode = (message.encoding, message.width, message.height) if is_raw else message.format
            if mode != self._mode:
                self._mode, self._bit_depth = mode, BitDepth()
            return [(message.header, partial(self._decode, message, self._bit_depth))]
        header = getattr(message, "header", None) or Header(
            stamp=message.timestamp, frame_id=message.frame_id
        )
        frames = self._video.accept(message, stamp_ns(header), header.frame_id)
        return [(_header(frame.stamp_ns, frame.frame_id), frame.read) for frame in frames]


def _header(stamp: int, frame_id: str) -> Header:
    sec, nanosec = divmod(stamp, 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def camera_types() -> list[type]:
    """The messages that a camera may send. Those for video count if their package is installed."""
    types = [Image, CompressedImage]
    for name in VIDEO_TYPES:
        package, _, kind = name.split("/")
        with suppress(ImportError, AttributeError):
            types.append(getattr(import_module(f"{package}.msg"), kind))
    return types


def choose_decoder(name: str) -> Decoder:
    return _cv_bridge_decoder() if name == "cv_bridge" else decode_image


def _cv_bridge_decoder() -> Decoder:
    # Under the wrong NumPy it crashes the process, so another process tries it first.
    probe = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, text=True)
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2] or f"status {probe.returncode}"
        raise InputError(
            f"cv_bridge does not work here ({cause}). It needs the NumPy that it was built with: "
            "see docs/install.md, or leave image_decoder at builtin"
        )
    from cv_bridge import CvBridge

    bridge = CvBridge()

    def decode(message: Any, bit_depth: BitDepth | None = None) -> RgbImage:
        # cv_bridge heeds neither a compressed image's format nor how many of 16 bits are in use.
        if isinstance(message, CompressedImage) or message.encoding.endswith("16"):
            return decode_image(message, bit_depth)
        check_image_size(message.width, message.height)
        return bridge.imgmsg_to_cv2(message, "rgb8")

    return decode
