"""Calibrating other people's results: one score each, cut high, in whole pixels."""

import json
import subprocess
import sys

import numpy as np
import pytest

WIDTH, HEIGHT = 900, 600


def write_run(folder, frames, seed):
    """Objects touch the image's border, so some boxes leave it."""
    rng = np.random.default_rng(seed)
    images = [
        {"id": n, "file_name": f"{n}.jpg", "width": WIDTH, "height": HEIGHT} for n in range(frames)
    ]
    labels, results = [], []
    for image, left, top in (
        (n, x, y) for n in range(frames) for x in (0, 300, 600) for y in (0, 300)
    ):
        width, height = rng.uniform(60, 250, 2).round(2)
        common = {"image_id": image, "category_id": 1}
        labels.append(common | {"id": len(labels), "bbox": [left, top, width, height]})
        errors = 0.025 * rng.standard_t(4, 4).clip(-6, 6) * [width, height, width, height]
        x1, y1, x2, y2 = np.add([left, top, left + width, top + height], errors).round().tolist()
        results.append(common | {"bbox": [x1, y1, x2 - x1, y2 - y1], "score": rng.uniform(0.7, 1)})
    truth = {"images": images, "annotations": labels, "categories": [{"id": 1, "name": "crate"}]}
    (folder / f"truth{seed}.json").write_text(json.dumps(truth))
    (folder / f"found{seed}.json").write_text(json.dumps(results))
    return folder / f"truth{seed}.json", "--detections", folder / f"found{seed}.json"


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    """Fitted in a process of its own, which must not import torch."""
    folder = tmp_path_factory.mktemp("stored")
    program = (
        "import sys; from augpod_ros.cli.main import main; "
        "status = main(sys.argv[1:]); assert 'torch' not in sys.modules; sys.exit(status)"
    )
    words = ["calibrate", *write_run(folder, 60, seed=0), "--out", folder / "theirs.yaml"]
    subprocess.run([sys.executable, "-c", program, *words], check=True)
    return folder / "theirs.yaml"


def test_the_fit_holds_for_another_run_in_eval_and_in_detect(augpod, calibration, tmp_path):
    truth, *stored = write_run(tmp_path, 100, seed=1)
    plain = augpod("eval", truth, *stored, "--json").json
    scores = augpod("eval", truth, *stored, "--calibration", calibration, "--json").json
    assert 0.87 < scores["coverage_90"] < 0.93 and scores["pdq"] > 2 * plain["pdq"]

    out = tmp_path / "calibrated.json"
    assert augpod("detect", truth, *stored, "--calibration", calibration, "--out", out).status == 0
    written = augpod("eval", truth, "--detections", out, "--json").json
    assert written["pdq"] == pytest.approx(scores["pdq"], abs=1e-3)


def test_it_is_not_taken_for_a_network(augpod, calibration, tmp_path):
    truth, *_ = write_run(tmp_path, 1, seed=1)
    outcome = augpod("eval", truth, "--model", "uadet-tiny", "--calibration", calibration)
    assert outcome.status == 1 and "was fitted for stored detections" in outcome.err
