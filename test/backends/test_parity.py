"""Every family gives torch's answers in every runtime, at sizes that it was not exported at."""

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support.drive import day_picture, drive_frames, night_picture
from support.networks import FAMILIES, lively_weights
from support.parity import assert_same_answers

from augpod_ros.backends.loading import load_backend
from augpod_ros.backends.onnx.exporting import trace
from augpod_ros.detector import Detector
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.fitting.observing import observe
from augpod_ros.uncertainty.fitting.quality import measure

EXACT = {"device": "cpu", "precision": "float32", "input_size": 96}
BOXES, CLASSES = np.array([[10.0, 20, 90, 120], [60, 5, 140, 70]]), np.array([0, 2])


@pytest.fixture(scope="module", params=FAMILIES)
def exported(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    export = trace(Settings(weights=str(lively_weights(request.param, folder)), samples=4, **EXACT))
    export.save(folder / "model.onnx", export.backend.facts, {})
    return folder / "model.onnx", export.backend


def sample_rows(backend, image):
    """For each dropout sample, its boxes that count. A unit is a pixel, or a tenth of a chance."""
    [found] = backend.samples([image])
    chances = np.dstack([found.scores, found.label_probs])
    rows = np.dstack([found.boxes, np.sqrt(found.variances), 10 * chances])
    return [one[scores > 0.05] for one, scores in zip(rows, found.scores, strict=True)]


def test_float32_is_the_same_everywhere(exported, runtime, monkeypatch):
    """Before merging, which a random network's near-ties would decide."""
    path, reference = exported
    monkeypatch.setenv("XDG_CACHE_HOME", str(path.parent))
    backend = load_backend(Settings(weights=str(path), runtime=runtime, **EXACT))
    assert backend.facts.identity == reference.facts.identity
    for image in (day_picture(), cv2.resize(night_picture(), (150, 230))):
        pairs = zip(sample_rows(backend, image), sample_rows(reference, image), strict=True)
        gaps = np.concatenate([cdist(*pair, "chebyshev").min(axis=0) for pair in pairs])
        assert len(gaps) > 10 and np.mean(gaps < 0.05) > 0.9
        if reference.facts.has_masks:
            ours, theirs = (
                one.find([image])[0].make_masks(BOXES, CLASSES) for one in (backend, reference)
            )
            assert (ours ^ theirs).sum() < 0.01 * theirs.sum()


@pytest.mark.parametrize("model", ["maskrcnn-tiny", "uadet-tiny"])
def test_the_default_is_a_runtime_that_keeps_the_answers_and_the_calibration(model):
    settings = {"model": model, "device": "cpu", "masks": model.startswith("maskrcnn")}
    fast, exact = Detector(**settings), Detector(**settings, runtime="torch", precision="float32")
    assert fast.calibrated and fast.facts.runtime != "torch"
    images = [frame.read_image() for frame in drive_frames()[::4]]
    # bfloat16 moves one corner in ten by 0.4 sigma, in torch as in OpenVINO.
    sigmas, share = (0.02, 0.95) if fast.facts.precision == "float32" else (0.6, 0.8)
    assert_same_answers(list(map(fast, images)), list(map(exact, images)), sigmas, share)
    ours, theirs = (measure(observe(one, drive_frames()), one.calibration) for one in (fast, exact))
    assert abs(ours.pdq - theirs.pdq) < 0.01 and abs(ours.coverage - theirs.coverage) < 0.025
