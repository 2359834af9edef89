"""Message definitions for rosbags. Ours come from the .msg files that ROS builds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from augpod_ros.common.paths import project_path
from augpod_ros.errors import InputError
from augpod_ros.formats.codecs.stream import VIDEO_TYPES
from augpod_ros.formats.core.messages import DETECTIONS_2D, IMAGE

_MESSAGE_FOLDERS = {"augpod_ros": "msg", "vision_msgs": "compat/vision_msgs/msg"}
# Bags from before Iron carry no definitions. Galactic's bytes read as today's do; Foxy's do not.
_FOXY_VISION_MSGS = {
    "BoundingBox2D": "geometry_msgs/Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesisWithPose": "string id; float64 score; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox2D bbox; sensor_msgs/Image source_img; bool is_tracking; string tracking_id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}
_VIDEO_FIELDS = (
    "std_msgs/Header header; int32 width; int32 height; string encoding; uint64 pts; uint8 flags; "
    "bool is_bigendian; uint8[] data",
    "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; string format",
)
_REALSENSE_TAIL = 4  # its recorder ends each Image with a number that the definition lacks


@dataclass(frozen=True)
class Topic:
    name: str
    type: str  # as in ROS 2: sensor_msgs/msg/Image
    definition: str = ""  # .msg text, where the bag has it
    is_ros1: bool = False

    def is_same(self, other: "Topic") -> bool:
        """Two publishers, or two files of a bag, may word the definition differently."""
        return (self.name, self.type, self.is_ros1) == (other.name, other.type, other.is_ros1)


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for package, folder in _MESSAGE_FOLDERS.items():
        for path in project_path(folder).glob("*.msg"):
            name = f"{package}/msg/{path.stem}"
            store.register(get_types_from_msg(path.read_text("utf-8"), name))
    for name, fields in zip(VIDEO_TYPES, _VIDEO_FIELDS, strict=True):
        store.register(get_types_from_msg(fields.replace("; ", "\n"), name))
    return store


def make(type_name: str, **fields: Any) -> Any:
    return typestore().types[type_name](**fields)


@cache
def deserialiser(topic: Topic) -> Callable[[bytes], Any]:
    stores = _stores(topic)
    tails = (0, _REALSENSE_TAIL) if topic.is_ros1 and topic.type == IMAGE else (0,)

    def deserialise(raw: bytes) -> Any:
        for store, tail in product(stores, tails):
            read = store.deserialize_ros1 if topic.is_ros1 else store.deserialize_cdr
            try:
                return read(memoryview(raw)[: len(raw) - tail], topic.type)
            except (SerdeError, TypesysError, KeyError):
                continue
        raise InputError(f"its {len(raw)} bytes are not a valid {topic.type} message")

    return deserialise


def _stores(topic: Topic) -> list[Typestore]:
    """The layouts that the topic's messages may have. The bag's own word comes first."""
    if topic.type.startswith(("sensor_msgs/", "std_msgs/", "geometry_msgs/", "tf2_msgs/")):
        return [get_typestore(Stores.ROS1_NOETIC if topic.is_ros1 else Stores.ROS2_HUMBLE)]
    stores = [] if topic.is_ros1 else [typestore()]
    if topic.definition and not (stores and topic.type in VIDEO_TYPES):
        own = get_typestore(Stores.EMPTY)
        try:
            own.register(get_types_from_msg(topic.definition, topic.type))
        except TypesysError as error:
            raise InputError(f"the bag's definition of {topic.type} is damaged") from error
        return [own, *stores]
    return [*stores, _foxy_store()] if topic.type == DETECTIONS_2D else stores


def _foxy_store() -> Typestore:
    store = get_typestore(Stores.ROS2_FOXY)
    for name, fields in _FOXY_VISION_MSGS.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    return store
