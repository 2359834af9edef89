"""The size at which our networks see a frame."""

import cv2
import numpy as np
from PIL import Image

from augpod_ros.frames import RgbImage


def longest_side(input_size: int) -> int:
    """The cap on the longer side: 1333 pixels where the shorter one has 800."""
    return input_size * 1333 // 800


def fitted_size(
    height: int, width: int, input_size: int, longest: float | None = None
) -> tuple[int, int]:
    """The (H, W) that the network sees, rounded as torchvision rounds it."""
    longest = longest or longest_side(input_size)
    scale = min(input_size / min(height, width), longest / max(height, width))
    return max(int(height * scale), 1), max(int(width * scale), 1)


def resize_into(target: RgbImage, image: RgbImage, smoothed: bool = False) -> None:
    """Bilinear. `target` may be a window of a larger picture."""
    if target.shape == image.shape:
        target[:] = image
    elif smoothed and (target.shape[0] < image.shape[0] or target.shape[1] < image.shape[1]):
        smaller = Image.fromarray(image).resize(target.shape[1::-1], Image.Resampling.BILINEAR)
        target[:] = np.asarray(smaller)
    else:
        cv2.resize(np.ascontiguousarray(image), target.shape[1::-1], target)
