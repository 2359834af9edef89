"""From a mask head's small squares to masks of the frame's size."""

import cv2
import numpy as np
from numpy.typing import NDArray


def paste_masks(
    probs: NDArray[np.float32], boxes: NDArray[np.float64], width: int, height: int
) -> NDArray[np.bool_]:
    """(N, H, W) from (N, S, S) probabilities inside (N, 4) boxes, rounded as torchvision does."""
    masks = np.zeros((len(boxes), height, width), bool)
    # A rim of zeros lets a mask fade out at its box's edge.
    rimmed = np.pad(probs, ((0, 0), (1, 1), (1, 1)))
    rims = (boxes[:, 2:] - boxes[:, :2]) / probs.shape[-1]
    corners = (boxes + np.hstack([-rims, rims])).astype(np.int64)
    for mask, square, (x1, y1, x2, y2) in zip(masks, rimmed, corners.tolist(), strict=True):
        inside = cv2.resize(square, (x2 - x1 + 1, y2 - y1 + 1))[max(-y1, 0) :, max(-x1, 0) :]
        window = mask[max(y1, 0) : y2 + 1, max(x1, 0) : x2 + 1]
        window[:] = inside[: window.shape[0], : window.shape[1]] > 0.5
    return masks
