"""What GPU this machine has, found out without torch."""

from pathlib import Path

from augpod_ros.errors import InputError

_ROOT = Path("/")
# Linux's NVIDIA driver, Windows' under WSL, and AMD's for computing.
_NVIDIA_DRIVERS = ("proc/driver/nvidia", "dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so.1")
_AMD_DRIVER = "dev/kfd"
_JETSON_MARKS = ("etc/nv_tegra_release", "dev/nvhost-gpu", "dev/nvgpu")


def gpu_index(device: str) -> int | None:
    """The number of the GPU that a `device` setting names, or None for the CPU."""
    kind, _, index = device.strip().lower().partition(":")
    if kind == "cpu" and not index:
        return None
    if kind != "cuda" or not (index or "0").isdecimal():
        raise InputError(f"device must be cpu, cuda, cuda:N or auto, not '{device}'")
    return int(index or 0)


def is_jetson() -> bool:
    return any((_ROOT / mark).exists() for mark in _JETSON_MARKS)


def has_nvidia_driver() -> bool:
    return is_jetson() or any((_ROOT / path).exists() for path in _NVIDIA_DRIVERS)


def has_gpu_driver() -> bool:
    """Whether any torch could find a GPU here."""
    return has_nvidia_driver() or (_ROOT / _AMD_DRIVER).exists()


def has_nvidia_card() -> bool:
    """With or without a driver. Such a card has NVIDIA's PCI number and a display's class."""
    return any(
        (card / "vendor").read_text().strip() == "0x10de"
        and (card / "class").read_text().startswith("0x03")
        for card in _ROOT.glob("sys/bus/pci/devices/*")
    )
