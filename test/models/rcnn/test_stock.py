import re

import numpy as np
import pytest
import torch
from support.rcnn import (
    HEIGHT,
    PLAIN,
    lively_network,
    picture,
    randomise_norms,
    small_network,
    standardise_on_first_use,
)
from torchvision.models import detection
from torchvision.models.detection._utils import overwrite_eps
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from augpod_ros.classes import COCO_CLASSES, COCO_SLOTS
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.imaging.resizing import longest_side
from augpod_ros.models.checkpoints import load_network, save_network
from augpod_ros.models.rcnn.stock import from_torchvision, to_torchvision
from augpod_ros.training.validation import network_detector

# It is halved, and then padded on one side. Halving it rounds nothing, in bytes or in floats.
IMAGE = picture().repeat(2, axis=0).repeat(2, axis=1)
SIZES = {"min_size": HEIGHT, "max_size": longest_side(HEIGHT)}


@torch.no_grad()
def run_stock(model):
    return model([torch.from_numpy(IMAGE).permute(2, 0, 1) / 255])[0]


def enliven(model):
    """Returns the detections of the pass that rescales the last layers."""
    randomise_norms(model.eval())
    heads = model.roi_heads
    heads.detections_per_img = 130  # some are in unused slots
    standardise_on_first_use(model.rpn.head.cls_logits, 2)
    standardise_on_first_use(model.rpn.head.bbox_pred, 0.2)
    standardise_on_first_use(heads.box_predictor.cls_score, 2)
    standardise_on_first_use(heads.box_predictor.bbox_pred, 0.7)
    if heads.has_mask():
        standardise_on_first_use(heads.mask_predictor.mask_fcn_logits, 2)
    return run_stock(model)


def rounds_either_way(box):
    """Masks are pasted into whole pixels, so there float32's last bit moves one by a pixel."""
    rim = (box[2:] - box[:2]) / 28
    edges = box + np.concatenate([-rim, rim])
    return np.abs(edges - edges.round()).min() < 0.001


def assert_parity(found, stock, slot_names):
    names = [slot_names[label] for label in stock["labels"]]
    rows = np.flatnonzero(names)[:100]
    assert len(found) == len(rows) > 20
    for row in rows:
        gaps = np.abs(found.boxes - stock["boxes"][row].numpy()).max(axis=1)
        gaps[found.class_ids != found.class_names.index(names[row])] = np.inf
        ours = gaps.argmin()
        assert gaps[ours] < 0.05
        assert found.scores[ours] == pytest.approx(stock["scores"][row].item(), abs=5e-4)
        if "masks" in stock and not rounds_either_way(stock["boxes"][row].numpy()):
            probs = stock["masks"][row, 0].numpy()
            assert (np.abs(probs - 0.5)[found.masks[ours] != (probs > 0.5)] < 0.01).all()
    if "masks" in stock:
        box_pixels = (found.boxes[:, 2:] - found.boxes[:, :2]).prod(axis=1).sum()
        assert 0.05 < found.masks.sum() / box_pixels < 0.95


def detect(path, model="maskrcnn"):
    masks = model == "maskrcnn"
    return Detector(model=model, weights=path, input_size=HEIGHT, masks=masks, **PLAIN)(IMAGE)


def as_first_published(state_dict):
    """The key names of the version 1 COCO files."""
    renames = (
        (r"(inner_blocks|layer_blocks)\.(\d)\.0\.", r"\1.\2."),
        (r"rpn\.head\.conv\.0\.0\.", "rpn.head.conv."),
        (r"mask_head\.(\d)\.0\.", lambda match: f"mask_head.mask_fcn{int(match[1]) + 1}."),
    )
    for pattern, old in renames:
        state_dict = {re.sub(pattern, old, name): value for name, value in state_dict.items()}
    return state_dict


@pytest.mark.parametrize(
    "builder", ["maskrcnn_resnet50_fpn", "maskrcnn_resnet50_fpn_v2", "fasterrcnn_resnet50_fpn"]
)
def test_a_stock_state_dict_gives_torchvisions_detections(builder, tmp_path):
    torch.manual_seed(0)
    model = getattr(detection, builder)(weights=None, weights_backbone=None, **SIZES)
    stock = enliven(model)
    torch.save(model.state_dict(), tmp_path / "stock.pth")
    found = detect(tmp_path / "stock.pth", model=builder.split("_")[0])
    assert found.class_names == COCO_CLASSES
    assert_parity(found, stock, COCO_SLOTS)


def test_the_published_version_1_layout_loads_and_survives_our_own_format(tmp_path):
    torch.manual_seed(0)
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    model = detection.MaskRCNN(backbone, num_classes=91, **SIZES)
    overwrite_eps(model, 0.0)
    stock = enliven(model)
    published = as_first_published(model.state_dict())
    assert {"roi_heads.mask_head.mask_fcn4.bias", "rpn.head.conv.weight"} < set(published)
    save_network(from_torchvision(published), tmp_path / "ours.safetensors")
    assert_parity(detect(tmp_path / "ours.safetensors"), stock, COCO_SLOTS)


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("maskrcnn", {}),
        ("maskrcnn", {"rcnn_version": 2, "unused_slots": 2}),
        ("fasterrcnn", {"rcnn_version": 2, "class_names": COCO_CLASSES, "unused_slots": 10}),
    ],
)
def test_the_stock_twin_of_our_network_detects_the_same(family, changes):
    network = lively_network(family, **changes)
    twin = to_torchvision(network)
    twin.roi_heads.detections_per_img = 200
    names = network.architecture.class_names
    found = network_detector(network, masks=network.has_masks, **PLAIN)(IMAGE)
    slot_names = COCO_SLOTS if names == COCO_CLASSES else ("", *names, "", "")
    assert_parity(found, run_stock(twin), slot_names)


@pytest.fixture(scope="module")
def own_classes():
    return to_torchvision(small_network("maskrcnn", last_stage_blocks=None)).state_dict()


def test_other_class_counts_get_numbered_names(own_classes):
    assert from_torchvision(own_classes).architecture.class_names == (
        "class_1",
        "class_2",
        "class_3",
    )


def test_a_variance_of_zero_rules_out_an_epsilon_of_zero(own_classes):
    dead = own_classes | {"backbone.body.bn1.running_var": torch.zeros(64)}
    assert from_torchvision(own_classes).architecture.norm_eps == 0
    assert from_torchvision(dead).architecture.norm_eps == 1e-5


@pytest.mark.parametrize(
    ("dropped", "added", "message"),
    [
        ("backbone.body.layer4.0.conv2.weight", "backbone.body.0.0.weight", "ResNet backbone"),
        (None, "roi_heads.keypoint_head.0.weight", "Keypoint R-CNN"),
        ("roi_heads.box_head.fc7.bias", "roi_heads.box_head.fc8.bias", "do not fit"),
    ],
)
def test_other_designs_are_refused(own_classes, dropped, added, message, tmp_path):
    tensors = {name: value for name, value in own_classes.items() if name != dropped}
    torch.save(tensors | {added: torch.zeros(1)}, tmp_path / "other.pth")
    with pytest.raises(InputError, match=rf"other\.pth: .*{message}"):
        load_network(tmp_path / "other.pth")


def test_a_cascade_has_no_stock_twin():
    with pytest.raises(InputError, match="no cascades"):
        to_torchvision(small_network("cascade"))
