"""Equal type hashes, from vision_msgs 4.1.1, prove that the stand-in is the same on the wire."""

import os
from pathlib import Path

import pytest
import vision_msgs.msg

from augpod_ros.common.paths import project_path

LINES = Path(__file__).with_name("vision_msgs_hashes.txt").read_text().splitlines()
HASHES = dict(line.split() for line in LINES)


def test_every_declared_type_has_a_hash():
    assert {path.stem for path in project_path("compat/vision_msgs/msg").iterdir()} == set(HASHES)


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="Humble has no type hashes")
def test_the_built_types_have_the_real_hashes(peer):
    for name in HASHES:
        peer.node.create_publisher(getattr(vision_msgs.msg, name), f"/types/{name}", 1)
    for name, expected in HASHES.items():
        (info,) = peer.wait_for(
            lambda n=name: peer.node.get_publishers_info_by_topic(f"/types/{n}")
        )
        assert str(info.topic_type_hash) == expected
