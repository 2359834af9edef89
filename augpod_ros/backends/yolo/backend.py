"""A YOLO's ONNX file as a Backend: one box for each object, with no samples."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from augpod_ros.backends.onnx import processor
from augpod_ros.backends.onnx.files import OnnxFile, inputs_of, shape_of
from augpod_ros.backends.onnx.runtimes import open_session
from augpod_ros.backends.onnx.sessions import Graph
from augpod_ros.backends.protocol import Backend, Findings, Identity, ModelFacts
from augpod_ros.backends.samples import Size
from augpod_ros.backends.yolo import rewriting
from augpod_ros.backends.yolo.layouts import MIN_SCORE, Layout, candidates, recognise
from augpod_ros.backends.yolo.makers import YOLOX, classes_for, maker_of, stated, stated_classes
from augpod_ros.common.cache import fingerprint
from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.resizing import resize_into
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.merging import FrameSamples, merge_samples, with_spread_before_nms

MAX_INPUT_SIDE = 4096
_USUAL_SIDE = 640
_PADDING = 114


class YoloBackend(Backend):
    def __init__(self, file: OnnxFile, settings: Settings) -> None:
        self._path = file.path
        self._maker = maker = maker_of(file, settings.model)
        named = stated_classes(file, settings)
        self._size, self._step = size, _ = _input_size(file, settings.input_size)
        if settings.precision == "int8":
            raise InputError(f"{file.path} runs as it was exported; set precision to auto")
        layers = {node.op_type for node in file.model.graph.node}
        graph = Graph(
            fingerprint([file.fingerprint, str(maker), Path(rewriting.__file__)]),
            lambda: rewriting.prepared(file.model, maker),
        )
        self.engine = session = _Engine(graph, _with_fastest_runtime(settings), file)

        outputs = session.run(np.full((1, *size, 3), _PADDING, np.uint8))
        shapes = [output.shape for output in outputs]
        if not (recognised := recognise(shapes, size, maker, layers)):
            like_yolox = maker is not YOLOX and recognise(shapes, size, YOLOX, layers)
            raise InputError(
                f"{file.path}: its output, of shape {' and '.join(map(str, shapes))} for a picture "
                f"of {size[1]}x{size[0]}, is not that of a {maker.name} detector that we know"
                + ("; if it is a YOLOX, set model to yolox" if like_yolox else "")
            )
        self._layout, count = recognised
        slots = classes_for(count or len(named), named, file)
        self._slot_count, self._used = len(slots), np.flatnonzero([bool(name) for name in slots])
        self.facts = ModelFacts(
            maker.name,
            tuple(filter(None, slots)),
            Identity(f"sha256:{file.fingerprint}", max(size)),
            maker.score_threshold,
            runtime=session.session.runtime,
            device=session.session.device,
            precision=session.session.precision,
        )

    def find(self, images: Sequence[RgbImage]) -> list[Findings]:
        nms_iou = None if self._layout is Layout.FINAL else self._maker.nms_iou
        return [
            Findings(with_spread_before_nms(merge_samples(boxes, MIN_SCORE, nms_iou), boxes))
            for boxes in map(self.boxes, images)
        ]

    def boxes(self, image: RgbImage) -> FrameSamples:
        """Before NMS, as one sample."""
        height, width = image.shape[:2]
        ratio = min(self._size[0] / height, self._size[1] / width)
        whole = round if self._maker.centres else int
        fitted = np.array([max(whole(side * ratio), 1) for side in (height, width)])
        size = fitted + -fitted % self._step if self._step else np.array(self._size)
        top, left = (size - fitted) // 2 * self._maker.centres
        canvas = np.full((1, *size, 3), _PADDING, np.uint8)
        resize_into(canvas[0, top : top + fitted[0], left : left + fitted[1]], image)

        output = self.engine.run(canvas)[0][0].astype(np.float32, copy=False)
        try:
            boxes, scores = candidates(output, self._layout, tuple(size), self._slot_count)
            if not (np.isfinite(boxes).all() and (scores <= 1.001).all() and (scores >= 0).all()):
                raise ValueError("its scores are not from 0 to 1, or its boxes are not finite")
        except ValueError as error:
            raise InputError(f"{self._path}: {error}") from error
        boxes = ((boxes - (left, top, left, top)) / ratio).clip(0, (width, height) * 2)
        scores = scores[None, :, self._used].clip(max=1)
        return FrameSamples(
            boxes=boxes[None],
            scores=scores.max(axis=2).astype(np.float64),
            labels=scores.argmax(axis=2),
            label_probs=scores / scores.sum(axis=2, keepdims=True).clip(min=1),
            variances=np.zeros((1, *boxes.shape)),
            image_size=(width, height),
            pixel=1 / ratio,
        )


class _Engine:
    def __init__(self, graph: Graph, settings: Settings, file: OnnxFile) -> None:
        self.session = open_session(graph, settings, file.path)
        self._outputs = len(file.model.graph.output)

    def run(self, canvas: np.ndarray) -> list[np.ndarray]:
        return self.session.run({rewriting.CANVAS: canvas})[: self._outputs]


def _with_fastest_runtime(settings: Settings) -> Settings:
    """On networks this narrow, OpenVINO is ahead only in bfloat16."""
    in_float32 = settings.precision == "float32" or not (
        settings.precision or processor.has_bfloat16()
    )
    if in_float32 and not settings.runtime and find_spec("onnxruntime"):
        return replace(settings, runtime="onnxruntime")
    return settings


def _input_size(file: OnnxFile, asked: int | None) -> tuple[Size, int]:
    """The largest canvas, and the step in which it may shrink, which is 0 for a fixed one."""
    shapes = [shape_of(port) for port in inputs_of(file.model)]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][:2] not in ((1, 3), (None, 3)):
        raise InputError(
            f"{file.path}: its input has the shape {' and '.join(map(str, shapes))}, but a "
            "detector's is one picture, (1, 3, height, width)"
        )
    height, width = shapes[0][2:]
    step = 0
    if not (height and width):
        step, given = stated(file, "stride") or 32, stated(file, "imgsz") or [_USUAL_SIDE] * 2
        try:
            sides = [int(side) for side in ([asked] * 2 if asked else given)]
            step = max(int(step), 32)
            height, width = (side + -side % step for side in sides)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{file.path}: cannot read the input size in its metadata") from error
    elif asked not in (None, max(height, width)):
        raise InputError(f"{file.path} takes {width}x{height} alone; set input_size to auto")
    if not 0 < min(height, width) <= max(height, width) <= MAX_INPUT_SIDE:
        raise InputError(
            f"{file.path}: its input of {width}x{height} is past the limit of {MAX_INPUT_SIDE}"
        )
    return (height, width), step
