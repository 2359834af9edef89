"""What a Tracker knows after one frame, and what follows from it for another moment."""

import math
from dataclasses import dataclass

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.tracking import kalman, presence
from augpod_ros.tracking.camera import CameraMotion
from augpod_ros.tracking.motion import Motion
from augpod_ros.tracking.sightings import sightings_of
from augpod_ros.tracking.table import Table
from augpod_ros.tracking.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Belief:
    """Never changed once it is made, so any thread may read it."""

    stamp: float
    size: tuple[int, int]
    class_names: tuple[str, ...]
    table: Table
    camera: CameraMotion
    noise_gain: float = 1.0  # the detector's jitter as it is observed, over what was expected
    calibrated: bool = False
    clear_view: bool = True

    @classmethod
    def blank(cls, stamp: float, size: tuple[int, int], class_names: tuple[str, ...]) -> "Belief":
        nothing = sightings_of(Detections.empty(class_names), Motion(), 1.0)
        table = Table.born(nothing, 0, stamp, np.zeros(0))
        return cls(stamp, size, class_names, table, CameraMotion.unknown(math.hypot(*size)))

    def tracks_at(self, stamp: float, motion: Motion) -> Tracks:
        table, dt = self.table, stamp - self.stamp
        corners, gained = kalman.extrapolate(table.means, table.covariances, dt, kalman.AGILITY)
        shift, shift_variance, camera_speed = self.camera.expected(dt)
        corners += shift
        speeds = table.means[:, :, kalman.SPEED : kalman.ERROR].transpose(0, 2, 1) + camera_speed

        filtered = table.covariances[:, :, [0, 1], [0, 1]].transpose(0, 2, 1)
        lasting = max(1 - (motion.jitter + motion.fading) * min(self.noise_gain, 1), 0)
        variances = motion.filtered_scale * filtered
        variances += motion.predicted_scale * (gained + shift_variance)
        covariances = motion.filtered_scale * lasting * table.whole_error
        covariances += variances[..., None] * np.eye(2)

        exists, centres = table.exists * presence.survival(dt), corners.mean(axis=1)
        inside = ((centres > 0) & (centres < self.size)).all(axis=1) | (table.seen_at == stamp)
        rows = np.flatnonzero((exists >= table.bar) & inside)
        labels = table.labels[rows]
        return Tracks(
            ids=table.ids[rows],
            boxes=corners[rows].reshape(-1, 4),
            covariances=covariances[rows],
            velocities=speeds[rows].reshape(-1, 4),
            existence=exists[rows],
            unseen_for=np.maximum(stamp - table.seen_at[rows], 0),
            label_probs=labels * exists[rows, None],
            class_ids=labels.argmax(axis=1) if len(rows) else rows,
            class_names=self.class_names,
            calibrated=self.calibrated,
            clear_view=self.clear_view,
        )
