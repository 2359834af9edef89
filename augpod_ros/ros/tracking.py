"""One camera's tracks: fed by its results, and published for each of its frames."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from std_msgs.msg import Header

from augpod_ros.detections import Detections
from augpod_ros.formats.core.messages import stamp_ns
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.geometry import Array, Position
from augpod_ros.ros.context import CameraContext, Result, Size
from augpod_ros.ros.messages.conversions import cloud_message
from augpod_ros.ros.messages.wire import Outlook, tracks_bytes
from augpod_ros.ros.names import is_optical
from augpod_ros.tracking.motion import Motion
from augpod_ros.tracking.tracker import Tracker
from augpod_ros.tracking.tracks import Tracks
from augpod_ros.world.obstacles import clearing_ring, footprints
from augpod_ros.world.tracker import Body, WorldTracker
from augpod_ros.world.transform_buffer import MissingTransform

TOPICS = ("tracks", "obstacles", "obstacles_clearing")
REORDERED_SECONDS = 0.5  # a stamp that is further back than this is from another run of the clock


class _World(NamedTuple):
    frame: str
    tracker: WorldTracker
    seconds: float  # of the last frame that was located


class Tracking:
    """The executor publishes while the worker updates, and neither waits for the other."""

    def __init__(self, context: CameraContext, motion: Motion | None) -> None:
        self._context = context
        self._tracker = Tracker(motion)
        self._tracker.warm_up()
        self.reset()

    def reset(self) -> None:
        self._tracker.reset()
        self._detected: tuple[float, Size] = -math.inf, (0, 0)
        self._world = _World("", WorldTracker(), -math.inf)

    def see(self, image: RgbImage, seconds: float) -> None:
        self._tracker.see(image, seconds)

    def update(self, result: Result, clear_view: bool) -> Detections:
        """The result's detections with their ids."""
        found = self._tracker.update(result.detections, result.seconds, result.size, clear_view)
        self._detected = result.seconds, result.size
        return found

    def after(self, result: Result) -> Tracks:
        return self._tracker.predict(result.seconds, result.size)

    def locate(self, result: Result, positions: Sequence[Position], frame: str) -> dict[int, Body]:
        """Take in a result's positions in `frame`. Returns where its tracks then are."""
        tracker = self._world.tracker if frame == self._world.frame else WorldTracker()
        tracker.update(result.detections, positions, result.seconds)
        self._world = _World(frame, tracker, result.seconds)
        return tracker.predict(result.tracks.ids if result.tracks else (), result.seconds)

    def publish(self, header: Header, seconds: float, size: Size | None, view_problem: str) -> None:
        """The tracks at a frame's stamp. Without a `size`, it is taken to be the last result's."""
        outputs, options = self._context.outputs, self._context.options
        if not outputs.wants(*TOPICS):
            return
        (detected_at, last_size), world = self._detected, self._world
        size = size or last_size
        tracks = self._tracker.predict(seconds, size)
        frame = options.target_frame or header.frame_id
        bodies = world.tracker.predict(tracks.ids, seconds) if frame == world.frame else {}
        camera = self._camera_position(header, frame)
        age = _age(seconds, detected_at) if size == last_size else math.inf
        outlook = Outlook(age, view_problem, frame, camera)
        outputs.publish("tracks", lambda: tracks_bytes(header, size, tracks, bodies, outlook))

        # A costmap would take an empty cloud for a clear path, so a blind node sends none.
        is_fresh = max(age, _age(seconds, world.seconds)) <= options.max_result_age
        sees = is_fresh and frame == world.frame and not view_problem
        where, optical = (
            Header(stamp=header.stamp, frame_id=frame),
            is_optical(frame, header.frame_id),
        )
        if sees and np.isfinite(camera).all():
            outputs.publish(
                "obstacles_clearing", lambda: cloud_message(where, clearing_ring(camera, optical))
            )
        if sees or bodies:
            outputs.publish(
                "obstacles", lambda: cloud_message(where, footprints(bodies.values(), optical))
            )

    def _camera_position(self, header: Header, frame: str) -> Array:
        if frame == header.frame_id:
            return np.zeros(3)
        # TF may not have reached the frame's stamp yet. A stamp of 0 asks for the newest.
        for stamp in (stamp_ns(header), 0):
            with suppress(MissingTransform):
                buffer = self._context.transforms.buffer
                return buffer.lookup(frame, header.frame_id, stamp).translation
        return np.full(3, np.nan)


def _age(now: float, then: float) -> float:
    return max(now - then, 0) if now - then >= -REORDERED_SECONDS else math.inf
