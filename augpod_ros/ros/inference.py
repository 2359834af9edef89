"""Cameras whose frames go through our own Detector."""

from functools import partial

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.frames import RgbImage
from augpod_ros.ros.camera import CameraStream, Picture, seconds_of
from augpod_ros.ros.context import CameraContext, Result
from augpod_ros.ros.logs import describe
from augpod_ros.ros.messages.decoders import Decoder
from augpod_ros.ros.worker import DetectorBroken, Worker

_FAILURES_BEFORE_PROBE = 3


class DetectingStream(CameraStream):
    def __init__(
        self, context: CameraContext, decode: Decoder, detector: Detector, worker: Worker
    ) -> None:
        super().__init__(context, decode, detector.calibration.motion)
        self._detector, self._worker = detector, worker
        self._failures = 0

    def _silence(self) -> str | None:
        reason = self._images.silence()
        return reason and f"no images: {reason}"

    def _has_masks(self) -> bool:
        return self._detector.has_masks

    def _on_picture(self, picture: Picture) -> None:
        self._counts.add_frame()
        if dropped := self._worker.offer(self, partial(self._process, picture)):
            self._counts.dropped += dropped
            self._skipped_at = picture.arrival

    def _process(self, picture: Picture) -> None:
        """Runs in the worker's thread."""
        header, results = picture.header, self._results
        seconds, request = seconds_of(header, picture.arrival), results.positions.expect(header)
        try:
            image = picture.read()
            results.judge(image, seconds)
            size = image.shape[1], image.shape[0]
            result = results.publish(Result(header, seconds, size, self._detect(image)))
        except DetectorBroken:
            raise
        except Exception as error:
            self._count_failure(error)
            return
        self._count_result(header, picture.arrival)
        results.elaborate(result, image, self._info, request)

    def _wants_masks(self) -> bool:
        outputs, positions = self._context.outputs, self._results.positions
        asked = self._context.parameters.settings.masks
        return self._detector.has_masks and (
            positions.needed
            or outputs.wants("instance_masks")
            or (asked and (outputs.wants("annotated_image") or positions.wanted))
        )

    def _detect(self, image: RgbImage) -> Detections:
        """Raises DetectorBroken when the fault is not the frame's."""
        if (masks := self._wants_masks()) != self._detector.settings.masks:
            self._detector.update(masks=masks)
        try:
            detections = self._detector(image)
        except Exception:
            self._failures += 1
            if self._failures >= _FAILURES_BEFORE_PROBE:
                self._probe()
            raise
        self._failures = 0
        return detections

    def _probe(self) -> None:
        self._failures = 0
        try:
            self._detector(np.full((240, 320, 3), 128, np.uint8))
        except Exception as error:
            raise DetectorBroken(f"the detector fails on any image: {describe(error)}") from error
