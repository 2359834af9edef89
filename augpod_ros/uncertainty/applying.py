"""From merged samples to the Detections that the settings ask for."""

from collections.abc import Sequence

import numpy as np

from augpod_ros.classes import find_classes
from augpod_ros.detections import Detections
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.merging import Clusters, Floats

# Samples agree exactly on a side that is clipped to the image; this keeps it positive definite.
_LEAST_VARIANCE = 1e-4


def supported(clusters: Clusters, settings: Settings) -> Clusters:
    """Algorithm 1's two tests, alpha and beta."""
    kept = clusters.support >= settings.min_support
    if settings.max_variance:
        kept &= clusters.normalised_variance < settings.max_variance
    return clusters[kept]


def to_detections(
    clusters: Clusters,
    class_names: Sequence[str],
    settings: Settings,
    calibration: Calibration,
    score_threshold: float,
) -> Detections:
    """`calibration` acts only when the settings' covariance is `calibrated`."""
    clusters = supported(clusters[clusters.scores >= score_threshold], settings)
    is_calibrated = settings.covariance == "calibrated"
    if is_calibrated:
        clusters = clusters[calibration.selection.distinct(clusters)]
    if settings.classes:
        clusters = clusters[
            np.isin(clusters.class_ids, find_classes(settings.classes, class_names))
        ]

    if is_calibrated:
        boxes, covariances = calibration.corners(clusters)
        label_probs = calibration.label_probs(clusters)
    else:
        boxes, covariances = clusters.boxes, _plain_covariances(clusters, settings)
        label_probs = clusters.label_probs
    if settings.certain_labels:
        label_probs = 1.0 * (clusters.class_ids[:, None] == np.arange(len(class_names)))
    return Detections(
        boxes,
        covariances,
        # Rounding in the network can carry a sum just past 1.
        label_probs / np.maximum(label_probs.sum(axis=1, keepdims=True), 1),
        class_names,
        clusters.class_ids,
        clusters.scores,
        clusters.support,
        calibrated=is_calibrated and calibration.binding is not None,
    )


def _plain_covariances(clusters: Clusters, settings: Settings) -> Floats:
    if settings.covariance == "dropout":
        variances = clusters.learned_variances + _LEAST_VARIANCE
        return clusters.spreads + variances.reshape(-1, 2, 2, 1) * np.eye(2)
    variance = settings.fixed_variance if settings.covariance == "fixed" else 0.0
    return np.tile(variance * np.eye(2), (len(clusters), 2, 1, 1))
