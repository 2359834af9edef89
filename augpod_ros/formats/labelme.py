"""labelme: a JSON file for each picture."""

import base64
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located, read_json
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.images import decode_picture, decode_values
from augpod_ros.formats.core.shapes import (
    Patch,
    Shape,
    as_outline,
    box_around,
    box_between,
    ellipse_outline,
)
from augpod_ros.formats.core.sheets import Sheet, sheet_frames, stated_size
from augpod_ros.formats.core.sidecars import sidecar_sheets
from augpod_ros.frames import RgbImage

_NO_CLASS = ("__ignore__", "_background_")
_WITHOUT_AREA = ("point", "points", "line", "linestrip", "cuboid")
_TURNED_BOXES = ("oriented_rectangle", "rotation")  # the second is X-AnyLabeling's


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def labelme_frames(path: Path, files: Sequence[str], with_unlabelled: bool = False) -> FrameSource:
    return sheet_frames(path, sidecar_sheets(files, _sheet, with_unlabelled))


def _sheet(file: str) -> Sheet | None:
    document = read_json(file)
    if not is_labelme(document):
        return None
    return Sheet(
        str(document.get("imagePath") or ""),
        picture=partial(_embedded_picture, file) if document.get("imageData") else None,
        size=stated_size(document.get("imageWidth"), document.get("imageHeight")),
        shapes=[_shape(entry) for entry in document["shapes"] if entry["label"] not in _NO_CLASS],
    )


def _shape(entry: dict[str, Any]) -> Shape:
    if entry["label"] in (None, ""):
        raise InputError("a shape has no label")
    name, points = str(entry["label"]).strip(), entry["points"]
    kind = (entry.get("shape_type") or "polygon").strip().lower()
    group = "" if entry.get("group_id") is None else str(entry["group_id"])
    if kind == "rectangle" and len(points) == 2:
        (x1, y1), (x2, y2) = points
        return Shape(name, box_between(float(x1), float(y1), float(x2), float(y2)), group=group)
    if kind == "rectangle" or kind in _TURNED_BOXES:
        return Shape(name, box_around(points), group=group)
    if kind == "polygon":
        return Shape(name, outline=as_outline(points), group=group)
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        return Shape(name, outline=ellipse_outline(x, y, radius, radius), group=group)
    if kind == "mask":
        left, top, _, _ = map(round, box_around(points))
        return Shape(name, patch=Patch(left, top, partial(_mask, entry["mask"])), group=group)
    if kind not in _WITHOUT_AREA:
        raise InputError(f"the shape_type '{kind}' is unknown")
    return Shape(name)


def _mask(text: str) -> NDArray[np.bool_]:
    return np.atleast_3d(decode_values(base64.b64decode(text)))[..., 0] > 0


def _embedded_picture(file: str) -> RgbImage:
    document = read_json(file)
    with located(file):
        return decode_picture(base64.b64decode(document["imageData"]))
