"""The launch files under a real `ros2 launch`, which the ROS wheels do not include."""

import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from support.ros_graph import TIMEOUT, FakeCamera, raw_image

pytest.importorskip("launch_ros")


@contextmanager
def launched(file, *arguments):
    command = [shutil.which("ros2"), "launch", "--noninteractive", "augpod_ros", file, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(TIMEOUT)


def test_the_detector(join, scene):
    arguments = ("namespace:=launched", "image:=/eye/image_raw", "model:=maskrcnn-tiny")
    with launched("detector.launch.py", *arguments):
        camera = FakeCamera(join("/launched"), topic="/eye/image_raw").connect()
        assert camera.ask(raw_image(scene)).detections


@pytest.mark.parametrize(
    ("argument", "words"),
    [("modle:=detr", "did you mean 'model'"), ("weights:=gone.pth", "no such weights file")],
)
def test_a_mistake_ends_the_launch(network, argument, words):
    with launched("detector.launch.py", argument) as process:
        assert words in process.communicate(timeout=TIMEOUT)[0]


def test_a_replay_prints_its_score_and_ends(network):
    with launched("replay.launch.py", "samples:=2") as process:
        assert "PDQ" in process.communicate(timeout=5 * TIMEOUT)[0]
