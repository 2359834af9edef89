"""Giving each frame the message of another topic that is nearest in time."""

from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, Generic, TypeVar

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.reader import Bag, Stamped
from augpod_ros.formats.bags.types import Topic

Value = TypeVar("Value")

_WINDOW = 4  # messages, so that one with a wild stamp does not hold up the rest


class Follower(Generic[Value]):
    """Walks a topic beside the frames. Depth is too large to keep until a frame asks for it."""

    def __init__(
        self, bag: Bag, topic: Topic | None, convert: Callable[[Any], Value], tolerance: float
    ) -> None:
        self._bag, self._topic, self._convert, self._tolerance = bag, topic, convert, tolerance
        self._unread = bag.stamped(topic) if topic else iter(())
        self._window: deque[Stamped] = deque()
        self._asked: int | None = None
        self._frames, self._missed, self._first_cause = 0, 0, ""

    def at(self, stamp_ns: int) -> Value | None:
        if self._topic is None:
            return None
        self._frames += 1
        try:
            message = self._nearest(stamp_ns)
            if (gap := abs(message.stamp_ns - stamp_ns) / 1e9) > self._tolerance:
                raise InputError(
                    f"its nearest stamp is {gap:.3f} s from the image's, and the tolerance is "
                    f"{self._tolerance:g} s"
                )
            return self._convert(self._bag.decode(self._topic, message.raw))
        except InputError as error:
            self.miss(error)
            return None

    def miss(self, error: InputError) -> None:
        self._missed, self._first_cause = self._missed + 1, self._first_cause or str(error)

    def report(self) -> None:
        if self._topic and self._missed:
            counted = f"{self._missed} of {self._frames} frames"
            self._bag.warn(f"{counted} go without {self._topic.name}; first: {self._first_cause}")

    def _nearest(self, stamp_ns: int) -> Stamped:
        """Messages that share a stamp go in order to the frames that share it."""
        window = self._window
        if stamp_ns == self._asked and [m.stamp_ns for m in islice(window, 2)] == [stamp_ns] * 2:
            window.popleft()
        self._asked = stamp_ns
        while True:
            window.extend(islice(self._unread, _WINDOW - len(window)))
            if not window:
                raise InputError("none of its messages can be read")
            gaps = [message.stamp_ns - stamp_ns for message in window]
            *_, best = min((abs(gap), -at * (gap < 0), at) for at, gap in enumerate(gaps))
            if not best:
                return window[0]
            for _ in range(best):
                window.popleft()
