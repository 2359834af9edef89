"""Changes to a YOLO's graph that leave its answers as they are, and make it faster."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from augpod_ros.backends.onnx.files import inputs_of, shape_of
from augpod_ros.backends.yolo.makers import Maker

CANVAS = "augpod_canvas"


def prepared(source: onnx.ModelProto, maker: Maker) -> onnx.ModelProto:
    """A copy that takes (1, H, W, 3) RGB bytes, since a runtime converts them fastest."""
    [port] = inputs_of(source)
    kind = port.type.tensor_type.elem_type
    scale = np.array(maker.scale, helper.tensor_dtype_to_np_dtype(kind))
    planes, ordered, widened, order, factor = (f"{CANVAS}_{index}" for index in range(5))
    first = [
        helper.make_node("Constant", [], [factor], value=numpy_helper.from_array(scale)),
        helper.make_node(
            "Constant", [], [order], value=numpy_helper.from_array(np.array(maker.channels))
        ),
        helper.make_node("Transpose", [CANVAS], [planes], perm=[0, 3, 1, 2]),
        helper.make_node("Gather", [planes, order], [ordered], axis=1),
        helper.make_node("Cast", [ordered], [widened], to=kind),
        helper.make_node("Mul", [widened, factor], [port.name]),
    ]
    model = onnx.ModelProto()
    model.CopyFrom(source)
    del model.graph.node[:]
    model.graph.node.extend([*first, *source.graph.node])
    shape = [1, *shape_of(port)[2:], 3]
    inputs_of(model)[0].CopyFrom(helper.make_tensor_value_info(CANVAS, TensorProto.UINT8, shape))
    _fold_focus(model.graph, port.name)
    return model


def _fold_focus(graph: onnx.GraphProto, picture: str) -> None:
    """YOLOX and the first YOLOv5 deal each 2x2 block of pixels out to channels, by slices that
    take a fifth of their time. With the convolution after them, that is one 6x6 convolution."""
    makers = {name: node for node in graph.node for name in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}

    def offsets(name: str) -> dict[int, int]:
        """By axis, where a tensor starts that is every other row and column of the picture."""
        found = {}
        while (node := makers.get(name)) and node.op_type == "Slice":
            given = [constants.get(part) for part in node.input[1:]]
            if len(given) != 4 or not all(tensor and tensor.dims == [1] for tensor in given):
                return {}
            start, end, axis, step = (numpy_helper.to_array(t).item() for t in given if t)
            if step != 2 or start not in (0, 1) or end < 2**31 - 1 or axis in found:
                return {}
            found[axis], name = start, node.input[0]
        return found if name == picture else {}

    conv = next((node for node in graph.node if node.op_type == "Conv"), None)
    joined = conv and makers.get(conv.input[0])
    if not (conv and joined and joined.op_type == "Concat" and conv.input[1] in constants):
        return
    places, weight = (
        list(map(offsets, joined.input)),
        numpy_helper.to_array(constants[conv.input[1]]),
    )
    plain = {"strides": [1, 1], "dilations": [1, 1], "pads": [1] * 4, "kernel_shape": [3, 3]}
    settings = {item.name: helper.get_attribute_value(item) for item in conv.attribute}
    if (
        any(place.keys() != {2, 3} for place in places)
        or weight.shape[1:] != (3 * len(places), 3, 3)
        or plain | {"group": 1, "pads": [0] * 4} | settings != plain | {"group": 1}
    ):
        return
    wide = np.zeros((len(weight), 3, 6, 6), weight.dtype)
    for place, part in zip(places, np.split(weight, len(places), axis=1), strict=True):
        wide[..., place[2] :: 2, place[3] :: 2] += part
    graph.initializer.append(numpy_helper.from_array(wide, f"{CANVAS}_weight"))
    inputs = [picture, graph.initializer[-1].name, *conv.input[2:]]
    conv.CopyFrom(helper.make_node("Conv", inputs, conv.output, strides=[2, 2], pads=[2] * 4))
