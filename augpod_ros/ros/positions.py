"""One camera's results in 3D: its depth subscription, and what is published from it."""

import re
from dataclasses import replace

from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from augpod_ros.formats.core.encodings import decode_depth
from augpod_ros.imaging.geometry import Position, locate
from augpod_ros.ros.context import CameraContext, Result
from augpod_ros.ros.depth import DepthMatcher, DepthRequest
from augpod_ros.ros.messages.camera_info import physical_camera
from augpod_ros.ros.messages.conversions import detections_3d_message
from augpod_ros.ros.messages.markers import ellipsoid_markers, track_markers
from augpod_ros.ros.names import is_optical
from augpod_ros.ros.topics import FollowingSubscription
from augpod_ros.ros.tracking import Tracking
from augpod_ros.ros.transforms import TransformQueue
from augpod_ros.world.transforms import Rigid


class Positions:
    """A result waits here for its depth and then for TF, after it has gone out in 2D."""

    def __init__(self, context: CameraContext, tracking: Tracking | None) -> None:
        self._context, self._outputs, self._tracking = context, context.outputs, tracking
        self._topic = context.topic("depth")
        self._topics = [self._topic, f"{self._topic}/compressedDepth"]
        self._matcher = DepthMatcher()
        self._depths = FollowingSubscription(
            context.node, self._topics, [Image, CompressedImage], self._matcher.add
        )
        self._queue = TransformQueue(context.transforms.buffer, self._on_missing_transform)
        context.transforms.queues.append(self._queue)

    @property
    def needed(self) -> bool:
        """Someone acts on positions, so they are worth masks, and their absence a warning."""
        return self._outputs.wants("detections_3d", "obstacles", "obstacles_clearing") or (
            self._outputs.wants("tracks")
            and bool(self._context.options.target_frame or self._has_depth())
        )

    @property
    def wanted(self) -> bool:
        # RViz subscribes whether or not the camera has depth.
        return self.needed or (self._outputs.wants("markers_3d") and self._has_depth())

    def listen(self) -> None:
        if self.wanted:
            self._depths.follow()
        else:
            self.stop_listening()

    def stop_listening(self) -> None:
        self._depths.close()
        self._matcher.clear()
        self._queue.clear()
        self._outputs.clear_markers("markers_3d")

    def close(self) -> None:
        self._context.transforms.queues.remove(self._queue)

    def watch(self) -> None:
        self._queue.retry()
        if unmatched := self._matcher.take_unmatched():
            self._outputs.clear_markers("markers_3d")
            reason = self._depths.silence() or f"{self._topic}: {unmatched}"
            self._context.problems.report("no depth", f"positions need depth: {reason}")

    def expect(self, header: Header) -> DepthRequest | None:
        """Start looking for a frame's depth, before the inference."""
        tolerance = self._context.options.depth_tolerance
        return self._matcher.expect(header, tolerance) if self.wanted else None

    def deliver(self, request: DepthRequest, result: Result, info: CameraInfo) -> None:
        """Publish now, or when the frame's depth and transform have come."""

        def on_depth(depth: Image) -> None:
            with self._context.optional("positions"):
                self._place(result, self._locate(result, info, depth))

        self._matcher.deliver(request, on_depth)

    def _has_depth(self) -> bool:
        return any(map(self._context.node.count_publishers, self._topics))

    def _locate(self, result: Result, info: CameraInfo, depth: Image) -> list[Position]:
        options, image_topic = self._context.options, self._context.image_topic
        rectified = options.rectified
        if rectified is None:
            rectified = bool(re.search(r"[/_]rect", image_topic))
        frames = [message.header.frame_id.lstrip("/") for message in (depth, result)]
        if all(frames) and frames[0] != frames[1]:
            self._context.problems.mention_once(
                "depth frame",
                f"{self._topic} is in frame '{frames[0]}' and {image_topic} in '{frames[1]}'; "
                "positions are right only if the two are aligned",
            )
        camera = physical_camera(info, *result.size, rectified)
        return locate(result.detections, decode_depth(depth), camera, options.depth_noise)

    def _place(self, result: Result, positions: list[Position]) -> None:
        if not (target := self._context.options.target_frame):
            self._publish(result, positions, result.header.frame_id)
            return
        waiting = replace(result, detections=result.detections.with_values(masks=None))

        def on_transform(rigid: Rigid) -> None:
            with self._context.optional("positions"):
                self._publish(waiting, [position.moved(rigid) for position in positions], target)

        self._queue.ask(target, result.header, on_transform)

    def _on_missing_transform(self, reason: str) -> None:
        self._outputs.clear_markers("markers_3d")
        self._context.problems.report("no transform", f"positions need TF: {reason}")

    def _publish(self, result: Result, positions: list[Position], frame: str) -> None:
        header, found = Header(stamp=result.header.stamp, frame_id=frame), result.detections
        optical, publish = is_optical(frame, result.header.frame_id), self._outputs.publish
        if self._tracking and (tracks := result.tracks) is not None:
            bodies = self._tracking.locate(result, positions, frame)
            publish("markers_3d", lambda: track_markers(header, tracks, bodies, optical))
        else:
            publish("markers_3d", lambda: ellipsoid_markers(header, found, positions, optical))
        publish("detections_3d", lambda: detections_3d_message(header, found, positions))
