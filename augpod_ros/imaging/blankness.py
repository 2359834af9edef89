"""Telling a frame that holds no picture, such as one from behind a covered lens.

Networks never saw such frames, and find objects in them. A picture has an edge that stands out from
the noise at some scale. Noise has none: it is alike everywhere, and fades as pixels are averaged.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.frames import RgbImage

_SMALLEST_SIDE = 8
_GLANCE_SIDES, _COARSEST_SIDE = (80, 200), 12
# A third difference is zero on any gradient or vignette, and twice the height at an edge.
_DIFFERENCE = np.array([[-1, 3, -3, 1]], np.float32)
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_ROUNDING = 3.5  # more than a step or a speck of one grey level can give
_OUTLIER = 7.0  # times the noise; normal noise stays under 6 in the largest frame
_FADING = 0.75  # for each halving of the frame: white noise fades to 0.5, and a scene stays at 1
_FAINT = 10.0  # under this root mean square, compression gives noise any shape
_SPARSE = 0.4  # mean size over root mean square: noise has 0.8, and edges between flat areas less
_LASTING = 0.9  # of its strength in the grain, noise keeps less than this at any coarser scale
_SPECKS = 2.0  # within the grain, compression turns noise into rare, strong specks
_GRAIN = 1  # halvings over which demosaicing and compression hold noise together


def is_blank(rgb: RgbImage) -> bool:
    if min(rgb.shape[:2]) < _SMALLEST_SIDE:
        return True
    # Nearly every real frame is known from a few of its pixels.
    steps = dict.fromkeys([*(min(rgb.shape[:2]) // side or 1 for side in _GLANCE_SIDES), 1])
    return not any(
        _has_edges(cv2.resize(rgb, None, None, 1 / step, 1 / step, cv2.INTER_NEAREST))
        for step in steps
    )


def _has_edges(rgb: np.ndarray) -> bool:
    # No pixel may stand out alone, as a hot one does. A median would give noise heavy tails.
    lowest, highest = cv2.erode(rgb, _NEIGHBOURS), cv2.dilate(rgb, _NEIGHBOURS)
    level: np.ndarray = cv2.min(cv2.max(rgb, lowest), highest).astype(np.float32)
    noise, grain, halvings = np.inf, np.zeros(2), 0
    while True:
        # Noise in rows or columns is stronger one way, so each way has its own level.
        peaks, spreads, means = np.array([_differences(level, way) for way in (0, 1)]).T
        noise = np.minimum(spreads, noise * _FADING) if halvings > _GRAIN else spreads
        bar = np.hypot(_OUTLIER * noise, _ROUNDING) * (1 if halvings > _GRAIN else _SPECKS)
        if halvings <= _GRAIN:
            grain = np.maximum(grain, spreads)
        # Edges that crowd a small frame pass for strong noise by their peaks alone.
        lasting = (halvings > _GRAIN) & (spreads > _LASTING * grain)
        crowded = (spreads > _FAINT) & (lasting | (means < _SPARSE * spreads))
        if ((peaks > bar) | crowded).any():
            return True
        height, width = level.shape[0] // 2, level.shape[1] // 2
        if min(height, width) < _COARSEST_SIDE:
            return False
        level = cv2.resize(
            level[: 2 * height, : 2 * width], (width, height), None, 0, 0, cv2.INTER_AREA
        )
        halvings += 1


def _differences(level: NDArray[np.float32], way: int) -> tuple[float, float, float]:
    """The largest, the root mean square and the mean size."""
    if way:
        found = cv2.filter2D(level, -1, _DIFFERENCE)[:, 2:-1]
    else:
        found = cv2.filter2D(level, -1, _DIFFERENCE.T)[2:-1]
    largest, root, total = (cv2.norm(found, n) for n in (cv2.NORM_INF, cv2.NORM_L2, cv2.NORM_L1))
    return largest, root / found.size**0.5, total / found.size
