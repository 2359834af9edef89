import numpy as np
import pytest

from augpod_ros.detections import NO_TRACK, Detections
from augpod_ros.errors import InputError
from augpod_ros.imaging.geometry import CHI_SQUARED_90_3D, Position
from augpod_ros.world.tracker import MEMORY_SECONDS, WorldTracker

SIGMA = 0.05


def show(tracker, stamp, centres, sigma=SIGMA, name="thing"):
    """`centres` is by id."""
    count = len(centres)
    found = Detections(
        np.zeros((count, 4)), np.zeros((count, 2, 2, 2)), np.ones((count, 1)), [name]
    )
    positions = [
        Position(index, np.array(centre, float), sigma**2 * np.eye(3), np.full(3, 0.4))
        for index, centre in enumerate(centres.values())
    ]
    tracker.update(found.with_track_ids(np.array(list(centres))), positions, stamp)


def distance(error, covariance):
    return error @ np.linalg.solve(covariance, error)


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_speeds_are_found_at_any_rate_and_carry_the_prediction(rate):
    tracker, walk = WorldTracker(), np.array([1.0, -0.5, 0])
    for stamp in np.arange(3 * rate + 1) / rate:
        show(tracker, 1.8e9 + stamp, {1: (2, 0, 1), 2: walk * stamp})
    now, later = (tracker.predict([2, 1, 7], 1.8e9 + stamp) for stamp in (3, 4))
    assert list(now) == [2, 1]
    np.testing.assert_allclose(now[1].velocity, 0, atol=1e-9)
    np.testing.assert_allclose(now[2].velocity, walk, atol=0.08)
    assert distance(now[2].velocity, now[2].velocity_covariance) > CHI_SQUARED_90_3D
    np.testing.assert_allclose(later[2].centre, 4 * walk, atol=0.1)
    assert np.trace(later[2].covariance) > 2 * np.trace(now[2].covariance)


def test_what_stood_for_long_is_followed_when_it_leaves():
    tracker = WorldTracker()
    for stamp in np.arange(0, 21.05, 0.1):
        show(tracker, stamp, {1: (max(stamp - 20, 0), 0, 0)})
    body = tracker.predict([1], 21)[1]
    assert body.velocity[0] == pytest.approx(1, abs=0.25)
    assert body.centre[0] == pytest.approx(1, abs=0.05)


def test_seeing_the_same_error_again_does_not_make_it_small():
    tracker = WorldTracker()
    for frame in range(150):
        show(tracker, frame / 30, {1: (1, 2, 3)})
    assert tracker.predict([1], 149 / 30)[1].covariance[0, 0] > SIGMA**2 / 2


def test_tracks_are_forgotten_with_time_and_when_time_jumps_back():
    tracker = WorldTracker()
    show(tracker, 100, {1: (1, 0, 0), NO_TRACK: (5, 5, 5)})
    show(tracker, 99.9, {1: (9, 0, 0)})  # a frame whose depth came out of order
    assert tracker.predict([1], 100)[1].centre[0] == 1
    assert not tracker.predict([NO_TRACK], 100)
    assert not tracker.predict([1], 100.1 + MEMORY_SECONDS) and not tracker.predict([1], 50)
    show(tracker, 50, {2: (3, 0, 0)})
    assert list(tracker.predict([1, 2], 50)) == [2] and not tracker.predict([1], 100)


def test_detections_need_ids():
    with pytest.raises(InputError, match="through a Tracker"):
        WorldTracker().update(Detections.empty(), [], 0.0)


def test_a_person_is_expected_to_move_and_a_chair_is_not():
    spreads = {}
    for name in ("Person", "chair"):
        tracker = WorldTracker()
        for stamp in np.arange(11) / 5:
            show(tracker, stamp, {1: (1, 2, 0)}, name=name)
        spreads[name] = tracker.predict([1], 2)[1].velocity_covariance.trace()
    assert spreads["Person"] > 2 * spreads["chair"]
