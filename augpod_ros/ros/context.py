"""What the parts that serve one camera have in common."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import Header

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.node_settings import NodeSettings
from augpod_ros.ros.logs import Problems
from augpod_ros.ros.names import camera_prefix
from augpod_ros.ros.outputs import Outputs
from augpod_ros.ros.parameters import Parameters
from augpod_ros.ros.transforms import TransformListener
from augpod_ros.tracking.tracks import Tracks

Size = tuple[int, int]  # width and height


@dataclass(frozen=True)
class Result:
    """What was found in one frame."""

    header: Header
    seconds: float  # the stamp, or the time of arrival for a camera that sets none
    size: Size
    detections: Detections
    tracks: Tracks | None = None  # as they stood after this frame


class CameraContext:
    def __init__(
        self, node: Node, name: str, parameters: Parameters, transforms: TransformListener
    ) -> None:
        self.node, self.parameters, self.transforms = node, parameters, transforms
        self.prefix = camera_prefix(name)
        try:
            validate_topic_name(f"{self.prefix}image")
        except InvalidTopicNameException as error:
            raise InputError(f"cameras: '{name}' cannot be part of a topic name") from error
        self.image_topic = self.topic("image")
        self.problems = Problems(node.get_logger())
        self.outputs = Outputs(node, self.prefix)

    @property
    def options(self) -> NodeSettings:
        return self.parameters.node_settings

    def topic(self, name: str) -> str:
        """The full name of one of this camera's topics."""
        topic: str = self.node.resolve_topic_name(self.prefix + name)
        return topic

    def optional(self, output: str) -> AbstractContextManager[None]:
        return self.problems.optional(output, self.image_topic)
