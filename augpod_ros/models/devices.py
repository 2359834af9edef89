"""Choosing the device, and the precision that is fast on it."""

import logging
import os
import warnings

import torch

from augpod_ros.errors import InputError
from augpod_ros.models.gpu_driver import gpu_index, has_nvidia_card, has_nvidia_driver, is_jetson

logger = logging.getLogger(__name__)


def choose_device(name: str | None) -> torch.device:
    """A named GPU that cannot be used is an error. Without a name, the CPU then takes over."""
    if name is None:
        return _best_device()
    if (index := gpu_index(name)) is None:
        return torch.device("cpu")
    if problem := _gpu_problem(index):
        raise InputError(f"device is {name}, but {problem}")
    return torch.device("cuda", index)


def choose_dtype(precision: str | None, device: torch.device) -> torch.dtype:
    if precision == "int8":
        raise InputError("torch has no int8; set runtime to auto, or precision to auto")
    if precision is not None:
        return getattr(torch, precision)
    if device.type == "cuda":
        # Before Volta, half precision has no tensor cores and can be far slower.
        return (
            torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
        )
    # Emulated bfloat16 is slower than float32. torch 2.4 cannot tell which it would be.
    is_native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return torch.bfloat16 if is_native() else torch.float32


def _best_device() -> torch.device:
    problem = _gpu_problem(0)
    if not problem:
        return torch.device("cuda")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not is_hidden and (torch.cuda.device_count() or has_nvidia_driver() or has_nvidia_card()):
        logger.warning("using the CPU, because %s", problem)
    return torch.device("cpu")


def _gpu_problem(index: int) -> str | None:
    """Why that GPU cannot be used, and the cure."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch takes a page to say the same
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        if not count:
            return f"torch finds 0 GPUs: {_why_unseen()}"
        if index >= count:
            return f"torch finds {count} GPUs, which are numbered from 0"
        try:
            # torch calls a GPU available even when it has no code that runs on it.
            torch.ones(1, device=f"cuda:{index}").add(1).item()
        except RuntimeError as error:
            return _why_undriven(index, error)
    return None


def _why_unseen() -> str:
    if is_jetson():
        return _right_build()
    if not (torch.version.cuda or torch.version.hip):
        return f"torch {torch.__version__} is built for the CPU alone; {_right_build()}"
    if not has_nvidia_driver():
        if has_nvidia_card():
            return "the NVIDIA card has no driver; install one, or give Docker `--gpus all`"
        return "this machine shows no NVIDIA card or driver; set device to cpu"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        if "no cuda gpus" not in str(error).lower():
            return (
                f"CUDA {torch.version.cuda} does not start ({_gist(error)}); update the NVIDIA "
                "driver and reboot, or install a torch for an older CUDA from pytorch.org"
            )
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return f"CUDA_VISIBLE_DEVICES is '{visible}'; unset it"
    return "the driver offers none; check `nvidia-smi`, or give Docker `--gpus all`"


def _why_undriven(index: int, error: RuntimeError) -> str:
    if "no kernel image" not in str(error):
        return f"GPU {index} fails ({_gist(error)}); see with `nvidia-smi` what else uses it"
    major, minor = torch.cuda.get_device_capability(index)
    return (
        f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(index)} "
        f"(sm_{major}{minor}), only for {', '.join(torch.cuda.get_arch_list())}; {_right_build()}"
    )


def _right_build() -> str:
    if is_jetson():
        return "a Jetson needs NVIDIA's torch and torchvision for its JetPack; install those"
    return "install a build for your GPU from pytorch.org (see docs/install.md)"


def _gist(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(". ")[0]
