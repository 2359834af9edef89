"""Matching boxes by overlap, as COCO does: the best-scored detection chooses first."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from augpod_ros.common.compiling import compiled
from augpod_ros.detections import Detections, box_iou
from augpod_ros.evaluation.labels import stated_classes, stated_probabilities, truth_classes
from augpod_ros.truth import Truth

Integers = NDArray[np.int64]

UNMATCHED = -1
_PRESENCE_IOU = 0.1
_HALF = np.array([0.5])


def match_boxes(truth: Truth, detections: Detections) -> tuple[Integers, Integers]:
    """Indices of detections and of their objects: one to one, same class, IoU 0.5, no crowds."""
    class_names, object_classes = truth_classes(truth)
    crowds = np.array([item.is_crowd for item in truth.objects], bool)
    eligible = (stated_classes(class_names, detections)[:, None] == object_classes) & ~crowds
    overlaps = box_iou(detections.boxes, truth.boxes) * eligible
    partners = match_by_overlap(overlaps, stated_probabilities(detections), crowds, _HALF)[:, 0]
    matched = (partners != UNMATCHED).nonzero()[0]
    return matched, partners[matched]


def objects_present(truth: Truth, detections: Detections) -> NDArray[np.bool_]:
    """(detections,): whether an object of its class lies under each box, or a crowd around it.

    The test is loose because errors of position are the covariance's to state, not the label's.
    """
    class_names, object_classes = truth_classes(truth)
    crowds = np.array([item.is_crowd for item in truth.objects], bool)
    boxes = truth.boxes
    centres = (detections.boxes[:, None, :2] + detections.boxes[:, None, 2:]) / 2
    in_crowd = crowds & ((centres >= boxes[:, :2]) & (centres <= boxes[:, 2:])).all(axis=2)
    touches = in_crowd | (box_iou(detections.boxes, boxes) >= _PRESENCE_IOU)
    return (touches & (stated_classes(class_names, detections)[:, None] == object_classes)).any(1)


def without_distractors(truth: Truth, detections: Detections) -> Detections:
    """Leaves out those that match a distractor, in one matching with the true objects."""
    if not truth.distractors:
        return detections
    rows, partners = _best_total(detections.boxes, np.vstack([truth.boxes, truth.distractors]))
    kept = np.ones(len(detections), bool)
    kept[rows[partners >= len(truth.objects)]] = False
    return detections[kept]


def matched_or_nowhere(
    boxes: NDArray[np.float64], objects: NDArray[np.float64], regions: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Which boxes match one of `objects`, or else lie mostly outside each of `regions`."""
    kept = (box_iou(boxes, regions, np.ones(len(regions), bool)) < _HALF).all(axis=1)
    kept[_best_total(boxes, objects)[0]] = True
    return kept


def _best_total(
    first: NDArray[np.float64], second: NDArray[np.float64]
) -> tuple[Integers, Integers]:
    overlaps = box_iou(first, second)
    overlaps[overlaps < _HALF] = 0
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    matched = overlaps[rows, columns] > 0
    return rows[matched], columns[matched]


def match_by_overlap(
    overlaps: NDArray[np.float64],
    scores: NDArray[np.float64],
    crowds: NDArray[np.bool_],
    thresholds: NDArray[np.float64],
) -> Integers:
    """(detections, thresholds): the object that each detection gets, or UNMATCHED.

    `overlaps` is (detections, objects). A crowd takes any number of otherwise unmatched detections.
    """
    order = (-scores).argsort(kind="stable")
    return _match(np.ascontiguousarray(overlaps), order, crowds, thresholds)


@compiled(cache=True)
def _match(
    overlaps: NDArray[np.float64],
    order: Integers,
    crowds: NDArray[np.bool_],
    thresholds: NDArray[np.float64],
) -> Integers:
    partners = np.empty((len(order), len(thresholds)), np.int64)
    taken = np.zeros((len(thresholds), len(crowds)), np.bool_)
    for d in order:
        for t in range(len(thresholds)):
            best, best_rank = UNMATCHED, 0.0
            for g in range(len(crowds)):
                # Any object past a threshold of 0.5 or more outranks any crowd.
                rank = overlaps[d, g] / 4 if crowds[g] else overlaps[d, g]
                if overlaps[d, g] >= thresholds[t] and rank >= best_rank and not taken[t, g]:
                    best, best_rank = g, rank
            partners[d, t] = best
            if best != UNMATCHED and not crowds[best]:
                taken[t, best] = True
    return partners
