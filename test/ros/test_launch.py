"""The launch files under a real `ros2 launch`, which the ROS wheels do not include."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from support.ros_graph import TIMEOUT, FakeCamera, raw_image

pytest.importorskip("launch_ros")
pytest.importorskip("launch_xml")

# It has arguments of its own under our names, and outlasts two restarts of ours.
PARENT = """<launch>
  <arg name="model" default="burger"/>
  <arg name="config" default="nav2.yaml"/>
  <include file="$(find-pkg-share augpod_ros)/launch/{file}">{arguments}</include>
  <arg name="use_sim_time" default="false"/>
  <arg name="autostart" default="true"/>
  <arg name="rviz" default="true"/>
  <executable cmd="echo later: $(var use_sim_time) $(var autostart) $(var rviz)" output="screen"/>
  <timer period="8"><log message="the parent goes on"/></timer>
</launch>"""


@contextmanager
def launched(file, *arguments):
    target = ["augpod_ros", file] if isinstance(file, str) else [file]
    command = [shutil.which("ros2"), "launch", "--noninteractive", *target, *arguments]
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


@pytest.mark.parametrize(
    ("file", "name", "value", "words"),
    [
        ("detector.launch.py", "weights", "gone.pth", "no such weights file"),
        ("detector.launch.py", "gamma", "7", "gamma must be"),
        ("detector.launch.py", "namespace", "a b", "the detector is not started"),
        ("replay.launch.py", "bag", "gone", "gone"),
    ],
)
def test_an_include_neither_disturbs_nor_ends_its_parent(
    network, tmp_path, file, name, value, words
):
    parent = tmp_path / "robot.launch.xml"
    parent.write_text(PARENT.format(file=file, arguments=f'<arg name="{name}" value="{value}"/>'))
    with launched(parent) as process:
        printed = process.communicate(timeout=2 * TIMEOUT)[0]
    assert words in printed
    assert "later: false true true" in printed and "the parent goes on" in printed
    assert "burger" not in printed and "nav2.yaml" not in printed
    assert len(re.findall(r"detector_node-\d+\]: process started", printed)) <= 1
