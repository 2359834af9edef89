import threading

import numpy as np
import pytest

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.tracking.tracker import Tracker

SIZE = 640, 480
NAMES = "person", "chair"
STANDING = np.array([300.0, 100, 360, 260])


def found(*boxes, score=0.9, name=0):
    labels = np.zeros((len(boxes), 2))
    labels[:, name] = score
    covariances = np.tile(9 * np.eye(2), (len(boxes), 2, 1, 1))
    return Detections(boxes, covariances, labels, NAMES, calibrated=True).split_at(0.5)


def moved(box, x):
    return box + np.array([x, 0, x, 0])


def settled(box=STANDING):
    """A tracker that has seen one object stand still from second 0 to second 1."""
    tracker = Tracker()
    for stamp in np.linspace(0, 1, 31):
        tracker.update(found(box), stamp, SIZE)
    return tracker


def test_a_new_object_is_reported_in_its_first_frame_with_its_box_untouched():
    tracker = Tracker()
    assert len(tracker.predict(5).as_detections()) == 0
    result = tracker.update(found(STANDING), 5, SIZE)
    assert result.track_ids.tolist() == tracker.predict(5).ids.tolist() == [1]
    assert (result.boxes == [STANDING]).all()


@pytest.mark.parametrize("rate", [30, 5, 2])
def test_people_who_cross_keep_their_ids_at_uneven_rates(rate):
    random, tracker = np.random.default_rng(rate), Tracker()
    stamps = np.cumsum(random.uniform(0.5, 1.5, 4 * rate) / rate)
    for stamp in stamps:
        boxes = [moved(STANDING, 70 * stamp - 150), moved(STANDING + 12, 150 - 70 * stamp)]
        noisy = boxes + random.normal(0, 1, (2, 4))
        assert tracker.update(found(*noisy), 1.7e9 + stamp, SIZE).track_ids.tolist() == [1, 2]
    ahead = tracker.predict(1.7e9 + stamp + 0.3)
    assert ahead.centre_velocities == pytest.approx(np.array([[70, 0], [-70, 0]]), abs=12)
    assert ahead.boxes[0] == pytest.approx(moved(boxes[0], 21), abs=6)
    assert ahead.unseen_for == pytest.approx(0.3)


def test_a_sudden_turn_of_the_camera_keeps_the_ids():
    tracker = Tracker()
    boxes = np.array(
        [[x, y, x + 20, y + 50] for x, y in [(50, 90), (130, 200), (190, 120), (330, 150)]]
    )
    for frame in range(20):
        ids = tracker.update(found(*moved(boxes, 90 * (frame > 10))), frame / 5, SIZE).track_ids
        assert ids.tolist() == [1, 2, 3, 4]


def test_a_class_that_flickers_keeps_its_track_and_its_label():
    tracker = settled()
    assert tracker.update(found(STANDING, name=1), 1.03, SIZE).track_ids.tolist() == [1]
    assert tracker.predict(1.03).class_ids.tolist() == [0]


def test_weak_detections_carry_a_track_but_start_none():
    tracker = settled()
    for stamp in np.linspace(1.03, 1.5, 15):
        tracker.update(found(STANDING, moved(STANDING, 200), score=0.4), stamp, SIZE)
    tracks = tracker.predict(1.5)
    assert (tracks.ids.tolist(), tracks.unseen_for.tolist()) == ([1], [0])


def test_a_short_gap_is_bridged_and_a_hidden_object_gets_its_id_back():
    tracker, reported = settled(), []
    for stamp in 1 + np.arange(1, 31) / 30:
        tracker.update(found(), stamp, SIZE)
        reported.append(len(tracker.predict(stamp)))
    assert reported[:3] == [1, 1, 1] and reported[-1] == 0
    assert tracker.update(found(STANDING), 2.03, SIZE).track_ids.tolist() == [1]


def test_a_steady_doubtful_object_does_not_blink_and_stays_doubtful():
    tracker = Tracker()
    for frame in range(60):
        boxes = [STANDING] if frame < 20 or frame % 5 else []
        tracker.update(
            found(*boxes).with_values(label_probs=np.tile([0.35, 0], (len(boxes), 1))),
            frame / 30,
            SIZE,
        )
        tracks = tracker.predict(frame / 30)
        assert tracks.ids.tolist() == [1] and 0.2 < tracks.existence[0] < 0.36


def test_the_silence_of_a_bad_view_proves_nothing():
    tracker = settled()
    for stamp in np.linspace(1.03, 3, 60):
        tracker.update(found(), stamp, SIZE, clear_view=False)
    tracks = tracker.predict(3)
    assert tracks.ids.tolist() == [1] and not tracks.clear_view
    assert tracks.existence == pytest.approx(settled().predict(3).existence)


def test_low_scores_count_against_a_track_only_in_a_clear_view():
    for clear_view in (True, False):
        tracker = settled()
        for stamp in np.linspace(1.03, 3, 60):
            tracker.update(found(STANDING, score=0.25), stamp, SIZE, clear_view)
        assert len(tracker.predict(3)) == (not clear_view)


def test_wild_boxes_and_stamps_give_valid_tracks():
    random, tracker, stamp = np.random.default_rng(0), Tracker(), 0.0
    starts = random.normal(0, 1, (6, 2)) * 10.0 ** random.integers(7, size=(6, 1))
    for _ in range(500):
        stamp += random.choice([0, 1e-6, 0.03, 0.5, 4])
        boxes = np.hstack([starts, starts + random.choice([0, 1e-3, 40, 1e6], (6, 2))])
        covariances = random.choice([0, 4, 1e9], (6, 2, 1, 1)) * np.eye(2)
        scores, calibrated = random.choice([0, 0.3, 1], (6, 1)), bool(random.integers(2))
        wild = Detections(boxes, covariances, scores, ["any"], calibrated=calibrated)
        ids = tracker.update(wild[: random.integers(7)], stamp, SIZE).track_ids
        assert len(set(ids)) == len(ids) and (ids > 0).all()
        tracks = tracker.predict(stamp + random.choice([-0.1, 0, 1]))
        assert np.isfinite(tracks.velocities).all()
        assert (np.linalg.eigvalsh(tracks.as_detections().covariances) > 0).all()


def test_without_updates_tracks_widen_and_then_end():
    tracker = settled()
    variances = [tracker.predict(1 + ahead).covariances[0, 0, 0, 0] for ahead in (0, 0.1, 1, 2)]
    assert (np.diff(variances) > 0).all()
    assert len(tracker.predict(6)) == len(tracker.predict(1e18)) == 0


def test_only_a_neighbour_of_the_same_class_widens_the_ellipses():
    def variance(label):
        tracker, two = Tracker(), found(STANDING, moved(STANDING, 20))
        tracker.update(two.with_values(label_probs=0.9 * np.eye(2)[[0, label]]), 0, SIZE)
        return tracker.predict(0).covariances[0, 0, 0, 0]

    assert variance(1) == pytest.approx(9, abs=0.3) and variance(0) > 30


def test_many_looks_do_not_average_away_an_error_that_lasts():
    assert 4.5 < settled().predict(1).covariances[0, 0, 0, 0] < 12


@pytest.mark.parametrize(("stamp", "size"), [(0.2, SIZE), (1.03, (1280, 960)), (1e9, SIZE)])
def test_another_clock_or_size_starts_afresh_with_new_ids(stamp, size):
    tracker = settled()
    assert len(tracker.predict(stamp, size)) == 0
    assert tracker.update(found(STANDING), stamp, size).track_ids.tolist() == [2]
    assert tracker.living_ids.tolist() == [2]


def test_a_stamp_must_be_a_number():
    with pytest.raises(InputError, match="finite"):
        Tracker().update(found(), float("nan"), SIZE)


def test_predictions_are_whole_while_another_thread_updates():
    tracker = settled()

    def update():
        for frame in range(300):
            others = [moved(STANDING, 100 * k) for k in (-2, -1, 1)][: frame % 4]
            tracker.update(found(STANDING, *others), 1 + frame / 1000, SIZE)

    thread = threading.Thread(target=update)
    thread.start()
    while thread.is_alive():
        tracks = tracker.predict(1.3).as_detections()
        assert tracks.boxes[0] == pytest.approx(STANDING, abs=1)
    thread.join()


def test_the_list_of_classes_may_change_from_frame_to_frame():
    tracker = settled()
    tracker.update(Detections.empty(), 1.01, SIZE)
    boxes, plain = [moved(STANDING, 200), STANDING], np.zeros((2, 2, 2, 2))
    other = Detections(boxes, plain, 0.9 * np.eye(2), ("dog", "person"))
    assert tracker.update(other, 1.03, SIZE).track_ids.tolist() == [2, 1]
    tracks = tracker.predict(1.03)
    assert [tracks.class_names[index] for index in tracks.class_ids] == ["person", "dog"]
