from dataclasses import replace

import numpy as np
import pytest
from support.noisy_detector import CLASSES, clusters_of, noisy_observations
from support.walks import walks

from augpod_ros.detections import Detections
from augpod_ros.evaluation.copied_labels import CopiedLabels
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.pdq.pairing import pairwise_qualities
from augpod_ros.frames import Frame
from augpod_ros.settings import Settings
from augpod_ros.truth import Truth, TruthObject, object_from_mask
from augpod_ros.uncertainty.calibration import Binding, Calibration, Fit
from augpod_ros.uncertainty.calibration_files import calibration_text, read_calibration
from augpod_ros.uncertainty.fitting.fit import TooLittleData, fit_calibration
from augpod_ros.uncertainty.fitting.observing import observe_stored
from augpod_ros.uncertainty.fitting.quality import measure
from augpod_ros.uncertainty.fitting.spatial_quality import SpatialQuality, mask_profile
from augpod_ros.uncertainty.tuning import OUTWARD, Selection, Tuning, border_distances


@pytest.fixture(scope="module")
def fitted():
    return fit_calibration(noisy_observations(100, seed=0, shift=5), Binding(), Calibration())


def scores(observations, detect):
    return evaluate((Frame(o.name, truth=o.truth), detect(o)) for o in observations).as_dict()


def test_ellipses_become_true_on_new_frames(fitted):
    fresh = noisy_observations(150, seed=1, shift=5)
    before = scores(fresh, lambda item: item.unmoved())
    after = scores(fresh, lambda item: item.detections(fitted))
    assert before["coverage_90"] < 0.2
    assert 0.87 < after["coverage_90"] < 0.93
    assert after["pdq"] > 2 * before["pdq"]


def test_the_fit_finds_what_was_put_in(fitted):
    square = [300, 300, 440, 440]
    clusters = clusters_of([square, square], [0.97, 0.97], spread=[0.04, 0.64])
    fitted = fitted.fits[0].pdq
    boxes, covariances = fitted.corners(clusters)
    assert covariances[1, 0, 0, 0] > 3 * covariances[0, 0, 0, 0]
    assert (boxes[:, 3] < boxes[:, 2] - 1.5).all()
    assert fitted.label_probs(clusters)[0, 0] == pytest.approx(0.8, abs=0.06)
    assert 0.4 < fitted.selection.score_threshold < 0.97
    assert fitted.selection.duplicate_iou < 0.9


def test_a_robot_gets_unbiased_boxes_and_loses_no_precision(fitted):
    fresh = noisy_observations(150, seed=1, shift=5)
    robot, pdq = (measure(fresh, fitted, purpose) for purpose in ("robot", "pdq"))
    assert np.abs(robot.side_bias).max() < 0.1
    assert 0.87 < pdq.coverage < 0.93
    assert robot.map >= scores(fresh, lambda item: item.unmoved(0.5))["map"]


def test_a_fit_to_one_class_keeps_the_threshold_and_the_other_classes():
    before = Tuning(Selection(0.3))
    in_use = Calibration(Binding(), (Fit(before, before),))
    fitted = fit_calibration(noisy_observations(40, seed=0), Binding(), in_use)
    for purpose, cup_threshold_rose in ("robot", False), ("pdq", True):
        tunings, (cup, chair) = fitted.for_classes(CLASSES, purpose)
        assert (tunings[cup].selection.score_threshold > 0.3) == cup_threshold_rose
        assert tunings[chair] == before != tunings[cup]


@pytest.mark.parametrize(("digits", "redrawn"), [(1, 0), (0, 0), (0, 0.5)])
def test_labels_that_are_the_detectors_own_boxes_are_refused(digits, redrawn):
    items = noisy_observations(40, seed=0)
    for index, item in list(enumerate(items))[int(redrawn * len(items)) :]:
        boxes = item.clusters.boxes[:6].round(digits)
        objects = tuple(TruthObject("cup", tuple(box)) for box in boxes)
        items[index] = replace(item, truth=replace(item.truth, objects=objects))
    with pytest.raises(CopiedLabels, match="the detector's own boxes"):
        fit_calibration(items, Binding(), Calibration())


def test_labelled_tracks_add_their_motion_to_the_file(fitted, tmp_path):
    seen = observe_stored(walks(120, people=7, seed=0, jitter=0.3, fading=0.5), Settings())
    path = tmp_path / "tracks.yaml"
    path.write_text(calibration_text(fit_calibration(seen, Binding(), Calibration())))
    motion = read_calibration(path).motion
    assert motion.jitter == pytest.approx(0.3, abs=0.12) and motion.filtered_scale != 1
    assert fitted.motion is None


def test_few_frames_are_refused():
    with pytest.raises(TooLittleData, match="19 labelled frames"):
        fit_calibration(noisy_observations(19, seed=0), Binding(), Calibration())


def test_frames_without_objects_are_refused():
    empty = [replace(o, truth=replace(o.truth, objects=())) for o in noisy_observations(30, seed=0)]
    with pytest.raises(TooLittleData, match="finds 0 of the labelled objects"):
        fit_calibration(empty, Binding(), Calibration())


@pytest.mark.parametrize(
    ("left", "overshoot", "sigma"), [(60, 0, 2), (60, -4, 6), (60, 3, 3), (0, -2, 3)]
)
def test_the_smooth_quality_follows_the_real_one(left, overshoot, sigma):
    rows, columns = np.mgrid[:240, :320] + 0.5
    item = object_from_mask("cup", ((columns - left - 60) / 60) ** 2 + ((rows - 120) / 40) ** 2 < 1)
    truth = Truth(320, 240, CLASSES, (item,))
    found = Detections(
        truth.boxes + overshoot * OUTWARD, [[sigma**2 * np.eye(2)] * 2], [[1, 0]], CLASSES
    )
    quality = SpatialQuality(
        np.array([[120.0, 80, 120, 80]]),
        border_distances(truth.boxes, (320, 240)),
        mask_profile(item, truth)[None],
    )
    smooth, _, _ = quality.root(np.full((1, 4), overshoot / sigma), np.full((1, 4), sigma))
    assert smooth.item() == pytest.approx(pairwise_qualities(truth, found).item(), abs=0.04)
