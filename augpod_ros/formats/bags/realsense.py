"""What RealSense's own recorder keeps in other places than a ROS driver does."""

import re
from contextlib import suppress

from augpod_ros.formats.bags.cameras import first_messages
from augpod_ros.formats.bags.reader import Bag
from augpod_ros.formats.bags.types import Topic

_STREAM = re.compile(r"(?P<sensor>/device_\d+/sensor_\d+)/(?P<stream>\w+_\d+)/")


def frame_id(topic: Topic) -> str | None:
    """Its ROS 1 files use that field for a version number, the same for every stream."""
    found = _STREAM.match(topic.name)
    return found["stream"] if found and topic.is_ros1 else None


def millimetres_a_unit(bag: Bag, depth: Topic) -> float:
    """It stores the sensor's own numbers: tenths of a millimetre for a D405, for example."""
    if found := _STREAM.match(depth.name):
        for topic in bag.counts:
            if re.fullmatch(rf"{found['sensor']}/option/Depth.Units/value", topic.name):
                for message in first_messages(bag, topic):
                    with suppress(ValueError, TypeError, AttributeError):
                        if 0 < (metres := float(message.data)) < 1:
                            return round(1000 * metres, 6)
    return 1.0
