"""Collecting the observations that a fit needs, from a Detector or from stored detections."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from augpod_ros.classes import class_key
from augpod_ros.detections import WEAKEST_SCORE, Detections
from augpod_ros.detector import Detector
from augpod_ros.evaluation.matching import without_distractors
from augpod_ros.frames import Frame
from augpod_ros.offline import cluster_frames
from augpod_ros.settings import Settings
from augpod_ros.truth import Truth
from augpod_ros.uncertainty.applying import supported
from augpod_ros.uncertainty.fitting.observations import Observation, on_classes
from augpod_ros.uncertainty.merging import MAX_BOXES_PER_SAMPLE, Clusters
from augpod_ros.uncertainty.single_boxes import clusters_from_detections
from augpod_ros.uncertainty.stored import frame_size


def observe(detector: Detector, frames: Iterable[Frame]) -> list[Observation]:
    """Runs the network once on each labelled frame."""
    floor = min(WEAKEST_SCORE, detector.facts.default_score_threshold)
    observations = []
    labelled = (frame for frame in frames if frame.truth and frame.read_image)
    for frame, clusters in cluster_frames(detector, labelled):
        if frame.truth and clusters is not None:
            kept = supported(clusters[clusters.scores >= floor], detector.settings)
            observations.append(_observation(frame, frame.truth, kept, detector.class_names))
    return _wanted(observations, detector.settings)


def observe_stored(
    pairs: Iterable[tuple[Frame, Detections | None]], settings: Settings
) -> list[Observation]:
    """A frame that got no answer says nothing of the detector, and is left out."""
    observations = []
    for frame, found in pairs:
        if frame.truth and found is not None:
            clusters = clusters_from_detections(found, frame_size(frame))
            count = max(MAX_BOXES_PER_SAMPLE, (clusters.scores >= WEAKEST_SCORE).sum())
            kept = clusters[np.arange(len(clusters))[:count]]
            observations.append(_observation(frame, frame.truth, kept, found.class_names))
    return _wanted(observations, settings)


def _observation(
    frame: Frame, truth: Truth, clusters: Clusters, class_names: tuple[str, ...]
) -> Observation:
    item = Observation(frame.name, truth, clusters, class_names, frame.stamp_ns, frame.sequence)
    if not truth.distractors:
        return item
    numbered = item.unmoved().with_track_ids(np.arange(len(clusters)))
    rows = np.asarray(without_distractors(truth, numbered).track_ids)
    return replace(item, clusters=clusters[rows])


def _wanted(observations: list[Observation], settings: Settings) -> list[Observation]:
    if not settings.classes:
        return observations
    return on_classes(observations, set(map(class_key, settings.classes)))
