"""Short runs of the benchmark scripts that check something besides time."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.ros_platform import needs_ros

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def run(script, *words):
    command = [sys.executable, BENCHMARKS / script, *map(str, words)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@needs_ros
def test_a_short_soak_keeps_answering_in_flat_memory():
    assert "4 restarts" in run("node.py", "soak", "--minutes", 0.34, "--rate", 5)


@pytest.mark.usefixtures("opengl", "furniture")
def test_positions_agree_with_rendered_depth(augpod, tmp_path):
    flags = ["--split", "test", "--frames", 16, "--width", 320, "--height", 240, "--depth"]
    assert augpod("render", "--out", tmp_path, "--workers", 1, *flags).status == 0
    row = run("positions.py", tmp_path, "--model", "maskrcnn-tiny").splitlines()[-1]
    objects, median_cm, _, covered = map(float, row.strip("|").split("|"))
    assert objects >= 15 and median_cm < 5 and covered > 80
