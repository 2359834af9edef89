"""Publishers with the standard QoS overrides, and subscriptions that follow their publishers."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import (
    DurabilityPolicy,
    HistoryPolicy,
    LivelinessPolicy,
    QoSCompatibility,
    QoSPolicyKind,
    QoSProfile,
    ReliabilityPolicy,
    qos_check_compatible,
)
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import Image

from augpod_ros.common.declared import Rule
from augpod_ros.formats.codecs.stream import VIDEO_TYPES
from augpod_ros.ros.parameters import start_up_overrides

_QUIET_SECONDS = 3.0
_DEPTH = 5  # callbacks only store the message, so this queue holds no backlog
_SMALL_DEPTH = 30  # a lost video packet costs every frame up to the next key frame
_NAMED_POLICIES = {
    "reliability": ReliabilityPolicy,
    "durability": DurabilityPolicy,
    "history": HistoryPolicy,
    "liveliness": LivelinessPolicy,
}


def create_publisher(node: Node, message_type: type, topic: str, qos: QoSProfile) -> Publisher:
    options = _overriding_options(node, node.resolve_topic_name(topic), "publisher")
    # The executor would look at each publisher's default event handlers before every callback.
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(
        message_type, topic, copy.copy(qos), event_callbacks=events, qos_overriding_options=options
    )


def waiting_messages(subscription: Subscription) -> Iterator[Any]:
    """Takes what has queued up, which the executor would hand out at one message a round."""
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if not taken:
            return
        yield taken[0]


def _overriding_options(node: Node, topic: str, role: str) -> QoSOverridingOptions:
    """Declare only the policies that the user set: a declared one could never follow again."""
    prefix, given = f"qos_overrides.{topic}.{role}.", start_up_overrides(node)
    for policy, kinds in _NAMED_POLICIES.items():
        if override := given.get(prefix + policy):
            rule = Rule(str, "", choices=tuple(kinds.short_keys()))
            rule.parse(prefix + policy, override.value)
    return QoSOverridingOptions([k for k in QoSPolicyKind if prefix + k.name.lower() in given])


def _type_name(message_type: type) -> str:
    return f"{message_type.__module__.split('.')[0]}/msg/{message_type.__name__}"


@dataclass(frozen=True)
class _Plan:
    topic: str
    message_type: type
    reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


class FollowingSubscription:
    """Subscribes to the first of some topics that has a publisher, with its type and its QoS.

    Neither fixed choice works: a reliable reader gets nothing from a best-effort camera, and a
    best-effort one loses large frames that a reliable camera would have sent again.
    """

    def __init__(
        self,
        node: Node,
        topics: Sequence[str],
        message_types: Sequence[type],
        callback: Callable[[Any], None],
        raw: bool = False,
    ) -> None:
        """With `raw`, the callback gets each message's bytes."""
        self._raw = raw
        self._node, self._topics, self._callback = node, topics, callback
        self._types = {_type_name(kind): kind for kind in message_types}
        self._idle_plan = self._plan = _Plan(topics[0], message_types[0])
        self._subscription: Subscription | None = None
        self._heard_at = 0.0

    def follow(self) -> None:
        """Subscribe, or subscribe anew if the publishers have changed. Call this regularly."""
        plan = self._best_plan()
        if self._subscription and plan == self._plan:
            return
        if not self._subscription:
            self._heard_at = time.monotonic()
        self.close()
        self._plan = plan
        depth = _DEPTH if plan.message_type is Image else _SMALL_DEPTH
        self._subscription = self._node.create_subscription(
            plan.message_type,
            plan.topic,
            self._receive,
            QoSProfile(depth=depth, reliability=plan.reliability, durability=plan.durability),
            # The default warns of a mismatch that the next call here mends.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            qos_overriding_options=_overriding_options(self._node, plan.topic, "subscription"),
            raw=self._raw,
        )

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def silence(self) -> str | None:
        """Why nothing has arrived for a while; None if something has."""
        if not self._subscription or time.monotonic() - self._heard_at < _QUIET_SECONDS:
            return None
        # The plan passes over a topic whose type we cannot read, which is worth naming.
        tried = self._plan.topic, *self._topics
        topic = next(filter(self._node.count_publishers, tried), tried[0])
        qos = self._subscription.qos_profile
        publishers = self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            return f"nothing publishes {topic}; {self._alternatives()}"
        if not any(info.topic_type in self._types for info in publishers):
            carried = publishers[0].topic_type
            if carried in VIDEO_TYPES and Image in self._types.values():
                package = carried.split("/")[0]
                return f"{topic} carries {carried}; install the ROS package {package} to read it"
            return f"{topic} carries {carried}, not {' or '.join(self._types)}"
        for info in publishers:
            verdict, reason = qos_check_compatible(info.qos_profile, qos)
            if verdict == QoSCompatibility.ERROR:
                reason = reason.removeprefix("ERROR: ").split(";")[0]
                return f"the QoS override for {topic} does not suit {info.node_name}: {reason}"
        silent = f"{publishers[0].node_name} advertises {topic}, but nothing arrives"
        if qos.reliability == ReliabilityPolicy.BEST_EFFORT:
            return f"{silent}; best-effort QoS loses large messages, see docs/robot.md"
        return silent

    def _receive(self, message: Any) -> None:
        self._heard_at = time.monotonic()
        self._callback(message)

    def _best_plan(self) -> _Plan:
        for topic in self._topics:
            publishers = self._node.get_publishers_info_by_topic(topic)
            for name, message_type in self._types.items():
                offers = [info.qos_profile for info in publishers if info.topic_type == name]
                if offers:
                    reliable = all(q.reliability == ReliabilityPolicy.RELIABLE for q in offers)
                    latched = all(q.durability == DurabilityPolicy.TRANSIENT_LOCAL for q in offers)
                    return _Plan(
                        topic,
                        message_type,
                        ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                        DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
                    )
        return self._idle_plan

    def _alternatives(self) -> str:
        ours = {publisher.topic_name for publisher in self._node.publishers}
        others = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if self._types.keys() & set(types)
            and topic not in ours
            and self._node.count_publishers(topic)
        ]
        if others:
            return f"remap it to one of: {', '.join(sorted(others))}"
        return f"no topic in this ROS domain carries {next(iter(self._types))}"
