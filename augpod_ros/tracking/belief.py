"""What a Tracker knows after one frame, and what follows from it for another moment."""

import math
from typing import NamedTuple

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking import presence
from augpod_ros.tracking.camera import CameraMotion
from augpod_ros.tracking.kalman import SPEED, gained_variance, moved_sides
from augpod_ros.tracking.motion import Motion
from augpod_ros.tracking.panning import Panning
from augpod_ros.tracking.records import TRACK, Floats, PerAxis, Records, Table
from augpod_ros.tracking.tracks import Tracks


class Belief(NamedTuple):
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
        table = Table(np.zeros(0, TRACK), np.zeros((0, len(class_names))))
        return cls(stamp, size, class_names, table, CameraMotion.unknown(math.hypot(*size)))

    def camera_motion(
        self, stamp: float, dt: float, panning: Panning | None
    ) -> tuple[PerAxis, ...]:
        """As CameraMotion.expected. With pictures, `camera` follows only what they leave."""
        own = self.camera.expected(dt)
        if panning is None:
            return own
        both = zip(own, panning.between(self.stamp, stamp, self.size), strict=True)
        return tuple((a[0] + b[0], a[1] + b[1]) for a, b in both)

    def tracks_at(self, stamp: float, motion: Motion, panning: Panning | None) -> Tracks:
        records, dt = self.table.records, stamp - self.stamp
        lasting = max(1 - (motion.jitter + motion.fading) * min(self.noise_gain, 1), 0.0)
        scales = float(motion.filtered_scale), lasting, float(motion.predicted_scale)
        camera = self.camera_motion(stamp, dt, panning)
        boxes, covariances, velocities = _forecast(records, dt, *camera, scales)

        survival, unseen_for = presence.survival(dt), stamp - records["seen_at"]
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        inside = ((centres > 0) & (centres < self.size)).all(axis=1) | (unseen_for == 0)
        (rows,) = ((survival * records["exists"] >= records["bar"]) & inside).nonzero()
        labels = self.table.labels.take(rows, axis=0)
        exists = presence.existence(records, survival)[rows]
        return Tracks(
            ids=records["id"][rows],
            boxes=boxes.take(rows, axis=0),
            covariances=covariances.take(rows, axis=0),
            velocities=velocities.take(rows, axis=0),
            existence=exists,
            unseen_for=np.maximum(unseen_for[rows], 0),
            label_probs=labels * exists[:, None],
            class_ids=labels.argmax(axis=1) if len(rows) else rows,
            class_names=self.class_names,
            calibrated=self.calibrated,
            clear_view=self.clear_view,
        )


@compiled(cache=True)
def _forecast(
    tracks: Records,
    dt: float,
    shift: PerAxis,
    shift_variance: PerAxis,
    camera_speed: PerAxis,
    scales: tuple[float, float, float],
) -> tuple[Floats, Floats, Floats]:
    """Boxes, covariances and velocities after `dt` seconds."""
    filtered_scale, lasting, predicted_scale = scales
    boxes, velocities = np.empty((len(tracks), 4)), np.empty((len(tracks), 4))
    covariances = np.empty((len(tracks), 2, 2, 2))
    for n in range(len(tracks)):
        track, scale = tracks[n], filtered_scale * tracks[n]["widening"]
        for k in range(2):
            for s, side in enumerate(moved_sides(track, k, dt)):
                boxes[n, 2 * s + k] = side + shift[k]
                velocities[n, 2 * s + k] = track["mean"][k, SPEED + s] + camera_speed[k]
                for m in range(2):
                    covariances[n, s, k, m] = scale * lasting * track["whole_error"][s, k, m]
                gained = gained_variance(track, k, s, dt) + shift_variance[k]
                covariances[n, s, k, k] += scale * track["covariance"][k, s, s]
                covariances[n, s, k, k] += predicted_scale * gained
    return boxes, covariances, velocities
