"""Pairing frames with depth images by stamp, without ever making a frame wait."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from sensor_msgs.msg import Image
from std_msgs.msg import Header

from augpod_ros.formats.core.messages import stamp_ns

_KEPT = 30  # a second of a usual camera, since relayed detections come that late
_PATIENCE_SECONDS = 3.0


@dataclass(eq=False)
class DepthRequest:
    stamp_ns: int
    tolerance: float  # seconds
    gap: float = float("inf")  # to the nearest depth image so far, in seconds
    depth: Image | None = None  # that image, if it is near enough
    callback: Callable[[Image], None] | None = None

    def consider(self, depth: Image) -> None:
        gap = abs(stamp_ns(depth.header) - self.stamp_ns) / 1e9
        if gap <= self.gap:
            self.gap, self.depth = gap, depth if gap <= self.tolerance else None


class DepthMatcher:
    """Depth may come before its frame, during the inference or after it. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: deque[Image] = deque(maxlen=_KEPT)
        self._requests: deque[DepthRequest] = deque(maxlen=_KEPT)
        self._missing: tuple[float, DepthRequest] | None = None  # since when, and the first

    def expect(self, header: Header, tolerance: float) -> DepthRequest:
        """Start looking for a frame's depth."""
        request = DepthRequest(stamp_ns(header), tolerance)
        with self._lock:
            for depth in self._recent:
                request.consider(depth)
            self._requests.append(request)
        return request

    def deliver(self, request: DepthRequest, callback: Callable[[Image], None]) -> None:
        """Call back with the nearest depth image now, or else when one near enough arrives."""
        with self._lock:
            request.callback = callback
            self._missing = self._missing or (time.monotonic(), request)
            self._call_back()

    def add(self, depth: Image) -> None:
        with self._lock:
            self._recent.append(depth)
            for request in self._requests:
                request.consider(depth)
            self._call_back()

    def clear(self) -> None:
        with self._lock:
            self._recent.clear()
            self._requests.clear()
            self._missing = None

    def take_unmatched(self) -> str | None:
        """Once no frame has found its depth for a while: why not."""
        with self._lock:
            if not self._missing or time.monotonic() - self._missing[0] < _PATIENCE_SECONDS:
                return None
            (_, request), self._missing = self._missing, None
        if request.gap == float("inf"):
            return "nothing has arrived"
        return (
            f"the nearest stamp is {request.gap:.3f} s from the image's, "
            f"and depth_tolerance is {request.tolerance:g} s"
        )

    def _call_back(self) -> None:
        # Under the lock, and older requests are given up, so that results keep their order.
        for request in list(self._requests):
            if request.callback and request.depth:
                while self._requests.popleft() is not request:
                    pass
                self._missing = None
                request.callback(request.depth)
