"""Ground truth from a picture of object numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import CHALLENGE_CLASSES
from augpod_ros.truth import Truth, object_from_mask

# An object that shows fewer pixels cannot be recognised. It keeps its mask and becomes a crowd.
MIN_PIXELS = 24


def truth_from_numbers(
    numbers: NDArray[np.integer], labels: Sequence[str | None], tracked: bool = False
) -> Truth:
    """`numbers` is (H, W), with n for the object that `labels[n - 1]` names and 0 for none.

    If `tracked`, n is also its identity.
    """
    areas = np.bincount(numbers.ravel(), minlength=len(labels) + 1)
    objects = tuple(
        replace(
            object_from_mask(label, numbers == number),
            is_crowd=bool(area < MIN_PIXELS),
            track_id=number if tracked else None,
        )
        for number, (label, area) in enumerate(zip(labels, areas[1:], strict=True), start=1)
        if label and area
    )
    return Truth(numbers.shape[1], numbers.shape[0], CHALLENGE_CLASSES, objects)
