import cv2
import numpy as np
import pytest

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.tracking.tracker import Tracker

BOX = np.array([300.0, 100, 360, 260])


def texture(seed):
    coarse = np.random.default_rng(seed).integers(256, size=(24, 32, 3), dtype=np.uint8)
    return cv2.resize(coarse, (640, 480), interpolation=cv2.INTER_CUBIC)


def after(pictures):
    """The tracker of an object that was detected only in the first picture, at 30 Hz."""
    tracker = Tracker()
    for number, picture in enumerate(pictures):
        tracker.see(picture, number / 30)
        if not number:
            found = Detections([BOX], np.zeros((1, 2, 2, 2)), [[0.9]], ["cup"])
            tracker.update(found, 0, (640, 480))
    return tracker


def test_predictions_move_with_the_picture():
    tracker = after(np.roll(texture(0), (-2 * n, 10 * n), (0, 1)) for n in range(7))
    tracks = tracker.predict(0.2)
    assert tracks.boxes[0] - BOX == pytest.approx([60, -12, 60, -12], abs=2)
    assert tracks.centre_velocities[0] == pytest.approx([300, -60], abs=15)


def test_a_turn_goes_on_with_growing_doubt_when_the_pictures_stop_telling():
    turning = [np.roll(texture(0), 10 * n, 1) for n in range(10)]
    seen = after(turning).predict(0.3)
    blind = after([*turning[:7], *np.zeros((3, 480, 640, 3), np.uint8)]).predict(0.3)
    assert blind.boxes == pytest.approx(seen.boxes, abs=6)
    assert (blind.covariances[0, :, 0, 0] > seen.covariances[0, :, 0, 0] + 3).all()


def test_a_passer_by_a_cut_or_a_blank_picture_moves_nothing():
    passing = [texture(0) for _ in range(7)]
    for n, picture in enumerate(passing):
        picture[:, 200 + 10 * n : 350 + 10 * n] = texture(1)[:, :150]
    for pictures in (passing, map(texture, range(7)), [texture(0), *np.zeros((6, 480, 640), "u1")]):
        assert after(pictures).predict(0.2).boxes[0] == pytest.approx(BOX, abs=1)


def test_what_is_no_picture_is_refused():
    with pytest.raises(InputError, match="shape"):
        Tracker().see(np.zeros((3, 480, 640), np.uint8), 0)
