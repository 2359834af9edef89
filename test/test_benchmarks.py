"""Short runs of the benchmark scripts that check something besides time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.ros_platform import needs_ros
from support.shapes import shape_frames

from augpod_ros.formats.datasets import write_coco_dataset

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def run(script, *words):
    command = [sys.executable, BENCHMARKS / script, *map(str, words)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@needs_ros
def test_a_short_soak_keeps_answering_in_flat_memory():
    flags = "--samples", 2, "--input-size", 128, "--score-threshold", 0.3
    assert "age of b/obstacles" in run("soak.py", "--minutes", 0.3, "--rate", 4, *flags)


@needs_ros
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"answered": {"a/detections": 0.85}}, "a/detections answered 85%"),
        ({"answered": {"a/tracks": 0.25}}, "a/tracks answered 25%"),
        ({"megabytes": [400, 500, 520, 540]}, "memory grew by 8%"),
        ({"ages": {"a/tracks": [0.1, 0.1, 0.2, 0.3]}}, "a/tracks aged"),
    ],
)
def test_what_fails_a_soak(monkeypatch, change, words):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from soak import Figures, faults

    sound = Figures({"a/tracks": 0.97}, [400, 500, 501, 500], {"a/tracks": [0.3, 0.1, 0.1, 0.12]})
    assert not faults(sound)
    (fault,) = faults(sound._replace(**change))
    assert words in fault


@pytest.mark.usefixtures("opengl", "furniture")
def test_positions_agree_with_rendered_depth():
    rows = [row for row in run("positions.py", "--frames", 15).splitlines() if "| all |" in row]
    assert len(rows) == 2
    for row in rows:
        objects, median_cm, _, _, covered, gross = map(float, row.split("|")[3:-1])
        assert objects >= 15 and median_cm < 5 and covered > 80 and gross == 0


def test_the_papers_tables_are_printed_and_their_runs_reused(tmp_path):
    write_coco_dataset(shape_frames(2), data := tmp_path / "shapes")
    flags = ["--train", data, "--test", data, "--out", tmp_path, "--borrow", "--device", "cpu"]
    flags += ["--steps", 1, "--batch-size", 2, "--freeze", "stage4"]
    run("papers.py", "uadet-table-3", *flags, "--seeds", 1)
    record = tmp_path / "uadet-seed0/scores.json"
    stored = json.loads(record.read_text())
    record.write_text(json.dumps(stored | {"scores": [0.5] * 4}))
    assert "| uadet | 25.0 (0.0 to 50.0) |" in run("papers.py", "uadet-table-3", *flags)
