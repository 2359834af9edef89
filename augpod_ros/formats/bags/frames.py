"""A bag's camera topic as frames, with their truth and geometry."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.bags import frame_names
from augpod_ros.formats.bags.cameras import Cameras
from augpod_ros.formats.bags.pairing import Partners, StampTally, stamped_partners
from augpod_ros.formats.bags.pictures import Pictures, Shot
from augpod_ros.formats.bags.reader import Bag, open_bag, unreadable
from augpod_ros.formats.bags.recorded import has_detections
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import FrameSource, with_truth
from augpod_ros.formats.core.names import stamp_name
from augpod_ros.frames import Frame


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
    cameras = Cameras(bag)
    image = cameras.choose(image_topic) if pictures else None
    truths = bag.topics(messages.TRUTH) if own_truth else []
    if image and not truth_topic:
        truths = cameras.beside(image, truths)
    truth = bag.choose(truths, truth_topic, "truth", "--truth-topic")
    leader = image or truth
    for foreign in cameras.foreign() if pictures and not image_topic else ():
        # Stored detections can be scored without pictures.
        if leader is None and (own_truth or not has_detections(path)):
            raise InputError(f"{path}: {unreadable(foreign, 'image')}")
        # image_transport offers each camera in further forms, on topics under its name.
        if not (image and _parent(foreign) in (image.name, _parent(image))):
            bag.warn(unreadable(foreign, "image"))
    if leader is None:
        return None
    shots = Pictures(bag, leader)

    def stream() -> Iterator[Frame]:
        headers = ((message.stamp_ns, message.frame_id, None) for message in bag.stamped(leader))
        frames = _frames(bag, shots if image else headers, truth)
        if not (with_geometry and image):
            return frames
        from augpod_ros.formats.bags import geometry  # SciPy is slow to load

        return geometry.with_geometry(frames, bag, cameras, image)

    class_names = tuple(bag.first(truth).class_names) if truth else ()
    categories = frame_names.stored_categories(bag)
    return FrameSource(path, stream, bag.count(leader), class_names, categories)


def _parent(topic: Topic) -> str:
    return topic.name.rpartition("/")[0] or topic.name


def _frames(
    bag: Bag, shots: Iterable[Shot | tuple[int, str, None]], truth_topic: Topic | None
) -> Iterator[Frame]:
    truths = stamped_partners(bag, truth_topic) if truth_topic else None
    names, repeats = Partners(frame_names.descriptions(bag), str(bag.path)), StampTally()
    for stamp, frame_id, read_image in shots:
        name = stamp_name(stamp, repeats.add(stamp))
        frame = Frame(name, read_image, stamp_ns=stamp, frame_id=frame_id)
        if description := names.take(stamp):
            frame = frame_names.described(frame, description)
        if truth_topic and truths and (raw := truths.take(stamp)):
            with located(bag.place(truth_topic, stamp)):
                truth = messages.truth_from_message(bag.decode(truth_topic, raw))
                if description and truth_topic.name == frame_names.TRUTH_TOPIC:
                    truth = frame_names.with_track_ids(truth, description)
            frame = with_truth(frame, truth)
        yield frame
    if truths:
        truths.finish()
