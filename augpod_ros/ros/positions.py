"""One camera's results in 3D: its depth subscription, and what is published from it."""

import re

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from augpod_ros.detections import Detections
from augpod_ros.formats.core.encodings import decode_depth
from augpod_ros.imaging.geometry import locate
from augpod_ros.ros.depth import DepthMatcher, DepthRequest
from augpod_ros.ros.logs import Problems
from augpod_ros.ros.messages.camera_info import physical_camera
from augpod_ros.ros.messages.conversions import detections_3d_message
from augpod_ros.ros.messages.markers import ellipsoid_markers
from augpod_ros.ros.outputs import Outputs
from augpod_ros.ros.parameters import Parameters
from augpod_ros.ros.topics import FollowingSubscription

_NEEDING_DEPTH = ("detections_3d",)
_USING_DEPTH = ("markers_3d",)  # RViz subscribes whether or not the camera has depth


class Positions:
    def __init__(
        self,
        node: Node,
        prefix: str,
        parameters: Parameters,
        outputs: Outputs,
        problems: Problems,
    ) -> None:
        self._node, self._parameters = node, parameters
        self._outputs, self._problems = outputs, problems
        self._image_topic = node.resolve_topic_name(f"{prefix}image")
        self._topic = node.resolve_topic_name(f"{prefix}depth")
        self._matcher = DepthMatcher()
        self._topics = [self._topic, f"{self._topic}/compressedDepth"]
        self._depths = FollowingSubscription(
            node, self._topics, [Image, CompressedImage], self._matcher.add
        )

    @property
    def needed(self) -> bool:
        """Someone acts on positions, so they are worth masks, and their absence a warning."""
        return self._outputs.wants(*_NEEDING_DEPTH)

    @property
    def wanted(self) -> bool:
        return self.needed or (
            self._outputs.wants(*_USING_DEPTH)
            and any(map(self._node.count_publishers, self._topics))
        )

    def listen(self) -> None:
        if self.wanted:
            self._depths.follow()
        else:
            self.stop_listening()

    def stop_listening(self) -> None:
        self._depths.close()
        self._matcher.clear()
        self._outputs.clear_markers("markers_3d")

    def watch(self) -> None:
        if unmatched := self._matcher.take_unmatched():
            self._outputs.clear_markers("markers_3d")
            reason = self._depths.silence() or f"{self._topic}: {unmatched}"
            self._problems.report("no depth", f"positions need depth: {reason}")

    def expect(self, header: Header) -> DepthRequest | None:
        """Start looking for a frame's depth, before the inference."""
        tolerance = self._parameters.node_settings.depth_tolerance
        return self._matcher.expect(header, tolerance) if self.wanted else None

    def deliver(
        self,
        request: DepthRequest,
        header: Header,
        detections: Detections,
        size: tuple[int, int],
        info: CameraInfo,
    ) -> None:
        """Publish now, or when the frame's depth comes."""

        def publish(depth: Image) -> None:
            with self._problems.optional("positions", self._image_topic):
                self._publish(header, detections, size, info, depth)

        self._matcher.deliver(request, publish)

    def _publish(
        self,
        header: Header,
        detections: Detections,
        size: tuple[int, int],
        info: CameraInfo,
        depth: Image,
    ) -> None:
        options = self._parameters.node_settings
        rectified = options.rectified
        if rectified is None:
            rectified = bool(re.search(r"[/_]rect", self._image_topic))
        frames = {header.frame_id.lstrip("/"), depth.header.frame_id.lstrip("/")}
        if len(frames - {""}) > 1:
            self._problems.mention_once(
                "depth frame",
                f"{self._topic} is in frame '{depth.header.frame_id}' and {self._image_topic} in "
                f"'{header.frame_id}'; positions are right only if the two are aligned",
            )
        camera = physical_camera(info, *size, rectified)
        positions = locate(detections, decode_depth(depth), camera, options.depth_noise)
        found = header, detections, positions
        self._outputs.publish("detections_3d", lambda: detections_3d_message(*found))
        self._outputs.publish("markers_3d", lambda: ellipsoid_markers(*found))
