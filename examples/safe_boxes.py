"""Prints, for each detection, a box that is wide enough to hold the whole object."""

from contextlib import suppress

import rclpy
from augpod_ros.msg import ProbabilisticDetectionArray
from rclpy.executors import ExternalShutdownException

# Under 5% of the objects that are found reach past this margin. Normal errors would need only
# 2.24 sigmas, but real ones have heavier tails: docs/covariances.md has the measurements.
SIGMAS = 3.3


def on_detections(message):
    for item in message.detections:
        near, far = item.top_left, item.bottom_right
        x1 = max(near.x - SIGMAS * near.covariance[0] ** 0.5, 0)
        y1 = max(near.y - SIGMAS * near.covariance[3] ** 0.5, 0)
        x2 = min(far.x + SIGMAS * far.covariance[0] ** 0.5, message.image_width)
        y2 = min(far.y + SIGMAS * far.covariance[3] ** 0.5, message.image_height)
        print(f"{item.class_name}: {x1:.1f} {y1:.1f} {x2:.1f} {y2:.1f}")


rclpy.init()
node = rclpy.create_node("safe_boxes")
node.create_subscription(ProbabilisticDetectionArray, "detections", on_detections, 10)
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
