"""What each maker's network expects of its input, and what its file says about itself."""

import ast
from dataclasses import dataclass
from typing import Any

from augpod_ros.backends.onnx.files import OnnxFile, metadata_of
from augpod_ros.classes import COCO_CLASSES, listed_classes
from augpod_ros.errors import InputError
from augpod_ros.settings import Settings

_LONGEST_LITERAL = 1_000_000


@dataclass(frozen=True)
class Maker:
    name: str
    channels: tuple[int, int, int]  # where the network's come from in RGB
    scale: float  # of values from 0 to 255
    centres: bool  # whether the picture lies in the middle of its padding, or at the top left
    nms_iou: float
    score_threshold: float


ULTRALYTICS = Maker("yolo", (0, 1, 2), 1 / 255, centres=True, nms_iou=0.5, score_threshold=0.25)
YOLOX = Maker("yolox", (2, 1, 0), 1, centres=False, nms_iou=0.45, score_threshold=0.3)


def maker_of(file: OnnxFile, model: str | None) -> Maker:
    metadata = metadata_of(file.model)
    if metadata.get("task", "detect") != "detect":
        raise InputError(
            f"{file.path}: this model's task is '{metadata['task'][:40]}'; it must be 'detect'"
        )
    if model in (None, "yolo") and "names" in metadata:
        return ULTRALYTICS
    if model == "yolox" and metadata.get("author") == "Ultralytics":
        raise InputError(f"{file.path} is one of Ultralytics' exports; set model to yolo")
    if model in ("yolo", "yolox"):
        return ULTRALYTICS if model == "yolo" else YOLOX
    raise InputError(
        f"{file.path} was not made by `augpod export`; if it is a YOLO, set model to yolo or yolox"
    )


def stated_classes(file: OnnxFile, settings: Settings) -> tuple[str, ...]:
    """Empty if neither the user nor the file names them."""
    if settings.class_names:
        return listed_classes(settings.class_names)
    names = stated(file, "names") or []
    if isinstance(names, dict):
        names = [names.get(index, names.get(str(index))) for index in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str | int) for name in names):
        raise InputError(f"{file.path}: cannot read its class names; give them as class_names")
    return tuple(map(str, names))


def classes_for(count: int, named: tuple[str, ...], file: OnnxFile) -> tuple[str, ...]:
    """One for each of the network's `count` scores."""
    if not named and count == len(COCO_CLASSES):
        return COCO_CLASSES
    if len(named) != count or not count:
        raise InputError(
            f"{file.path} scores {count or 'some'} classes, but {len(named) or 'none'} are named; "
            "give their names, in order, as class_names"
        )
    return named


def stated(file: OnnxFile, key: str) -> Any:
    """Ultralytics writes its metadata as Python literals."""
    text = metadata_of(file.model).get(key, "None")
    try:
        return ast.literal_eval(text[:_LONGEST_LITERAL])
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
        raise InputError(f"{file.path}: cannot read '{key}' in its metadata") from error
