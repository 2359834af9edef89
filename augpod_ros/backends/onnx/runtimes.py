"""Choosing the runtime for an ONNX graph. Each is imported only if it is chosen."""

import platform
from importlib.util import find_spec
from pathlib import Path

from augpod_ros.backends.onnx.sessions import Arrays, Graph, Session
from augpod_ros.errors import InputError
from augpod_ros.models.gpu_driver import gpu_index, has_nvidia_driver
from augpod_ros.settings import Settings


def open_session(graph: Graph, settings: Settings, source: Path) -> Session:
    """`source` is the file that errors name."""
    if _choose_runtime(settings, source) == "openvino":
        from augpod_ros.backends.onnx.with_openvino import open_graph
    else:
        from augpod_ros.backends.onnx.with_onnxruntime import open_graph
    try:
        session = open_graph(graph, settings)
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no common class
        raise InputError(f"{source}: cannot be loaded: {_gist(error)}") from error

    def run(inputs: Arrays) -> list:
        try:
            return session.run(inputs)
        except Exception as error:
            raise InputError(f"{source}: cannot be run: {_gist(error)}") from error

    return session._replace(run=run)


def _choose_runtime(settings: Settings, source: Path) -> str:
    wants_gpu = settings.device is not None and gpu_index(settings.device) is not None
    if settings.runtime == "torch":
        raise InputError(f"{source}: torch cannot run an ONNX file; set runtime to auto")
    if settings.runtime == "openvino" and wants_gpu:
        raise InputError(f"openvino cannot use {settings.device}; set runtime to auto")
    wanted = ["openvino", "onnxruntime"]
    if settings.runtime or wants_gpu:
        wanted = [settings.runtime or "onnxruntime"]
    elif platform.machine() != "x86_64" or (settings.device is None and _onnxruntime_has_gpu()):
        wanted.reverse()
    if runtime := next(filter(find_spec, wanted), None):
        return runtime
    missing = "onnxruntime-gpu" if wants_gpu else " or ".join(wanted)
    raise InputError(f"{source} needs {missing}; install it as docs/install.md says")


def _onnxruntime_has_gpu() -> bool:
    if not (has_nvidia_driver() and find_spec("onnxruntime")):
        return False
    from augpod_ros.backends.onnx.with_onnxruntime import has_cuda

    return has_cuda()


def _gist(error: Exception) -> str:
    """Runtimes start with lines that say where in their source they are."""
    lines = [line.strip() for line in str(error).splitlines()]
    said = [line for line in lines if line and not line.startswith(("Exception from", "Check '"))]
    return " ".join(said)[:300] or type(error).__name__
