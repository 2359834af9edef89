"""How far the whole picture has moved, from frame to frame, by optical flow.

The median over a grid ignores objects that move, as long as they cover less than half of it. Phase
correlation is cheaper, but is dragged along by people who pass a camera that stands still.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.tracking.camera import CameraMotion
from augpod_ros.tracking.records import Floats, PerAxis

_THUMBNAIL = 160, 120
_GRID = np.mgrid[10:160:20, 10:120:20].reshape(2, -1).T.astype(np.float32, order="C")
_WINDOW = 11, 11
_LEAST_AGREEING, _TOLERANCE = 12, 1.0  # points, and pixels of the thumbnail
_SHORTEST_STEP, _LONGEST_STEP = 1e-3, 0.5  # seconds
_KEPT = 300  # frames, which must outlast an inference
_STILL = (0.0, 0.0)


class Panning(NamedTuple):
    """Never changed once it is made, so any thread may read it."""

    size: tuple[int, int]
    thumbnail: NDArray[np.uint8]
    stamp: float  # of that thumbnail
    path: Floats  # rows: stamps, the picture's x and y, and the variances of all that was guessed
    camera: CameraMotion  # goes on from the path's end, where the pictures no longer tell

    @classmethod
    def first(cls, picture: NDArray[np.uint8], stamp: float) -> "Panning":
        size, path = picture.shape[1::-1], np.array([[stamp], [0.0], [0.0], [0.0], [0.0]])
        camera = CameraMotion.unknown(math.hypot(*size))
        return cls((size[0], size[1]), _thumbnail(picture), stamp, path, camera)

    def after(self, picture: NDArray[np.uint8], stamp: float) -> "Panning":
        if picture.shape[1::-1] != self.size or stamp < self.stamp:
            return self.first(picture, stamp)
        dt, thumbnail = stamp - self.stamp, _thumbnail(picture)
        moved = _shift(self.thumbnail, thumbnail) if _SHORTEST_STEP < dt <= _LONGEST_STEP else None
        if moved is None:
            return self._replace(thumbnail=thumbnail, stamp=stamp)
        dx, dy = (np.multiply(moved, self.size) / _THUMBNAIL).tolist()
        (x, y), variance, _ = self.camera.expected(dt)
        camera = self.camera.after(dt, variance, (dx - x, dy - y), _STILL)
        before = np.array([self.stamp, *self._at(self.stamp)])
        steps = np.column_stack([before, before + np.array([dt, dx, dy, 0, 0])])
        steps[0, 1] = stamp
        path = np.hstack([self.path[:, -2 * _KEPT :], steps])
        return Panning(self.size, thumbnail, stamp, path, camera)

    def between(self, start: float, end: float, size: tuple[int, int]) -> tuple[PerAxis, ...]:
        """As CameraMotion.expected. All are zero once the pictures have long told nothing."""
        last = self.path[0, -1]
        if size != self.size or start > last + _LONGEST_STEP:
            return _STILL, _STILL, _STILL
        dx, dy, vx, vy = (self._at(end) - self._at(start)).tolist()
        return (dx, dy), (abs(vx), abs(vy)), self.camera.expected(max(end - last, 0.0))[2]

    def _at(self, stamp: float) -> Floats:
        shift, variance, _ = self.camera.expected(max(stamp - self.path[0, -1], 0.0))
        known = [np.interp(stamp, self.path[0], row) for row in self.path[1:]]
        return np.add(known, (*shift, *variance))


def _thumbnail(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Its time does not depend on the picture's size."""
    twice = cv2.resize(picture, (2 * _THUMBNAIL[0], 2 * _THUMBNAIL[1]))
    small = cv2.resize(twice, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(small if small.ndim == 2 else small[..., 1], np.uint8)


def _shift(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> PerAxis | None:
    """None where too few points agree, as on a blank wall or after a cut."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, _GRID, _GRID.copy(), winSize=_WINDOW)
    steps = (moved - _GRID)[found.ravel() > 0]
    if len(steps) >= _LEAST_AGREEING:
        median = np.sort(steps, axis=0)[len(steps) // 2]
        if (np.abs(steps - median).max(axis=1) < _TOLERANCE).sum() >= _LEAST_AGREEING:
            return float(median[0]), float(median[1])
    return None
