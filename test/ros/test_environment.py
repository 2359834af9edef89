import os
from pathlib import Path

from augpod_ros.ros import environment
from augpod_ros.ros.environment import large_image_profile, private_network


def test_the_profile_gives_way_to_the_users_own(monkeypatch):
    monkeypatch.setattr(environment, "_has_shared_memory", lambda: True)
    assert Path(large_image_profile({})["FASTDDS_DEFAULT_PROFILES_FILE"]).is_file()
    assert list(large_image_profile({"ROS_DISTRO": "jazzy"})) == ["FASTRTPS_DEFAULT_PROFILES_FILE"]
    assert large_image_profile({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}


def test_a_private_network_reaches_no_peer_and_leaves_no_trace(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    monkeypatch.setenv("ROS_STATIC_PEERS", "localhost")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    before = dict(os.environ)
    with private_network():
        assert os.environ["ROS_DOMAIN_ID"] not in ("0", "7")
        assert os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert "ROS_STATIC_PEERS" not in os.environ
    assert dict(os.environ) == before
