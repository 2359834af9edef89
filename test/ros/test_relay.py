"""`model: topic`, over DDS."""

from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image
from support.ros_graph import TIMEOUT, next_header
from support.scripted_camera import HEIGHT, SHARP, WIDTH, ScriptedCamera, boxes_message

from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import detections_from_2d_message, detections_from_message
from augpod_ros.ros.relay import Relay
from augpod_ros.ros.replay.process import NodeProcess
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.stored import StoredCalibrator

BOXES = [(20, 30, 80, 200), (150, 40, 340, 120)]
TOPIC = "/relay/eye/input_detections"


def test_boxes_get_covariances_and_ids_under_the_same_header(scripted, relay):
    message = boxes_message(next_header(), BOXES, name="56")
    result = scripted.ask(message)
    assert (result.image_width, result.image_height, result.calibrated) == (WIDTH, HEIGHT, False)
    assert [item.class_name for item in result.detections] == ["chair", "chair"]
    plain = detections_from_2d_message(message, {56: "chair"})
    expected, found = (
        StoredCalibrator(Settings())(plain, (WIDTH, HEIGHT)),
        detections_from_message(result),
    )
    np.testing.assert_allclose(found.boxes, expected.boxes)
    np.testing.assert_allclose(found.covariances, expected.covariances)
    assert (np.linalg.det(found.covariances) > 0).all() and len(set(found.track_ids)) == 2
    loaded = Path(f"/proc/{relay.process.pid}/maps").read_text()
    assert "librcl" in loaded
    assert not [name for name in ("libtorch", "onnxruntime", "openvino") if name in loaded]


def test_late_missing_and_bad_messages_do_not_end_a_track(scripted):
    headers = [next_header(0.1) for _ in range(7)]
    first = scripted.ask(boxes_message(headers[0], BOXES)).detections
    scripted.ask(boxes_message(headers[2], BOXES))
    late = scripted.ask(boxes_message(headers[1], BOXES)).detections
    assert [item.id for item in late] == ["", ""]
    scripted.send(boxes_message(headers[3], BOXES, name="999"))
    last = scripted.ask(boxes_message(headers[6], BOXES)).detections
    assert [item.id for item in last] == [item.id for item in first]
    scripted.peer.complaint(TOPIC, "class 999 is not among")


def test_the_size_comes_from_the_image_where_there_is_no_camera_info(relay_peer):
    camera = ScriptedCamera(relay_peer, "bare")
    relay_peer.complaint(
        "bare/input_detections",
        "size is unknown",
        lambda: camera.send(boxes_message(next_header(), BOXES)),
    )
    pictures, header = camera.collect("annotated_image", Image), next_header()
    camera.show(header, SHARP[:100])
    relay_peer.wait_for(lambda: pictures, lambda: camera.send(boxes_message(header, BOXES)))
    relay_peer.wait_for(lambda: camera.results)
    assert (camera.results[0].image_height, pictures[0].height) == (100, 100)


def test_a_lasting_bad_view_is_a_warning_and_keeps_tracks_alive(scripted):
    def frame(pixels, boxes):
        header = next_header(0.1)
        tracks = scripted.show(header, pixels)
        scripted.ask(boxes_message(header, boxes))
        scripted.peer.spin_for(0.02)  # the view is judged after the answer
        return tracks

    for _ in range(5):
        clear = frame(SHARP, BOXES[:1])
    assert clear.clear_view and len(clear.tracks) == 1
    for _ in range(15):
        covered = frame(np.full_like(SHARP, 90), [])
    assert (covered.clear_view, covered.view_problem) == (False, "blank")
    assert [track.id for track in covered.tracks] == [clear.tracks[0].id]
    status = scripted.peer.status(
        TOPIC, lambda s: "covered" in s["message"], lambda: frame(np.full_like(SHARP, 90), [])
    )
    assert status["level"] == DiagnosticStatus.WARN


def test_an_input_that_is_one_of_our_outputs_is_refused(network):
    remapping = ["-r", "input_detections:=/detections"]
    with NodeProcess({"model": "topic", "tracking": False}, "/", remapping) as node:
        assert node.process.wait(TIMEOUT) == 2
    assert "/detections would be both read and written" in node.log[-1]


def test_names_keep_their_columns_as_more_arrive():
    relay, header = Relay(Settings(model="topic")), next_header()
    assert not relay(boxes_message(header, []), (WIDTH, HEIGHT))
    for name in ("cone", "pallet", "cone"):
        found = relay(boxes_message(header, BOXES, name), (WIDTH, HEIGHT))
    assert found.class_names == relay.class_names == ("cone", "pallet")
    assert found.class_ids.tolist() == [0, 0]


def test_numbers_need_class_names():
    with pytest.raises(InputError, match=r"class '3' is a number .* with class_names"):
        Relay(Settings(model="topic"))(boxes_message(next_header(), BOXES, "3"), (WIDTH, HEIGHT))
