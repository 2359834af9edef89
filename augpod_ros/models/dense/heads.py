"""The layers of FCOS's head, under torchvision's names, and those that UADET adds."""

import math

import torch
from torch import Tensor, nn

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.backbones import DeformableConv2d
from augpod_ros.models.dense.outputs import output_conv
from augpod_ros.models.network import SharedDropout, keep_float32

CLASS_PRIOR = 0.01
_PRIOR_LOGIT = -math.log(1 / CLASS_PRIOR - 1)
CHANNELS_PER_GROUP = 8
# In strides. A start at zero would sit on the ReLU's edge, and its errors would saturate sigma.
FIRST_DISTANCE = 2.0
# Keeps the likelihood bounded once labels are fitted exactly.
SMALLEST_SIGMA = 0.01


def _tower(architecture: Architecture) -> nn.Sequential:
    channels = architecture.pyramid_channels
    groups = math.gcd(channels, channels // CHANNELS_PER_GROUP)
    layers: list[nn.Module] = []
    for index in range(architecture.tower_convs):
        deforms = architecture.deformable and index == architecture.tower_convs - 1
        conv = (DeformableConv2d if deforms else nn.Conv2d)(channels, channels, 3, padding=1)
        nn.init.normal_(conv.weight, std=0.01)
        conv.bias = nn.Parameter(torch.zeros(channels))
        layers += [conv, nn.GroupNorm(groups, channels), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class ClassHead(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels, classes = architecture.pyramid_channels, len(architecture.class_names)
        self.conv = _tower(architecture)
        self.dropout = SharedDropout(channels, architecture.dropout)
        self.cls_logits = output_conv(channels, classes, bias=_PRIOR_LOGIT)


class BoxHead(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels = architecture.pyramid_channels
        self.conv = _tower(architecture)
        self.dropout = SharedDropout(channels, architecture.dropout)
        self.bbox_reg = keep_float32(output_conv(channels, 4, bias=FIRST_DISTANCE))
        self.bbox_ctrness = keep_float32(output_conv(channels, 1))


class FcosHead(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.classification_head = ClassHead(architecture)
        self.regression_head = BoxHead(architecture)


def sigma_of(logits: Tensor) -> Tensor:
    return SMALLEST_SIGMA + (1 - SMALLEST_SIGMA) * logits.sigmoid()


class UncertaintyAttention(nn.Module):
    """UADET's Eq. 3. Its 1x1 convolutions are linear layers over the last axis."""

    def __init__(self, channels: int, group_width: int) -> None:
        super().__init__()
        self.expand = nn.Linear(channels, 5 * group_width)
        self.reduce = nn.Linear(5 * group_width, channels)

    def forward(self, features: Tensor, sigma: Tensor) -> Tensor:
        """(..., channels) features and the (..., 4) sigmas of the left, top, right and bottom."""
        groups = self.expand(features).unflatten(-1, (5, -1))
        confidence = nn.functional.pad(1 - sigma, (0, 1), value=1.0)
        return self.reduce((groups * confidence[..., None].to(groups.dtype)).flatten(-2))


class Refinement(nn.Module):
    """A branch that corrects FCOS's class scores or its boxes."""

    def __init__(
        self,
        architecture: Architecture,
        group_width: int,
        outputs: int,
        std: float = 0.0,
        bias: float = 0.0,
    ) -> None:
        super().__init__()
        channels = architecture.pyramid_channels
        self.attends = architecture.attention and architecture.uncertainty
        self.mixer = (
            UncertaintyAttention(channels, group_width)
            if self.attends
            else nn.Linear(channels, channels)
        )
        self.activation = nn.Identity() if architecture.uadet_design == "paper" else nn.ReLU()
        self.dropout = SharedDropout(channels, architecture.dropout)
        self.output = output_conv(channels, outputs, std, bias)

    def forward(self, features: Tensor, sigma: Tensor | None) -> Tensor:
        """The (..., channels) input of `dropout` and `output`."""
        mixed = self.mixer(features, sigma) if self.attends else self.mixer(features)
        return self.activation(mixed)


class UadetHead(nn.Module):
    """A part that is switched off is None. FCOS has none."""

    sigma_is_trained: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels, classes = architecture.pyramid_channels, len(architecture.class_names)
        self.sigma: nn.Conv2d | None = None
        self.classes: Refinement | None = None
        self.boxes: Refinement | None = None
        self.follows_paper = architecture.uadet_design == "paper"
        if architecture.family != "uadet":
            return
        if architecture.uncertainty:
            self.sigma = keep_float32(output_conv(channels, 4, std=0))
            self.register_buffer("sigma_is_trained", torch.tensor(False))
        # At the paper's width of 256, the groups have its 256 and 64 channels.
        if architecture.class_refinement:
            start = {"std": 0.01, "bias": _PRIOR_LOGIT} if self.follows_paper else {}
            self.classes = Refinement(architecture, channels, classes, **start)
        if architecture.box_refinement:
            self.boxes = Refinement(architecture, channels // 4, 4)
            keep_float32(self.boxes.output)
