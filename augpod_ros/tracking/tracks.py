"""Tracks: what a Tracker believes at one moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import Detections


@dataclass(frozen=True, eq=False)
class Tracks:
    """Every array has one row per track. Boxes and covariances are as in Detections."""

    ids: NDArray[np.int64]  # (N,); from 1, and never used twice
    boxes: NDArray[np.float64]  # (N, 4)
    covariances: NDArray[np.float64]  # (N, 2, 2, 2)
    velocities: NDArray[np.float64]  # (N, 4): of x1, y1, x2, y2 in the image; pixels a second
    existence: NDArray[np.float64]  # (N,): the chance that the object is there
    unseen_for: NDArray[np.float64]  # (N,): seconds since its last detection
    label_probs: NDArray[np.float64]  # (N, C); each row sums to its existence
    class_ids: NDArray[np.int64]  # (N,)
    class_names: tuple[str, ...]
    calibrated: bool
    clear_view: bool  # False if the last frame was too bad for its silence to mean anything

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def centre_velocities(self) -> NDArray[np.float64]:
        return (self.velocities[:, :2] + self.velocities[:, 2:]) / 2

    def as_detections(self) -> Detections:
        """For drawing, scoring and files. The scores are the chances of existing."""
        return Detections(
            self.boxes,
            self.covariances,
            self.label_probs,
            self.class_names,
            self.class_ids,
            self.existence,
            calibrated=self.calibrated,
            track_ids=self.ids,
        )
