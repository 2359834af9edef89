"""One thread that does the slow work for all cameras, off the executor."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor


class DetectorBroken(RuntimeError):
    """A fault that only a new process can mend."""


class Worker:
    """Keeps each camera's newest job, and serves the cameras in turn."""

    def __init__(self) -> None:
        self.busy_since: float | None = None
        self._thread = ThreadPoolExecutor(1, "inference")
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, Callable[[], None]] = {}
        self._running = False
        self._loop: Future[None] | None = None

    def run(self, job: Callable[[], None]) -> None:
        """Do a job in this thread before it is started, and wait for it."""
        self._thread.submit(job).result()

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

    def offer(self, camera: Hashable, job: Callable[[], None]) -> bool:
        """Queue a job. True if it replaced an older one, whose place in the queue it keeps."""
        with self._changed:
            replaced = camera in self._waiting
            self._waiting[camera] = job
            self._changed.notify()
        return replaced

    def raise_fault(self) -> None:
        """Raise, in the caller's thread, whatever ended the worker."""
        if self._loop and self._loop.done():
            self._loop.result()

    def _serve(self) -> None:
        while job := self._next_job():
            self.busy_since = time.monotonic()
            job()
            self.busy_since = None

    def _next_job(self) -> Callable[[], None] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._running)
            return self._waiting.pop(next(iter(self._waiting))) if self._running else None
