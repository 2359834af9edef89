"""Depthwise convolutions that learn quickly on a CPU.

oneDNN has fast gradients only for 3x3 kernels, and in bfloat16 only at stride 1. MobileNet's other
depthwise layers would take most of a training step, so their gradients are built from those.
"""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class DepthwiseConv2d(nn.Conv2d):
    """A copy of a 3x3 or 5x5 depthwise layer that is padded by half its kernel and has no bias."""

    def __init__(self, plain: nn.Conv2d) -> None:
        channels, side = plain.in_channels, plain.kernel_size[0]
        super().__init__(
            channels, channels, side, plain.stride[0], side // 2, groups=channels, bias=False
        )
        self.weight = plain.weight

    def forward(self, features: Tensor) -> Tensor:
        if not self.training or features.device.type != "cpu":
            return super().forward(features)
        return _Depthwise.apply(features, self.weight.to(features.dtype), self.stride[0])


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(features, weight)
        context.stride = stride
        return _convolve(features, weight, stride)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (features, weight), stride, (gradient,) = context.saved_tensors, context.stride, gradients
        spread = gradient
        if stride > 1:
            spread = torch.zeros_like(features)
            spread[..., ::stride, ::stride] = gradient
        channels, side = len(weight), weight.shape[-1]
        padded = functional.pad(features, (side // 2,) * 4)
        height, width = ((length - 1) * stride + 3 for length in gradient.shape[-2:])
        of_weight = torch.empty_like(weight)
        for top, left in product(range(0, side - 2, 2), repeat=2):
            of_weight[..., top : top + 3, left : left + 3] = conv2d_weight(
                padded[..., top : top + height, left : left + width],
                (channels, 1, 3, 3),
                gradient,
                stride,
                groups=channels,
            )
        return _convolve(spread, weight.flip(2, 3), stride=1), of_weight, None


def _convolve(features: Tensor, weight: Tensor, stride: int) -> Tensor:
    return functional.conv2d(
        features, weight, None, stride, padding=weight.shape[-1] // 2, groups=len(weight)
    )
