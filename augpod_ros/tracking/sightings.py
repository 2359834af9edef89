"""A frame's detections, weak ones included, as the filter takes them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import Detections
from augpod_ros.tracking.kalman import Floats, Integers
from augpod_ros.tracking.motion import Motion

MOST_SIGHTINGS = 1000  # pairing takes tracks times detections; the least likely are left out
_TYPICAL_VARIANCE = 0.01  # of a side of a doubtful box, over the box's size squared
_LEAST_VARIANCE = 0.1  # pixels squared; boxes often come in whole pixels


class Sightings(NamedTuple):
    rows: Integers  # (N,): in the Detections, followed by their weak ones
    strong: NDArray[np.bool_]  # (N,): whether it reached the threshold
    boxes: Floats  # (N, 4)
    sides: Floats  # (N, axis, side): the same
    covariances: Floats  # (N, 2, 2, 2): of the corners' whole error
    jitter: Floats  # (N, axis, side): the variance that is new in this frame
    fading: Floats  # (N, axis, side): the variance that fades with time
    chances: Floats  # (N,): that there is such an object
    labels: Floats  # (N, C); each row sums to 1

    def pick(self, rows: Integers) -> "Sightings":
        return Sightings(*(values[rows] for values in self))


def sightings_of(detections: Detections, motion: Motion, noise_gain: float) -> Sightings:
    parts = [detections, detections.weak] if detections.weak else [detections]
    boxes, covariances, labels, class_ids, scores = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("boxes", "covariances", "label_probs", "class_ids", "scores")
    )
    rows = np.arange(len(boxes))
    labels[rows, class_ids] += 1e-9
    totals = labels.sum(axis=1)
    # Other people's files spread whatever the score leaves over the other classes.
    chances = np.clip(totals if detections.calibrated else scores, 1e-9, 1)
    corners = boxes.reshape(-1, 2, 2)

    noise = covariances.diagonal(axis1=2, axis2=3)
    # Stated covariances that nobody fitted may be far too wide, far too narrow or zero.
    if not detections.calibrated:
        sizes = corners[:, 1] - corners[:, 0]
        typical = sizes * (_TYPICAL_VARIANCE * (1.05 - chances) * sizes.max(axis=1))[:, None]
        covariances = covariances + np.maximum(typical[:, None] - noise, 0)[..., None] * np.eye(2)
        noise = np.repeat(typical[:, None], 2, axis=1)
    noise = (noise.transpose(0, 2, 1).copy() + _LEAST_VARIANCE) * noise_gain
    found = Sightings(
        rows=rows,
        strong=rows < len(detections),
        boxes=boxes,
        sides=corners.transpose(0, 2, 1).copy(),
        covariances=covariances,
        jitter=noise * motion.jitter,
        fading=noise * motion.fading,
        chances=chances,
        labels=labels / totals[:, None],
    )
    if len(rows) > MOST_SIGHTINGS:
        return found.pick(np.lexsort((-chances, ~found.strong))[:MOST_SIGHTINGS])
    return found
