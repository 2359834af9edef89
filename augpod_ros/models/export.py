"""A network's whole pass as an ONNX graph that takes any canvas size."""

import io
import warnings
from collections.abc import Mapping, Sequence

import onnx
import torch
from torch import Tensor, nn

from augpod_ros.models.whole_pass import WholePass

_OPSET = 17
_MASK_FEATURES = slice(-2)  # all but an R-CNN's anchors


class _WithMasks(nn.Module):
    """The features are outputs too, so that a runtime can run the mask head apart, on demand."""

    def __init__(self, whole_pass: WholePass) -> None:
        super().__init__()
        self.whole_pass = whole_pass

    def forward(self, canvas: Tensor, size: Tensor, *wanted: Tensor) -> list[Tensor]:
        samples, features = self.whole_pass(canvas, size)
        if not wanted:
            return [samples]
        # Channels last, or a runtime would keep the maps in a layout that makes pooling slow.
        maps = [level.permute(0, 2, 3, 1) for level in features[_MASK_FEATURES]]
        return [samples, self.whole_pass.network.instance_masks(features, *wanted), *maps]


def onnx_graph(whole_pass: WholePass, canvas: Tensor, any_size: bool = True) -> onnx.ModelProto:
    """The graph of a float32 pass on the CPU.

    The usual `canvas` chooses between equal ways of working that suit different sizes.
    """
    inputs = {"canvas": canvas, "size": torch.tensor(canvas.shape[1:3])}
    outputs = ["samples"]
    free_axes = {"canvas": {1: "height", 2: "width"}} if any_size else {}
    if whole_pass.network.has_masks:
        inputs |= {"mask_boxes": torch.ones(2, 4), "mask_classes": torch.zeros(2).long()}
        free_axes |= {name: {0: "objects"} for name in ("mask_boxes", "mask_classes", "masks")}
        maps = whole_pass.network.trunk(torch.zeros(1, 3, 64, 64))[_MASK_FEATURES]
        features = [f"features_{index}" for index in range(len(maps))]
        free_axes |= {name: {1: f"{name}_rows", 2: f"{name}_columns"} for name in features}
        outputs += ["masks", *features]
    model = _traced(_WithMasks(whole_pass), inputs, outputs, free_axes)
    for name in outputs[2:]:
        _feed_masks_from(model.graph, name)
    return model


def _feed_masks_from(graph: onnx.GraphProto, output: str) -> None:
    """The mask head, which comes last, reads this output and not what it was transposed from."""
    place = next(index for index, node in enumerate(graph.node) if output in node.output)
    source, restored = graph.node[place].input[0], f"{output}_planar"
    for node in graph.node[place + 1 :]:
        node.input[:] = [restored if name == source else name for name in node.input]
    turn = onnx.helper.make_node("Transpose", [output], [restored], perm=[0, 3, 1, 2])
    graph.node.insert(place + 1, turn)


def _traced(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    free_axes: Mapping[str, Mapping[int, str]],
) -> onnx.ModelProto:
    """By torch's tracer. With free axes its newer exporter takes ten times as long, or fails."""
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # they are meant for whoever wrote the network
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=free_axes,
            opset_version=_OPSET,
            do_constant_folding=False,  # which would rename weights; every runtime folds anyway
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())
