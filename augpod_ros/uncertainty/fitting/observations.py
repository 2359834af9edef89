"""A detector's merged samples on labelled frames: all that a fit needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import class_key
from augpod_ros.detections import Detections
from augpod_ros.evaluation.matching import match_boxes, objects_present
from augpod_ros.frames import Frame
from augpod_ros.settings import Settings
from augpod_ros.truth import Truth
from augpod_ros.uncertainty.applying import to_detections
from augpod_ros.uncertainty.calibration import Calibration, Fit
from augpod_ros.uncertainty.merging import Clusters, Indices
from augpod_ros.uncertainty.tuning import Selection, Tuning

Flags = NDArray[np.bool_]
Limits = tuple[float, float]

# An observation holds only what has passed Algorithm 1's tests.
_SETTINGS = {purpose: Settings(min_support=0, tuned_for=purpose) for purpose in ("robot", "pdq")}
_RAW = Settings(min_support=0, covariance="dropout")


@dataclass(frozen=True, eq=False)
class Observation:
    name: str
    truth: Truth
    clusters: Clusters
    class_names: tuple[str, ...]
    stamp_ns: int | None = None
    sequence: str = ""

    # A fit asks the same of a frame many times, and so does each fold.
    _kept: dict[Limits, Flags] = field(default_factory=dict, init=False, repr=False)
    _matches: dict[bytes, tuple[Indices, Indices]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def frame(self) -> Frame:
        return Frame(self.name, truth=self.truth, stamp_ns=self.stamp_ns, sequence=self.sequence)

    def kept(self, selection: Selection) -> Flags:
        """The clusters that the selection reports."""
        limits = selection.duplicate_iou, selection.rival_iou
        if limits not in self._kept:
            self._kept[limits] = selection.distinct(self.clusters)
        return self._kept[limits] & (self.clusters.scores >= selection.score_threshold)

    def matches(self, selection: Selection) -> tuple[Indices, Indices]:
        """Indices of reported clusters and of their objects."""
        kept = self.kept(selection)
        if (key := kept.tobytes()) not in self._matches:
            found, objects = match_boxes(self.truth, self._raw[kept])
            self._matches[key] = kept.nonzero()[0][found], objects
        return self._matches[key]

    @cached_property
    def present(self) -> Flags:
        """For each cluster, whether an object of its class is there."""
        return objects_present(self.truth, self._raw)

    @cached_property
    def _raw(self) -> Detections:
        return self.unmoved()

    def unmoved(self, threshold: float = 0) -> Detections:
        """One detection for each cluster, as the network gave it."""
        return to_detections(self.clusters, self.class_names, _RAW, Calibration(), threshold)

    def detections(
        self,
        calibration: Calibration,
        tuned_for: str = "robot",
        threshold: float | None = None,
        keep_weak: bool = False,
    ) -> Detections:
        settings = _SETTINGS[tuned_for]
        return to_detections(
            self.clusters, self.class_names, settings, calibration, threshold, keep_weak
        )

    def tuned(self, tuning: Tuning) -> Detections:
        return self.detections(Calibration(fits=(Fit(tuning, tuning),)))


def objects_found(observations: Sequence[Observation], selection: Selection) -> int:
    return sum(len(item.matches(selection)[0]) for item in observations)


def on_classes(observations: Sequence[Observation], keys: set[str]) -> list[Observation]:
    """A class that nobody labelled, or that the detector lacks, says nothing of its errors."""
    is_kept = {
        names: np.array([class_key(name) in keys for name in names], bool)
        for names in name_lists(observations)
    }
    return [
        replace(
            item,
            truth=replace(
                item.truth,
                objects=tuple(o for o in item.truth.objects if class_key(o.class_name) in keys),
            ),
            clusters=item.clusters[is_kept[item.class_names][item.clusters.class_ids]],
        )
        for item in observations
    ]


def name_lists(observations: Sequence[Observation]) -> list[tuple[str, ...]]:
    """Stored detections may name other classes in each frame."""
    return list(dict.fromkeys(item.class_names for item in observations))


def rounded(values: Iterable[float]) -> list[float]:
    """To the digits that a person would want to read in the file."""
    return [float(f"{float(value):.4g}") for value in values]
