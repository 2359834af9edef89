import logging

import numpy as np
import pytest
from support.blank_frames import BLANK_FRAMES
from support.drive import day_picture, drive_frames, night_picture

from augpod_ros.detections import box_iou
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.offline import detect_frames


@pytest.fixture(params=["maskrcnn-tiny", "uadet-tiny"])
def detector(request):
    return Detector(model=request.param)


def test_the_embedded_models_work_as_shipped(detector):
    scores = evaluate(detect_frames(detector, drive_frames()[::3])).as_dict()
    assert detector.calibrated
    assert scores["pdq"] > 0.45 and 0.82 < scores["coverage_90"] < 0.96


def test_covariance_modes(detector):
    by_mode = {}
    for mode in ("calibrated", "dropout", "fixed", "none"):
        detector.update(covariance=mode, fixed_variance=5)
        by_mode[mode] = found = detector(day_picture())
        assert len(found) and found.calibrated == (mode == "calibrated")
        assert (found.label_probs.sum(axis=1) <= 1 + 1e-12).all()
    assert not by_mode["none"].covariances.any()
    assert (by_mode["fixed"].covariances == 5 * np.eye(2)).all()
    for mode in ("calibrated", "dropout"):
        assert (np.linalg.eigvalsh(by_mode[mode].covariances) > 0).all()
        assert by_mode[mode].covariances[..., 0, 1].any()


def test_a_frame_always_gives_the_same_answer_for_a_seed():
    first, again, other = (Detector(model="maskrcnn-tiny", seed=seed) for seed in (0, 0, 1))
    again(night_picture())
    assert np.array_equal(first(day_picture()).covariances, again(day_picture()).covariances)
    assert not np.array_equal(first(day_picture()).covariances, other(day_picture()).covariances)


def test_results_are_in_source_pixels(detector):
    small = detector(day_picture())[:2]
    large = detector(day_picture().repeat(3, axis=0).repeat(3, axis=1))[:2]
    np.testing.assert_allclose(large.boxes, 3 * small.boxes, atol=0.01)
    np.testing.assert_allclose(large.covariances, 9 * small.covariances, rtol=0.01)


def test_a_batch_equals_its_frames():
    detector, images = (
        Detector(model="maskrcnn-tiny", precision="float32"),
        [day_picture(), night_picture()],
    )
    batch = detector.detect_batch(images)
    assert [found.gamma_corrected for found in batch] == [False, True]
    for image, found in zip(images, batch, strict=True):
        np.testing.assert_allclose(found.boxes, detector(image).boxes, atol=0.01)


def test_masks_come_on_request_and_fill_their_boxes():
    detector = Detector(model="maskrcnn-tiny")
    assert detector(day_picture()).masks is None
    detector.update(masks=True)
    found = detector(day_picture())
    rows, columns = found.masks[0].nonzero()
    around = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
    assert box_iou(around, found.boxes[:1]) > 0.7
    with pytest.raises(InputError, match="uadet has no instance masks"):
        Detector(model="uadet-tiny", masks=True)


def test_live_settings(detector):
    everything = detector(day_picture())
    name = everything.class_names[everything.class_ids[0]]
    detector.update(classes=[name.upper()], certain_labels=True)
    some = detector(day_picture())
    assert len(some) == (everything.class_ids == everything.class_ids[0]).sum() < len(everything)
    assert (some.label_probs.max(axis=1) == 1).all()
    for change, message in [({"classes": "chiar"}, "mean 'chair'"), ({"seed": 1}, "cannot change")]:
        with pytest.raises(InputError, match=message):
            detector.update(score_threshold=1, **change)
    assert len(detector(day_picture())) == len(some)


def test_blank_frames_give_nothing_even_to_a_tracker(detector):
    detector.keep_weak = True
    for kind, make in BLANK_FRAMES.items():
        found = detector(make((240, 320, 3)))
        assert len(found) == len(found.weak) == 0, kind


@pytest.mark.parametrize(
    ("settings", "holds"),
    [
        ({"samples": 1}, False),
        ({"samples": 4}, False),
        ({"min_support": 0.1}, False),
        ({"score_threshold": 0.01}, False),
        ({"samples": 5, "seed": 7, "score_threshold": 0.2}, True),
    ],
)
def test_calibrated_is_true_only_where_the_calibration_holds(settings, holds):
    detector = Detector(model="maskrcnn-tiny", runtime="torch", **settings)
    assert detector.calibrated == holds
    if "score_threshold" not in settings or holds:
        assert detector(day_picture()).calibrated == holds


@pytest.mark.parametrize("shape", [(3, 900, 3), (500, 7, 3)])
def test_black_strips_give_an_empty_answer(detector, shape):
    assert len(detector(np.zeros(shape, np.uint8)[..., ::-1])) == 0


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 3), (500, 7, 3)])
def test_odd_frames_give_a_sound_answer(detector, shape):
    detector.update(score_threshold=0, min_support=0)
    found = detector(np.zeros(shape, np.uint8)[..., ::-1])
    assert ((found.boxes >= 0) & (found.boxes <= [shape[1], shape[0]] * 2)).all()
    assert (np.linalg.eigvalsh(found.covariances) > 0).all()


@pytest.mark.parametrize(
    ("image", "message"),
    [
        ("photo.jpg", "NumPy array"),
        (np.zeros((8, 8), np.uint8), "uint8 RGB"),
        (np.zeros((8, 8, 3)), "float64"),
        (np.zeros((0, 8, 3), np.uint8), "empty"),
        (np.zeros((1, 20_000, 3), np.uint8), "the limit"),
    ],
)
def test_bad_images_are_named(image, message):
    with pytest.raises(InputError, match=message):
        Detector(model="uadet-tiny")(image)


def test_a_shipped_calibration_gives_way_to_a_cautious_one(detector, caplog):
    with caplog.at_level(logging.INFO):
        generic = Detector(detector.settings, input_size=256)
    assert not generic.calibrated and caplog.text.count("augpod calibrate") == 1
    scores = evaluate(detect_frames(generic, drive_frames()[::3]))
    # Ellipses that are simply huge would cover too, and score next to nothing.
    assert scores.corners.coverage(0.9) > 0.9 and scores.pdq > 0.25
