"""Which Python `make` takes. Each fake is the real one, claiming another version."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FAKE = """#!/bin/sh
{guard}
exec '{real}' -I -S -c "import os, platform, sys
sys.version_info, sys.executable, sys.platform = (3, {minor}), '3.{minor}', 'linux'
platform.machine = lambda: '{machine}'
os.path.exists = lambda path: {headers}
sys.modules['ensurepip'] = os
sys.modules['rclpy'] = sys.modules['rclpy.node'] = os if {rclpy} else None
$2"
"""


@pytest.fixture
def add(tmp_path):
    def fake(name, minor, machine="x86_64", rclpy=False, headers=True, guard=""):
        (tmp_path / name).write_text(FAKE.format(real=sys.executable, **locals()))
        (tmp_path / name).chmod(0o755)

    return fake


def run(tmp_path, *command, **variables):
    (tmp_path / "sh").symlink_to(shutil.which("sh"))
    return subprocess.run(
        [shutil.which(command[0]), *command[1:]],
        cwd=ROOT,
        env={"PATH": str(tmp_path), **variables},
        capture_output=True,
        text=True,
    )


def choice(tmp_path, *names, **variables):
    return run(tmp_path, "sh", "scripts/choose_python.sh", *names, **variables).stdout.strip()


def test_the_preferred_python_beats_a_newer_default(tmp_path, add):
    add("python3", 15), add("python3.14", 14), add("python3.12", 12)
    assert choice(tmp_path) == "wheels 3.14"


def test_any_python_with_wheels_beats_one_without(tmp_path, add):
    add("python3", 15), add("python3.13", 13, headers=False), add("python3.12", 12)
    assert choice(tmp_path) == "wheels 3.12"


def test_a_sourced_ros_gets_its_own_python(tmp_path, add):
    add("python3.14", 14), add("python3", 12, rclpy=True)
    assert choice(tmp_path, ROS_DISTRO="jazzy") == "jazzy 3.12"


def test_a_version_manager_that_lacks_the_preferred_python_does_no_harm(tmp_path, add):
    add("python3", 12, guard="[ -e .python-version ] && exit 1")
    assert choice(tmp_path) == "wheels 3.12"


@pytest.mark.parametrize(
    ("minor", "machine", "expected"),
    [(15, "x86_64", "none 3.15"), (14, "aarch64", "none 3.14"), (9, "x86_64", "")],
)
def test_without_wheels_there_is_no_ros(tmp_path, add, minor, machine, expected):
    add("python3", minor, machine)
    assert choice(tmp_path, "python3") == expected


def test_make_then_says_so_and_builds_no_messages(tmp_path, add):
    add("python3", 15)
    steps = run(tmp_path, "make", "-n", "demo", "PYTHON=python3", f"VENV={tmp_path}/venv").stdout
    assert "Using the ROS-free part" in steps and "augpod demo" in steps
    assert "ros-wheels.txt" not in steps and "build_messages" not in steps
