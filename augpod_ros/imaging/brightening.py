"""Brightening dark frames."""

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.frames import RgbImage

DAYLIGHT_VALUE = 115.0  # about the mean V of the photos that detectors are trained on
_MAX_GAIN = 32.0
_LEVELS = np.arange(256) / 255
_MEASURED_PIXELS = 50_000


def mean_value(rgb: RgbImage) -> float:
    """The mean of HSV's V, which is max(R, G, B), from 0 to 255."""
    red, green, blue = cv2.split(rgb)
    return cv2.mean(cv2.max(cv2.max(red, green), blue))[0]


def correct_dark(
    rgb: RgbImage, gamma: float | None = None, dark_threshold: float = 60.0
) -> tuple[RgbImage, bool]:
    """The frame that the network should see, and whether it was corrected.

    A number applies the paper's rule with that exponent. None adapts to the frame.
    """
    if gamma is None:
        return _expose(rgb, dark_threshold)
    if gamma == 1 or mean_value(rgb) >= dark_threshold:
        return rgb, False
    return _mapped(rgb, _LEVELS**gamma), True


def _expose(rgb: RgbImage, dark_threshold: float) -> tuple[RgbImage, bool]:
    """Undo underexposure. The gain falls to 1 at the threshold, so nothing flickers there.

    A power curve lifts black and flattens contrast. A gain keeps both, as a longer exposure would.
    """
    step = int(np.sqrt(rgb.shape[0] * rgb.shape[1] / _MEASURED_PIXELS)) | 1
    value = mean_value(np.ascontiguousarray(rgb[::step, ::step]))
    if value >= dark_threshold:
        return rgb, False
    full_gain = np.clip(DAYLIGHT_VALUE / max(value, 1.0), 1, _MAX_GAIN)
    gain = full_gain ** min(1.0, 2 * (1 - value / dark_threshold))
    # Straight at first, with a shoulder so that lamps and windows do not clip.
    curve = gain * _LEVELS / (1 + (gain**4 - 1) * _LEVELS**4) ** 0.25
    return _mapped(rgb, curve), True


def _mapped(rgb: RgbImage, curve: NDArray[np.float64]) -> RgbImage:
    return np.asarray(cv2.LUT(rgb, (255 * curve).round().astype(np.uint8)))
