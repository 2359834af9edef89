"""The totals of a run. They keep a few numbers for each frame and box, and no pictures."""

import heapq
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from augpod_ros.evaluation.box_metrics import OFFICIAL_BOXES, TRUE_BOXES, BoxMetrics, BoxTotals
from augpod_ros.evaluation.identities import IdentityScores, IdentityTotals
from augpod_ros.evaluation.labels import ABSENT, stated_classes, stated_probabilities, truth_classes
from augpod_ros.evaluation.matching import objects_present
from augpod_ros.evaluation.measures import THRESHOLDS, FrameMeasures
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.pdq.pairing import PdqTotals
from augpod_ros.evaluation.reliability import CornerTotals, LabelTotals

_SIZE_NAMES = ("small", "medium", "large")
_SIZE_LIMITS = np.array([32**2, 96**2])  # COCO's, in pixels of the mask
_WORST_FRAMES = 6
_RATIOS = ("pdq", "coverage_90", "corner_nll")


@dataclass
class Group:
    """The totals over some of the frames."""

    frames: int = 0
    totals: PdqTotals = field(default_factory=PdqTotals)
    corners: CornerTotals = field(default_factory=CornerTotals)


class RunTotals:
    """Filled by `evaluate`."""

    def __init__(self, options: PdqOptions) -> None:
        self.options = options
        self.frames = 0
        self.unanswered_frames = 0
        self.unlabelled_frames = 0
        self.box_only_objects = 0
        self.crowds = 0
        self.detections = 0
        self.foreign_detections = 0  # of classes that the truth does not have
        self.foreign_classes: set[str] = set()
        self.truth_classes: tuple[str, ...] = ()
        self.totals = PdqTotals()
        self.by_class: defaultdict[str, PdqTotals] = defaultdict(PdqTotals)
        self.by_brightness: defaultdict[str, Group] = defaultdict(Group)
        self.by_threshold: defaultdict[float, PdqTotals] = defaultdict(PdqTotals)
        self.corners_by_size = {size: CornerTotals() for size in _SIZE_NAMES}
        self.labels = LabelTotals()  # right: an object of the class is under the box
        self.labels_at_iou50 = LabelTotals()
        self.is_video = True  # whether every frame has a stamp
        self._running_sums = array("d")  # after each frame, the two sides of each of _RATIOS
        self._boxes = BoxTotals()
        self._identities = IdentityTotals()
        self._worst: list[tuple[float, int, FrameMeasures]] = []

    @property
    def pdq(self) -> float:
        return self.totals.pdq

    @property
    def corners(self) -> CornerTotals:
        return sum(self.corners_by_size.values(), CornerTotals())

    @cached_property
    def box_metrics(self) -> BoxMetrics:
        return self._boxes.metrics(TRUE_BOXES)

    @cached_property
    def official_box_metrics(self) -> BoxMetrics:
        return self._boxes.metrics(OFFICIAL_BOXES)

    @cached_property
    def identities(self) -> IdentityScores:
        return self._identities.scores()

    @property
    def worst_frames(self) -> list[FrameMeasures]:
        """Those that lost the most quality, the worst first."""
        return [measures for lost, _, measures in sorted(self._worst, reverse=True) if lost > 0]

    def headlines(self, weights: NDArray[np.float64] | None = None) -> dict[str, float]:
        """The main scores that are defined, if each frame counted as many times as its weight.

        HOTA and IDF1 are no sums over frames, so they come only without weights.
        """
        times = np.ones(self.frames) if weights is None else weights
        # Summation by parts, since the sums are running ones.
        sums = -np.diff(times, append=0) @ np.frombuffer(self._running_sums).reshape(
            self.frames, -1
        )
        ratios = zip(_RATIOS, sums.reshape(-1, 2).tolist(), strict=True)
        values = {"pdq": 0.0, "map": self._boxes.weighted_map(times)}
        values |= {name: above / below for name, (above, below) in ratios if below > 1e-6}
        if weights is None:
            values |= {k: v for k, v in self.identities.values.items() if k in ("hota", "idf1")}
        return {name: value for name, value in values.items() if value is not None}

    def add(self, measures: FrameMeasures) -> None:
        objects = measures.pairs.truth.objects
        self.frames += 1
        self.unanswered_frames += not measures.answered
        self.box_only_objects += sum(item.mask_runs is None for item in objects)
        self.crowds += sum(item.is_crowd for item in objects)
        self.totals.add(measures.score)
        self._boxes.add(measures.box_matches)
        frame, pairs = measures.frame, measures.pairs
        self._identities.add(frame.sequence, frame.name, pairs.truth, pairs.detections)
        self._add_classes(measures)
        self._add_corners(measures)
        self.is_video &= frame.stamp_ns is not None
        self._add_running_sums()
        if measures.threshold_scores:
            for threshold, score in zip(THRESHOLDS, measures.threshold_scores, strict=True):
                self.by_threshold[threshold].add(score)
        heapq.heappush(self._worst, (measures.score.lost, -self.frames, measures))
        if len(self._worst) > _WORST_FRAMES:
            heapq.heappop(self._worst)

    def _add_running_sums(self) -> None:
        totals, corners = self.totals, self.corners
        self._running_sums.extend((totals.quality_sums[0], totals.tp + totals.fn + totals.fp_cost))
        self._running_sums.extend((corners.inside(0.9), corners.corners))
        self._running_sums.extend((corners.nll_sum, corners.nll_corners))

    def _add_classes(self, measures: FrameMeasures) -> None:
        truth, detections, score = measures.pairs.truth, measures.pairs.detections, measures.score
        self.truth_classes, _ = truth_classes(truth)
        classes = stated_classes(self.truth_classes, detections)
        names = [
            detections.class_names[own] if index == ABSENT else self.truth_classes[index]
            for index, own in zip(classes.tolist(), detections.class_ids.tolist(), strict=True)
        ]
        for index, qualities in zip(score.found_objects.tolist(), score.qualities, strict=True):
            totals = self.by_class[truth.objects[index].class_name]
            totals.tp += 1
            totals.quality_sums += qualities
        for index in score.missed_objects.tolist():
            self.by_class[truth.objects[index].class_name].fn += 1
        for index, cost in zip(
            score.false_detections.tolist(), score.false_costs.tolist(), strict=True
        ):
            self.by_class[names[index]].fp += 1
            self.by_class[names[index]].fp_cost += cost

        foreign = classes == ABSENT
        foreign_names = [names[index] for index in foreign.nonzero()[0]]
        self.detections += len(detections)
        self.foreign_detections += len(foreign_names)
        self.foreign_classes.update(foreign_names)

        # The truth cannot judge a foreign class, nor a box's overlap within a crowd.
        right = np.zeros(len(detections), bool)
        right[measures.matched[0]] = True
        judged = right | ~(foreign | measures.box_matches.on_crowd)
        stated = stated_probabilities(detections)
        self.labels_at_iou50.add(stated[judged], right[judged])
        self.labels.add(stated[~foreign], objects_present(truth, detections)[~foreign])

    def _add_corners(self, measures: FrameMeasures) -> None:
        pairs, (partners, objects) = measures.pairs, measures.matched
        errors = pairs.truth.boxes[objects] - pairs.detections.boxes[partners]
        covariances = pairs.detections.covariances[partners]
        sizes = _SIZE_LIMITS.searchsorted(pairs.areas[objects], side="right")
        for size in set(sizes.tolist()):
            chosen = sizes == size
            self.corners_by_size[_SIZE_NAMES[size]].add(errors[chosen], covariances[chosen])
        if measures.dark is not None:
            group = self.by_brightness["dark" if measures.dark else "bright"]
            group.frames += 1
            group.totals.add(measures.score)
            group.corners.add(errors, covariances)
