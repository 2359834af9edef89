"""Reading an ONNX file that anyone may have made."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import onnx
from google.protobuf.message import DecodeError, Message

from augpod_ros.common.cache import fingerprint
from augpod_ros.errors import InputError

MAX_MODEL_BYTES = 1_000_000_000


class OnnxFile(NamedTuple):
    path: Path
    model: onnx.ModelProto  # with all its weights, so that no runtime has to open another file
    fingerprint: str


def read_onnx(path: Path) -> OnnxFile:
    _check_size(path, path.stat().st_size)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise InputError(f"{path}: not a whole ONNX file") from error
    if not (model.graph.node and model.graph.input and model.opset_import):
        raise InputError(f"{path}: not a whole ONNX file")
    total, sources = 0, {path}
    for tensor in _tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            sources.add(_take_in(tensor, path))
            total += len(tensor.raw_data)
            _check_size(path, total)
    return OnnxFile(path, model, fingerprint([path, *sorted(sources - {path})]))


def metadata_of(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def shape_of(port: onnx.ValueInfoProto) -> tuple[int | None, ...]:
    """None for an axis of any length."""
    return tuple(max(axis.dim_value, 0) or None for axis in port.type.tensor_type.shape.dim)


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Old exporters list the weights as inputs too."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [port for port in model.graph.input if port.name not in weights]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_MODEL_BYTES // 10**6} MB")


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Wherever they are: onnx's own loader passes over sparse ones."""
    if isinstance(message, onnx.TensorProto):
        yield message
    elif not isinstance(message, onnx.ValueInfoProto):
        for field, value in message.ListFields():
            if field.message_type:
                for child in [value] if isinstance(value, Message) else value:
                    yield from _tensors(child)


def _take_in(tensor: onnx.TensorProto, path: Path) -> Path:
    """Read a tensor that is kept in another file, and return that file."""
    place = {entry.key: entry.value for entry in tensor.external_data}
    try:
        source = (path.parent / place.get("location", "")).resolve()
        if source.is_relative_to(path.parent.resolve()) and source.is_file():
            _check_size(source, source.stat().st_size)
            onnx.external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
            tensor.data_location = onnx.TensorProto.DEFAULT
            del tensor.external_data[:]
            return source
    except (onnx.checker.ValidationError, ValueError) as error:
        raise InputError(f"{path}: cannot read its weights: {error}") from error
    raise InputError(
        f"{path}: keeps weights in '{place.get('location', '')}', which is not a file in its folder"
    )
