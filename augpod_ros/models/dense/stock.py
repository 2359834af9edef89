"""To and from torchvision's FCOS."""

from collections.abc import Mapping
from copy import deepcopy

from torch import Tensor
from torchvision.models.detection import FCOS
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.fcos import FCOSHead
from torchvision.ops import FrozenBatchNorm2d
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from augpod_ros.classes import COCO_CLASSES, COCO_SLOTS
from augpod_ros.errors import InputError
from augpod_ros.imaging.resizing import longest_side
from augpod_ros.models.architecture import Architecture
from augpod_ros.models.backbones import stock_backbone
from augpod_ros.models.dense.network import DenseNetwork

_CLASS_LAYER = "head.classification_head.cls_logits"


def from_torchvision(state_dict: Mapping[str, Tensor], family: str) -> DenseNetwork:
    """The weights of `fcos_resnet50_fpn`. As uadet, they get new heads that change nothing."""
    state = {k: v for k, v in state_dict.items() if not k.endswith("num_batches_tracked")}
    slots = len(state[f"{_CLASS_LAYER}.bias"])
    # FCOS has no background row, so a model that was given labels from 0 uses row 0 too.
    names = tuple(f"class_{slot}" for slot in range(slots))
    if slots == len(COCO_SLOTS):
        names, used = COCO_CLASSES, [slot for slot, name in enumerate(COCO_SLOTS) if name]
        for part in ("weight", "bias"):
            state[f"{_CLASS_LAYER}.{part}"] = state[f"{_CLASS_LAYER}.{part}"][used]
    network = DenseNetwork(Architecture(family=family, class_names=names))
    # torchvision's pyramid renames the older keys of the published file as it loads them.
    network.load_state_dict(state | network.uadet.state_dict(prefix="uadet."))
    return network.eval()


def to_torchvision(network: DenseNetwork) -> FCOS:
    """Stock FCOS with the same weights and input size. UADET's own heads are left out."""
    architecture = network.architecture
    if architecture.deformable:
        raise InputError("torchvision's FCOS has no deformable convolutions")
    channels, classes = architecture.pyramid_channels, len(architecture.class_names)
    backbone = BackboneWithFPN(
        stock_backbone(architecture, FrozenBatchNorm2d),
        {"layer2": "0", "layer3": "1", "layer4": "2"},
        network.backbone.body.channels[1:],
        channels,
        LastLevelP6P7(channels, channels),
    )
    # Built without towers, whose 32 groups need not divide our width, and then given them.
    head = FCOSHead(channels, 1, classes, num_convs=0)
    head.classification_head.conv = deepcopy(network.head.classification_head.conv)
    head.regression_head.conv = deepcopy(network.head.regression_head.conv)
    size = architecture.input_size
    model = FCOS(backbone, classes, size, longest_side(size), head=head)
    model.load_state_dict({k: v for k, v in network.state_dict().items() if "uadet." not in k})
    return model.eval()
