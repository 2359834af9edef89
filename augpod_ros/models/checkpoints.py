"""Weights files: our safetensors, torchvision's .pth and transformers' DETR."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from pickle import UnpicklingError

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from augpod_ros.common.atomic import atomic_path
from augpod_ros.errors import InputError
from augpod_ros.models.architecture import DENSE_FAMILIES, RCNN_FAMILIES, Architecture
from augpod_ros.models.catalog import check_family, model_family
from augpod_ros.models.network import Network

FORMAT_VERSION = 1


def build_network(architecture: Architecture) -> Network:
    """An untrained network."""
    if architecture.family in RCNN_FAMILIES:
        from augpod_ros.models.rcnn.network import RegionNetwork

        return RegionNetwork(architecture)
    if architecture.family in DENSE_FAMILIES:
        from augpod_ros.models.dense.network import DenseNetwork

        return DenseNetwork(architecture)
    raise InputError(f"{architecture.family} runs from pretrained weights only")


def save_network(network: Network, path: Path, half: bool = False) -> None:
    tensors = {
        name: _narrowed(tensor) if half else tensor for name, tensor in network.state_dict().items()
    }
    metadata = {
        "augpod_format": str(FORMAT_VERSION),
        "architecture": json.dumps(asdict(network.architecture)),
    }
    _write(path, tensors, metadata)


def load_network(path: Path, dense_family: str = "fcos") -> Network:
    """`dense_family` says what torchvision's FCOS weights become: fcos or uadet."""
    tensors, metadata = read_weights(path)
    for name, tensor in tensors.items():
        if not (tensor.sum(dtype=torch.float32).isfinite() or tensor.isfinite().all()):
            raise InputError(f"{path}: {name} holds NaN or infinity")
    with _naming(path):
        if "augpod_format" in metadata:
            return _our_network(tensors, metadata).eval()
        return _stock_network(tensors, path, dense_family).eval()


def load_model(path: Path, model: str | None) -> Network:
    """The network in a file, which must be the `model` if one is named."""
    network = load_network(path, dense_family="uadet" if model_family(model) == "uadet" else "fcos")
    check_family(path, network.architecture.family, model)
    return network


def read_weights(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the metadata of a file. Nothing in it is ever executed."""
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    try:
        if is_safetensors:
            with safe_open(path, "pt") as file:
                return load_file(path), file.metadata() or {}
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (
        SafetensorError,
        UnpicklingError,
        RuntimeError,
        EOFError,
        LookupError,
        OSError,
    ) as error:
        raise InputError(
            f"{path}: not a whole .safetensors file, nor a .pth file of plain tensors"
        ) from error
    # torchvision's training scripts keep the state dict under "model".
    content = content.get("model", content) if isinstance(content, dict) else None
    if not isinstance(content, dict) or not all(isinstance(v, Tensor) for v in content.values()):
        raise InputError(f"{path}: not a state dict")
    return content, {}


def weights_identity(path: Path) -> tuple[str, str | None]:
    """A fingerprint of the tensors alone, and the calibration stored with them, if any."""
    tensors, metadata = read_weights(path)
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return f"sha256:{digest.hexdigest()[:16]}", metadata.get("calibration")


def store_calibration(path: Path, text: str) -> None:
    """Put a calibration inside our weights file, so that it travels with it."""
    tensors, metadata = read_weights(path)
    _write(path, tensors, metadata | {"calibration": text})


def _our_network(tensors: dict[str, Tensor], metadata: dict[str, str]) -> Network:
    if metadata["augpod_format"] != str(FORMAT_VERSION):
        raise InputError(
            f"weights format {metadata['augpod_format']} needs a newer augpod_ros; "
            f"this one reads format {FORMAT_VERSION}"
        )
    network = build_network(Architecture().updated(json.loads(metadata["architecture"])))
    network.load_state_dict(tensors)
    return network


def _stock_network(tensors: dict[str, Tensor], path: Path, dense_family: str) -> Network:
    prefixes = {str(name).split(".")[0] for name in tensors}
    if "bbox_predictor" in prefixes:
        from augpod_ros.models.detr import from_transformers

        return from_transformers(tensors, path.with_name("config.json"))
    if "roi_heads" in prefixes:
        from augpod_ros.models.rcnn import stock as stock_rcnn

        return stock_rcnn.from_torchvision(tensors)
    if "head.regression_head.bbox_ctrness.weight" in tensors:
        from augpod_ros.models.dense import stock as stock_dense

        return stock_dense.from_torchvision(tensors, dense_family)
    raise InputError("these are not the weights of a Faster R-CNN, Mask R-CNN, FCOS or DETR")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (RuntimeError, KeyError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: the weights do not fit their architecture: {cause}") from error


def _narrowed(tensor: Tensor) -> Tensor:
    # Vectors are a sliver of the file, and norm variances can underflow in half precision.
    return tensor.half() if tensor.is_floating_point() and tensor.ndim > 1 else tensor


def _write(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_path(path) as staged:
        staged.write_bytes(save(packed, metadata))
