"""Cameras whose detections come from another node."""

import time
from collections import deque
from functools import partial

from vision_msgs.msg import Detection2DArray

from augpod_ros.errors import InputError
from augpod_ros.ros.camera import CameraStream, Picture, seconds_of
from augpod_ros.ros.context import CameraContext, Result, Size
from augpod_ros.ros.messages.camera_info import image_size
from augpod_ros.ros.messages.decoders import Decoder
from augpod_ros.ros.messages.wire import read_detections_2d
from augpod_ros.ros.outputs import OUTPUT_TYPES
from augpod_ros.ros.relay import Relay
from augpod_ros.ros.topics import FollowingSubscription
from augpod_ros.ros.tracking import REORDERED_SECONDS
from augpod_ros.ros.worker import Worker

_KEPT_PICTURES = 30
_PICTURE_TOPICS = ("annotated_image", "view/image")


class RelayingStream(CameraStream):
    """Answers each message at once. Pictures and positions are left to the worker."""

    def __init__(
        self, context: CameraContext, decode: Decoder, relay: Relay, worker: Worker
    ) -> None:
        super().__init__(context, decode, relay.calibration.motion)
        self._relay, self._worker = relay, worker
        self.topic = context.topic("input_detections")
        for name in OUTPUT_TYPES:
            if self.topic == context.topic(name):
                raise InputError(
                    f"{self.topic} would be both read and written; give the node a namespace "
                    f"(namespace:=augpod), or remap its own `{name}`"
                )
        self._inputs = FollowingSubscription(
            context.node, [self.topic], [Detection2DArray], self._on_detections, raw=True
        )
        self._pictures: deque[Picture] = deque(maxlen=_KEPT_PICTURES)
        self._decoded_size: Size | None = None
        self._newest = 0.0

    def listen(self) -> None:
        super().listen()
        self._inputs.follow()
        if self._pictures and self._images.silence():
            self._pictures.clear()
            self._decoded_size = None
            self._results.forget_view()

    def stop_listening(self) -> None:
        self._inputs.close()
        self._pictures.clear()
        super().stop_listening()

    def _silence(self) -> str | None:
        reason = self._inputs.silence()
        return reason and f"no detections to relay: {reason}"

    def _on_picture(self, picture: Picture) -> None:
        self._pictures.append(picture)

    def _on_detections(self, data: bytes) -> None:
        arrival = time.monotonic()
        self._counts.add_frame()
        try:
            message = read_detections_2d(data)
            header, seconds = message.header, seconds_of(message.header, arrival)
            picture = self._nearest_picture(seconds)
            size = self._size(picture)
            # A message that another has overtaken would make the tracker start afresh.
            in_order = not 0 < self._newest - seconds <= REORDERED_SECONDS
            result = Result(header, seconds, size, self._relay(message, size))
            result = self._results.publish(result, tracked=in_order)
        except Exception as error:
            self._count_failure(error)
            return
        self._count_result(header, arrival)
        if in_order:
            self._newest = seconds
            if not picture:  # these messages are then all that is known of the camera's frames
                self._on_frame(header, arrival, size, self.topic)
            self._worker.offer(self, partial(self._elaborate, result, picture))

    def _nearest_picture(self, seconds: float) -> Picture | None:
        def gap(picture: Picture) -> float:
            return abs(seconds_of(picture.header, picture.arrival) - seconds)

        return min(reversed(self._pictures), key=gap, default=None)

    def _size(self, picture: Picture | None) -> Size:
        if picture and (known := picture.size or self._decoded_size):
            return known
        if picture:
            height, width = picture.read().shape[:2]
            return width, height
        if self._info:
            return image_size(self._info)
        raise InputError(
            f"the image's size is unknown: nothing has come on {self._context.image_topic} "
            f"or {self._context.topic('camera_info')}; set `image` or `camera_info`"
        )

    def _elaborate(self, result: Result, picture: Picture | None) -> None:
        """Runs in the worker's thread."""
        image, results = None, self._results
        if picture:
            with self._context.optional("picture"):
                pixels = picture.read()
                self._decoded_size = pixels.shape[1], pixels.shape[0]
                results.judge(pixels, result.seconds)
                if picture.header.stamp == result.header.stamp:
                    image = pixels
        if image is None and self._context.outputs.wants(*_PICTURE_TOPICS):
            text = f"no picture: no recent frame on {self._context.image_topic} has the same stamp"
            self._problems.report("unmatched", f"{self.topic}: {text}")
        results.elaborate(result, image, self._info, results.positions.expect(result.header))
