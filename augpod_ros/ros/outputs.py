"""One camera's publishers. Only `detections` is made when nobody subscribes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from augpod_ros.detections import Detections
from augpod_ros.formats.core.messages import (
    detections_2d_message,
    image_message,
)
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.drawing import draw_detections
from augpod_ros.imaging.geometry import Array
from augpod_ros.msg import ProbabilisticDetectionArray, TrackArray
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.messages.markers import no_markers
from augpod_ros.ros.messages.wire import detections_bytes
from augpod_ros.ros.topics import create_publisher

OUTPUT_TYPES = {
    "detections": ProbabilisticDetectionArray,
    "detections_2d": Detection2DArray,
    "detections_3d": Detection3DArray,
    "tracks": TrackArray,
    "obstacles": PointCloud2,
    "obstacles_clearing": PointCloud2,
    "annotated_image": Image,
    "instance_masks": Image,
    "markers": MarkerArray,
    "markers_3d": MarkerArray,
    "view/image": Image,
    "view/camera_info": CameraInfo,
    "view/markers": MarkerArray,
}


class Outputs:
    def __init__(self, node: Node, prefix: str) -> None:
        self._node = node
        self._publishers = {
            name: create_publisher(
                node, kind, prefix + name, QoSProfile(depth=2 if kind is Image else 10)
            )
            for name, kind in OUTPUT_TYPES.items()
        }
        self._on_screen: dict[str, Header] = {}  # the marker topics that have drawn something

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def wants(self, *names: str) -> bool:
        """Whether anyone subscribes to one of these."""
        return any(self._publishers[name].get_subscription_count() for name in names)

    def publish(self, name: str, build: Callable[[], Any]) -> None:
        if self.wants(name):
            message = build()
            self._publishers[name].publish(message)
            if isinstance(message, MarkerArray):
                self._on_screen[name] = message.markers[0].header

    def clear_markers(self, *names: str) -> None:
        """Take these topics' markers off the screen; by default, those of all."""
        for name in names or list(self._on_screen):
            if header := self._on_screen.pop(name, None):
                self._publishers[name].publish(no_markers(header))

    def publish_detections(
        self, header: Header, size: tuple[int, int], detections: Detections
    ) -> None:
        self._publishers["detections"].publish(detections_bytes(header, size, detections))
        self.publish("detections_2d", lambda: detections_2d_message(make, header, detections))

    def publish_pictures(
        self, header: Header, detections: Detections, image: RgbImage, velocities: Array | None
    ) -> None:
        if self.wants("annotated_image"):
            drawn = draw_detections(image, detections, velocities=velocities)
            self.publish("annotated_image", lambda: image_message(make, header, drawn, "rgb8"))
        if (masks := detections.masks) is not None and self.wants("instance_masks"):
            labels = np.zeros(image.shape[:2], np.uint16)
            for index in np.argsort(detections.scores, kind="stable"):  # the surest ends on top
                labels[masks[index]] = index + 1
            self.publish("instance_masks", lambda: image_message(make, header, labels, "mono16"))
