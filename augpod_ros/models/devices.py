"""Choosing the device, and the precision that is fast on it."""

import torch

from augpod_ros.errors import InputError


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
