import re

import numpy as np
import pytest
import torch
from support.dense import lively_network
from torchvision.models.detection import fcos_resnet50_fpn

from augpod_ros.classes import COCO_SLOTS
from augpod_ros.detector import Detector
from augpod_ros.models.dense.stock import from_torchvision, to_torchvision
from augpod_ros.models.inputs import normalise
from augpod_ros.models.network import Target
from augpod_ros.training.validation import network_detector

# Halving it, for an input size of 120, rounds nothing, in bytes or in floats.
IMAGE = np.random.default_rng(0).integers(0, 256, (120, 180, 3), np.uint8).repeat(2, 0).repeat(2, 1)
PLAIN = {
    "dropout": 0,
    "samples": 1,
    "covariance": "none",
    "precision": "float32",
    "runtime": "torch",
    "candidates": 0,
    "gamma": 1,
    "score_threshold": 0,
    "device": "cpu",
}


def stock_detections(model, image=IMAGE):
    with torch.no_grad():
        return model([torch.tensor(image).permute(2, 0, 1) / 255])[0]


def assert_equals_stock(found, expected, stock_names):
    assert 10 < len(found) == len(expected["boxes"])
    order = np.argsort(-found.scores)
    np.testing.assert_allclose(found.scores[order], expected["scores"], atol=1e-4)
    for box, label in zip(expected["boxes"].numpy(), expected["labels"], strict=True):
        same_class = found.class_ids == found.class_names.index(stock_names[label])
        assert np.abs(found.boxes[same_class] - box).max(axis=1).min() < 0.01


@pytest.fixture(scope="module")
def stock():
    torch.manual_seed(0)
    model = fcos_resnet50_fpn(weights=None, weights_backbone=None, min_size=120, max_size=199)
    with torch.no_grad():
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.running_mean.normal_(0, 0.1)
                module.running_var.uniform_(1, 3)
                module.weight.uniform_(0.5, 1)
        classes, boxes = model.head.classification_head, model.head.regression_head
        classes.cls_logits.weight.normal_(0, 0.02)
        # As in the real weights, a slot without a class never fires.
        classes.cls_logits.bias[[slot for slot, name in enumerate(COCO_SLOTS) if not name]] = -30
        boxes.bbox_reg.bias.fill_(2)
    return model.eval()


@pytest.fixture(scope="module")
def published_file(stock, tmp_path_factory):
    """The published file has frozen norms, and predates a renaming of the pyramid's layers."""
    state = {
        re.sub(r"(_blocks\.\d)\.0\.", r"\1.", name): tensor
        for name, tensor in stock.state_dict().items()
        if "num_batches_tracked" not in name
    }
    assert "backbone.fpn.inner_blocks.0.weight" in state
    path = tmp_path_factory.mktemp("stock") / "fcos.pth"
    torch.save(state, path)
    return path


@pytest.mark.parametrize("model", ["fcos", "uadet"])
def test_parity_with_stock_torchvision(stock, published_file, model):
    detector = Detector(model=model, weights=published_file, input_size=120, **PLAIN)
    assert detector.facts.family == model
    assert len(detector.class_names) == 80
    assert_equals_stock(detector(IMAGE), stock_detections(stock), COCO_SLOTS)


def test_the_losses_equal_torchvisions(stock):
    network = from_torchvision(stock.state_dict(), "fcos")
    image = torch.rand(3, 120, 180)
    boxes = torch.tensor([[5.0, 9, 171, 110], [30, 20, 71, 75], [40, 30, 61, 66]])
    stock.training = True  # for the losses, while its norms keep their statistics
    with torch.no_grad():
        expected = stock([image], [{"boxes": boxes, "labels": torch.tensor([1, 2, 3])}])
        stock.training = False
        target = Target(boxes, torch.tensor([0, 1, 2]), None, None, boxes[:0])
        padded = torch.nn.functional.pad(normalise(255 * image), (0, 12, 0, 8))
        losses = network(padded[None], [(120, 180)], [target])
    torch.testing.assert_close(list(losses.values()), list(expected.values()), rtol=1e-4, atol=0)


def test_a_head_of_another_size_keeps_every_row(stock):
    state = {k: v[:3] if "cls_logits" in k else v for k, v in stock.state_dict().items()}
    names = from_torchvision(state, "fcos").architecture.class_names
    assert names == ("class_0", "class_1", "class_2")


def test_the_baseline_has_the_same_weights_and_input_size():
    network = lively_network("fcos")
    image = IMAGE[:128, :180]  # halved too
    found = network_detector(network, **PLAIN)(image)
    baseline = to_torchvision(network)
    baseline.detections_per_img = 1000
    expected = stock_detections(baseline, image)
    # Stock also reports boxes that clipping has left without area.
    has_area = (expected["boxes"][:, 2:] > expected["boxes"][:, :2]).all(dim=1)
    expected = {name: values[has_area][:100] for name, values in expected.items()}
    assert_equals_stock(found, expected, found.class_names)
