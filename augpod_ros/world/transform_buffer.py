"""A history of TF for the node and for bags. It follows tf2's rules, and never extrapolates."""

import math
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from augpod_ros.errors import InputError, suggestion
from augpod_ros.world.transforms import IDENTITY, Rigid, Transform

# tf2 keeps 10 s, but a result can be older than that on a slow computer.
HISTORY_SECONDS = 30.0
_QUATERNION_TOLERANCE = 0.01  # of the squared length
_stamp = attrgetter("stamp_ns")

Step = tuple[Transform, Transform]  # of one child, at or before a moment and at or after it


class MissingTransform(InputError):
    """The message names the frames and the cause."""


class LateTransform(MissingTransform):
    """The frames are linked, but TF has not reached the stamp yet. Waiting may help."""


class TransformBuffer:
    """Safe to share between threads."""

    def __init__(self, history_seconds: float = HISTORY_SECONDS) -> None:
        self._history_ns = round(history_seconds * 1e9)
        self._links: dict[str, list[Transform]] = {}  # by child, oldest first
        self._lock = threading.Lock()

    @classmethod
    def holding(cls, transforms: Iterable[Transform]) -> "TransformBuffer":
        """Of a stored frame's transforms. Like tf2, it leaves out those that are not valid."""
        buffer = cls()
        for transform in transforms:
            with suppress(InputError):
                buffer.add(transform)
        return buffer

    def add(self, transform: Transform) -> None:
        """Raises InputError for one that tf2 would ignore."""
        transform = _checked(transform)
        stamp = transform.stamp_ns
        with self._lock:
            history = self._links.setdefault(transform.child, [])
            # So old a stamp means that time jumped back. tf2 would stay deaf until it caught up.
            if history and (
                transform.static
                or history[-1].static
                or stamp < history[-1].stamp_ns - self._history_ns
            ):
                history.clear()
            same = slice(
                *(find(history, stamp, key=_stamp) for find in (bisect_left, bisect_right))
            )
            history[same] = [transform]
            del history[: bisect_left(history, history[-1].stamp_ns - self._history_ns, key=_stamp)]

    def forget_moving(self) -> None:
        """For when time jumps back. Static transforms stay, since nobody sends them again."""
        with self._lock:
            self._links = {child: past for child, past in self._links.items() if past[-1].static}

    def links(self, first: str, second: str) -> bool:
        """Whether the newest transforms join the two frames."""
        with self._lock:
            return self._route(_plain(first), _plain(second), math.inf) is not None

    def lookup(self, target: str, source: str, stamp_ns: int) -> Rigid:
        """What takes points from `source` to `target`. A stamp of 0 asks for the newest."""
        target, source = _plain(target), _plain(source)
        wanted = f"no transform from '{source}' to '{target}'"
        with self._lock:
            route = self._route(target, source, stamp_ns or math.inf)
            if route and not stamp_ns:
                newest = [self._links[child][-1] for side in route for child in side]
                stamp_ns = min((item.stamp_ns for item in newest if not item.static), default=0)
                route = self._route(target, source, stamp_ns or math.inf)  # parents may differ then
            if route is None:
                raise MissingTransform(f"{wanted}: {self._why_apart(target, source)}")
            sides = [[self._step(child, stamp_ns, wanted) for child in side] for side in route]
        from_target, from_source = (_joined(steps, stamp_ns) for steps in sides)
        return from_target.inverse() @ from_source

    def _route(self, target: str, source: str, stamp: float) -> list[list[str]] | None:
        """For each of the two, the frames from it up to their nearest shared ancestor."""
        lineages = self._lineage(target, stamp), self._lineage(source, stamp)
        shared = next((frame for frame in lineages[0] if frame in lineages[1]), None)
        return None if shared is None else [line[: line.index(shared)] for line in lineages]

    def _lineage(self, frame: str, stamp: float) -> list[str]:
        frames = {frame: None}
        while history := self._links.get(frame):
            frame = history[max(bisect_right(history, stamp, key=_stamp) - 1, 0)].parent
            if frame in frames:
                break
            frames[frame] = None
        return list(frames)

    def _step(self, child: str, stamp_ns: int, wanted: str) -> Step:
        history = self._links[child]
        first, last = history[0], history[-1]
        if last.static:
            return last, last
        link = f"{wanted} at {stamp_ns / 1e9:.3f} s: '{last.parent}' -> '{child}'"
        if stamp_ns > last.stamp_ns:
            raise LateTransform(f"{link} is {(stamp_ns - last.stamp_ns) / 1e9:.3f} s behind")
        if stamp_ns < first.stamp_ns:
            raise MissingTransform(f"{link} starts {(first.stamp_ns - stamp_ns) / 1e9:.3f} s later")
        index = bisect_right(history, stamp_ns, key=_stamp) - 1
        before = history[index]
        if before.stamp_ns == stamp_ns or history[index + 1].parent != before.parent:
            return before, before
        return before, history[index + 1]

    def _why_apart(self, target: str, source: str) -> str:
        known = {*self._links, *(history[-1].parent for history in self._links.values())}
        if not known:
            return "nothing has come on /tf or /tf_static"
        if not source:
            return "the images have no frame_id"
        for frame in (target, source):
            if frame not in known:
                return f"TF has no frame '{frame}'; {suggestion(frame, sorted(known))}"
        roots = [self._lineage(frame, math.inf)[-1] for frame in (source, target)]
        for root in roots:
            if root in self._links:
                return f"TF has a loop through '{root}'"
        return f"they are in separate trees, under '{roots[0]}' and '{roots[1]}'"


def _plain(frame: str) -> str:
    return frame.removeprefix("/")


def _checked(transform: Transform) -> Transform:
    parent, child = _plain(transform.parent), _plain(transform.child)
    if not parent or not child or parent == child:
        fault = "does not name two frames"
    elif not all(map(math.isfinite, (*transform.translation, *transform.rotation))):
        fault = "holds NaN or infinity"
    elif abs(sum(part * part for part in transform.rotation) - 1) >= _QUATERNION_TOLERANCE:
        fault = "has a quaternion whose length is not 1"
    elif (parent, child) == (transform.parent, transform.child):
        return transform
    else:
        return replace(transform, parent=parent, child=child)
    raise InputError(f"the transform '{parent}' -> '{child}' {fault}")


def _joined(steps: list[Step], stamp_ns: int) -> Rigid:
    whole = IDENTITY
    for before, after in steps:
        translation = np.array(before.translation, dtype=np.float64)
        if before is after:
            rotation = Rotation.from_quat(before.rotation)
        else:
            share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
            translation += share * (after.translation - translation)
            rotation = Slerp([0, 1], Rotation.from_quat([before.rotation, after.rotation]))(share)
        whole = Rigid(rotation.as_matrix(), translation) @ whole
    return whole
