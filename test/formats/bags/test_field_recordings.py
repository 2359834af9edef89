from pathlib import Path

import numpy as np
import pytest

from augpod_ros.formats.sources import open_frames

CASES = Path(__file__).parents[1] / "field_cases"


@pytest.fixture
def through(augpod, tmp_path):
    def run(command, case, *flags):
        outcome = augpod(command, CASES / case, "--out", tmp_path / "out", *flags)
        assert outcome.status == 0, outcome.err
        return list(open_frames(tmp_path / "out", with_geometry=True))

    return run


def colours(frames):
    return [np.unique(frame.read_image().reshape(-1, 3), axis=0).tolist() for frame in frames]


def test_realsenses_ros_1_file(through, caplog):
    assert colours(through("unpack", "realsense/sdk.bag", "--no-prefill")) == [[[200, 100, 50]]] * 3
    assert "damaged" not in caplog.text


@pytest.mark.parametrize("name", ["sdk.bag", "sdk259.db3"])
def test_realsenses_depth_is_kept(through, name):
    frames = through("pack", f"realsense/{name}")
    assert colours(frames) == [[[200, 100, 50]]] * 3
    assert all((frame.depth == 1.5).all() and frame.camera.matrix[0, 0] == 30 for frame in frames)


def test_an_mcap_of_ros_1(through, caplog):
    frames = through("unpack", "mcap/ros1.mcap", "--no-prefill")
    assert colours(frames) == [[[110, 110, 110], [220, 30, 30]]] * 3
    assert "damaged" not in caplog.text


def test_depth_as_jpeg_does_not_cost_the_colour_frame(through, caplog):
    topic = "/camera/color/image_raw/compressed"
    (frame,) = through("pack", "lossy-depth/jpeg_depth", "--image-topic", topic)
    assert frame.read_image().shape == (48, 64, 3) and frame.depth is None
    assert "/camera/depth/image_rect_raw/compressed" in caplog.text
    assert "has lost its depths" in caplog.text


def test_rvl_depth(through):
    (frame,) = through("pack", "lossy-depth/rvl_depth")
    assert frame.read_image().shape[:2] == frame.depth.shape == (48, 64)


@pytest.mark.parametrize("name", ["ffmpeg", "foxglove", "isaac"])
def test_h264_topics(through, name):
    (frame,) = through("unpack", f"video-bags/{name}", "--no-prefill")
    (plain,) = open_frames(CASES / "video-bags/darknet")
    assert np.abs(frame.read_image() - plain.read_image().astype(int)).mean() < 4


@pytest.mark.parametrize("flag", ["--detections", "--detections-topic"])
def test_detections_of_an_unknown_type_are_named(augpod, flag):
    folder = CASES / "video-bags"
    words = [folder / "darknet", "--truth", folder / "truth.json"]
    outcome = augpod("eval", *words, flag, "/darknet_ros/bounding_boxes")
    assert outcome.status == 1 and "darknet_ros_msgs/msg/BoundingBoxes" in outcome.err
    assert "republish it as vision_msgs/msg/Detection2DArray" in outcome.err
