"""Against a real cv_bridge, which needs NumPy 1 here: `.ci/robot`."""

import cv2
import numpy as np
import pytest
from support.ros_graph import FakeCamera, next_header, plain_image, raw_image

from augpod_ros.errors import InputError
from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.messages import detections_from_message
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.messages.decoders import choose_decoder
from augpod_ros.ros.replay.process import NodeProcess

CHANNELS = {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "mono8": 1, "yuv422": 2} | {
    f"bayer_{pattern}8": 1 for pattern in ("rggb", "bggr", "gbrg", "grbg")
}


@pytest.fixture(scope="module")
def bridge():
    reason = "`.ci/robot` runs this with a real cv_bridge"
    return pytest.importorskip("cv_bridge", reason=reason).CvBridge()


@pytest.mark.parametrize("encoding", [*CHANNELS, "rgb16", "bgr16"])
def test_our_decoder_agrees(bridge, encoding):
    kind = np.uint8 if encoding in CHANNELS else np.uint16
    shape = (24, 32, CHANNELS.get(encoding, 3))
    pixels = np.random.default_rng(0).integers(0, np.iinfo(kind).max, shape, kind, endpoint=True)
    message = raw_image(pixels, encoding)
    theirs = bridge.imgmsg_to_cv2(message, "rgb8")
    np.testing.assert_allclose(decode_image(message).astype(int), theirs, atol=1)


@pytest.mark.parametrize("suffix", ["png", "jpeg"])
def test_our_decoder_agrees_on_compressed_images(bridge, scene, suffix):
    data = cv2.imencode(f".{suffix}", scene)[1].ravel()
    message = make(
        "sensor_msgs/msg/CompressedImage", header=next_header(), format=suffix, data=data
    )
    theirs = bridge.compressed_imgmsg_to_cv2(message, "rgb8")
    np.testing.assert_allclose(decode_image(message).astype(int), theirs, atol=1)


def test_the_node_decodes_with_it(bridge, join, settings, detector, scene):
    with NodeProcess(settings | {"image_decoder": "cv_bridge"}, "/bridged") as node:
        camera = FakeCamera(join("/bridged", node)).connect()
        found = detections_from_message(camera.ask(raw_image(scene[..., ::-1], "bgr8")))
        np.testing.assert_allclose(found.boxes, detector(scene).boxes, atol=0.05)
        unknown = plain_image()
        unknown.encoding = "rgb9"
        camera.send(unknown)
        camera.peer.complaint("/bridged/image", "CvBridgeError")


def test_a_cv_bridge_that_would_crash_is_refused(tmp_path, monkeypatch):
    (tmp_path / "cv_bridge.py").write_text("import os; os.kill(os.getpid(), 9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match=r"cv_bridge does not work here .* builtin"):
        choose_decoder("cv_bridge")
