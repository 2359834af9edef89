import numpy as np
import pytest
from support.literal_pdq import KINDS, literal_qualities, random_frame, standard_cdf
from support.scored import HEIGHT, LEFT, WIDTH, detected, rectangle, truth_of

from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.pdq.bivariate import cdf_grid
from augpod_ros.evaluation.pdq.pairing import pair_frame, pairwise_qualities


@pytest.mark.parametrize("rho", [0, 0.01, -0.5, 0.9, -0.98, 0.981, -0.999, 0.999999, 1, -1])
def test_the_bivariate_distribution_equals_owens_formula(rho):
    s, t = np.linspace(-6, 6, 41), np.append(np.linspace(-5.01, 5, 57), [-40, 0.3001, 40])
    assert cdf_grid(s, t, float(rho)) == pytest.approx(standard_cdf(s[:, None], t, rho), abs=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_random_frames_equal_the_pixel_by_pixel_definition(kind):
    random = np.random.default_rng(KINDS.index(kind))
    compared = 0
    for trial in range(20):
        truth, detections = random_frame(random, kind)
        segment = trial % 4 == 0
        expected = literal_qualities(truth, detections, segment)
        found = pair_frame(truth, detections, PdqOptions(segment=segment)).qualities
        possible = expected[..., 0] > 0
        assert ((found[..., 0] > 0) == possible).all()
        assert found[possible] == pytest.approx(expected[possible], abs=1e-6)
        compared += possible.sum()
    assert compared >= 10


@pytest.mark.parametrize("variance", [0, 1e-300, 4])
@pytest.mark.parametrize(
    "box",
    [
        (WIDTH + 1, 20, WIDTH + 30, 60),
        (10, HEIGHT, 50, HEIGHT + 40),
        (-60, -60, -3, -3),
        (1e300, 1e300, 1e301, 1e301),
        (-1e300, 20, -1e299, 60),
    ],
)
def test_a_box_outside_the_image_matches_nothing(box, variance):
    truth = truth_of(rectangle((0, 0, WIDTH, HEIGHT)), rectangle(LEFT))
    assert not pairwise_qualities(truth, detected(box, variance=variance)).any()


@pytest.mark.parametrize("sigmas_outside", [3.5, 4.9, 50])
def test_a_corner_far_outside_leaves_no_probability_inside(sigmas_outside):
    truth = truth_of(rectangle((0, 20, 50, 60)))
    assert pairwise_qualities(truth, detected((-2, 20, 50, 60), variance=4)) > 0.1
    assert pairwise_qualities(truth, detected((-2 * sigmas_outside, 20, 50, 60), variance=4)) == 0


def test_a_plain_box_is_cut_at_the_edge_of_the_image():
    whole = truth_of(rectangle((0, 0, WIDTH, HEIGHT)))
    assert pairwise_qualities(whole, detected((-1e300, -5, 1e300, HEIGHT + 5))) == 1


def test_an_enormous_variance_matches_nothing():
    assert pairwise_qualities(truth_of(rectangle(LEFT)), detected(LEFT, variance=1e150)) == 0
