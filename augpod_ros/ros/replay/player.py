"""Playing frames through a live node, one at a time, so that none is dropped."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import (
    camera_message,
    detections_from_message,
    header_message,
    image_message,
    transforms_message,
)
from augpod_ros.formats.decoding import decoded
from augpod_ros.frames import Frame
from augpod_ros.msg import ProbabilisticDetectionArray
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.transforms import STATIC_TOPIC, TOPICS
from augpod_ros.world.transforms import Transform

_PATIENCE_SECONDS = 20.0  # a node reports once a second, even during an inference
_IDLE_REPORTS = 3
_IDLE_SECONDS = 3.0  # what that many fresh reports take
_ATTEMPTS = 3


class Player:
    """Sends a frame and waits for its result. The node's diagnostics tell slow from lost."""

    def __init__(
        self, node: Node, image_topic: str, check_alive: Callable[[], None] | None = None
    ) -> None:
        self._node, self._check_alive = node, check_alive
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._topic = node.resolve_topic_name(image_topic)
        self._images = node.create_publisher(Image, self._topic, 1)
        self._depths = node.create_publisher(Image, "depth", 1)
        self._cameras = node.create_publisher(
            CameraInfo,
            f"{self._topic.rpartition('/')[0]}/camera_info",
            QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
        )
        self._tf = {
            topic: node.create_publisher(TFMessage, topic, qos) for topic, qos in TOPICS.items()
        }
        self._sent_transforms: set[Transform] = set()
        # In this order: once a report arrives, the node has found both subscriptions.
        self._results = node.create_subscription(
            ProbabilisticDetectionArray, "detections", self._on_result, 10
        )
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 20)
        self._sent: Image | None = None
        self._result: ProbabilisticDetectionArray | None = None
        self._status: DiagnosticStatus | None = None
        self._idle_reports = 0
        self._heard_at = time.monotonic()

    def wait_for_node(self, seconds: float = math.inf) -> None:
        self._spin_until(lambda: self._status and self._images.get_subscription_count(), seconds)
        if self._node.count_publishers(self._topic) > 1:
            raise InputError(f"something else publishes {self._topic}; stop it for the replay")

    def play(
        self, frames: Iterable[Frame], paced: bool = False
    ) -> Iterator[tuple[Frame, Detections | None]]:
        """Each frame with the node's answer. While it works, the next frame is decoded."""
        flying: Frame | None = None
        clock = _Pace()
        for number, frame in enumerate(decoded(frames)):
            image = _image_message(frame, number)
            answered = [(flying, self._receive(flying))] if flying else []
            flying = None
            if image:
                if paced:
                    clock.wait_for(frame.stamp_ns)
                self._send(frame, image)
                flying = frame
            yield from answered
            if not image:
                yield frame, None
        if flying:
            yield flying, self._receive(flying)

    def _send(self, frame: Frame, image: Image) -> None:
        self._send_transforms(frame.transforms)
        if frame.camera:
            self._cameras.publish(camera_message(make, image.header, frame.camera))
        if frame.depth is not None and self._depths.get_subscription_count():
            self._depths.publish(image_message(make, image.header, frame.depth, "32FC1"))
        self._sent, self._result, self._idle_reports = image, None, 0
        self._images.publish(image)

    def _send_transforms(self, transforms: Iterable[Transform]) -> None:
        """Neighbouring frames share most of theirs. A robot's own TF is left undisturbed."""
        if self._node.count_publishers("/tf") > 1:
            return
        new = [item for item in transforms if item not in self._sent_transforms]
        self._sent_transforms = set(transforms)
        for topic, publisher in self._tf.items():
            if chosen := [item for item in new if item.static == (topic == STATIC_TOPIC)]:
                publisher.publish(transforms_message(make, chosen))

    def _receive(self, frame: Frame) -> Detections:
        for attempt in range(_ATTEMPTS):
            if attempt:
                self._send(frame, self._sent)
            self._wait_until_answered_or_lost()
            if self._result:
                return detections_from_message(self._result)
        said = self._status.message if self._status else "nothing"
        raise InputError(
            f"{frame.name}: no result on {self._results.topic_name}; the node says: {said}"
        )

    def _wait_until_answered_or_lost(self) -> None:
        self._heard_at = time.monotonic()
        # Old reports queue up while our caller is busy, and then arrive all at once.
        earliest_loss = self._heard_at + _IDLE_SECONDS

        def is_lost() -> bool:
            return self._idle_reports >= _IDLE_REPORTS and time.monotonic() >= earliest_loss

        self._spin_until(lambda: self._result or is_lost())

    def _on_result(self, message: ProbabilisticDetectionArray) -> None:
        if self._sent and message.header == self._sent.header:
            self._result = message

    def _on_report(self, report: DiagnosticArray) -> None:
        for status in report.status:
            values = {item.key: item.value for item in status.values}
            if status.hardware_id == self._topic and "frames_received" in values:
                ended = sum(int(values[f"frames_{e}"]) for e in ("published", "dropped", "failed"))
                idle = int(values["frames_received"]) == ended
                self._idle_reports = self._idle_reports + 1 if idle else 0
                self._status, self._heard_at = status, time.monotonic()

    def _spin_until(self, done: Callable[[], Any], patience: float = _PATIENCE_SECONDS) -> None:
        while not done():
            self._executor.spin_once(timeout_sec=0.1)
            if self._check_alive:
                self._check_alive()
            elif time.monotonic() - self._heard_at > patience:
                raise InputError(self._absence())

    def _absence(self) -> str:
        if self._status:
            return f"the node that read {self._topic} has stopped or was deactivated"
        domain = os.environ.get("ROS_DOMAIN_ID", "0")
        return (
            f"no active detector reads {self._topic} in ROS domain {domain}; "
            "check its namespace, and --node-image if its topic is remapped"
        )


class _Pace:
    """Holds frames back to the rate at which they were recorded."""

    _LONGEST_PAUSE = 1.0

    def __init__(self) -> None:
        self._last: tuple[float, int] | None = None

    def wait_for(self, stamp_ns: int | None) -> None:
        if stamp_ns is None:
            return
        if self._last:
            pause = min((stamp_ns - self._last[1]) / 1e9, self._LONGEST_PAUSE)
            time.sleep(max(self._last[0] + pause - time.monotonic(), 0))
        self._last = (time.monotonic(), stamp_ns)


def _image_message(frame: Frame, number: int) -> Image | None:
    if not frame.read_image:
        return None
    stamp = (number + 1) * 10**8 if frame.stamp_ns is None else frame.stamp_ns
    header = header_message(make, stamp, frame.frame_id or "camera")
    return image_message(make, header, frame.read_image(), "rgb8")
