"""The shapes that people draw in labelling tools, as objects."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from augpod_ros.errors import InputError
from augpod_ros.formats.core.masks import runs_from_segmentation
from augpod_ros.truth import TruthObject, box_from_runs, mask_from_runs, runs_from_mask

Box = tuple[float, float, float, float]

_ELLIPSE_ANGLES = np.linspace(0, 2 * math.pi, 64, endpoint=False)


class Patch(NamedTuple):
    """A mask that covers part of an image."""

    left: int
    top: int
    decode: Callable[[], NDArray[np.bool_]]


class Shape(NamedTuple):
    """A box, an outline or a patch. With none of them it is a point or a line, and no object."""

    class_name: str
    box: Box | None = None
    outline: NDArray[np.float64] | None = None  # (points, 2)
    patch: Patch | None = None
    degrees: float = 0.0  # by which the box is turned
    group: str = ""  # shapes of one class and group are parts of one object
    is_crowd: bool = False
    track_id: int | None = None

    @property
    def has_area(self) -> bool:
        return bool(self.box or self.patch) or self.outline is not None


def as_objects(
    shapes: Sequence[Shape], width: int, height: int, class_names: Mapping[str, str]
) -> tuple[TruthObject, ...]:
    plain = [
        TruthObject(class_names[name], box, None, is_crowd, track_id)
        for name, box, outline, _, degrees, group, is_crowd, track_id in shapes
        if box and outline is None and not (degrees or group)
    ]
    if len(plain) == len(shapes):
        return tuple(plain)
    groups: dict[object, list[Shape]] = {}
    for index, shape in enumerate(shapes):
        key = (shape.class_name, shape.group) if shape.group else index
        groups.setdefault(key, []).append(shape)
    return tuple(
        _object(parts, class_names[parts[0].class_name], width, height) for parts in groups.values()
    )


def _object(parts: list[Shape], name: str, width: int, height: int) -> TruthObject:
    boxes, outlines, patches, runs = [], [], [], None
    for part in parts:
        if part.box:
            boxes.append(turned_box(part.box, part.degrees, width, height))
        elif part.outline is not None:
            boxes.append(box_around(part.outline))
        if part.outline is not None:
            outlines.append(part.outline)
        if part.patch:
            patches.append(part.patch)
    if outlines:
        runs = runs_from_segmentation(outlines, width, height)
    if patches:
        mask = np.zeros((height, width), bool, order="F")
        for patch in patches:
            _paste(patch, mask)
        painted = runs_from_mask(mask)
        boxes += filter(None, [box_from_runs(painted, height)])
        runs = (
            painted if runs is None else runs_from_mask(mask | mask_from_runs(runs, width, height))
        )
    box = boxes[0] if len(boxes) == 1 else box_around(boxes or [0, 0])
    return TruthObject(name, box, runs, parts[0].is_crowd, parts[0].track_id)


def _paste(patch: Patch, mask: NDArray[np.bool_]) -> None:
    pixels = patch.decode()[max(-patch.top, 0) :, max(-patch.left, 0) :]
    window = mask[max(patch.top, 0) :, max(patch.left, 0) :][: pixels.shape[0], : pixels.shape[1]]
    window |= pixels[: window.shape[0], : window.shape[1]]


def as_outline(points: ArrayLike) -> NDArray[np.float64]:
    outline = np.asarray(points, np.float64).reshape(-1, 2)
    if not len(outline):
        raise InputError("a shape has no points")
    return outline


def ellipse_outline(
    x: float, y: float, rx: float, ry: float, degrees: float = 0
) -> NDArray[np.float64]:
    if not abs(x) + abs(y) + abs(rx) + abs(ry) + abs(degrees) < 1e9:
        raise InputError("an ellipse holds NaN or lies far outside the image")
    points = rx * np.cos(_ELLIPSE_ANGLES) + 1j * ry * np.sin(_ELLIPSE_ANGLES)
    points = points * np.exp(1j * math.radians(degrees)) + complex(x, y)
    return np.stack([points.real, points.imag], axis=1).round(6)


def box_around(points: ArrayLike) -> Box:
    outline = as_outline(points)
    (x1, y1), (x2, y2) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
    return box_between(x1, y1, x2, y2)


def box_between(x1: float, y1: float, x2: float, y2: float) -> Box:
    """Some tools store a box that was dragged up or left with its corners exchanged."""
    if not math.isfinite(x1 + y1 + x2 + y2):
        raise InputError("a box holds NaN or infinity")
    if x1 <= x2 and y1 <= y2:
        return x1, y1, x2, y2
    return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def turned_box(box: Box, degrees: float, width: int, height: int) -> Box:
    """The upright box, inside the image, around one that is turned about its centre."""
    if not degrees % 180:
        return box
    x1, y1, x2, y2 = box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = (x2 - x1) * cos + (y2 - y1) * sin, (x2 - x1) * sin + (y2 - y1) * cos
    turned = (x1 + x2 - across, y1 + y2 - down, x1 + x2 + across, y1 + y2 + down)
    # The cosine of 90 degrees is not quite 0, which must not add a row of pixels.
    return clipped(box_between(*(round(twice / 2, 6) for twice in turned)), width, height)


def clipped(box: Box, width: int, height: int) -> Box:
    x1, y1, x2, y2 = (
        min(max(value, 0.0), float(side))
        for value, side in zip(box, (width, height) * 2, strict=True)
    )
    return x1, y1, x2, y2
