"""From torch weights to our ONNX file. `converting` runs this as a program."""

import json
import logging
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch

from augpod_ros.backends.onnx import int8
from augpod_ros.backends.onnx.converting import BAD_INPUT, ConversionError
from augpod_ros.backends.onnx.exported import describe, load_exported
from augpod_ros.backends.onnx.files import read_onnx
from augpod_ros.backends.onnx.runtimes import open_session
from augpod_ros.backends.onnx.sessions import Graph
from augpod_ros.backends.protocol import ModelFacts
from augpod_ros.backends.samples import SamplingBackend
from augpod_ros.backends.torch.backend import load_torch_backend
from augpod_ros.backends.torch.engine import TorchEngine
from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.models.export import onnx_graph
from augpod_ros.settings import Settings


class Export(NamedTuple):
    """A graph that is not yet quantised or described."""

    model: onnx.ModelProto
    backend: SamplingBackend  # the same network, in torch and in float32

    def ranges_on(self, images: Iterable[RgbImage]) -> int8.Ranges:
        """The values that each convolution meets. The mask head is left out, and stays float."""
        inputs = [port.name for port in self.model.graph.input if "mask" not in port.name]
        part = onnx.utils.Extractor(self.model).extract_model(inputs, ["samples"])
        graph = Graph(None, lambda: int8.with_range_outputs(part))
        session = open_session(
            graph, Settings(device="cpu", precision="float32"), Path("the model")
        )
        count, runs = 2 * len(int8.convolutions(part.graph)), []
        for image in images:
            canvas, size = self.backend.canvases([image])
            given: dict[str, np.ndarray] = {"canvas": canvas, "size": np.array(size, np.int64)}
            runs.append(list(map(np.copy, session.run({n: given[n] for n in inputs})[:count])))
        return int8.ranges_from(part.graph, runs)

    def save(self, path: Path, facts: ModelFacts, ranges: int8.Ranges) -> None:
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        if ranges:
            int8.quantise(model, ranges)
        describe(model, facts, self.backend.conventions)
        onnx.save(model, path, format="protobuf")


def trace(settings: Settings) -> Export:
    backend = load_torch_backend(replace(settings, device="cpu", precision="float32"))
    assert isinstance(backend.engine, TorchEngine)
    canvases, _ = backend.canvases([np.zeros((480, 640, 3), np.uint8)])
    fixed = backend.conventions.fixed_size is not None
    whole_pass = backend.engine.whole_pass
    try:
        model = onnx_graph(whole_pass, torch.from_numpy(canvases), any_size=not fixed)
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0][:250]
        raise ConversionError(f"cannot export {settings.weights}: {cause}") from error
    export = Export(model, backend)
    if not whole_pass.network.is_ours:
        _check_answers(export, settings)
    return export


def _check_answers(export: Export, settings: Settings) -> None:
    """Tracing other people's code may fix one example's sizes or branches without a word."""
    picture = np.random.default_rng(0).integers(0, 256, (9, 8, 3), np.uint8)
    with tempfile.TemporaryDirectory() as scratch:
        export.save(path := Path(scratch, "traced.onnx"), export.backend.facts, {})
        try:
            plain = Settings(device="cpu", precision="float32")
            [found] = load_exported(read_onnx(path), plain).samples([picture])
        except InputError as error:
            raise ConversionError(f"cannot export {settings.weights}: {error}") from error
    [expected] = export.backend.samples([picture])
    # Sorted, since queries that tie may swap places.
    for part in ("scores", "boxes"):
        ours, theirs = (np.sort(getattr(one, part), axis=1) for one in (found, expected))
        if ours.shape != theirs.shape or np.abs(ours - theirs).mean() > 0.005 * theirs.mean():
            raise ConversionError(f"cannot export {settings.weights}: its {part} would change")


def main() -> None:
    logging.basicConfig(stream=sys.stdout, format="%(message)s")
    logging.getLogger("augpod_ros").setLevel(logging.INFO)
    settings = Settings(**json.loads(sys.argv[1]))
    try:
        export = trace(settings)
    except ConversionError as error:
        sys.exit(str(error))
    except InputError as error:
        print(error)
        sys.exit(BAD_INPUT)
    facts = export.backend.facts
    ranges = {} if settings.precision else int8.shipped_ranges(facts.identity.weights)
    export.save(Path(sys.argv[2]), facts, ranges)


if __name__ == "__main__":
    main()
