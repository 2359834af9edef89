"""What the node says about itself on /diagnostics."""

import time
from collections import deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from augpod_ros.ros.logs import describe
from augpod_ros.ros.worker import Worker

_WINDOW_REPORTS = 5
_STUCK_SECONDS = 60.0


class FrameCounts:
    """One camera's frames. Each received frame ends as published, dropped or failed."""

    def __init__(self) -> None:
        # The executor writes the first two and the worker the rest, so no lock is needed.
        self.received = self.dropped = 0
        self.published = self.failed = 0
        self._latency = self._age = 0.0  # summed over published frames, in seconds
        self._window = deque([self._snapshot()], maxlen=_WINDOW_REPORTS)

    def add_result(self, latency: float, age: float) -> None:
        self._latency += latency
        self._age += age
        self.published += 1

    def report(self) -> dict[str, object]:
        """The totals, and rates and means over the last few reports."""
        now = self._snapshot()
        seconds, received, published, latency, age = (
            new - old for new, old in zip(now, self._window[0], strict=True)
        )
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

    def _snapshot(self) -> tuple[float, ...]:
        return time.monotonic(), self.received, self.published, self._latency, self._age


def camera_status(
    node_name: str, topic: str, counts: FrameCounts, problems: list[str]
) -> DiagnosticStatus:
    level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
    message = "; ".join(problems) or "ok"
    return _status(f"{node_name}: {topic}", topic, level, message, counts.report())


def detector_status(
    node_name: str, worker: Worker | None, active: bool, failure: Exception | None
) -> DiagnosticStatus:
    name = f"{node_name}: model"
    if not worker:
        if failure:
            return _status(name, "none", DiagnosticStatus.ERROR, describe(failure), {})
        return _status(name, "none", DiagnosticStatus.WARN, "unconfigured", {})
    detector, since = worker.detector, worker.busy_since
    busy = time.monotonic() - since if since else 0
    if busy > _STUCK_SECONDS:
        level, message = DiagnosticStatus.ERROR, f"one frame has taken {busy:.0f} s so far"
    elif active:
        level, message = DiagnosticStatus.OK, "active"
    else:
        level, message = DiagnosticStatus.WARN, "inactive"
    values = {
        "device": detector.device,
        "calibrated": str(detector.calibrated).lower(),
        "covariance": detector.settings.covariance,
        "score_threshold": detector.score_threshold,
    }
    return _status(name, detector.device, level, message, values)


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
