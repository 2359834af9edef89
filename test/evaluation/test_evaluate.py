import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from support.literal_pdq import random_frame
from support.scored import HEIGHT, LEFT, RIGHT, WIDTH, detected, rectangle, truth_of

from augpod_ros.errors import InputError
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.reliability import CornerTotals
from augpod_ros.evaluation.tables import print_scores
from augpod_ros.frames import Frame
from augpod_ros.truth import TruthObject

CUP = Frame("cup.png", truth=truth_of(rectangle(LEFT)))


def summary(*pairs, **extras):
    return json.loads(json.dumps(evaluate(pairs, **extras).as_dict(), allow_nan=False))


@pytest.fixture(scope="module")
def random_pairs():
    random = np.random.default_rng(0)
    frames = (random_frame(random, "ordinary") for _ in range(30))
    return [(Frame(str(n), truth=truth), found) for n, (truth, found) in enumerate(frames)]


def test_unanswered_frames_are_misses_and_unlabelled_ones_are_left_out():
    scores = summary((CUP, detected(LEFT)), (CUP, None), (Frame("other"), detected(LEFT)))
    assert (scores["pdq"], scores["fn"], scores["fp"]) == (0.5, 1, 0)
    assert (scores["frames"], scores["unanswered_frames"], scores["unlabelled_frames"]) == (2, 1, 1)
    assert "1 of 2 frames got no answer" in scores["notes"][0]
    assert "no labels: 1" in scores["notes"][1]


def test_without_any_labels_there_is_no_score():
    with pytest.raises(InputError, match="no frame is labelled"):
        evaluate([(Frame("other"), detected(LEFT))])


@pytest.mark.parametrize(
    ("truth", "found", "note"),
    [
        (truth_of(TruthObject("cup", LEFT)), detected(LEFT), "scored as filled boxes: 1"),
        (CUP.truth, detected(LEFT, class_names=("41",)), "of '41', and the truth has 'cup'"),
        (
            CUP.truth,
            detected(LEFT, RIGHT, probs=np.eye(2), class_names=("cup", "dog")),
            "1 of 2 detections are of classes that the truth lacks ('dog')",
        ),
        (CUP.truth, detected(), "no detections"),
        (truth_of(class_names=()), detected(), "no object to score"),
    ],
)
def test_what_changes_the_meaning_of_a_score_is_said(truth, found, note):
    (only,) = summary((Frame("", truth=truth), found))["notes"]
    assert note in only


def test_what_cannot_be_measured_is_null():
    scores = summary((Frame("", truth=truth_of()), detected()))
    undefined = "map", "molrp", "coverage_90", "corner_nll", "label_calibration_error"
    assert [scores[key] for key in undefined] == [None] * 5


def test_classes_share_out_the_counts():
    truth = truth_of(rectangle(LEFT), rectangle(RIGHT, "chair"))
    found = detected(LEFT, LEFT, probs=[[0.25, 0], [0, 0.9]], class_names=("Cup", "Chair"))
    classes = summary((Frame("", truth=truth), found))["by_class"]
    assert {name: (c["pdq"], c["tp"], c["fp"], c["fn"]) for name, c in classes.items()} == {
        "cup": (0.5, 1, 0, 0),
        "chair": (0, 0, 1, 1),
    }


def test_true_covariances_cover_as_they_say_and_have_scipys_likelihood():
    covariance = np.array([[9, -4], [-4, 4]])
    errors = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (4000, 2))
    corners = CornerTotals()
    corners.add(errors.reshape(-1, 4), np.tile(covariance.astype(float), (4000, 2, 1, 1)))
    for level in (0.5, 0.9, 0.95):
        assert corners.coverage(level) == pytest.approx(level, abs=0.015)
    assert corners.nll == pytest.approx(-multivariate_normal(cov=covariance).logpdf(errors).mean())


def test_coverage_is_split_by_object_size():
    small, large = (5, 5, 25, 25), (60, 20, 190, 140)
    frame = Frame("", truth=truth_of(rectangle(small), rectangle(large)))
    # Squared distances of 4.41 and 4.84 lie either side of 4.605.
    scores = summary((frame, detected((7.1, 5, 25, 25), (62.2, 20, 190, 140), variance=1)))
    assert (scores["coverage_90"], scores["coverage_95"], scores["corners"]) == (0.75, 1, 4)
    by_size = {size: corners["coverage_90"] for size, corners in scores["by_size"].items()}
    assert by_size == {"small": 1, "medium": None, "large": 0.5}


def test_a_plain_box_covers_only_an_exact_corner_and_has_no_likelihood():
    scores = summary((CUP, detected((10, 20, 50, 60.5))))
    assert (scores["coverage_90"], scores["corner_nll"]) == (0.5, None)


def test_a_duplicate_and_a_crowd_member_are_present_but_are_no_match():
    frame = Frame("", truth=truth_of(rectangle(LEFT), replace(rectangle(RIGHT), is_crowd=True)))
    found = detected(LEFT, LEFT, (110, 40, 120, 50), probs=[[0.85, 0], [0.81, 0], [0.99, 0]])
    scores = summary((frame, found))
    assert scores["label_calibration_error_iou50"] == pytest.approx(0.83 - 0.5)
    assert scores["label_calibration_error"] == pytest.approx((0.15 + 0.19 + 0.01) / 3)


def test_dark_and_bright_frames_are_scored_apart_on_request_alone():
    reads = []

    def lit(blue):
        def read():
            reads.append(blue)
            if blue is None:
                raise InputError("damaged")
            return np.full((HEIGHT, WIDTH, 3), (0, 0, blue), np.uint8)

        return replace(CUP, read_image=read)

    pairs = (lit(59), detected()), (lit(60), detected(LEFT)), (lit(None), detected(LEFT))
    assert summary(*pairs)["by_brightness"] == {} and not reads
    groups = summary(*pairs, brightness=True)["by_brightness"]
    assert {name: (g["frames"], g["pdq"]) for name, g in groups.items()} == {
        "dark": (1, 0),
        "bright": (1, 1),
    }


def test_the_threshold_curve_equals_separate_runs(random_pairs):
    curve = evaluate(random_pairs, thresholds=True).by_threshold
    for threshold in (0, 0.5, 0.7, 0.99):
        alone = evaluate(random_pairs, PdqOptions(label_threshold=threshold))
        assert curve[threshold].pdq == pytest.approx(alone.pdq)
    assert curve[0.7].pdq != curve[0].pdq


def test_workers_change_nothing(random_pairs):
    assert summary(*random_pairs, workers=3) == summary(*random_pairs)


def test_the_worst_frames_are_those_that_lost_most():
    pairs = [
        (replace(CUP, name=str(n)), detected(LEFT, *[RIGHT] * n)) for n in (3, 0, 8, 1, 5, 2, 9, 4)
    ]
    assert [m.frame.name for m in evaluate(pairs).worst_frames] == list("985432")
    assert evaluate(pairs[1:2]).worst_frames == []


@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_names_its_frame(workers):
    with pytest.raises(InputError, match=r"frame cup\.png: a label probability is 2"):
        evaluate([(CUP, detected(LEFT, probs=[[2, 0]]))], workers=workers)


def test_a_class_that_the_detector_lists_twice_has_both_probabilities():
    found = detected(LEFT, probs=[[0.5, 0.25]], class_names=["cup", "Cup"])
    truth = truth_of(rectangle(LEFT))
    assert evaluate([(Frame("", truth=truth), found)]).as_dict()["avg_label"] == 0.75


def test_crowds_are_counted_and_escapes_stay_off_the_terminal(capsys):
    name = "\x1b[2J"
    objects = (TruthObject(name, LEFT), TruthObject(name, RIGHT, is_crowd=True))
    print_scores(evaluate([(Frame("", truth=truth_of(*objects)), None)]))
    out = capsys.readouterr().out
    assert name not in out and r"\x1b[2J" in out
    assert "Crowd regions, which mAP and coverage ignore: 1." in out
