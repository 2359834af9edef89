"""What the shipped RViz layout reads, in the one form that RViz takes from every camera.

Its Camera display needs raw pictures, a CameraInfo that is sent again and again, and a fixed
frame that TF links to theirs.
"""

from contextlib import suppress

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import camera_message, image_message
from augpod_ros.frames import Camera, RgbImage
from augpod_ros.imaging.geometry import Array
from augpod_ros.ros.context import CameraContext
from augpod_ros.ros.messages.camera_info import display_camera
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.messages.markers import image_markers
from augpod_ros.ros.names import view_frame
from augpod_ros.ros.transforms import STATIC_TOPIC

_BASE = "base_link"
_NAMELESS = "camera"
_UPRIGHT = Quaternion(x=0.5, y=-0.5, z=0.5, w=0.5)  # x ahead and z up, in an optical frame
# RViz cannot hide a display from its 3D view alone, but this near the lens it is a speck there.
_MARKER_METRES = 0.03


class View:
    def __init__(self, context: CameraContext) -> None:
        self._context, self._node, self._outputs = context, context.node, context.outputs
        self._frame = view_frame(self._node.get_namespace(), context.prefix)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._anchors = self._node.create_publisher(TFMessage, STATIC_TOPIC, latched)
        self._parent = ""

    @property
    def wanted(self) -> bool:
        return self._outputs.wants("view/image", "view/camera_info", "view/markers")

    def close(self) -> None:
        self._node.destroy_publisher(self._anchors)

    def anchor(self, header: Header) -> None:
        """Hang our frame on the base or else the camera, so that the view follows the robot.

        A leaf disturbs no tree.
        """
        optical = _optical_frame(header)
        parent = _BASE if self._context.transforms.buffer.links(optical, _BASE) else optical
        if parent != self._parent:
            self._parent = parent
            link = TransformStamped(header=Header(frame_id=parent), child_frame_id=self._frame)
            if parent == optical:
                link.transform.rotation = _UPRIGHT
            self._anchors.publish(TFMessage(transforms=[link]))

    def publish(
        self,
        header: Header,
        detections: Detections,
        image: RgbImage,
        info: CameraInfo | None,
        velocities: Array | None,
    ) -> None:
        header = Header(stamp=header.stamp, frame_id=_optical_frame(header))
        camera = _camera(info, image.shape[1], image.shape[0])
        publish = self._outputs.publish
        publish("view/camera_info", lambda: camera_message(make, header, camera))
        publish("view/image", lambda: image_message(make, header, image, "rgb8"))
        publish(
            "view/markers",
            lambda: image_markers(
                header, detections, camera, np.zeros(3), _MARKER_METRES, velocities
            ),
        )


def _optical_frame(header: Header) -> str:
    return header.frame_id.lstrip("/") or _NAMELESS


def _camera(info: CameraInfo | None, width: int, height: int) -> Camera:
    """Markers fall on their pixels through any camera, so a made-up one does if none is known."""
    if info:
        with suppress(InputError):
            return display_camera(info, width, height)[0]
    matrix = np.array([[width, 0, (width - 1) / 2], [0, width, (height - 1) / 2], [0, 0, 1]])
    return Camera(width, height, matrix)
