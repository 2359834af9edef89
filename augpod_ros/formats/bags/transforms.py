"""A bag's /tf and /tf_static, as what each frame needs of them."""

import re
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import attrgetter

import numpy as np
from scipy.spatial.transform import Rotation

from augpod_ros.errors import InputError
from augpod_ros.formats.bags import realsense
from augpod_ros.formats.bags.cameras import first_messages, nearest
from augpod_ros.formats.bags.reader import Bag
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.core import messages
from augpod_ros.world.transforms import Rigid, Transform

_TYPES = (messages.TRANSFORMS, "tf/msg/tfMessage")
_REACH_NS = 10 * 10**9  # tf2's memory, and so the longest gap that it would bridge
_WINDOW = 256  # messages
_stamp = attrgetter("stamp_ns")


class FrameTransforms:
    """Walks TF beside the frames, in flat memory."""

    def __init__(self, bag: Bag, image: Topic) -> None:
        static = chain(_realsense_extrinsics(bag), *_read(bag, image, "tf_static"))
        self._static = tuple({item.child: item for item in static}.values())
        self._unread = _read(bag, image, "tf")
        self._window: deque[list[Transform]] = deque()
        self._samples: dict[str, list[Transform]] = defaultdict(list)  # by child, oldest first

    def at(self, stamp_ns: int) -> tuple[Transform, ...]:
        while self._is_due(stamp_ns):
            for item in self._window.popleft():
                if item.stamp_ns < stamp_ns + 2 * _REACH_NS:  # or else its clock is another
                    insort(self._samples[item.child], item, key=_stamp)
        around = []
        for child, samples in list(self._samples.items()):
            del samples[: bisect_left(samples, stamp_ns - _REACH_NS, key=_stamp)]
            after = bisect_right(samples, stamp_ns, key=_stamp)
            is_exact = after and samples[after - 1].stamp_ns == stamp_ns
            around += samples[max(after - 1, 0) : after + (not is_exact)]
            if not samples:
                del self._samples[child]
        return (*self._static, *around)

    def _is_due(self, stamp_ns: int) -> bool:
        """A publisher that dates its transforms ahead must not hold up the others."""
        self._window.extend(islice(self._unread, _WINDOW - len(self._window)))
        stamps = (message[0].stamp_ns - stamp_ns for message in self._window)
        return next(stamps, 2 * _REACH_NS) <= _REACH_NS or any(abs(s) <= _REACH_NS for s in stamps)


def _read(bag: Bag, image: Topic, name: str) -> Iterator[list[Transform]]:
    """A robot in a namespace may have a TF of its own."""
    named = [topic for topic in bag.topics(*_TYPES) if topic.name.rpartition("/")[2] == name]
    inside = [t for t in named if f"/{image.name.lstrip('/')}".startswith(_folder(t))]
    if not (topics := sorted(inside, key=_folder)[-1:] or nearest(named, image)):
        return
    if len(topics) > 1:
        names = " and ".join(topic.name for topic in topics)
        bag.warn(f"TF is left out, since {names} could each be that of {image.name}")
        return
    for raw in bag.raw_messages(topics[0]):
        try:
            items = bag.decode(topics[0], raw).transforms
        except InputError:
            bag.warn(f"damaged messages on {topics[0].name} are left out")
            continue
        if items:
            yield [Transform.from_message(item, name == "tf_static") for item in items]


def _realsense_extrinsics(bag: Bag) -> Iterator[Transform]:
    """Each message takes points from the device's reference into one stream's frame."""
    for topic in bag.topics("geometry_msgs/msg/Transform"):
        stream, found = realsense.frame_id(topic), re.search(r"/tf/(\d+)$", topic.name)
        if not (stream and found):
            continue
        for message in first_messages(bag, topic):
            at, turn = message.translation, message.rotation
            with suppress(ValueError):
                rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
                pose = Rigid(rotation, np.array([at.x, at.y, at.z])).inverse()
                yield pose.stamped(f"ref_{found[1]}", stream, 0, static=True)


def _folder(topic: Topic) -> str:
    return f"/{topic.name.lstrip('/')}".rpartition("/")[0] + "/"
