from dataclasses import replace

import numpy as np
import pytest
from support.scored import HEIGHT, LEFT, RIGHT, WIDTH, detected, rectangle, truth_of

from augpod_ros.errors import InputError
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.pdq.pairing import PdqTotals, pairwise_qualities, score_frame
from augpod_ros.truth import TruthObject


def scored(truth, detections, **options):
    totals = PdqTotals()
    totals.add(score_frame(truth, detections, PdqOptions(**options)))
    return pytest.approx(totals.pdq, abs=1e-6), totals.tp, totals.fp, totals.fn


def test_nothing_to_score_is_zero():
    assert scored(truth_of(), detected()) == (0, 0, 0, 0)


def test_greedy_matching_takes_the_best_pair_at_the_cost_of_the_total():
    truth = truth_of(rectangle(LEFT, "cup"), rectangle(LEFT, "chair"))
    detections = detected(LEFT, LEFT, probs=[[0.64, 0.36], [0.49, 0]])
    assert scored(truth, detections) == ((0.6 + 0.7) / 2, 2, 0, 0)
    assert scored(truth, detections, greedy=True) == (0.8 / 3, 1, 1, 1)


@pytest.mark.parametrize(("side", "counts"), [(11, (0, 0, 0, 0)), (12, (0.5, 1, 0, 1))])
@pytest.mark.parametrize("options", [{"filter_small": True}, {"rule": "challenge-2019"}])
def test_a_small_object_vanishes_with_its_detection(side, counts, options):
    found, missed = (10, 10, 10 + side, 60), (80, 10, 150, 10 + side)
    assert (
        scored(truth_of(rectangle(found), rectangle(missed)), detected(found), **options) == counts
    )


@pytest.mark.parametrize(("rule", "cost"), [("challenge-2019", 1), ("challenge", 0.3)])
def test_the_cost_of_a_false_positive_ignores_background(rule, cost):
    detections = detected(
        LEFT, RIGHT, probs=[[1, 0], [0.3, 0.7]], class_names=("cup", "__background__")
    )
    assert scored(truth_of(rectangle(LEFT)), detections, rule=rule) == (1 / (1 + cost), 1, 1, 0)


def test_only_the_challenge_discards_unsure_detections_and_foreign_objects():
    truth = truth_of(rectangle(LEFT), rectangle(RIGHT, "dog"), class_names=("cup", "dog"))
    detections = detected(LEFT, probs=[[0.49, 0.51]], class_names=("cup", "dog"))
    assert scored(truth, detections) == (0.7 / 2, 1, 0, 1)
    assert scored(truth, detections, rule="challenge") == (0, 0, 0, 1)


def test_only_the_challenge_normalises():
    truth, detections = truth_of(rectangle(LEFT)), detected(LEFT, probs=[[0.81, 0.81]])
    assert scored(truth, detections) == (0.9, 1, 0, 0)
    assert scored(truth, detections, rule="challenge") == (0.5**0.5, 1, 0, 0)


def test_only_in_the_challenge_is_a_stool_a_chair():
    truth, detections = truth_of(rectangle(LEFT, "chair")), detected(LEFT, class_names=("Stool",))
    assert scored(truth, detections) == (0, 0, 1, 1)
    assert scored(truth, detections, rule="challenge") == (1, 1, 0, 0)


def test_the_challenge_starts_the_background_at_the_labelled_box():
    loose = (5, 15, 55, 65)
    truth = truth_of(replace(rectangle(LEFT), box=loose))
    assert scored(truth, detected(loose), rule="challenge") == (1, 1, 0, 0)
    assert pairwise_qualities(truth, detected(loose)) < 0.001


def test_synonyms_that_the_truth_tells_apart_stay_apart():
    names = ("sofa", "couch")
    truth = truth_of(rectangle(LEFT, "sofa"), rectangle(LEFT, "couch"), class_names=names)
    assert pairwise_qualities(truth, detected(LEFT, class_names=names)).tolist() == [[1], [0]]


def test_a_box_alone_is_scored_as_its_filled_pixels():
    truth = truth_of(TruthObject("cup", (9.6, 20.4, 50.2, 59.5)))
    detections = detected(LEFT, RIGHT, variance=4)
    assert scored(truth, detected(LEFT)) == (1, 1, 0, 0)
    assert (
        pairwise_qualities(truth, detections)
        == pairwise_qualities(truth_of(rectangle(LEFT)), detections)
    ).all()


def test_objects_without_pixels_do_not_count():
    empty = TruthObject("cup", LEFT, np.array([WIDTH * HEIGHT], np.uint32))
    outside = TruthObject("cup", (-50, -50, -10, -10))
    assert scored(truth_of(empty, outside), detected(LEFT)) == (0, 0, 1, 0)


def test_a_mask_larger_than_its_image_is_refused():
    broken = TruthObject("cup", LEFT, np.array([0, 2**32 - 1], np.uint32))
    with pytest.raises(InputError, match="does not fit the 200x150 image"):
        score_frame(truth_of(broken), detected(LEFT))


def test_a_probability_above_one_is_refused_unless_it_is_rounding():
    truth = truth_of(rectangle(LEFT))
    assert scored(truth, detected(LEFT, probs=[[1.0001, 0]])) == (1, 1, 0, 0)
    with pytest.raises(InputError, match="probability is 87"):
        score_frame(truth, detected(LEFT, probs=[[87, 0]]))
