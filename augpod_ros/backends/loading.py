"""Choosing the backend that the settings ask for. Each is imported only if it is chosen."""

import logging
import os
from importlib.util import find_spec

from augpod_ros.backends.onnx import processor
from augpod_ros.backends.protocol import Backend
from augpod_ros.errors import InputError
from augpod_ros.models.catalog import weights_path
from augpod_ros.models.gpu_driver import gpu_index, has_gpu_driver, has_nvidia_card
from augpod_ros.settings import OUR_MODELS, Settings

logger = logging.getLogger(__name__)


def load_backend(settings: Settings) -> Backend:
    if settings.model == "topic":
        raise InputError(
            "the model 'topic' has no network to run on a picture; it is for the node. For "
            "stored results, give --detections and --calibration"
        )
    if is_onnx(settings.weights):
        return _load_onnx(settings)
    if settings.model in ("yolo", "yolox"):
        raise InputError(f"{settings.model} needs an .onnx file as its weights")
    # Threads that spin long make torch collapse beside a busy process, but waking them is slow.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    if _leaves_torch(settings):
        from augpod_ros.backends.onnx.converting import ConversionError, load_converted

        try:
            return load_converted(settings)
        except ConversionError as error:
            if settings.runtime or settings.precision == "int8":
                raise
            logger.warning("using torch, which is slower: %s", error)
    from augpod_ros.backends.torch.backend import load_torch_backend

    return load_torch_backend(settings)


def is_onnx(weights: str) -> bool:
    return weights.lower().endswith(".onnx")


def runs_from_torch_weights(settings: Settings) -> bool:
    """Whether it is one of our networks, read from a file that torch can load."""
    return settings.model in (None, *OUR_MODELS) and not is_onnx(settings.weights)


def _load_onnx(settings: Settings) -> Backend:
    from augpod_ros.backends.onnx.exported import is_exported, load_exported
    from augpod_ros.backends.onnx.files import read_onnx
    from augpod_ros.backends.yolo.backend import YoloBackend

    # In a list, so that no name here keeps the weights in memory while they are compiled.
    files = [read_onnx(weights_path(settings.model, settings.weights))]
    load = load_exported if is_exported(files[0]) else YoloBackend
    return load(files.pop(), settings)


def _leaves_torch(settings: Settings) -> bool:
    """Whether to convert torch weights. On a GPU torch is the fastest, with its CUDA graphs."""
    if settings.runtime:
        return settings.runtime != "torch"
    if not find_spec("onnx"):
        return False
    if settings.precision == "int8" or not find_spec("torch"):
        return True
    if settings.precision == "float16" or _has_gpu(settings.device):
        return False
    # ONNX Runtime has no bfloat16, so torch is ahead of it on a processor that has.
    no_bfloat16 = settings.precision != "bfloat16" and not processor.has_bfloat16()
    return bool(find_spec("openvino") or (find_spec("onnxruntime") and no_bfloat16))


def _has_gpu(device: str | None) -> bool:
    if device is not None:
        return gpu_index(device) is not None
    if not (has_gpu_driver() or has_nvidia_card()):
        return False
    from augpod_ros.models.devices import choose_device

    return choose_device(None).type == "cuda"
