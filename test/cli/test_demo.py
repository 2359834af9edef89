import logging

import numpy as np
import pytest
from PIL import Image
from support.ros_platform import needs_ros

from augpod_ros.cli import demo
from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.formats.sources import open_frames


@needs_ros
def test_the_demo_goes_through_the_node(augpod, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    outcome = augpod("demo", "--out", tmp_path)
    assert outcome.status == 0 and "PDQ" in outcome.out
    assert "starting the ROS 2 node" in caplog.text
    assert "PDQ" in (tmp_path / "report.html").read_text()
    with Image.open(tmp_path / "drive.gif") as animation:
        assert animation.n_frames == pytest.approx(open_frames(DEMO_DRIVE).count, abs=2)
        animation.seek(animation.n_frames // 2)
        from_above = np.asarray(animation.convert("RGB"))[:, 640:]
        assert (np.ptp(from_above, axis=2) > 100).any()  # only tracks have a colour there


def test_without_ros_it_says_so_and_goes_on(augpod, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(demo, "ros_missing", lambda: "there is no rclpy")
    scores = augpod("demo", "--out", tmp_path, "--model", "uadet-tiny", "--json").json
    assert "there is no rclpy: running the detector directly" in caplog.text
    assert scores["pdq"] > 0.05
    assert (tmp_path / "drive.gif").is_file()
