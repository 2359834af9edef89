"""Everything that the node publishes beside its detections."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo, Image
from support.ros_graph import BEST_EFFORT, LATCHED, FakeCamera, next_header, plain_image, raw_image
from support.troubled_node import EMPTY
from vision_msgs.msg import Detection2DArray, Detection3DArray, LabelInfo
from visualization_msgs.msg import Marker, MarkerArray

from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.messages import camera_message, detections_from_message
from augpod_ros.frames import Camera
from augpod_ros.imaging.drawing import draw_detections
from augpod_ros.ros.messages.conversions import make

FRONT = "/robot/front/image"
FOCAL = 300.0
EXAMPLE = Path(__file__).parents[2] / "examples/safe_boxes.py"


def publish_info(peer, topic, scene):
    height, width = scene.shape[:2]
    matrix = np.array([[FOCAL, 0, (width - 1) / 2], [0, FOCAL, (height - 1) / 2], [0, 0, 1]])
    info = camera_message(make, next_header(), Camera(width, height, matrix))
    peer.node.create_publisher(CameraInfo, topic, LATCHED).publish(info)
    return matrix


def listen(camera, scene, topic, message_type):
    answers = camera.collect(topic, message_type)
    camera.peer.wait_for(lambda: answers, lambda: camera.send(raw_image(scene)))
    return answers


def test_labels_are_latched_and_the_model_is_described(peer, front, detector):
    labels = peer.collect("label_info", LabelInfo, LATCHED)
    classes = peer.wait_for(lambda: labels)[0].class_map
    assert [(c.class_id, c.class_name) for c in classes] == list(enumerate(detector.class_names))
    status = peer.status(": model")
    assert (status["level"], status["device"]) == (DiagnosticStatus.OK, detector.device)
    facts = detector.facts
    assert (status["runtime"], status["precision"]) == (facts.runtime, facts.precision)
    assert status["calibrated"] == str(detector.calibrated).lower()


def test_vision_msgs_and_the_picture_show_the_same_detections(front, scene):
    plain = listen(front, scene, "detections_2d", Detection2DArray)
    pictures = listen(front, scene, "annotated_image", Image)
    picture = front.ask(raw_image(scene), pictures)
    front.peer.wait_for(lambda: plain[-1].header == front.results[-1].header == picture.header)
    found = detections_from_message(front.results[-1])
    assert len(found)
    np.testing.assert_array_equal(decode_image(picture), draw_detections(scene, found))
    sizes = [(item.bbox.size_x, item.bbox.size_y) for item in plain[-1].detections]
    np.testing.assert_allclose(sizes, found.boxes[:, 2:] - found.boxes[:, :2])
    assert not front.ask(plain_image(EMPTY), plain).detections


def test_instance_masks_number_the_detections(front, scene):
    masks = listen(front, scene, "instance_masks", Image)
    message = front.ask(raw_image(scene), masks)
    front.peer.wait_for(lambda: front.results[-1].header == message.header)
    labels = np.frombuffer(message.data, "<u2").reshape(scene.shape[:2])
    boxes = detections_from_message(front.results[-1]).boxes
    assert message.encoding == "mono16" and labels.any()
    for label in np.unique(labels[labels > 0]):
        pixels = np.argwhere(labels == label)[:, ::-1]
        assert (pixels >= boxes[label - 1, :2] - 2).all()
        assert (pixels <= boxes[label - 1, 2:] + 2).all()


def test_markers_use_the_drivers_camera_info_and_clear_on_every_frame(peer, scene):
    rear = FakeCamera(peer, "rear", "/driver/image_raw").connect()
    rear.collect("markers", MarkerArray)
    peer.complaint("/driver/image_raw", "need CameraInfo", lambda: rear.send(plain_image(EMPTY)))
    matrix = publish_info(peer, "/driver/camera_info", scene)
    arrays = listen(rear, scene, "markers", MarkerArray)
    markers = rear.ask(raw_image(scene), arrays).markers
    peer.wait_for(lambda: rear.results[-1].header == markers[0].header)
    assert markers[0].action == Marker.DELETEALL
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    corners = np.array([[(p.x, p.y, p.z) for p in m.points] for m in markers if m.ns == "boxes"])
    pixels = corners[:, [0, 2]] @ matrix.T
    np.testing.assert_allclose(
        (pixels[..., :2] / pixels[..., 2:] + 0.5).reshape(-1, 4),
        detections_from_message(rear.results[-1]).boxes,
        atol=1e-6,
    )
    empty = rear.ask(plain_image(EMPTY), arrays)
    assert [marker.action for marker in empty.markers] == [Marker.DELETEALL]


def test_positions_never_hold_up_detections(peer, front, scene):
    publish_info(peer, "front/camera_info", scene)
    depths = peer.node.create_publisher(Image, "front/depth", BEST_EFFORT)
    millimetres = np.full(scene.shape[:2], 2000, np.uint16)
    peer.wait_for(lambda: peer.node.count_subscribers("/robot/front/depth") == 0)
    positions = front.collect("detections_3d", Detection3DArray)
    ellipsoids = front.collect("markers_3d", MarkerArray)

    def with_wrong_stamp():
        depths.publish(raw_image(millimetres, "16UC1"))
        front.send(plain_image(EMPTY))

    assert "/robot/front/depth" in peer.complaint(FRONT, "depth_tolerance", with_wrong_stamp)
    assert front.results and not positions

    for pixels, encoding in [(millimetres, "16UC1"), (millimetres / np.float32(1000), "32FC1")]:
        result = front.ask(raw_image(scene))
        depths.publish(raw_image(pixels, encoding, result.header))  # after the 2D result
        peer.wait_for(lambda r=result: positions and positions[-1].header == r.header)
        assert positions[-1].detections
        for item in positions[-1].detections:
            covariance = item.results[0].pose.covariance.reshape(6, 6)
            assert item.bbox.center.position.z == pytest.approx(2)
            assert covariance[2, 2] == pytest.approx((0.005 * 2**2) ** 2)
    peer.wait_for(lambda: ellipsoids and ellipsoids[-1].markers[0].header == result.header)
    spheres = [marker for marker in ellipsoids[-1].markers if marker.type == Marker.SPHERE]
    assert len(spheres) == len(positions[-1].detections)


def test_the_example_subscriber(peer, front, scene, tmp_path):
    printed = tmp_path / "printed.txt"
    command = [sys.executable, "-u", EXAMPLE, "--ros-args", "-r", "__ns:=/robot/front"]
    with printed.open("w") as output, subprocess.Popen(command, stdout=output) as example:
        try:
            peer.wait_for(lambda: "\n" in printed.read_text(), lambda: front.send(raw_image(scene)))
        finally:
            example.terminate()
            # rclpy's own signal handler now and then fails to wake a node that has no timer.
            with suppress(subprocess.TimeoutExpired):
                example.wait(5)
            example.kill()
    first = front.ask(raw_image(scene)).detections[0]
    name, _, numbers = printed.read_text().splitlines()[0].partition(": ")
    x1, _, _, y2 = map(float, numbers.split())
    assert name == first.class_name
    assert x1 <= max(first.top_left.x - 2 * first.top_left.covariance[0] ** 0.5, 0) + 0.1
    assert y2 >= first.bottom_right.y - 0.1
