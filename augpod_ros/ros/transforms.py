"""Listening to TF, only while someone needs it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import stamp_ns
from augpod_ros.ros.logs import Problems
from augpod_ros.ros.topics import waiting_messages
from augpod_ros.world.transform_buffer import LateTransform, MissingTransform, TransformBuffer
from augpod_ros.world.transforms import Rigid, Transform

STATIC_TOPIC = "/tf_static"
_DEPTH = 100  # as tf2's own listener has
TOPICS = {
    "/tf": QoSProfile(depth=_DEPTH),
    STATIC_TOPIC: QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}
_PATIENCE_SECONDS = 1.0


class TransformListener:
    """One for all cameras."""

    def __init__(self, node: Node) -> None:
        self.buffer = TransformBuffer()
        self.queues: list[TransformQueue] = []
        self._node = node
        self._subscriptions: dict[str, Subscription] = {}
        self._problems = Problems(node.get_logger())

    def listen(self, wanted: bool) -> None:
        if wanted and not self._subscriptions:
            self._subscriptions = {
                topic: self._node.create_subscription(
                    TFMessage, topic, partial(self._receive, topic), qos
                )
                for topic, qos in TOPICS.items()
            }
        while self._subscriptions and not wanted:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])

    def _receive(self, topic: str, first: TFMessage) -> None:
        # TF comes faster than frames do, so on a busy computer it would fall seconds behind them.
        messages = [first]
        if subscription := self._subscriptions.get(topic):
            messages += waiting_messages(subscription)
        for item in (item for message in messages for item in message.transforms):
            try:
                self.buffer.add(Transform.from_message(item, topic == STATIC_TOPIC))
            except InputError as error:
                self._problems.report("bad transform", f"{error}, so it is ignored")
        for queue in self.queues:
            queue.retry()


class _Request(NamedTuple):
    target: str
    header: Header
    callback: Callable[[Rigid], None]
    deadline: float


class TransformQueue:
    """One camera's results, waiting in order for TF to reach their stamps. Thread-safe."""

    def __init__(self, buffer: TransformBuffer, on_missing: Callable[[str], None]) -> None:
        self._buffer, self._on_missing = buffer, on_missing
        self._lock = threading.Lock()
        self._requests: deque[_Request] = deque()

    def ask(self, target: str, header: Header, callback: Callable[[Rigid], None]) -> None:
        """Call back now or soon with what takes the header's frame to `target`, or give up."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        self._requests.append(_Request(target, header, callback, deadline))
        self.retry()

    def retry(self) -> None:
        with self._lock:
            while self._requests:
                target, header, callback, deadline = self._requests[0]
                try:
                    rigid = self._buffer.lookup(target, header.frame_id, stamp_ns(header))
                except MissingTransform as error:
                    if isinstance(error, LateTransform) and time.monotonic() < deadline:
                        return
                    self._on_missing(str(error))
                else:
                    callback(rigid)
                self._requests.popleft()

    def clear(self) -> None:
        with self._lock:
            self._requests.clear()
