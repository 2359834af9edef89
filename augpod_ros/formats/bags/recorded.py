"""Detections that were recorded in a bag: ours, or any detector's Detection2DArray."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.bags import frame_names
from augpod_ros.formats.bags.cameras import Cameras, first_messages
from augpod_ros.formats.bags.pairing import stamped_partners
from augpod_ros.formats.bags.reader import Bag, open_bag, unreadable
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.formats.core.names import NameIndex
from augpod_ros.frames import Frame


def has_detections(path: Path) -> bool:
    return bool(open_bag(path).topics(messages.DETECTIONS, messages.DETECTIONS_2D))


def recorded_pairs(
    frames: Iterable[Frame], path: Path, topic_name: str | None, names: Mapping[int, str] | None
) -> Iterator[Pair]:
    bag = open_bag(path)
    topic = _detections_topic(bag, topic_name)
    convert: Callable[[Any], Detections] = messages.detections_from_message
    if topic.type == messages.TRACKS:
        convert = messages.detections_from_tracks_message
    elif topic.type == messages.DETECTIONS_2D:
        names = names or _label_info(bag, topic)
        convert = partial(messages.detections_from_2d_message, names=names)
    partners, stamp_of = stamped_partners(bag, topic), _stamp_finder(bag)
    cameras = _cameras_by_frame_id(bag)
    for frame in frames:
        stamp = stamp_of(frame)
        if stamp is None or (raw := partners.take(stamp)) is None:
            yield frame, None
            continue
        with located(bag.place(topic, stamp)):
            message = bag.decode(topic, raw)
            _check_size(message, frame)
            _check_camera(message.header.frame_id, frame, cameras)
            detections = convert(message)
        yield frame, detections
    partners.finish()


def _detections_topic(bag: Bag, name: str | None) -> Topic:
    topics = bag.topics(messages.DETECTIONS, messages.DETECTIONS_2D)
    if name or not topics:
        topics += bag.topics(messages.TRACKS)
    if name is None:
        # Our node publishes each frame twice, and the Detection2DArray says less.
        repeats = {f"{topic.name}_2d" for topic in bag.topics(messages.DETECTIONS)}
        topics = [topic for topic in topics if topic.name not in repeats]
    topic = bag.choose(topics, name, "detections", "--detections-topic")
    if topic is None:
        for other in bag.counts:
            if re.search(r"detect|box|object", other.type, re.IGNORECASE):
                raise InputError(f"{bag.path}: {unreadable(other, 'detections')}")
        raise InputError(f"{bag.path}: no ProbabilisticDetectionArray or Detection2DArray topic")
    return topic


def _label_info(bag: Bag, detections: Topic) -> dict[int, str] | None:
    """The class names that were published beside the detections, or the only ones in the bag."""
    topics = bag.topics(messages.LABEL_INFO)
    namespace = detections.name.rpartition("/")[0]
    if len(bag.topics(messages.DETECTIONS_2D)) > 1 or len(topics) > 1:
        topics = [topic for topic in topics if topic.name.rpartition("/")[0] == namespace]
        # Ours names the classes of our own detections, not those of a neighbour's.
        if any(t.name == f"{namespace}/detections" for t in bag.topics(messages.DETECTIONS)):
            topics = [topic for topic in topics if topic.name != f"{namespace}/label_info"]
    if len(topics) != 1:
        return None
    return {item.class_id: item.class_name for item in bag.first(topics[0]).class_map}


def _stamp_finder(bag: Bag) -> Callable[[Frame], int | None]:
    """A dataset's frames have no stamps, but a bag of ours remembers which it gave them."""

    @cache
    def remembered() -> tuple[list[int], NameIndex]:
        entries = list(frame_names.descriptions(bag))
        if not entries:
            raise InputError(
                f"{bag.path}: its detections pair by header stamp, and the frames have none; "
                "give the bag that was played as the input"
            )
        names = (frame_names.described(Frame(""), text).name for _, text in entries)
        return [stamp for stamp, _ in entries], NameIndex(names)

    def stamp_of(frame: Frame) -> int | None:
        if frame.stamp_ns is not None:
            return frame.stamp_ns
        stamps, index = remembered()
        with located(bag.path):
            found = index.take(frame)
        return None if found is None else stamps[found]

    return stamp_of


def _cameras_by_frame_id(bag: Bag) -> dict[str, str]:
    firsts = ((topic, next(first_messages(bag, topic), None)) for topic in Cameras(bag).colours)
    return {getattr(m, "header", m).frame_id: topic.name for topic, m in firsts if m is not None}


def _check_camera(frame_id: str, frame: Frame, cameras: Mapping[str, str]) -> None:
    """The two cameras of a stereo pair have the same stamps and size."""
    if frame_id != frame.frame_id and {frame_id, frame.frame_id} <= cameras.keys() - {""}:
        raise InputError(
            f"detected in {cameras[frame_id]}, but the frames are those of "
            f"{cameras[frame.frame_id]}; choose another --image-topic or --detections-topic"
        )


def _check_size(message: Any, frame: Frame) -> None:
    size = (getattr(message, "image_width", 0), getattr(message, "image_height", 0))
    truth = frame.truth
    if truth and truth.objects and all(size) and size != (truth.width, truth.height):
        raise InputError(
            f"detected in a {size[0]}x{size[1]} image, but the labels are for "
            f"{truth.width}x{truth.height}"
        )
