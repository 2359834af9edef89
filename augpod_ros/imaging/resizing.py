"""The size at which our networks see a frame."""

import cv2
import numpy as np

from augpod_ros.frames import RgbImage


def longest_side(input_size: int) -> int:
    """The cap on the longer side: 1333 pixels where the shorter one has 800."""
    return input_size * 1333 // 800


def fitted_size(height: int, width: int, input_size: int) -> tuple[int, int]:
    """The (H, W) that the network sees, rounded as torchvision rounds it."""
    scale = min(input_size / min(height, width), longest_side(input_size) / max(height, width))
    return max(int(height * scale), 1), max(int(width * scale), 1)


def resize_into(target: RgbImage, image: RgbImage) -> None:
    """Bilinear. `target` may be a window of a larger picture."""
    if target.shape == image.shape:
        target[:] = image
    else:
        cv2.resize(np.ascontiguousarray(image), target.shape[1::-1], target)
