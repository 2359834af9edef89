import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.ros_platform import WITHOUT_ROS

from augpod_ros.node_settings import VIEW_PROBLEMS
from augpod_ros.ros.environment import private_network
from augpod_ros.ros.replay.process import NodeProcess

ROS_FREE = {"test_environment.py", "test_launch_plan.py"}
SETTINGS = {"model": "maskrcnn-tiny", "samples": 4, "proposals": 20, "score_threshold": 0.05}
SETTINGS["precision"] = "float32"  # so that every processor finds the same objects


class SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip(WITHOUT_ROS)


def pytest_pycollect_makemodule(module_path: Path, parent):
    if WITHOUT_ROS and module_path.name not in ROS_FREE:
        return SkippedModule.from_parent(parent, path=module_path)
    return None


@pytest.fixture(scope="package")
def network():
    with private_network():
        os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
        yield


@pytest.fixture(scope="package")
def settings():
    return dict(SETTINGS)


@pytest.fixture(scope="package")
def robot(network):
    """One node for most tests: two cameras, a namespace, and simulated time standing still."""
    from support import troubled_node

    parameters = SETTINGS | {"cameras": ["front", "rear"], "use_sim_time": True}
    parameters["ignored_view_problems"] = list(VIEW_PROBLEMS)  # most tests repeat flat frames
    remapping = ["-r", "rear/image:=/driver/image_raw"]
    with NodeProcess(parameters, "/robot", remapping, troubled_node.COMMAND) as process:
        yield process
        assert process.stop() == 0, "\n".join(process.log)
        assert not any("Traceback" in line for line in process.log)


@pytest.fixture(scope="package")
def relay(network):
    """A node that reads other people's detections, so that a test can say what is seen."""
    parameters = {"model": "topic", "class_names": "coco", "cameras": ["eye", "bare"]}
    with NodeProcess(parameters, "/relay") as process:
        yield process
        assert process.stop() == 0, "\n".join(process.log)


@pytest.fixture
def relay_peer(relay, join):
    return join("/relay", relay)


@pytest.fixture
def scripted(relay_peer):
    from support.scripted_camera import ScriptedCamera

    return ScriptedCamera(relay_peer, "eye").describe().connect()


@pytest.fixture
def join(network):
    """Makes a Peer in a namespace, for this test alone."""
    from support.ros_graph import Peer

    from augpod_ros.ros.replay.running import client_node

    with ExitStack() as stack:
        yield lambda namespace, process=None: Peer(
            stack.enter_context(client_node(namespace)), process
        )


@pytest.fixture
def peer(robot, join):
    return join("/robot", robot)


@pytest.fixture
def front(peer):
    from support.ros_graph import FakeCamera

    return FakeCamera(peer, "front").connect()


@pytest.fixture(scope="package")
def detector():
    """What the node should agree with."""
    from augpod_ros.detector import Detector

    return Detector(**SETTINGS)


@pytest.fixture(scope="package")
def scene():
    """The demo's first picture with several objects."""
    from augpod_ros.common.paths import DEMO_DRIVE
    from augpod_ros.formats.sources import open_frames

    return next(f.read_image() for f in open_frames(DEMO_DRIVE) if len(f.truth.objects) >= 4)
