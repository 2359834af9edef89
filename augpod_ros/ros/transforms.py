"""Listening to TF, only while someone needs it."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

STATIC_TOPIC = "/tf_static"
_DEPTH = 100  # as tf2's own listener has
_TOPICS = {
    "/tf": QoSProfile(depth=_DEPTH),
    STATIC_TOPIC: QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


class TransformListener:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._subscriptions: list[Subscription] = []
        self._parents: dict[str, str] = {}

    def listen(self, wanted: bool) -> None:
        if wanted and not self._subscriptions:
            self._subscriptions = [
                self._node.create_subscription(TFMessage, topic, self._receive, qos)
                for topic, qos in _TOPICS.items()
            ]
        while self._subscriptions and not wanted:
            self._node.destroy_subscription(self._subscriptions.pop())

    def links(self, first: str, second: str) -> bool:
        return bool(self._lineage(first) & self._lineage(second))

    def _lineage(self, frame: str) -> set[str]:
        frames = {frame}
        while (frame := self._parents.get(frame, frame)) not in frames:
            frames.add(frame)
        return frames

    def _receive(self, message: TFMessage) -> None:
        for item in message.transforms:
            self._parents[item.child_frame_id.lstrip("/")] = item.header.frame_id.lstrip("/")
