"""Cameras as they come: any QoS, encoding, size, rate or clock."""

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String
from support.ros_graph import BEST_EFFORT, RELIABLE, FakeCamera, next_header, plain_image, raw_image
from support.troubled_node import EMPTY, FAILS, SLOW

from augpod_ros.formats.core.messages import detections_from_message, header_message, stamp_ns
from augpod_ros.ros.messages.conversions import make

FRONT, REAR = "/robot/front/image", "/driver/image_raw"


def assert_same(message, expected):
    found = detections_from_message(message)
    assert len(found) == len(expected) > 0
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.05)
    np.testing.assert_allclose(found.covariances, expected.covariances, rtol=0.02, atol=0.05)
    np.testing.assert_allclose(found.label_probs, expected.label_probs, atol=1e-3)


def png(rgb):
    data = cv2.imencode(".png", rgb[..., ::-1])[1].ravel()
    return make("sensor_msgs/msg/CompressedImage", header=next_header(), format="png", data=data)


def test_silence_is_explained(peer):
    peer.node.create_publisher(Image, "/usb_cam/image_raw", 1)
    peer.node.create_publisher(String, REAR, 1)
    said = peer.complaint(FRONT, "/usb_cam/image_raw")
    assert f"nothing publishes {FRONT}" in said
    assert "annotated_image" not in said
    assert "not sensor_msgs/msg/Image" in peer.complaint(REAR, "carries std_msgs/msg/String")
    peer.node.create_publisher(Image, FRONT, 1)
    peer.complaint(FRONT, "but nothing arrives")
    assert any(line.startswith("no images") for line in peer.process.warnings)


def test_the_node_gives_the_detectors_answer_in_source_pixels(front, detector, scene):
    wide = cv2.resize(scene, (1280, 720))
    for pixels in (scene, wide, scene):
        result = front.ask(raw_image(pixels))
        assert (result.image_height, result.image_width) == pixels.shape[:2]
        assert_same(result, detector(pixels))


def test_qos_follows_a_camera_that_restarts_differently(peer):
    for qos in (BEST_EFFORT, RELIABLE):
        camera = FakeCamera(peer, "front", qos=qos).connect()
        peer.wait_for(
            lambda qos=qos: (
                [
                    i.qos_profile.reliability
                    for i in peer.node.get_subscriptions_info_by_topic(FRONT)
                ]
                == [qos.reliability]
            )
        )
        camera.connect()
        for _ in range(3):  # each is sent once, and must arrive
            assert camera.ask(plain_image(EMPTY, 1920, 1080)).image_width == 1920
        camera.close()


@pytest.mark.parametrize("topic", [REAR, f"{REAR}/compressed"])
def test_compressed_input(peer, detector, scene, topic):
    camera = FakeCamera(peer, "rear", topic, CompressedImage).connect(lambda: png(scene[:40, :40]))
    assert_same(camera.ask(png(scene)), detector(scene))


def test_encodings_padding_and_byte_order(front, detector, scene):
    height, width = scene.shape[:2]
    grey = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)
    as_grey = detector(np.dstack([grey] * 3))
    assert_same(front.ask(raw_image(np.dstack([scene, grey]), "rgba8")), detector(scene))
    assert_same(front.ask(raw_image(grey, "8UC1")), as_grey)

    padded = raw_image(np.pad(scene[..., ::-1], [(0, 0), (0, 5), (0, 0)]), "bgr8")
    padded.width = width
    assert_same(front.ask(padded), detector(scene))

    deep = grey.astype(np.uint16) * 256 + 128
    little, big = raw_image(deep, "mono16"), raw_image(deep.byteswap(), "mono16")
    big.is_bigendian = 1
    assert_same(front.ask(big), detections_from_message(front.ask(little)))

    yuyv = np.dstack([grey, np.full((height, width), 128, np.uint8)])
    old, new = (front.ask(raw_image(yuyv, name)) for name in ("yuv422_yuy2", "yuyv"))
    assert_same(new, detections_from_message(old))
    planes = raw_image(np.vstack([grey, np.full((2 * height, width), 128, np.uint8)]), "nv24")
    planes.height = height
    assert_same(front.ask(planes), detections_from_message(old))


def test_a_bad_frame_costs_only_itself(peer, front):
    truncated = plain_image()
    truncated.height *= 2
    depth = raw_image(np.ones((48, 64), np.float32), "32FC1")
    logged = sum("frame lost" in line for line in peer.process.warnings)
    for message, words in [
        (truncated, "bytes"),
        (depth, "depth"),
        (plain_image(FAILS), "fell off the bus"),
    ]:
        front.send(message)
        assert "frame lost" in peer.complaint(FRONT, words)
        front.ask(plain_image())
    failed = int(peer.status(FRONT)["frames_failed"])
    # Many in a row are still the frames' fault, since the detector answers others.
    status = peer.status(
        FRONT,
        lambda status: int(status["frames_failed"]) > failed + 4,
        lambda: front.send(plain_image(FAILS)),
    )
    assert status["level"] == DiagnosticStatus.WARN
    front.ask(plain_image())
    assert 0 < sum("frame lost" in line for line in peer.process.warnings) - logged < 8


def test_headers_are_copied_and_no_frame_is_too_old(peer, front):
    pixels = np.full((48, 64, 3), EMPTY, np.uint8)
    for seconds in (2_000_000_000, 5, 4):
        header = header_message(make, seconds * 10**9 + 7, "eye")
        assert front.ask(raw_image(pixels, header=header)).header == header
    for _ in range(3):
        assert front.ask(raw_image(pixels, header=Header())).header == Header()
    peer.complaint(FRONT, "time jumped back")
    for words in ("zero stamps", "empty frame_id"):
        assert sum(words in line for line in peer.process.warnings) == 1


def test_a_fast_camera_leaves_no_backlog_and_starves_no_other(peer, front):
    rear = FakeCamera(peer, "rear", REAR).connect()
    # Wait until the mean latency has forgotten the quick frames of earlier tests.
    before, sent = peer.status(FRONT, lambda status: status["latency_ms"] == "nan"), []

    def flood():
        sent.append(plain_image(SLOW))
        front.send(sent[-1])
        rear.send(plain_image(SLOW, 80, 40))

    peer.wait_for(lambda: len(front.results) >= 3 and len(rear.results) >= 3, flood, every=0.02)
    assert abs(len(front.results) - len(rear.results)) <= 2
    assert {result.image_width for result in rear.results} == {80}
    peer.wait_for(lambda: front.results[-1].header == sent[-1].header)
    assert len(front.results) < len(sent) / 2
    stamps = [stamp_ns(result.header) for result in front.results]
    assert stamps == sorted(set(stamps))

    published = int(before["frames_published"]) + len(front.results)
    after = peer.status(FRONT, lambda status: int(status["frames_published"]) == published)
    received, dropped = (
        int(after[k]) - int(before[k]) for k in ("frames_received", "frames_dropped")
    )
    assert received == dropped + len(front.results) > 2 * len(front.results)
    assert float(after["input_rate_hz"]) > float(after["output_rate_hz"]) > 0
    assert float(after["latency_ms"]) > 100


def test_twelve_bits_in_sixteen_are_seen_as_the_eight_bit_picture(front, scene, detector):
    front.ask(raw_image(scene[..., 0].astype(np.uint16) << 8, "mono16"))  # an earlier mode
    result = front.ask(raw_image(scene.astype(np.uint16) << 4, "rgb16"))
    np.testing.assert_allclose(
        detections_from_message(result).boxes, detector(scene).boxes, atol=1e-3
    )
