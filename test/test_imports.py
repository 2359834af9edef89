"""Imports point inward, and each job loads only what it needs."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import augpod_ros.errors
from augpod_ros.cli.main import COMMANDS

PACKAGE = Path(augpod_ros.errors.__file__).parent


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or ""


@pytest.mark.parametrize(
    ("module", "allowed"),
    [("rclpy", {"ros"}), ("augpod_ros.ros", {"ros", "cli"}), ("augpod_ros.cli", {"cli"})],
)
def test_outer_layers_are_used_by_nothing_inside(module, allowed):
    users = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if any(f"{name}.".startswith(f"{module}.") for name in imported_by(path))
    }
    assert users == allowed


def test_torch_stays_with_the_networks():
    users = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if any(name.startswith("torch") for name in imported_by(path))
    }
    allowed = ("models/", "training/", "timing/", "backends/torch/", "backends/onnx/exporting.py")
    assert users and not [name for name in users if not name.startswith(allowed)]


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ([f"cli.{name}" for name in COMMANDS], {"torch", "numba", "rclpy"}),
        (["detector", "backends.onnx.converting", "backends.yolo.backend"], {"torch"}),
        (["detector", "training.run"], {"rclpy", "rosbags", "pycocotools", "transformers"}),
    ],
)
def test_heavy_packages_stay_unloaded(modules, unwanted):
    code = f"import sys, {', '.join(f'augpod_ros.{m}' for m in modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "augpod_ros.settings" in loaded and not unwanted & set(loaded)
