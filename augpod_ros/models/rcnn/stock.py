"""Between our Faster and Mask R-CNN and torchvision's."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.models.detection import faster_rcnn, mask_rcnn
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import FrozenBatchNorm2d, MultiScaleRoIAlign

from augpod_ros.classes import COCO_CLASSES, COCO_SLOTS
from augpod_ros.errors import InputError
from augpod_ros.imaging.resizing import longest_side
from augpod_ros.models.architecture import Architecture
from augpod_ros.models.backbones import stock_backbone
from augpod_ros.models.rcnn.box_head import BOX_SIDE, VERSION_2_CONVS
from augpod_ros.models.rcnn.mask_head import MASK_SIDE
from augpod_ros.models.rcnn.network import RegionNetwork, second_level_side
from augpod_ros.models.rcnn.proposals import anchor_generator

_CLASSIFIER = "box_heads.0.classifier"
_UNUSED = "box_heads.0.unused_slots"
_REGRESSOR = "box_heads.0.regressor"
_FIRST_WEIGHT = "box_heads.0.first.weight"
_MASK_PREDICTOR = "mask_heads.0.predictor"
# torchvision's prefixes and ours. Under them we use its modules, which rename the older keys of
# the published version 1 files as they load.
_PREFIXES = {
    "backbone.body": "backbone",
    "backbone.fpn": "pyramid",
    "rpn.head": "proposer.head",
    "roi_heads.box_predictor.cls_score": _CLASSIFIER,
    "roi_heads.box_predictor.bbox_pred": _REGRESSOR,
    "roi_heads.mask_head": "mask_heads.0.convs",
    "roi_heads.mask_predictor.conv5_mask": "mask_heads.0.upsample",
    "roi_heads.mask_predictor.mask_fcn_logits": _MASK_PREDICTOR,
}
_BOX_HEAD_LAYERS = {
    1: {"fc6": "first", "fc7": "later.0"},
    2: {str(i): f"convs.{i}" for i in range(VERSION_2_CONVS)} | {str(VERSION_2_CONVS + 1): "first"},
}


class _Slots(NamedTuple):
    """Where things lie among torchvision's labels. 0 is the background."""

    classes: list[int]
    unused: list[int]

    @property
    def total(self) -> int:
        return 1 + len(self.classes) + len(self.unused)


def from_torchvision(state_dict: Mapping[str, Tensor]) -> RegionNetwork:
    """The network in the state dict of a ResNet-FPN Faster or Mask R-CNN, version 1 or 2."""
    architecture = _recognise(state_dict)
    slots = _slots(architecture)
    tensors = _renamed(state_dict, _prefixes(architecture))
    columns = tensors[_FIRST_WEIGHT].unflatten(1, (-1, BOX_SIDE * BOX_SIDE))
    tensors[_FIRST_WEIGHT] = columns.mT.flatten(1)
    for kind in ("weight", "bias"):
        logits, deltas = tensors[f"{_CLASSIFIER}.{kind}"], tensors[f"{_REGRESSOR}.{kind}"]
        tensors[f"{_CLASSIFIER}.{kind}"] = logits[[0, *slots.classes]]
        tensors[f"{_REGRESSOR}.{kind}"] = deltas.unflatten(0, (-1, 4))[slots.classes].flatten(0, 1)
        if slots.unused:
            tensors[f"{_UNUSED}.{kind}"] = logits[slots.unused]
        if (masks := tensors.get(f"{_MASK_PREDICTOR}.{kind}")) is not None:
            rows = masks[slots.classes]
            tensors[f"{_MASK_PREDICTOR}.{kind}"] = rows.flatten(1) if kind == "weight" else rows
    network = RegionNetwork(architecture)
    network.load_state_dict(tensors)
    return network


def to_torchvision(network: RegionNetwork) -> nn.Module:
    """torchvision's model with the same weights and input size, in evaluation mode.

    Setting its `roi_heads.mask_roi_pool` to None turns its mask head off.
    """
    architecture = network.architecture
    if architecture.family not in ("fasterrcnn", "maskrcnn") or architecture.deformable:
        raise InputError("torchvision has no cascades and no deformable backbones")
    slots, tensors = _slots(architecture), dict(network.state_dict())
    columns = tensors[_FIRST_WEIGHT].unflatten(1, (BOX_SIDE * BOX_SIDE, -1))
    tensors[_FIRST_WEIGHT] = columns.mT.flatten(1)

    def spread(rows: Tensor, places: list[int]) -> Tensor:
        spaced = rows.new_zeros(slots.total, *rows.shape[1:])
        spaced[places] = rows
        return spaced

    for kind in ("weight", "bias"):
        logits, deltas = tensors[f"{_CLASSIFIER}.{kind}"], tensors[f"{_REGRESSOR}.{kind}"]
        logits = torch.cat([logits, tensors.pop(f"{_UNUSED}.{kind}", logits[:0])])
        tensors[f"{_CLASSIFIER}.{kind}"] = spread(logits, [0, *slots.classes, *slots.unused])
        deltas = spread(deltas.unflatten(0, (-1, 4)), slots.classes)
        tensors[f"{_REGRESSOR}.{kind}"] = deltas.flatten(0, 1)
        if (masks := tensors.get(f"{_MASK_PREDICTOR}.{kind}")) is not None:
            rows = masks[..., None, None] if kind == "weight" else masks
            tensors[f"{_MASK_PREDICTOR}.{kind}"] = spread(rows, slots.classes)
    model = _stock_model(network, slots.total)
    model.load_state_dict(_renamed(tensors, {v: k for k, v in _prefixes(architecture).items()}))
    return model.eval()


def _recognise(tensors: Mapping[str, Tensor]) -> Architecture:
    if "backbone.body.layer4.0.conv2.weight" not in tensors:
        raise InputError("only R-CNNs with a ResNet backbone and a feature pyramid can be loaded")
    if any(name.startswith("roi_heads.keypoint") for name in tensors):
        raise InputError("this is a Keypoint R-CNN; only Faster and Mask R-CNN can be loaded")
    slots, width = tensors["roi_heads.box_predictor.cls_score.weight"].shape
    is_coco = slots == len(COCO_SLOTS)
    version = 1 if "roi_heads.box_head.fc6.weight" in tensors else 2
    mask_layers = {n.split(".")[2] for n in tensors if n.startswith("roi_heads.mask_head.")}
    return Architecture(
        family="maskrcnn" if mask_layers else "fasterrcnn",
        class_names=COCO_CLASSES if is_coco else tuple(f"class_{i}" for i in range(1, slots)),
        unused_slots=slots - 1 - len(COCO_CLASSES) if is_coco else 0,
        backbone=_backbone_name(tensors),
        norm_eps=0.0 if version == 1 and _has_coco_norms(tensors) else Architecture.norm_eps,
        pyramid_channels=tensors["rpn.head.cls_logits.weight"].shape[1],
        rcnn_version=version,
        head_width=width,
        mask_convs=len(mask_layers) or Architecture.mask_convs,
    )


def _backbone_name(tensors: Mapping[str, Tensor]) -> str:
    if "backbone.body.layer1.0.conv3.weight" not in tensors:
        return "resnet18"
    if "backbone.body.layer3.6.conv1.weight" not in tensors:
        return "resnet50"
    outputs, inputs = tensors["backbone.body.layer1.0.conv2.weight"].shape[:2]
    return "resnet101" if outputs == inputs else "resnext101_64x4d"


def _has_coco_norms(tensors: Mapping[str, Tensor]) -> bool:
    """Whether version 1's norms need an epsilon of 0, which no state dict records.

    torchvision freezes them and sets it to 0 when it loads the COCO weights, and fine-tuning keeps
    that. Norms that count their batches were never frozen, and a variance of 0 rules it out.
    """
    if "backbone.body.bn1.num_batches_tracked" in tensors and "rpn.head.conv.weight" not in tensors:
        return False
    return all((tensor > 0).all() for n, tensor in tensors.items() if n.endswith("running_var"))


def _slots(architecture: Architecture) -> _Slots:
    names = architecture.class_names
    count = 1 + len(names) + architecture.unused_slots
    if names == COCO_CLASSES and count == len(COCO_SLOTS):
        classes = [COCO_SLOTS.index(name) for name in names]
    else:
        classes = list(range(1, 1 + len(names)))
    return _Slots(classes, sorted(set(range(1, count)) - set(classes)))


def _prefixes(architecture: Architecture) -> dict[str, str]:
    layers = _BOX_HEAD_LAYERS[architecture.rcnn_version].items()
    return _PREFIXES | {f"roi_heads.box_head.{a}": f"box_heads.0.{b}" for a, b in layers}


def _renamed(tensors: Mapping[str, Tensor], prefixes: dict[str, str]) -> dict[str, Tensor]:
    known = re.compile(rf"^({'|'.join(map(re.escape, prefixes))})(?=\.)")
    return {known.sub(lambda m: prefixes[m[0]], name): tensor for name, tensor in tensors.items()}


def _stock_model(network: RegionNetwork, slots: int) -> nn.Module:
    architecture = network.architecture
    channels, width = architecture.pyramid_channels, architecture.head_width
    if architecture.rcnn_version == 2:
        norm = nn.BatchNorm2d
        box_head = faster_rcnn.FastRCNNConvFCHead(
            (channels, BOX_SIDE, BOX_SIDE), [channels] * VERSION_2_CONVS, [width], norm
        )
    else:
        norm, box_head = None, faster_rcnn.TwoMLPHead(channels * BOX_SIDE * BOX_SIDE, width)
    body = stock_backbone(architecture, norm or FrozenBatchNorm2d)
    levels = {f"layer{index + 1}": str(index) for index in range(4)}
    anchors = anchor_generator(architecture)
    pooler = partial(
        MultiScaleRoIAlign,
        list(levels.values()),
        sampling_ratio=2,
        canonical_scale=2 * second_level_side(architecture),
    )
    model = faster_rcnn.FasterRCNN
    if network.has_masks:
        layers = [channels] * architecture.mask_convs
        model = partial(
            mask_rcnn.MaskRCNN,
            mask_roi_pool=pooler(MASK_SIDE),
            mask_head=mask_rcnn.MaskRCNNHeads(channels, layers, 1, norm),
            mask_predictor=mask_rcnn.MaskRCNNPredictor(channels, channels, slots),
        )
    return model(
        BackboneWithFPN(body, levels, network.backbone.channels, channels, norm_layer=norm),
        min_size=architecture.input_size,
        max_size=longest_side(architecture.input_size),
        rpn_anchor_generator=anchors,
        rpn_head=RPNHead(
            channels, anchors.num_anchors_per_location()[0], architecture.rcnn_version
        ),
        box_roi_pool=pooler(BOX_SIDE),
        box_head=box_head,
        box_predictor=faster_rcnn.FastRCNNPredictor(width, slots),
    )
