"""Convolutions in int8, as the QuantizeLinear and DequantizeLinear pairs that runtimes fuse."""

import json
from collections.abc import Iterable, Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from augpod_ros.common.paths import PACKAGE_DATA

Ranges = Mapping[str, tuple[float, float]]  # of each convolution's input, by its weight's name

_FEWEST_OUTPUTS = 16  # narrower layers give boxes and scores, and take little time
# Seven bits: without VNNI, x86 adds two products in 16 bits, which eight would overflow.
_GREATEST_WEIGHT = 63


def shipped_ranges(weights: str) -> Ranges:
    """For public weights on which int8 was measured to cost nothing. Otherwise empty."""
    for path in (PACKAGE_DATA / "int8").glob("*.json"):
        stored = json.loads(path.read_bytes())
        if stored["weights"] == weights:
            return stored["ranges"]
    return {}


def convolutions(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those worth quantising. Depthwise ones gain little and lose much."""
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    return [
        node
        for node in graph.node
        if node.op_type == "Conv"
        and (shape := shapes.get(node.input[1]))
        and shape[0] >= _FEWEST_OUTPUTS
        and shape[1] > 1
    ]


def with_range_outputs(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose outputs are each convolution's least and greatest input."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    for index, node in enumerate(convolutions(probe.graph)):
        for reduction in ("ReduceMin", "ReduceMax"):
            name = f"{reduction}_{index}"
            probe.graph.node.append(helper.make_node(reduction, node.input[:1], [name], keepdims=0))
            probe.graph.output.append(
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [])
            )
    return probe


def ranges_from(graph: onnx.GraphProto, runs: Iterable[list[np.ndarray]]) -> Ranges:
    """From those outputs on several frames. Their mean is steadier than their extremes."""
    ranges: dict[str, tuple[float, float]] = {}
    means = np.mean(list(runs), axis=0).reshape(-1, 2).tolist()
    for node, (low, high) in zip(convolutions(graph), means, strict=True):
        lowest, highest = ranges.get(node.input[1], (0, 0))
        ranges[node.input[1]] = min(low, lowest), max(high, highest)
    return ranges


def quantise(model: onnx.ModelProto, ranges: Ranges) -> None:
    graph = model.graph
    layers = [node for node in convolutions(graph) if node.input[1] in ranges]
    limits = {node.input[0]: ranges[node.input[1]] for node in layers}
    weights = {node.input[1] for node in layers}
    nodes = [_quantised_weight(graph, t) for t in list(graph.initializer) if t.name in weights]
    for node in graph.node:
        # Every reader gets the rounded tensor, so that a residual sum stays in int8 too.
        node.input[:] = [f"{name}.rounded" if name in limits else name for name in node.input]
        nodes.append(node)
        for name in limits.keys() & node.output:
            nodes += _rounding(graph, name, *limits[name])
    _replace_nodes(graph, nodes)


def is_quantised(model: onnx.ModelProto) -> bool:
    return any(node.op_type == "DequantizeLinear" for node in model.graph.node)


def unquantise(model: onnx.ModelProto) -> None:
    """Undo `quantise`, but for the rounding of the weights, where int8 is slow or wrong."""
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in tensors:
            levels, scales = (numpy_helper.to_array(tensors[name]) for name in node.input[:2])
            weight = numpy_helper.from_array((levels.T * scales).T, node.output[0])
            tensors[node.input[0]].CopyFrom(weight)
        elif node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            node.input[:] = [name.removesuffix(".rounded") for name in node.input]
            nodes.append(node)
    _replace_nodes(graph, nodes)


def _quantised_weight(graph: onnx.GraphProto, tensor: onnx.TensorProto) -> onnx.NodeProto:
    name, weight = tensor.name, numpy_helper.to_array(tensor)
    scales = np.abs(weight).max(axis=(1, 2, 3)).clip(1e-8) / np.float32(_GREATEST_WEIGHT)
    levels = (weight.T / scales).T.round().astype(np.int8)
    tensor.CopyFrom(numpy_helper.from_array(levels, f"{name}.levels"))
    inputs = [tensor.name, *_scale_and_zero(graph, name, scales, np.int8)]
    return helper.make_node("DequantizeLinear", inputs, [name], f"{name}.widen", axis=0)


def _rounding(graph: onnx.GraphProto, name: str, low: float, high: float) -> list[onnx.NodeProto]:
    kind = np.uint8 if low >= 0 else np.int8
    scale = np.array(max(high, -low, 1e-6) / np.iinfo(kind).max, np.float32)
    given, levels = _scale_and_zero(graph, name, scale, kind), f"{name}.levels"
    return [
        helper.make_node("QuantizeLinear", [name, *given], [levels], f"{name}.narrow"),
        helper.make_node(
            "DequantizeLinear", [levels, *given], [f"{name}.rounded"], f"{name}.widen"
        ),
    ]


def _scale_and_zero(graph: onnx.GraphProto, name: str, scale: np.ndarray, kind: type) -> list[str]:
    values = {f"{name}.scale": scale, f"{name}.zero": np.zeros_like(scale, kind)}
    graph.initializer.extend(numpy_helper.from_array(value, key) for key, value in values.items())
    return list(values)


def _replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    replacement = onnx.GraphProto(node=nodes)
    del graph.node[:]
    graph.node.extend(replacement.node)
