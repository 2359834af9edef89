"""Reading a fixed number of a frame's pixels, so that a frame of any size takes the same time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled
from augpod_ros.frames import RgbImage

Floats = NDArray[np.float32]

_ROWS, _COLUMNS = 24, 32
_WAYS, _LINES, _STEPS = 8, 28, 36
_STEPS_ACROSS = 320  # steps grow with the frame, since networks resize it
_COARSE_STEP = 4  # pixels; from here on, interpolating would only double the memory that is read


class Samples(NamedTuple):
    """Bends and lines are of the green channel, which is the sharpest in most cameras."""

    thumbnail: RgbImage
    bends: Floats  # at each of its pixels, the size of the frame's second difference
    lines: Floats  # (places, ways, steps): grey levels along short lines that run every way


def sample(rgb: RgbImage) -> Samples:
    pixels = np.ascontiguousarray(rgb).view()
    pixels.flags.writeable = False  # numba compiles again for each kind of array
    lines = _interpolated(pixels.reshape(-1), *_layout(*rgb.shape[:2]))
    thumbnail, bends = _grid(pixels)
    return Samples(thumbnail, bends, lines.reshape(_LINES, _WAYS, _STEPS))


@lru_cache(maxsize=16)
def _layout(height: int, width: int) -> tuple[NDArray[np.uint32], Floats, np.uint32, np.uint32]:
    """The arguments of `_interpolated`."""
    step, last = max(max(height, width) / _STEPS_ACROSS, 1), np.array([width, height]) - 1
    angles = np.pi * np.arange(_WAYS) / _WAYS
    ways = step * np.column_stack([np.cos(angles), np.sin(angles)])
    order = np.arange(_LINES) + 0.5
    spread = np.column_stack([order * 0.618034 % 1, order / _LINES])  # even, without a pattern
    centres = step * _STEPS / 2 + spread * (last - step * _STEPS)
    along = np.arange(_STEPS)[:, None] - _STEPS / 2
    points = (centres[:, None, None] + ways[:, None] * along).reshape(-1, 2)
    reach = int(step < _COARSE_STEP and last.min() > 0)
    corners, shares = np.divmod(points.clip(0, last - reach), 1)
    offsets = (corners @ (3, 3 * width) + 1).astype(np.uint32)
    return offsets, shares.astype(np.float32), np.uint32(3 * reach), np.uint32(3 * width * reach)


@compiled(cache=True)
def _grid(rgb: RgbImage) -> tuple[RgbImage, Floats]:
    height, width = rgb.shape[:2]
    thumbnail = np.empty((_ROWS, _COLUMNS, 3), np.uint8)
    bends = np.empty((_ROWS, _COLUMNS), np.float32)
    for i in range(_ROWS):
        row = rgb[(2 * i + 1) * height // (2 * _ROWS)]
        for j in range(_COLUMNS):
            x = (2 * j + 1) * width // (2 * _COLUMNS)
            for channel in range(3):
                thumbnail[i, j, channel] = row[x, channel]
            beside = np.float32(row[max(x - 1, 0), 1]) + row[min(x + 1, width - 1), 1]
            bends[i, j] = abs(beside - 2.0 * row[x, 1])
    return thumbnail, bends


@compiled(cache=True)
def _interpolated(
    flat: NDArray[np.uint8], offsets: NDArray[np.uint32], shares: Floats, right: int, down: int
) -> Floats:
    """Bilinear. OpenCV's remap is slower, since it reads every channel."""
    levels = np.empty(len(offsets), np.float32)
    for i in range(len(offsets)):
        at = offsets[i]
        top, bottom = np.float32(flat[at]), np.float32(flat[at + down])
        top += shares[i, 0] * (np.float32(flat[at + right]) - top)
        bottom += shares[i, 0] * (np.float32(flat[at + down + right]) - bottom)
        levels[i] = top + shares[i, 1] * (bottom - top)
    return levels
