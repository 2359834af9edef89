"""A camera and another maker's detector, which report whatever a test says is there."""

import cv2
import numpy as np
from augpod_ros.msg import TrackArray
from sensor_msgs.msg import CameraInfo, Image
from support.ros_graph import LATCHED, RELIABLE, FakeCamera, next_header, raw_image
from vision_msgs.msg import Detection2DArray

from augpod_ros.detections import Detections
from augpod_ros.formats.core.messages import camera_message, detections_2d_message
from augpod_ros.frames import Camera
from augpod_ros.ros.messages.conversions import make

WIDTH, HEIGHT, FOCAL = 320, 240, 300.0
MATRIX = np.array([[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]])
_TILES = np.random.default_rng(0).integers(40, 220, (12, 16, 3), np.uint8)
SHARP = cv2.resize(_TILES, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)


def boxes_message(header, boxes, name="person", score=0.9):
    count = len(boxes)
    found = Detections(boxes, np.zeros((count, 2, 2, 2)), np.full((count, 1), score), [name])
    return detections_2d_message(make, header, found)


class ScriptedCamera(FakeCamera):
    """`ask` sends a Detection2DArray."""

    def __init__(self, peer, name):
        super().__init__(peer, name, f"{name}/input_detections", Detection2DArray)
        self.tracks = self.collect("tracks", TrackArray)
        self.images = None

    def advertise(self, topic, message_type, qos=RELIABLE):
        return self.peer.node.create_publisher(message_type, self.prefix + topic, qos)

    def describe(self):
        info = camera_message(make, next_header(), Camera(WIDTH, HEIGHT, MATRIX))
        self.advertise("camera_info", CameraInfo, LATCHED).publish(info)
        return self

    def connect(self):
        self.peer.wait_for(lambda: self.tracks, lambda: self.send(boxes_message(next_header(), [])))
        return super().connect(lambda: boxes_message(next_header(10), []))

    def show(self, header, pixels=SHARP):
        """Send a picture, and return the tracks for it."""
        if not self.images:
            self.images = self.advertise("image", Image)
            self.peer.wait_for(self.images.get_subscription_count)
        image = raw_image(pixels, header=header)
        self.images.publish(image)
        return self.peer.wait_for(
            lambda: next((t for t in reversed(self.tracks) if t.header == header), None),
            lambda: self.images.publish(image),
            every=2,
            at_once=False,
        )
