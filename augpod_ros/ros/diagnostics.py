"""What the node says about itself on /diagnostics."""

import math
import time
from collections import deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from augpod_ros.detector import Detector
from augpod_ros.node_settings import NodeSettings
from augpod_ros.ros.logs import describe
from augpod_ros.ros.relay import Relay

_WINDOW_REPORTS = 5
_STUCK_SECONDS = 60.0
_OTHER_CLOCK_SECONDS = 3600.0  # a stamp this old is not from our clock, but from a bag or a sensor
_PAUSE_SECONDS = 3.0


class FrameCounts:
    """One camera's frames. Each received frame ends as published, dropped or failed."""

    def __init__(self) -> None:
        # The executor writes the first two and the worker the rest, so no lock is needed.
        self.received = self.dropped = 0
        self.published = self.failed = 0
        self._latency = self._age = 0.0  # summed over published frames, in seconds
        self._window = deque([self._snapshot()], maxlen=_WINDOW_REPORTS)
        # On the steady clock: the last arrival, the first since a pause, and when the frame of
        # the newest result was taken.
        self._arrived_at = self._resumed_at = self._taken_at = -math.inf
        self._steady_rate = math.inf  # of results, over a whole window in which frames came

    def add_frame(self) -> None:
        now = time.monotonic()
        if now - self._arrived_at > _PAUSE_SECONDS:
            self._resumed_at = self._taken_at = now
        self._arrived_at = now
        self.received += 1

    def drop_waiting(self) -> None:
        self.dropped = self.received - self.published - self.failed

    def add_result(self, latency: float, age: float) -> None:
        """Seconds since the frame's arrival, and since its stamp."""
        self._taken_at = time.monotonic() - max(latency, age if age < _OTHER_CLOCK_SECONDS else 0)
        self._latency += latency
        self._age += age
        self.published += 1

    def report(self) -> dict[str, object]:
        """The totals, and rates and means over the last few reports."""
        now = self._snapshot()
        seconds, received, published, latency, age = (
            new - old for new, old in zip(now, self._window[0], strict=True)
        )
        is_steady = self._resumed_at <= self._window[0][0]
        self._steady_rate = published / seconds if is_steady else math.inf
        self._window.append(now)
        return {
            "input_rate_hz": f"{received / seconds:.2f}",
            "output_rate_hz": f"{published / seconds:.2f}",
            "latency_ms": f"{1000 * latency / published:.1f}" if published else "nan",
            "age_ms": f"{1000 * age / published:.1f}" if published else "nan",
            "frames_received": self.received,
            "frames_published": self.published,
            "frames_dropped": self.dropped,
            "frames_failed": self.failed,
        }

    def slowness(self, limits: NodeSettings) -> str | None:
        """As of the last report. A camera that has stopped is another matter."""
        now = time.monotonic()
        if now - self._arrived_at > _PAUSE_SECONDS:
            return None
        if (age := now - self._taken_at) > limits.max_result_age:
            limit = f"max_result_age is {limits.max_result_age:g} s"
            return f"results are too old: the newest is from {age:.1f} s ago, and {limit}"
        if self._steady_rate < limits.min_result_rate:
            limit = f"min_result_rate is {limits.min_result_rate:g}"
            return f"results are too rare: {self._steady_rate:.1f} come a second, and {limit}"
        return None

    def _snapshot(self) -> tuple[float, ...]:
        return time.monotonic(), self.received, self.published, self._latency, self._age


def camera_status(
    node_name: str, topic: str, values: Mapping[str, object], problems: list[str]
) -> DiagnosticStatus:
    level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
    message = "; ".join(problems) or "ok"
    return _status(f"{node_name}: {topic}", topic, level, message, values)


def detector_status(
    node_name: str,
    detector: Detector | Relay | None,
    busy_since: float | None,
    active: bool,
    failure: Exception | None,
) -> DiagnosticStatus:
    name = f"{node_name}: model"
    if not detector:
        if failure:
            return _status(name, "none", DiagnosticStatus.ERROR, describe(failure), {})
        return _status(name, "none", DiagnosticStatus.WARN, "unconfigured", {})
    busy = time.monotonic() - busy_since if busy_since else 0
    if busy > _STUCK_SECONDS:
        level, message = DiagnosticStatus.ERROR, f"one frame has taken {busy:.0f} s so far"
    elif active:
        level, message = DiagnosticStatus.OK, "active"
    else:
        level, message = DiagnosticStatus.WARN, "inactive"
    values = {
        **engine_of(detector),
        "calibrated": str(detector.calibrated).lower(),
        "covariance": detector.settings.covariance,
        "score_threshold": detector.score_threshold,
    }
    return _status(name, detector.device, level, message, values)


def engine_of(detector: Detector | Relay) -> dict[str, str]:
    """What does the work. A relay runs no network."""
    engine = {"device": detector.device}
    if isinstance(detector, Detector):
        engine |= {"runtime": detector.facts.runtime, "precision": detector.facts.precision}
    return engine


def _status(
    name: str, hardware_id: str, level: bytes, message: str, values: Mapping[str, object]
) -> DiagnosticStatus:
    return DiagnosticStatus(
        name=name,
        hardware_id=hardware_id,
        level=level,
        message=message,
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
