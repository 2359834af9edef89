"""The other side of the node: cameras, subscribers and service clients, over real DDS."""

import time
from types import SimpleNamespace

import numpy as np
from augpod_ros.msg import ProbabilisticDetectionArray
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from augpod_ros.formats.core.messages import header_message, image_message
from augpod_ros.ros.messages.conversions import make

TIMEOUT = 40
RELIABLE = QoSProfile(depth=10)
BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_clock = SimpleNamespace(ns=1000 * 10**9)


def next_header(seconds_later=1.0):
    _clock.ns += round(seconds_later * 1e9)
    return header_message(make, _clock.ns, "eye")


def raw_image(pixels, encoding="rgb8", header=None):
    return image_message(make, header or next_header(), pixels, encoding)


def plain_image(value=128, width=64, height=48):
    return raw_image(np.full((height, width, 3), value, np.uint8))


class Peer:
    """A node that spins only while it waits, in the caller's thread."""

    def __init__(self, node, process=None):
        self.node, self.process = node, process
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def spin(self, seconds):
        self._executor.spin_once(timeout_sec=seconds)

    def spin_for(self, seconds):
        deadline = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() > deadline)

    def wait_for(self, condition, repeating=None, every=0.3, at_once=True):
        """The condition's value, once it is true. `repeating` is called now and then until then."""
        deadline, due = time.monotonic() + TIMEOUT, 0 if at_once else time.monotonic() + every
        while not (value := condition()):
            log = "\n".join(list(self.process.log)[-20:]) if self.process else ""
            assert time.monotonic() < deadline, f"timed out\n{log}"
            assert not self.process or self.process.process.poll() is None, f"node ended\n{log}"
            if repeating and time.monotonic() > due:
                due = time.monotonic() + every
                repeating()
            self.spin(0.02)
        return value

    def collect(self, topic, message_type, qos=RELIABLE):
        received = []
        self.node.create_subscription(message_type, topic, received.append, qos)
        return received

    def call(self, name, service_type, **request):
        """Repeats a request whose answer was lost while the two sides were still meeting."""
        client = self.node.create_client(service_type, name)
        self.wait_for(client.service_is_ready)
        calls = []
        done = self.wait_for(
            lambda: next((call for call in calls if call.done()), None),
            lambda: calls.append(client.call_async(service_type.Request(**request))),
            every=20,
        )
        return done.result()

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call("detector/set_parameters", SetParameters, parameters=[parameter]).results[
            0
        ]

    def state(self):
        return self.call("detector/get_state", GetState).current_state.label

    def transition(self, label):
        transition = make("lifecycle_msgs/msg/Transition", label=label)
        return self.call("detector/change_state", ChangeState, transition=transition).success

    def status(self, name_end, condition=lambda status: True, repeating=None):
        """The next fitting diagnostic status, as a dict of its values, `level` and `message`."""
        reports = self.collect("/diagnostics", DiagnosticArray)
        own = self.node.get_namespace().strip("/")

        def fitting():
            for status in (status for report in reports for status in report.status):
                values = {item.key: item.value for item in status.values}
                values |= {"level": status.level, "message": status.message}
                if (
                    status.name.startswith(own)
                    and status.name.endswith(name_end)
                    and condition(values)
                ):
                    return values
            return None

        return self.wait_for(fitting, repeating)

    def complaint(self, name_end, words, repeating=None):
        return self.status(name_end, lambda status: words in status["message"], repeating)[
            "message"
        ]


class FakeCamera:
    def __init__(self, peer, name="", topic=None, message_type=Image, qos=RELIABLE):
        self.peer, self.prefix = peer, f"{name}/" if name else ""
        self.results = self.collect("detections", ProbabilisticDetectionArray)
        self.publisher = peer.node.create_publisher(
            message_type, topic or f"{self.prefix}image", qos
        )

    def collect(self, topic, message_type):
        return self.peer.collect(self.prefix + topic, message_type)

    def send(self, message):
        self.publisher.publish(message)

    def connect(self, new_message=plain_image):
        """Send frames until one is answered: from then on, none may be lost."""
        self.peer.wait_for(lambda: self.results, lambda: self.send(new_message()))
        self.ask(new_message())
        self.results.clear()
        return self

    def ask(self, message, answers=None):
        """Send one frame, once, and return what the node publishes for it."""
        answers = self.results if answers is None else answers
        start = len(answers)
        self.send(message)
        return self.peer.wait_for(
            lambda: next((a for a in answers[start:] if _header(a) == message.header), None)
        )

    def close(self):
        self.peer.node.destroy_publisher(self.publisher)


def _header(message):
    return message.markers[0].header if hasattr(message, "markers") else message.header
