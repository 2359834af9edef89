"""One camera's road through the node: its subscriptions, its frames and its results."""

import time
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import stamp_ns
from augpod_ros.frames import RgbImage
from augpod_ros.ros.diagnostics import FrameCounts, camera_status
from augpod_ros.ros.logs import Problems, describe
from augpod_ros.ros.messages.camera_info import display_camera
from augpod_ros.ros.messages.decoders import CameraDecoder, Decoder, ReadImage, camera_types
from augpod_ros.ros.messages.markers import image_markers
from augpod_ros.ros.names import camera_prefix
from augpod_ros.ros.outputs import Outputs
from augpod_ros.ros.parameters import Parameters
from augpod_ros.ros.positions import Positions
from augpod_ros.ros.topics import FollowingSubscription
from augpod_ros.ros.transforms import TransformListener
from augpod_ros.ros.view import View
from augpod_ros.ros.worker import DetectorBroken, Worker

_TRANSPORTS = ("compressed", "ffmpeg", "foxglove")


class CameraStream:
    def __init__(
        self,
        node: Node,
        name: str,
        parameters: Parameters,
        decode: Decoder,
        worker: Worker,
        transforms: TransformListener,
    ) -> None:
        prefix = _topic_prefix(name)
        self._node, self._parameters, self._worker = node, parameters, worker
        self._decoder = CameraDecoder(decode)
        self.topic: str = node.resolve_topic_name(f"{prefix}image")
        self._counts = FrameCounts()
        self._problems = Problems(node.get_logger())
        self._outputs = Outputs(node, prefix)
        self._positions = Positions(node, prefix, parameters, self._outputs, self._problems)
        self._view = View(node, prefix, self._outputs, transforms)
        self._info: CameraInfo | None = None
        self._header = Header()  # of the latest frame
        topics = [self.topic, *(f"{self.topic}/{transport}" for transport in _TRANSPORTS)]
        self._images = FollowingSubscription(node, topics, camera_types(), self._on_image)
        self._infos = FollowingSubscription(
            node, self._info_topics(f"{prefix}camera_info"), [CameraInfo], self._on_info
        )

    @property
    def wants_transforms(self) -> bool:
        return self._view.wanted

    def listen(self) -> None:
        self._infos.follow()
        self._positions.listen()
        self._images.follow()

    def stop_listening(self) -> None:
        self._images.close()
        self._infos.close()
        self._positions.stop_listening()
        self._outputs.clear_markers()
        # With the worker stopped, a frame that was still waiting will never be answered.
        counts = self._counts
        counts.dropped = counts.received - counts.published - counts.failed

    def close(self) -> None:
        self._outputs.close()
        self._view.close()

    def watch(self) -> None:
        """Follow the publishers, and say what is missing."""
        self.listen()
        if reason := self._images.silence():
            self._problems.report("no images", f"no images: {reason}")
            self._outputs.clear_markers()
            return
        if self._outputs.wants("instance_masks") and not self._worker.detector.has_masks:
            self._problems.mention_once("masks", "instance_masks is silent: this model has none")
        wants_info = self._outputs.wants("markers") or self._positions.wanted
        if wants_info and not self._info and (reason := self._infos.silence()):
            self._problems.report("no info", f"markers and positions need CameraInfo: {reason}")
        self._positions.watch()

    def status(self, node_name: str) -> DiagnosticStatus:
        return camera_status(node_name, self.topic, self._counts, self._problems.current())

    def _info_topics(self, name: str) -> list[str]:
        """Unless it is remapped, CameraInfo is also sought beside the image, as drivers put it."""
        resolved = self._node.resolve_topic_name(name)
        if resolved != self._node.resolve_topic_name(name, only_expand=True):
            return [resolved]
        folder, _, last = self.topic.rpartition("/")
        if last in _TRANSPORTS:
            folder = folder.rpartition("/")[0]
        return [f"{folder}/camera_info", resolved]

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_image(self, message: Any) -> None:
        for header, read in self._decoder.accept(message):
            self._on_frame(header, read)

    def _on_frame(self, header: Header, read: ReadImage) -> None:
        self._counts.received += 1
        self._counts.dropped += self._worker.offer(
            self, partial(self._process, header, read, time.monotonic())
        )
        if not stamp_ns(header):
            self._problems.mention_once("stamp", f"{self.topic} has zero stamps; results copy them")
        elif stamp_ns(header) < stamp_ns(self._header):
            self._problems.report("jump", f"{self.topic}: time jumped back; carrying on")
        if self._view.wanted:
            self._view.anchor(header)
        if not header.frame_id:
            self._problems.mention_once(
                "frame", f"{self.topic} has an empty frame_id, so RViz cannot place the markers"
            )
        self._header = header

    def _process(self, header: Header, read: ReadImage, arrival: float) -> None:
        """Runs in the worker's thread."""
        outputs = self._outputs
        request = self._positions.expect(header)
        try:
            image = read()
            detections = self._worker.detect(image, self._wants_masks())
            outputs.publish_detections(header, detections, image)
        except DetectorBroken:
            raise
        except Exception as error:
            self._counts.failed += 1
            self._problems.report("frame lost", f"{self.topic}: frame lost: {describe(error)}")
            outputs.clear_markers()
            return
        age = (self._node.get_clock().now().nanoseconds - stamp_ns(header)) / 1e9
        self._counts.add_result(time.monotonic() - arrival, age)
        if self._info and request:
            size = image.shape[1], image.shape[0]
            self._positions.deliver(request, header, detections, size, self._info)
        self._show(header, detections, image)

    def _wants_masks(self) -> bool:
        asked = self._parameters.settings.masks
        return self._worker.detector.has_masks and (
            self._positions.needed
            or self._outputs.wants("instance_masks")
            or (asked and (self._outputs.wants("annotated_image") or self._positions.wanted))
        )

    def _show(self, header: Header, detections: Detections, image: RgbImage) -> None:
        optional = partial(self._problems.optional, topic=self.topic)
        with optional("picture"):
            self._outputs.publish_pictures(header, detections, image)
        if self._view.wanted:
            with optional("view"):
                self._view.publish(header, detections, image, self._info)
        if self._info and self._outputs.wants("markers"):
            with optional("markers"):
                camera, origin = display_camera(self._info, image.shape[1], image.shape[0])
                distance = self._parameters.node_settings.marker_distance
                self._outputs.publish(
                    "markers", lambda: image_markers(header, detections, camera, origin, distance)
                )


def _topic_prefix(camera_name: str) -> str:
    prefix = camera_prefix(camera_name)
    try:
        validate_topic_name(f"{prefix}image")
    except InvalidTopicNameException as error:
        raise InputError(f"cameras: '{camera_name}' cannot be part of a topic name") from error
    return prefix
