"""Publishes a speed limit: slow while a person may be within 1.5 m, or while we cannot tell."""

import time
from contextlib import suppress
from statistics import NormalDist

import numpy as np
import rclpy
from augpod_ros.msg import TrackArray
from rclpy.executors import ExternalShutdownException
from std_msgs.msg import Float32

NEAR = 1.5  # metres from the camera
RISK = 0.05  # of full speed while a tracked person is that near
SLOW, FAST = 0.1, 0.8  # metres a second
OLDEST = 1.5  # seconds for which a detection is trusted


def chance_of_being_near(track, camera):
    if not track.has_position:
        return 1.0
    at = track.position
    offset = np.array([at.x - camera.x, at.y - camera.y, at.z - camera.z])
    distance = np.linalg.norm(offset)
    if not distance > NEAR:  # also if it is NaN, because TF does not say where the camera is
        return 1.0
    way = offset / distance
    sigma = np.sqrt(way @ track.position_covariance.reshape(3, 3) @ way)
    return NormalDist(distance, sigma).cdf(NEAR)


def reason_to_slow(message, waited):
    if message is None or message.result_age + waited > OLDEST:
        return "no recent result"
    if not message.clear_view:
        return f"the view is {message.view_problem}"
    if "person" not in message.class_names:
        return "this detector does not know people"
    person = message.class_names.index("person")
    # label_probs holds the chance that the object is there and is of that class.
    chance = sum(
        track.label_probs[person] * chance_of_being_near(track, message.camera_position)
        for track in message.tracks
    )
    return "a person may be near" if chance > RISK else None


class SpeedLimit:
    def __init__(self, node):
        self.tracks, self.arrival, self.said = None, 0.0, ""
        self.publisher = node.create_publisher(Float32, "max_speed", 1)
        node.create_subscription(TrackArray, "tracks", self.on_tracks, 1)
        node.create_timer(0.1, self.decide)  # silence must slow the robot too

    def on_tracks(self, message):
        self.tracks, self.arrival = message, time.monotonic()
        self.decide()

    def decide(self):
        reason = reason_to_slow(self.tracks, time.monotonic() - self.arrival)
        self.publisher.publish(Float32(data=SLOW if reason else FAST))
        if reason != self.said:
            self.said = reason
            print(f"slow: {reason}" if reason else "full speed")


rclpy.init()
node = rclpy.create_node("slow_near_people")
SpeedLimit(node)
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
