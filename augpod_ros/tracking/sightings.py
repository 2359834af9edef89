"""A frame's detections, weak ones included, as the filter takes them."""

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.detections import Detections
from augpod_ros.tracking.motion import Motion
from augpod_ros.tracking.records import SIGHTING, Floats, Integers, Records, Table

MOST_SIGHTINGS = 1000  # pairing takes tracks times detections; the least likely are left out
_TYPICAL_VARIANCE = 0.01  # of a side of a doubtful box, over the box's size squared
_LEAST_VARIANCE = 0.1  # pixels squared; boxes often come in whole pixels


def sightings_of(detections: Detections, motion: Motion, noise_gain: float) -> Table:
    parts = [detections, detections.weak] if detections.weak else [detections]
    # This also copies, so the loop is compiled for one layout and may write to the labels.
    boxes, covariances, labels, class_ids, scores = (
        np.ascontiguousarray(np.concatenate([getattr(part, name) for part in parts]))
        for name in ("boxes", "covariances", "label_probs", "class_ids", "scores")
    )
    seen = np.empty(len(boxes), SIGHTING)
    _fill_labels(seen, labels, class_ids, scores, len(detections), detections.calibrated)
    shares = motion.jitter * noise_gain, motion.fading * noise_gain
    _fill_boxes(seen, boxes, covariances, detections.calibrated, *shares)
    if len(seen) > MOST_SIGHTINGS:
        best = np.lexsort((-seen["chance"], ~seen["strong"]))[:MOST_SIGHTINGS]
        return Table(seen, labels).pick(best)
    return Table(seen, labels)


@compiled(cache=True)
def _fill_labels(
    seen: Records,
    labels: Floats,
    class_ids: Integers,
    scores: Floats,
    strong: int,
    calibrated: bool,
) -> None:
    for d in range(len(seen)):
        labels[d, class_ids[d]] += 1e-9
        total = 0.0
        for k in range(labels.shape[1]):
            total += labels[d, k]
        for k in range(labels.shape[1]):
            labels[d, k] /= total
        seen[d]["row"], seen[d]["strong"] = d, d < strong
        # Other people's files spread whatever the score leaves over the other classes.
        seen[d]["chance"] = min(max(total if calibrated else scores[d], 1e-9), 1.0)


@compiled(cache=True)
def _fill_boxes(
    seen: Records,
    boxes: Floats,
    covariances: Floats,
    calibrated: bool,
    jitter: float,
    fading: float,
) -> None:
    for d in range(len(seen)):
        sighting, whole = seen[d], seen[d]["whole_error"]
        longer = max(boxes[d, 2] - boxes[d, 0], boxes[d, 3] - boxes[d, 1])
        for axis in range(2):
            size = boxes[d, 2 + axis] - boxes[d, axis]
            typical = _TYPICAL_VARIANCE * (1.05 - sighting["chance"]) * size * longer
            for side in range(2):
                stated = covariances[d, side, axis, axis]
                # Stated covariances that nobody fitted may be far too wide, too narrow or zero.
                noise = stated if calibrated else typical
                whole[side, axis, axis] = max(stated, noise)
                whole[side, axis, 1 - axis] = covariances[d, side, axis, 1 - axis]
                sighting["sides"][axis, side] = boxes[d, 2 * side + axis]
                sighting["jitter"][axis, side] = jitter * (noise + _LEAST_VARIANCE)
                sighting["fading"][axis, side] = np.sqrt(fading * (noise + _LEAST_VARIANCE))
