"""Collecting the observations that a fit needs, from a Detector or from stored detections."""

from collections.abc import Iterable

from augpod_ros.classes import class_key
from augpod_ros.detections import WEAKEST_SCORE, Detections
from augpod_ros.detector import Detector
from augpod_ros.frames import Frame
from augpod_ros.offline import cluster_frames
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.applying import supported
from augpod_ros.uncertainty.fitting.observations import Observation, on_classes
from augpod_ros.uncertainty.single_boxes import clusters_from_detections
from augpod_ros.uncertainty.stored import frame_size


def observe(detector: Detector, frames: Iterable[Frame]) -> list[Observation]:
    """Runs the network once on each labelled frame."""
    floor = min(WEAKEST_SCORE, detector.facts.default_score_threshold)
    labelled = (frame for frame in frames if frame.truth and frame.read_image)
    observations = [
        Observation(
            frame.name,
            frame.truth,
            supported(clusters[clusters.scores >= floor], detector.settings),
            detector.class_names,
        )
        for frame, clusters in cluster_frames(detector, labelled)
        if frame.truth and clusters is not None
    ]
    return _wanted(observations, detector.settings)


def observe_stored(
    pairs: Iterable[tuple[Frame, Detections | None]], settings: Settings
) -> list[Observation]:
    """A frame that got no answer says nothing of the detector, and is left out."""
    observations = [
        Observation(
            frame.name,
            frame.truth,
            clusters_from_detections(found[found.scores >= WEAKEST_SCORE], frame_size(frame)),
            found.class_names,
        )
        for frame, found in pairs
        if frame.truth and found is not None
    ]
    return _wanted(observations, settings)


def _wanted(observations: list[Observation], settings: Settings) -> list[Observation]:
    if not settings.classes:
        return observations
    return on_classes(observations, set(map(class_key, settings.classes)))
