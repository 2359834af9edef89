"""Starting, stopping and failing. Each test here has a process of its own."""

import os
import signal
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import rclpy
import yaml
from rclpy.context import Context
from rclpy.parameter import Parameter
from support import troubled_node
from support.ros_graph import BEST_EFFORT, FakeCamera, plain_image, raw_image
from vision_msgs.msg import Detection2DArray

from augpod_ros.detector import Detector
from augpod_ros.formats.core.messages import detections_from_message
from augpod_ros.ros.node import DetectorNode
from augpod_ros.ros.replay.process import NodeProcess

EXECUTABLE = Path(__file__).parents[2] / "scripts/detector_node"


def test_a_managed_node(join, settings, detector, scene, tmp_path, monkeypatch):
    """As on a robot: the executable, a parameter file, and rclpy's field checks off."""
    monkeypatch.delenv("ROS_PYTHON_CHECK_FIELDS")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    overrides = {"/managed/image": {"subscription": {"reliability": "reliable"}}}
    parameters = {"autostart": False, "weights": "missing.pth", "qos_overrides": overrides}
    config = tmp_path / "node.yaml"
    config.write_text(yaml.safe_dump({"/**": {"ros__parameters": settings | parameters}}))
    with NodeProcess({}, "/managed", ["--params-file", str(config)], [str(EXECUTABLE)]) as node:
        peer = join("/managed", node)
        assert peer.state() == "unconfigured"
        assert not peer.transition("configure")
        peer.complaint(": model", "missing.pth")
        assert peer.set("weights", "").successful
        assert peer.transition("configure")
        assert peer.node.count_subscribers("/managed/image") == 0
        assert peer.transition("activate")

        camera = FakeCamera(peer, qos=BEST_EFFORT)
        peer.complaint("/managed/image", "the QoS override for /managed/image does not suit")
        camera.close()
        camera = FakeCamera(peer)
        plain = camera.collect("detections_2d", Detection2DArray)
        found = detections_from_message(camera.connect().ask(raw_image(scene)))
        np.testing.assert_allclose(found.boxes, detector(scene).boxes, atol=0.05)
        centre = camera.ask(raw_image(scene), plain).detections[0].bbox.center.position
        assert centre.x == pytest.approx(found.boxes[0, ::2].mean())

        assert peer.transition("deactivate")
        peer.wait_for(lambda: camera.publisher.get_subscription_count() == 0)
        for transition in ("cleanup", "configure", "activate"):
            assert peer.transition(transition)
        camera.results.clear()
        camera.connect().send(raw_image(scene))
        node.process.send_signal(signal.SIGINT)  # and `stop` sends another, as launch does
        assert node.stop() == 0
        assert not any("Traceback" in line for line in node.log)


def test_cameras_share_one_model_which_cleanup_frees(network, settings):
    made = []

    def make_detector(given):
        detector = Detector(given)
        made.append(weakref.ref(detector))
        return detector

    context = Context()
    rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=context)
    values = settings | {"cameras": ["a", "b", "c"], "input_size": 32}
    overrides = [Parameter(name, value=value) for name, value in values.items()]
    node = DetectorNode(
        make_detector, context=context, namespace="spare", parameter_overrides=overrides
    )
    try:
        node.start()
        assert len(made) == 1 and made[0]()
        node.trigger_deactivate()
        node.trigger_cleanup()
        assert made[0]() is None
    finally:
        node.release()
        node.destroy_node()
        context.shutdown()


def test_a_broken_detector_ends_the_process(join, settings):
    with NodeProcess(settings, "/doomed", command=troubled_node.COMMAND) as node:
        camera = FakeCamera(join("/doomed", node)).connect()
        camera.peer.process = None
        camera.peer.wait_for(
            lambda: node.process.poll() is not None,
            lambda: camera.send(plain_image(troubled_node.BREAKS)),
        )
        assert node.stop() == 1
        assert "fails on any image: RuntimeError: the device fell off the bus" in node.log[-1]
