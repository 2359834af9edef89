"""Whether the ROS tests run here."""

import platform

import pytest

from augpod_ros.ros.environment import ros_missing

# Where the wheels exist, a missing ROS is a failure and no reason to skip.
HAS_WHEELS = (platform.system(), platform.machine()) == ("Linux", "x86_64")
WITHOUT_ROS = None if HAS_WHEELS else ros_missing()
needs_ros = pytest.mark.skipif(bool(WITHOUT_ROS), reason=str(WITHOUT_ROS))
