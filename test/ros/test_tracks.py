"""Tracks from our own detector, over DDS."""

import numpy as np
import pytest
from augpod_ros.msg import TrackArray
from support.ros_graph import FakeCamera, next_header, plain_image, raw_image
from support.troubled_node import EMPTY, VERY_SLOW
from vision_msgs.msg import Detection2DArray

from augpod_ros.detector import Detector
from augpod_ros.formats.core.messages import detections_from_message, header_message, stamp_ns
from augpod_ros.ros.messages.conversions import make
from augpod_ros.tracking.tracker import Tracker


@pytest.fixture
def tracks(front):
    """Starts with frames of another size, which end the tracks of earlier tests."""
    received = front.collect("tracks", TrackArray)
    front.peer.wait_for(lambda: received, lambda: front.send(plain_image(EMPTY)))
    return received


def ids(items):
    return [item.id for item in items]


def sliding(scene, frames):
    return [np.roll(scene, 6 * number, 1) for number in range(frames)]


def watch(camera, scene, frames=5):
    """The last result for a scene that slides right at 60 pixels a second."""
    for image in sliding(scene, frames):
        result = camera.ask(raw_image(image, header=next_header(0.1)))
    return result


def test_objects_keep_their_ids_and_boxes_stay_as_they_are(front, scene, detector):
    plain = front.collect("detections_2d", Detection2DArray)
    front.peer.wait_for(lambda: plain, lambda: front.send(plain_image(EMPTY)))
    first = front.ask(raw_image(scene))
    second = front.ask(raw_image(scene, header=next_header(0.1)))
    front.peer.wait_for(lambda: plain[-1].header == second.header)
    assert all(ids(first.detections)) and len(set(ids(first.detections))) > 2
    assert ids(first.detections) == ids(second.detections) == ids(plain[-1].detections)
    boxes = detections_from_message(second).boxes
    np.testing.assert_allclose(boxes, detector(scene).boxes, atol=1e-3)


def test_every_frame_gets_tracks_which_widen_and_end_while_inference_stalls(
    front, tracks, scene, settings
):
    detector = Detector(**settings, keep_weak=True)
    tracker = Tracker(detector.calibration.motion)
    for number, image in enumerate(sliding(scene, 5)):
        tracker.update(detector(image), 0.1 * number, scene.shape[1::-1])
    expected = tracker.predict(0.6)
    front.peer.spin_for(2)  # for so long after skipping a frame, the node would use the pictures

    best = watch(front, scene).detections[0]
    answered, stall = len(front.results), np.full_like(scene, VERY_SLOW)
    front.ask(raw_image(stall, header=next_header(0.1)), tracks)
    front.peer.spin_for(0.3)  # until the worker has taken that frame
    stall[:] = EMPTY
    later = [front.ask(raw_image(stall, header=next_header(0.1)), tracks) for _ in range(70)]
    assert len(front.results) == answered
    np.testing.assert_allclose([m.result_age for m in later], 0.2 + 0.1 * np.arange(70), atol=1e-4)
    own = [track for message in later for track in message.tracks if track.id == best.id]
    first = later[0].tracks
    np.testing.assert_allclose([t.top_left.x for t in first], expected.boxes[:, 0], atol=0.01)
    np.testing.assert_allclose([t.pixel_velocity for t in first], expected.velocities, atol=0.01)
    assert own[3].top_left.x > own[0].top_left.x
    assert (np.diff([track.top_left.covariance[0] for track in own]) > 0).all()
    assert (np.diff([track.existence for track in own]) < 0).all()
    assert own[0].unseen_for == pytest.approx(0.2, abs=1e-4) and not own[0].has_position
    assert not later[-1].tracks

    # The same stall, in wall time.
    complaint = front.peer.complaint("/robot/front/image", "too old")
    assert "max_result_age is 2 s" in complaint
    front.peer.wait_for(lambda: front.results[-1].header == later[-1].header)


def test_tracks_follow_a_camera_that_turns_while_inference_stalls(front, tracks, scene):
    for _ in range(3):
        best = front.ask(raw_image(scene, header=next_header(0.1))).detections[0]
    front.ask(raw_image(np.full_like(scene, VERY_SLOW), header=next_header(0.03)), tracks)
    front.peer.spin_for(0.3)  # until the worker has taken that frame
    for shift in (0, 0, 0, 8, 16, 24):
        last = front.ask(raw_image(np.roll(scene, shift, 1), header=next_header(0.03)), tracks)
    (own,) = (track for track in last.tracks if track.id == best.id)
    assert own.unseen_for > 0.2 and own.top_left.x - best.top_left.x == pytest.approx(24, abs=3)
    front.peer.wait_for(lambda: front.results[-1].header == last.header)


def test_a_camera_that_restarts_its_clock_gets_new_ids(peer, front, tracks, scene):
    before = watch(front, scene, 2)
    front.close()
    again = FakeCamera(peer, "front")
    earlier = header_message(make, stamp_ns(before.header) - 50 * 10**9, "eye")
    frame = raw_image(scene, header=earlier)
    peer.wait_for(lambda: again.results, lambda: again.send(frame), every=1)
    first = next(message for message in tracks if message.header == earlier)
    assert not first.tracks and first.result_age == np.inf
    old, new = (list(map(int, ids(m.detections))) for m in (before, again.results[0]))
    assert min(new) > max(old)
