"""The network's merged samples on labelled frames: all that a fit needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from augpod_ros.classes import class_key
from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.frames import Frame
from augpod_ros.offline import cluster_frames
from augpod_ros.settings import Settings
from augpod_ros.truth import Truth
from augpod_ros.uncertainty.applying import supported, to_detections
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.merging import Clusters

LOWEST_THRESHOLD = 0.1
_CALIBRATED = Settings(min_support=0)
_RAW = Settings(min_support=0, covariance="dropout")


@dataclass(frozen=True, eq=False)
class Observation:
    name: str
    truth: Truth
    clusters: Clusters
    class_names: tuple[str, ...]

    def selected(self, calibration: Calibration) -> "Observation":
        """With only the objects that the calibration reports."""
        selection = calibration.selection
        clusters = self.clusters[self.clusters.scores >= selection.score_threshold]
        return replace(self, clusters=clusters[selection.distinct(clusters)])

    def unmoved(self) -> Detections:
        """One detection for each cluster, as the network gave it."""
        return to_detections(
            self.clusters, self.class_names, _RAW, Calibration(), score_threshold=0
        )

    def detections(self, calibration: Calibration) -> Detections:
        threshold = calibration.selection.score_threshold
        return to_detections(self.clusters, self.class_names, _CALIBRATED, calibration, threshold)


def observe(detector: Detector, frames: Iterable[Frame]) -> list[Observation]:
    """Runs the network once on each labelled frame."""
    labelled = (frame for frame in frames if frame.truth and frame.read_image)
    return [
        _on_shared_classes(
            Observation(
                frame.name,
                frame.truth,
                supported(clusters[clusters.scores >= LOWEST_THRESHOLD], detector.settings),
                detector.class_names,
            ),
            detector.settings.classes or detector.class_names,
        )
        for frame, clusters in cluster_frames(detector, labelled)
        if frame.truth and clusters is not None
    ]


def _on_shared_classes(observation: Observation, wanted: Sequence[str]) -> Observation:
    """A class that nobody labelled, or that the detector lacks, says nothing of its errors."""
    truth, clusters = observation.truth, observation.clusters
    labelled = {*truth.class_names, *(item.class_name for item in truth.objects)}
    shared = set(map(class_key, labelled)) & set(map(class_key, wanted))
    is_shared = np.array([class_key(name) in shared for name in observation.class_names])
    objects = tuple(item for item in truth.objects if class_key(item.class_name) in shared)
    return replace(
        observation,
        truth=replace(truth, objects=objects),
        clusters=clusters[is_shared[clusters.class_ids]],
    )
