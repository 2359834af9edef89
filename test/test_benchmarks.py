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
def test_positions_agree_with_rendered_depth():
    rows = [row for row in run("positions.py", "--frames", 15).splitlines() if "| all |" in row]
    assert len(rows) == 2
    for row in rows:
        objects, median_cm, _, _, covered, gross = map(float, row.split("|")[3:-1])
        assert objects >= 15 and median_cm < 5 and covered > 80 and gross == 0
