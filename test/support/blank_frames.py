"""Frames that hold no picture, each made from its shape."""

import cv2
import numpy as np


def captured(light, noise, noise_shape=None):
    grain = np.random.default_rng(0).normal(0, noise, noise_shape or np.shape(light))
    return (light + grain).round().clip(0, 255).astype(np.uint8)


def compressed(rgb):
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 1)


def vignette(shape):
    rows, columns, _ = np.indices(shape)
    return 120 - 200 * ((rows / shape[0] - 0.5) ** 2 + (columns / shape[1] - 0.5) ** 2)


def hot_pixels(shape):
    rgb = captured(np.full(shape, 3), 1)
    rgb[5::37, 7::41] = 255
    return rgb


BLANK_FRAMES = {
    "black": lambda shape: np.zeros(shape, np.uint8),
    "white": lambda shape: np.full(shape, 255, np.uint8),
    "flat colour": lambda shape: np.full(shape, (150, 60, 20), np.uint8),
    "covered lens": lambda shape: captured(np.full(shape, 4), 3),
    "compressed noise": lambda shape: compressed(captured(np.full(shape, 20), 6)),
    "demosaiced noise": lambda shape: cv2.cvtColor(
        captured(np.full(shape[:2], 40), 12), cv2.COLOR_BayerRG2RGB
    ),
    "noise in rows": lambda shape: captured(captured(np.full(shape, 30), 2), 5, (shape[0], 1, 1)),
    "static": lambda shape: np.random.default_rng(0).integers(0, 256, shape, np.uint8),
    "vignette": lambda shape: captured(vignette(shape), 1),
    "hot pixels": hot_pixels,
}
