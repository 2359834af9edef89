"""One camera's way into the node: its subscriptions, and what is known of its health."""

import math
import time
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from augpod_ros.formats.core.messages import stamp_ns
from augpod_ros.ros.context import CameraContext, Size
from augpod_ros.ros.diagnostics import FrameCounts, camera_status
from augpod_ros.ros.logs import describe
from augpod_ros.ros.messages.decoders import CameraDecoder, Decoder, ReadImage, camera_types
from augpod_ros.ros.results import Results
from augpod_ros.ros.topics import FollowingSubscription
from augpod_ros.ros.tracking import REORDERED_SECONDS
from augpod_ros.tracking.motion import Motion

_TRANSPORTS = ("compressed", "ffmpeg", "foxglove")
# Pictures tell tracks of the camera's motion, which is worth it only while frames are skipped.
_SKIPPING_SECONDS = 2.0


class Picture(NamedTuple):
    """A frame that has arrived, and is not yet decoded."""

    header: Header
    arrival: float
    size: Size | None  # a compressed one does not say
    read: ReadImage


def seconds_of(header: Header, arrival: float) -> float:
    """Tracks need a clock that runs, even if the camera sets no stamps."""
    return stamp_ns(header) / 1e9 or arrival


def _is_quick_to_read(message: Any) -> bool:
    """Decompressing, or finding how many of 16 bits are in use, is work for the worker alone."""
    return isinstance(message, Image) and "16" not in message.encoding


class CameraStream(ABC):
    """A subclass says where the detections come from."""

    def __init__(self, context: CameraContext, decode: Decoder, motion: Motion | None) -> None:
        self._context, self._problems = context, context.problems
        self.topic = context.image_topic  # the one whose messages are answered
        self._counts = FrameCounts()
        self._decoder = CameraDecoder(decode)
        self._results = Results(context, motion)
        self._info: CameraInfo | None = None
        self._last_stamp = 0
        self._skipped_at = -math.inf  # the arrival of the last frame that replaced a waiting one
        topics = [self.topic, *(f"{self.topic}/{transport}" for transport in _TRANSPORTS)]
        self._images = FollowingSubscription(context.node, topics, camera_types(), self._on_image)
        self._infos = FollowingSubscription(
            context.node, self._info_topics(), [CameraInfo], self._on_info
        )

    @property
    def wants_transforms(self) -> bool:
        return bool(self._context.options.target_frame) or self._results.view.wanted

    def listen(self) -> None:
        self._infos.follow()
        self._results.positions.listen()
        self._images.follow()

    def stop_listening(self) -> None:
        self._images.close()
        self._infos.close()
        self._results.stop()
        self._counts.drop_waiting()  # with the worker stopped, they will never be answered

    def close(self) -> None:
        self._results.close()

    def watch(self) -> None:
        """Follow the publishers, and say what is missing."""
        self.listen()
        outputs = self._context.outputs
        if silence := self._silence():
            self._problems.report("no input", silence)
            outputs.clear_markers()
            return
        if outputs.wants("instance_masks") and not self._has_masks():
            self._problems.mention_once("masks", "instance_masks is silent: this model has none")
        wants_info = outputs.wants("markers") or self._results.positions.wanted
        if wants_info and not self._info and (reason := self._infos.silence()):
            self._problems.report("no info", f"markers and positions need CameraInfo: {reason}")
        self._results.watch()

    def status(self, node_name: str) -> DiagnosticStatus:
        values = self._counts.report()
        if slowness := self._counts.slowness(self._context.options):
            self._problems.report("slow", f"{self.topic}: {slowness}")
        return camera_status(node_name, self.topic, values, self._problems.current())

    @abstractmethod
    def _on_picture(self, picture: Picture) -> None: ...

    @abstractmethod
    def _silence(self) -> str | None:
        """Why nothing has come to be answered for a while."""

    def _has_masks(self) -> bool:
        return False

    def _count_result(self, header: Header, arrival: float) -> None:
        age = (self._context.node.get_clock().now().nanoseconds - stamp_ns(header)) / 1e9
        self._counts.add_result(time.monotonic() - arrival, age)

    def _count_failure(self, error: Exception) -> None:
        self._counts.failed += 1
        self._problems.report("frame lost", f"{self.topic}: frame lost: {describe(error)}")
        self._context.outputs.clear_markers()

    def _info_topics(self) -> list[str]:
        """Unless it is remapped, CameraInfo is first sought beside the image, as drivers put it."""
        name = f"{self._context.prefix}camera_info"
        resolved = self._context.topic("camera_info")
        if resolved != self._context.node.resolve_topic_name(name, only_expand=True):
            return [resolved]
        folder, _, last = self.topic.rpartition("/")
        if last in _TRANSPORTS:
            folder = folder.rpartition("/")[0]
        return [f"{folder}/camera_info", resolved]

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_image(self, message: Any) -> None:
        arrival = time.monotonic()
        size = (message.width, message.height) if isinstance(message, Image) else None
        for header, read in self._decoder.accept(message):
            if arrival - self._skipped_at < _SKIPPING_SECONDS and _is_quick_to_read(message):
                self._results.see(read, seconds_of(header, arrival))
            self._on_frame(header, arrival, size, self._context.image_topic)
            self._on_picture(Picture(header, arrival, size, read))

    def _on_frame(self, header: Header, arrival: float, size: Size | None, topic: str) -> None:
        stamp = stamp_ns(header)
        if not stamp:
            self._problems.mention_once("stamp", f"{topic} has zero stamps; results copy them")
        elif stamp < self._last_stamp:
            self._problems.report("jump", f"{topic}: time jumped back; carrying on")
            if self._last_stamp - stamp > REORDERED_SECONDS * 1e9:
                self._context.transforms.buffer.forget_moving()
        self._last_stamp = stamp
        if not header.frame_id:
            self._problems.mention_once(
                "frame", f"{topic} has an empty frame_id, so RViz cannot place the markers"
            )
        self._results.predict(header, seconds_of(header, arrival), size)
        if self._results.view.wanted:
            self._results.view.anchor(header)
