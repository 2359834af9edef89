"""A head's last 3x3 convolutions, which follow its dropout: on whole maps, or on patches."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from augpod_ros.models.dense.grid import flattened
from augpod_ros.models.network import SharedDropout


def output_conv(channels: int, outputs: int, std: float = 0.01, bias: float = 0.0) -> nn.Conv2d:
    conv = nn.Conv2d(channels, outputs, 3, padding=1)
    nn.init.normal_(conv.weight, std=std)
    conv.bias = nn.Parameter(torch.full((outputs,), bias))
    return conv


def _joined(convs: Sequence[nn.Conv2d]) -> tuple[Tensor, Tensor]:
    """Narrow convolutions of one input cost less as one."""
    biases = [conv.bias for conv in convs if conv.bias is not None]
    return torch.cat([conv.weight for conv in convs]), torch.cat(biases)


def on_maps(levels: Sequence[Tensor], convs: Sequence[nn.Conv2d]) -> list[Tensor]:
    weight, bias = (part.to(levels[0].dtype) for part in _joined(convs))
    return [functional.conv2d(level, weight, bias, padding=1) for level in levels]


def everywhere(
    levels: Sequence[Tensor], dropout: SharedDropout, convs: Sequence[nn.Conv2d]
) -> Tensor:
    """(B, L, outputs) float32. In training each image loses whole channels, as a sample does."""
    if dropout.training:
        kept = dropout(levels[0].new_ones(levels[0].shape[:2]))[..., None, None]
        levels = [level * kept for level in levels]
    return flattened(on_maps(levels, convs)).float()


def sampled(patches: Tensor, dropout: SharedDropout, convs: Sequence[nn.Conv2d]) -> Tensor:
    """(B, K, N, outputs) float32 from (B, N, 9, C) patches.

    Dropping a channel equals dropping its weights, so all K samples are one matrix product.
    """
    weight, bias = _joined(convs)
    outputs, channels = weight.shape[:2]
    taps = weight.permute(0, 2, 3, 1).reshape(1, 1, outputs * 9, channels)
    dropped = dropout(taps, sampled=True).reshape(-1, 9 * channels)
    products = functional.linear(patches.flatten(2).to(weight.dtype), dropped)
    return products.unflatten(-1, (-1, outputs)).transpose(1, 2).float() + bias.float()
