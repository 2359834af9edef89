"""Classifying and regressing pooled regions. The dropout is here."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation, FrozenBatchNorm2d

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.network import SharedDropout, keep_float32
from augpod_ros.models.rcnn.boxes import DeltaCoder

BOX_SIDE = 7
VERSION_2_CONVS = 4


class Stage(NamedTuple):
    iou: float  # a region that overlaps an object this much is that object
    coder: DeltaCoder
    loss_weight: float


CASCADE_STAGES = (
    Stage(0.5, DeltaCoder(10, 5), 1.0),
    Stage(0.6, DeltaCoder(20, 10), 0.5),
    Stage(0.7, DeltaCoder(30, 15), 0.25),
)


class BoxHead(nn.Module):
    """One stage's head. Only the last stage has dropout and a box for each class."""

    def __init__(self, architecture: Architecture, stage: Stage, last: bool) -> None:
        super().__init__()
        self.stage = stage
        channels, width = architecture.pyramid_channels, architecture.head_width
        classes, deep = len(architecture.class_names), architecture.rcnn_version == 2
        self.convs = nn.Sequential(
            *(_normed_conv(channels) for _ in range(VERSION_2_CONVS if deep else 0))
        )
        # Its columns run over rows, columns, then channels: pooling's own order.
        self.first = nn.Linear(BOX_SIDE * BOX_SIDE * channels, width)
        self.later = nn.ModuleList([] if deep else [nn.Linear(width, width)])
        self.dropouts = nn.ModuleList(
            SharedDropout(width, architecture.dropout)
            for _ in range(1 + len(self.later) if last else 0)
        )
        self.classifier = _predictor(width, 1 + classes, std=0.01)
        self.regressor = _predictor(width, 4 * classes if last else 4, std=0.001)
        unused = architecture.unused_slots
        self.unused_slots = _predictor(width, unused, std=0.01) if unused else None

    def embed(self, pooled: Tensor) -> Tensor:
        """All that comes before the first dropout: (R, C, 7, 7) to (R, width)."""
        return self.first(self.convs(pooled).permute(0, 2, 3, 1).flatten(1)).relu_()

    def forward(self, embedded: Tensor, sampled: bool = False) -> Tensor:
        """The float32 features that the predictors read. `sampled` is SharedDropout's."""
        features = self._drop(0, embedded, sampled)
        for depth, layer in enumerate(self.later, start=1):
            features = self._drop(depth, layer(features).relu_(), sampled)
        return features.float()

    def logits(self, features: Tensor) -> Tensor:
        """(..., 1 + classes), the background first."""
        logits = self.classifier(features).float()
        if self.unused_slots is None:
            return logits
        # Pooling the unused slots with the background leaves each class's softmax as it was.
        background = torch.cat([logits[..., :1], self.unused_slots(features).float()], dim=-1)
        return torch.cat([background.logsumexp(dim=-1, keepdim=True), logits[..., 1:]], dim=-1)

    def all_deltas(self, features: Tensor) -> Tensor:
        """(..., classes, 4) in the last stage, (..., 1, 4) before it."""
        return self.regressor(features).unflatten(-1, (-1, 4))

    def own_deltas(self, features: Tensor, labels: Tensor) -> Tensor:
        """(..., K, N, 4) from (..., K, N, width), for the classes in (..., N) alone."""
        if self.regressor.out_features == 4:
            return self.regressor(features)
        weights = self.regressor.weight.view(-1, 4 * self.regressor.in_features)
        own_weights = functional.embedding(labels, weights).unflatten(-1, (4, -1))
        own_biases = functional.embedding(labels, self.regressor.bias.view(-1, 4))
        deltas = torch.einsum("...knw,...ndw->...knd", features, own_weights)
        return deltas + own_biases.unsqueeze(-3)

    def _drop(self, depth: int, features: Tensor, sampled: bool) -> Tensor:
        return self.dropouts[depth](features, sampled) if self.dropouts else features


def _normed_conv(channels: int) -> nn.Module:
    block = Conv2dNormActivation(channels, channels, norm_layer=FrozenBatchNorm2d)
    nn.init.kaiming_normal_(block[0].weight, mode="fan_out", nonlinearity="relu")
    return block


def _predictor(width: int, outputs: int, std: float) -> nn.Linear:
    layer = nn.Linear(width, outputs)
    nn.init.normal_(layer.weight, std=std)
    nn.init.zeros_(layer.bias)
    return keep_float32(layer)
