"""Instance masks from pooled regions."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads
from torchvision.ops import Conv2dNormActivation, FrozenBatchNorm2d

from augpod_ros.models.architecture import Architecture

MASK_SIDE = 14  # of the pooled features; masks have twice that


class MaskHead(nn.Module):
    def __init__(self, architecture: Architecture, has_inflow: bool) -> None:
        """With `has_inflow`, it also reads the features of the stage before, as in HTC."""
        super().__init__()
        channels = architecture.pyramid_channels
        norm = FrozenBatchNorm2d if architecture.rcnn_version == 2 else None
        self.inflow = (
            Conv2dNormActivation(channels, channels, 1, norm_layer=None) if has_inflow else None
        )
        self.convs = MaskRCNNHeads(channels, [channels] * architecture.mask_convs, 1, norm)
        self.upsample = nn.ConvTranspose2d(channels, channels, 2, stride=2)
        self.predictor = nn.Linear(channels, len(architecture.class_names))
        nn.init.kaiming_normal_(self.upsample.weight, mode="fan_out", nonlinearity="relu")
        nn.init.normal_(self.predictor.weight, std=0.01)
        nn.init.zeros_(self.predictor.bias)

    def forward(self, pooled: Tensor, earlier: Tensor | None = None) -> Tensor:
        """(R, C, 14, 14) features. `earlier` are those of the stage before."""
        return self.convs(pooled if self.inflow is None else pooled + self.inflow(earlier))

    def logits(self, features: Tensor, labels: Tensor) -> Tensor:
        """(R, 28, 28) float32, for the classes in (R,) alone."""
        weights = functional.embedding(labels, self.predictor.weight)
        logits = torch.einsum("rchw,rc->rhw", self.upsample(features).relu_(), weights)
        return logits.float() + self.predictor.bias[labels, None, None]


def stage_features(heads: Iterable[nn.Module], pooled: Tensor) -> Iterator[Tensor]:
    """Each mask head's features in turn, passed on to the heads that read them."""
    features = None
    for head in heads:
        features = head(pooled, features)
        yield features
