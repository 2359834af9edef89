"""Hybrid Task Cascade's semantic branch, which learns from the instance masks."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.network import Target

SEMANTIC_STRIDE = 8
IGNORED = -1
_FUSED_LEVEL = 1  # the pyramid level that has that stride
_LOSS_WEIGHT = 0.2


class SemanticBranch(nn.Module):
    def __init__(self, architecture: Architecture, level_count: int) -> None:
        super().__init__()
        channels = architecture.pyramid_channels
        self.laterals = nn.ModuleList(_conv(channels, 1) for _ in range(level_count))
        self.convs = nn.Sequential(*(_conv(channels, 3) for _ in range(architecture.mask_convs)))
        self.embedding = _conv(channels, 1)
        self.classifier = nn.Conv2d(channels, 1 + len(architecture.class_names), 1)

    def forward(self, levels: list[Tensor]) -> Tensor:
        """(B, C, H / 8, W / 8) features that join all levels."""
        size = levels[_FUSED_LEVEL].shape[-2:]
        first, *others = (
            lateral(functional.interpolate(level, size, mode="bilinear"))
            for lateral, level in zip(self.laterals, levels, strict=True)
        )
        return self.convs(sum(others, first))

    def loss(self, features: Tensor, targets: list[Target]) -> Tensor:
        height, width = features.shape[-2:]
        labels = torch.stack([semantic_labels(target, height, width) for target in targets])
        total = functional.cross_entropy(
            self.classifier(features).float(), labels, ignore_index=IGNORED, reduction="sum"
        )
        return _LOSS_WEIGHT * total / (labels != IGNORED).sum().clamp(min=1)


def semantic_labels(target: Target, height: int, width: int) -> Tensor:
    """(height, width): 0 for background, 1 + class on a mask, IGNORED where nothing is known."""
    labels = target.labels.new_full((height, width), IGNORED)
    masks = target.masks[:, ::SEMANTIC_STRIDE, ::SEMANTIC_STRIDE].bool()
    image = labels[: masks.shape[1], : masks.shape[2]].zero_()
    unknown = torch.cat([target.crowd_boxes, target.boxes[~target.has_mask]])
    for box in (unknown.clamp(min=0) / SEMANTIC_STRIDE).tolist():
        x1, y1, x2, y2 = map(math.ceil, box)
        image[y1:y2, x1:x2] = IGNORED
    for mask, label in zip(masks[target.has_mask], target.labels[target.has_mask], strict=True):
        image.masked_fill_(mask, 1 + label)
    return labels


def _conv(channels: int, kernel_size: int) -> nn.Module:
    return Conv2dNormActivation(channels, channels, kernel_size, norm_layer=None)
