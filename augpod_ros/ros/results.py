"""Everything that follows from one camera's detections, whoever made them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.geometry import Array
from augpod_ros.imaging.view_quality import ViewJudge
from augpod_ros.ros.context import CameraContext, Result, Size
from augpod_ros.ros.depth import DepthRequest
from augpod_ros.ros.messages.camera_info import display_camera
from augpod_ros.ros.messages.decoders import ReadImage
from augpod_ros.ros.messages.markers import image_markers
from augpod_ros.ros.positions import Positions
from augpod_ros.ros.tracking import TOPICS, Tracking
from augpod_ros.ros.view import View
from augpod_ros.tracking.motion import Motion


class Results:
    def __init__(self, context: CameraContext, motion: Motion | None) -> None:
        self._context, self._outputs = context, context.outputs
        self._tracking = Tracking(context, motion) if context.options.tracking else None
        self.positions, self.view = Positions(context, self._tracking), View(context)
        self._ignored = context.options.ignored_view_problems
        self.forget_view()

    def forget_view(self) -> None:
        self._judge = ViewJudge(self._ignored)
        self._clear_view, self._view_problem = True, ""

    def stop(self) -> None:
        self.positions.stop_listening()
        self._outputs.clear_markers()
        self.forget_view()
        if self._tracking:
            self._tracking.reset()

    def close(self) -> None:
        self.positions.close()
        self.view.close()
        self._outputs.close()

    def watch(self) -> None:
        self.positions.watch()
        if not self._tracking and self._outputs.wants(*TOPICS):
            text = "tracks and obstacles are silent: tracking is false"
            self._context.problems.mention_once("tracking", text)

    def see(self, read: ReadImage, seconds: float) -> None:
        """Lets the tracks follow the camera's motion. The worker reports a frame that is bad."""
        if self._tracking:
            with self._context.optional("tracks"), suppress(InputError):
                self._tracking.see(read(), seconds)

    def predict(self, header: Header, seconds: float, size: Size | None) -> None:
        """For each frame, as it arrives."""
        if self._tracking:
            with self._context.optional("tracks"):
                self._tracking.publish(header, seconds, size, self._view_problem)

    def judge(self, image: RgbImage, seconds: float) -> None:
        if (ignored := self._context.options.ignored_view_problems) != self._ignored:
            self._ignored = ignored
            self.forget_view()
        view = self._judge.judge(image, seconds)
        self._clear_view, self._view_problem = view.clear, view.problem
        if view.lasting:
            text = f"{self._context.image_topic}: objects may be missed: {view.reason}"
            self._context.problems.report("bad view", text)

    def publish(self, result: Result, tracked: bool = True) -> Result:
        """The detections, which wait for nothing but their ids."""
        if self._tracking:
            found = result.detections.with_values(track_ids=None)  # another tracker's would clash
            if tracked:
                with self._context.optional("tracks"):
                    found = self._tracking.update(result, self._clear_view)
            result = replace(result, detections=found)
        self._outputs.publish_detections(result.header, result.size, result.detections)
        return result

    def elaborate(
        self,
        result: Result,
        image: RgbImage | None,
        info: CameraInfo | None,
        request: DepthRequest | None,
    ) -> None:
        """The slower outputs: positions, pictures and markers."""
        context, header, found = self._context, result.header, result.detections
        if self._tracking and found.track_ids is not None:
            result = replace(result, tracks=self._tracking.after(result))
        if info and request:
            self.positions.deliver(request, result, info)
        velocities = _velocities(result)
        if image is not None:
            with context.optional("picture"):
                self._outputs.publish_pictures(header, found, image, velocities)
            if self.view.wanted:
                with context.optional("view"):
                    self.view.publish(header, found, image, info, velocities)
        if info and self._outputs.wants("markers"):
            with context.optional("markers"):
                place = *display_camera(info, *result.size), context.options.marker_distance
                self._outputs.publish(
                    "markers", lambda: image_markers(header, found, *place, velocities)
                )


def _velocities(result: Result) -> Array | None:
    """Of each detection's track, in pixels a second."""
    tracks, ids = result.tracks, result.detections.track_ids
    if tracks is None or ids is None:
        return None
    return np.equal.outer(ids, tracks.ids) @ tracks.centre_velocities
