"""Making a trained network fast: folded norms, precision and layout."""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import nn
from torchvision.ops import FrozenBatchNorm2d

from augpod_ros.models.network import Network


def prepare(network: Network, device: torch.device, dtype: torch.dtype) -> None:
    """Turn a network into its inference form, in place. It can no longer be trained or saved."""
    network.eval().requires_grad_(False).to(device)
    if not network.is_ours:
        return
    for parent in list(network.modules()):
        for conv, norm_name in list(_foldable_pairs(parent)):
            _fold(conv, getattr(parent, norm_name))
            setattr(parent, norm_name, nn.Identity())
    _cast_parameters(network, dtype)


def _foldable_pairs(parent: nn.Module) -> Iterator[tuple[nn.Conv2d, str]]:
    """Convolutions with the name of the batch norm that is declared right after each."""
    for (_, conv), (name, norm) in pairwise(parent.named_children()):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, FrozenBatchNorm2d | nn.BatchNorm2d):
            yield conv, name


def _fold(conv: nn.Conv2d, norm: FrozenBatchNorm2d) -> None:
    conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
        conv.weight,
        conv.bias,
        norm.running_mean,
        norm.running_var,
        norm.eps,
        norm.weight,
        norm.bias,
    )


def _cast_parameters(module: nn.Module, dtype: torch.dtype) -> None:
    """Buffers, such as anchors, keep their precision."""
    if getattr(module, "stays_float32", False):
        return
    for parameter in module.parameters(recurse=False):
        layout = torch.channels_last if parameter.ndim == 4 else torch.preserve_format
        parameter.data = parameter.data.to(dtype, memory_format=layout)
    for child in module.children():
        _cast_parameters(child, dtype)
