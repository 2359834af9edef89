"""The ways in which a YOLO lays out its output, told apart by shape and by layers."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.backends.samples import Float32s, Size
from augpod_ros.backends.yolo.makers import YOLOX, Maker

MIN_SCORE = 0.05
MAX_CANDIDATES = 2000
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (16, 32), (4, 8, 16, 32))
_ANCHORS = 3  # in each of YOLOv5's cells


class Layout(Enum):
    COLUMNS = auto()  # v8 and 11: (1, 4 + C, cells) with centre, size and class scores
    ROWS = auto()  # v5 and decoded YOLOX: (1, N, 5 + C), with objectness after the size
    OFFSETS = auto()  # YOLOX: the same, but the centre is in cells and the size is a logarithm
    FINAL = auto()  # NMS-free, or with NMS inside: (1, N, 6) with corners, score and class


class Candidates(NamedTuple):
    boxes: NDArray[np.float64]  # (N, 4) corners on the canvas
    class_scores: Float32s  # (N, C)


def recognise(
    shapes: Sequence[tuple[int, ...]], size: Size, maker: Maker, layers: Collection[str]
) -> tuple[Layout, int] | None:
    """The layout and its number of classes, which is 0 where the shape does not show it."""
    # Only a DETR samples a grid, and its boxes are in other units.
    if len(shapes) != 1 or len(shapes[0]) != 3 or shapes[0][0] != 1 or "GridSample" in layers:
        return None
    _, rows, columns = shapes[0]
    if maker is YOLOX:
        if columns > 5 and _strides(rows, size):
            return Layout.ROWS if "Exp" in layers else Layout.OFFSETS, columns - 5
    elif "TopK" in layers or "NonMaxSuppression" in layers:
        return (Layout.FINAL, 0) if columns == 6 else None
    elif rows > 4 and _strides(columns, size):
        return Layout.COLUMNS, rows - 4
    elif columns > 5 and _strides(rows / _ANCHORS, size):
        return Layout.ROWS, columns - 5
    return None


def candidates(output: Float32s, layout: Layout, size: Size, classes: int) -> Candidates:
    """Those whose best score passes MIN_SCORE, from one image's output."""
    if layout is Layout.FINAL:
        rows = output[_best(output[:, 4])]
        if not np.isin(rows[:, 5], np.arange(classes)).all():
            raise ValueError(f"it gives the class {rows[:, 5].max():g}, but {classes} are named")
        scores = (rows[:, 5:] == np.arange(classes)) * rows[:, 4:5]
        return Candidates(rows[:, :4].astype(np.float64), scores)
    if layout is Layout.COLUMNS:
        rows = output[:, _best(output[4:].max(axis=0))].T
        scores = rows[:, 4:]
    else:
        places = np.flatnonzero(output[:, 4] > MIN_SCORE)
        places = places[_best(output[places, 5:].max(axis=1) * output[places, 4])]
        rows = output[places]
        scores = rows[:, 5:] * rows[:, 4:5]
    centres, sides = rows[:, :2].astype(np.float64), rows[:, 2:4].astype(np.float64)
    if layout is Layout.OFFSETS:
        cells = _cells(len(output), size)[places]
        centres, sides = (centres + cells[:, :2]) * cells[:, 2:], np.exp(sides) * cells[:, 2:]
    return Candidates(np.hstack([centres - sides / 2, centres + sides / 2]), scores)


def _best(scores: Float32s) -> NDArray[np.intp]:
    places = np.flatnonzero(scores > MIN_SCORE)
    if len(places) > MAX_CANDIDATES:
        places = places[np.argsort(-scores[places], kind="stable")[:MAX_CANDIDATES]]
    return places


def _strides(cells: float, size: Size) -> tuple[int, ...] | None:
    def count(strides: tuple[int, ...]) -> int:
        return sum((size[0] // stride) * (size[1] // stride) for stride in strides)

    return next((strides for strides in _STRIDES if count(strides) == cells), None)


@lru_cache(maxsize=8)
def _cells(count: int, size: Size) -> NDArray[np.int64]:
    """(count, 3): each cell's column, row and stride."""
    return np.array(
        [
            (column, row, stride)
            for stride in _strides(count, size) or ()
            for row, column in np.ndindex(size[0] // stride, size[1] // stride)
        ]
    )
