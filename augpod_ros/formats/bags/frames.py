"""A bag's camera topic as frames, with their truth and geometry."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.bags import frame_names
from augpod_ros.formats.bags.pairing import Partners, StampTally
from augpod_ros.formats.bags.reader import Bag, Stamped, open_bag
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.bit_depth import BitDepth
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.encodings import decode_depth, decode_image, is_depth
from augpod_ros.formats.core.frame_source import DamagedFrame, FrameSource, with_truth
from augpod_ros.formats.core.names import stamp_name
from augpod_ros.frames import Frame, RgbImage

_OUR_PICTURES = re.compile(r"annotated_image|(mask|instance)[^/]*(/compressed)?$")
_SURVEYED_FRAMES = 256


def bag_frames(
    path: Path,
    image_topic: str | None = None,
    truth_topic: str | None = None,
    *,
    pictures: bool = True,
    own_truth: bool = True,
    with_geometry: bool = False,
) -> FrameSource | None:
    """The frames of the camera topic, or failing that of the truth. None if it has neither."""
    bag = open_bag(path)
    images = bag.topics(messages.IMAGE, messages.COMPRESSED_IMAGE) if pictures else []
    depths = [topic for topic in images if _holds_depth(bag, topic)]
    cameras = [t for t in images if t not in depths and not _OUR_PICTURES.search(t.name)]
    image = bag.choose(images if image_topic else cameras, image_topic, "image", "--image-topic")
    truths = bag.topics(messages.TRUTH) if own_truth else []
    truth = bag.choose(
        truths if truth_topic else _nearest(truths, image), truth_topic, "truth", "--truth-topic"
    )
    leader = image or truth
    if leader is None:
        return None
    topics = _Topics(bag, leader, truth)
    if with_geometry and image:
        topics.depth = _only(_nearest(depths, image))
        topics.camera = _only(_nearest(bag.topics(messages.CAMERA_INFO), image))
    class_names = tuple(bag.first(truth).class_names) if truth else ()
    categories = frame_names.stored_categories(bag)
    return FrameSource(path, topics.frames, bag.count(leader), class_names, categories)


def stamped_partners(bag: Bag, topic: Topic) -> Partners:
    stamped = ((message.stamp_ns, message.raw) for message in bag.stamped(topic))
    return Partners(stamped, f"{bag.path}: {topic.name}")


@dataclass
class _Topics:
    bag: Bag
    leader: Topic  # each of its messages is a frame
    truth: Topic | None
    depth: Topic | None = None
    camera: Topic | None = None

    def frames(self) -> Iterator[Frame]:
        truths = stamped_partners(self.bag, self.truth) if self.truth else None
        names = Partners(frame_names.descriptions(self.bag), str(self.bag.path))
        depths, cameras = (_Follower(self.bag, topic) for topic in (self.depth, self.camera))
        repeats = StampTally()
        for message in self.bag.stamped(self.leader):
            stamp = message.stamp_ns
            name = stamp_name(stamp, repeats.add(stamp))
            frame = Frame(name, stamp_ns=stamp, frame_id=message.frame_id)
            if self.leader != self.truth:
                frame = replace(frame, read_image=partial(self._picture, message))
            if description := names.take(stamp):
                frame = frame_names.described(frame, description)
            if self.truth and truths and (raw := truths.take(stamp)):
                with located(self._place(self.truth, stamp)):
                    truth = messages.truth_from_message(self.bag.decode(self.truth, raw))
                frame = with_truth(frame, truth)
            yield self._with_geometry(frame, depths.at(stamp), cameras.at(stamp))
        if truths:
            truths.finish()

    def _picture(self, message: Stamped) -> RgbImage:
        try:
            return decode_image(self.bag.decode(self.leader, message.raw), self._bit_depth)
        except InputError as error:
            raise DamagedFrame(f"{self._place(self.leader, message.stamp_ns)}: {error}") from error

    @cached_property
    def _bit_depth(self) -> BitDepth:
        """From frames all over the recording, since the first may be dark."""
        depth, step = BitDepth(), self.bag.count(self.leader) // _SURVEYED_FRAMES + 1
        for raw in islice(self.bag.raw_messages(self.leader), 0, None, step):
            with suppress(InputError):
                decode_image(self.bag.decode(self.leader, raw), depth)
                if depth.bits in (0, 16):
                    break
        return depth

    def _with_geometry(self, frame: Frame, depth: Stamped | None, camera: Stamped | None) -> Frame:
        if self.depth and depth and depth.stamp_ns == frame.stamp_ns:
            with located(self._place(self.depth, depth.stamp_ns)):
                frame = replace(frame, depth=decode_depth(self.bag.decode(self.depth, depth.raw)))
        if self.camera and camera:
            with located(self._place(self.camera, camera.stamp_ns)):
                info = self.bag.decode(self.camera, camera.raw)
                frame = replace(frame, camera=messages.camera_from_message(info))
        return frame

    def _place(self, topic: Topic, stamp_ns: int) -> str:
        return f"{self.bag.path}: {topic.name} at {stamp_ns} ns"


class _Follower:
    """Walks a topic beside the frames. Depth is too large to keep until a frame asks for it."""

    def __init__(self, bag: Bag, topic: Topic | None) -> None:
        self._messages = bag.stamped(topic) if topic else iter(())
        self._current = next(self._messages, None)
        self._next = next(self._messages, None)
        self._was_given = False

    def at(self, stamp_ns: int) -> Stamped | None:
        """The last message no later than the stamp, or else the first. Repeats go in order."""
        while self._next and self._next.stamp_ns <= stamp_ns:
            if self._current and self._current.stamp_ns == stamp_ns and not self._was_given:
                break
            self._current, self._next = self._next, next(self._messages, None)
            self._was_given = False
        self._was_given = bool(self._current and self._current.stamp_ns == stamp_ns)
        return self._current


def _holds_depth(bag: Bag, topic: Topic) -> bool:
    with suppress(InputError):
        message = bag.first(topic)
        is_16_bit = getattr(message, "encoding", "") == "mono16"
        return is_depth(message) or (is_16_bit and "depth" in topic.name)
    return False


def _nearest(topics: list[Topic], image: Topic | None) -> list[Topic]:
    """Those that share the longest namespace with the image topic."""

    def shared(topic: Topic) -> int:
        pairs = zip(topic.name.split("/"), image.name.split("/") if image else (), strict=False)
        return next((count for count, (a, b) in enumerate(pairs) if a != b), 0)

    return [topic for topic in topics if shared(topic) == max(map(shared, topics))]


def _only(topics: list[Topic]) -> Topic | None:
    return topics[0] if len(topics) == 1 else None
