import numpy as np
import pytest

from augpod_ros.detections import Detections
from augpod_ros.imaging.drawing import class_colour, draw_detections, track_colour
from augpod_ros.truth import Truth, TruthObject

GREY = np.full((480, 640, 3), 128, np.uint8)
PLAIN = np.zeros((2, 2, 2))


def one(box=(200, 150, 400, 350), covariances=PLAIN, name="cup", masks=None):
    return Detections([box], [covariances], [[0.9]], [name], masks=masks)


def test_the_box_has_its_class_colour_and_the_input_is_untouched():
    picture = draw_detections(GREY, one())
    assert tuple(picture[250, 200]) == tuple(picture[349, 350]) == class_colour("Cup")
    assert (picture[200:300, 210:390] == 128).all()
    assert (GREY == 128).all()


@pytest.mark.parametrize(("corner", "centre"), [(0, (200, 150)), (1, (400, 350))])
def test_an_ellipse_is_the_90_percent_contour_of_its_corner(corner, centre):
    covariances = PLAIN.copy()
    covariances[corner] = [[900, -400], [-400, 625]]
    changed = draw_detections(GREY, one(covariances=covariances)) != draw_detections(GREY, one())
    offsets = np.argwhere(changed.any(axis=2))[:, ::-1] + 0.5 - centre
    distances = (offsets @ np.linalg.inv(covariances[corner]) * offsets).sum(axis=1)
    assert np.median(distances) == pytest.approx(4.605, abs=0.1)
    assert np.ptp(np.sqrt(distances)) < 0.3


def test_a_mask_is_tinted_and_truth_is_white():
    masks = np.zeros((1, 480, 640), bool)
    masks[0, 200:250, 250:300] = True
    masks[0, 200:220, 250:270] = False
    truth = Truth(640, 480, ("cup",), (TruthObject("cup", (20.5, 20.5, 90.5, 90.5)),))
    picture = draw_detections(GREY, one(masks=masks), truth)
    assert picture[230, 280] == pytest.approx(
        0.6 * 128 + 0.4 * np.array(class_colour("cup")), abs=1
    )
    assert (picture[210, 260] == 128).all()
    assert (picture[50, 20] == 255).all()


def test_names_that_cannot_be_drawn_become_readable():
    def drawn(name):
        return (draw_detections(GREY, one(name=name)) == 0).all(axis=2)

    assert (drawn("café") == drawn("cafe")).all()
    assert (drawn("椅子") == drawn("class 0")).all()
    assert (drawn("cafe") != drawn("class 0")).any()


@pytest.mark.parametrize("size", [(1, 1), (240, 320), (2160, 3840)])
def test_extreme_boxes_and_covariances_are_drawn_at_any_size(size):
    picture = np.full((*size, 3), 128, np.uint8)
    wild = one((-1e12, 0, 1e12, 1e300), [[[1e20, 0], [0, 1e-20]], [[4, 4], [4, 4]]])
    assert (draw_detections(picture, wild) != 128).any()
    assert (draw_detections(picture, Detections.empty()) == 128).all()


def test_a_track_has_its_own_colour_and_an_arrow_half_a_second_long():
    tracked = one().with_track_ids(np.array([7]))
    picture = draw_detections(GREY, tracked, velocities=np.array([[120.0, 0]]))
    assert tuple(picture[250, 200]) == tuple(picture[250, 330]) == track_colour(7)
    assert (picture[250, 355] != 128).any() and (picture[250, 366:390] == 128).all()
    assert len({track_colour(track_id) for track_id in range(50)}) == 50
