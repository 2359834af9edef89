"""Whether two ways of running one detector give the same answers."""

import numpy as np

from augpod_ros.detections import box_iou


def assert_same_answers(found, expected, sigmas, share=0.9):
    """At least `share` of the objects agree: corners within `sigmas` of their own uncertainty,
    and that uncertainty, the labels and the masks as closely. The rest may sit on a threshold."""
    agreeing = total = 0
    for ours, theirs in zip(found, expected, strict=True):
        total += max(len(ours), len(theirs))
        same_class = theirs.class_ids[:, None] == ours.class_ids
        for row, overlaps in enumerate(box_iou(theirs.boxes, ours.boxes) * same_class):
            if overlaps.any():
                agreeing += _agree(ours[[overlaps.argmax()]], theirs[[row]], sigmas)
    assert total and agreeing >= share * total, f"{agreeing} of {total} objects agree"


def _agree(first, second, tolerance):
    spreads = np.sqrt(second.covariances.diagonal(axis1=2, axis2=3))
    gaps = [
        np.abs(first.boxes - second.boxes) / spreads.reshape(-1, 4),
        np.abs(first.covariances - second.covariances) / spreads[..., None] / spreads[..., None, :],
        4 * np.abs(first.label_probs - second.label_probs),
    ]
    if second.masks is not None:
        gaps.append((first.masks ^ second.masks).sum() / max(second.masks.sum(), 100))
    return max(map(np.max, gaps)) <= tolerance
