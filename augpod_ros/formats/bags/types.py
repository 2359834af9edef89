"""Message definitions for rosbags. Ours come from the .msg files that ROS builds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from augpod_ros.common.paths import project_path
from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import DETECTIONS_2D

_MESSAGE_FOLDERS = {"augpod_ros": "msg", "vision_msgs": "compat/vision_msgs/msg"}
# Bags from before Iron carry no definitions. Galactic's bytes read as today's do; Foxy's do not.
_FOXY_VISION_MSGS = {
    "BoundingBox2D": "geometry_msgs/Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesisWithPose": "string id; float64 score; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox2D bbox; sensor_msgs/Image source_img; bool is_tracking; string tracking_id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}


@dataclass(frozen=True)
class Topic:
    name: str
    type: str  # as in ROS 2: sensor_msgs/msg/Image
    definition: str = ""  # .msg text, where the bag has it
    is_ros1: bool = False


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for package, folder in _MESSAGE_FOLDERS.items():
        for path in project_path(folder).glob("*.msg"):
            name = f"{package}/msg/{path.stem}"
            store.register(get_types_from_msg(path.read_text("utf-8"), name))
    return store


def make(type_name: str, **fields: Any) -> Any:
    return typestore().types[type_name](**fields)


@cache
def deserialiser(topic: Topic) -> Callable[[bytes], Any]:
    stores = _stores(topic)

    def deserialise(raw: bytes) -> Any:
        for store in stores:
            read = store.deserialize_ros1 if topic.is_ros1 else store.deserialize_cdr
            try:
                return read(memoryview(raw), topic.type)
            except (SerdeError, TypesysError, KeyError):
                continue
        raise InputError(f"its {len(raw)} bytes are not a valid {topic.type} message")

    return deserialise


def _stores(topic: Topic) -> list[Typestore]:
    """The layouts that the topic's messages may have. The bag's own word comes first."""
    if topic.type.startswith(("sensor_msgs/", "std_msgs/")):
        return [get_typestore(Stores.ROS1_NOETIC if topic.is_ros1 else Stores.ROS2_HUMBLE)]
    stores = [] if topic.is_ros1 else [typestore()]
    if topic.definition:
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
