import numpy as np
import pytest

from augpod_ros.imaging.brightening import correct_dark, mean_value

SCENE = np.random.default_rng(0).integers(0, 150, (60, 80, 3))


def exposed(share):
    return (SCENE * share).round().astype(np.uint8)


def test_value_is_the_largest_channel():
    assert mean_value(np.array([[[10, 50, 20], [90, 0, 0]]], np.uint8)) == 70


@pytest.mark.parametrize(("level", "expected"), [(59, 142), (60, 60), (16, 84), (0, 0)])
def test_the_papers_rule(level, expected):
    image, corrected = correct_dark(np.full((4, 4, 3), level, np.uint8), gamma=0.4)
    assert (image == expected).all() and corrected == (level < 60)


@pytest.mark.parametrize(("share", "gamma"), [(1, None), (1, 0.4), (0.1, 1)])
def test_a_frame_that_needs_nothing_is_untouched(share, gamma):
    image = exposed(share)
    result, corrected = correct_dark(image, gamma)
    assert result is image and not corrected


@pytest.mark.parametrize("share", [0.06, 0.12, 0.25])
def test_underexposure_is_undone(share):
    restored, corrected = correct_dark(exposed(share))
    assert corrected and np.abs(restored - SCENE).mean() < 6


def test_only_the_papers_rule_flickers_at_the_threshold():
    def largest_jump(gamma):
        values = [
            mean_value(correct_dark(exposed(s), gamma)[0]) for s in np.arange(0.1, 0.7, 0.002)
        ]
        return np.abs(np.diff(values)).max()

    assert largest_jump(None) < 2 < 50 < largest_jump(0.4)


def test_a_lamp_in_a_dark_room_keeps_its_order():
    image = exposed(0.1)
    image[0, :3] = [[40] * 3, [60] * 3, [255] * 3]
    dim, lit, lamp = correct_dark(image)[0][0, :3, 0]
    assert dim < lit < lamp == 255
