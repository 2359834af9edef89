"""COCO's mAP and moLRP (Oksuz et al., ECCV 2018), which look at boxes and top classes alone.

COCOeval holds every annotation until the end. Here each frame is matched as it comes, and a few
bytes a detection are kept. The tests hold the results to COCOeval's.
"""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled
from augpod_ros.detections import Detections, box_iou
from augpod_ros.evaluation.labels import ABSENT, probabilities_for, stated_classes, truth_classes
from augpod_ros.evaluation.matching import UNMATCHED, match_by_overlap
from augpod_ros.truth import Truth

Floats = NDArray[np.float64]

# Boxes are read in two ways: as they are, and a pixel too small as pdq_evaluation has them.
TRUE_BOXES, OFFICIAL_BOXES = 0, 1
_SHRINKS = np.array([[0.0, 0, 0, 0], [0, 0, 1, 1]])

_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_BITS = 1 << np.arange(len(_THRESHOLDS))
_MOST_PER_CLASS = 100  # detections in a frame
_SCORE_CUTS = np.arange(101) / 100
_RECALLS = np.linspace(0, 1, 101)
# For each reading: a bit for each threshold, and the overlap of the match at the lowest.
_RECORD = np.dtype([("score", "f8"), ("hit", "u2", 2), ("on_crowd", "u2", 2), ("iou", "f4", 2)])


@dataclass(frozen=True, eq=False)
class BoxMatches:
    """One frame's detections, matched as COCO does."""

    classes: list[str | None]  # None for a detection that is left out
    records: NDArray[np.void]
    object_classes: list[str]  # without crowds

    @property
    def on_crowd(self) -> NDArray[np.bool_]:
        return self.records["on_crowd"][:, TRUE_BOXES] & 1 > 0


@dataclass(frozen=True)
class BoxMetrics:
    """Means over the classes that have objects; None where there is nothing to average."""

    map: float | None
    ap50: float | None
    ap75: float | None
    molrp: float | None
    molrp_loc: float | None
    molrp_fp: float | None
    molrp_fn: float | None
    class_ap: dict[str, float]


def match_like_coco(truth: Truth, detections: Detections) -> BoxMatches:
    class_names, object_classes = truth_classes(truth)
    classes, scores = _top_classes(class_names, detections)
    records = np.zeros(len(detections), _RECORD)
    records["score"] = scores
    if len(detections) and truth.objects:
        _fill_matches(records, truth, detections.boxes, classes[:, None] == object_classes)
    return BoxMatches(
        [None if index == ABSENT else class_names[index] for index in classes.tolist()],
        records,
        [item.class_name for item in truth.objects if not item.is_crowd],
    )


def _top_classes(
    class_names: tuple[str, ...], detections: Detections
) -> tuple[NDArray[np.int64], Floats]:
    """Each detection's own class if it is labelled, or else its likeliest labelled one."""
    classes = stated_classes(class_names, detections)
    if not class_names:
        return classes, np.zeros(len(detections))
    probabilities = probabilities_for(class_names, detections)
    foreign = classes == ABSENT
    if foreign.any():
        classes = np.where(foreign & probabilities.any(axis=1), probabilities.argmax(1), classes)
    scores = probabilities[np.arange(len(classes)), classes]
    if len(classes) > _MOST_PER_CLASS:
        order = np.lexsort((-scores, classes))
        ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
        classes[order[ranks >= _MOST_PER_CLASS]] = ABSENT
    return classes, scores


def _fill_matches(
    records: NDArray[np.void], truth: Truth, boxes: Floats, same_class: NDArray[np.bool_]
) -> None:
    crowds = np.array([item.is_crowd for item in truth.objects], bool)
    readings = np.maximum(boxes - _SHRINKS[:, None], np.tile(boxes[:, :2], 2))
    overlaps = box_iou(readings.reshape(-1, 4), truth.boxes, crowds)
    overlaps = overlaps.reshape(len(readings), *same_class.shape) * same_class
    partners = np.stack(
        [match_by_overlap(each, records["score"], crowds, _THRESHOLDS) for each in overlaps], axis=1
    )  # (detections, readings, thresholds)
    hit = partners != UNMATCHED
    records["hit"], records["on_crowd"] = hit @ _BITS, (hit & crowds[partners]) @ _BITS
    rows = np.arange(len(boxes))[:, None]
    records["iou"] = overlaps[(TRUE_BOXES, OFFICIAL_BOXES), rows, partners[..., 0]]


class BoxTotals:
    def __init__(self) -> None:
        self._records: defaultdict[str, bytearray] = defaultdict(bytearray)
        # For each class, the frame of each record and of each object.
        self._record_frames: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._object_frames: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._frames = 0

    def add(self, matches: BoxMatches) -> None:
        for object_class in matches.object_classes:
            self._object_frames[object_class].append(self._frames)
        packed, size = matches.records.tobytes(), _RECORD.itemsize
        for index, name in enumerate(matches.classes):
            if name is not None:
                self._records[name] += packed[index * size : (index + 1) * size]
                self._record_frames[name].append(self._frames)
        self._frames += 1

    @cached_property
    def _ranked(self) -> dict[str, tuple[NDArray[np.void], NDArray[np.intc]]]:
        """Each labelled class's records and their frames, the best score first."""
        ranked = {}
        for name in self._object_frames:
            records = np.frombuffer(self._records[name], _RECORD)
            order = np.argsort(-records["score"], kind="stable")
            ranked[name] = records[order], np.array(self._record_frames[name], np.intc)[order]
        return ranked

    def weighted_map(self, weights: Floats) -> float | None:
        """mAP if each frame counted as many times as its weight."""
        return _mean_where_defined(self._precisions(TRUE_BOXES, weights).mean(axis=1))

    def _precisions(self, reading: int, weights: Floats) -> Floats:
        """(classes, thresholds); NaN for a class whose objects have no weight."""
        precisions = np.full((len(self._ranked), len(_THRESHOLDS)), np.nan)
        for row, (name, (records, frames)) in enumerate(self._ranked.items()):
            if objects := weights[np.frombuffer(self._object_frames[name], np.intc)].sum():
                hits, on_crowd = (records[key][:, reading].copy() for key in ("hit", "on_crowd"))
                precisions[row] = _average_precisions(hits, on_crowd, weights[frames], objects)
        return precisions

    def metrics(self, reading: int) -> BoxMetrics:
        precisions = self._precisions(reading, np.ones(self._frames))
        errors = np.empty((len(self._ranked), 4))
        for row, (name, (records, _)) in enumerate(self._ranked.items()):
            errors[row] = _optimal_lrp(records, reading, len(self._object_frames[name]))
        columns = precisions.mean(axis=1), precisions[:, 0], precisions[:, 5], *errors.T
        class_ap = dict(zip(self._ranked, columns[0].tolist(), strict=True))
        return BoxMetrics(*map(_mean_where_defined, columns), class_ap=class_ap)  # type: ignore[misc, arg-type]


@compiled(cache=True)
def _average_precisions(
    hits: NDArray[np.uint16], on_crowd: NDArray[np.uint16], weights: Floats, objects: float
) -> Floats:
    """For each threshold, the mean over 101 recalls of the best precision from there on."""
    means = np.zeros(len(_BITS))
    for t in range(len(_BITS)):
        best = np.zeros(len(_RECALLS))  # among the detections that reach just this recall
        found, counted, reached = 0.0, 0.0, 0
        for n in range(len(hits)):
            if not on_crowd[n] & _BITS[t]:
                counted += weights[n]
                if hits[n] & _BITS[t] and weights[n]:
                    found += weights[n]
                    while reached + 1 < len(best) and _RECALLS[reached + 1] <= found / objects:
                        reached += 1
                    best[reached] = max(best[reached], found / counted)
        for recall in range(len(best) - 2, -1, -1):
            best[recall] = max(best[recall], best[recall + 1])
        means[t] = best.mean()
    return means


def _optimal_lrp(records: NDArray[np.void], reading: int, objects: int) -> list[float]:
    """The least LRP error over score cuts, and its three parts there; NaN for an undefined one."""
    counted = records["on_crowd"][:, reading] & 1 == 0
    hit = records["hit"][counted, reading] & 1
    last_cut = np.searchsorted(_SCORE_CUTS, records["score"][counted], side="right") - 1
    tp, fp, misfit = (
        np.bincount(last_cut, weights, len(_SCORE_CUTS))[::-1].cumsum()[::-1]
        for weights in (hit, 1 - hit, hit * (1 - records["iou"][counted, reading]))
    )
    errors = (2 * misfit + fp + objects - tp) / (objects + fp)
    best = errors.argmin()
    with np.errstate(invalid="ignore"):
        localisation, false_share = misfit[best] / tp[best], fp[best] / (tp[best] + fp[best])
    return [errors[best], localisation, false_share, 1 - tp[best] / objects]


def _mean_where_defined(values: Floats) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None
