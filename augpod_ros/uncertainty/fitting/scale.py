"""The last word on the corners, from the very detections that will be reported."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.uncertainty.fitting.corners import COVERAGE, ELLIPSE
from augpod_ros.uncertainty.fitting.observations import Observation, rounded
from augpod_ros.uncertainty.merging import Floats
from augpod_ros.uncertainty.tuning import OUTWARD, SideWeights, Tuning, vector

_LEAST_COVERAGE = 0.875
_LEAST_VARIANCE = 1e-9  # plain boxes have none


class Errors(NamedTuple):
    """Of the detections that match an object."""

    scores: Floats  # (N,)
    outward: Floats  # (N, 4): how far the true side lies outside the reported one, in sigmas
    distances: Floats  # (N, 2): each corner's squared Mahalanobis distance


def errors_of(observations: Sequence[Observation], answers: Sequence[Detections]) -> Errors:
    rows = []
    for item, detections in zip(observations, answers, strict=True):
        found, objects = match_boxes(item.truth, detections)
        offsets = item.truth.boxes[objects] - detections.boxes[found]
        rows.append((detections.scores[found], offsets, detections.covariances[found]))
    scores, offsets, covariances = map(np.concatenate, zip(*rows, strict=True))
    covariances = covariances + _LEAST_VARIANCE * np.eye(2)
    sigmas = np.sqrt(covariances.diagonal(axis1=2, axis2=3)).reshape(-1, 4)
    corners = offsets.reshape(-1, 2, 2, 1)
    distances = (corners * np.linalg.solve(covariances, corners)).sum(axis=(2, 3))
    return Errors(scores, OUTWARD * offsets / sigmas, distances)


def centre_sides(observations: Sequence[Observation], tuning: Tuning) -> Tuning:
    """Removes what mean error is left on each side."""
    means = _errors(observations, tuning).outward.mean(axis=0)
    left, top, right, bottom = means * math.sqrt(tuning.scaling.conformal)
    change = SideWeights(left, top=top - left, right=right - left, bottom=bottom - left)
    moved = SideWeights(*rounded(vector(tuning.outward_bias) + vector(change)))
    return replace(tuning, outward_bias=moved)


def fit_scale(observations: Sequence[Observation], tuning: Tuning, floor: float) -> Tuning:
    """Errors are heavy-tailed, so the scale comes from their quantile and not their variance.

    It also finds how far the threshold may be lowered, down to the `floor` of the observed scores.
    """
    threshold = tuning.selection.score_threshold
    everything = replace(tuning, selection=replace(tuning.selection, score_threshold=0))
    scores, _, distances = _errors(observations, everything)
    objects = int((scores >= threshold).sum())  # its two corners are not independent evidence
    level = min(math.ceil((objects + 1) * COVERAGE) / objects, 1)
    radius = np.quantile(distances[scores >= threshold], level)
    conformal = rounded([np.clip(tuning.scaling.conformal * radius / ELLIPSE, 1e-3, 1e4)])[0]

    order = np.argsort(-scores)
    coverage = (distances[order] <= radius).mean(axis=1).cumsum() / np.arange(1, len(order) + 1)
    failing = scores[order][objects:][coverage[objects:] < _LEAST_COVERAGE]
    lowest = min(math.ceil(100 * failing[0]) / 100, threshold) if len(failing) else floor
    return replace(
        tuning,
        scaling=replace(tuning.scaling, conformal=conformal),
        scope=replace(tuning.scope, lowest_score=lowest),
    )


def _errors(observations: Sequence[Observation], tuning: Tuning) -> Errors:
    return errors_of(observations, [item.tuned(tuning) for item in observations])
