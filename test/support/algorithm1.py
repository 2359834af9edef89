"""AugPOD's Algorithm 1, written as the paper prints it: the reference for the fast path."""

from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    """One detection of one pass, after that pass's NMS."""

    corners: np.ndarray  # x1, y1, x2, y2
    label: int
    score: float
    label_probs: np.ndarray
    variances: np.ndarray = np.zeros(4)  # learned sigma squared


class Merged(NamedTuple):
    corners: np.ndarray
    covariances: np.ndarray  # (2, 2, 2)
    label: int
    score: float
    label_probs: np.ndarray
    support: float


def iou(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def plain_detections(boxes, min_score, nms_iou):
    """What one ordinary pass reports from its candidates: the best 100 after NMS by class."""
    kept = []
    for box in sorted(boxes, key=lambda box: -box.score):
        if box.score <= min_score or min(box.corners[2:] - box.corners[:2]) < 0.01:
            continue
        rivals = (other for other in kept if nms_iou and other.label == box.label)
        if not any(iou(other.corners, box.corners) > nms_iou for other in rivals):
            kept.append(box)
    return kept[:100]


def algorithm1(passes, alpha=0.75, beta=None):
    """`passes` holds K lists of Box. Returns a list of Merged, best first."""
    clusters = []
    for index, detections in enumerate(passes):
        for box in sorted(detections, key=lambda box: -box.score):
            matches = [
                (iou(np.mean([b.corners for b in cluster.values()], axis=0), box.corners), cluster)
                for cluster in clusters
                if index not in cluster and next(iter(cluster.values())).label == box.label
            ]
            overlap, best = max(matches, key=lambda match: match[0], default=(0, None))
            if overlap >= 0.5:
                best[index] = box
            else:
                clusters.append({index: box})

    merged = []
    for members in (list(cluster.values()) for cluster in clusters):
        if len(members) < len(passes) * alpha:
            continue
        corners = np.array([box.corners for box in members], dtype=float)
        mean = corners.mean(axis=0)
        spread = np.cov(corners.T) if len(members) > 1 else np.zeros((4, 4))
        if beta and max(spread.diagonal() / np.tile(mean[2:] - mean[:2], 2) ** 2) >= beta:
            continue
        total = spread + np.diag(np.mean([box.variances for box in members], axis=0))
        merged.append(
            Merged(
                mean,
                np.array([total[:2, :2], total[2:, 2:]]),
                members[0].label,
                np.mean([box.score for box in members]),
                np.mean([box.label_probs for box in members], axis=0),
                len(members) / len(passes),
            )
        )
    return sorted(merged, key=lambda item: -item.score)


def assert_same_detections(found, expected, pixels=0.01):
    """`found` comes from a Detector with covariance="dropout" and score_threshold=0."""
    assert len(found) == len(expected) > 0
    for item in expected:
        gaps = np.abs(found.boxes - item.corners).max(axis=1) + 1e6 * (
            found.class_ids != item.label
        )
        row = gaps.argmin()
        assert gaps[row] < pixels
        np.testing.assert_allclose(found.covariances[row], item.covariances, rtol=0.01, atol=pixels)
        np.testing.assert_allclose(found.label_probs[row], item.label_probs, atol=1e-4)
        np.testing.assert_allclose(found.scores[row], item.score, atol=1e-4)
        assert found.support[row] == item.support
