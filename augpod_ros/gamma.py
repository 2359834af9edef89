"""Brightening dark frames."""

import cv2
import numpy as np

from augpod_ros.frames import RgbImage


def mean_value(rgb: RgbImage) -> float:
    """The mean of HSV's V, which is max(R, G, B), from 0 to 255."""
    red, green, blue = cv2.split(rgb)
    return cv2.mean(cv2.max(cv2.max(red, green), blue))[0]


def correct_dark(
    rgb: RgbImage, gamma: float | None = None, dark_threshold: float = 60.0
) -> tuple[RgbImage, bool]:
    """The frame that the network should see, and whether it differs from `rgb`."""
    if gamma == 1 or mean_value(rgb) >= dark_threshold:
        return rgb, False
    curve = 255 * (np.arange(256) / 255) ** (gamma or 0.4)
    return np.asarray(cv2.LUT(rgb, curve.round().astype(np.uint8))), True
