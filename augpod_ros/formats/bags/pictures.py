"""A bag's camera topic as stamped pictures, whether it holds images or video."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice

from augpod_ros.errors import InputError
from augpod_ros.formats.bags import realsense
from augpod_ros.formats.bags.cameras import first_messages
from augpod_ros.formats.bags.reader import Bag
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.codecs.stream import (
    VideoFrame,
    VideoStream,
    is_video,
    lost_frame,
)
from augpod_ros.formats.core.bit_depth import BitDepth
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.frame_source import DamagedFrame
from augpod_ros.frames import RgbImage

Shot = tuple[int, str, Callable[[], RgbImage]]  # a stamp, a frame_id and the picture

_SURVEYED_FRAMES = 256


class Pictures:
    def __init__(self, bag: Bag, topic: Topic) -> None:
        self._bag, self._topic = bag, topic

    def __iter__(self) -> Iterator[Shot]:
        own_id = realsense.frame_id(self._topic)
        for stamp, frame_id, read in self._video() if self._is_video else self._images():
            yield stamp, own_id or frame_id, partial(self._located, stamp, read)

    @cached_property
    def _is_video(self) -> bool:
        return any(map(is_video, first_messages(self._bag, self._topic)))

    def _images(self) -> Iterator[Shot]:
        for stamp, frame_id, raw in self._bag.stamped(self._topic):
            yield stamp, frame_id, partial(self._image, raw)

    def _image(self, raw: bytes) -> RgbImage:
        return decode_image(self._bag.decode(self._topic, raw), self._bit_depth)

    @cached_property
    def _bit_depth(self) -> BitDepth:
        """From frames all over the recording, since the first may be dark."""
        depth, step = BitDepth(), self._bag.count(self._topic) // _SURVEYED_FRAMES + 1
        for raw in islice(self._bag.raw_messages(self._topic), 0, None, step):
            with suppress(InputError):
                decode_image(self._bag.decode(self._topic, raw), depth)
                if depth.bits in (0, 16):
                    break
        return depth

    def _video(self) -> Iterator[Shot]:
        """From the first key frame on. Later frames without a picture are damaged ones."""
        frames, skipped, last = self._video_frames(), 0, None
        for last in frames:
            if last.has_picture:
                break
            skipped += 1
        if last is None:
            raise InputError(f"{self._bag.path}: {self._topic.name} holds no picture")
        if not last.has_picture:
            self._located(last.stamp_ns, last.read)
        if skipped:
            name = self._topic.name
            self._bag.warn(
                f"{skipped} frames on {name} precede its first key frame and are left out"
            )
        yield last[:3]
        yield from (frame[:3] for frame in frames)

    def _video_frames(self) -> Iterator[VideoFrame]:
        stream = VideoStream()
        for stamp, frame_id, raw in self._bag.stamped(self._topic):
            try:
                message = self._bag.decode(self._topic, raw)
            except InputError as error:
                yield from stream.finish()
                yield lost_frame(stamp, frame_id, str(error))
            else:
                with located(self._bag.place(self._topic, stamp)):
                    frames = stream.accept(message, stamp, frame_id)
                yield from frames
        yield from stream.finish()

    def _located(self, stamp_ns: int, read: Callable[[], RgbImage]) -> RgbImage:
        try:
            return read()
        except InputError as error:
            raise DamagedFrame(f"{self._bag.place(self._topic, stamp_ns)}: {error}") from error
