"""One thread that runs one model for all cameras, off the executor."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.frames import RgbImage
from augpod_ros.ros.logs import describe

_FAILURES_BEFORE_PROBE = 3


class DetectorBroken(RuntimeError):
    """A fault that only a new process can mend."""


class Worker:
    """Keeps each camera's newest job, and serves the cameras in turn."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.busy_since: float | None = None
        self._thread = ThreadPoolExecutor(1, "inference")
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, Callable[[], None]] = {}
        self._running = False
        self._loop: Future[None] | None = None
        self._failures = 0

    def warm_up(self) -> None:
        # torch keeps some of its caches per thread.
        self._thread.submit(self.detector.warm_up).result()

    def start(self) -> None:
        self._running = True
        self._loop = self._thread.submit(self._serve)

    def stop(self) -> None:
        """Return once the current job is done. Waiting jobs are dropped."""
        with self._changed:
            self._running = False
            self._waiting.clear()
            self._changed.notify()
        if self._loop:
            self._loop.exception()
            self._loop = None

    def close(self) -> None:
        self.stop()
        self._thread.shutdown()
        self.detector.close()

    def offer(self, camera: Hashable, job: Callable[[], None]) -> bool:
        """Queue a job. True if it replaced an older one, whose place in the queue it keeps."""
        with self._changed:
            replaced = camera in self._waiting
            self._waiting[camera] = job
            self._changed.notify()
        return replaced

    def detect(self, image: RgbImage, masks: bool) -> Detections:
        """For jobs to call. Raises DetectorBroken when the fault is not the frame's."""
        if masks != self.detector.settings.masks:
            self.detector.update(masks=masks)
        try:
            detections = self.detector(image)
        except Exception:
            self._failures += 1
            if self._failures >= _FAILURES_BEFORE_PROBE:
                self._probe()
            raise
        self._failures = 0
        return detections

    def raise_fault(self) -> None:
        """Raise, in the caller's thread, whatever ended the worker."""
        if self._loop and self._loop.done():
            self._loop.result()

    def _probe(self) -> None:
        self._failures = 0
        try:
            self.detector(np.full((240, 320, 3), 128, np.uint8))
        except Exception as error:
            raise DetectorBroken(f"the detector fails on any image: {describe(error)}") from error

    def _serve(self) -> None:
        while job := self._next_job():
            self.busy_since = time.monotonic()
            job()
            self.busy_since = None

    def _next_job(self) -> Callable[[], None] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._running)
            return self._waiting.pop(next(iter(self._waiting))) if self._running else None
