import os
import sys
from pathlib import Path

import pytest

from augpod_ros.errors import InputError
from augpod_ros.ros import environment
from augpod_ros.ros.environment import large_image_profile, private_network


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes it look as if ROS had just these middlewares."""

    def make(*names):
        index = tmp_path / "share/ament_index/resource_index/rmw_typesupport"
        index.mkdir(parents=True)
        for name in ("implementation", *names):
            (index / f"rmw_{name}").touch()
        monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
        monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))

    return make


def test_the_profile_gives_way_to_the_users_own(monkeypatch):
    monkeypatch.setattr(environment, "_has_shared_memory", lambda: True)
    assert Path(large_image_profile({})["FASTDDS_DEFAULT_PROFILES_FILE"]).is_file()
    assert list(large_image_profile({"ROS_DISTRO": "jazzy"})) == ["FASTRTPS_DEFAULT_PROFILES_FILE"]
    assert large_image_profile({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}


def test_a_private_network_reaches_no_peer_and_leaves_no_trace(monkeypatch, install):
    install("fastrtps_cpp")
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    monkeypatch.setenv("ROS_STATIC_PEERS", "localhost")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    before = dict(os.environ)
    with private_network():
        assert os.environ["ROS_DOMAIN_ID"] not in ("0", "7")
        assert os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert "ROS_STATIC_PEERS" not in os.environ
    assert dict(os.environ) == before


@pytest.mark.parametrize(
    ("named", "used"),
    [
        ("", "rmw_fastrtps_cpp"),
        ("rmw_zenoh_cpp", "rmw_fastrtps_cpp"),
        ("rmw_connextdds", "rmw_fastrtps_cpp"),
        ("rmw_cyclonedds_cpp", "rmw_cyclonedds_cpp"),
    ],
)
def test_a_private_network_takes_a_middleware_that_obeys(monkeypatch, install, named, used):
    install("connextdds", "cyclonedds_cpp", "fastrtps_cpp", "zenoh_cpp")
    monkeypatch.setenv("RMW_IMPLEMENTATION", named)
    with private_network():
        assert os.environ["RMW_IMPLEMENTATION"] == used


def test_with_zenoh_alone_there_is_no_private_network(install):
    install("zenoh_cpp")
    with pytest.raises(InputError, match="has rmw_zenoh_cpp; install one"), private_network():
        pass
