"""What the node tells its user, without flooding them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from augpod_ros.common.terminal import printable
from augpod_ros.errors import InputError

_REPEAT_SECONDS = 10.0
_CURRENT_SECONDS = 3.0


def describe(error: BaseException) -> str:
    """One line about an error."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


class Problems:
    """One camera's troubles. Each kind is logged every ten seconds at most. Thread-safe."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._lock = threading.Lock()
        self._logged_at: dict[str, float] = {}
        self._latest: dict[str, tuple[float, str]] = {}

    def report(self, kind: str, text: str) -> None:
        now = time.monotonic()
        with self._lock:
            self._latest[kind] = (now, text)
            self._log(kind, text, now, _REPEAT_SECONDS)

    def mention_once(self, kind: str, text: str) -> None:
        with self._lock:
            self._log(kind, text, time.monotonic(), float("inf"))

    @contextmanager
    def optional(self, output: str, topic: str) -> Iterator[None]:
        """A fault in one optional output must not cost the others."""
        try:
            yield
        except Exception as error:
            self.report(output, f"{topic}: no {output}: {describe(error)}")

    def current(self) -> list[str]:
        """What went wrong in the last few seconds."""
        since = time.monotonic() - _CURRENT_SECONDS
        with self._lock:
            return [text for when, text in self._latest.values() if when > since]

    def _log(self, kind: str, text: str, now: float, pause: float) -> None:
        if kind not in self._logged_at or now - self._logged_at[kind] > pause:
            self._logged_at[kind] = now
            self._logger.warning(printable(text))


class RosLogHandler(logging.Handler):
    """Sends the library's log to a node's logger, and so to /rosout."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(printable(record.getMessage()))
        else:
            self._logger.info(printable(record.getMessage()))
