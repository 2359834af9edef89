"""Environment variables that shape DDS. This module imports without ROS."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from augpod_ros.common.paths import project_path

# Fast DDS 3 reads the first and warns about the second, which older releases read.
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_WITH_FAST_DDS_2 = ("humble", "iron", "jazzy")
_REACHING_OUT = (
    *_PROFILE_VARIABLES,
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "CYCLONEDDS_URI",
)
_SHARED_MEMORY = Path("/dev/shm")
_SHARED_MEMORY_NEEDED = 256 * 2**20  # each process takes 64 MB, which is all that Docker gives


def ros_missing() -> str | None:
    """Why the node cannot run in this Python, or None if it can."""
    if not find_spec("rclpy"):
        return "ROS 2 is not available here (no rclpy)"
    if not find_spec("augpod_ros.msg"):
        return "augpod_ros was installed without its ROS messages"
    return None


def large_image_profile(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables that select our Fast DDS profile; none if the user has their own."""
    if any(environment.get(name) for name in _PROFILE_VARIABLES):
        return {}
    if Path("DEFAULT_FASTDDS_PROFILES.xml").exists() or not _has_shared_memory():
        return {}
    current, older = _PROFILE_VARIABLES
    variable = older if environment.get("ROS_DISTRO") in _WITH_FAST_DDS_2 else current
    return {variable: str(project_path("config/fastdds_large_images.xml"))}


def _has_shared_memory() -> bool:
    return (
        _SHARED_MEMORY.is_dir() and shutil.disk_usage(_SHARED_MEMORY).free > _SHARED_MEMORY_NEEDED
    )


@contextmanager
def private_network() -> Iterator[None]:
    """Keep the ROS contexts and processes started inside on loopback, in a domain of their own."""
    before = dict(os.environ)
    domains = [d for d in map(str, range(1, 101)) if d != before.get("ROS_DOMAIN_ID")]
    for name in _REACHING_OUT:
        os.environ.pop(name, None)
    os.environ.update(large_image_profile())
    os.environ.update(
        ROS_DOMAIN_ID=secrets.choice(domains), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST"
    )
    if before.get("ROS_DISTRO") == "humble":  # later releases warn about this variable
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
