from pathlib import Path

import numpy as np
import pytest
from support.noisy_detector import clusters_of

from augpod_ros.errors import InputError
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.calibration_files import (
    calibration_text,
    find_calibration,
    read_calibration,
)
from augpod_ros.uncertainty.tuning import LabelWeights, Selection, Tuning

VERSION_1 = Path(__file__).with_name("calibration_1.yaml")
BOX = [100, 100, 200, 300]


@pytest.fixture
def calibration():
    return read_calibration(VERSION_1)


@pytest.fixture
def fitted(calibration):
    (fit,) = calibration.fits
    assert fit.robot == fit.pdq
    return fit.robot


def test_a_version_1_file_keeps_its_meaning(fitted):
    clusters = clusters_of([[0, 100, 200, 300]], [0.95], spread=0.5)
    boxes, covariances = fitted.corners(clusters)
    np.testing.assert_allclose(boxes, [[2.95, 104.76, 194.14, 292.55]], atol=0.01)
    np.testing.assert_allclose(
        covariances.diagonal(0, 2, 3).ravel(), [4.298, 370.2, 331.2, 542.7], rtol=1e-3
    )
    np.testing.assert_allclose(fitted.label_probs(clusters), [[0.8482, 0]], atol=1e-4)


def test_the_generic_calibration_moves_nothing():
    clusters = clusters_of([BOX, [0, 0, 30, 30]], [0.9, 0.6])
    assert (Tuning().corners(clusters).boxes == clusters.boxes).all()
    np.testing.assert_allclose(Tuning().label_probs(clusters), clusters.label_probs)


def test_twice_the_resolution_gives_twice_the_sigma(fitted):
    small = fitted.corners(clusters_of([BOX], [0.9], spread=1))
    large = fitted.corners(clusters_of([2 * np.array(BOX)], [0.9], 4, pixel=2, size=(2000, 1600)))
    np.testing.assert_allclose(large.boxes, 2 * small.boxes)
    np.testing.assert_allclose(large.covariances, 4 * small.covariances)


def test_one_sample_falls_back_on_the_typical_spread(fitted):
    square = [[100, 100, 200, 200]]
    typical = clusters_of(square, [0.9], spread=fitted.scaling.typical_spread * 100**2)
    single = clusters_of(square, [0.9], spread=0, samples=1)
    np.testing.assert_allclose(fitted.corners(single)[1], fitted.corners(typical)[1])


def test_a_tiny_box_never_turns_inside_out(fitted):
    ((x1, y1, x2, y2),) = fitted.corners(clusters_of([[50, 50, 51, 51]], [0.1])).boxes
    assert x1 < x2 and y1 < y2


def test_raising_a_label_leaves_room_for_it():
    clusters = clusters_of([BOX], [0.5])
    clusters.label_probs[0, 1] = 0.45
    (probs,) = Tuning(labels=LabelWeights(constant=3)).label_probs(clusters)
    assert probs[0] > 0.95 and probs.sum() == pytest.approx(1)


def test_a_removed_duplicate_removes_no_other():
    chain = clusters_of([[0, 0, 100, 10], [10, 0, 110, 10], [20, 0, 120, 10]], [0.9, 0.8, 0.7])
    assert Selection(duplicate_iou=0.7).distinct(chain).tolist() == [True, False, True]
    rivals = clusters_of([BOX, BOX], [0.9, 0.8], class_ids=[0, 1])
    assert Selection().distinct(rivals).all()
    assert Selection(rival_iou=0.9).distinct(rivals).tolist() == [True, False]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_file_reads_back(calibration, tmp_path, encoding):
    path = tmp_path / "saved.yaml"
    path.write_bytes(calibration_text(calibration).replace("\n", "\r\n\r\n").encode(encoding))
    assert read_calibration(path) == calibration


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("augpod_calibration: 1", "augpod_calibration: 3", "needs a newer"),
        ("augpod_calibration: 1", "", "not a calibration"),
        ("labels:", "lables:", "did you mean 'labels'"),
        ("  floor:", "  #", "'floor' is missing"),
        ("  floor: ", "  floor: -", "floor must be a number"),
    ],
)
def test_a_spoilt_file_is_refused(tmp_path, old, new, message):
    path = tmp_path / "spoilt.yaml"
    path.write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"spoilt.yaml: .*{message}"):
        read_calibration(path)


def test_a_mismatch_is_an_error_only_for_a_named_file(calibration):
    named, text, usual = str(VERSION_1), VERSION_1.read_text(), Selection()
    same = calibration.binding.updated({"samples": 20})
    other = same.updated({"dropout": 0.3})
    assert find_calibration(same, usual, named) == calibration
    assert find_calibration(same, usual, "", text) == calibration
    assert find_calibration(other, usual, "", text) == Calibration()
    with pytest.raises(InputError, match=r"dropout 0.1 \(this detector has 0.3\)"):
        find_calibration(other, usual, named)
