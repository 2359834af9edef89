"""Mask colours that survive the engine's rounding."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage

STEP = 16
# The engine shows a channel one off at times, and shows very dark channels as 0.
TOLERANCE = 4
_LEVELS = range(3 * STEP, 256, STEP)
UNKNOWN = -1


class Palette:
    """Black for what has no label, and a colour that is far from grey for each of `count`."""

    def __init__(self, count: int) -> None:
        vivid = np.array([rgb for rgb in product(_LEVELS, repeat=3) if np.ptp(rgb) > 2 * STEP])
        if count > len(vivid):
            raise InputError(f"{count} actors have a class; the limit is {len(vivid)}")
        spread = vivid[np.linspace(0, len(vivid) - 1, count).astype(int)]
        self.colours = np.vstack([(0, 0, 0), spread])  # indexed by object number
        self._numbers = np.full((256 // STEP + 1,) * 3, UNKNOWN, np.int32)
        self._numbers[tuple((self.colours // STEP).T)] = np.arange(count + 1)

    def numbers(self, mask: RgbImage) -> NDArray[np.int32]:
        """(H, W) object numbers, with UNKNOWN for a colour that was not assigned."""
        values = mask.astype(np.int16)
        cells = (values + STEP // 2) // STEP
        near = (np.abs(values - cells * STEP) <= TOLERANCE).all(axis=2)
        return np.where(near, self._numbers[tuple(np.moveaxis(cells, 2, 0))], UNKNOWN)
