import numpy as np
import pytest
from support.algorithm1 import Box, algorithm1, assert_same_detections, plain_detections

from augpod_ros.settings import Settings
from augpod_ros.uncertainty.applying import to_detections
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.merging import FrameSamples, merge_samples, with_spread_before_nms


def samples_of(boxes, scores, labels):
    boxes, scores, labels = np.array(boxes, float), np.array(scores, float), np.array(labels)
    probs = (np.eye(3)[labels] * scores[..., None]).astype(np.float32)
    return FrameSamples(boxes, scores, labels, probs, np.zeros_like(boxes), (200, 200), 1.0)


def test_two_samples_give_the_mean_and_covariance_by_hand():
    samples = samples_of([[[10, 10, 50, 50]], [[12, 14, 50, 48]]], [[0.9], [0.7]], [[1], [1]])
    clusters = merge_samples(samples, 0.05, None)
    assert clusters.boxes.tolist() == [[11, 12, 50, 49]]
    assert clusters.spreads.tolist() == [[[[2, 4], [4, 8]], [[0, 0], [0, 2]]]]
    np.testing.assert_allclose(clusters.label_probs, [[0, 0.8, 0]], atol=1e-6)
    assert clusters.normalised_variance == pytest.approx([8 / 37**2])


def test_a_cluster_takes_one_box_from_each_sample():
    twins = [[10, 10, 50, 50], [11, 10, 50, 50]]
    clusters = merge_samples(samples_of([twins] * 3, [[0.9, 0.8]] * 3, [[0, 0]] * 3), 0.05, None)
    assert clusters.support.tolist() == [1, 1]


def test_nothing_above_the_least_score_is_no_cluster():
    clusters = merge_samples(samples_of([[[0, 0, 9, 9]]], [[0.01]], [[0]]), 0.05, 0.5)
    assert clusters.spreads.shape == (0, 2, 2, 2)
    assert len(to_detections(clusters, "abc", Settings(), Calibration(), 0)) == 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("nms_iou", "alpha", "beta"), [(0.5, 0.75, 0.005), (None, 0.3, 0)])
def test_equals_the_literal_algorithm(seed, nms_iou, alpha, beta):
    rng = np.random.default_rng(seed)
    near = rng.uniform(0, 100, (25, 2))
    boxes = np.hstack([near, near + rng.uniform(20, 70, (25, 2))]) + rng.normal(0, 2, (8, 25, 4))
    labels = np.where(rng.random((8, 25)) < 0.1, 2, rng.integers(0, 2, 25))
    samples = samples_of(boxes, rng.random((8, 25)), labels)
    passes = [
        plain_detections(map(Box, *rows), 0.05, nms_iou)
        for rows in zip(boxes, labels, samples.scores, samples.label_probs, strict=True)
    ]
    settings = Settings(covariance="dropout", min_support=alpha, max_variance=beta)
    found = to_detections(merge_samples(samples, 0.05, nms_iou), "abc", settings, Calibration(), 0)
    assert_same_detections(found, algorithm1(passes, alpha, beta))


def test_the_boxes_that_nms_removes_tell_which_side_is_unsure():
    boxes = [[10, 10, 50, 50], [10, 10, 56, 50], [10, 14, 50, 50], [100, 100, 150, 150]]
    sample = samples_of([boxes], [[0.6, 0.3, 0.2, 0.1]], [[0, 0, 1, 0]])
    clusters = with_spread_before_nms(merge_samples(sample, 0.05, 0.5), sample)
    assert clusters.boxes.tolist() == [boxes[0], *boxes[2:]]
    np.testing.assert_allclose(clusters.learned_variances, [[0, 0, 12, 0], [0] * 4, [0] * 4])
