"""ONNX Runtime, on a CPU, or on an NVIDIA GPU through CUDA or TensorRT."""

import logging
import os
from functools import partial
from typing import Any

from augpod_ros.backends.onnx import processor
from augpod_ros.backends.onnx.sessions import Graph, Session
from augpod_ros.common.cache import cache_folder
from augpod_ros.errors import InputError
from augpod_ros.models.gpu_driver import gpu_index, has_nvidia_driver
from augpod_ros.settings import Settings

# Otherwise it reports to its maker. This is read as it starts, and holds for this process alone.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

logger = logging.getLogger(__name__)

_CPU, _CUDA, _TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
_ERRORS_ONLY = 3


def has_cuda() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


def open_graph(graph: Graph, settings: Settings) -> Session:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY + 1  # they are raised too
    options.intra_op_num_threads = processor.thread_count() or _usable_cores()
    # A thread that spins takes its core from the one that it waits for.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    gpu = _gpu(settings)
    providers = _providers(gpu, settings.precision)
    session = onnxruntime.InferenceSession(graph.build().SerializeToString(), options, providers)
    # It turns to the CPU by itself when CUDA's libraries are missing.
    if gpu is not None and session.get_providers()[0] != providers[0][0]:
        problem = f"onnxruntime cannot start its {providers[0][0]}; install the libraries for it"
        if settings.device or settings.precision == "float16":
            raise InputError(problem)
        logger.warning("using the CPU, because %s", problem)
        gpu = None
    precision = "float16" if settings.precision == "float16" else "float32"
    device = "cpu" if gpu is None else f"cuda:{gpu}"
    return Session(partial(session.run, None), "onnxruntime", device, precision)


def _usable_cores() -> int:
    """Left to itself it pins a thread to every core, even one that `taskset` has ruled out."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0


def _gpu(settings: Settings) -> int | None:
    if settings.device is None:
        return 0 if has_cuda() and has_nvidia_driver() else None
    if (index := gpu_index(settings.device)) is not None and not has_cuda():
        raise InputError(
            f"device is {settings.device}, but this onnxruntime is built for the CPU alone; "
            "install onnxruntime-gpu in its place"
        )
    return index


def _providers(gpu: int | None, precision: str | None) -> list[tuple[str, dict[str, Any]]]:
    providers: list[tuple[str, dict[str, Any]]] = [(_CPU, {})]
    if gpu is not None:
        providers.insert(0, (_CUDA, {"device_id": gpu}))
    if precision == "float16" and gpu is not None:
        options: dict[str, Any] = {"device_id": gpu, "trt_fp16_enable": True}
        if folder := cache_folder():
            options |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)}
        providers.insert(0, (_TENSORRT, options))
    elif precision in ("float16", "bfloat16"):
        raise InputError(f"onnxruntime has no {precision} on this device; set precision to auto")
    return providers
