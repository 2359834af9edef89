"""Environment variables that shape ROS and DDS. This module imports without ROS."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from augpod_ros.common.paths import project_path
from augpod_ros.errors import InputError

# These obey the variables that keep ROS on loopback. Zenoh ignores them, and waits for a router.
PRIVATE_MIDDLEWARES = ("rmw_fastrtps_cpp", "rmw_cyclonedds_cpp", "rmw_fastrtps_dynamic_cpp")
# Fast DDS 3 reads the first and warns about the second, which older releases read.
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_WITH_FAST_DDS_2 = ("humble", "iron", "jazzy")
_REACHING_OUT = (
    *_PROFILE_VARIABLES,
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "CYCLONEDDS_URI",
    "RCL_ASSERT_RMW_ID_MATCHES",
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


def installed_middlewares() -> list[str]:
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")), sys.prefix]
    index = "share/ament_index/resource_index/rmw_typesupport/*"
    names = {entry.name for prefix in prefixes for entry in Path(prefix).glob(index)}
    return sorted(names - {"rmw_implementation"})  # which only loads one of the others


def check_middleware() -> None:
    """Call this before importing rclpy, which ends the process if its middleware is missing."""
    named, installed = os.environ.get("RMW_IMPLEMENTATION"), installed_middlewares()
    if named and installed and named not in installed:
        raise InputError(
            f"RMW_IMPLEMENTATION is {named}, which is not installed; "
            f"install it, or choose from: {', '.join(installed)}"
        )


def log_arguments() -> list[str]:
    """ROS will not start if it cannot write its log file. These arguments then do without one."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    folder = Path(os.environ.get("ROS_LOG_DIR") or f"{home}/log").expanduser()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return [] if os.access(folder, os.W_OK) else ["--ros-args", "--disable-external-lib-logs"]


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
    """Keep the ROS contexts and processes started inside on loopback, in a domain of their own.

    rclpy loads its middleware when it is first imported, so import it inside too.
    """
    middleware = _private_middleware()
    before = dict(os.environ)
    domains = [d for d in map(str, range(1, 101)) if d != before.get("ROS_DOMAIN_ID")]
    for name in _REACHING_OUT:
        os.environ.pop(name, None)
    os.environ.update(large_image_profile())
    os.environ.update(
        RMW_IMPLEMENTATION=middleware,
        ROS_DOMAIN_ID=secrets.choice(domains),
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        SKIP_DEFAULT_XML_FILE="1",  # a Fast DDS profile in the working folder may name peers
    )
    if before.get("ROS_DISTRO") == "humble":  # later releases warn about this variable
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _private_middleware() -> str:
    installed = installed_middlewares()
    for name in (os.environ.get("RMW_IMPLEMENTATION", ""), *PRIVATE_MIDDLEWARES):
        if name in PRIVATE_MIDDLEWARES and name in installed:
            return name
    raise InputError(
        "a private replay needs rmw_fastrtps_cpp or rmw_cyclonedds_cpp, which can be kept on "
        f"loopback, but this ROS has {', '.join(installed) or 'no middleware'}; install one, "
        "or start the node yourself and use `augpod replay --running`"
    )
