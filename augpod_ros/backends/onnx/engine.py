"""Runs one of our exported files with OpenVINO or ONNX Runtime."""

import weakref
from collections.abc import Collection
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from augpod_ros.backends.onnx import int8
from augpod_ros.backends.onnx.files import OnnxFile
from augpod_ros.backends.onnx.runtimes import open_session
from augpod_ros.backends.onnx.sessions import Graph, Session
from augpod_ros.backends.samples import Float32s, Size
from augpod_ros.settings import Settings

IDLE_RUNS = 200  # after which a session gives its memory back


class OnnxEngine:
    """Canvases of the `usual` sizes get a graph of their own, which runs up to twice as fast.

    The size alone decides, and not what came before, so that a frame always gives one answer.
    """

    def __init__(
        self, file: OnnxFile, settings: Settings, quantised: bool, usual: Collection[Size]
    ) -> None:
        graph = file.model.graph
        self._inputs = [port.name for port in graph.input if "mask" not in port.name]
        self._feature_names = [port.name for port in graph.output if "features" in port.name]
        self._path, self._fingerprint = file.path, file.fingerprint
        self._settings, self._quantised, self._usual = settings, quantised, usual
        # Read again for each graph, rather than held in memory. Open, it outlives its removal.
        self._source = file.path.open("rb")
        weakref.finalize(self, self._source.close)
        self._sessions: dict[Size | None, Session] = {}
        self._idle_runs: dict[Size | None, int] = {}
        self._features: list[dict[str, Float32s]] = []
        self._masks: Session | None = None

    @property
    def has_masks(self) -> bool:
        return bool(self._feature_names)

    def session_for(self, canvas_size: Size) -> Session:
        size = canvas_size if canvas_size in self._usual else None
        self._idle_runs = {
            other: runs + 1 for other, runs in self._idle_runs.items() if runs < IDLE_RUNS
        } | {size: 0}
        self._sessions = {key: one for key, one in self._sessions.items() if key in self._idle_runs}
        if size not in self._sessions:
            self._sessions[size] = self._open(self._inputs, ["samples", *self._feature_names], size)
        return self._sessions[size]

    def run(self, canvases: NDArray[np.uint8], size: Size) -> Float32s:
        session = self.session_for((canvases.shape[1], canvases.shape[2]))
        self._features, samples = [], []
        for canvas in canvases:
            given: dict[str, Any] = {"canvas": canvas[None], "size": np.array(size, np.int64)}
            outputs = session.run({name: given[name] for name in self._inputs})
            rows, *maps = map(np.copy, outputs) if len(canvases) > 1 else outputs
            samples.append(rows)
            self._features.append(dict(zip(self._feature_names, maps, strict=False)))
        return np.concatenate(samples) if len(samples) > 1 else samples[0]

    def mask_probs(self, image: int, boxes: Float32s, class_ids: NDArray[np.int64]) -> Float32s:
        wanted: dict[str, Any] = {"mask_boxes": boxes, "mask_classes": class_ids}
        return self._mask_session().run(self._features[image] | wanted)[0]

    def prepare_for(self, canvases: NDArray[np.uint8], size: Size) -> None:
        if self._settings.masks and self.has_masks:
            self._mask_session()

    def close(self) -> None:
        self._sessions, self._features, self._masks = {}, [], None
        self._source.close()

    def _mask_session(self) -> Session:
        inputs = [*self._feature_names, "mask_boxes", "mask_classes"]
        self._masks = self._masks or self._open(inputs, ["masks"], None)
        return self._masks

    def _open(self, inputs: list[str], outputs: list[str], size: Size | None) -> Session:
        def build() -> onnx.ModelProto:
            self._source.seek(0)
            whole = onnx.load_from_string(self._source.read())
            part = onnx.utils.Extractor(whole).extract_model(inputs, outputs)
            if not self._quantised:
                int8.unquantise(part)
            if size:
                _, rows, columns, _ = part.graph.input[0].type.tensor_type.shape.dim
                rows.dim_value, columns.dim_value = size
            return part

        key = f"{self._fingerprint} {outputs} {self._quantised} {size}"
        return open_session(Graph(key, build), self._settings, self._path)
