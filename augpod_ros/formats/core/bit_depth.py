"""How many of a 16-bit picture's bits are in use, which neither ROS nor PNG says."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_USUAL_BITS = (8, 10, 12, 14, 16)
_PIXELS_PER_OUTLIER = 10_000  # stuck pixels, and counters that cameras write into the first row
_SAMPLES = 4096
_ENOUGH_LEVELS = 8


class BitDepth:
    """One camera's. It never falls, so that a dark frame is not blown up and nothing flickers."""

    def __init__(self, bits: int = 0) -> None:
        self.bits = bits  # 0 until a picture has been seen

    def narrowed(self, pixels: NDArray[Any]) -> NDArray[np.uint8]:
        """The upper eight of the bits in use, for 16-bit pixels without alpha."""
        self.bits = bits = max(self.bits, _bits_by_spacing(pixels))
        while True:
            shifted = pixels >> (bits - 8)
            if bits == 16 or shifted.max() < 256:
                break
            if np.count_nonzero(shifted > 255) <= pixels.size // _PIXELS_PER_OUTLIER:
                shifted = shifted.clip(max=255)
                break
            bits += 2
        self.bits = max(self.bits, bits)
        return shifted.astype(np.uint8)


def _bits_by_spacing(pixels: NDArray[Any]) -> int:
    """No camera has fewer than 256 levels, so widely spaced ones give even a dark frame away."""
    levels = np.unique(pixels.flat[:: pixels.size // _SAMPLES | 1])
    spacing = int(np.gcd.reduce(levels)) if len(levels) >= _ENOUGH_LEVELS else 1
    return next((bits for bits in _USUAL_BITS if 255 * spacing < 2**bits), 16)
