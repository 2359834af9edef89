"""The GPU path, against the CPU's answers. These tests skip where there is no GPU."""

import numpy as np
import pytest
import torch
from support.drive import day_picture, drive_frames, night_picture
from support.networks import FAMILIES, lively_weights
from support.parity import assert_same_answers

from augpod_ros.detector import Detector
from augpod_ros.offline import detect_frames

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
MODELS = ["maskrcnn-tiny", "uadet-tiny"]
REFERENCE = {"device": "cpu", "runtime": "torch", "precision": "float32"}


@pytest.fixture
def replays(monkeypatch):
    """Grows by one for each replay of a CUDA graph."""
    seen, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: seen.append(replay(graph)))
    return seen


@pytest.mark.parametrize("model", MODELS)
def test_by_default_every_frame_is_a_replay_with_the_cpus_answer(model, replays):
    masks = model.startswith("maskrcnn")
    gpu, cpu = Detector(model=model, masks=masks), Detector(model=model, masks=masks, **REFERENCE)
    gpu.warm_up(*day_picture().shape[1::-1])
    replays.clear()
    images = [frame.read_image() for frame in drive_frames()[::5]]
    assert_same_answers(list(map(gpu, images)), list(map(cpu, images)), sigmas=0.25)
    assert len(replays) == len(images) and gpu.facts.precision == "float16"


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_captured_whole(family, tmp_path, replays, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    settings = {"weights": lively_weights(family, tmp_path), "score_threshold": 0, "samples": 4}
    gpu, cpu = Detector(**settings, precision="float32"), Detector(**settings, **REFERENCE)
    gpu.warm_up(*day_picture().shape[1::-1])
    replays.clear()
    images = [day_picture(), night_picture()]
    assert_same_answers(list(map(gpu, images)), list(map(cpu, images)), sigmas=0.05)
    assert len(replays) == len(images)


def test_batches_give_what_single_frames_give():
    detector, frames = Detector(model=MODELS[0], masks=True), drive_frames()[:14]
    batched = [found for _, found in detect_frames(detector, frames)]
    assert_same_answers(batched, [detector(frame.read_image()) for frame in frames], sigmas=0.25)


def test_graphs_that_share_memory_do_not_disturb_each_other():
    detector = Detector(model=MODELS[0], masks=True)
    images = [day_picture()[:, :width] for width in (320, 280, 240, 200, 160)]
    for image in images[:4]:
        detector.warm_up(*image.shape[1::-1])
    first = list(map(detector, images))
    for found, again in zip(first[::-1], map(detector, images[::-1]), strict=True):
        assert np.array_equal(found.boxes, again.boxes) and np.array_equal(found.masks, again.masks)


def test_closed_detectors_leave_no_memory_behind():
    def allocated_after_one():
        detector = Detector(model=MODELS[0])
        detector.warm_up()
        detector.close()
        return torch.cuda.memory_allocated()

    assert len({allocated_after_one() for _ in range(4)}) == 1
