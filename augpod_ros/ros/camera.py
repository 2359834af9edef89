"""One camera's road through the node: its subscriptions, its frames and its results."""

import re
import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.encodings import decode_depth
from augpod_ros.formats.core.messages import stamp_ns
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.geometry import locate
from augpod_ros.ros.depth import DepthMatcher
from augpod_ros.ros.diagnostics import FrameCounts, camera_status
from augpod_ros.ros.logs import Problems, describe
from augpod_ros.ros.messages.camera_info import display_camera, physical_camera
from augpod_ros.ros.messages.decoders import Decoder
from augpod_ros.ros.outputs import Outputs
from augpod_ros.ros.parameters import Parameters
from augpod_ros.ros.topics import FollowingSubscription
from augpod_ros.ros.worker import DetectorBroken, Worker


class CameraStream:
    def __init__(
        self, node: Node, name: str, parameters: Parameters, decode: Decoder, worker: Worker
    ) -> None:
        prefix = _topic_prefix(name)
        self._node, self._parameters, self._decode, self._worker = node, parameters, decode, worker
        self.topic: str = node.resolve_topic_name(f"{prefix}image")
        self._counts = FrameCounts()
        self._problems = Problems(node.get_logger())
        self._outputs = Outputs(node, prefix)
        self._matcher = DepthMatcher()
        self._info: CameraInfo | None = None
        self._header = Header()  # of the latest frame
        self._images = FollowingSubscription(
            node, [self.topic, f"{self.topic}/compressed"], [Image, CompressedImage], self._on_image
        )
        self._infos = FollowingSubscription(
            node, self._info_topics(f"{prefix}camera_info"), [CameraInfo], self._on_info
        )
        self._depth_topic = node.resolve_topic_name(f"{prefix}depth")
        self._depths = FollowingSubscription(node, [self._depth_topic], [Image], self._on_depth)

    def listen(self) -> None:
        self._infos.follow()
        if self._outputs.wants_positions:
            self._depths.follow()
        else:
            self._depths.close()
            self._matcher.clear()
        self._images.follow()

    def stop_listening(self) -> None:
        for subscription in (self._images, self._infos, self._depths):
            subscription.close()
        self._matcher.clear()
        # With the worker stopped, a frame that was still waiting will never be answered.
        counts = self._counts
        counts.dropped = counts.received - counts.published - counts.failed

    def close(self) -> None:
        self._outputs.close()

    def watch(self) -> None:
        """Follow the publishers, and say what is missing."""
        self.listen()
        if reason := self._images.silence():
            self._problems.report("no images", f"no images: {reason}")
            return
        if self._outputs.wants_masks(in_picture=False) and not self._worker.detector.has_masks:
            self._problems.mention_once("masks", "instance_masks is silent: this model has none")
        wants_info = self._outputs.wants_markers or self._outputs.wants_positions
        if wants_info and not self._info and (reason := self._infos.silence()):
            self._problems.report("no info", f"markers and positions need CameraInfo: {reason}")
        if unmatched := self._matcher.take_unmatched():
            self._outputs.clear_ellipsoids(self._header)
            reason = self._depths.silence() or f"{self._depth_topic}: {unmatched}"
            self._problems.report("no depth", f"positions need depth: {reason}")

    def status(self, node_name: str) -> DiagnosticStatus:
        return camera_status(node_name, self.topic, self._counts, self._problems.current())

    def _info_topics(self, name: str) -> list[str]:
        """Unless it is remapped, CameraInfo is also sought beside the image, as drivers put it."""
        resolved = self._node.resolve_topic_name(name)
        if resolved != self._node.resolve_topic_name(name, only_expand=True):
            return [resolved]
        folder = self.topic.removesuffix("/compressed").rpartition("/")[0]
        return [f"{folder}/camera_info", resolved]

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_depth(self, depth: Image) -> None:
        self._matcher.add(depth)

    def _on_image(self, message: Any) -> None:
        self._counts.received += 1
        self._counts.dropped += self._worker.offer(
            self, partial(self._process, message, time.monotonic())
        )
        header = message.header
        if not stamp_ns(header):
            self._problems.mention_once("stamp", f"{self.topic} has zero stamps; results copy them")
        elif stamp_ns(header) < stamp_ns(self._header):
            self._problems.report("jump", f"{self.topic}: time jumped back; carrying on")
        if not header.frame_id:
            self._problems.mention_once(
                "frame", f"{self.topic} has an empty frame_id, so RViz cannot place the markers"
            )
        self._header = header

    def _process(self, message: Any, arrival: float) -> None:
        """Runs in the worker's thread."""
        header, outputs, options = message.header, self._outputs, self._parameters.node_settings
        locating = outputs.wants_positions
        request = self._matcher.expect(header, options.depth_tolerance) if locating else None
        masks = locating or outputs.wants_masks(in_picture=self._parameters.settings.masks)
        masks &= self._worker.detector.has_masks
        try:
            image = self._decode(message)
            detections = self._worker.detect(image, masks)
            outputs.publish_detections(header, detections, image)
        except DetectorBroken:
            raise
        except Exception as error:
            self._counts.failed += 1
            self._problems.report("frame lost", f"{self.topic}: frame lost: {describe(error)}")
            return
        age = (self._node.get_clock().now().nanoseconds - stamp_ns(header)) / 1e9
        self._counts.add_result(time.monotonic() - arrival, age)
        self._extra("picture", outputs.publish_pictures, header, detections, image)
        if self._info and outputs.wants_markers:
            self._extra("markers", self._publish_markers, header, detections, image)
        if self._info and request:
            publish = partial(self._publish_positions, header, detections, image)
            self._matcher.deliver(request, partial(self._extra, "positions", publish))

    def _extra(self, name: str, publish: Any, *arguments: Any) -> None:
        """A fault in one optional output must not cost the others."""
        try:
            publish(*arguments)
        except Exception as error:
            self._problems.report(name, f"{self.topic}: no {name}: {describe(error)}")

    def _publish_markers(self, header: Header, detections: Detections, image: RgbImage) -> None:
        camera, origin = display_camera(self._info, image.shape[1], image.shape[0])
        distance = self._parameters.node_settings.marker_distance
        self._outputs.publish_markers(header, detections, camera, origin, distance)

    def _publish_positions(
        self, header: Header, detections: Detections, image: RgbImage, depth: Image
    ) -> None:
        options = self._parameters.node_settings
        rectified = options.rectified
        if rectified is None:
            rectified = bool(re.search(r"[/_]rect", self.topic))
        frames = {header.frame_id.lstrip("/"), depth.header.frame_id.lstrip("/")}
        if len(frames - {""}) > 1:
            self._problems.mention_once(
                "depth frame",
                f"{self._depth_topic} is in frame '{depth.header.frame_id}' and {self.topic} in "
                f"'{header.frame_id}'; positions are right only if the two are aligned",
            )
        camera = physical_camera(self._info, image.shape[1], image.shape[0], rectified)
        positions = locate(detections, decode_depth(depth), camera, options.depth_noise)
        self._outputs.publish_positions(header, detections, positions)


def _topic_prefix(camera_name: str) -> str:
    prefix = f"{camera_name.rstrip('/')}/" if camera_name else ""
    try:
        validate_topic_name(f"{prefix}image")
    except InvalidTopicNameException as error:
        raise InputError(f"cameras: '{camera_name}' cannot be part of a topic name") from error
    return prefix
