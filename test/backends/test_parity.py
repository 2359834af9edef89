"""Every family gives torch's answers in every runtime, at sizes that it was not exported at."""

import cv2
import pytest
from support.drive import day_picture, drive_frames, night_picture
from support.networks import FAMILIES, lively_weights
from support.parity import assert_same_answers

from augpod_ros.backends.onnx.exporting import trace
from augpod_ros.detector import Detector
from augpod_ros.settings import Settings

EVERYTHING = {"device": "cpu", "precision": "float32", "score_threshold": 0, "input_size": 96}


@pytest.fixture(scope="module", params=FAMILIES)
def exported(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    settings = Settings(weights=str(lively_weights(request.param, folder)), samples=4, **EVERYTHING)
    export = trace(settings)
    export.save(folder / "model.onnx", export.backend.facts, {})
    return folder / "model.onnx", Detector(
        settings, export.backend, masks=export.backend.facts.has_masks
    )


def test_float32_is_the_same_everywhere(exported, runtime, monkeypatch):
    path, reference = exported
    monkeypatch.setenv("XDG_CACHE_HOME", str(path.parent))
    detector = Detector(weights=path, runtime=runtime, masks=reference.has_masks, **EVERYTHING)
    images = [day_picture(), night_picture(), cv2.resize(day_picture(), (150, 230))]
    for image in images:
        assert_same_answers([detector(image)], [reference(image)], sigmas=0.02)
    assert detector.facts.identity == reference.facts.identity


@pytest.mark.parametrize("model", ["maskrcnn-tiny", "uadet-tiny"])
def test_the_default_is_a_runtime_with_nearly_the_same_answers_and_the_calibration(model):
    settings = {"model": model, "device": "cpu", "masks": model.startswith("maskrcnn")}
    fast, exact = Detector(**settings), Detector(**settings, runtime="torch", precision="float32")
    images = [frame.read_image() for frame in drive_frames()[::4]]
    assert_same_answers(list(map(fast, images)), list(map(exact, images)), sigmas=0.3)
    assert fast.calibrated and fast.facts.runtime != "torch"
