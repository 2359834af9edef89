"""Against transformers' DETR, with seeded random weights."""

import numpy as np
import pytest
import torch
from support.algorithm1 import Box, algorithm1, assert_same_detections, plain_detections
from support.drive import day_picture
from support.networks import lively_weights
from torchvision.ops import box_convert

from augpod_ros.classes import COCO_SLOTS
from augpod_ros.detector import Detector
from augpod_ros.models.inputs import normalise
from augpod_ros.timing.baselines import stock_detr

pytest.importorskip("transformers", reason="transformers is not installed")

IMAGE = day_picture()[60:156, 100:228]
USED = [slot for slot, name in enumerate(COCO_SLOTS) if name]
EXACT = {
    "device": "cpu",
    "runtime": "torch",
    "precision": "float32",
    "input_size": 96,
    "covariance": "dropout",
    "score_threshold": 0,
}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return lively_weights("detr", tmp_path_factory.mktemp("detr"))


@torch.no_grad()
def stock_pass(model):
    output = model(normalise(torch.from_numpy(IMAGE.copy()).permute(2, 0, 1)[None].float()))
    probs = output.logits[0].softmax(-1)[:, USED].numpy()
    boxes = box_convert(output.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1).numpy() * (
        [128, 96] * 2
    )
    return plain_detections(map(Box, boxes, probs.argmax(1), probs.max(1), probs), 0.05, None)


def test_without_dropout_it_is_the_stock_model(weights):
    found = Detector(weights=weights, dropout=0, samples=1, **EXACT)(IMAGE)
    assert_same_detections(found, algorithm1([stock_pass(stock_detr(weights))]))


def test_the_fast_path_equals_k_whole_passes(weights):
    detector, model = Detector(weights=weights, samples=4, **EXACT), stock_detr(weights)
    network, last = detector.backend.engine.whole_pass.network, model.model.decoder.layers[-1]
    masks = {}
    last.encoder_attn.register_forward_hook(lambda _, __, out: (out[0] * masks["first"], *out[1:]))
    last.mlp.register_forward_hook(lambda _, __, out: out * masks["second"])
    passes = []
    for masks["first"], masks["second"] in zip(
        network.attention_dropout.masks, network.feed_forward_dropout.masks, strict=True
    ):
        passes.append(stock_pass(model))
    assert_same_detections(detector(IMAGE), algorithm1(passes))


def test_screening_leaves_the_best_queries_as_they_were(weights):
    detector = Detector(weights=weights, samples=3, candidates=10, **EXACT)
    screened = detector.backend.samples([IMAGE])[0]
    full = Detector(weights=weights, samples=3, candidates=0, **EXACT).backend.samples([IMAGE])[0]
    gaps = np.abs(screened.boxes[:, :, None] - full.boxes[:, None]).max(axis=(0, 3))
    assert gaps.shape == (10, 100) and gaps.min(axis=1).max() < 1e-3


def test_shapes_are_static_and_nothing_is_read_back(weights):
    whole_pass = Detector(weights=weights, candidates=30, **EXACT).backend.engine.whole_pass
    with torch.device("meta"):
        inputs = torch.empty(2, 48, 64, 3, dtype=torch.uint8), torch.empty(2).long()
    packed, _ = whole_pass.to("meta")(*inputs)
    assert packed.shape == (2, 20, 30, 86)
