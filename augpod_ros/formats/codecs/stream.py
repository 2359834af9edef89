"""A camera topic that carries H.264 or H.265, as frames: each is right, or has no picture."""

import re
from bisect import insort
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from augpod_ros.errors import InputError
from augpod_ros.formats.codecs.bits import Kind
from augpod_ros.formats.codecs.ffmpeg import Codec, Picture
from augpod_ros.formats.codecs.h264 import H264Order
from augpod_ros.formats.codecs.h265 import H265Order
from augpod_ros.formats.codecs.pauses import Pauses
from augpod_ros.formats.core.encodings import rgb_from_plane
from augpod_ros.frames import RgbImage

VIDEO_TYPES = ("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo")
_CODECS = {"h264": re.compile(r"[hx]\.?264|avc"), "hevc": re.compile(r"[hx]\.?265|hevc")}
_MOST_WAITING = 32  # twice what either standard lets a decoder hold back
_MOST_REORDERED, _MOST_LATE_NS = 8, 10**9
_BEFORE_KEY = "the video has had no key frame yet"
_AFTER_LOSS = "a video packet was lost or damaged, and no key frame has come since"


class VideoFrame(NamedTuple):
    stamp_ns: int
    frame_id: str
    read: Callable[[], RgbImage]  # raises InputError unless `has_picture`
    has_picture: bool


def is_video(message: Any) -> bool:
    if hasattr(message, "step"):  # an Image
        return False
    is_compressed_image = hasattr(message, "header") and hasattr(message, "format")
    return not is_compressed_image or _codec_name(message) is not None


class VideoStream:
    """Give it every message in order, also those whose frames will be dropped."""

    def __init__(self) -> None:
        self._name: str | None = None
        self._waiting: dict[int, tuple[int, str]] = {}  # stamp and frame_id, by packet number
        self._count, self._source, self._settings = 0, "", b""
        self._trouble: str | None = _BEFORE_KEY
        self._blanks: list[VideoFrame] = []  # without a picture, by stamp
        self._shown_ns = 0

    def accept(self, message: Any, stamp_ns: int, frame_id: str) -> list[VideoFrame]:
        """The frames that are now ready, in the order of showing."""
        return self._in_order(self._decoded(message, stamp_ns, frame_id), _MOST_REORDERED)

    def finish(self) -> list[VideoFrame]:
        """The frames that were held back. After this, it waits for a key frame."""
        return self._in_order(self._drained(), held=0)

    def _decoded(self, message: Any, stamp_ns: int, frame_id: str) -> list[VideoFrame]:
        name = _codec_name(message)
        try:
            if name is None:
                raise InputError(
                    f"video in format '{_format(message)}' cannot be read; set the camera to "
                    "H.264 or H.265, or republish it as Image"
                )
            frames = [] if name == self._name else self._start(name)
        except InputError as error:
            return [lost_frame(stamp_ns, frame_id, str(error))]
        # ffmpeg_image_transport's third part is what it encoded, which may be a single plane.
        self._source = [*_format(message).split(";"), "", ""][2]
        packet = bytes(message.data)
        kind = self._kind(packet, stamp_ns)
        if kind is Kind.SETTINGS:
            self._settings = self._settings[-(2**16) :] + packet
            return frames
        if kind in (Kind.AFTER_LOSS, Kind.KEY_AFTER_LOSS):
            frames += self._drained()
        if kind in (Kind.KEY, Kind.KEY_AFTER_LOSS):
            self._trouble = None
        if self._trouble or kind is Kind.ORPHAN:
            return [*frames, lost_frame(stamp_ns, frame_id, self._trouble or _BEFORE_KEY)]
        self._count += 1
        self._waiting[self._count] = (stamp_ns, frame_id)
        is_sound = self._codec.send(self._settings + packet, self._count)
        self._settings = b""
        if not is_sound:
            del self._waiting[self._count]
            return [*frames, *self._drained(), lost_frame(stamp_ns, frame_id, _AFTER_LOSS)]
        frames += self._frames(self._codec.pictures())
        return frames + self._given_up(before_number=self._count - _MOST_WAITING)

    def _drained(self) -> list[VideoFrame]:
        if self._name is None:
            return []
        self._trouble = self._trouble or _AFTER_LOSS
        return self._frames(self._codec.drain()) + self._given_up(before_number=self._count + 1)

    def _start(self, name: str) -> list[VideoFrame]:
        codec, frames = Codec(name), self._drained()
        self._name, self._codec = name, codec
        self._order = H264Order() if name == "h264" else H265Order()
        self._settings, self._trouble, self._pauses = b"", _BEFORE_KEY, Pauses()
        return frames

    def _kind(self, packet: bytes, stamp_ns: int) -> Kind:
        try:
            kind = self._order.follow(packet)
        except (ValueError, KeyError):
            return Kind.AFTER_LOSS
        if kind is Kind.SETTINGS:
            return kind if packet.startswith((b"\0\0\1", b"\0\0\0\1")) else Kind.AFTER_LOSS
        is_key = kind in (Kind.KEY, Kind.KEY_AFTER_LOSS)
        if self._pauses.may_hide_a_loss(stamp_ns, is_key, self._codec.reorders):
            return Kind.KEY_AFTER_LOSS if is_key else Kind.AFTER_LOSS
        return kind

    def _in_order(self, frames: list[VideoFrame], held: int) -> list[VideoFrame]:
        """FFmpeg sorts pictures. Frames without one must not make time jump back either."""
        if not (self._name and self._codec.reorders):
            return frames
        ready, blanks = [], self._blanks
        for frame in frames:
            if frame.has_picture:
                ready += [blanks.pop(0) for blank in blanks[:] if blank.stamp_ns < frame.stamp_ns]
                ready.append(frame)
            else:
                insort(blanks, frame, key=lambda blank: blank.stamp_ns)
        ready += [blanks.pop(0) for _ in blanks[held:]]
        shown = []
        for frame in ready:
            if frame.has_picture or not 0 < self._shown_ns - frame.stamp_ns < _MOST_LATE_NS:
                shown.append(frame)
                self._shown_ns = frame.stamp_ns
        return shown

    def _frames(self, pictures: list[Picture]) -> list[VideoFrame]:
        frames = []
        for picture in pictures:
            # Some cameras stamp their packets as they leave the encoder, not as they are shown.
            in_turn = self._codec.reorders and self._pauses.stamps_only_rise
            number = next(iter(self._waiting), 0) if in_turn else picture.number
            if header := self._waiting.pop(number, None):
                frames += self._given_up(before_stamp=header[0])
                frames.append(VideoFrame(*header, partial(_rgb, picture, self._source), True))
        return frames

    def _given_up(self, before_number: int = 0, before_stamp: int = 0) -> list[VideoFrame]:
        """FFmpeg shows nothing for a packet from which it could make no whole picture."""
        over = [
            number
            for number, (stamp, _) in self._waiting.items()
            if number < before_number or stamp < before_stamp
        ]
        return [lost_frame(*self._waiting.pop(number), _AFTER_LOSS) for number in over]


def _format(message: Any) -> str:
    return str(message.format if hasattr(message, "format") else message.encoding).lower()


def _codec_name(message: Any) -> str | None:
    return next((name for name, words in _CODECS.items() if words.search(_format(message))), None)


def _rgb(picture: Picture, source: str) -> RgbImage:
    luma = picture.luma() if source.startswith(("mono8", "bayer")) else None
    return picture.rgb() if luma is None else rgb_from_plane(luma, source)


def lost_frame(stamp_ns: int, frame_id: str, cause: str) -> VideoFrame:
    def refuse() -> RgbImage:
        raise InputError(cause)

    return VideoFrame(stamp_ns, frame_id, refuse, False)
