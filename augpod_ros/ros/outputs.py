"""One camera's publishers. Only `detections` is made when nobody subscribes."""

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from augpod_ros.detections import Detections
from augpod_ros.formats.core.messages import (
    detections_2d_message,
    detections_message,
    image_message,
)
from augpod_ros.frames import Camera, RgbImage
from augpod_ros.imaging.drawing import draw_detections
from augpod_ros.imaging.geometry import Array, Position
from augpod_ros.msg import ProbabilisticDetectionArray
from augpod_ros.ros.messages.conversions import detections_3d_message, make
from augpod_ros.ros.messages.markers import ellipsoid_markers, image_markers, no_markers
from augpod_ros.ros.topics import create_publisher

OUTPUT_TYPES = {
    "detections": ProbabilisticDetectionArray,
    "detections_2d": Detection2DArray,
    "detections_3d": Detection3DArray,
    "annotated_image": Image,
    "instance_masks": Image,
    "markers": MarkerArray,
    "markers_3d": MarkerArray,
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

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    @property
    def wants_markers(self) -> bool:
        return self._wanted("markers")

    @property
    def wants_positions(self) -> bool:
        return self._wanted("detections_3d") or self._wanted("markers_3d")

    def wants_masks(self, in_picture: bool) -> bool:
        return self._wanted("instance_masks") or (in_picture and self._wanted("annotated_image"))

    def publish_detections(self, header: Header, detections: Detections, image: RgbImage) -> None:
        height, width = image.shape[:2]
        self._publish("detections", detections_message(make, header, detections, width, height))
        if self._wanted("detections_2d"):
            self._publish("detections_2d", detections_2d_message(make, header, detections))

    def publish_pictures(self, header: Header, detections: Detections, image: RgbImage) -> None:
        if self._wanted("annotated_image"):
            picture = draw_detections(image, detections)
            self._publish("annotated_image", image_message(make, header, picture, "rgb8"))
        if self._wanted("instance_masks") and detections.masks is not None:
            labels = np.zeros(image.shape[:2], np.uint16)
            for index in np.argsort(detections.scores, kind="stable"):  # the surest ends on top
                labels[detections.masks[index]] = index + 1
            self._publish("instance_masks", image_message(make, header, labels, "mono16"))

    def publish_markers(
        self, header: Header, detections: Detections, camera: Camera, origin: Array, distance: float
    ) -> None:
        self._publish("markers", image_markers(header, detections, camera, origin, distance))

    def publish_positions(
        self, header: Header, detections: Detections, positions: list[Position]
    ) -> None:
        if self._wanted("detections_3d"):
            self._publish("detections_3d", detections_3d_message(header, detections, positions))
        if self._wanted("markers_3d"):
            self._publish("markers_3d", ellipsoid_markers(header, detections, positions))

    def clear_ellipsoids(self, header: Header) -> None:
        self._publish("markers_3d", no_markers(header))

    def _wanted(self, name: str) -> bool:
        return self._publishers[name].get_subscription_count() > 0

    def _publish(self, name: str, message: object) -> None:
        self._publishers[name].publish(message)
