"""OpenVINO, on a CPU."""

import logging
import mmap
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from augpod_ros.backends.onnx import processor
from augpod_ros.backends.onnx.sessions import Arrays, Graph, Session
from augpod_ros.common.cache import cache_folder, cached, fingerprint
from augpod_ros.common.importing import hidden_module
from augpod_ros.settings import Settings

# Importing OpenVINO reports to its maker, unless the package that does so seems to be missing.
with hidden_module("openvino_telemetry"):
    import openvino

logger = logging.getLogger(__name__)

_TYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}
# Layers that take coordinates, by the input that holds them.
_COORDINATE_INPUTS = {"GridSample": 1, "RoiAlign": 1, "NonMaxSuppression": 0}
_KEPT_KERNELS = 500  # enough for a few camera sizes; the default grows to gigabytes on photos


def open_graph(graph: Graph, settings: Settings) -> Session:
    # Left to itself, OpenVINO takes float16 on Arm, whose cost has not been measured.
    fastest = "bf16" if processor.has_bfloat16() else "f32"
    options = {
        "INFERENCE_PRECISION_HINT": _TYPES.get(settings.precision or "", fastest),
        "INFERENCE_NUM_THREADS": processor.thread_count(),
        # A pinned thread cannot leave a core that another process has taken.
        "ENABLE_CPU_PINNING": False,
        "CPU_RUNTIME_CACHE_CAPACITY": _KEPT_KERNELS,
    }
    compiled = _from_cache(graph, options) or _compile(graph, options)

    def run(inputs: Arrays) -> list[np.ndarray]:
        return list(compiled(inputs, share_inputs=True, share_outputs=True).values())

    granted = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    precision = next(name for name, short in _TYPES.items() if short == granted)
    return Session(run, "openvino", "cpu", precision)


@cache
def _core() -> Any:
    return openvino.Core()


def _compile(graph: Graph, options: dict[str, Any]) -> Any:
    source = graph.build()
    coordinates = list(_coordinates(source))
    model = _core().read_model(source.SerializeToString())
    del source
    # What lies between the last product and an output stays float32. bfloat16 would round
    # coordinates by whole pixels, so those that a later layer reads become outputs too.
    names = {name for node in model.get_ops() for port in node.outputs() for name in port.names}
    model.add_outputs([name for name in coordinates if name in names])
    return _core().compile_model(model, "CPU", options)


def _coordinates(model: onnx.ModelProto) -> Iterator[str]:
    for node in model.graph.node:
        if node.op_type in _COORDINATE_INPUTS:
            yield node.input[_COORDINATE_INPUTS[node.op_type]]
        elif node.op_type in ("Sin", "Cos"):  # which encode positions
            yield node.output[0]


def _from_cache(graph: Graph, options: dict[str, Any]) -> Any:
    """Compiling takes seconds, and several times the memory that the result needs."""
    if not (graph.key and (folder := cache_folder())):
        return None
    machine = [openvino.get_version(), sys.platform, *sorted(processor.instruction_sets())]
    key = fingerprint([graph.key, options["INFERENCE_PRECISION_HINT"], Path(__file__), *machine])
    path = folder / f"{key}.openvino"
    made = []

    def make(staged: Path) -> None:
        made.append(_compile(graph, options))
        staged.write_bytes(made[0].export_model().getbuffer())

    try:
        cached(path, make)
        if made:
            return made[0]
        with path.open("rb") as file:
            content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
        compiled = _core().import_model(
            openvino.Tensor(content, shared_memory=True), "CPU", options
        )
        compiled.mapped_weights = content  # which it reads in place, but does not keep alive
        return compiled
    except (OSError, ValueError, RuntimeError) as error:
        logger.debug("cannot use %s: %s", path, error)
        return made[0] if made else None
