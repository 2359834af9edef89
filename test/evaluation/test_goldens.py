"""Scores that the official evaluator, pdq_evaluation, gave; from files, through the command."""

import json
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("golden.json").read_bytes())["cases"]


def assert_agrees(scores, expected):
    """The tolerance leaves counts exact."""
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_golden_case(case, augpod, tmp_path):
    truth, detections = tmp_path / "truth.json", tmp_path / "detections.json"
    truth.write_text(json.dumps(case["gt"]))
    detections.write_text(json.dumps(case["detections"]))
    scores = augpod("eval", "--truth", truth, "--detections", detections, "--json").json
    assert_agrees(scores, case["expected"])


@pytest.fixture
def workload(shared, augpod):
    folder = shared / "pdq/workload"
    files = "--truth", folder / "gt.json", "--detections", folder / "detections.json"
    expected = json.loads((folder / "expected.json").read_bytes())
    return expected, lambda *flags: augpod("eval", *files, "--json", *flags).json


def test_workload_with_its_box_metrics(workload):
    expected, score = workload
    scores = score()
    del expected["variants"]
    boxes = {
        k.lower().replace("lrp", "lrp_").rstrip("_"): v
        for k, v in expected.pop("box_metrics").items()
    }
    assert_agrees(scores, expected)
    assert_agrees(scores["pdq_evaluation_boxes"], boxes)


def test_workload_under_each_option(workload):
    expected, score = workload
    assert len(expected["variants"]) == 7
    for variant in expected["variants"]:
        flags = [f"--{name.replace('_', '-')}={v}" for name, v in variant["options"].items()]
        assert_agrees(score(*flags), variant["expected"])
