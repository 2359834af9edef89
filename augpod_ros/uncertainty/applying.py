"""From merged samples to the Detections that the settings ask for."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import class_key
from augpod_ros.common.declared import given_or
from augpod_ros.detections import WEAKEST_SCORE, Detections
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.calibration import Calibration, ClassTunings
from augpod_ros.uncertainty.merging import Clusters, Floats, Indices, distinct
from augpod_ros.uncertainty.tuning import vector

# Samples agree exactly on a side that is clipped to the image; this keeps it positive definite.
_LEAST_VARIANCE = 1e-4


def supported(clusters: Clusters, settings: Settings) -> Clusters:
    """Algorithm 1's two tests, alpha and beta."""
    kept = clusters.support >= settings.min_support
    if settings.max_variance:
        kept &= clusters.normalised_variance < settings.max_variance
    return clusters[kept]


def lowest_threshold(
    calibration: Calibration, class_names: Sequence[str], settings: Settings
) -> float:
    """The lowest score that any wanted class is reported at."""
    tunings, of_class = _tunings(calibration, class_names, settings)
    owners = set(of_class[_wanted(class_names, settings)].tolist()) or {0}
    fitted = min(tunings[owner].selection.score_threshold for owner in owners)
    return given_or(settings.score_threshold, fitted)


def is_calibrated(calibration: Calibration, class_names: Sequence[str], settings: Settings) -> bool:
    """Whether the calibration holds for everything that these settings can report."""
    in_use = _tunings(calibration, class_names, settings)
    owners = in_use.of_class[_wanted(class_names, settings)]
    given = settings.score_threshold
    fitted = np.array([tuning.selection.score_threshold for tuning in in_use.tunings])[owners]
    return _holds(calibration, in_use, owners, settings, fitted if given is None else given)


def to_detections(
    clusters: Clusters,
    class_names: Sequence[str],
    settings: Settings,
    calibration: Calibration,
    score_threshold: float | None = None,
    keep_weak: bool = False,
) -> Detections:
    """Without a `score_threshold` here or in the settings, each class has its tuning's.

    `keep_weak` adds the objects under the threshold as the result's `weak`.
    """
    given = given_or(score_threshold, settings.score_threshold)
    in_use = _tunings(calibration, class_names, settings)
    limits = np.array([vector(tuning.selection) for tuning in in_use.tunings])[in_use.of_class]
    thresholds = limits[:, 0] if given is None else np.full(len(limits), given)
    floors = np.minimum(thresholds, WEAKEST_SCORE) if keep_weak else thresholds
    clusters = supported(clusters[clusters.scores >= floors[clusters.class_ids]], settings)

    kept = np.ones(len(clusters), bool)
    is_strong = clusters.scores >= thresholds[clusters.class_ids]
    if settings.covariance == "calibrated":
        # Where classes have different thresholds, a weak box must not remove a reported one.
        ranked = np.argsort(~is_strong, kind="stable")
        kept = distinct(clusters.boxes, clusters.class_ids, ranked, limits[clusters.class_ids, 1:])
    if settings.classes:
        kept &= _wanted(class_names, settings)[clusters.class_ids]

    clusters, is_strong = clusters[kept], is_strong[kept]

    owners = in_use.of_class[clusters.class_ids]
    noise = calibration.binding.mask_noise(clusters.samples) if calibration.binding else 0.0
    boxes, covariances, label_probs = _estimates(clusters, in_use, owners, settings, noise)
    if settings.certain_labels:
        label_probs = 1.0 * (clusters.class_ids[:, None] == np.arange(len(class_names)))
    found = Detections(
        boxes,
        covariances,
        # Rounding in the network can carry a sum just past 1.
        label_probs / np.maximum(label_probs.sum(axis=1, keepdims=True), 1),
        class_names,
        clusters.class_ids,
        clusters.scores,
        clusters.support,
        track_ids=clusters.track_ids,
    )

    def flagged(rows: NDArray[np.bool_]) -> Detections:
        holds = _holds(calibration, in_use, owners[rows], settings, clusters.scores[rows])
        return (found if rows.all() else found[rows]).with_values(calibrated=holds)

    return flagged(is_strong).with_values(weak=flagged(~is_strong) if keep_weak else None)


def _tunings(
    calibration: Calibration, class_names: Sequence[str], settings: Settings
) -> ClassTunings:
    if settings.covariance != "calibrated":
        calibration = Calibration(usual=calibration.usual)
    return calibration.for_classes(tuple(class_names), settings.tuned_for)


def _wanted(class_names: Sequence[str], settings: Settings) -> NDArray[np.bool_]:
    return _among(tuple(class_names), settings.classes)


@lru_cache(maxsize=64)
def _among(class_names: tuple[str, ...], wanted: tuple[str, ...]) -> NDArray[np.bool_]:
    keys = set(map(class_key, wanted))
    return np.array([not keys or class_key(name) in keys for name in class_names], bool)


def _holds(
    calibration: Calibration,
    in_use: ClassTunings,
    owners: Indices,
    settings: Settings,
    scores: Floats | float,
) -> bool:
    """Whether objects with these tunings and scores are of the kind that the fit saw."""
    fitted = in_use.tunings[:-1]
    if not (fitted and calibration.binding and calibration.holds):
        return False
    if settings.min_support < calibration.binding.min_support:
        return False
    lowest = np.array([*(tuning.scope.lowest_score for tuning in fitted), np.inf])
    return bool((scores >= lowest[owners]).all())


def _estimates(
    clusters: Clusters, in_use: ClassTunings, owners: Indices, settings: Settings, mask_noise: float
) -> tuple[Floats, Floats, Floats]:
    """Boxes, covariances and label probabilities."""
    if settings.covariance != "calibrated":
        return clusters.boxes, _plain_covariances(clusters, settings), clusters.label_probs
    boxes, covariances, label_probs = map(
        np.empty_like, (clusters.boxes, clusters.spreads, clusters.label_probs)
    )
    for owner in set(owners.tolist()):
        tuning, rows = in_use.tunings[owner], owners == owner
        part = clusters[rows]
        boxes[rows], covariances[rows] = tuning.corners(part, mask_noise)
        label_probs[rows] = tuning.label_probs(part)
    return boxes, covariances, label_probs


def _plain_covariances(clusters: Clusters, settings: Settings) -> Floats:
    if settings.covariance == "dropout":
        variances = clusters.learned_variances + _LEAST_VARIANCE
        return clusters.spreads + variances.reshape(-1, 2, 2, 1) * np.eye(2)
    variance = settings.fixed_variance if settings.covariance == "fixed" else 0.0
    return np.tile(variance * np.eye(2), (len(clusters), 2, 1, 1))
