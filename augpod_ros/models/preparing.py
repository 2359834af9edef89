"""Making a trained network fast: device, precision, folded norms."""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import nn
from torchvision.ops import FrozenBatchNorm2d

from augpod_ros.errors import InputError
from augpod_ros.models.network import Network


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.strip().lower().partition(":")
    if kind == "cpu" and not index:
        return torch.device("cpu")
    if kind != "cuda" or not (index or "0").isdecimal():
        raise InputError(f"device must be cpu, cuda, cuda:N or auto, not '{name}'")
    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {name}, but torch finds {torch.cuda.device_count()} GPUs")
    return torch.device("cuda", int(index or 0))


def choose_dtype(precision: str | None, device: torch.device) -> torch.dtype:
    if precision is not None:
        return getattr(torch, precision)
    if device.type == "cuda":
        # Before Volta, half precision has no tensor cores and can be far slower.
        return (
            torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
        )
    # Emulated bfloat16 is slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def prepare(network: Network, device: torch.device, dtype: torch.dtype) -> None:
    """Turn a network into its inference form, in place. It can no longer be trained or saved."""
    network.eval().requires_grad_(False).to(device)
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
