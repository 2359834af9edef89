"""The bytes that we read and write ourselves, against rclpy's."""

import numpy as np
import pytest
from augpod_ros.msg import ProbabilisticDetectionArray, TrackArray
from rclpy.serialization import deserialize_message, serialize_message

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core import messages
from augpod_ros.ros.messages import wire
from augpod_ros.ros.messages.conversions import make
from augpod_ros.tracking.tracker import Tracker
from augpod_ros.world.tracker import Body


def case(seed):
    """Texts of every length, since each moves the padding of all that follows."""
    draw = np.random.default_rng(seed)
    count = seed % 5
    names = [
        f"{index}{'é' * (index % 2)}{'x' * draw.integers(1, 9)}" for index in range(1 + seed % 4)
    ]
    near, factors = draw.uniform(0, 300, (count, 2)), draw.normal(size=(count, 2, 2, 2))
    found = Detections(
        np.hstack([near, near + draw.uniform(20, 90, (count, 2))]),
        factors @ factors.swapaxes(2, 3),
        0.95 * draw.dirichlet([0.2] * len(names), count),
        names,
        support=draw.random(count),
        calibrated=seed % 2,
        gamma_corrected=seed % 3 == 0,
        track_ids=10 ** draw.integers(0, 9, count),
    )
    return messages.header_message(make, 10**9 * seed + 7, "f" * (seed % 9)), found


SEEDS = range(60)


def test_detections_are_written_as_rclpy_writes_them():
    for header, found in map(case, SEEDS):
        theirs = serialize_message(messages.detections_message(make, header, found, 640, 480))
        ours = wire.detections_bytes(header, (640, 480), found)
        first, second = (
            deserialize_message(b, ProbabilisticDetectionArray) for b in (ours, theirs)
        )
        assert first == second and len(first.detections) == len(found)


def test_vision_msgs_are_read_as_rclpy_reads_them():
    for header, found in map(case, SEEDS):
        message = messages.detections_2d_message(make, header, found)
        for item in message.detections:
            item.bbox.center.theta = 0.3
        read = wire.read_detections_2d(serialize_message(message))
        ours, theirs = map(messages.detections_from_2d_message, (read, message))
        assert (read.header, ours.class_names) == (header, theirs.class_names)
        for field in ("boxes", "label_probs", "track_ids"):
            np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field))


def test_a_message_that_is_cut_short_is_refused():
    data = serialize_message(messages.detections_2d_message(make, *case(3)))
    with pytest.raises(InputError, match="not a Detection2DArray"):
        wire.read_detections_2d(data[: len(data) // 2])


def test_rclpy_reads_every_field_of_our_tracks():
    def xyz(point):
        return point.x, point.y, point.z

    for seed, (header, found) in enumerate(map(case, SEEDS)):
        tracker, draw = Tracker(), np.random.default_rng(seed)
        tracker.update(found, 0.0, (640, 480))
        tracker.update(found.with_values(boxes=found.boxes + np.arange(1, 5)), 0.1, (640, 480))
        tracks = tracker.predict(0.15)
        shapes = [3, (3, 3)] * 3
        bodies = {id_: Body(*map(draw.random, shapes)) for id_ in tracks.ids[::2].tolist()}
        outlook = wire.Outlook(0.25, "b" * (seed % 7), "o" * (seed % 11), draw.random(3))
        data = wire.tracks_bytes(header, (640, 480), tracks, bodies, outlook)
        read = deserialize_message(data, TrackArray)
        assert (read.header, read.image_width, read.image_height) == (header, 640, 480)
        assert (tuple(read.class_names), read.calibrated) == (tracks.class_names, found.calibrated)
        assert (read.result_age, read.view_problem, read.position_frame) == outlook[:3]
        assert read.clear_view == (seed % 7 == 0)
        assert xyz(read.camera_position) == tuple(outlook.camera_position)
        assert [int(item.id) for item in read.tracks] == tracks.ids.tolist()
        for row, item in enumerate(read.tracks):
            near, far, body = item.top_left, item.bottom_right, bodies.get(int(item.id))
            assert item.class_name == read.class_names[item.class_id]
            assert item.has_position == (body is not None)
            pairs = [
                (item.class_id, tracks.class_ids[row]),
                (item.existence, tracks.existence[row]),
                (item.label_probs, tracks.label_probs[row]),
                ((near.x, near.y, far.x, far.y), tracks.boxes[row]),
                ((near.covariance, far.covariance), tracks.covariances[row]),
                (item.pixel_velocity, tracks.velocities[row]),
                (item.unseen_for, tracks.unseen_for[row]),
            ]
            if body:
                pairs += [
                    (xyz(item.position), body.centre),
                    (item.position_covariance, body.covariance),
                    (xyz(item.velocity), body.velocity),
                    (item.velocity_covariance, body.velocity_covariance),
                    (xyz(item.size), body.aligned_size),
                ]
            for got, expected in pairs:
                np.testing.assert_allclose(np.ravel(got), np.ravel(expected), 1e-6, 1e-30)
