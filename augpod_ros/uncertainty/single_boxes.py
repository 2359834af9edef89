"""Other people's detections, one box each, as Clusters of one sample."""

import numpy as np
from numpy.typing import ArrayLike

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.uncertainty.merging import Clusters, Floats, Indices

# Errors grow with the camera's resolution, since networks see a picture of about this length.
USUAL_INPUT_SIZE = 640


def clusters_from_boxes(
    boxes: ArrayLike,
    scores: ArrayLike,
    class_ids: ArrayLike,
    class_count: int,
    image_size: tuple[int, int],
    pixel: float | None = None,
    label_probs: Floats | None = None,
    track_ids: Indices | None = None,
) -> Clusters:
    """Best first. Boxes are x1, y1, x2, y2 in source pixels, and may leave the image.

    `pixel` is the size of one of the network's pixels. Without `label_probs`, a box's score is the
    probability of its class.
    """
    scores = np.asarray(scores, np.float64)
    order, count = np.argsort(-scores, kind="stable"), len(scores)
    scores, ids = scores[order], np.asarray(class_ids, np.int64)[order]
    if count and not (scores[-1] >= 0 and scores[0] <= 1 + 1e-6):
        worst = scores[0] if scores[0] > 1 else scores[-1]
        raise InputError(f"a detection has the score {worst:g}; scores must be from 0 to 1")
    if label_probs is None:
        probs = np.zeros((count, class_count))
        probs[np.arange(count), ids] = scores
    else:
        probs = np.asarray(label_probs, np.float64)[order]
    return Clusters(
        boxes=np.asarray(boxes, np.float64).reshape(-1, 4)[order],
        spreads=np.zeros((count, 2, 2, 2)),
        learned_variances=np.zeros((count, 4)),
        label_probs=probs,
        class_ids=ids,
        scores=scores,
        support=np.ones(count),
        samples=1,
        image_size=image_size,
        pixel=pixel or max(image_size) / USUAL_INPUT_SIZE,
        track_ids=None if track_ids is None else track_ids[order],
    )


def clusters_from_detections(detections: Detections, image_size: tuple[int, int]) -> Clusters:
    """Any covariances that they came with are left behind."""
    return clusters_from_boxes(
        detections.boxes,
        detections.scores,
        detections.class_ids,
        len(detections.class_names),
        image_size,
        label_probs=detections.label_probs,
        track_ids=detections.track_ids,
    )
