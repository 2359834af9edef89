"""Whether the ROS tests run here."""

import os
from importlib.util import find_spec

import pytest

from augpod_ros.ros.environment import ros_missing

# In CI, and wherever rclpy is installed, a missing part is a failure and no reason to skip.
REQUIRED = os.environ.get("AUGPOD_REQUIRE_ROS") or find_spec("rclpy")
WITHOUT_ROS = None if REQUIRED else ros_missing()
needs_ros = pytest.mark.skipif(bool(WITHOUT_ROS), reason=str(WITHOUT_ROS))
